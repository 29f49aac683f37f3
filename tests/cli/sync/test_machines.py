import os
import shutil
import time

import pytest
from machines import checkout, cipher_of, decrypted, make_remote, objects, paths
from play import Session, files_holding, git, make_repo, wait_for_worker

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import segment
from evlog.cli.upkeep import doctor
from evlog.eventlog import clock, events
from evlog.hooks.reactors import auto_sync
from evlog.hooks.worker import wake

DETACH = wake.detach


def test_a_new_machine_gets_everything_with_one_command(
    laptop, desktop, remote, project, tmp_path, monkeypatch
):
    with laptop.active():
        Session(project).say("Why do the invoices round down?", "Because totals use floats.")
    laptop.remember("Prices are stored in cents", "--type", "decision")
    laptop.sync("--remote", remote)

    monkeypatch.chdir(make_repo(tmp_path / "elsewhere", "https://example.invalid/Acme/shop"))
    assert desktop.sync("--remote", remote)["received"] == len(laptop.records())
    assert files_holding(desktop.home.vault, "Prices are stored in cents")
    assert desktop.memories() == laptop.memories()
    assert desktop("recall", "cents", "--json").json[0]["text"] == "Prices are stored in cents"


def test_each_installation_only_adds_files_under_its_own_folder(laptop, desktop, remote):
    for one, text in [(laptop, "first"), (desktop, "second"), (laptop, "third")]:
        one.remember(text)
        assert one.sync("--remote", remote)["sent"] == 1
    tip = git(remote, "rev-parse", "HEAD")
    assert [one.sync()["sent"] for one in (laptop, desktop)] == [0, 0]
    assert git(remote, "rev-parse", "HEAD") == tip
    assert git(remote, "log", "--format=", "--name-status").split("\n")[:3] == [
        f"A\tmachines/{laptop.home.origin}/000/000002.jsonl",
        f"A\tmachines/{desktop.home.origin}/000/000001.jsonl",
        f"A\tmachines/{laptop.home.origin}/000/000001.jsonl",
    ]
    assert b'"text":"third"' in decrypted(remote, "HEAD")


def test_a_sync_reads_only_the_segments_that_are_new(laptop, desktop, remote, monkeypatch):
    for text in ("first", "second", "third"):
        laptop.remember(text)
        laptop.sync("--remote", remote)
        if text == "second":
            desktop.sync("--remote", remote)
            seen, read = [], segment.read
            monkeypatch.setattr(segment, "read", lambda d: seen.append(d) or read(d))  # noqa: B023
    desktop.sync()
    assert [b"third" in data for data in seen] == [True]


def test_what_will_leave_is_said_once_and_a_person_can_refuse(laptop, remote, monkeypatch):
    laptop.remember("private")
    with monkeypatch.context() as patch:
        patch.setattr("evlog.cli.commands.sync._attended", lambda: True)
        refused = laptop("sync", "--remote", remote, stdin="n\n", fails=True)
    assert "your prompts" in refused.err
    assert not objects(remote)
    assert not laptop.home.settings.sync.remote
    assert "add --yes" in laptop("sync", "--remote", remote, stdin="y\n", fails=True).err
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDECODE", "1")
        assert "ask the user" in laptop("sync", "--remote", remote, "--yes", fails=True).err
    assert not objects(remote)
    assert "your prompts" in laptop("sync", "--remote", remote, "--yes").err
    assert "your prompts" not in laptop("sync").err


def test_summary_files_stay_on_their_machine(laptop, desktop, remote, project):
    placed = laptop.append(events.SummaryPlaced(str(project / "CLAUDE.md")))
    laptop.remember("hello")
    laptop.sync("--remote", remote)
    assert b"summary.placed" not in decrypted(remote)
    with checkout(remote) as tree:
        (tree / "machines/abc/000").mkdir(parents=True)
        sealed = cipher_of(remote).seal(next(segment.write([placed])))
        (tree / "machines/abc/000/000001.jsonl").write_bytes(sealed)
    assert desktop.sync("--remote", remote)["received"] == 1
    assert placed.id not in desktop.records()


