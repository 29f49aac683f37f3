"""Importing from claude-mem, STM2 and Claude Code's auto memory."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from histories import Story, files, record
from play import files_holding, git, make_repo

from evlog.cli.commands.imports import sources
from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.hooks.clients.claude_code import paths
from evlog.projections.memory import links

TOKEN = "ghp_" + "a1B2" * 9
AT = "2026-03-04T13:30:00.000Z"


def fill(path, **tables):
    """Return an open database whose tables have these rows, and just the columns they name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    db.execute("PRAGMA journal_mode = WAL")
    for table, rows in tables.items():
        rows = [{"id": n, "created_at": AT} | row for n, row in enumerate(rows, 1)]
        columns = sorted({name for row in rows for name in row})
        db.execute(f"CREATE TABLE {table}({', '.join(columns)})")
        db.executemany(
            f"INSERT INTO {table} VALUES ({','.join('?' * len(columns))})",
            [[row.get(name) for name in columns] for row in rows],
        )
    return db


def imported(home):
    return {memory.ref: memory for memory in Story(home).memories().values()}


def edges(home, ref):
    with Story(home).graph() as db:
        found = links.neighbours(db, imported(home)[ref])
    return {(link.edge, link.other.ref) for link in found if link.outgoing}


def claude_mem(path, cwd="", project="shop"):
    about = {"memory_session_id": "m1", "project": project, "prompt_number": 1}
    asked = {"session_db_id": 1, "prompt_number": 1}
    tool_uses = [{"content_session_id": "s1", "project": project, "cwd": cwd, "tool_input": "raw"}]
    return fill(
        path,
        sdk_sessions=[about | {"content_session_id": "s1"}],
        user_prompts=[asked | {"prompt_text": "Mend the cart"}, asked | {"prompt_text": "yes"}],
        observations=[
            about | {"type": "bugfix", "title": "Totals drifted", "narrative": f"Use {TOKEN}."}
            | {"facts": '["Café bills are in cents"]', "created_at_epoch": 1772631000123}
            | {"files_modified": json.dumps([f"{cwd}/src/cart.py"])},
            about | {"type": "discovery", "title": "Floats", "concepts": '["gotcha"]'},
            about | {"type": "invented", "text": "An old row", "facts": "not JSON"},
            about | {"type": "discovery", "title": "Tuesdays", "subtitle": "Manual memory"},
        ],
        session_summaries=[
            about | {"request": "Mend the cart", "learned": "Round once", "notes": "None"},
            about | {"request": "Ship it", "next_steps": "Tag it", "prompt_number": 2},
        ],
        **({"tool_uses": tool_uses} if cwd else {}),
    )  # fmt: skip


def test_claude_mem_comes_with_types_dates_and_edges_but_no_secret(evlog, home, repo):
    claude_mem(Path.home() / ".claude-mem" / "claude-mem.db", str(repo)).close()
    assert evlog("import", "claude-mem", "--json").json["projects"] == {repo.as_posix(): 7}
    found = imported(home)
    assert {ref: (memory.type, memory.trust) for ref, memory in found.items()} == {
        "user_prompts/1": ("episode", "user"),
        "observations/1": ("error", "agent"),
        "observations/2": ("lesson", "agent"),
        "observations/3": ("observation", "agent"),
        "observations/4": ("context", "user"),
        "session_summaries/1": ("episode", "agent"),
        "session_summaries/2": ("summary", "agent"),
    }
    fix = found["observations/1"]
    assert (fix.time, fix.session, fix.files) == (1772631000123000, "s1", ("src/cart.py",))
    assert fix.text.startswith("Totals drifted\n\nUse [redacted")
    assert fix.text.endswith("\n\n- Café bills are in cents")
    assert found["session_summaries/1"].text == "Mend the cart\n\nLearned: Round once"
    assert ("part_of", "user_prompts/1") in edges(home, "observations/1")
    assert ("summarizes", "observations/1") in edges(home, "session_summaries/1")
    assert files_holding(home.path, TOKEN) == []
    assert evlog("import", "claude-mem", "--json").json["added"] == 0


