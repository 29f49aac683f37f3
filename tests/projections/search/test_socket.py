"""A hook searches by meaning through a running server, and by words when none answers."""

import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest
from play import EVLOG

from evlog.eventlog.home import Home
from evlog.projections.search import remote
from evlog.projections.search.query import Query

FACT = "Customers sign in with a one-time link sent by email, and there are no passwords"
BY_MEANING = "How does login authentication work for our users?"
BY_WORDS = "Do customers sign in with a one-time link?"

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="no local sockets here")


@pytest.fixture
def serve(evlog, repo, model):
    evlog("remember", FACT, "--type", "decision")
    evlog("update", "vectors")
    servers = []

    def start():
        servers.append(subprocess.Popen([*EVLOG, "mcp"], stdin=subprocess.PIPE))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def wait_for_an_answer():
    deadline = time.monotonic() + 60
    while remote.ask(Home(), Query("anything", None, 0), 10) is None:
        assert time.monotonic() < deadline, "no server answers"
        time.sleep(0.1)


def holds_the_model(server):
    return "onnxruntime" in Path(f"/proc/{server.pid}/maps").read_text()


def test_one_server_answers_for_all_and_another_takes_over(serve, session, home):
    assert session().prompt(BY_MEANING) == ""
    first = serve()
    wait_for_an_answer()
    second = serve()

    assert FACT in session().prompt(BY_MEANING)
    (path,) = Path(home.state("sockets")).iterdir()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    if Path("/proc/self/maps").exists():
        time.sleep(3)  # Time enough for it to load the model, if it were going to.
        assert holds_the_model(first) and not holds_the_model(second)

    first.kill()
    first.wait()
    wait_for_an_answer()
    assert FACT in session().prompt(BY_MEANING)


def test_a_server_that_hangs_dies_or_is_another_version_leaves_search_by_words(
    serve, session, home, monkeypatch
):
    def searches_by_words():
        return session().prompt(BY_MEANING) == "" and FACT in session().prompt(BY_WORDS)

    server = serve()
    wait_for_an_answer()
    with monkeypatch.context() as patch:
        patch.setattr(remote, "_NAME", "search-other")
        assert searches_by_words()
    server.send_signal(signal.SIGSTOP)
    assert searches_by_words()
    server.kill()
    server.wait()
    assert searches_by_words()
    assert not Path(home.errors).exists()
