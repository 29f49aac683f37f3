"""Editing, moving and throwing away the notes that evlog wrote."""

import re

import pytest
from play import files_holding
from vaults import dangling, stateless, tree

from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.projections.runtime import registry, runner

SECRET = "ghp_" + "a1B2" * 9


def test_an_edited_note_changes_what_is_recalled_at_once(desk):
    name, note = desk.remember("Queue invoices through RabbitMQ")
    desk.change(note, "RabbitMQ", "Kafka")
    assert desk.recall("kafka") == ["Queue invoices through Kafka"]
    assert list(desk.memories()) == [name]
    desk.assert_survives_replay()


@pytest.mark.parametrize("command", ["update", "replay"])
def test_an_edit_is_kept_byte_for_byte_through_a_rebuild(desk, command):
    _, note = desk.remember("Test shells with [[ -f lock ]]")
    desk.append(note, "\n*  odd   spacing  \n\nSee [[index]], with no last newline")
    edited = note.read_bytes().decode()
    desk.evlog(command)
    assert stateless(note.read_bytes().decode()) == stateless(edited)
    assert desk.recall("shells")[0].startswith("Test shells with [[ -f lock ]]\n\n*  odd")
    desk.assert_survives_replay()


def test_each_edit_names_the_one_before_and_undoing_is_an_edit(desk):
    name, note = desk.remember("Cache for one hour")
    for old, new in (("one", "two"), ("two", "one")):
        desk.change(note, f"{old} hour", f"{new} hour")
        assert desk.update() == ["memory.revised"]
    first, second = [e.record for e in Log(desk.home).read() if e.record.type == "memory.revised"]
    assert events.decode(second).parents == (first.id,)
    assert desk.memories()[name]["text"] == "Cache for one hour"


def test_an_edit_that_meets_one_from_elsewhere_keeps_both(desk):
    name, note = desk.remember("Cache for one hour")
    desk.change(note, "one hour", "a day")
    Log(desk.home).append([Recorder(desk.home).record(events.MemoryRevised(name, text="Never\n"))])
    desk.update()
    assert "Cache for a day" in note.read_text() and "Never" in note.read_text()
    desk.assert_survives_replay()


def test_properties_set_tags_type_and_pin_and_the_users_own_are_kept(desk):
    name, note = desk.remember("Deploy on Tuesdays", "context", "--tag", "ops")
    desk.change(note, "type: context", "type: decision\npinned: true\nowner: [me,  you] # both")
    desk.change(note, "  - ops", "  - ops\n  - release")
    desk.update()
    memory = desk.memories()[name]
    assert (memory["type"], memory["tags"], memory["pinned"]) == (
        "decision",
        ["ops", "release"],
        True,
    )
    assert "owner: [me,  you] # both\n" in desk.one("decisions/*.md").read_text()
    assert not note.exists() and not dangling(desk.root)
    desk.assert_survives_replay()


def test_front_matter_that_obsidian_respells_is_no_edit_and_stays_so(desk):
    name, note = desk.remember("Rotate the keys", "task")
    note.write_text(re.sub(r'(?m)^(id|created): "(.*)"', r"\1: \2", note.read_text()))
    respelled = note.read_text()
    assert desk.update() == []
    assert note.read_text() == respelled
    desk.evlog("done", name)
    closed = respelled.replace("[ ]", "[x]").replace("active", "done")
    assert stateless(note.read_text()) == stateless(closed)


def test_a_note_replaced_by_plain_text_is_an_edit_of_its_memory(desk):
    name, note = desk.remember("Use tabs", "decision", "--tag", "style")
    note.write_text("Use spaces\n")
    assert desk.update() == ["memory.revised"]
    assert (desk.memories()[name]["text"], desk.memories()[name]["tags"]) == (
        "Use spaces",
        ["style"],
    )
    desk.assert_survives_replay()


def test_an_emptied_note_empties_no_memory(desk):
    name, note = desk.remember("Use tabs")
    note.write_text("")
    assert desk.update() == []
    assert desk.memories()[name]["text"] == "Use tabs"


