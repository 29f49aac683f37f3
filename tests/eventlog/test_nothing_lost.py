"""Real hook processes beside a store in every kind of trouble, and processes that are killed."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT
from harm import fill, log_file, spoil
from play import Session

from evlog.eventlog import disk
from evlog.eventlog.log import Log
from evlog.eventlog.storage import generation, spool
from evlog.hooks.clients import commands
from evlog.hooks.worker import wake

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

KILLS = ROOT / "bench" / "kills.py"
PROMPT = "Why is fact number three settled?"


def hook(home, event="UserPromptSubmit", command="", **options):
    """Run the installed command. It must end before the client would give up on it, and quietly."""
    payload = Session(os.getcwd(), "s").payload(event, prompt=PROMPT, last_assistant_message=PROMPT)
    done = subprocess.run(
        ["sh", "-c", command or bare(home)],
        input=json.dumps(payload).encode(),
        capture_output=True,
        timeout=commands.TIMEOUT * 4,
        **options,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    output = json.loads(done.stdout or "{}")
    assert "decision" not in output
    return output


def bare(home):
    """The installed command without the shell's safety net."""
    return commands.hook_line(home).removesuffix(" 2>/dev/null || true")


def kept(home):
    spool.drain(Log(home))
    return [entry.record.data.get("text") for entry in Log(home).read()].count(PROMPT)


@pytest.fixture
def used(repo, evlog, home):
    fill(home, 30)
    evlog("update")
    with home.lock("worker", 0):  # So that no hook starts one.
        yield home


def test_random_kills_lose_nothing_and_double_nothing():
    command = [sys.executable, KILLS, "--writers", "16", "--kills", "60", "--rounds", "1"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "0 lost, 0 doubled" in run.stdout


def test_a_stopped_lock_holder_blocks_no_hook_and_its_lock_dies_with_it(used):
    code = (
        "import os, signal; from evlog.eventlog.log import Log, Home\n"
        "with Log(Home()).folder.opened(write=True): os.kill(os.getpid(), signal.SIGSTOP)"
    )
    holder = subprocess.Popen([sys.executable, "-I", "-c", code])
    try:
        assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
        hook(used, command=bare(used))
        assert "evlog doctor" in hook(used, "SessionStart", bare(used))["systemMessage"]
        assert len(spool.waiting(used)) >= 2
    finally:
        holder.kill()
        holder.wait()
    assert kept(used) == 1


HARMS = {
    "cut": lambda home: os.truncate(log_file(home), 3 * 4096),
    "empty": lambda home: os.truncate(log_file(home), 0),
    "missing": lambda home: log_file(home).unlink(),
    "noise": lambda home: log_file(home).write_bytes(bytes(range(256)) * 200),
    "flipped": lambda home: spoil(home, "number 3 "),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_log_loses_no_new_event(used, evlog, harm):
    HARMS[harm](used)
    for event in ("SessionStart", "UserPromptSubmit"):
        hook(used, event, bare(used))
    assert harm == "flipped" or "verify --repair" in Path(used.errors).read_text()
    evlog("verify", "--repair")
    assert kept(used) == 1


@pytest.mark.parametrize("lost", ["views", "."])
def test_a_missing_view_or_home_loses_no_new_event(used, lost):
    shutil.rmtree(Path(used.path, lost))
    hook(used, command=bare(used))
    assert kept(used) == 1


@pytest.mark.parametrize(("room", "stored"), [(4096, 1), (0, 0)])
def test_with_no_room_for_the_log_the_event_is_spooled_if_it_fits(used, room, stored):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    hook(used, command=bare(used), preexec_fn=limit)
    assert len(spool.waiting(used)) == kept(used) == stored
    assert len(list(Log(used).read())) == 30 + stored


@pytest.mark.parametrize("first_use", [True, False])
def test_a_full_disk_fails_no_hook_and_damages_nothing(home, tmp_path, first_use):
    os.mkdir(home.path)
    mount = f"mount -t tmpfs -o size=512k tmpfs '{home.path}'"
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "sh", "-c", mount]).returncode
    ):
        pytest.skip("needs a mount namespace")
    send = f"{bare(home)} < payload > /dev/null"
    steps = [mount, *([] if first_use else [send]), f"! cat /dev/zero > '{home.path}/filler'"]
    steps += [send, f"rm '{home.path}/filler'", send, f"cp -a '{home.path}' after"]
    (tmp_path / "payload").write_text(
        json.dumps(Session(tmp_path).payload("UserPromptSubmit", prompt=PROMPT))
    )
    subprocess.run(
        ["unshare", "-rm", "sh", "-c", " && ".join(steps)], check=True, capture_output=True
    )
    os.rmdir(home.path)
    os.rename(tmp_path / "after", home.path)
    assert kept(home) >= (1 if first_use else 2)


