"""What a session waits for: hooks alone and beside a server, and the worker.

With `--beside PYTHON` each of these also runs on that installation, in a store of its own.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import closing
from functools import partial
from math import inf
from pathlib import Path

import pytest
from sites import anonymous_megabytes

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.projections.runtime import view
from evlog.projections.search import embed

pytestmark = pytest.mark.compared
BARE = "× bare"
RECORDINGS = Path(__file__).parent.parent / "tests/fixtures/agents"
CLIENTS = ("codex", "gemini", "opencode", "copilot", "cursor")


def last_session(store):
    return json.loads(store.evlog("tail", "-n", 1, "--json"))["session"]


def start(store):
    store.wait_for_workers()
    store.session = str(uuid.uuid4())
    return [store.payload("SessionStart", source="startup")]


def test_tool_call(large, race):
    calls = lambda: [large.tool_call()]  # noqa: E731
    race("A tool call, with no server", BARE, 3.8, large.hook, large.bare, calls)
    with large.server():
        race("A tool call, beside a server", BARE, 1.6, large.hook, large.bare, calls)
    assert last_session(large) == large.session


def test_file_read(large, race):
    reads = lambda: [large.file_read()]  # noqa: E731
    race("A file's read, with no server", BARE, 4.5, large.hook, large.bare, reads)
    with large.server():
        race("A file's read, beside a server", BARE, 1.8, large.hook, large.bare, reads)


def test_tool_call_against_an_empty_log(large, site, race):
    empty = site(0)
    race(
        "A tool call, against its time on an empty log",
        "×",
        1.1,
        lambda: large.hook(large.tool_call()),
        lambda: empty.hook(empty.tool_call()),
    )


def test_session_start(large, race):
    large.evlog("update")
    timed = (large.hook, large.bare, lambda: start(large), 30)
    assert b"additionalContext" in race("A session's start, with no server", BARE, 4, *timed)
    with large.server():
        race("A session's start, beside a server", BARE, None, *timed)


def test_prompt_by_words(large, race):
    name = "A prompt searched by words, with no server"
    race(name, BARE, 7, large.hook, large.bare, lambda: [large.prompt()], 60)


@pytest.mark.parametrize("client", CLIENTS)
def test_another_clients_tool_call(large, race, client):
    """The recorded call that ends an edit, each time in a new session."""
    lines = (RECORDINGS / client / "payloads/coding.jsonl").read_text().splitlines()
    line = [each for each in lines if "100 - discount" in each and '"tool' in each][-1]
    recorded = json.loads(line)
    session = recorded.get("session_id") or recorded["session"]
    line = line.replace("/home/dev/shop", str(large.project))

    def prepare():
        large.session = str(uuid.uuid4())
        return [client, json.loads(line.replace(session, large.session))]

    timed = (large.hook_of, large.bare, prepare, 30)
    race(f"An edit in {client}, with no server", BARE, None, *timed)
    with large.server():
        race(f"An edit in {client}, beside a server", BARE, 1.8, *timed)
    assert last_session(large) == large.session


def test_guards(large, race, python):
    if python != sys.executable:
        pytest.skip("the other installation may have no guards")

    def attempt(command=""):
        line = command or f"cd web && {large.history.command()} | tail -n 20"
        return [large.payload("PreToolUse", tool_name="Bash", tool_input={"command": line})]

    timed = (large.hook, large.bare, attempt)
    race("The check of a call, with no guards", BARE, 1.3, *timed)
    rules = []
    for _ in range(20):  # The programs are those that the calls use, so the lines are parsed.
        programs = (large.history.command().split()[0] for _ in range(8))
        flags = [f"--command={name} *-{uuid.uuid4().hex[:2]}-*" for name in programs]
        flags += [f"--path=*.{uuid.uuid4().hex[:6]}", f"--command=drop{len(rules)} *"]
        rule = f"--rule=Never {large.history.words(8)}"
        rules.append(json.loads(large.evlog("guard", rule, *flags, "--json"))["id"])
    race("The check of a call against 200 guards, with no server", BARE, None, *timed)
    with large.server():
        race("The check of a call against 200 guards, beside a server", BARE, 1.6, *timed)
        assert b"deny" in large.hook(*attempt("true && drop19 all"))
    large.evlog("forget", *rules)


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
    race(name, "×", 2, large.work, small.work, prepare, 20)
    with closing(view.open_view(large.home, "rollups")) as db:
        assert view.cursor_of(db) == Log(large.home).head()


def test_tail(large, benchmark, row):
    log, history = Log(large.home), large.history

    def append_and_read():
        record = history.record(events.SessionEnded(), history.projects[0], "tail", clock.now())
        log.append([record])
        assert json.loads(tail.stdout.readline())["id"] == record.id

    with large.start([*large.command, "tail", "-fn1", "--json"], stdout=subprocess.PIPE) as tail:
        tail.stdout.readline()
        pause = lambda: time.sleep(0.05)  # noqa: E731
        benchmark.pedantic(append_and_read, setup=pause, rounds=100, warmup_rounds=3)
        tail.kill()
    row("`tail --follow`, append to line", benchmark.stats["median"] * 1000, "ms", 50)


@pytest.fixture
def vectors(large):
    embed.fetch(large.home, progress=False)
    texts = "".join(f"{' '.join(large.history.text(300).split())}\n" for _ in range(500))
    large.run([large.python, "-I", Path(__file__).with_name("fake_vectors.py")], texts.encode())
    yield
    large.wait_for_workers()
    for folder in (large.home.models, view.folder(large.home, "vectors")):
        shutil.rmtree(folder)
    shutil.rmtree(large.home.state("embeddings"))


def test_with_the_model(large, vectors, race, row):
    """These are one test, since giving a large store its vectors takes minutes."""
    large.evlog("update")
    workers, bare = [], []
    for _ in range(12):
        with large.home.lock("worker", 60):  # So the hook leaves its job, and starts no worker.
            large.hook(*start(large))
        workers.append(large.cpu_of(large.work))
        bare += [large.cpu_of(large.bare) for _ in range(3)]
    ours, theirs = statistics.median(workers), statistics.median(bare)
    detail = f"{ours * 1000:.0f} against {theirs * 1000:.1f} ms"
    row("CPU of the worker at a start, when nothing is new", ours / theirs, BARE, 10, detail)

    with large.server() as server:
        prompts = lambda: [large.prompt()]  # noqa: E731
        name = "A prompt searched by meaning, beside a server"
        race(name, BARE, 3.3, large.hook, large.bare, prompts)
        race("The same as a resident hook", BARE, 3, server.hook, large.bare, prompts)
        calls = lambda: [large.tool_call()]  # noqa: E731
        race("A tool call as a resident hook", BARE, 0.4, server.hook, large.bare, calls)

        large.session = str(uuid.uuid4())
        large.append_turns(large.session, 100)
        large.evlog("update", "graph")
        name = "A prompt by meaning, beside a server, in a session of 100 prompts"
        race(name, BARE, None, large.hook, large.bare, lambda: [large.prompt(inf)], 40)

        held = partial(anonymous_megabytes, server.process.pid)
        row("The server's anonymous memory, after these prompts", held(), "MB", 150)
        server.ask("tools/call", name="remember", arguments={"content": "This updates every view"})
        row("The same after a call of a tool", held(), "MB", 150)