def test_status_counts_what_is_unsent(laptop, desktop, remote):
    assert laptop.unsent() == []
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    laptop.sync("--remote", remote)
    laptop.remember("one")
    laptop.remember("two")
    assert "2 records unsent" in laptop("status").out
    laptop.sync()
    assert laptop.unsent() == [0]


@pytest.mark.parametrize("copy_first", [True, False])
def test_a_copied_home_becomes_its_own_installation(laptop, desktop, remote, copy_first):
    laptop.remember("sent")
    laptop.sync("--remote", remote)
    laptop.remember("unsent")
    origin = laptop.home.origin
    shutil.copytree(laptop.folder, desktop.folder)
    laptop.remember("original")
    desktop.remember("copy")
    order = [desktop, laptop, desktop] if copy_first else [laptop, desktop, laptop]
    notes = [(one, note) for one in order for note in one.sync()["notes"]]
    assert [(one, "copied" in note) for one, note in notes] == [(desktop, True)]
    assert laptop.home.origin == origin != desktop.home.origin
    assert laptop.texts() == desktop.texts() == ["copy", "original", "sent", "unsent"]
    assert decrypted(remote, "HEAD").count(b'"memory.added"') == 4


def test_a_home_rolled_back_in_place_regains_what_it_lost(laptop, remote, tmp_path):
    laptop.remember("early")
    laptop.sync("--remote", remote)
    shutil.copytree(laptop.folder, tmp_path / "image")
    laptop.remember("late")
    laptop.sync()
    origin = laptop.home.origin
    shutil.rmtree(laptop.home.state("sync"))
    shutil.copytree(tmp_path / "image", laptop.folder, dirs_exist_ok=True)  # The inodes stay.
    laptop.remember("after")
    assert laptop.sync()["sent"] == 1
    assert laptop.home.origin != origin
    assert laptop.texts() == ["after", "early", "late"]
    assert len(paths(remote)) == 3


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_restored_log_regains_what_it_lost_and_sends_what_is_new(
    laptop, desktop, remote, tmp_path, by_hand
):
    laptop.remember("early")
    shutil.copytree(laptop.home.log, tmp_path / "log")
    laptop("backup", tmp_path / "backup")
    laptop.remember("late!")
    laptop.sync("--remote", remote)
    if by_hand:
        shutil.copytree(tmp_path / "log", laptop.home.log, dirs_exist_ok=True)
    else:
        laptop("restore", tmp_path / "backup", "--yes")
    laptop.remember("after")  # Of the same size, so the head is again where it was.
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    assert laptop.texts() == desktop.texts() == ["after", "early", "late!"]


def test_a_new_remote_is_given_what_came_from_other_machines_too(laptop, desktop, remote, tmp_path):
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    laptop.sync("--remote", remote)
    other = make_remote(tmp_path / "other.git")
    assert laptop.sync("--remote", "../other.git")["sent"] == 1
    assert laptop.home.settings.sync.remote == str(other)
    assert b"theirs" in decrypted(other, "HEAD")


def test_the_worker_syncs_at_a_session_boundary_once_asked(laptop, remote, project, monkeypatch):
    laptop.sync("--remote", remote)
    started = []
    monkeypatch.setattr(wake, "detach", lambda home, *command: started.append(command))

    def syncs_after(act):
        with laptop.active():
            act()
            started.clear()
            session.work()
        return [command for command in started if "sync" in str(command)]

    session = Session(project)
    assert not syncs_after(session.start)
    laptop("config", "sync.auto", "true")
    assert not syncs_after(lambda: session.say("Rename the basket module", "Renamed."))
    (command,) = syncs_after(session.end)
    DETACH(laptop.home, *command)
    deadline = time.monotonic() + 60
    while not paths(remote) and time.monotonic() < deadline:
        time.sleep(0.05)
    with laptop.home.lock("sync", 60):
        assert b"Rename the basket module" in decrypted(remote, "HEAD")
    wait_for_worker(laptop.home)


