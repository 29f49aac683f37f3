"""Where a work tree keeps its git files."""

import os

from evlog.eventlog import disk


def content(*parts: str) -> bytes:
    """Return a file's bytes, or none if it cannot be read."""
    try:
        return disk.read(os.path.join(*parts)) or b""
    except (OSError, ValueError):
        return b""


def text(*parts: str) -> str:
    """Return a file's text without surrounding space, or none if it cannot be read."""
    return content(*parts).decode("utf-8", "replace").removeprefix("\ufeff").strip()


def git_folder(root: str) -> str:
    """Return where git keeps a work tree's own files."""
    git = os.path.join(root, ".git")
    link = text(git)
    return os.path.join(root, link.removeprefix("gitdir:").strip()) if link else git


def head_files(root: str) -> list[str]:
    """Return the index, and the files that change with the commit that is checked out."""
    git = git_folder(root)
    return [os.path.join(git, n) for n in ("index", "HEAD", "logs/HEAD", "reftable/tables.list")]


def may_be_sparse(root: str) -> bool:
    """Say whether a work tree has been set up to lack files that the code still has."""
    return bool(text(git_folder(root), "info", "sparse-checkout"))


def common_folder(root: str) -> str:
    """Return where git keeps what all the work trees of a repository share."""
    git = git_folder(root)
    return os.path.realpath(os.path.join(git, text(git, "commondir")))