@pytest.mark.parametrize("running", [True, False])
def test_the_source_is_read_whole_and_left_exactly_as_it_was(evlog, tmp_path, monkeypatch, running):
    source = tmp_path / "their data?"
    monkeypatch.setenv("CLAUDE_MEM_DATA_DIR", str(source))
    with closing(claude_mem(source / "claude-mem.db")) as db:
        if not running:  # While it runs, every row is in the write-ahead log alone.
            db.close()
        before = files(source), source.stat().st_mtime_ns
        assert evlog("import", "claude-mem", "--json").json["added"] == 7
        assert (files(source), source.stat().st_mtime_ns) == before


@pytest.mark.parametrize("clue", ["recorded folder", "working folder", "client", "known", "flag"])
def test_a_claude_mem_project_lands_on_the_users_repository(evlog, tmp_path, monkeypatch, clue):
    remote = "example.com/acme/" + ("shop" if clue == "known" else "storefront")
    repo = make_repo(tmp_path / "my code" / "shop", f"https://{remote}.git")
    cwd = repo / "src" if clue == "recorded folder" else "/gone/shop"
    claude_mem(tmp_path / "m.db", str(cwd)).close()
    if clue == "working folder":
        monkeypatch.chdir(repo)
    elif clue == "client":
        Path(paths.projects(), paths.slug(str(repo))).mkdir(parents=True)
    elif clue == "known":
        evlog("remember", "Hello", "--project", remote)
    flag = ["--project", repo] * (clue == "flag")
    assert evlog("import", "claude-mem", tmp_path / "m.db", "--json", *flag).json["projects"] == {
        remote: 7
    }


def test_another_projects_rows_stay_out_of_this_one(evlog, repo, tmp_path):
    claude_mem(tmp_path / "m.db", project="blog").close()
    assert evlog("import", "claude-mem", tmp_path / "m.db", "--json").json["projects"] == {
        "blog": 7
    }


def test_prompts_that_evlog_captured_itself_are_not_doubled(evlog, home, tmp_path):
    Log(home).append([record(events.PromptSubmitted("Mend the cart"), "own", session="s1")])
    claude_mem(tmp_path / "m.db").close()
    evlog("import", "claude-mem", tmp_path / "m.db")
    assert "user_prompts/1" not in imported(home) and "observations/1" in imported(home)


def stm2(repo, **last):
    nodes = {
        "error": ("error", f"Refused {TOKEN}"),
        "redis": ("decision", "Use Redis for login sessions"),
        "pg": ("decision", "Use Postgres for login sessions"),
        "limit": ("decision", "Limit login sessions to five"),
        "edit": ("context", "File edited: cart.py"),
    }
    rows = [{"id": name, "type": kind, "content": text} for name, (kind, text) in nodes.items()]
    rows[-1] |= {
        "namespace": "agent-a",
        "tags": '["x"]',
        "created_at": "2026-03-04 13:31:00",
    } | last
    pairs = [
        ("redis", "error", "caused_by"),
        ("limit", "pg", "supersedes"),
        ("pg", "gone", "part_of"),
    ]
    columns = ("from_node", "to_node", "edge_type")
    joined = [dict(zip(columns, pair, strict=True)) for pair in pairs * 2]
    fill(repo / ".stm" / "stm2.db", nodes=rows, edges=joined).close()


def test_stm2_comes_with_types_dates_and_edges_but_hides_no_true_decision(evlog, home, repo):
    stm2(repo)
    (repo / "src").mkdir()
    os.chdir(repo / "src")
    assert evlog("import", "stm2", "--dry-run", "--json").json["added"] == 5
    assert evlog("import", "stm2", "--json").json["projects"] == {repo.as_posix(): 5}
    found = imported(home)
    assert [ref for ref, memory in found.items() if memory.status == "superseded"] == ["redis"]
    assert edges(home, "error") == {("caused_by", "redis")}
    assert edges(home, "limit") == {("supersedes", "pg")}
    edit = found["edit"]
    assert (edit.type, edit.namespace, edit.tags) == ("observation", "agent-a", ("x",))
    assert edit.time == clock.parse("2026-03-04T13:31:00Z")[0]
    assert files_holding(home.path, TOKEN) == []
    assert evlog("import", "stm2", "--json").json["added"] == 0


