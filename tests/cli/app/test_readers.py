"""A reader neither waits nor writes."""

import shutil

import pytest

from evlog.cli.api import Store
from evlog.cli.app import browse, search
from evlog.cli.app.workspace import Workspace
from evlog.cli.mcp import tools
from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.hooks.worker import wake
from evlog.projections.graph.projector import Graph
from evlog.projections.runtime import reading


@pytest.fixture
def lagging(repo, evlog):
    """One memory that the views hold, and one that is only in the log. Gives the first one's id."""
    name = evlog("remember", "Zebra crossings are white", "--json").json["id"]
    space = Workspace()
    event = events.MemoryAdded("Zebra finches are small")
    space.append([space.recorder.record(event, project=space.project)])
    return name


def test_a_small_lag_is_applied(evlog, lagging):
    result = evlog("list")
    assert "finches" in result.out and result.err == ""


def test_a_view_that_is_held_answers_as_it_stands_and_says_so(evlog, lagging, home):
    commands = [["list"], ["recall", "zebra"], ["show", lagging], ["export"], ["trace", lagging]]
    commands += [["status"], ["briefing"], ["lint"], ["report"], ["why", lagging]]
    with home.lock("view-graph", 0), home.lock("view-vault", 0):
        for arguments in commands:
            result = evlog(*arguments)
            assert "finches" not in result.out
            assert result.err.count("may be missing") == 1, arguments
        assert [memory.id for memory in Store().recall("zebra")] == [lagging]
        assert "crossings" in tools.call("recall", {"query": "zebra"}, Workspace(), None)


def test_a_large_lag_is_left_to_the_worker(evlog, lagging, home, monkeypatch):
    monkeypatch.setattr(reading, "SMALL_LAG", 10)
    result = evlog("list")
    assert "finches" not in result.out and "may be missing" in result.err
    assert wake.pending(home)


def test_a_store_warns_of_each_lag(lagging, home, monkeypatch, caplog):
    monkeypatch.setattr(reading, "SMALL_LAG", 10)
    store = Store()
    for _ in range(2):
        store.recall("zebra")
    assert caplog.text.count("may be missing") == len(wake.pending(home)) == 2


def test_a_view_that_is_missing_is_built_first(evlog, lagging, home):
    shutil.rmtree(home.views)
    assert len(evlog("list", "--json").json) == 2


def test_a_view_of_an_older_version_is_not_read(evlog, repo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Graph, "version", 1)
        patch.setattr(Graph, "changed", lambda *arguments: None)
        evlog("remember", "Zebra crossings are white")
    assert len(evlog("list", "--json").json) == 1


def test_only_the_separate_step_records_a_recall(evlog, lagging, home):
    head = Log(home).head()
    for arguments in (["list"], ["show", lagging], ["status"], ["briefing"], ["lint"], ["report"]):
        evlog(*arguments)
    space = Workspace()
    hits = search.recall(space, "crossings", browse.make_filter(space))
    assert Log(home).head() == head

    search.record_recall(space, hits)
    assert space.find(lagging).recalls == 1
