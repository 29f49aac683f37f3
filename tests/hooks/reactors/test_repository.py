"""The repository has the last word on a note, and where git cannot say, nothing changes."""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from play import Session, git

from evlog.eventlog.log import Log
from evlog.hooks.injection import checkout
from evlog.hooks.reactors.repository import names_in
from evlog.hooks.reactors.repository_git import Git

LESSON = "Call `split_berth_ids` before saving, or ids are lost."
CANVAS = "The seating chart is drawn on a canvas, because SVG lags."
GONE = "is no longer in the code"


def commit(repo, message, **files):
    for stem, text in files.items():
        (repo / f"{stem}.py").write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", message)


def line_of(told, text):
    return next(line for line in told.split("\n") if text in line)


@pytest.fixture
def note(session, repo):
    commit(repo, "Add quays", quay="def split_berth_ids(): ...\n", tide="LEVEL = 1\n")

    def write(text, kind="lesson"):
        s = session()
        s.say("Look at it", f"Done.\n\nNoted ({kind}): {text}")
        s.work()

    return write


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Resolve with paths.RepoRoot(), never the CWD", ["RepoRoot"]),
        (
            "Keep MAX_RETRIES in src/net/retry_policy.py.",
            ["MAX_RETRIES", "retry_policy", "src/net/retry_policy.py"],
        ),
        ("See `render` in ./ui/chart.ts", ["render", "ui/chart.ts"]),
        ("Call `Ledger.save()` after `parse(rows)`", ["Ledger", "parse", "save"]),
        ("See app/(shop)/[id]/page.tsx (the route)", ["app/(shop)/[id]/page.tsx"]),
        ("Write scripts in TypeScript, for GitHub", []),
        ("Plain words, from https://example.com/a_page.html or ~/.config/app.toml", []),
    ],
)
def test_the_names_in_a_note(text, names):
    assert names_in(text) == names


@given(st.text("ab_./`-:\n\0é*()"))
def test_a_name_is_one_line_of_the_note_and_stays_in_the_work_tree(text):
    for name in names_in(text):
        assert name in text and not set(name) & set("\n\0*:") and not name.startswith(("/", ".."))


@pytest.mark.parametrize("surveyed", [True, False])
def test_a_claim_that_is_gone_is_said_to_be_until_a_branch_has_it(
    note, repo, session, evlog, surveyed
):
    note(LESSON)
    git(repo, "branch", "before")
    (repo / "CHANGELOG.md").write_text("Removed split_berth_ids.\n")
    commit(repo, "Simplify", quay="def split_berth_ids_later(): ...\n")
    if surveyed:
        evlog("update")
    for told in (session().start(), session().prompt("Do I need split_berth_ids before saving?")):
        assert f"`split_berth_ids` {GONE}" in line_of(told, LESSON)
    git(repo, "switch", "-q", "before")
    assert GONE not in line_of(session().start(), LESSON)


def test_code_that_moved_changed_or_is_not_written_yet_is_not_gone(note, repo, session):
    note(LESSON)
    note("Refunds will go through `refund_ledger`, beside tide.py.", "decision")
    commit(repo, "Move it", quay="", berth="def split_berth_ids(x): ...\n", tide="LEVEL = 2\n")
    told = session().start()
    assert LESSON in told and "refund_ledger" in told and GONE not in told


def test_a_file_deleted_without_a_commit_is_gone_and_lint_says_so(note, repo, session, evlog):
    note("Levels in tide.py are in metres.")
    (repo / "tide.py").unlink()
    assert f"`tide.py` {GONE}" in session().start()
    assert "tide.py" in evlog("lint").out


def test_an_imported_note_is_checked_against_the_commit_of_its_day(
    note, repo, evlog, session, monkeypatch
):
    written = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) + 60} +0000")
    commit(repo, "Simplify", quay="")
    evlog(
        "import", "jsonl", "-", stdin=json.dumps({"text": LESSON, "type": "lesson", "at": written})
    )
    evlog("update")
    assert GONE in line_of(session().start(), LESSON)


