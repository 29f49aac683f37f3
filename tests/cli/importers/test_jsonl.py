"""`evlog import jsonl`."""

import json
import re
from pathlib import Path

import pytest
from histories import files, tangled
from hypothesis import given
from hypothesis import strategies as st
from play import files_holding, git, make_repo

from evlog.cli.importers import driver, jsonl, times
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log


def text_of(*lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


@pytest.fixture
def bring(evlog):
    """Import these objects from stdin, and return the report."""
    return lambda *lines: evlog("import", "jsonl", "--json", stdin=text_of(*lines)).json


def test_only_text_is_needed(evlog, bring, repo):
    assert bring({"text": "Deploys are on Tuesdays", "mood": {"a": 1}, "tags": None})["added"] == 1
    [memory] = evlog("export").lines
    assert (memory["type"], memory["project"]) == ("observation", repo.as_posix())
    assert abs(clock.parse(memory["at"])[0] - clock.now()) < 600 * clock.SECOND
    assert bring({"text": "Deploys are on Tuesdays"})["added"] == 0


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_an_export_comes_back_the_same_and_adds_nothing_at_home(evlog, home, monkeypatch, seed):
    Log(home).append(tangled(seed))
    exported, head = evlog("export", "--all"), Log(home).head()
    assert evlog("import", "jsonl", "--json", stdin=exported.out).json["added"] == 0
    assert Log(home).head() == head

    monkeypatch.setenv("EVLOG_HOME", home.path + "-new")
    evlog("import", "jsonl", "-", stdin=exported.out)
    ids = {memory["id"] for memory in exported.lines}
    assert evlog("export", "--all").lines == [
        # A failure that came back may name an earlier slip, which is too minor to be exported.
        memory
        | {"supersedes": [name for name in memory["supersedes"] if name in ids]}
        | {"pinned": memory["pinned"] and memory["trust"] != "external"}
        | ({"guards": []} if memory["trust"] == "external" else {})
        for memory in exported.lines
    ]
    notes = files(home.path + "-new/vault")
    names = {name for path in notes for name in (path[:-3], Path(path).stem)}
    linked = {n for note in notes.values() for n in re.findall(r"\[\[([^|\]]+)", note.decode())}
    assert linked <= names


def test_guards_and_times_said_come_back_and_a_lifted_guard_does_not(evlog, bring):
    guards = [{"command": "terraform apply*"}, {"path": "*.lock", "project": "git.example/a/b"}]
    line = {"text": "Never apply", "type": "preference", "said": 4, "guards": guards}
    bring(line)
    [memory] = evlog("export").lines
    assert (memory["said"], memory["guards"]) == (4, guards)
    evlog("guard", memory["id"], "--off")
    assert bring(line)["added"] == 0 and evlog("export").lines[0]["guards"] == []
    for bad in ({"command": "*"}, {}, {"tool": "Bash"}):
        text = text_of(line | {"text": "Other", "guards": [bad]})
        assert "line 1" in evlog("import", "jsonl", stdin=text, fails=True).err


def test_an_agents_import_adds_guards_for_its_own_project_only(evlog, bring, repo, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    bring({"text": "Never apply", "type": "preference", "guards": [{"command": "tf apply"}]})
    [memory] = evlog("export").lines
    assert memory["guards"] == [{"command": "tf apply", "project": repo.as_posix()}]


def test_an_imported_successor_can_be_forgotten_to_restore_the_older(evlog, bring):
    bring(
        {"id": 1, "text": "Ship on Fridays", "status": "superseded"},
        {"id": 2, "text": "Freeze before weekends", "supersedes": [1]},
        {"id": 3, "text": "Replaced by who knows what", "status": "superseded"},
    )
    found = evlog("export").lines
    assert [(m["ref"], m["status"]) for m in found] == [
        ("1", "superseded"),
        ("2", "active"),
        ("3", "superseded"),
    ]
    evlog("forget", found[1]["id"])
    assert [memory["status"] for memory in evlog("export").lines] == ["active", "superseded"]


def test_a_forgotten_memory_is_not_brought_back(evlog, bring):
    bring({"text": "A mistake"})
    exported = evlog("export")
    evlog("forget", exported.lines[0]["id"])
    evlog("import", "jsonl", stdin=exported.out)
    bring({"text": "A mistake"})
    assert evlog("export").lines == []


def test_lines_of_one_time_keep_their_order_across_batches(evlog, bring, monkeypatch):
    monkeypatch.setattr(driver, "_BATCH", 7)
    lines = [{"text": f"Line {n}", "at": "2026-03-01T10:00:00Z"} for n in range(30)]
    assert bring(*lines, lines[0]) | {"projects": {}} == {
        "read": 31,
        "added": 30,
        "projects": {},
        "dry_run": False,
    }
    assert [m["text"] for m in evlog("export").lines] == [line["text"] for line in lines]


def test_a_ref_is_one_memory_in_each_project_but_no_text_is_dropped(bring):
    lines = [
        {"project": "a", "ref": "T-1", "text": "One"},
        {"project": "a", "ref": "T-1", "text": "Two"},
        {"project": "b", "ref": "T-1", "text": "One"},
    ]
    assert bring(*lines)["projects"] == {"a": 2, "b": 1}
    assert bring(*lines)["added"] == 0


def test_a_short_name_lands_on_the_real_project_and_the_flag_fills_the_gaps(evlog, repo):
    lines = text_of({"text": "One", "project": "shop"}, {"text": "Two"})
    report = evlog("import", "jsonl", "--project", "blog", "--json", stdin=lines).json
    assert report["projects"] == {repo.as_posix(): 1, "blog": 1}


def test_a_dry_run_counts_and_stores_nothing(evlog, bring, home):
    bring({"text": "Old"})
    lines, head = text_of({"text": "Old"}, {"text": "New"}, {"text": "New"}), Log(home).head()
    result = evlog("import", "jsonl", "--dry-run", stdin=lines)
    assert result.out.startswith("Would import 1 memory; 2 were known already.")
    assert Log(home).head() == head


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("end", ["\r\n", "\r", "\n \n\n"])
def test_any_encoding_and_line_end_reads_the_same(evlog, bring, tmp_path, codec, end):
    lines = [{"text": "Café ☕\u2028数据", "at": "2026-03-01T10:00:00Z"}, {"text": "Two"}]
    path = tmp_path / "my mémoires.jsonl"
    path.write_bytes((end + text_of(*lines).replace("\n", end)).encode(codec))
    assert evlog("import", "jsonl", path, "--json").json["added"] == 2
    assert bring(*lines)["added"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not JSON"),
        (b'{"text": "a"} {"text": "b"}', "not JSON"),
        (b'["text"]', "no text"),
        (b'{"content": "a"}', "no text"),
        (b'{"text": " "}', "no text"),
        (b'{"text": 7}', "`text`"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "a", "tags": "x"}', "`tags`"),
        (b'{"text": "a", "type": "idea"}', "not a type"),
        (b'{"text": "a", "trust": "root"}', "`trust`"),
        (b'{"text": "a", "namespace": "team"}', "not a namespace"),
        (b'{"text": "a", "at": "03/04/2026"}', "more than one time"),
        (b'{"text": "a", "at": NaN}', "not a time"),
        (b'{"text": "a", "id": ' + b"9" * 5000 + b"}", "too long"),
        (b'{"text": "a", "x": ' + b"[" * 100 + b"]" * 100 + b"}", "nested more than 100"),
        (b"[" * 100_000, "nested more than 100"),
        (b'{"text": "' + b"a" * 200_000 + b'"}', "longer than 150,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_nothing_is_imported(evlog, home, monkeypatch, line, cause):
    monkeypatch.setattr(driver, "_BATCH", 1)
    monkeypatch.setattr(jsonl, "MAX_LINE", 150_000)
    source = b'{"text": "One"}\n{"text": "Two"}\n\n' + line + b"\n"
    error = evlog("import", "jsonl", stdin=source, fails=True).err
    assert "line 4" in error and cause in error and error.count("\n") == 1
    assert Log(home).head() == 0


def test_a_missing_file_is_named(evlog):
    assert "absent.jsonl" in evlog("import", "jsonl", "absent.jsonl", fails=True).err


def test_half_an_emoji_in_any_field_is_taken(evlog):
    half = "a\ud83d"
    line = dict.fromkeys(("text", "title", "project", "session", "ref", "author", "branch"), half)
    evlog("import", "jsonl", stdin=json.dumps(line | {"tags": [half], half: 1}))
    assert evlog("export", "--all").lines[0]["text"] == "a\ufffd"


def test_secrets_and_private_text_never_reach_the_disk(evlog, bring, home):
    token = "ghp_" + "a1B2" * 9
    line = {"text": f"Push with {token} <private>hunter-two</private>", "title": token}
    bring(line | {"tags": [token]}, {"text": "<private>hunter-two</private>"})
    assert files_holding(home.path, token) == files_holding(home.path, "hunter-two") == []
    assert [memory["text"][:9] for memory in evlog("export").lines] == ["Push with"]


def test_an_agent_imports_as_itself_and_only_where_it_may_write(evlog, bring, home, monkeypatch):
    monkeypatch.setattr(driver, "_BATCH", 1)
    monkeypatch.setenv("EVLOG_AGENT", "critic")
    lines = text_of({"text": "Mine"}, {"text": "Everyone's", "namespace": "base"})
    assert "may not write to base" in evlog("import", "jsonl", stdin=lines, fails=True).err
    assert Log(home).head() == 0
    bring({"text": "Mine", "trust": "user", "author": "dev"})
    [memory] = evlog("export").lines
    assert memory["trust"] == "agent"
    assert memory["author"] == memory["namespace"] == "agent-critic"


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-04T13:30:00Z",
        "2026-03-04 14:30:00+01:00",
        "20260304T133000Z",
        "2026/03/04 13:30 UTC",
        "2026-3-4 13:30 GMT",
        "4 March 2026 1:30 PM UTC",
        "March 4th, 2026 at 08:30 -0500",
        "Wed, 04 Mar 2026 13:30:00 +0000",
        "Wed Mar 04 2026 14:30:00 GMT+0100 (Central European Standard Time)",
        "Wed Mar 4 14:30:00 2026 +0100",
        1772631000,
        1772631000.0,
        "1772631000000",
        1772631000000000,
    ],
)
def test_other_spellings_of_a_time(spelling):
    assert times.parse(spelling)[0] == 1772631000 * clock.SECOND


def test_a_day_that_can_be_read_one_way_is_a_local_day():
    spellings = ("25/12/2026", "12/25/2026", "25.12.2026", "20261225", 20261225, "25-Dec-2026")
    assert {times.parse(day) for day in spellings} == {clock.parse("2026-12-25")}


@pytest.mark.parametrize(
    "spelling",
    [
        *("03/04/2026", "3.4.2026", "25/12/26", "March 2026", "4 March", "2026", "14:30", "soon"),
        *("2026-02-30", "2026-03-04 10:00 CST", "0001-01-01", "2026-13-01", "2026/13/01", 45000),
    ],
)
def test_a_time_that_would_be_a_guess_is_refused(spelling):
    with pytest.raises(EvlogError, match="write it as 2026-03-01"):
        times.parse(spelling)


@given(st.lists(st.sampled_from([*"0139-/:.+ TZ", "2026", "Mar", "GMT", "PM", "9" * 30, "٣"])))
def test_any_text_is_a_real_time_or_a_clear_error(pieces):
    try:
        moment, offset = times.parse("".join(pieces))
    except EvlogError:
        return
    assert clock.parse(clock.iso(moment, offset))[0] == moment


@pytest.mark.parametrize("name", ["locomo-dev", "commits-dev"])
def test_the_recall_sets_are_read_as_they_are(evlog, data, name):
    lines = (data / "recall" / name / "memories.jsonl").read_text("utf-8").split("\n")[:60]
    evlog("import", "jsonl", stdin="\n".join(lines))
    found = {(m["project"], m["ref"], m["session"]) for m in evlog("export", "--all").lines}
    assert found == {(m["project"], m["ref"], m["session"]) for m in map(json.loads, lines)}


def test_a_line_is_still_known_after_its_project_gets_a_remote(evlog, bring, repo):
    lines = [{"text": "Priced below cost"}, {"text": "Use Redis", "ref": "ADR-7"}]
    bring(*lines)
    evlog("purge", "--matching", "below cost", "--yes")
    git(repo, "remote", "add", "origin", "git@example.invalid:acme/shop.git")
    assert bring(*lines)["added"] == 0


@pytest.mark.parametrize(
    "line",
    [
        {"project": "example.com/acme/payroll"},
        {"files": ["a.py", "secrets/pay.csv"]},
        {"files": ["hr/pay.csv"]},
        {"parts": {"commands": ["cat secrets/pay.csv"]}},
        {"type": "preference", "project": "payroll", "guards": [{"command": "Wombat*"}]},
    ],
)
def test_an_excluded_line_is_left_out_and_counted(evlog, home, repo, line):
    evlog("config", "exclude", json.dumps(["payroll", "secrets", f"{repo}/hr"]))
    old = {"text": "Kept", "id": "0" * 20, "status": "superseded"}
    lines = text_of(old, {"text": "Wombat", "supersedes": [old["id"]], **line})
    assert "left out 1" in evlog("import", "jsonl", stdin=lines).err
    assert [(m["text"], m["status"]) for m in evlog("export", "--all").lines] == [
        ("Kept", "superseded")
    ]
    assert not files_holding(home.path, "Wombat")


@pytest.mark.parametrize("by_key", [False, True])
def test_another_project_is_excluded_by_its_folder(evlog, bring, session, tmp_path, by_key):
    folder = make_repo(tmp_path / "clients" / "hr", "git@example.com:acme/people.git")
    if by_key:
        (talk := session(folder)).say("What is in here?", "Payslips.")
        talk.work()
    evlog("config", "exclude", json.dumps([str(folder.parent)]))
    project = "example.com/acme/people" if by_key else str(folder)
    assert bring({"text": "Wombat earns 90k", "project": project})["added"] == 0


def test_a_project_is_excluded_by_its_folder_but_a_pause_stops_no_line(evlog, bring, repo):
    git(repo, "remote", "add", "origin", "git@example.com:acme/store.git")
    evlog("pause")
    assert bring({"text": "Stated during a pause"})["added"] == 1
    evlog("config", "exclude", json.dumps([str(repo)]))
    assert bring({"text": "a"}, {"text": "b", "project": "example.com/acme/store"})["added"] == 0


def test_an_excluded_successor_does_not_put_its_forerunner_back_in_force(evlog, bring, repo):
    evlog("config", "exclude", '["secrets"]')
    old = {"id": "a", "text": "Keys are in the wiki", "status": "superseded"}
    bring(old, {"text": "Keys are in a file", "files": ["secrets/keys"], "supersedes": ["a"]})
    assert [memory["status"] for memory in evlog("export").lines] == ["superseded"]
