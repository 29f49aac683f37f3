import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from machines import checkout, decrypted, make_remote, objects, paths
from msgspec.structs import replace
from play import EVLOG, files_holding, git

from evlog.cli.sync import git as transport
from evlog.cli.sync import segment
from evlog.eventlog import events

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs sh and signals")


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_without_a_remote_it_says_how_to_set_one(laptop):
    assert "evlog sync --remote URL" in laptop("sync", fails=True).err


def test_offline_loses_nothing_and_the_next_sync_continues(laptop, remote):
    laptop.sync("--remote", remote)
    laptop.remember("on the train")
    away = remote.rename(remote.with_name("away"))
    (line,) = laptop("sync", fails=True).err.splitlines()
    assert "cannot be reached" in line
    assert "1 record unsent" in (status := laptop("status").out)
    assert "cannot be reached" in status
    away.rename(remote)
    assert laptop.sync()["sent"] == 1
    assert "failed" not in laptop("status").out


@posix
def test_a_rejected_push_gives_the_reason_and_still_receives(laptop, desktop, remote):
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    laptop.remember("mine")
    words = "\\n=======\\nWelcome to the host\\n\\nerror: Rule 7: over quota\\n=======\\n"
    hook = script(remote / "hooks/pre-receive", f"printf '{words}' >&2; exit 1")
    said = laptop("sync", "--remote", remote, "--yes", fails=True).err
    assert "push (Welcome to the host / Rule 7: over quota / pre-receive hook declined)" in said
    assert (laptop.texts(), laptop.unsent()) == (["mine", "theirs"], [1])
    hook.unlink()
    assert laptop.sync() | {"remote": ""} == {
        "remote": "", "project": None, "sent": 1, "received": 0, "notes": []
    }  # fmt: skip


@posix
def test_none_of_the_users_global_git_hooks_runs(laptop, desktop, remote, tmp_path):
    for name in ("pre-push", "reference-transaction", "pre-receive", "post-receive", "update"):
        script(tmp_path / "hooks" / name, f"echo {name} >> '{tmp_path}/ran'; exit 1")
    script(remote / "hooks/post-receive", f"echo > '{tmp_path}/the remotes own'")
    git(tmp_path, "config", "--global", "core.hooksPath", tmp_path / "hooks")
    laptop.remember("mine")
    laptop.sync("--remote", remote)
    desktop.sync("--remote", remote)
    assert desktop.texts() == ["mine"]
    assert not (tmp_path / "ran").exists() and (tmp_path / "the remotes own").exists()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_commits_are_signed_if_the_users_git_signs(laptop, remote, tmp_path):
    key, signers = tmp_path / "key", tmp_path / "signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"dev@example.com {key.with_suffix('.pub').read_text()}")
    settings = {"commit.gpgSign": "true", "push.gpgSign": "true", "gpg.format": "ssh"}
    settings |= {"user.signingKey": key, "gpg.ssh.allowedSignersFile": signers}
    for name, value in settings.items():
        git(tmp_path, "config", "--global", name, value)
    for text in ("first", "second"):
        laptop.remember(text)
        assert laptop.sync("--remote", remote)["notes"] == []
    assert git(remote, "log", "--format=%G?").split() == ["G", "G"]

    key.unlink()
    laptop.remember("third")
    (note,) = laptop.sync()["notes"]
    assert "could not sign" in note and b"third" in decrypted(remote, "HEAD")


def test_a_vault_that_cannot_be_written_stops_no_sync(laptop, desktop, remote, tmp_path):
    (drive := tmp_path / "drive").mkdir()
    laptop("config", "vault", drive / "vault")
    laptop.remember("before")
    laptop.sync("--remote", remote)
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    shutil.rmtree(drive)
    drive.touch()  # Not even root can make a folder in it.
    laptop.append(events.MemoryAdded("after"))
    report = laptop.sync()
    assert (report["sent"], report["received"]) == (1, 1)


def test_a_remote_on_a_missing_drive_stops_no_other(laptop, remote, tmp_path):
    team = make_remote(tmp_path / "remotes/team.git")
    laptop.sync("--remote", remote, "--team", team)
    laptop("share", name := laptop.remember("for the team"))
    laptop("forget", name)
    remote.rename(remote.with_name("away"))
    assert "cannot be reached" in laptop("sync", fails=True).err
    assert b"for the team" not in objects(team, "HEAD")