@pytest.mark.parametrize("fault", ["exit 128", "exec sleep 2"])
def test_git_that_fails_or_is_slow_changes_nothing(
    note, repo, session, faulty_git, monkeypatch, fault
):
    note(LESSON)
    commit(repo, "Move it", quay="", berth="def split_berth_ids(): ...\n")
    monkeypatch.setattr("evlog.hooks.injection.checkout._HOOK_SECONDS", 0.5)
    monkeypatch.setattr("evlog.hooks.injection.handoff._SECONDS", 0.5)
    with faulty_git("*", fault):
        assert GONE not in line_of(session().start(), LESSON)


def test_a_sparse_checkout_proves_nothing(note, repo, session, evlog):
    note(LESSON)
    git(repo, "sparse-checkout", "set", "--no-cone", "/tide.py")
    evlog("update")
    assert not (repo / "quay.py").exists() and GONE not in session().start()


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("way", ["none", "merge", "squash", "rebase"])
def test_a_decision_is_told_with_its_branch_until_that_is_merged(
    note, repo, session, evlog, way, deleted
):
    git(repo, "switch", "-q", "-c", "try-canvas")
    commit(repo, "Draw", chart="canvas = 1\n")
    commit(repo, "Draw more", chart="canvas = 1\nzoom = 2\n")
    note(CANVAS, "decision")
    assert "try-canvas" not in line_of(session().start(), CANVAS)
    git(repo, "switch", "-q", "main")
    commit(repo, "Meanwhile", tide="LEVEL = 2\n")
    if way == "rebase":
        git(repo, "cherry-pick", "main..try-canvas")
    elif way != "none":
        git(repo, "merge", "-q", f"--{'squash' if way == 'squash' else 'no-edit'}", "try-canvas")
    commit(repo, "Take it in")
    commit(repo, "Later", chart="canvas = 3\n")
    if deleted:
        git(repo, "branch", "-q", "-D", "try-canvas")
    evlog("update")
    line = line_of(session().start(), CANVAS)
    assert ("on branch try-canvas, not merged here" in line) == ("try-canvas" in line)
    assert ("try-canvas" in line) == (way == "none")


@pytest.mark.parametrize("way", ["--no-ff", "--squash"])
def test_what_a_branch_decided_before_its_merge_holds_when_it_goes_on(
    note, repo, session, evlog, monkeypatch, way
):
    git(repo, "switch", "-q", "-c", "charts")
    commit(repo, "Draw", chart="canvas = 0\n")
    commit(repo, "Draw more", chart="canvas = 1\n")
    note(CANVAS, "decision")
    git(repo, "switch", "-q", "main")
    with monkeypatch.context() as then:
        then.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) + 1} +0000")
        git(repo, "merge", "-q", way, "--no-edit", "charts")
        commit(repo, "Take it in")
    time.sleep(1)
    git(repo, "switch", "-q", "charts")
    commit(repo, "Zoom", chart="def zoom_to_seat(): ...\n")
    note("Zooming is by pinch alone.", "decision")
    note("Call `zoom_to_seat` last.")
    git(repo, "switch", "-q", "main")
    evlog("update")
    told = session().start()
    assert "charts" not in line_of(told, CANVAS) and GONE not in told
    assert all("not merged" in line_of(told, text) for text in ("by pinch", "zoom_to_seat"))


def test_a_decision_in_another_work_tree_is_told_with_its_branch(
    note, repo, session, evlog, tmp_path
):
    tree = tmp_path / "tree"
    git(repo, "worktree", "add", "-q", "-b", "try-canvas", str(tree))
    s = Session(tree)
    s.say("Draw it", f"Done.\n\nNoted (decision): {CANVAS}")
    s.work()
    evlog("update")
    assert "try-canvas" in line_of(session().start(), CANVAS)  # Nothing is committed yet.

    commit(tree, "Draw", chart="canvas = 1\n")
    git(repo, "merge", "-q", "try-canvas")
    evlog("update")
    assert "try-canvas" not in line_of(session().start(), CANVAS)

    commit(tree, "Zoom", chart="zoom = 1\n")
    s.say("Zoom it", "Done.\n\nNoted (decision): Zooming is by pinch alone.")
    s.work()
    assert "try-canvas" in line_of(session().start(), "by pinch")


