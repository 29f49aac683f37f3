"""When the reactor looks, and that losing its bookkeeping or being killed invents nothing."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from play import EVLOG
from vaults import dangling, plant, tree

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.vault_edits import classify, scan
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry
from evlog.projections.vault import layout, manifest


def tell(desk, event):
    Log(desk.home).append([Recorder(desk.home).record(event)])


@pytest.mark.parametrize("lost", [["state"], ["views"], ["state", "views"]], ids="+".join)
def test_lost_bookkeeping_invents_no_edit_even_where_the_files_lag(desk, worked, lost):
    gone, _ = desk.remember("Use the zebra font")
    revised, note = desk.remember("Cache for one hour")
    task, _ = desk.remember("Renew the certificate", "task")
    desk.change(note, "one hour", "a day")
    desk.append(desk.one("daily/*.md"), "Ask the walrus.\n")
    plant(desk.root, {"Mine.md": "Old words\n", "Dropped.md": "Dropped words\n"})
    notes = {memory["title"]: name for name, memory in desk.memories().items()}
    desk.update()

    worked.tool("TaskUpdate", {"taskId": "1", "subject": "Cap the retries", "status": "completed"})
    worked.say("Now also email the customer about it", "An email goes out after the last retry.")
    tell(desk, events.MemoryForgotten(gone))
    tell(desk, events.MemoryForgotten(notes["Dropped"]))
    tell(desk, events.TaskClosed(task))
    tell(desk, events.MemoryPinned(revised))
    tell(desk, events.MemoryRevised(revised, text="Never cache\n", type="lesson", tags=("x",)))
    tell(desk, events.NoteSaved("Mine.md", text="New words\n"))
    desk.delete(*lost)
    assert desk.update() == []
    assert not dangling(desk.root)
    desk.assert_survives_replay()


def test_edits_made_while_the_bookkeeping_is_lost_are_taken_in(desk, worked):
    name, note = desk.remember("Cache for one hour")
    task, todo = desk.remember("Renew the certificate", "task")
    thrown, junk = desk.remember("Use the zebra font")
    desk.delete("state", "views")
    desk.change(note, "one hour", "a day")
    desk.change(todo, "- [ ]", "- [x]")
    desk.move(junk, f".trash/{junk.name}")
    assert sorted(desk.update()) == ["memory.forgotten", "memory.revised", "task.closed"]
    found = desk.memories()
    assert (found[name]["text"], found[task]["status"]) == ("Cache for a day", "done")
    assert thrown not in found


def test_a_damaged_manifest_is_made_again(desk, worked):
    with open(manifest.path_of(desk.home, desk.home.vault), "wb") as file:
        file.write(b"not a database" * 100)
    files = tree(desk.root)
    assert desk.update() == []
    assert tree(desk.root) == files


def test_a_kill_between_the_log_and_the_manifest_repeats_no_event(desk, worked, monkeypatch):
    _, note = desk.remember("Cache for one hour")
    desk.change(note, "one hour", "a day")
    desk.change(desk.one("daily/*.md"), "## Tasks\n", "## Tasks\nAsk the walrus.\n")
    plant(desk.root, {"Mine.md": "My words\n"})

    def killed(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(manifest.Manifest, "account", killed)
        catch_up(Log(desk.home), [])
    assert desk.update() == []
    assert desk.recall("walrus") == ["Ask the walrus."]
    desk.assert_survives_replay()


@pytest.fixture
def large(desk, monkeypatch):
    """Make the vault count as large. Return a function that catches up as the worker does."""
    monkeypatch.setattr(scan, "CHEAP", 0)
    monkeypatch.setattr(scan, "_PAUSE", 3600 * clock.SECOND)
    return lambda: catch_up(Log(desk.home), registry.prompt_views(desk.home))


def test_in_a_large_vault_the_worker_pauses_between_scans_and_a_command_does_not(
    desk, large, monkeypatch
):
    _, note = desk.remember("Cache for one hour")
    desk.update()
    desk.change(note, "one hour", "a day")
    assert large() == []
    assert desk.recall("cache") == ["Cache for a day"]
    desk.change(note, "a day", "a week")
    later = clock.now() + clock.DAY
    monkeypatch.setattr(clock, "now", lambda: later)
    assert large() == [(f"decisions/{note.name}", "edited")]


@pytest.mark.parametrize("action", ["edited", "moved", "forgotten"])
def test_the_resting_worker_still_takes_in_a_file_before_writing_it(desk, large, action):
    name, note = desk.remember("Cache for one hour")
    desk.update()
    if action == "edited":
        desk.change(note, "one hour", "a day")
    else:
        desk.move(note, "Cache.md" if action == "moved" else ".trash/Cache.md")
    tell(desk, events.MemoryPinned(name))
    assert [what for _, what in large()] == [action]
    pinned = [path for path, data in tree(desk.root).items() if b"pinned: true" in data]
    assert pinned == {"edited": [f"decisions/{note.name}"], "moved": ["Cache.md"]}.get(action, [])


def test_an_unchanged_vault_costs_no_heavy_import(desk, worked):
    code = (
        "import sys; from evlog.hooks.worker.catch_up import catch_up, Log;"
        "from evlog.eventlog.home import Home; catch_up(Log(Home()), [], thorough=True);"
        "print(*{'yaml', 'difflib', 'markdown_it', sys.argv[1]} & {*sys.modules})"
    )
    assert not subprocess.check_output([sys.executable, "-c", code, classify.__name__]).strip()


def test_the_log_cannot_write_outside_the_vault_or_into_obsidians_plugins(desk):
    for path in ("../out.md", "/abs.md", ".obsidian/plugins/x/main.js", ".git/config"):
        tell(desk, events.NoteSaved(path, text="x"))
        tell(desk, events.AttachmentSaved(path, "1", data=b"x"))
    tell(desk, events.NoteSaved("n" * 300 + ".md", text="too long for this disk"))
    tell(desk, events.NoteSaved("fine.md", text="x"))
    assert "cannot be written here" in desk.evlog("update").err
    assert tree(desk.root).keys() == {"fine.md", "index.md"}
    assert not (desk.root.parent / "out.md").exists()


@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_edits_loses_no_word_and_ends_as_a_replay_would(desk, worked, seed):
    rng, typed = random.Random(seed), []
    for step in range(25):
        word = f"word{step}x"
        notes = sorted(desk.root / path for path in tree(desk.root))
        note, action = rng.choice(notes), rng.choice("aaiitmnrsl")
        text = note.read_text()
        if action == "a":
            desk.append(note, f"{word}\n")
        elif action == "i" and "\n## " in text:
            desk.change(note, "\n## ", f"\n{word}\n\n## ")
        elif action == "t" and "- [ ] " in text:
            desk.change(note, "- [ ] ", "- [x] ")
        elif action == "m" and "evlog:start" not in text:
            desk.update()
            note.exists() and desk.move(note, f"Moved/{step}.md")
        elif action == "n":
            plant(desk.root, {f"Mine/{step}.md": f"{word}\n"})
        elif action == "r":
            desk.remember(f"Handle {word}", rng.choice(["task", "decision"]))
        elif action == "s":
            worked.say(f"Please look at {word} in the cart", "It is as it should be.")
        elif action == "l":
            shutil.rmtree(desk.home.state(), ignore_errors=True)
        typed += [word] * any(word.encode() in data for data in tree(desk.root).values())
        if rng.random() < 0.4:
            rng.choice([desk.update, desk.memories])()
    texts = [m["text"] for m in desk.memories().values() if m["type"] != "summary"]
    assert {word: sum(word in text for text in texts) for word in typed} == dict.fromkeys(typed, 1)
    desk.assert_survives_replay()
    assert not dangling(desk.root)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_watch_follows_the_vault_and_the_log_until_interrupted(desk):
    name, note = desk.remember("Renew the certificate", "task")
    project = desk.one("projects/*.md")

    def until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.05)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts background jobs with SIGINT ignored, and a child would inherit that.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*EVLOG, "watch", "--json"], **pipes) as process:
        try:
            assert "Watching" in process.stderr.readline()
            desk.change(note, "- [ ]", "- [x]")
            until(lambda: "- [ ]" not in project.read_text())
            tell(desk, events.TaskClosed(name, done=False))
            until(lambda: "- [ ]" in note.read_text())
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (0, "")
    assert json.loads(out)["change"] == "closed “Renew the certificate”"


@pytest.mark.parametrize("harm", ["deleted", "repaired"])
def test_a_lost_log_removes_no_note_and_the_users_notes_are_taken_in_again(desk, worked, harm):
    (desk.root / "Ideas").mkdir()
    (desk.root / "Ideas" / "Pier.md").write_text("Paint the pier <private>red</private>\n")
    (desk.root / "Ideas" / "pier.png").write_bytes(b"\x89PNG")
    desk.append(desk.one("daily/*.md"), "\nLunch at the harbour\n")
    desk.update()
    before = tree(desk.root)

    if harm == "deleted":
        desk.delete("log")
    else:
        next(Path(desk.home.log).glob("gen-*/data.mdb")).write_bytes(b"")
        desk.evlog("verify", "--repair")
    desk.update()

    after = tree(desk.root)
    assert all(map(layout.is_page, before.keys() - after.keys()))  # Lists, with nothing to list.
    assert [after[name] for name in before if "Ideas" in name] == [
        data for name, data in before.items() if "Ideas" in name
    ]
    assert desk.recall("pier") and desk.recall("harbour")
    assert ("it was gone" in Path(desk.home.errors).read_text()) == (harm == "deleted")


def test_a_notes_name_is_utf_8_whatever_the_locale(desk):
    _, note = desk.remember("Zoë's café opens at 六時")
    desk.change(note, "opens", "closes")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-m", "evlog.cli.main", "replay"], env=plain, check=True)
    assert list(note.parent.iterdir()) == [note] and "closes" in desk.recall("café")[0]
