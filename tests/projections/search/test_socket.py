"""A hook searches by meaning through a running server, and by words when none answers."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import servers

from evlog.cli.app.workspace import Workspace
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Query

FACT = "Customers sign in with a one-time link sent by email, and there are no passwords"
BY_MEANING = "How does login authentication work for our users?"
BY_WORDS = "Do customers sign in with a one-time link?"

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="no local sockets here")


@pytest.fixture(autouse=True)
def fact(evlog, repo, model):
    evlog("remember", FACT, "--type", "decision")
    evlog("update", "vectors")


def holds_the_model(server):
    return "onnxruntime" in Path(f"/proc/{server.pid}/maps").read_text()


def test_one_server_answers_for_all_and_another_takes_over(session, home, monkeypatch):
    monkeypatch.setattr("evlog.eventlog.channel._GREETING_WAIT", 30)  # The machine may be busy.
    monkeypatch.setattr("evlog.projections.search.meaning._HOOK_WAIT", 30)
    assert session().prompt(BY_MEANING) == ""
    with servers.running() as first, servers.running() as second:
        assert FACT in session().prompt(BY_MEANING)
        if sys.platform == "linux":
            call = {"name": "recall", "arguments": {"query": BY_MEANING}}
            request = json.dumps({"id": 1, "method": "tools/call", "params": call})
            second.stdin.write(f"{request}\n".encode())
            second.stdin.flush()
            assert FACT.encode() in second.stdout.readline()
            assert holds_the_model(first) and not holds_the_model(second)
        first.kill()
        first.wait()
        servers.wait_for_an_answer()
        with Workspace().snapshot() as db:
            assert FACT in [hit.memory.text for hit in Meaning(home).search(db, Query(BY_MEANING))]


def test_a_server_that_hangs_or_dies_leaves_search_by_words(session, home):
    def searches_by_words():
        return session().prompt(BY_MEANING) == "" and FACT in session().prompt(BY_WORDS)

    with servers.running() as server:
        server.send_signal(signal.SIGSTOP)
        assert searches_by_words()
    assert searches_by_words()
    assert not Path(home.errors).exists()


def test_a_server_embeds_a_few_texts_for_another_process_as_that_would_itself(home):
    code = (
        "import sys; from evlog.eventlog.home import Home;"
        "from evlog.projections.search import embed, embeddings\n"
        "with embeddings.opened(Home(), 'so that none is kept') as known:\n"
        "    vectors = list(known.of(sys.argv[1:]).values())\n"
        "print(embed.mean(vectors[:2]).hex(), 'numpy' in sys.modules)"
    )

    def embedded(count):
        texts = [f"The cache is warmed at {hour} o'clock" for hour in range(count)]
        return subprocess.check_output([sys.executable, "-c", code, *texts], text=True).split()

    vector, loaded = embedded(2)
    assert loaded == "True"
    with servers.running():
        assert embedded(2) == [vector, "False"]
        assert embedded(101) == [vector, "True"]