def test_a_renamed_file_is_gone_at_every_moment(note, repo, session):
    text = "Levels in tide.py are in metres, as quay.py expects."
    note(text, "decision")
    git(repo, "mv", "tide.py", "water.py")
    for told in (
        session().start(),
        session().prompt("Are the levels in tide.py in metres?"),
        session().tool("Read", {"file_path": str(repo / "quay.py")}),
        session().send("SubagentStart", agent_id="a"),
    ):
        assert f"`tide.py` {GONE}" in line_of(told, text)


def test_a_large_work_tree_is_not_searched_while_the_user_waits(
    note, repo, session, evlog, monkeypatch
):
    monkeypatch.setattr(checkout, "_SMALL_INDEX", 0)
    note(LESSON)
    commit(repo, "Move it", quay="", berth="def split_berth_ids(): ...\n")
    assert "`split_berth_ids` has moved or is gone" in line_of(session().start(), LESSON)
    evlog("update")
    assert "gone" not in line_of(session().start(), LESSON)


@pytest.mark.parametrize("way", ["plain", "large", "merge", "squash"])
def test_a_commit_is_told_as_reverted_until_the_revert_is(note, repo, session, monkeypatch, way):
    if way == "large":
        monkeypatch.setattr(checkout, "_SMALL_INDEX", 0)
    elif way != "plain":
        git(repo, "switch", "-q", "-c", "bicycles")
    s = session()
    s.prompt("Charge a surcharge for bicycles")
    (repo / "fare.py").write_text("BICYCLE = 2\n")
    git(repo, "add", "-A")
    message = "Charge a bicycle surcharge"
    s.bash(f"git commit -m '{message}'", git(repo, "commit", "-m", message))
    s.reply("Committed.")
    s.work()
    git(repo, "switch", "-q", "main")
    if way == "merge":
        git(repo, "merge", "-q", "--no-ff", "--no-edit", "bicycles")
    elif way == "squash":
        git(repo, "merge", "-q", "--squash", "bicycles")
        commit(repo, f"{message} (#12)")
    for is_reverted in (True, False):
        git(repo, "revert", "--no-edit", "-m1", "HEAD")
        told = session().prompt("Which commit made us charge a bicycle surcharge?")
        lines = [line for line in told.split("\n") if line.startswith("- ")]
        assert lines and all(("reverted" in line) == is_reverted for line in lines)


def test_a_report_says_which_code_is_gone(note, repo, evlog):
    note(LESSON)
    commit(repo, "Simplify", quay="")
    evlog("update")
    assert GONE in line_of(evlog("report").out, LESSON)


def test_a_report_says_that_a_plan_is_from_an_unmerged_branch(repo, session, evlog):
    commit(repo, "Start", quay="x = 1\n")
    git(repo, "checkout", "-qb", "ferries")
    commit(repo, "Start on ferries", ferry="x = 1\n")
    s = session()
    s.prompt("Plan the timetable")
    s.tool("ExitPlanMode", {}, {"plan": "# Ferry timetable\n\nKeep the departures in one table."})
    s.reply("Planned.")
    git(repo, "checkout", "-q", "main")
    evlog("update")
    assert "not merged here) Plan: Ferry timetable" in evlog("report", "--json").out


@pytest.mark.parametrize("asked_later", [False, True])
def test_a_revert_takes_back_the_decision_of_its_own_commit_alone(
    repo, session, evlog, asked_later
):
    for stem, text in (("upload", "Uploads are tried three times."), ("chart", CANVAS)):
        s = session()
        s.prompt(f"Improve the {stem}")
        s.edit(f"{stem}.py")
        if asked_later:
            s.reply(f"Noted (decision): {text}")
            s.prompt("commit")
        commit(repo, "Fix review findings", **{stem: "x = 1\n"})
        s.report_commit("Fix review findings")
        s.reply("Committed." if asked_later else f"Noted (decision): {text}")
        s.work()
    git(repo, "revert", "--no-edit", "HEAD")
    evlog("update")
    told = session().start()
    assert "reverted" in line_of(told, CANVAS) and "reverted" not in line_of(told, "Uploads")