def test_an_automatic_sync_never_makes_the_first_push(laptop, remote):
    laptop.remember("private")
    laptop("config", "sync.remote", remote)
    laptop.sync_automatically()
    assert not objects(remote)
    assert "run `evlog sync` once yourself" in laptop("status").out


def test_it_needs_no_git_identity_and_ignores_the_repository_around_it(
    laptop, remote, project, monkeypatch
):
    laptop.remember("hello")
    git(project, "config", "--global", "user.useConfigOnly", "true")
    with monkeypatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("GIT_AUTHOR", "GIT_COMM"))]:
            patch.delenv(name)
        patch.setenv("GIT_OBJECT_DIRECTORY", str(project / ".git/objects"))
        assert laptop.sync("--remote", remote)["sent"] == 1
    assert not objects(project)


def test_what_an_automatic_sync_has_to_say_of_a_purge_reaches_the_user(laptop, remote, project):
    name = laptop.remember("private")
    laptop.sync("--remote", remote)
    laptop("config", "sync.auto", "true")
    laptop("purge", name, "--yes")
    laptop.sync_automatically()
    assert b"private" not in decrypted(remote, "HEAD")

    def told():
        with laptop.active():
            (session := Session(project)).start()
        return session.output.get("systemMessage", "")

    assert "run `evlog sync`" in told()
    assert "git checkout --orphan" in laptop("sync").err
    assert "evlog sync" not in told()


def test_automatic_syncs_that_fail_for_days_are_brought_to_the_user(laptop, remote, monkeypatch):
    laptop.sync("--remote", remote)
    away = remote.rename(remote.with_name("away"))
    laptop.sync_automatically()
    assert not auto_sync.warning(laptop.home)
    later = clock.now() + 3 * clock.DAY
    monkeypatch.setattr(clock, "now", lambda: later)
    laptop.sync_automatically()
    assert auto_sync.warning(laptop.home)
    away.rename(remote)
    laptop.sync_automatically()
    assert not auto_sync.warning(laptop.home)


def test_a_rename_and_a_moved_line_each_meet_an_edit_made_elsewhere(laptop, desktop, remote):
    here, there = laptop.folder / "vault", desktop.folder / "vault"
    laptop.remember("first")
    (here / "Old.md").write_text("one\ntwo\n")
    (here / "Plan.md").write_text("Deploy on Monday\nAlpha\nBeta\nGamma\n")
    for each in (laptop, desktop):
        each.sync("--remote", remote)
    (here / "Old.md").rename(here / "New.md")
    (here / "Plan.md").write_text("Alpha\nBeta\nGamma\nDeploy on Monday\n")
    (there / "Old.md").write_text("one\ntwo\nthree\n")
    (there / "Plan.md").write_text("Deploy on Tuesday\nAlpha\nBeta\nGamma\n")
    for each in (laptop, desktop, laptop):
        each.sync()
    for vault in (here, there):
        assert (vault / "New.md").read_text() == "one\ntwo\nthree\n"
        assert not (vault / "Old.md").exists()
        assert (vault / "Plan.md").read_text() == "Alpha\nBeta\nGamma\nDeploy on Tuesday\n"


@pytest.mark.parametrize("again", [["sync"], [], ["sync", "--remote", ""]])
def test_doctor_drops_a_syncs_notice_once_its_cause_is_gone(laptop, remote, again):
    def swallowed():
        return dict(doctor.examine(Workspace(home=laptop.home)))["errors"].detail

    laptop.sync("--remote", remote)
    laptop.home.report("hook", "an error that no sync: mends")
    away = remote.rename(remote.with_name("away"))
    laptop.sync_automatically()
    laptop("sync", fails=True)
    assert "cannot be reached" in swallowed()
    away.rename(remote)
    if again:
        laptop(*again)
    else:
        laptop.sync_automatically()
    assert swallowed().startswith("1 swallowed") and "no sync: mends" in swallowed()
