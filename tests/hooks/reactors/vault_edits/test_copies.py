"""Old copies, shared folders, conflict copies and wrong clocks undo nothing."""

import random
import re
import shutil

import pytest
from play import files_holding
from vaults import dangling, plant, tree

from evlog.eventlog import clock

POEM = "The walrus\nwants the pier\npainted blue\nbefore May.\n"


def restore(copy, root, how):
    if how != "poured over":
        shutil.rmtree(root)
    function = shutil.copy if how == "with new times" else shutil.copy2
    shutil.copytree(copy, root, copy_function=function, dirs_exist_ok=True)


@pytest.mark.parametrize("how", ["with old times", "with new times", "poured over", "no manifest"])
def test_a_restored_copy_of_the_vault_undoes_nothing(desk, tmp_path, how):
    task, _ = desk.remember("Rotate the certificate", "task")
    pinned, edited = desk.remember("Sessions live in Postgres")
    _, retyped = desk.remember("Deploy on Tuesdays")
    _, moved = desk.remember("Use dark colours")
    forgotten, _ = desk.remember("Use the zebra font")
    mine = {"Pier.md": POEM, "Old.md": "Renamed soon\n", "Junk.md": "Junk\n", "a.canvas": "{}"}
    plant(desk.root, mine)
    desk.update()
    copy = shutil.copytree(desk.root, tmp_path / "copy")

    desk.append(edited, "Because of quokkas.\n")
    desk.change(retyped, "type: decision", "type: lesson")
    desk.append(desk.one("daily/*.md"), "Met Anna.\n")
    plant(desk.root, {"Pier.md": POEM + "And oiled.\n", "a.canvas": "[]", "New.md": "New\n"})
    desk.move(desk.root / "Old.md", "Renamed.md")
    desk.move(desk.root / "Junk.md", ".trash/Junk.md")
    desk.move(moved, "Colours.md")
    for command, name in (("done", task), ("pin", pinned), ("forget", forgotten)):
        desk.evlog(command, name)
    files = tree(desk.root)

    restore(copy, desk.root, how)
    if how == "no manifest":
        desk.delete("state")
    assert desk.update() == []
    assert tree(desk.root) == files


def test_one_old_note_is_no_edit_and_an_edit_of_it_is_merged(desk):
    name, note = desk.remember(POEM, "task")
    daily = desk.one("daily/*.md")
    old = {path: path.read_text() for path in (note, daily)}
    desk.change(note, "walrus", "narwhal")
    desk.append(daily, "Met Anna.\n")
    desk.evlog("done", name)
    for path in old:
        path.write_text(old[path])
        assert desk.update() == []

    note.write_text(old[note].replace("May", "June"))
    assert desk.update() == ["memory.revised"]
    daily.write_text(old[daily] + "Lunch with Bob at the harbour.\n")
    assert desk.update() == ["note.saved"]
    memory = desk.memories()[name]
    assert memory["text"] == POEM.replace("walrus", "narwhal").replace("May", "June").strip()
    assert memory["status"] == "done"
    assert daily.read_text().endswith("-->\nMet Anna.\nLunch with Bob at the harbour.\n")
    desk.assert_survives_replay()


def test_edits_of_one_line_from_two_states_are_both_kept(desk):
    name, note = desk.remember("Cache for one hour")
    old = note.read_text()
    desk.change(note, "one hour", "a whole day")
    desk.update()
    note.write_text(old.replace("one hour", "two hours"))
    text = desk.memories()[name]["text"]
    assert "a whole day" in text and "two hours" in text


def test_an_editor_that_never_reloads_makes_no_conflict(desk):
    _, note = desk.remember("Cache for one hour")
    daily = desk.one("daily/*.md")
    buffers = {path: path.read_text() for path in (note, daily)}
    for typed in ("Ask", "Ask the old", "Ask the old walrus"):
        for path, text in buffers.items():
            path.write_text(f"{text}{typed}\n")
        desk.update()
    assert sorted(desk.recall("walrus")) == [
        "Ask the old walrus",
        "Cache for one hour\nAsk the old walrus",
    ]


def test_an_edit_of_a_restored_note_of_ones_own_keeps_later_edits(desk, tmp_path):
    desk.remember("Use dark colours")
    note = plant(desk.root, {"Pier.md": POEM}) / "Pier.md"
    desk.update()
    copy = shutil.copytree(desk.root, tmp_path / "copy")
    desk.change(note, "walrus", "narwhal")
    desk.update()
    restore(copy, desk.root, "with new times")
    desk.change(note, "May", "June")
    desk.update()
    assert note.read_text() == POEM.replace("walrus", "narwhal").replace("May", "June")


