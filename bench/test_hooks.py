"""What a session waits for: hooks as processes, hooks on the resident path, and the worker."""

import json
import shutil
import subprocess
import time
import uuid
from contextlib import closing
from itertools import cycle
from math import inf

import numpy as np
import pytest
from sites import EVLOG, anonymous_megabytes

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.projections.runtime import runner, view
from evlog.projections.search import embed
from evlog.projections.search.projector import Vectors, waiting

BARE = "× bare"


def test_capture(large, race):
    calls = lambda: [large.tool_call()]  # noqa: E731
    race("Capture hook as a process", BARE, 4, large.hook, large.bare, calls)
    assert json.loads(large.evlog("tail", "-n", 1, "--json"))["session"] == large.session


def test_file_read(large, race):
    name = "Capture of a file's read, with its recall"
    race(name, BARE, 4, large.hook, large.bare, lambda: [large.file_read()])


def test_capture_against_an_empty_log(large, site, race):
    empty = site(0)
    race(
        "The same, against its time on an empty log",
        "×",
        1.1,
        lambda: large.hook(large.tool_call()),
        lambda: empty.hook(empty.tool_call()),
    )


def test_session_start(large, race):
    def prepare():
        large.wait_for_workers()
        large.session = str(uuid.uuid4())
        return [large.payload("SessionStart", source="startup")]

    large.evlog("update")
    told = race("SessionStart as a process", BARE, 6, large.hook, large.bare, prepare, 40)
    assert b"additionalContext" in told


def test_prompt(large, race):
    name = "Prompt hook as a process, by words"
    race(name, BARE, 7, large.hook, large.bare, lambda: [large.prompt()])


def test_worker(large, site, race):
    """Without the model, whose loading would take the same time at both sizes."""
    small = site(10_000)

    def prepare():
        session = f"session-{next(turns) // 4}"
        for store in (small, large):
            store.append_turns(session, 1)
            store.leave_job(session)
        return ()

    turns = iter(range(1000))
    name = "Worker catching up one turn, against its time at 10,000 events"
    large.evlog("update")
    race(name, "×", 2, large.work, small.work, prepare, 40)
    with closing(view.open_view(large.home, "rollups")) as db:
        assert view.cursor_of(db) == Log(large.home).head()


def test_tail(large, benchmark, row):
    log, history = Log(large.home), large.history

    def append_and_read():
        record = history.record(events.SessionEnded(), history.projects[0], "tail", clock.now())
        log.append([record])
        assert json.loads(tail.stdout.readline())["id"] == record.id

    with large.start([*EVLOG, "tail", "-fn1", "--json"], stdout=subprocess.PIPE) as tail:
        tail.stdout.readline()
        pause = lambda: time.sleep(0.05)  # noqa: E731
        benchmark.pedantic(append_and_read, setup=pause, rounds=100, warmup_rounds=3)
        tail.kill()
    row("`tail --follow`, append to line", benchmark.stats["median"] * 1000, "ms", 50)


def test_resident_capture(large, race):
    with large.server() as server:
        name = "Capture through the resident path, request to reply"
        race(name, BARE, 0.4, server.hook, large.bare, lambda: [large.tool_call()], 200)
    assert json.loads(large.evlog("tail", "-n", 1, "--json"))["session"] == large.session


@pytest.fixture(scope="module")
def vectors(site, request):
    """Give every passage a vector: one of 500 real ones, shaken. Embedding all takes hours."""
    large = site(request.config.getoption("events"))
    embed.fetch(large.home, progress=False)
    embedder, noise = embed.Embedder(large.home), np.random.default_rng(0)
    real = cycle([embedder.embed(large.history.text(300)) for _ in range(500)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embed.Embedder, "embed", lambda *_: next(real) + noise.normal(0, 0.02, 384))
        runner.update(Log(large.home), [Vectors(large.home)])
    with closing(view.open_view(large.home, "vectors")) as db:
        assert not waiting(db)
    yield
    for folder in (large.home.models, view.folder(large.home, "vectors")):
        shutil.rmtree(folder)
    shutil.rmtree(large.home.state("embeddings"))


def test_prompt_by_meaning(large, vectors, race):
    with large.server() as server:
        server.wait_for_the_model()
        name = "Prompt hook as a process, by meaning through a server"
        race(name, BARE, 7, large.hook, large.bare, lambda: [large.prompt()])


def test_resident_prompt_in_a_long_session(large, vectors, race):
    large.session = str(uuid.uuid4())
    large.append_turns(large.session, 100)
    large.evlog("update", "graph")
    with large.server() as server:
        server.wait_for_the_model()
        name = "Prompt recall through the resident path, in a session of 100 prompts"
        race(name, BARE, 3, server.hook, large.bare, lambda: [large.prompt(inf)])


def test_resident_prompt(large, vectors, race, row):
    with large.server() as server:
        server.wait_for_the_model()
        name = "Prompt recall with vectors through the resident path"
        race(name, BARE, 3, server.hook, large.bare, lambda: [large.prompt()], 200)
        server.ask("tools/call", name="remember", arguments={"content": "This updates every view"})
        row("The server's anonymous memory", anonymous_megabytes(server.process.pid), "MB", 250)