@pytest.mark.parametrize("path", ["", ".stm", ".stm/stm2.db"])
def test_an_stm2_database_goes_to_the_project_that_holds_it(evlog, repo, tmp_path, path):
    blog = make_repo(tmp_path / "blog")
    stm2(blog)
    assert evlog("import", "stm2", blog / path, "--json").json["projects"] == {blog.as_posix(): 5}


def test_a_bad_row_is_named_and_nothing_is_imported(evlog, home, repo):
    stm2(repo, created_at="soon")
    assert "nodes, row edit: 'soon' is not a time" in evlog("import", "stm2", fails=True).err
    assert Log(home).head() == 0


@pytest.mark.parametrize("tool", ["claude-mem", "stm2"])
def test_what_is_not_that_tools_database_is_refused_in_one_line(evlog, tmp_path, tool):
    fill(tmp_path / "other.db", things=[{}]).close()
    (tmp_path / "text.db").write_text("Not a database. " * 20)
    (tmp_path / "empty.db").touch()
    assert "there is no" in evlog("import", tool, fails=True).err
    for name in ("other.db", "text.db", "empty.db", "absent.db"):
        error = evlog("import", tool, name, fails=True).err
        assert name in error and "; give" in error and error.count("\n") == 1


@pytest.mark.parametrize(("tool", "number"), [("claude-mem", 8), ("stm2", 13)])
def test_databases_that_the_real_tools_wrote(evlog, data, repo, tool, number):
    evlog("import", tool, data / "peers" / f"{tool}-sample.db")
    found = evlog("export").lines
    assert len(found) == number
    assert {"decision", "error", "milestone", "summary"} <= {memory["type"] for memory in found}


FACT = """---
name: no-mocks
description: Test against the real database
metadata:
  type: feedback
---
A mock hid a broken migration in the café app.
"""


@pytest.fixture
def notes(tmp_path, monkeypatch):
    """Claude Code's memory folder for a repository whose path its slug cannot spell."""
    repo = make_repo(tmp_path / "my-code" / "shop.v2", "git@example.com:acme/shop.git")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    folder = tmp_path / "config" / "projects" / paths.slug(str(repo)) / "memory"
    folder.mkdir(parents=True)
    (folder / "no_mocks.md").write_text(FACT, "utf-8")
    (folder / "MEMORY.md").write_text("# Memory\n\n- [No mocks](no_mocks.md) - use the real one\n")
    os.utime(folder / "no_mocks.md", (1772631000, 1772631000))
    return folder


@pytest.mark.parametrize("up", [None, 0, 1, 2, 3])
def test_auto_memory_lands_on_its_repository_without_the_index(evlog, home, notes, up):
    evlog("import", "auto-memory", *([] if up is None else [[notes, *notes.parents][up]]))
    [memory] = imported(home).values()
    assert (memory.type, memory.project) == ("preference", "example.com/acme/shop")
    assert (memory.time, memory.trust) == (1772631000 * clock.SECOND, "agent")
    assert memory.text == "Test against the real database\n\n" + FACT.splitlines()[-1]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_auto_memory_saved_another_way_is_the_same_fact(evlog, notes, codec):
    evlog("import", "auto-memory")
    (notes / "no_mocks.md").write_bytes(f"\n{FACT}\n".replace("\n", "\r\n").encode(codec))
    assert evlog("import", "auto-memory", "--json").json["added"] == 0


def test_a_changed_fact_supersedes_its_earlier_self(evlog, notes):
    evlog("import", "auto-memory")
    (notes / "no_mocks.md").write_text(FACT + f"Except {TOKEN}.", "utf-8")
    evlog("import", "auto-memory")
    old, new = evlog("export", "--all").lines
    assert (old["status"], new["supersedes"]) == ("superseded", [old["id"]])
    assert TOKEN not in new["text"]


def test_facts_kept_in_the_index_or_under_broken_front_matter_are_not_lost(evlog, home, notes):
    (notes / "MEMORY.md").write_text("# Memory\n## Build\n- Run make\n## Style\n- Tabs\n")
    (notes / "no_mocks.md").write_text("---\nname: [\n---\nStill a fact.\n")
    evlog("import", "auto-memory")
    assert {ref: memory.text for ref, memory in imported(home).items()} == {
        "MEMORY.md#Build": "## Build\n- Run make",
        "MEMORY.md#Style": "## Style\n- Tabs",
        "no_mocks.md": "Still a fact.",
    }