def test_a_records_client_travels_to_other_machines_and_to_the_team(machine, remote, tmp_path):
    mine, also_mine, theirs = machine("a"), machine("b"), machine("c", "kim")
    team = make_remote(tmp_path / "remotes/team.git")
    record = mine.append(events.MemoryAdded("Prices are cents", "decision"), client="codex")
    mine.sync("--remote", remote, "--team", team)
    mine("share", record.id)
    also_mine.sync("--remote", remote)
    theirs.sync("--team", team)
    assert also_mine.records()[record.id] == record
    assert [copy.client for copy in theirs.records().values()] == ["codex"]


def test_an_agents_shell_is_told_that_it_cannot_share(laptop, remote, monkeypatch):
    laptop.sync("--team", remote)
    name = laptop.remember("for the team")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "ask the user" in laptop("share", name, fails=True).err
    assert b"for the team" not in objects(remote)


def test_losing_a_race_to_push_is_retried(laptop, desktop, remote, monkeypatch):
    laptop.remember("mine")
    desktop.remember("theirs")
    push = transport.Remote.push

    def overtaken(*arguments, **options):
        monkeypatch.setattr(transport.Remote, "push", push)
        desktop.sync("--remote", remote)
        push(*arguments, **options)

    monkeypatch.setattr(transport.Remote, "push", overtaken)
    report = laptop.sync("--remote", remote)
    assert (report["sent"], report["received"], len(paths(remote))) == (1, 1, 2)


@posix
@pytest.mark.parametrize("step", ["clone", "cat-file", "fast-import", "push", "after push"])
def test_a_kill_at_any_step_loses_and_doubles_nothing(laptop, desktop, remote, tmp_path, step):
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    laptop.remember("mine")
    real = f'"{shutil.which("git")}" "$@"'
    before = f"{real};" * step.startswith("after")
    kill = f'case " $* " in *" {step.split()[-1]} "*) {before} kill -9 $PPID; exit;; esac'
    shim = script(tmp_path / "shim/git", f"{kill}\nexec {real}")
    path = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "EVLOG_HOME": laptop.home.path}
    command = [*EVLOG, "sync", "--remote", str(remote), "--yes"]
    killed = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    assert laptop.sync()["notes"] == []
    assert (laptop.texts(), laptop.unsent()) == (["mine", "theirs"], [0])
    assert decrypted(remote, "HEAD").count(b'"memory.added"') == 2


@pytest.mark.parametrize("harm", ["lock", "objects", "state"])
def test_damaged_bookkeeping_is_made_anew(laptop, desktop, remote, harm):
    laptop.remember("first")
    laptop.sync("--remote", remote)
    desktop.remember("theirs")
    desktop.sync("--remote", remote)
    laptop.remember("second")
    (folder,) = Path(laptop.home.state("sync")).iterdir()
    victims = {
        "lock": [folder / "git/refs/evlog/next.lock", folder / "git/shallow.lock"],
        "objects": list(folder.glob("git/objects/??/*")),
        "state": [Path(laptop.home.state("sync.json"))],
    }[harm]
    assert victims
    for victim in victims:
        victim.unlink(missing_ok=True)
        victim.write_bytes(b"\xffnoise" * 500)
    report = laptop.sync()
    assert (report["sent"], report["received"]) == (1, 1)
    assert decrypted(remote, "HEAD").count(b'"memory.added"') == 3


def test_a_damaged_segment_is_named_and_its_writer_mends_it(laptop, desktop, remote):
    laptop.remember("sound")
    harmed = laptop.append(events.MemoryAdded("harmed " * 10_000)).data["text"]
    laptop.sync("--remote", remote)
    (path,) = paths(remote)
    with checkout(remote) as tree:
        (tree / path).write_bytes((tree / path).read_bytes()[:-9].replace(b"\n", b"\r\n"))
    (note,) = desktop.sync("--remote", remote)["notes"]
    assert note.startswith(f"{path} is damaged: 1 of its 2 lines")
    assert desktop.texts() == ["sound"]
    assert laptop.sync()["sent"] == 1
    assert desktop.sync()["notes"] == laptop.sync()["notes"] == []
    assert desktop.texts() == [harmed, "sound"]


