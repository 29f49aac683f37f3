"""The Python API, and the manual's example of a third party's view."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from checkout import ROOT
from play import files_holding

from evlog.cli import api
from evlog.cli.api import EvlogError, Store

PAGE = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", PAGE)[1]


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The example, laid out as an installed package."""
    info = tmp_path / "site" / "builds-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: builds\nVersion: 1\n")
    [(group, points)] = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\nbuilds = {points['builds']}\n")
    (info.parent / "builds.py").write_text(block("python"))
    monkeypatch.syspath_prepend(info.parent)
    yield info.parent / "builds.py"
    sys.modules.pop("builds", None)


def test_the_manuals_example_adds_a_view_that_the_commands_know(builds, repo, evlog, home):
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, builds], text=True)
        assert printed == "The lint job needs Node 22\n"
    Store().append("ci.finished", {"job": "docs", "passed": False})
    Store().append("ci.finished", {"job": "it has no verdict"})

    evlog("replay", "builds")

    assert Path(home.path, "builds.txt").read_text() == "docs: 1\nlint: 1\n"
    assert "builds" in evlog("status", "--json").json["views"]
    assert "builds: equals a fresh replay" in evlog("verify").out
    assert "KeyError" in evlog("doctor", fails=True).out


def test_a_view_that_does_not_load_stops_no_other(builds, repo, evlog, home):
    builds.write_text("raise RuntimeError('out of order')")
    evlog("remember", "Deploys happen on Tuesdays")
    assert evlog("recall", "deploys", "--json").json
    assert "out of order" in Path(home.errors).read_text()


def test_reading_goes_on_from_a_cursor_and_appending_redacts(repo, home):
    store = Store()
    first = store.append("ci.started", {"url": "https://bot:hunter2hunter2@example.com/run"})
    second = store.append("ci.finished", {"passed": True}, key="run 1")

    assert store.append("ci.finished", {"passed": False}, key="run 1") is None
    assert list(store.read(first.cursor)) == [first, second]
    assert [entry.record.data for entry in store.read(first.cursor + 1)] == [{"passed": True}]
    assert not files_holding(home.path, "hunter2")


@pytest.mark.parametrize(
    ("type", "body"),
    [("agent.authorized", {}), ("", {}), ("a.b", {1: 2}), ("ci.finished", {"at": object()})],
)
def test_what_cannot_be_appended_is_refused(repo, type, body):
    with pytest.raises(EvlogError):
        Store().append(type, body)


def test_a_store_keeps_to_its_home_project_and_agent(repo, tmp_path):
    shop, blog = (Store(tmp_path / "other", project=name) for name in ("shop", "blog"))
    old = shop.remember("Serve images from the CDN", "decision", tags=["images"])
    new = shop.remember("Serve images from the bucket", "decision", supersedes=[old.id])

    assert [memory.status for memory in shop.recall("images")] == ["active", "superseded"]
    assert blog.recall("images") == Store().recall("images") == []
    with pytest.raises(EvlogError, match="authorize"):
        Store(tmp_path / "other", agent="bot").forget(new.id)
    shop.forget(new.id)
    assert [memory.id for memory in shop.recall("images")] == [old.id]


def test_the_page_names_all_that_is_exported():
    assert [name for name in api.__all__ if f"`{name}`" not in PAGE] == []
