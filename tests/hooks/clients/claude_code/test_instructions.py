"""What the client has loaded, in a session that has left the folder in which it began."""

from play import git

from evlog.eventlog.project import locate
from evlog.hooks import clients


def loaded(folder):
    return clients.get().loaded(locate(str(folder)), str(folder))


def test_a_repository_below_the_launch_folder_has_not_been_loaded(repo, monkeypatch):
    (repo / "CLAUDE.md").write_text("Of the shop.")
    (repo.parent / "CLAUDE.md").write_text("Of all projects.")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo.parent))
    assert loaded(repo) == "Of all projects."


def test_a_worktree_that_was_entered_does_not_count_on_the_main_trees_file(repo, monkeypatch):
    git(repo, "commit", "-qm", "Start", "--allow-empty")
    git(repo, "worktree", "add", "-q", ".claude/worktrees/taxes")
    (repo / "CLAUDE.md").write_text("Of the shop.")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    assert (loaded(repo), loaded(repo / ".claude/worktrees/taxes")) == ("Of the shop.", "")