@pytest.mark.parametrize(
    ("old", "new"),
    [("type: decision", "type: [decision"), ('"\n---\n', '"\n'), ("---\nid", "id")],
    ids=["bad-yaml", "unclosed", "unopened"],
)
def test_front_matter_that_an_edit_broke_is_reported_and_not_rewritten(desk, old, new):
    name, note = desk.remember("Serve images from the CDN")
    desk.change(note, "the CDN", "the bucket")
    whole = note.read_bytes()
    desk.change(note, old, new)
    broken = note.read_bytes()
    assert f"{note.name}: the front matter" in desk.evlog("update").err
    desk.evlog("pin", name)
    desk.evlog("replay")
    assert note.read_bytes() == broken
    assert desk.recall("bucket") == ["Serve images from the bucket"]
    note.write_bytes(whole)
    assert "front matter" not in desk.evlog("update").err
    assert "pinned: true" in note.read_text()


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_memorys_note_keeps_the_encoding_that_an_editor_gave_it(desk, codec):
    name, note = desk.remember("Order the café chairs", "task")
    text = note.read_text().replace("\n", "\r\n")
    note.write_bytes(text.encode(codec))
    assert desk.update() == []
    desk.evlog("done", name)
    closed = text.replace("[ ]", "[x]").replace("active", "done")
    assert note.read_bytes().startswith("".encode(codec))
    assert stateless(note.read_bytes().decode(codec)) == stateless(closed)


def test_a_secret_in_an_edit_stays_in_the_file_and_out_of_the_store(desk):
    name, note = desk.remember("Publish from CI", "task")
    desk.append(note, f"with {SECRET}\n<private>\nfor the merger\n</private>\n")
    desk.update()
    desk.evlog("done", name)
    desk.evlog("replay")
    assert "- [x] Publish from CI" in note.read_text()
    assert files_holding(desk.home.path, SECRET) == [note]
    assert files_holding(desk.home.path, "for the merger") == [note]


def test_an_edit_is_the_users_whichever_agent_notices_it(desk, monkeypatch):
    name, note = desk.remember("Ship on Mondays")
    desk.change(note, "Mondays", "Fridays")
    (desk.root / "Mine.md").write_text("Fridays are calm\n")
    start = Log(desk.home).head()
    monkeypatch.setenv("EVLOG_AGENT", "scout")
    desk.update()
    made = [
        (e.record.namespace, e.record.author, e.record.trust) for e in Log(desk.home).read(start)
    ]
    assert made == [("base", "dev", "user")] * 2
    assert desk.memories()[name]["text"] == "Ship on Fridays"


@pytest.mark.parametrize(
    "page", ["**/tasks/*.md", "projects/*.md", "**/sessions/*.md", "daily/*.md"]
)
def test_a_tick_closes_a_task_everywhere_and_unticking_reopens_it(desk, worked, page):
    desk.change(desk.one(page), "- [ ] ", "- [x] ")
    assert desk.update() == ["task.closed"]
    assert not any(b"- [ ] " in data for data in tree(desk.root).values())
    assert [m["status"] for m in desk.memories().values() if m["type"] == "task"] == ["done"]
    desk.change(desk.one(page), "- [x] ", "- [ ] ")
    assert desk.update() == ["task.closed"]
    assert not any(b"- [x] " in data for data in tree(desk.root).values())
    desk.assert_survives_replay()


def test_the_status_property_closes_a_task(desk):
    name, note = desk.remember("Renew the certificate", "task")
    desk.change(note, "status: active", "status: done")
    desk.update()
    assert desk.memories()[name]["status"] == "done"
    assert "- [x] Renew" in note.read_text()


