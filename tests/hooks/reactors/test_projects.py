"""Which project work belongs to."""

import os
import shutil

import pytest
from play import git, make_repo

from evlog.eventlog.project import locate

FACT = "Prices are integer cents"


def decide(session, cwd):
    s = session(cwd)
    s.start()
    s.say(f"Remember that {FACT.lower()}", "I will.")
    s.work()


def knows(session, cwd):
    return FACT.lower() in session(cwd).start()


def test_subfolders_and_worktrees_share_a_project_and_namesakes_do_not(session, repo, tmp_path):
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "worktree", "add", "-q", tmp_path / "tree", "-b", "tax")
    (repo / "src").mkdir()
    decide(session, tmp_path / "tree")
    shutil.rmtree(tmp_path / "tree")

    assert knows(session, repo / "src")
    assert not knows(session, make_repo(tmp_path / "other" / "shop"))


def test_clones_by_ssh_and_https_are_one_project_without_credentials(session, evlog, tmp_path):
    decide(session, make_repo(tmp_path / "a", "https://kim:hunter2@Git.example/team/shop.git"))
    assert knows(session, make_repo(tmp_path / "b", "git@git.example:team/shop"))
    assert {m["project"] for m in evlog("export", "--all").lines} == {"git.example/team/shop"}


@pytest.mark.parametrize("change", ["move", "remote", "both"])
def test_memory_follows_a_folder_that_moves_or_gains_a_remote(session, repo, tmp_path, change):
    (repo / ".git" / "description").write_text("As `git init` writes it.\n")
    decide(session, repo)
    if change != "remote":
        repo = repo.rename(tmp_path / "store front")
    if change != "move":
        git(repo, "remote", "add", "origin", "git@git.example:team/shop.git")
    assert knows(session, repo)


def test_a_new_folder_does_not_inherit_a_deleted_ones_memory(session, tmp_path):
    decide(session, old := make_repo(tmp_path / "old"))
    shutil.rmtree(old)
    assert not knows(session, make_repo(tmp_path / "new"))


def test_tasks_of_the_current_branch_come_first(session, repo):
    for branch in ("tax", "coupons"):
        git(repo, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
        git(repo, "commit", "-q", "--allow-empty", "-m", f"Begin {branch}")
        s = session()
        s.prompt(f"Plan the work on {branch}")
        s.task("1", f"Finish {branch}")
    git(repo, "symbolic-ref", "HEAD", "refs/heads/tax")
    told = session().start()
    assert told.index("Finish tax") < told.index("Finish coupons")


def test_preferences_hold_everywhere_and_decisions_do_not(session, evlog, tmp_path):
    evlog("remember", "I like short answers", "--type", "preference")
    evlog("remember", FACT, "--type", "decision")
    told = session(make_repo(tmp_path / "blog")).start()
    assert "I like short answers" in told and FACT not in told


def test_a_pause_holds_for_its_project_or_everywhere(session, evlog, tmp_path):
    blog = make_repo(tmp_path / "blog")

    def captured():
        before = len(evlog("tail", "--type", "prompt", "--json").lines)
        session().prompt("Explain the cart")
        session(blog).prompt("Explain the feed")
        return [
            line["body"]["text"][12:]
            for line in evlog("tail", "--type", "prompt", "--json").lines[before:]
        ]

    evlog("pause")
    assert captured() == ["feed"] and evlog("status", "--json").json["paused"]
    evlog("pause", "--all")
    assert captured() == [] and "resume --all" in evlog("resume", fails=True).err
    evlog("resume", "--all")
    assert captured() == ["cart", "feed"]


@pytest.mark.parametrize("cwd", ["experiments/one", "C:\\Users\\dev\\blog"])
@pytest.mark.skipif(os.name == "nt", reason="the second path is absolute there")
def test_a_folder_of_another_system_is_not_taken_for_this_repository(repo, cwd):
    assert locate(cwd).project == cwd.replace("\\", "/")


def test_a_session_that_steps_into_a_submodule_stays_in_its_project(session, repo, tmp_path):
    library = make_repo(tmp_path / "tides")
    git(library, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "tides")
    decide(session, repo / "tides")
    assert knows(session, repo) and not knows(session, library)


def test_the_summary_file_follows_a_new_remote(evlog, repo):
    git(repo, "remote", "add", "origin", "https://git.example/kits/starter.git")
    evlog("update-claude-md")
    git(repo, "remote", "set-url", "origin", "https://git.example/me/shop.git")
    evlog("remember", FACT, "--type", "decision")
    assert FACT in (repo / "CLAUDE.md").read_text()


def test_a_turn_begun_in_the_folder_above_belongs_to_the_repository_it_edits(session, repo):
    s = session(repo.parent)
    s.prompt("In the shop, add a night tariff to the fare table")
    s.edit("shop/fare.py")
    s.reply("The night tariff is in fare.py.")
    s.work()
    assert "night tariff" in session(repo).start()