def test_a_member_of_an_identifier_names_it_and_a_file_name_does_not(note, repo, session):
    commit(repo, "Add", api="apiClient = 1\n", main="import retry_policy\n", retry_policy="")
    note(fetch := "Fetch with apiClient.get, which signs the request.")
    note(limits := "The limits in retry_policy.py are per host.")
    commit(repo, "Simplify", api="", main="")
    told = session().start()
    assert f"`apiClient` {GONE}" in line_of(told, fetch) and GONE not in line_of(told, limits)


def files_of(home):
    """Return the summary, and the vault's text."""
    [summary] = Path(home.path, "summaries").rglob("CLAUDE.md")
    return summary.read_text(), "".join(path.read_text() for path in Path(home.vault).rglob("*.md"))


@pytest.mark.parametrize("by", ["worker", "update"])
def test_the_summary_and_the_vault_follow_the_code(note, repo, session, evlog, home, by):
    def follow():
        if by == "update":
            evlog("update")
        else:
            s = session()
            s.start()
            s.work()
        return files_of(home)

    note(LESSON)
    note(CANVAS, "decision")
    commit(repo, "Simplify", quay="")
    summary, vault = follow()
    assert f"{GONE} on main" in line_of(summary, LESSON)
    assert GONE not in line_of(summary, CANVAS)
    assert vault.count(f"`split_berth_ids` {GONE}") == 6  # Its note, session, project and periods.
    size = Log(home).head()
    evlog("replay")
    assert files_of(home) == (summary, vault) and Log(home).head() == size
    assert evlog("verify").code == 0

    git(repo, "revert", "--no-edit", "HEAD")
    summary, vault = follow()
    assert LESSON in summary and GONE not in summary + vault


def test_another_branch_changes_neither_the_summary_nor_the_log(note, repo, evlog, home):
    note(LESSON)
    git(repo, "switch", "-qc", "spike")
    commit(repo, "Try without", quay="")
    size = Log(home).head()
    evlog("update")
    assert GONE not in "".join(files_of(home)) and Log(home).head() == size


def test_a_note_that_is_mended_loses_its_check_at_once(note, repo, evlog, home):
    note(LESSON)
    commit(repo, "Rename", quay="def parse_berth_ids(): ...\n")
    evlog("update")
    [lesson] = evlog("list", "--type", "lesson", "--json").json
    evlog("edit", lesson["id"], "--text", LESSON.replace("split", "parse"))
    assert GONE not in "".join(files_of(home))


def test_a_note_that_tells_of_a_removal_is_not_outdated_by_it(note, repo, session, evlog):
    commit(repo, "Drop the splitting", quay="")
    note("Dropped `split_berth_ids` for good, since it lost ids with commas.", "decision")
    assert GONE not in session().start() and "split_berth_ids" not in evlog("lint").out


def test_outside_git_a_note_is_told_as_it_is(tmp_path, home):
    (folder := tmp_path / "plain").mkdir()
    (folder / "quay.py").write_text("def split_berth_ids(): ...\n")
    s = Session(folder)
    s.say("Look at it", f"Noted (lesson): {LESSON}")
    s.work()
    (folder / "quay.py").unlink()
    assert line_of(Session(folder).start(), LESSON).split(" ", 2)[2].startswith(LESSON)


def test_another_project_is_told_what_the_checkout_last_showed(
    note, repo, evlog, tmp_path, monkeypatch
):
    note(LESSON)
    commit(repo, "Simplify", quay="")
    evlog("update")
    monkeypatch.chdir(tmp_path)
    assert GONE in evlog("recall", "split_berth_ids", "--all-projects").out
    assert GONE in evlog("report", "--all-projects").out


def test_the_summary_and_the_vault_tell_a_revert(repo, session, evlog, home):
    s = session()
    s.prompt("Draw the seating chart")
    s.edit("chart.py")
    commit(repo, "Draw on a canvas", chart="x = 1\n")
    s.report_commit("Draw on a canvas")
    s.reply(f"Noted (decision): {CANVAS}")
    s.work()
    for is_reverted in (True, False):
        git(repo, "revert", "--no-edit", "HEAD")
        evlog("update")
        summary, vault = files_of(home)
        assert ("reverted" in summary) == ("reverted since" in vault) == is_reverted
        assert ("reverted" in line_of(summary, CANVAS)) == is_reverted
        daily = "".join(path.read_text() for path in Path(home.vault, "daily").glob("*.md"))
        for text in ("Draw on a canvas", "SVG lags"):
            assert ("reverted" in line_of(daily, text)) == is_reverted