def test_a_remote_that_was_emptied_is_filled_again(laptop, remote):
    laptop.remember("hello")
    laptop.sync("--remote", remote)
    remote.rename(remote.with_name("lost"))
    make_remote(remote)
    assert laptop.sync()["sent"] == 1
    assert b"hello" in decrypted(remote, "HEAD")


def test_a_record_from_a_newer_version_is_kept_whole(laptop, desktop, remote):
    known = laptop.append(events.MemoryAdded("today"))
    later = [replace(known, id="a" * 20, version=9), replace(known, id="b" * 20, type="dream.had")]
    laptop.log.append(later)
    laptop.sync("--remote", remote)
    (note,) = desktop.sync("--remote", remote)["notes"]
    assert "2 records" in note and "newer evlog" in note
    assert desktop.records() == laptop.records()
    assert desktop.texts() == ["today"]


def test_a_segment_in_a_newer_format_waits_for_the_upgrade(laptop, desktop, remote, monkeypatch):
    laptop.remember("tomorrow")
    with monkeypatch.context() as patch:
        patch.setattr(segment, "FORMAT", 2)
        laptop.sync("--remote", remote)
    desktop.remember("today")
    report = desktop.sync("--remote", remote)
    assert (report["sent"], report["received"]) == (1, 0)
    assert "upgrade" in report["notes"][0]
    monkeypatch.setattr(segment, "FORMAT", 2)
    assert desktop.sync()["received"] == 1


def test_a_repository_of_code_is_refused_and_a_readme_is_not(laptop, remote, tmp_path):
    laptop.remember("private")
    code = make_remote(tmp_path / "remotes/code.git")
    for repository, name in ((code, "setup.py"), (remote, "README.md")):
        with checkout(repository) as tree:
            (tree / name).write_text("hello")
    assert laptop.sync("--remote", remote)["sent"] == 1
    assert "README.md" in git(remote, "ls-tree", "HEAD")
    before = objects(code)
    assert "such as setup.py" in laptop("sync", "--remote", code, "--yes", fails=True).err
    assert b"private" not in objects(code) and objects(code) == before
    assert laptop.home.settings.sync.remote == str(remote)


@pytest.mark.parametrize(
    "url",
    [
        "--hunter2",
        "file://me:hunter2@/memory.git",
        "file://me:hun/ter2hunter2@/memory.git",
        "file:///memory.git?token=hunter2",
        "file://ghp_" + "hunter2AbC9" * 3 + "xYz@/memory.git",
    ],
)
def test_a_url_that_is_an_option_or_holds_a_secret_is_neither_kept_nor_printed(laptop, url):
    result = laptop("sync", f"--remote={url}", fails=True)
    assert "hunter2" not in result.err + result.out
    assert len(result.err.splitlines()) == 1
    assert not files_holding(laptop.folder, "hunter2")


@posix
def test_an_automatic_sync_cannot_prompt_and_gives_up_on_silence(
    laptop, remote, tmp_path, monkeypatch
):
    laptop.sync("--remote", remote)
    seen = tmp_path / "seen"
    probe = "import os, time; e = os.environ; print(e['GIT_TERMINAL_PROMPT'], e['GIT_ASKPASS'] or"
    probe += " 'none', os.getsid(0) == os.getpid(), flush=True); time.sleep(60)"
    shim = script(tmp_path / "shim/git", f'exec "{sys.executable}" -S -c "{probe}" > "{seen}"')
    monkeypatch.setenv("GIT_ASKPASS", "ask-in-a-window")
    monkeypatch.setattr(transport, "UNATTENDED_SECONDS", 2)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(shim.parent))
        laptop.sync_automatically()
    assert seen.read_text().split() == ["0", "none", "True"]
    assert "no answer" in laptop("status").out


def test_without_git_it_says_so(laptop, remote, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    assert "git was not found" in laptop("sync", "--remote", remote, "--yes", fails=True).err


def test_a_remote_whose_default_branch_is_unborn_is_still_one_remote(laptop, desktop, remote):
    laptop.remember("hello")
    laptop.sync("--remote", remote)
    git(remote, "symbolic-ref", "HEAD", "refs/heads/trunk")
    assert desktop.sync("--remote", remote)["received"] == 1
