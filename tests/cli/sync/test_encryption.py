import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from machines import checkout, decrypted, make_remote, objects, paths
from play import files_holding, git

from evlog.cli.sync import segment
from evlog.cli.sync.attempts import LOCK
from evlog.eventlog import events
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors import auto_sync


def put_plain(remote, machine, text, number=1):
    """Push a segment as release 0.2 does."""
    record = Recorder(machine.home).record(events.MemoryAdded(text))
    with checkout(remote) as tree:
        (tree / "machines/abc/000").mkdir(parents=True, exist_ok=True)
        (tree / f"machines/abc/000/{number:06}.jsonl").write_bytes(next(segment.write([record])))


def test_the_remote_shows_no_text_project_or_person(machine, remote):
    one = machine("laptop", "henrietta")
    one.remember("The contract is priced below cost")
    one.sync("--remote", remote)
    for private in (b"contract", b"acme", b"henrietta", b"memory.added"):
        assert private in decrypted(remote) and private not in objects(remote)
    assert b"dev@example.com" not in objects(remote)


def test_the_first_sync_makes_a_key_which_the_next_machine_needs_once(
    laptop, desktop, remote, monkeypatch, tmp_path
):
    monkeypatch.delenv("EVLOG_SYNC_KEY")
    laptop.remember("first")
    said = laptop("sync", "--remote", remote, "--yes").err
    key = re.search(r"EVLOG_SYNC_KEY=(\S+) evlog sync", said)[1]
    assert key not in laptop("sync").err and key.encode() not in objects(remote)
    assert [path.name for path in files_holding(laptop.folder, key)] == ["sync.key"]
    with monkeypatch.context() as patch:
        patch.setenv("EVLOG_SYNC_KEY", f" {key}\r\n")
        desktop.sync("--remote", remote)
    desktop.remember("second")
    desktop.sync()
    Path(laptop.folder, "sync.key").write_text(f"{key}\r\n", "utf-16")
    laptop.sync()
    assert laptop.texts() == ["first", "second"]


@pytest.mark.parametrize(("key", "cause"), [("", "has no key"), ("other", "is not its key")])
def test_a_missing_or_wrong_key_changes_nothing(laptop, desktop, remote, monkeypatch, key, cause):
    laptop.remember("first")
    laptop.sync("--remote", remote)
    desktop.remember("second")
    before = objects(remote)
    with monkeypatch.context() as patch:
        patch.setenv("EVLOG_SYNC_KEY", key)
        assert cause in desktop("sync", "--remote", remote, "--yes", fails=True).err
        laptop.sync_automatically()
    assert (objects(remote), desktop.texts()) == (before, ["second"])
    assert not desktop.home.settings.sync.remote and not list(desktop.folder.glob("*.key"))
    assert auto_sync.warning(laptop.home)
    laptop("sync")


def test_a_deleted_lock_lets_no_other_key_in_and_is_put_back(laptop, desktop, remote, monkeypatch):
    laptop.remember("first")
    laptop.sync("--remote", remote)
    with checkout(remote) as tree:
        (tree / LOCK).unlink()
    with monkeypatch.context() as patch:
        patch.setenv("EVLOG_SYNC_KEY", "other")
        desktop("sync", "--remote", remote, "--yes", fails=True)
    assert desktop.sync("--remote", remote)["received"] == 1
    assert b"first" in decrypted(remote)


def test_a_plain_segment_in_a_remote_that_was_always_encrypted_is_not_believed(laptop, remote):
    laptop.sync("--remote", remote)
    put_plain(remote, laptop, "planted")
    (note,) = laptop.sync()["notes"]
    assert "not encrypted" in note and laptop.texts() == []


def test_a_plain_remote_goes_on_working_until_its_owner_empties_it(
    laptop, desktop, remote, tmp_path
):
    put_plain(remote, desktop, "from before")
    laptop.remember("since the upgrade")
    laptop.sync("--remote", remote)
    put_plain(remote, desktop, "from a machine that is behind", 2)
    (note,) = laptop.sync()["notes"]
    assert len(laptop.texts()) == 3 and b"since the upgrade" not in objects(remote)

    git(tmp_path, "clone", "-q", remote, "clone")
    for line in re.findall(r"(?m)^  git (.*)", note):
        git(tmp_path / "clone", *shlex.split(line))
    assert laptop.sync()["notes"] == []
    git(remote, "gc", "-q", "--prune=now")
    assert b"from before" not in objects(remote) and len(paths(remote)) == 1
    desktop.sync("--remote", remote)
    assert desktop.texts() == laptop.texts()


def test_no_other_command_loads_the_cipher(laptop, remote):
    laptop.sync("--remote", remote)
    command = [sys.executable, "-X", "importtime", "-m", "evlog.cli.main"]
    for arguments in (["status"], ["--help"]):
        environment = os.environ | {"EVLOG_HOME": laptop.home.path}
        done = subprocess.run(command + arguments, env=environment, capture_output=True, text=True)
        assert "evlog.cli.commands" in done.stderr and "cryptography" not in done.stderr


def test_a_key_that_is_given_for_an_empty_remote_is_needed_once(laptop, remote, monkeypatch):
    monkeypatch.setenv("EVLOG_SYNC_KEY", "evlog-" + "a" * 32)
    laptop.sync("--remote", remote)
    monkeypatch.delenv("EVLOG_SYNC_KEY")
    assert laptop.sync()["sent"] == 0


def test_the_key_changes_as_the_docs_say(laptop, desktop, remote, monkeypatch):
    monkeypatch.delenv("EVLOG_SYNC_KEY")
    laptop.sync("--remote", remote)
    old = (laptop.folder / "sync.key").read_text()
    (laptop.folder / "sync.key").unlink()
    laptop.sync("--remote", new := make_remote(remote.with_name("new.git")))
    monkeypatch.setenv("EVLOG_SYNC_KEY", old)
    assert "not its key" in desktop("sync", "--remote", new, "--yes", fails=True).err
