"""The repository of a worktree that was removed before evlog saw it. Only an import asks."""

import os
import re
from glob import escape, glob

from evlog.eventlog.git import files, run

_TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop", "dev")  # Any repository has these.


def repository_of(folder: str, branch: str) -> str:
    """Return the repository beside a folder that is gone, if it was plainly a worktree of that."""
    gone: list[str] = []
    while os.path.isabs(folder) and not os.path.exists(folder) and folder not in gone:
        gone.append(folder)
        folder = os.path.dirname(folder)
    if not gone:
        return ""
    # It stood beside its repository, or in a folder there, such as `api.worktrees`.
    names = {folder: os.path.basename(gone[-1]), os.path.dirname(folder): os.path.basename(folder)}
    found = [
        root
        for parent, name in names.items()
        for root in _repositories_in(parent)
        if _lists(root, gone) or _has_two_signs(root, name, gone, branch)
    ]
    return found[0] if len(found) == 1 else ""


def _repositories_in(folder: str) -> list[str]:
    found = glob(os.path.join(escape(folder), "*", ".git"))
    return [os.path.dirname(git) for git in found if os.path.isdir(git)]


def _lists(root: str, gone: list[str]) -> bool:
    """Say whether git still lists the worktree, as it does when the folder was only deleted."""
    links = glob(os.path.join(escape(root), ".git", "worktrees", "*", "gitdir"))
    return any(os.path.dirname(os.path.normpath(files.text(link))) in gone for link in links)


def _has_two_signs(root: str, name: str, gone: list[str], branch: str) -> bool:
    """Say whether two of three signs hold.

    The folder is named after the repository, it is named after the branch, and git has the branch.
    """
    if branch in _TRUNKS:
        return False
    after_repository = bool(re.match(rf"{re.escape(os.path.basename(root))}[-_.]", name))
    after_branch = any(path.endswith(branch.rpartition("/")[2]) for path in gone)
    if after_repository and after_branch:
        return True
    if not (after_repository or after_branch):
        return False
    return bool(run.ask(root, "for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"))
