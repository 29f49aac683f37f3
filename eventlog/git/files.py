"""Where a work tree keeps its git files, and which folders it tracks."""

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


def tracks_folder(git: str, folder: str) -> bool:
    """Say whether the index lists a file below ``folder``, a path from the top of the work tree.

    An index of version 4 shortens its paths, so most of its folders are not found.
    """
    index = content(git, "index")
    prefix = os.fsencode(folder.replace("\\", "/") + "/")
    start = index.find(prefix)
    while start > 0:
        # A whole path follows two bytes of flags that hold its length, and ends with a zero.
        length = int.from_bytes(index[start - 2 : start], "big") & 0xFFF
        if index.find(b"\0", start) == start + length:
            return True
        start = index.find(prefix, start + 1)
    return False