@pytest.mark.parametrize("how", ["with old times", "with new times"])
def test_a_restored_copy_of_a_few_notes_of_ones_own_undoes_nothing(desk, tmp_path, how):
    plant(desk.root, {"Pier.md": POEM, "Old.md": "Renamed soon\n"})
    desk.update()
    copy = shutil.copytree(desk.root, tmp_path / "copy")
    desk.change(desk.root / "Pier.md", "May", "June")
    desk.move(desk.root / "Old.md", "Renamed.md")
    desk.update()
    files = tree(desk.root)
    restore(copy, desk.root, how)
    assert desk.update() == [] and tree(desk.root) == files


def test_undoing_is_an_edit_although_a_sync_tool_touches_other_files(desk):
    desk.remember("Use dark colours")
    for text in ("one", "two", "one"):
        plant(desk.root, {"Pier.md": text, "a.canvas": text})
        for page in desk.root.glob("*ly/*.md"):
            page.chmod(page.stat().st_mode)
        assert sorted(desk.update()) == ["attachment.saved", "note.saved"]
    assert [path.read_text() for path in desk.root.glob("*.canvas")] == ["one"]


def test_a_note_of_the_first_release_that_comes_back_undoes_nothing(desk):
    name, note = desk.remember("Rotate the certificate", "task", "--tag", "ops")
    released = re.sub(r"written_from: .*\n", "", note.read_text())
    desk.change(note, "the certificate", "every key")
    desk.change(note, "- ops", "- security")
    desk.evlog("done", name)
    present = note.read_text()
    note.write_text(released)
    assert desk.update() == []
    assert note.read_text() == present


def test_two_machines_that_share_the_folder_undo_and_double_nothing(desk, other, tmp_path):
    for each in (desk, other):
        each.evlog("config", "vault", tmp_path / "Dropbox")
    task, todo = desk.remember("Rotate the certificate", "task")
    name, note = desk.remember("Cache for one hour")
    _, retyped = desk.remember("Deploy on Tuesdays")
    own = plant(desk.root, {"Pier.md": "One\n"}) / "Pier.md"
    other.take_records_of(desk)

    desk.evlog("done", task)
    desk.change(retyped, "type: decision", "type: lesson")
    for old, new in (("one hour", "a day"), ("a day", "a week")):
        desk.change(note, old, new)
        own.write_text(f"{new}\n")
        desk.update()
    assert other.update() == ["note.saved"]
    assert "another machine" in other.evlog("update").err
    own.write_text("a month\n")
    assert desk.update() == ["note.saved"]
    assert "- [x]" in todo.read_text() and "a week" in note.read_text()

    desk.evlog("update")
    for here, there in ((desk, other), (other, desk), (desk, other)):
        assert set(here.take_records_of(there)) <= {"note.saved"}
    memories = desk.memories()
    assert memories == other.memories() and "another machine" not in other.evlog("update").err
    assert (memories[task]["status"], memories[name]["text"]) == ("done", "Cache for a week")
    assert own.read_text() == "a month\n" and not dangling(desk.root)


def test_an_edit_that_both_machines_take_in_counts_once(desk, other, tmp_path):
    for each in (desk, other):
        each.evlog("config", "vault", tmp_path / "Dropbox")
    name, note = desk.remember("Cache for one hour")
    other.take_records_of(desk)
    desk.change(note, "one hour", "a day")
    assert desk.recall("cache") == other.recall("cache") == ["Cache for a day"]
    other.update()
    desk.memories()
    desk.change(note, "a day", "a week")
    assert desk.update() == ["memory.revised"]
    desk.take_records_of(other)
    assert desk.memories()[name]["text"] == "Cache for a week"


def test_conflict_copies_are_reported_and_not_taken_in(desk):
    _, note = desk.remember("Refunds go through the ledger")
    plant(desk.root, {"Pier.md": POEM, "Chapter.md": "In the beginning\n", "a.canvas": "{}"})
    before = desk.memories()
    originals = (note, desk.root / "Pier.md", desk.one("daily/*.md"))
    suffixes = (".sync-conflict-20261201-101500-K3JQ7ZP", " (Ann's conflicted copy 2026-12-01)")
    copies = {
        f"{path.relative_to(desk.root).with_suffix('')}{suffix}.md": path.read_text() + "More.\n"
        for path in originals
        for suffix in (*suffixes, " 2")
    }
    copies[f"a{suffixes[0]}.canvas"] = "[]"
    plant(desk.root, copies | {".stversions/Pier~20261201-101500.md": POEM})
    assert desk.update() == [] and desk.memories() == before
    assert "conflict copy" in desk.evlog("replay").err
    assert all((desk.root / path).read_text() == text for path, text in copies.items())

    for path in copies:
        (desk.root / path).unlink()
    plant(desk.root, {"Chapter 2.md": "Later on the walrus came\n"})
    assert desk.update() == ["note.saved"] and "conflict" not in desk.evlog("update").err


