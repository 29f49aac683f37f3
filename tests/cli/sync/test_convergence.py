import shlex
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from machines import decrypted, make_remote, objects
from play import Session, files_holding, git

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import machines, state
from evlog.cli.sync.attempts import SyncResult, no_progress
from evlog.cli.sync.git import Remote
from evlog.eventlog import clock, events
from evlog.eventlog.record import ERASED, make_id
from evlog.hooks.reactors.distiller import backlog
from evlog.projections.memory import distilling, queries

SECRET = "zanzibar-launch-date"
NOON = clock.parse("2026-03-01T12:00:00Z")[0]
ACTS = ("add", "add", "import", "forget", "close", "reopen", "supersede", "edit", "purge", "sync")


def exchange(one, remote):
    """A sync without the views, which the property builds once at its end."""
    while True:
        url, known = str(remote), state.load(one.home)
        copy = Remote(url, state.copy_folder(one.home, url))
        machines.exchange(one.log, copy, known, SyncResult(url), no_progress)
        state.save(one.home, known)
        if not one.log.erase_due():
            return
        one.log.erase()


def act(one, kind, step, pick, time):
    stated = [r.id for r in one.records().values() if r.type == events.MemoryAdded.TAG]
    target = stated[pick % len(stated)] if stated else make_id("import 0")
    event = {
        "add": events.MemoryAdded(f"Task {step}", "task"),
        "import": events.MemoryAdded(f"Imported {pick} as {one.user}", "decision"),
        "forget": events.MemoryForgotten(target),
        "close": events.TaskClosed(target),
        "reopen": events.TaskClosed(target, done=False),
        "supersede": events.MemoryAdded(f"Instead {step}", "decision", supersedes=(target,)),
        "edit": events.MemoryRevised(target, text=f"Edit {step}"),
        "purge": events.RecordsPurged((target,)),
    }[kind]
    one.append(event, key=f"import {pick}" if kind == "import" else f"step {step}", time=time)
    if kind == "purge":
        one.log.erase()


def test_three_stores_converge_whatever_the_order_duplicates_and_clocks(machine, tmp_path):
    cases = count()
    step = st.tuples(st.integers(0, 2), st.sampled_from((*ACTS, "sync")), st.integers(0, 1))

    @settings(max_examples=14)
    @given(
        st.lists(step, min_size=8, max_size=24),
        st.tuples(*[st.integers(-3, 3)] * 3),
        st.permutations(range(3)),
    )
    @example(
        [(0, "import", 0), (1, "import", 0), (2, "import", 0), (2, "edit", 0), (1, "purge", 0)],
        (0, 2, -2),
        [2, 0, 1],
    )
    @example([(0, "import", 0), (1, "import", 0), (1, "close", 0)], (3, -3, 0), [0, 1, 2])
    def converges(steps, skews, order):
        case = next(cases)
        remote = make_remote(tmp_path / f"case{case}/remote.git")
        stores = [machine(f"case{case}/{name}", name) for name in "abc"]
        made = set()
        for number, (who, kind, pick) in enumerate(steps):
            if kind == "sync":
                exchange(stores[who], remote)
            else:
                act(stores[who], kind, number, pick, NOON + skews[who] * clock.DAY + number)
                made |= stores[who].records().keys()
        for who in [*order, *order[:2]]:
            exchange(stores[who], remote)

        kept = [{r for r in one.records().values() if r.type != ERASED} for one in stores]
        assert kept[0] == kept[1] == kept[2]
        purged = {name for r in kept[0] for name in r.data.get("ids", ())}
        edits = {make_id(f"step {n}") for n, s in enumerate(steps) if s[1] == "edit" and purged}
        assert made - purged - edits <= {r.id for r in kept[0]} <= made - purged
        assert stores[0].memories() == stores[1].memories() == stores[2].memories()
        if kept[0]:
            assert decrypted(remote, "HEAD").count(b'"crc"') == len(kept[0])

    converges()


def test_forgetting_supersession_and_closed_tasks_cross_over(laptop, desktop, remote):
    wrong = laptop.remember("The moon is cheese")
    old = laptop.remember("Deploy on Fridays", "--type", "decision")
    task = laptop.remember("Renew the certificate", "--type", "task")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    desktop("forget", wrong)
    new = desktop.remember("Ship midweek only", "--type", "decision", "--supersedes", old)
    desktop.append(events.TaskClosed(task))
    desktop.sync()
    laptop.sync()
    statuses = {memory["id"]: memory["status"] for memory in laptop.memories()}
    assert statuses == {old: "superseded", task: "done", new: "active"}


