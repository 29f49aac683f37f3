"""A store whose distiller is on, with a stub for a model and a clock that tests can move."""

import os
from contextlib import closing

import pytest
from stub_model import StubModel

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, disk, events
from evlog.hooks.reactors.distiller import run
from evlog.hooks.worker import run as worker
from evlog.hooks.worker import wake
from evlog.projections.memory import queries


@pytest.fixture
def setting(home):
    def change(**values):
        for name, value in values.items():
            configure.change(home, ("distill", name), value)

    return change


@pytest.fixture
def stub(tmp_path, monkeypatch, setting):
    model = StubModel(tmp_path / "stub")
    monkeypatch.setenv("PATH", f"{model.folder}{os.pathsep}{os.environ['PATH']}")
    setting(enabled=True)
    return model


@pytest.fixture
def work(home, monkeypatch, no_worker):
    """Run the worker here, and the distiller if it is detached. Return whether it was."""

    def go():
        detached = []
        with monkeypatch.context() as patch:
            patch.setattr(wake, "detach", lambda home, module: detached.append(module))
            worker.run(home)
        if started := "evlog.hooks.reactors.distiller" in detached:
            run.automatic(home)
        assert disk.read(home.errors) is None
        return started

    return go


@pytest.fixture
def later(monkeypatch):
    def move(hours):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + int(hours * 3600 * clock.SECOND))

    return move


@pytest.fixture
def kept():
    """Return the memories of one source, oldest first."""

    def read(source="distill"):
        with (
            Workspace().graph() as db,
            closing(queries.select(db, f"shown {queries.OLDEST}")) as all,
        ):
            return [memory for memory in all if memory.source == source]

    return read


@pytest.fixture
def state(repo):
    """State a memory outright, and return its id."""

    def add(text, kind="decision", trust="user", namespace="", **fields):
        space = Workspace()
        event = events.MemoryAdded(text=text, type=kind, **fields)
        record = space.recorder.record(
            event, project=space.project, trust=trust, namespace=namespace
        )
        space.append([record])
        return record.id

    return add


@pytest.fixture
def chat(session):
    """A session with one turn worth distilling."""
    talk = session()
    talk.say("Should prices be floats or cents?", "Cents: float totals drift from the provider's.")
    return talk