def test_a_deleted_folder_is_named_by_a_transcript_or_else_by_its_slug(evlog, notes, tmp_path):
    shutil.rmtree(tmp_path / "my-code")
    asked = ("import", "auto-memory", "--dry-run", "--json")
    assert evlog(*asked).json["projects"] == {notes.parent.name: 1}
    gone = tmp_path / "my-code" / "shop.v2"
    (notes.parent / "s.jsonl").write_text("{}\n" + json.dumps({"cwd": str(gone)}))
    assert evlog(*asked).json["projects"] == {gone.as_posix(): 1}


@pytest.mark.parametrize(("rule", "added"), [("shop", 0), ("cart.py", 6)])
def test_claude_mem_brings_nothing_that_is_excluded(evlog, repo, rule, added):
    claude_mem(Path.home() / ".claude-mem" / "claude-mem.db", str(repo)).close()
    evlog("config", "exclude", json.dumps([rule]))
    assert evlog("import", "claude-mem", "--json").json["added"] == added


@pytest.mark.parametrize("options", [[], ["--project", "other"]])
@pytest.mark.parametrize(
    ("rule", "added"), [("acme/shop", 0), ("{repo}", 0), ("cart.py", 4), ("{repo}/cart.py", 4)]
)
def test_stm2_brings_nothing_that_is_excluded(evlog, home, repo, rule, added, options):
    git(repo, "remote", "add", "origin", "git@example.com:acme/shop.git")
    stm2(repo)
    evlog("config", "exclude", json.dumps([rule.format(repo=repo)]))
    done = evlog("import", "stm2", "--json", *options)
    assert done.json["added"] == added and f"left out {5 - added}" in done.err
    assert not files_holding(home.path, "File edited")


@pytest.mark.parametrize("source", ["claude-mem", "auto-memory"])
def test_naming_another_project_gets_nothing_past_exclude(evlog, notes, tmp_path, source):
    cwd = str(tmp_path / "my-code" / "shop.v2")
    claude_mem(Path.home() / ".claude-mem" / "claude-mem.db", cwd, "shop.v2").close()
    evlog("config", "exclude", '["acme/shop", "payroll"]')
    assert evlog("import", source, "--project", "other", "--json").json["added"] == 0
    assert "is excluded" in evlog("import", source, "--project", "payroll", fails=True).err


SOURCES = [command.name for command in sources.registered_commands]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("options", [[], ["--project", "other"]])
@pytest.mark.parametrize("rule", ["acme/shop", "{repo}"])
def test_every_importer_leaves_out_and_counts_what_is_excluded(
    evlog, home, repo, tmp_path, source, options, rule
):
    git(repo, "remote", "add", "origin", "git@example.com:acme/shop.git")
    stm2(repo)
    claude_mem(tmp_path / "m.db", str(repo)).close()
    folder = Path(paths.projects(), paths.slug(str(repo)))
    (folder / "memory").mkdir(parents=True)
    (folder / "memory" / "cart.md").write_text("Mend the cart")
    prompt = {"type": "user", "cwd": str(repo), "message": {"content": "Mend the cart"}}
    (folder / "s1.jsonl").write_text(json.dumps(prompt | {"timestamp": AT}))
    (tmp_path / "lines").write_text(json.dumps({"text": "Mend the cart", "project": str(repo)}))
    path = {"claude-mem": [tmp_path / "m.db"], "jsonl": [tmp_path / "lines"]}.get(source, [])
    command = ("import", source, *path, "--json", *options)
    found = evlog(*command, "--dry-run").json["added"]
    evlog("config", "exclude", json.dumps([rule.format(repo=repo)]))
    done = evlog(*command)
    assert found and f"left out {found} that `exclude`" in done.err
    assert done.json["added"] == 0 and not files_holding(home.path, "Mend the cart")


def test_claude_mems_relative_path_is_excluded_by_its_whole_path(evlog, repo, tmp_path):
    with closing(claude_mem(tmp_path / "m.db", str(repo))) as db:
        db.execute("UPDATE observations SET files_modified = '[\"hr/pay.csv\"]' WHERE id = 1")
    evlog("config", "exclude", json.dumps([str(repo / "hr")]))
    assert evlog("import", "claude-mem", tmp_path / "m.db", "--json").json["added"] == 6
