"""Moving another vault in."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from play import files_holding
from vaults import Desk, plant, targets, tree

from evlog.cli.importers.vault import links
from evlog.cli.importers.vault.mapping import Daily
from evlog.eventlog.log import Log

SECRET = "ghp_" + "a1B2" * 9
PICTURE = b"\x89PNG\0" + bytes(range(256)) * 5000
TRIP = """---
tags: [travel, wip/plans]
host: "[[People/Ada]]"
---
Meet [[Ada]] and [[People/Ada#Phone|call her]] at the #travel fair, #wip.

| who | where |
|---|---|
| [[People/Ada\\|Ada]] | [[Pier]] |

![[pier photo.png]] ![map](../Files/pier%20photo.png) [her](../People/Ada.md) [[Nowhere]]
[site](https://example.com/People/Ada.md) `[[People/Ada]] #wip`

```
[[People/Ada]] #wip
```
"""
NOTES = {
    ".obsidian/daily-notes.json": '{"folder": "Journal", "format": "YYYY/DD.MM.YYYY"}',
    ".obsidian/plugins/x/main.js": "run()",
    ".trash/Old.md": "The dodo.",
    "Trips/Lisbon.md": TRIP,
    "People/Ada.md": "\ufeffAda keeps a walrus.\r\n# Phone\r\n[[02.03.2021]]",
    "Places/Pier.md": "Blue, at the café.\n".encode("utf-16"),
    "Places/Empty.md": "",
    "Journal/2021/02.03.2021.md": "Saw a narwhal with [[Ada]].\n",
    "Templates/Day.md": "---\ncreated: {{date}}\n---\nA heading for the okapi.\n",
    "Files/pier photo.png": PICTURE,
    "Board.canvas": '{"nodes": [{"file": "People/Ada.md"}]}',
}
MAPPING = {
    "folders": {"People": "Who/Friends", "Files": "attachments", "Trips": ""},
    "tags": {"wip": "draft"},
    "types": {"Trips": "decision"},
    "projects": {"Trips": "shop"},
    "daily": True,
}


@pytest.fixture
def desk(home, evlog, repo):
    return Desk(home, evlog)


@pytest.fixture
def source(tmp_path):
    return plant(tmp_path / "Notes", NOTES)


def migrate(desk, source, mapping=None):
    options = ("--mapping", "-") if mapping is not None else ()
    return desk.evlog(
        "migrate", source, "--yes", "--json", *options, stdin=json.dumps(mapping)
    ).json


def status(root):
    return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in root.rglob("*")}


def assert_arrives_whole(desk, source):
    before = status(source)
    plan = migrate(desk, source)
    theirs = {path: data for path, data in tree(source).items() if path[0] != "."}
    for ours in (tree(desk.root), desk.replayed()):
        assert {path: ours.get(path) for path in theirs} == theirs
    leads = targets(source)
    assert {path: targets(desk.root)[path] for path in leads} == leads
    assert {memory["ref"] for memory in desk.memories().values()} == set(leads)
    assert status(source) == before
    return plan


def test_a_vault_arrives_whole_and_the_source_is_untouched(desk, source):
    plan = assert_arrives_whole(desk, source)
    assert plan["links"] == {"total": 11, "rewritten": 0, "unresolved": 1}
    assert plan["daily"] == {"folder": "Journal", "format": "YYYY/DD.MM.YYYY", "notes": 1}
    assert list(plan["problems"]) == ["Templates/Day.md"]
    assert len(desk.recall("okapi")) == 1 and desk.recall("dodo") == []
    assert [path for path in tree(desk.root) if path[0] == "."] == [".obsidian/daily-notes.json"]


def test_a_real_vault_loses_no_note_and_no_link(desk, data):
    source = data / "vaults" / "kepano"
    assert assert_arrives_whole(desk, source)["notes"]["add"] == len(list(source.rglob("*.md")))
    migrate(desk, source, {"folders": {"": "Kept", "References": "Things"}})
    moved = {
        p: p.replace("References/", "Things/") if "References/" in p else f"Kept/{p}"
        for p in tree(source)
    }
    now = targets(desk.root)
    for path, leads in targets(source).items():
        assert now[moved[path]] == [lead and moved[lead] for lead in leads]


def test_the_plan_comes_first_and_nothing_happens_without_a_yes(desk, source):
    assert "Notes: 6 to add" in desk.evlog("migrate", source, "--dry-run").out
    assert desk.evlog("migrate", source, "--dry-run", "--json").json["notes"]["add"] == 6
    assert "Templates/Day.md" in desk.evlog("migrate", source, stdin="n\n", fails=True).out
    assert "--yes" in desk.evlog("migrate", source, fails=True).err
    assert Log(desk.home).head() == 0 and not desk.root.exists()
    desk.evlog("migrate", source, stdin="y\n")
    assert len(desk.memories()) == 6


@pytest.mark.parametrize("runs", [[MAPPING], [None, MAPPING]], ids=["at-once", "afterwards"])
def test_a_mapping_moves_files_and_renames_tags_and_links_follow(desk, source, runs):
    for mapping in runs:
        migrate(desk, source, mapping)
    text = (desk.root / "Lisbon.md").read_text()
    prose, code = TRIP.split("[site]")
    for old, new in (
        ("[[People/", "[[Who/Friends/"),
        ("../People/", "Who/Friends/"),
        ("../Files/", "attachments/"),
        ("wip", "draft"),
    ):
        prose = prose.replace(old, new)
    assert text == f"{prose}[site]{code}"
    ada = (desk.root / "Who/Friends/Ada.md").read_bytes().decode()
    assert ada == NOTES["People/Ada.md"].replace("[[", "[[daily/2021-03-02|")
    assert targets(desk.root)["Lisbon.md"].count(None) == 1
    assert "Who/Friends/Ada.md" in (desk.root / "Board.canvas").read_text()
    assert json.loads((desk.root / ".obsidian/daily-notes.json").read_text())["folder"] == "daily"
    assert not {"People", "Files", "Trips", "Journal"} & {p.name for p in desk.root.iterdir()}
    (trip,) = [m for m in desk.memories().values() if m["ref"] == "Trips/Lisbon.md"]
    assert (trip["type"], trip["tags"]) == ("decision", ["travel", "draft/plans"])
    assert trip["project"].endswith("/shop")
    head = Log(desk.home).head()
    migrate(desk, source)  # The mapping is remembered.
    assert Log(desk.home).head() == head
    desk.assert_survives_replay()


def test_a_second_run_adds_only_what_changed(desk, source):
    migrate(desk, source)
    head = Log(desk.home).head()
    assert "Nothing has changed" in desk.evlog("migrate", source).err
    assert Log(desk.home).head() == head
    plant(
        source, {"Places/Pier.md": "Red now.\n", "New.md": "New\n", "Files/pier photo.png": b"\0"}
    )
    plan = migrate(desk, source)
    assert plan["notes"] == {"add": 1, "update": 1, "unchanged": 5, "forgotten": 0}
    added = sorted(entry.record.type for entry in Log(desk.home).read(head))
    assert added == ["attachment.saved", "note.saved", "note.saved", "vault.mapped"]
    assert (desk.root / "Places/Pier.md").read_text() == "Red now.\n"
    plant(source, {"Files/pier photo.png": PICTURE})
    migrate(desk, source)
    assert (desk.root / "Files/pier photo.png").read_bytes() == PICTURE


def test_a_second_run_respects_what_was_done_here_since(desk, source):
    migrate(desk, source)
    desk.append(desk.root / "Trips/Lisbon.md", "Pack a hat.\n")
    desk.append(desk.root / "Journal/2021/02.03.2021.md", "It was cold.\n")
    desk.move(desk.root / "People/Ada.md", "Ada.md")
    desk.move(desk.root / "Places/Pier.md", ".trash/Pier.md")
    desk.move(desk.root / "Files/pier photo.png", ".trash/pier photo.png")
    desk.append(source / "Journal/2021/02.03.2021.md", "It waved.\n")
    assert migrate(desk, source)["notes"] == {"add": 0, "update": 1, "unchanged": 4, "forgotten": 1}
    files = tree(desk.root)
    assert files["Trips/Lisbon.md"].decode() == TRIP + "Pack a hat.\n"
    assert b"It was cold." in (both := files["Journal/2021/02.03.2021.md"]) and b"It waved." in both
    assert not {"People/Ada.md", "Places/Pier.md", "Files/pier photo.png"} & files.keys()


def test_a_name_that_is_taken_is_not_overwritten_and_no_link_changes_its_note(desk, tmp_path):
    plant(desk.root, {"Plan.md": "Ours\n", "Same.md": "Same\n", "a.png": b"\0ours"})
    theirs = {
        "Plan.md": "Theirs\n",
        "Same.md": "Same\n",
        "a.png": b"\0theirs",
        "Docs/index.md": "Docs",
    }
    theirs["Home.md"] = "[[Plan]] [[index]] ![[a.png]]\n\n| [[Plan]] |\n|---|\n"
    source = plant(tmp_path / "Notes", theirs)
    assert migrate(desk, source)["renamed"] == {"Plan.md": "Plan 2.md", "a.png": "a 2.png"}
    files = tree(desk.root)
    assert (files["Plan.md"], files["Plan 2.md"]) == (b"Ours\n", b"Theirs\n")
    assert (files["a.png"], files["a 2.png"]) == (b"\0ours", b"\0theirs")
    # The pipe is escaped in the table, and only there.
    home = "[[Plan 2|Plan]] [[Docs/index|index]] ![[a 2.png]]\n\n| [[Plan 2\\|Plan]] |\n|---|\n"
    assert files["Home.md"].decode() == home
    migrate(desk, source)
    assert tree(desk.root) == files and len(desk.memories()) == 5


def test_secrets_stay_behind_and_a_purged_note_is_not_brought_back(desk, tmp_path):
    files = {"Keys.md": f"The walrus key: {SECRET}\n", "keys.txt": SECRET, "Other.md": "Other"}
    source = plant(tmp_path / "Notes", files)
    assert migrate(desk, source)["redacted"] == 2
    assert files_holding(desk.home.path, SECRET) == []
    desk.evlog("purge", "--matching", "walrus", "--yes")
    assert migrate(desk, source)["notes"]["add"] == 0
    assert files_holding(desk.home.path, "walrus") == []


@pytest.mark.parametrize("where", ["shop/docs", "notes"])
def test_one_repositorys_notes_do_not_hold_in_every_project(desk, tmp_path, where):
    files = {
        "decisions/Cents.md": "Prices are cents.",
        "Projects/blog/Tabs.md": "---\ntype: preference\n---\nTabs.",
    }
    migrate(desk, plant(tmp_path / where, files))
    general = {m["title"] for m in desk.memories().values() if m["general"]}
    assert general == (set() if where == "shop/docs" else {"Cents"})


def test_a_superbrain_vault_gets_its_types_projects_and_dates(desk, tmp_path):
    def note(kind, project, created, body, extra=""):
        head = f"type: {kind}\nproject: {project}\ncreated: {created}\nsuperbrain: true\n{extra}"
        return f"---\n{head}---\n{body}\n"

    files = {
        "decisions/2025-01-02-db.md": note(
            "decision", "shop", "'2025-01-02'", "# 2025-01-02 — Use SQLite"
        ),
        "decisions/2024-01-02-db.md": note(
            "decision", '"[[projects/shop]]"', "2024-01-02", "# Use files", "superseded_by: db\n"
        ),
        "lessons/2025-02-03-tests.md": note("lesson", "global", "2025-02-03", "# Test first"),
        "capture/2025-03-04-idea.md": note("capture", "[blog]", "2025-03-04", "# An idea"),
        "projects/shop.md": "---\ntype: project\ncreated: 2023-05-06\n---\n# Shop\n",
        "meta/preferences.md": note("preference", "global", "2023-01-01", "# Be brief"),
        "meta/preferences-candidates.md": note("preference", "global", "2023-01-01", "# Maybe"),
        "daily/2025-01-02.md": "---\ntype: daily\n---\n## Summary\nA quiet day\n",
    }
    plan = migrate(desk, plant(tmp_path / "brain", files))
    assert (plan["kind"], plan["unknown_projects"]) == ("superbrain", {"blog": 1})
    shop = desk.evlog("remember", "x marks the spot", "--json").json["project"]
    found = {
        m["title"]: (m["type"], m["project"], m["at"][:10], m["status"])
        for m in desk.memories().values()
        if m["ref"]
    }
    assert found == {
        "Use SQLite": ("decision", shop, "2025-01-02", "active"),
        "Use files": ("decision", shop, "2024-01-02", "superseded"),
        "Test first": ("lesson", "", "2025-02-03", "active"),
        "An idea": ("observation", "blog", "2025-03-04", "active"),
        "Shop": ("context", shop, "2023-05-06", "active"),
        "Be brief": ("preference", "", "2023-01-01", "active"),
        "Maybe": ("observation", "", "2023-01-01", "active"),
        "A quiet day": ("observation", "", "2025-01-02", "active"),
    }
    desk.assert_survives_replay()


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("{", "is not a mapping"),
        ('{"folder": {}}', "unknown field"),
        ('{"folders": {"People": "../out"}}', "not in the vault"),
        ('{"types": {"People": "person"}}', "is not a type"),
        ('{"tags": {"wip": "two words"}}', "is not a tag"),
        ('{"folders": {"Poeple": "Who"}}', "has no folder 'Poeple'"),
    ],
)
def test_a_bad_mapping_is_refused_in_one_line(desk, source, mapping, cause):
    result = desk.evlog("migrate", source, "--yes", "--mapping", "-", stdin=mapping, fails=True)
    assert cause in result.err and result.err.count("\n") == 1
    assert Log(desk.home).head() == 0


def test_a_source_that_is_no_vault_or_overlaps_ours_is_refused(desk, tmp_path, repo):
    desk.remember("Use dark colours")
    for folder, cause in (
        (tmp_path / "none", "not a folder"),
        (repo, "no Markdown notes"),
        (desk.root / "decisions", "overlap"),
        (tmp_path, "overlap"),
    ):
        assert cause in desk.evlog("migrate", folder, "--yes", fails=True).err


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("", "2021-03-02"),
        ("YYYY/MM/YYYY-MM-DD", "2021/03/2021-03-02"),
        ("YYYY/MMMM/D", "2021/March/2"),
        ("dddd, MMMM Do YYYY", "Tuesday, March 2nd 2021"),
        ("[Day] YYMMDD", "Day 210302"),
    ],
)
def test_a_daily_notes_day_is_read_by_obsidians_format(pattern, name):
    assert Daily("Log", pattern).day_of(f"Log/{name}.md") == "2021-03-02"
    assert Daily("Log", pattern).day_of(f"Other/{name}.md") == ""


@given(
    st.lists(st.sampled_from([*"[]()|\\#`<>! \n\r", "[[", "]]", "```", "a", "b/a", ".md", "---\n"]))
)
def test_relinking_changes_nothing_when_no_file_moves(pieces):
    text = "".join(pieces)
    assert links.Relinker({"a.md": "a.md", "b/a.md": "b/a.md"}, []).note(text, "a.md") == text
    assert links.rename_tags(text, str) == text


@pytest.mark.parametrize("whole", [False, True])
def test_moving_the_source_brings_back_nothing_that_was_removed(desk, tmp_path, whole):
    files = {"Lease.md": "Say marmalade.\nRent is due.\n", "Diary.md": "Wombat\n", "Db.md": "MySQL"}
    source = plant(tmp_path / "Notes", files)
    migrate(desk, source)
    desk.evlog("purge", "--matching", "marmalade", "--yes")
    (desk.root / "Diary.md").unlink()
    for name in () if whole else files:
        (source / name).rename(source / f"My {name}")
    migrate(desk, source.rename(tmp_path / "Moved") if whole else source)
    assert sorted(memory["title"] for memory in desk.memories().values()) == ["Db", "Lease"]
    assert not files_holding(desk.home.path, "marmalade")


def test_a_repository_opened_as_a_vault_keeps_its_notes_and_gives_no_code(desk, repo):
    files = {".obsidian/app.json": "{}", "Deploy.md": "By hand", "src/a.py": "", "db.sql": "Wombat"}
    assert migrate(desk, plant(repo, files))["general"] == 0
    assert not files_holding(desk.home.path, "Wombat")


def test_an_excluded_folder_is_not_migrated(desk, tmp_path):
    desk.evlog("config", "exclude", '["payroll"]')
    plan = migrate(desk, plant(tmp_path / "Notes", {"payroll/Ana.md": "Wombat", "A.md": "Hello"}))
    assert list(plan["problems"]) == ["payroll/Ana.md"] and len(desk.memories()) == 1


def test_a_note_of_an_excluded_project_is_not_migrated(desk, tmp_path):
    desk.evlog("config", "exclude", '["payroll"]')
    files = {"Ana.md": "---\nproject: payroll\n---\nWombat", "A.md": "Hello"}
    plan = migrate(desk, plant(tmp_path / "Notes", files))
    assert list(plan["problems"]) == ["Ana.md"] and len(desk.memories()) == 1


def test_naming_an_excluded_vault_lifts_no_other_rule(desk, tmp_path):
    desk.evlog("config", "exclude", '["Notes", "payroll"]')
    plan = migrate(desk, plant(tmp_path / "Notes", {"payroll/Ana.md": "Wombat", "A.md": "Hello"}))
    assert list(plan["problems"]) == ["payroll/Ana.md"] and len(desk.memories()) == 1


def test_a_project_is_excluded_even_if_its_name_is_redacted(desk, tmp_path):
    desk.evlog("config", "exclude", '["globex"]')
    desk.evlog("config", "redact", '["globex"]')
    files = {"Ana.md": "---\nproject: globex\n---\nWombat", "A.md": "Hello"}
    plan = migrate(desk, plant(tmp_path / "Notes", files))
    assert list(plan["problems"]) == ["Ana.md"] and len(desk.memories()) == 1
