"""The summary enters a project only on request, and then never reaches a commit."""

import os
import shutil
from pathlib import Path

import pytest
from play import files_holding, git, make_repo
from vaults import run_read_only

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.projections.summary.projector import path_of

PRIVATE = "Halvorsen"
RULE = ".claude/rules/evlog.md"


@pytest.fixture
def start(evlog):
    def run(fails=False):
        evlog("update-claude-md", fails=fails)
        evlog("remember", f"The {PRIVATE} contract is priced below cost", "--type", "decision")

    return run


def commit_all(repo):
    """Commit whatever git would, and return the text of that commit."""
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Work")
    return git(repo, "archive", "HEAD")


def blocks(repo):
    return [path.relative_to(repo).as_posix() for path in files_holding(repo, PRIVATE)]


def test_by_default_the_summary_is_in_the_home_and_replay_rebuilds_it(repo, evlog, home, session):
    evlog("init", "--yes")
    memory = evlog("remember", f"{PRIVATE} pays late", "--type", "decision", "--json").json
    file = Path(path_of(home, memory["project"]))
    written = file.read_text()
    assert blocks(repo) == [] and PRIVATE in written and session().start().count(PRIVATE) == 1
    file.write_text("Damaged")
    evlog("replay")
    assert file.read_text() == written
    evlog("forget", memory["id"])
    assert not file.parent.exists()


def test_a_file_that_evlog_makes_is_excluded_until_it_is_removed(repo, start, evlog):
    start()
    assert blocks(repo) == ["CLAUDE.md"] and PRIVATE not in commit_all(repo)
    evlog("uninstall")
    (repo / "CLAUDE.md").write_text("Use tabs.\n")
    assert "Use tabs." in commit_all(repo)


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
@pytest.mark.parametrize("tracked", [True, False])
def test_the_users_instructions_are_neither_written_nor_turned_off(repo, start, name, tracked):
    (repo / name).write_text("Use tabs.\n")
    if tracked:
        commit_all(repo)
    start()
    assert [path.name for path in repo.glob("*.md")] == [name] and blocks(repo) == [RULE]
    assert (repo / name).read_text() == "Use tabs.\n" and PRIVATE not in commit_all(repo)


@pytest.mark.parametrize("healer", ["update", "remember", "worker"])
def test_a_file_that_evlog_made_is_the_users_once_they_write_in_it(
    repo, start, evlog, session, healer, monkeypatch
):
    start()
    file = repo / "CLAUDE.md"
    file.write_text(file.read_text() + "\nUse tabs.\n")
    monkeypatch.chdir(repo.parent)
    if healer == "worker":
        talk = session()
        talk.say("Why is the export slow?", "It sorts in Python.")
        talk.work()
    else:
        evlog(*{"update": ["update"], "remember": ["remember", "Anything"]}[healer])
    committed = commit_all(repo)
    assert "Use tabs." in committed and PRIVATE not in committed and blocks(repo) == []


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_instructions_that_a_teammate_adds_later_are_left_whole(repo, start, evlog, tmp_path, name):
    commit_all(repo)
    start()
    git(tmp_path, "clone", "-q", "--template=", repo, theirs := tmp_path / "theirs")
    (theirs / name).write_text("Use tabs.\n")
    commit_all(theirs)
    git(repo, "pull", "-q", theirs, "main")
    evlog("remember", "Prices are integer cents", "--type", "decision")
    assert [path.name for path in repo.glob("*.md")] == [name] and blocks(repo) == []
    assert git(repo, "status", "--porcelain") == ""


def test_a_file_that_the_user_ignores_keeps_their_bytes_until_git_would_take_it(repo, start, evlog):
    file, original = repo / "CLAUDE.md", "\ufeff# Shop\r\n\r\nUse tabs. Café.\r\n".encode()
    file.write_bytes(original)
    (repo / ".gitignore").write_text("CLAUDE.md\n")
    start()
    written, stamp = file.read_bytes(), file.stat().st_mtime_ns
    assert written.startswith(original) and blocks(repo) == ["CLAUDE.md"]
    assert written.count(b"\n") == written.count(b"\r\n")
    evlog("replay")
    assert file.stat().st_mtime_ns == stamp
    (repo / ".gitignore").unlink()
    evlog("update")
    assert file.read_bytes() == original and blocks(repo) == []