def test_a_check_holds_no_text_that_a_purge_would_have_to_find(note, repo, evlog, home):
    note(LESSON)
    commit(repo, "Simplify", quay="")
    evlog("update")
    [check] = [e.record for e in Log(home).read(0) if e.record.type == "memory.checked"]
    assert b"berth" not in check.body


@pytest.fixture
def faulty_git(tmp_path, monkeypatch):
    """Within the block, git first does ``fault`` if its arguments match a shell pattern."""

    @contextmanager
    def install(pattern, fault="exit 128"):
        (shim := tmp_path / "broken" / "git").parent.mkdir(exist_ok=True)
        real = shutil.which("git")
        shim.write_text(f'#!/bin/sh\ncase "$*" in {pattern}) {fault};; esac\nexec {real} "$@"\n')
        shim.chmod(0o755)
        with monkeypatch.context() as patch:
            patch.setenv("PATH", f"{shim.parent}{os.pathsep}{os.environ['PATH']}")
            yield

    return install


@pytest.fixture
def replaced(note, repo, evlog):
    """A decision is replaced on the branch `canvas`, and main is checked out again."""
    note("The seating chart is drawn as SVG.", "decision")
    [old] = evlog("list", "--type", "decision", "--json").json
    git(repo, "switch", "-qc", "canvas")
    commit(repo, "Draw", chart="canvas = 1\nzoom = 2\nseats = 3\n")
    note(CANVAS, f"decision, replaces {old['id'][:8]}")
    git(repo, "switch", "-q", "main")


@pytest.mark.parametrize("pattern", ["*--verify*", "*merge-base*", "*--name-only*"])
def test_a_failed_question_about_a_branch_is_asked_again(replaced, session, faulty_git, pattern):
    with faulty_git(pattern):
        assert "not merged" not in session().start()
    assert "as SVG" in session().start()


def test_a_failed_comparison_does_not_make_a_squash_unmerged(replaced, repo, session, faulty_git):
    commit(repo, "Draw, as reviewed", chart="canvas = 1\nzoom = 2\nseats = 4\n")
    with faulty_git('*" diff -U0"*'):
        told = session().start()
    assert CANVAS in told and "as SVG" not in told


def test_the_time_for_questions_about_a_branch_is_limited_in_all(repo, faulty_git):
    commit(repo, "Start")
    with faulty_git("*", "sleep 0.4"):
        asking = Git(str(repo), 1.0, in_all=True)
        assert not [asking.commit_of("HEAD") for _ in range(3)][-1]


def test_a_failed_search_of_the_commit_records_nothing(note, repo, evlog, home, faulty_git):
    note(LESSON)
    (repo / "quay.py").write_text("")
    with faulty_git(f"*grep*{git(repo, 'rev-parse', 'HEAD').strip()}*"):
        evlog("update")
    assert GONE not in "".join(files_of(home))


def test_one_failure_of_git_loses_no_revert(note, repo, session, evlog, faulty_git):
    s = session()
    s.prompt("Draw the seating chart")
    commit(repo, "Draw on a canvas", chart="x = 1\n")
    s.report_commit("Draw on a canvas")
    s.reply(f"Noted (decision): {CANVAS}")
    s.work()
    git(repo, "revert", "--no-edit", "HEAD")
    with faulty_git("*--grep*"):
        evlog("update")
    evlog("update")
    assert "reverted" in line_of(session().start(), CANVAS)


def test_only_a_newer_commit_changes_a_check(note, repo, evlog, home, monkeypatch):
    note(LESSON)
    (repo / "quay.py").write_text("")
    evlog("update")
    assert GONE not in "".join(files_of(home))
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) + 60} +0000")
    commit(repo, "Simplify")
    evlog("update")
    git(repo, "reset", "-q", "--hard", "HEAD~")  # As on a machine that has not pulled.
    evlog("update")
    assert GONE in line_of(files_of(home)[0], LESSON)