def test_two_edits_of_one_note_keep_both_texts(laptop, desktop, remote):
    laptop.remember("Backups run nightly", "--type", "decision")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    (page,) = Path(laptop.home.vault).glob("**/backups-run-nightly*.md")
    page = page.relative_to(laptop.home.vault)
    for one, text in ((laptop, "Backups run hourly"), (desktop, "Backups run weekly")):
        file = one.home.vault / page
        file.write_text(text.join(file.read_text().rsplit("Backups run nightly", 1)))
    for one in (laptop, desktop, laptop):
        one.sync()
    assert laptop.memories() == desktop.memories()
    for one in (laptop, desktop):
        shown = (one.home.vault / page).read_text()
        assert "hourly" in shown and "weekly" in shown


def test_one_file_imported_on_two_machines_gives_one_set_of_memories(
    laptop, machine, remote, tmp_path
):
    other = machine("other", user="root")
    (tmp_path / "notes.jsonl").write_text('{"text": "Use the staging bucket"}\n')
    for one in (laptop, other):
        one("import", "jsonl", tmp_path / "notes.jsonl")
    assert laptop.memories() != other.memories()
    for one in (laptop, other, laptop, other):
        one.sync("--remote", remote)
    assert laptop.memories() == other.memories()
    assert laptop.texts() == ["Use the staging bucket"]
    other("verify")
    other("purge", other.memories()[0]["id"], "--yes")
    assert not files_holding(other.folder, "staging bucket")


def test_a_turn_is_left_to_one_machine_to_distil(laptop, desktop, remote):
    for one in (laptop, desktop):  # As when both import one transcript.
        prompt = events.PromptSubmitted("Why do the invoices round down?")
        one.append(prompt, session="s", key="prompt", time=NOON)
        one.append(events.ReplyGiven("Totals use floats."), session="s", key="reply", time=NOON + 1)

    def waiting(one):
        with Workspace(home=one.home).graph() as db:
            turns = distilling.waiting(db, "s")
        return len(turns), len(backlog.captured_here(one.log, turns))

    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    assert (waiting(laptop), waiting(desktop)) == ((1, 1), (1, 0))
    with Workspace(home=laptop.home).graph() as db:
        laptop.append(distilling.progress(next(queries.select(db, "type = 'episode'"))))
    laptop.sync()
    desktop.sync()
    assert waiting(desktop) == (0, 0)


def assert_clean(one):
    assert not files_holding(one.folder, SECRET)
    for copy in one.folder.glob("state/sync/*/git"):
        assert SECRET.encode() not in decrypted(copy)


def test_a_purge_reaches_every_machine_and_the_remote_and_stays(
    laptop, desktop, machine, remote, tmp_path
):
    secret = desktop.remember(f"The {SECRET} is in May")
    desktop.remember("Keep this")
    desktop.sync("--remote", remote)
    laptop.sync("--remote", remote)
    stale = machine("stale")
    shutil.copytree(desktop.folder, stale.folder)
    stale.append(events.MemoryRevised(secret, text=f"The {SECRET} is in June"))

    laptop("purge", secret, "--yes")
    assert_clean(laptop)
    (note,) = laptop.sync()["notes"]
    assert "git history still holds it" in note
    assert SECRET.encode() in decrypted(remote) and SECRET.encode() not in objects(remote)
    for one in (laptop, desktop, stale, laptop, machine("new")):
        one.sync("--remote", remote)
        assert_clean(one)
        assert one.texts() == ["Keep this"]
        assert SECRET.encode() not in decrypted(remote, "HEAD")

    git(tmp_path, "clone", "-q", remote, "clone")
    for line in note.splitlines():
        if line.startswith("  git "):
            git(tmp_path / "clone", *shlex.split(line)[1:])
    desktop.remember("And this")
    assert desktop.sync()["sent"] == laptop.sync()["received"] == 1
    git(remote, "gc", "-q", "--prune=now")
    assert SECRET.encode() not in decrypted(remote)


def test_a_purged_session_goes_even_where_the_purger_never_saw_all_of_it(
    laptop, desktop, remote, project
):
    session = Session(project)
    with desktop.active():
        session.say("Plan the launch of the new shop", "Which date?")
        desktop.sync("--remote", remote)
        laptop.sync("--remote", remote)
        session.say(f"Use the {SECRET}", "Noted.")
        desktop.sync()
    laptop("purge", "--session", session.id, "--yes")
    laptop.sync()
    assert_clean(laptop)
    assert SECRET.encode() not in decrypted(remote, "HEAD")
    desktop.sync()
    assert_clean(desktop)
    assert desktop.memories() == laptop.memories() == []