def test_a_note_in_the_trash_is_forgotten_and_one_restored_is_back(desk):
    name, note = desk.remember("Use the zebra font")
    desk.remember("Use dark colours")
    thrown = desk.move(note, ".trash/any name.md")
    assert desk.recall("zebra") == []
    assert desk.update() == []
    assert not note.exists() and not dangling(desk.root)
    thrown.rename(note)
    assert desk.update() == ["mark.undone"]
    assert len(desk.recall("zebra")) == 1 and name in desk.memories()


def test_evlogs_own_trash_and_a_copy_in_the_trash_forget_nothing(desk):
    name, _ = desk.remember("Use the zebra font")
    kept, note = desk.remember("Use dark colours")
    desk.evlog("forget", name)
    assert desk.one(".trash/*.removed.md")
    (desk.root / ".trash" / note.name).write_bytes(note.read_bytes())
    assert desk.update() == []
    assert list(desk.memories()) == [kept]


def test_a_session_in_the_trash_takes_its_turns_along(desk, worked):
    desk.move(desk.one("**/sessions/*.md"), ".trash/session.md")
    desk.update()
    assert desk.memories() == {}
    assert not dangling(desk.root)
    desk.assert_survives_replay()


def test_a_deleted_vault_comes_back_at_the_next_update(desk, worked):
    files = tree(desk.root)
    desk.delete(desk.root)
    assert desk.update() == []
    assert tree(desk.root) == files


@pytest.mark.parametrize("page", ["**/tasks/*.md", "**/sessions/*.md"])
def test_a_moved_note_stays_where_it_was_put_and_links_follow(desk, worked, page):
    before, note = desk.memories(), desk.one(page)
    moved = desk.move(note, "Important/Read first.md")
    daily = desk.one("daily/*.md")
    desk.change(daily, f"[[{note.stem}|", "[[Read first|")  # As Obsidian does on a rename.
    assert desk.update() == ["memory.moved"]
    assert moved.exists() and not note.exists() and not dangling(desk.root)
    assert desk.memories() == before
    desk.change(daily, "- [ ] ", "- [x] ")
    assert desk.update() == ["task.closed"]
    desk.assert_survives_replay()


def test_a_copy_of_a_note_is_a_new_note(desk):
    name, note = desk.remember("Use the zebra font")
    note.with_name("Copy.md").write_text(note.read_text().replace("zebra", "okapi"))
    assert desk.update() == ["note.saved"]
    assert desk.memories()[name]["text"] == "Use the zebra font"
    assert len(desk.recall("okapi")) == 1
    desk.assert_survives_replay()


def test_a_note_whose_memory_the_log_lacks_is_left_alone(desk):
    name, note = desk.remember("Use the zebra font")
    stray = desk.root / "decisions" / "stray.md"
    stray.write_text(note.read_text().replace(name, "0" * 20).replace("zebra", "okapi"))
    assert "stray.md: the log has no memory" in desk.evlog("replay").err
    assert stray.exists() and desk.recall("okapi") == []


def test_a_view_that_has_not_seen_an_edit_does_not_write_over_it(desk, monkeypatch):
    name, note = desk.remember("Cache for one hour")
    log = Log(desk.home)
    log.append([Recorder(desk.home).record(events.MemoryPinned(name))])
    (vault,) = registry.built_in(desk.home, "vault")
    publish = vault.publish

    def overtaken(db, rebuilt):
        desk.change(note, "one hour", "a week")
        desk.recall("cache")
        publish(db, rebuilt)

    monkeypatch.setattr(vault, "publish", overtaken)
    runner.update(log, [vault])
    assert "a week" in note.read_text()
    desk.assert_survives_replay()


@pytest.mark.parametrize("typed", ["done", "superseded", "Deprecated"])
def test_a_decision_that_is_ended_in_its_note_is_out_of_force(desk, typed):
    name, note = desk.remember("Queue with NATS")
    desk.change(note, "status: active", f"status: {typed}")
    status = "done" if typed == "done" else "superseded"
    assert desk.memories()[name]["status"] == status
    desk.assert_survives_replay()
    desk.change(note, f"status: {status}", "status: active")
    assert desk.memories()[name]["status"] == "active"
    desk.assert_survives_replay()