def test_a_read_only_home_fails_no_hook(used):
    def obey_permissions():  # Root does only without CAP_DAC_OVERRIDE.
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)

    paths = {path: path.stat().st_mode for path in (Path(used.path), *Path(used.path).rglob("*"))}
    try:
        for path, mode in paths.items():
            path.chmod(mode & 0o555)
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            hook(used, event, bare(used), preexec_fn=obey_permissions)
    finally:
        for path, mode in paths.items():
            path.chmod(mode)
    assert (kept(used), len(list(Log(used).read()))) == (0, 30)


def test_a_removed_or_broken_installation_fails_no_hook(home, tmp_path):
    command = commands.hook_line(home)
    hook(home, command=command.replace(sys.executable, str(tmp_path / "gone")))
    hook(home, command=command.replace(" -EP ", " -EPS "))  # An interpreter without the package.
    broken = bare(home).replace("-c 'from", '-c \'import sys; sys.modules["lmdb"] = None; from')
    hook(home, command=broken)
    assert "lmdb" in Path(home.errors).read_text()
    hook(home, command=f"{bare(home)} --unknown-flag")
    assert kept(home) == 1


def test_a_crash_inside_the_log_leaves_the_event_in_the_spool(used):
    crash = "import lmdb, os; lmdb.open = lambda *a, **k: os.kill(os.getpid(), 7)"
    hook(used, command=commands.hook_line(used).replace("-c 'from", f"-c '{crash}; from"))
    assert len(spool.waiting(used)) == kept(used) == 1


def test_the_hooks_pipes_close_while_its_worker_is_still_busy(repo, home, settled):
    with home.lock("view-graph", 0):  # The worker will wait for this.
        hook(home)
        hook(home, "Stop")
        assert wake.pending(home)
    settled()
    assert "fact number three" in next(Path(home.vault).rglob("sessions/*.md")).read_text()


def test_a_session_whose_end_was_killed_is_known_at_the_next_start(session, home):
    session().say("Move the login sessions out of the web process", "They now live in Redis.")
    code = (
        "import os; from evlog.eventlog.log import Log, Home; home = Home(); log = Log(home)\n"
        "with home.lock('worker', 0), home.lock('view-graph', 0), log.folder.opened(write=True):\n"
        "    os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-I", "-c", code]).returncode == -signal.SIGKILL
    assert "login sessions" in session().start()


def test_the_file_is_no_larger_than_its_data_whatever_the_map(home):
    fill(home, 200)
    assert log_file(home).stat().st_size < generation._MAP_STEP / 25


def test_a_stopped_first_use_costs_no_other_hook_its_event(home, session):
    with disk.Lock(os.path.join(home.log, "origin.lock"), 0):
        session().prompt(PROMPT)
    assert kept(home) == 1


def test_a_damaged_spool_file_is_set_aside_and_holds_up_no_other(home):
    first, second = (entry.record for entry in fill(home, 2))
    shutil.rmtree(home.log)
    disk.write(spool.put(home, first), b"garbage")
    spool.put(home, second)
    assert (spool.drain(Log(home)), len(spool.set_aside(home))) == (1, 1)
