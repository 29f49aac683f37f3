"""A milestone is a commit that was really made in this project."""

import os
import shutil
import subprocess

import pytest
from play import git

from evlog.eventlog.project import Place
from evlog.hooks.capture.shell import ShellRun, event_of


@pytest.fixture
def run(session, repo):
    """Run a command in a repository that has a staged file, and report it as a client would."""
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    (repo / "tax.py").write_text("RATE = 4\n")
    git(repo, "add", "tax.py")
    talk = session()
    talk.prompt("Add the tax and commit it")

    def really(command):
        done = subprocess.run(["sh", "-c", f"exec 2>&1; {command}"], capture_output=True, text=True)
        talk.bash(command, done.stdout, failed=bool(done.returncode))

    return really


def milestones(evlog):
    evlog("update")
    found = evlog("export", "--all").lines
    return [m for m in found if m["type"] == "milestone" and m["status"] == "active"]


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Add tax' -m Why.",
        "git commit -qm 'Add tax' -m Why. | tail -1",
        "git commit -qm 'Add tax' -m Why. && git push",
        "git commit -qm 'Add tax' -m Why. && git checkout -q --detach HEAD~",
        "printf 'Add tax\\n\\nWhy.' > ../message && git commit -q -F ../message",
        "../bin/proxy git commit -m 'Add tax' -m Why.",
        "../bin/release",
        'here=$PWD; cd "$here" && git commit -qm "Add tax" -m Why.',
        "git config core.logAllRefUpdates false; rm -r .git/logs; git commit -qm 'Add tax' -m Why.",
    ],
)
def test_the_repository_gives_a_commits_message_hash_and_files(run, evlog, repo, command):
    script(repo.parent / "bin" / "proxy", '"$@" > /dev/null && echo ok')
    script(repo.parent / "bin" / "release", "git commit -m 'Add tax' -m Why.")
    run(command)
    name = git(repo, "rev-parse", "--short=7", "main").strip()
    found = [(m["text"], m["files"]) for m in milestones(evlog)]
    assert found == [(f"Add tax\n\nWhy.\n\nCommit {name}", ["tax.py"])]


@pytest.mark.parametrize("rest", ["", " 2>&1 | tail -5", "; echo done", " || true"])
def test_a_refused_commit_is_none(run, evlog, repo, rest):
    hook = "echo '[main (root-commit) 1a2b3c4] Made by a test'; exit 1"
    script(repo / ".git" / "hooks" / "pre-commit", hook)
    run(f"git commit -m 'Add tax'{rest}")
    assert milestones(evlog) == []


@pytest.mark.parametrize(
    "command", ["git commit -F missing.txt | tail", "git config hooks.tool pre-commit"]
)
def test_a_commit_from_just_before_is_not_taken_for_a_commands_own(run, evlog, command):
    run(command)
    assert milestones(evlog) == []


@pytest.mark.parametrize(
    "command",
    [
        "git init -q ../try && cd ../try && git commit --allow-empty -m 'Try it'",
        "git init -q try && git -C try commit -q --allow-empty -m 'Try it'",
        'd=../try; git init -q $d; cd "$d" && git commit --allow-empty -m "Try it"',
    ],
)
def test_a_commit_in_a_scratch_repository_is_not_the_projects(run, evlog, command):
    run(command)
    assert milestones(evlog) == []


def test_a_commit_in_another_work_tree_counts_with_its_branch(run, evlog, repo):
    git(repo, "worktree", "add", "-q", "-b", "fees", "../fees")
    run("cd ../fees && git commit -q --allow-empty -m 'Add fees'")
    assert [(m["title"], m["branch"]) for m in milestones(evlog)] == [("Add fees", "fees")]


def test_an_amended_commit_gives_way_and_a_repeated_one_adds_nothing(run, evlog):
    run("git commit -qm 'Add txa'")
    run("git commit -q --amend -m 'Add tax'")
    run("git commit -qm 'Add tax' | tail -1")
    assert [m["title"] for m in milestones(evlog)] == ["Add tax"]


def test_amending_only_the_files_leaves_one_milestone(run, evlog, repo):
    run("git commit -qm 'Add tax'")
    run("echo 'FEE = 1' > fee.py && git add fee.py && git commit -q --amend --no-edit")
    evlog("update")
    found = [m["files"] for m in evlog("export", "--all").lines if m["type"] == "milestone"]
    assert found == [["fee.py", "tax.py"]]


def test_a_reftable_repository_is_asked_too(run, evlog, repo):
    if subprocess.run(["git", "refs", "migrate", "--ref-format=reftable"]).returncode:
        pytest.skip("this git cannot convert a repository to reftable")
    run("git commit -qm 'Add tax' | tail -1")
    assert [(m["title"], m["branch"]) for m in milestones(evlog)] == [("Add tax", "main")]


@pytest.mark.skipif(not shutil.which("jj"), reason="jj is not installed")
def test_a_commit_made_with_jj_counts_once(run, evlog, monkeypatch):
    monkeypatch.setenv("JJ_USER", "Dev")
    monkeypatch.setenv("JJ_EMAIL", os.environ["GIT_AUTHOR_EMAIL"])
    run("jj git init --colocate")
    run("jj describe -m 'Add txa'")
    run("jj commit -m 'Add tax' | tail -1")
    assert [(m["title"], m["files"]) for m in milestones(evlog)] == [("Add tax", ["tax.py"])]


LINE = "[main 1a2b3c4] Add tax\n 1 file changed"


@pytest.mark.parametrize(
    ("command", "output", "status", "hashes"),
    [
        ("git commit -m 'Add tax' && git push", LINE, 1, ["1a2b3c4"]),
        ("cd /old/shop/api && git commit -m 'Add tax'", LINE, 0, ["1a2b3c4"]),
        ("git -C /old/shop/.worktrees/1 commit -m 'Add tax'", LINE, 0, ["1a2b3c4"]),
        ("git commit -qm 'Add tax'; git log --oneline -1", "1a2b3c4 Add tax", 0, ["1a2b3c4"]),
        ("rtk git commit -m 'Add tax'", "ok", 0, [""]),
        ("jj commit -m 'Add tax'", "Working copy now at: kx", 0, [""]),
        ("git commit -qm 'Add tax' | tail", "ruff...Failed", 0, []),
        ("git commit --dry-run -m 'Add tax'", "", 0, []),
        ("cd /tmp/try && git commit -m 'Add tax'", LINE, 0, []),
        ("cd ../other && git commit -m 'Add tax'", LINE, 0, []),
        ("./scripts/make-test-repo.sh", LINE, 0, []),
        ("grep -r 'git commit' docs", LINE, 0, []),
    ],
)
def test_an_imported_command_has_only_its_output_and_status(command, output, status, hashes):
    place = Place("/old/shop", "/old/shop")
    event = event_of(ShellRun(command, output, status), place, 0, str, live=False)
    assert [(c.message, c.hash) for c in event.commits] == [("Add tax", name) for name in hashes]


def test_a_commit_does_not_name_an_excluded_file(run, evlog, repo):
    evlog("config", "exclude", '["payroll"]')
    (repo / "payroll").mkdir()
    (repo / "payroll" / "rates.py").write_text("")
    run("git add -A && git commit -qm 'Add tax'")
    assert [m["files"] for m in milestones(evlog)] == [["tax.py"]]