@pytest.mark.parametrize("pushed_first", [False, True])
@pytest.mark.parametrize("whole", [False, True])
def test_an_edit_made_elsewhere_brings_no_purged_text_back(
    laptop, desktop, remote, pushed_first, whole
):
    here, there = (Path(one.home.vault, "Lease.md") for one in (laptop, desktop))
    here.parent.mkdir(parents=True)
    here.write_text(f"The {SECRET} is near.\nRent is monthly.\n")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    for line in ("Call Anna.\n", f"She knows the {SECRET.upper()}.\n"):
        there.write_text(there.read_text() + line)
        desktop("sync" if pushed_first else "update")
    laptop("purge", *([laptop.memories()[0]["id"]] if whole else ["--matching", SECRET]), "--yes")
    for one in (laptop, desktop, laptop):
        assert not any("also been made" in note for note in one.sync()["notes"])
        assert_clean(one)
        assert SECRET.encode() not in decrypted(remote, "HEAD").lower()
    assert laptop.memories() == desktop.memories() and desktop.sync()["sent"] == 0
    gone = "x" * len(SECRET)
    rest = f"The {gone} is near.\nRent is monthly.\nCall Anna.\nShe knows the {gone}.\n"
    left = [path.read_text() for path in (here, there) if path.exists()]
    assert left == ([] if whole else [rest, rest])


def test_a_purged_line_leaves_its_neighbours_on_every_machine(
    laptop, desktop, machine, remote, project
):
    reply = f"Noted (task): Announce the {SECRET}.\nNoted (decision): Queue with NATS for size."
    with desktop.active():
        Session(project).say("Plan the launch of the new shop", reply)
    named = {memory["type"]: memory["id"] for memory in desktop.memories()}
    desktop("pin", named["decision"])
    desktop.sync("--remote", remote)
    laptop.sync("--remote", remote)
    laptop("purge", named["task"], "--yes")
    for one in (laptop, desktop, machine("new")):
        one.sync("--remote", remote)
        assert_clean(one)
        noted = [(m["id"], m["pinned"]) for m in one.memories() if m["source"] == "noted"]
        assert noted == [(named["decision"], True)]
    assert SECRET.encode() not in decrypted(remote, "HEAD")


@pytest.mark.parametrize("pushed_first", [False, True])
def test_a_purged_text_leaves_what_the_purger_had_not_seen(
    laptop, desktop, remote, project, monkeypatch, pushed_first
):
    laptop.remember(f"The {SECRET} is in May")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    with desktop.active():
        Session(project).say(f"Plan the launch. Mind the {SECRET}.", "It needs a banner.")
    Path(desktop.home.vault, "Diary.md").write_text(f"Wombats dig.\nThe {SECRET} is near.\n")
    desktop("sync" if pushed_first else "update")
    laptop("purge", "--matching", SECRET, "--yes")
    monkeypatch.setenv("CLAUDECODE", "1")  # An automatic sync inherits the client's variables.
    for one in (laptop, desktop, laptop):
        one.sync()
        assert_clean(one)
        assert SECRET.encode() not in decrypted(remote, "HEAD")
    monkeypatch.delenv("CLAUDECODE")
    assert laptop.memories() == desktop.memories()
    assert all(files_holding(laptop.home.vault, word) for word in ("Wombats", "Plan the launch"))

    again = desktop.remember(f"The {SECRET} is public now")
    desktop.sync()
    laptop.sync()
    assert again in [memory["id"] for memory in laptop.memories()]


def test_a_memory_edited_on_two_machines_keeps_the_properties_of_both(laptop, desktop, remote):
    name = laptop.remember("Queue with NATS", "--type", "decision")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    for one, added in ((laptop, "owner: Ann\ntags: [mq]"), (desktop, "due: May\ntags: [ops]")):
        (note,) = Path(one.home.vault).rglob(f"*{name[:8]}.md")
        note.write_text(note.read_text().replace("checksum:", f"{added}\nchecksum:"))
    for one in (laptop, desktop, laptop):
        one.sync()
    assert "owner: Ann\n" in note.read_text() and "due: May\n" in note.read_text()
    assert {*laptop.memories()[0]["tags"]} == {*desktop.memories()[0]["tags"]} == {"mq", "ops"}
