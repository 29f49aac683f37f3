"""Real hooks beside a real server: the same answers, and each event once whatever befalls it."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
import servers
from play import Session, make_repo

from evlog.cli.mcp import listener
from evlog.eventlog import channel, disk
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="no local sockets here"),
    pytest.mark.usefixtures("settled"),
]
FACT = "Prices are integer cents, never floats"
EVENTS = {
    "SessionStart": {"source": "startup"},  # Its record has no key of its own.
    "UserPromptSubmit": {"prompt": "Are prices integer cents or floats?"},
}
# On a busy machine, the hook's own limits would end it before it has answered.
PATIENT = (
    "from evlog.hooks import entry;"
    "entry._DEADLINE = entry.channel._GREETING_WAIT = 60; entry.main()"
)
ALL_STEPS = bool(os.environ.get("EVLOG_TEST_ALL_STEPS"))


@pytest.fixture(autouse=True)
def fact(evlog, repo):
    evlog("remember", FACT, "--type", "decision")


def hook(payload, *arguments, **environment):
    """Run a hook. Return its output, and whether the server did all of its work."""
    command = [sys.executable, "-X", "importtime", "-I", "-c", PATIENT, *arguments]
    done = subprocess.run(
        command,
        input=json.dumps(payload),
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    return done.stdout, "msgspec" not in done.stderr


def relayed(payload, **environment):
    """A busy machine may keep a server from greeting in time, so this tries new sessions."""
    for _ in range(10):
        session = Session(payload["cwd"]).id
        output, by_server = hook(payload | {"session_id": session}, **environment)
        if by_server:
            return session, output
    raise AssertionError("the server took none of ten hooks")


def records(home, session):
    spool.drain(Log(home))
    return [entry.record for entry in Log(home).read() if entry.record.session == session]


def types(home, session):
    return Counter(record.type for record in records(home, session))


@pytest.mark.parametrize("event", EVENTS)
def test_a_server_gives_the_answer_and_makes_the_records_of_the_hook_alone(home, repo, event):
    alone = Session(repo)
    expected, by_server = hook(alone.payload(event, **EVENTS[event]))
    assert FACT in expected and not by_server
    with servers.running():
        session, output = relayed(alone.payload(event, **EVENTS[event]) | {"prompt_id": "2"})
    assert output == expected and types(home, session) == types(home, alone.id)
    assert disk.read(home.errors) is None


def test_the_server_answers_with_the_hooks_folder_and_variables(home, repo, tmp_path):
    other = make_repo(tmp_path / "other")
    start = Session("").payload("SessionStart", source="startup") | {"cwd": ""}
    with servers.running(CLAUDE_CODE_ENTRYPOINT="sdk-cli", CLAUDE_PROJECT_DIR=str(repo)):
        session, output = relayed(start, CLAUDE_PROJECT_DIR=str(other), EVLOG_AGENT="critic")
        assert not hook(start, TZ="Pacific/Auckland")[1]  # The server would misdate it.
    assert "Noted" in output and FACT not in output
    assert {(r.project, r.namespace) for r in records(home, session)} == {
        (str(other), "agent-critic")
    }


def test_the_servers_own_switches_do_not_count_and_changed_settings_do(evlog, home, repo):
    start, off = Session(repo).payload("SessionStart", source="startup"), Session(repo)
    with servers.running(EVLOG_OFF="1", EVLOG_AGENT="critic"):
        session, output = relayed(start)
        assert hook(off.payload("SessionStart"), EVLOG_OFF="1")[0] == ""
        evlog("pause")
        paused, _ = relayed(start)
    assert FACT in output and {r.namespace for r in records(home, session)} == {"base"}
    assert records(home, off.id) == records(home, paused) == []


def test_no_other_variable_reaches_the_socket(home, repo):
    disk.make_folder(os.path.dirname(channel.path(home.path)))
    requests = []

    def take():
        with server.accept()[0] as connection:
            requests.append(channel.take_request(connection, 30))

    with socket.socket(socket.AF_UNIX) as server:
        channel.listen(server, home.path)
        (thread := threading.Thread(target=take)).start()
        s = Session(repo)
        hook(s.payload("SessionStart"), ANTHROPIC_API_KEY="made-up key", CLAUDECODE="seen")
        thread.join()
    assert "seen" in repr(requests) and "made-up key" not in repr(requests)
    assert types(home, s.id)["session.started"] == 1


def test_the_socket_is_the_users_alone(home):
    path = Path(channel.path(home.path))
    path.parent.mkdir(mode=0o755, parents=True)
    with servers.running():
        assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_another_installation_does_not_use_the_server(home, repo, tmp_path):
    copy = tmp_path / "channel.py"
    copy.write_bytes(Path(channel.__file__).read_bytes())
    code = f"import channel; print(channel.ask({home.path!r}, ('search', {servers.EMPTY!r}), 30))"
    with servers.running():
        assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"[]\n"


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize(("how", "tries"), [("SIGKILL", 6), ("SIGSTOP", 2)])
def test_whenever_the_server_fails_the_agent_is_told_and_each_event_stored_once(
    home, repo, settled, event, how, tries
):
    with servers.failing() as server:
        session, _ = relayed(Session(repo).payload(event, **EVENTS[event]))
        server.kill()
        steps = len(server.stdout.readlines())
    expected = types(home, session)
    assert expected["context.given"] == 1 and steps > tries

    for step in range(steps, 0, -1 if ALL_STEPS else -(steps // tries)):
        settled()
        s = Session(repo)
        s.turn = f"{how} {step}"
        with servers.failing(how, step) as server:
            output, _ = hook(s.payload(event, **EVENTS[event]))
            server.send_signal(signal.SIGCONT)  # It finishes what the hook has given up on.
            if how == "SIGSTOP":
                servers.wait_for_an_answer()
        assert FACT in json.loads(output)["hookSpecificOutput"]["additionalContext"], step
        assert types(home, s.id) == expected, step


def test_a_slow_request_holds_up_no_other(home, repo):
    slow, prompt = Session(repo), EVENTS["UserPromptSubmit"]
    with servers.failing("slow", 5):
        output, by_server = hook(slow.payload("UserPromptSubmit", **prompt))
        assert FACT in output and not by_server
        assert FACT in relayed(Session(repo).payload("UserPromptSubmit", **prompt))[1]


def test_a_stopped_server_soon_costs_no_wait_and_another_takes_over_from_a_dead_one(home, repo):
    with servers.running() as first, servers.running():
        first.send_signal(signal.SIGSTOP)
        for _ in range(20):
            assert not channel.ask(home.path, (), 0.01)
        with (
            socket.socket(socket.AF_UNIX) as late,
            pytest.raises((BlockingIOError, ConnectionError)),
        ):
            late.setblocking(False)
            os.chdir(os.path.dirname(channel.path(home.path)))
            late.connect(channel.NAME)
        first.kill()
        first.wait()
        servers.wait_for_an_answer()
        os.chdir(repo)
        assert FACT in relayed(Session(repo).payload("SessionStart"))[1]


def test_a_server_that_cannot_listen_leaves_the_socket_to_another(home):
    Path(channel.path(home.path), "in the way").mkdir(parents=True)
    with pytest.raises(OSError):
        listener.start(home)
    with home.lock(f"socket-{channel.NAME}", 0):
        assert not channel.ask(home.path, (channel.EMBED, []), 1)