def test_an_attachment_changed_on_two_machines_keeps_both_until_one_is_trashed(desk, other):
    def boards(each):
        return sorted(path.read_text() for path in each.root.glob("*.canvas"))

    plant(desk.root, {"Board.canvas": "first"})
    other.take_records_of(desk)
    plant(desk.root, {"Board.canvas": "second"})
    other.take_records_of(desk)
    assert boards(other) == ["second"]

    for each, text in ((desk, "aardvark"), (other, "bison")):
        plant(each.root, {"Board.canvas": text})
        each.update()
    desk.take_records_of(other)
    assert boards(desk) == ["aardvark", "bison"]
    plant(desk.root, {"Board.canvas": "aardvark and bison"})
    other.take_records_of(desk)
    assert boards(other) == ["aardvark", "aardvark and bison"]
    other.assert_survives_replay()

    other.move(other.one("Board (*.canvas"), ".trash/Board.canvas")
    desk.take_records_of(other)
    assert boards(desk) == ["aardvark and bison"]
    desk.assert_survives_replay()


@pytest.mark.parametrize("jump", [clock.DAY, -clock.DAY], ids=["ahead", "behind"])
def test_edits_hold_whichever_way_the_clock_has_jumped(desk, monkeypatch, jump):
    name, note = desk.remember("Rotate the certificate", "task")
    right = clock.now
    for step, wrong in enumerate((0, jump, 0)):
        monkeypatch.setattr(clock, "now", lambda wrong=wrong: right() + wrong)
        old, new = ("- [x]", "- [ ]") if step % 2 else ("- [ ]", "- [x]")
        desk.change(note, old, new)
        desk.append(note, f"Step {step}\n")
        plant(desk.root, {"a.canvas": f"{step}", "Mine.md": f"Step {step}\n"})
        desk.update()
        assert new in note.read_text() and desk.memories()[name]["text"].endswith(f"Step {step}")
        assert [path.read_text() for path in desk.root.glob("*.canvas")] == [f"{step}"]
        assert (desk.root / "Mine.md").read_text() == f"Step {step}\n"


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_edits_syncs_and_restores_loses_no_word(desk, other, tmp_path, seed):
    rng, words, spans = random.Random(seed), [], []
    desk.remember("Rotate the certificate", "task")
    desk.remember("Cache for one hour")
    plant(desk.root, {"Mine.md": POEM})
    other.take_records_of(desk)
    copy = shutil.copytree(desk.root, tmp_path / "0")
    for step in range(1, 16):
        here, there = rng.sample([desk, other], 2)
        notes = [path for path in sorted(tree(here.root)) if not path.startswith(("w", "mo", "i"))]
        note, action = here.root / rng.choice(notes), rng.choice("aaappmtssr")
        if action == "a":
            words.append(f"word{step}x")
            here.append(note, f"{words[-1]}\n")
        elif action == "p":
            here.append(note, f"<private>{step}</private>\n")
            spans.append((here, f"<private>{step}</private>"))
        elif action == "m" and "evlog:start" not in note.read_text():
            here.move(note, f"Moved {step}.md")
        elif action == "t" and "type: decision" in note.read_text():
            here.change(note, "type: decision", "type: lesson")
        elif action == "s":
            here.take_records_of(there)
        elif action == "r":
            restore(copy, desk.root, rng.choice(["with old times", "with new times"]))
            spans = [
                (each, span) for each, span in spans if each is other or files_holding(copy, span)
            ]
            assert desk.update() == []
        here.update()
        if rng.random() < 0.2:
            copy = shutil.copytree(desk.root, tmp_path / f"{step}")
    assert desk.take_records_of(other) == other.take_records_of(desk) == []
    ours, theirs = ({k: m["text"] for k, m in each.memories().items()} for each in (desk, other))
    assert ours == theirs
    assert all(files_holding(each.root, word) for word in words for each in (desk, other))
    assert all(span.encode() in b"".join(tree(each.root).values()) for each, span in spans)
    assert not files_holding(desk.home.log, "<private>")