def test_a_rule_that_overrides_the_exclusion_is_heeded(repo, start):
    (repo / ".gitignore").write_text("!/CLAUDE.md\n")
    start()
    assert blocks(repo) == [RULE] and PRIVATE not in commit_all(repo)


def test_nothing_is_written_through_a_link(repo, start, session, tmp_path):
    dotfiles = make_repo(tmp_path / "dotfiles")
    (repo / ".claude").mkdir()
    (repo / ".claude" / "rules").symlink_to(dotfiles)
    (repo / "AGENTS.md").write_text("Use tabs.\n")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    start(fails=True)
    assert blocks(repo) == blocks(dotfiles) == [] and (repo / "CLAUDE.md").is_symlink()
    assert PRIVATE in session().start()


@pytest.mark.parametrize("doubt", ["another owner", "no git", "mercurial"])
def test_in_doubt_nothing_is_written_and_the_briefing_tells_it(
    repo, start, session, monkeypatch, doubt
):
    if doubt == "another owner":
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    elif doubt == "no git":
        monkeypatch.setenv("PATH", str(repo))
    else:
        (repo / ".git").rename(repo / ".hg")
    start(fails=True)
    assert blocks(repo) == [] and PRIVATE in session().start()


def test_a_folder_that_becomes_a_repository_excludes_its_block(repo, start, evlog):
    shutil.rmtree(repo / ".git")
    start()
    git(repo, "init", "-q")
    evlog("update")
    assert blocks(repo) == ["CLAUDE.md"] and PRIVATE not in commit_all(repo)


def test_work_trees_that_share_the_exclusion_lose_the_block_together(
    repo, start, evlog, tmp_path, monkeypatch
):
    commit_all(repo)
    start()
    git(repo, "worktree", "add", "-q", second := tmp_path / "second")
    monkeypatch.chdir(second)
    evlog("update-claude-md")
    (second / "CLAUDE.md").write_text((second / "CLAUDE.md").read_text() + "Use tabs.\n")
    evlog("update")
    assert blocks(repo) == blocks(second) == []
    assert "Use tabs." in commit_all(second) and PRIVATE not in commit_all(repo)


def test_a_named_file_is_used_only_if_it_can_be_kept_out_of_git(repo, evlog):
    evlog("remember", f"{PRIVATE} pays late", "--type", "decision")
    (repo / "README.md").write_text("# Shop\n")
    assert "could be committed" in evlog("init", "--yes", "--summary-file", "README.md").err
    assert blocks(repo) == []
    assert "npm pack" in evlog("init", "--yes", "--summary-file", "docs/[my] memory.md").err
    assert blocks(repo) == ["docs/[my] memory.md"] and PRIVATE not in commit_all(repo)


@pytest.mark.parametrize("own", ["Use tabs.\n", ""])
def test_an_upgrade_takes_out_a_block_that_nobody_asked_for(repo, evlog, own):
    file, space, excluded = repo / "CLAUDE.md", Workspace(), repo / ".git/info/exclude"
    block = f"<!-- evlog:start -->\n- {PRIVATE}\n<!-- evlog:end -->\n"
    file.write_text(f"{own}\n{block}" if own else block)
    excluded.parent.mkdir()
    excluded.write_text("*.log\n# evlog\n/CLAUDE.md\n")
    placed = events.SummaryPlaced(str(file))
    space.append([space.recorder.record(placed, project=space.project)])
    evlog("update")
    assert (file.read_text() if file.exists() else "") == own and excluded.read_text() == "*.log\n"


@pytest.mark.skipif(os.name != "posix", reason="needs mounts")
def test_a_read_only_project_stops_no_other_and_a_purge_names_it(
    repo, start, tmp_path, monkeypatch
):
    start()
    monkeypatch.chdir(blog := make_repo(tmp_path / "blog"))
    start()
    said = run_read_only(repo, "purge", "--matching", PRIVATE, "--yes").err
    assert "Erased" not in said and str(repo / "CLAUDE.md") in said
    assert blocks(blog) == []


def test_the_block_comes_back_when_git_answers_again(repo, start, evlog, monkeypatch):
    start()
    with monkeypatch.context() as patch:
        patch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        evlog("remember", "Prices are integer cents", "--type", "decision")
    assert blocks(repo) == []
    evlog("update")
    assert blocks(repo) == ["CLAUDE.md"] and PRIVATE not in commit_all(repo)
