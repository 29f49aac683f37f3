"""An importer from another package, as the manual shows it."""

import json
import re
import sys
import tomllib

import pytest
from checkout import ROOT

MANUAL = (ROOT / "docs" / "importing.md").read_text(encoding="utf-8")
TOKEN = "ghp_" + "aB3dE6gH9" * 4


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def chatlog(tmp_path, monkeypatch):
    """Install the manual's example, and return its module's file."""
    info = tmp_path / "site" / "chatlog-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: chatlog\nVersion: 1\n")
    [(group, points)] = tomllib.loads(block("toml"))["project"]["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\nchatlog = {points['chatlog']}\n")
    (info.parent / "chatlog.py").write_text(block("python"))
    monkeypatch.syspath_prepend(info.parent)
    yield info.parent / "chatlog.py"
    sys.modules.pop("chatlog", None)


@pytest.fixture
def log(repo, tmp_path):
    entries = [
        {"kind": "user", "text": f"Make the export of invoices faster. Use {TOKEN}"},
        {"kind": "edit", "file": str(repo / "export.py")},
        {"kind": "shell", "command": "pytest", "output": "3 passed in 0.1s", "status": 0},
        {"kind": "assistant", "text": "The export now sorts in SQL."},
    ]
    common = {"chat": "c1", "folder": str(repo), "at": "2026-03-01T10:00:00Z"}
    path = tmp_path / "chat.jsonl"
    path.write_text("".join(json.dumps(common | entry) + "\n" for entry in entries))
    return path


def test_the_manuals_example_imports_a_session_once(chatlog, log, evlog):
    assert "chatlog" in evlog("import", "--help").out
    assert evlog("import", "chatlog", log, "--dry-run", "--json").json["added"] == 4
    assert [evlog("import", "chatlog", log, "--json").json["added"] for _ in range(2)] == [4, 0]
    (episode,) = evlog("list", "--type", "episode", "--json").json
    assert "export of invoices" in episode["text"] and "sorts in SQL" in episode["text"]
    assert TOKEN not in episode["text"]
    assert (episode["files"], episode["client"]) == (["export.py"], "chatlog")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("import json", "import missing"), "cannot be loaded"),
        (('entry["output"]', 'entry["stdout"]'), "KeyError: 'stdout'"),
        (("Happening(run, where)", "run"), "not a Happening"),
        (("1_000_000", "1000"), "microseconds"),
    ],
)
def test_a_faulty_importer_is_named_and_stores_nothing(chatlog, log, evlog, change, cause):
    chatlog.write_text(block("python").replace(*change))
    said = evlog("import", "chatlog", log, fails=True).err
    assert "importer chatlog" in said and cause in said
    assert evlog("tail", "--json").lines == []


def test_an_unknown_importer_or_path_is_refused(chatlog, evlog):
    assert "chatlg" in evlog("import", "chatlg", "x", fails=True).err
    assert "does not exist" in evlog("import", "chatlog", "x", fails=True).err
