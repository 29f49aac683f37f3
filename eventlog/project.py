"""Which project a folder belongs to, read from git's files without starting git.

A project's key is its normalised remote, else the folder of its main work tree, else the folder
itself. So subfolders and worktrees share one key, and two folders with one name do not.
"""

import os

from msgspec import Struct

from evlog.eventlog import disk


class Place(Struct, frozen=True):
    """A project as seen from one folder."""

    project: str
    root: str  # The top of this work tree.
    branch: str = ""
    git: str = ""  # The git common directory, if there is one.

    @property
    def main(self) -> str:
        """The top of the main work tree."""
        return os.path.dirname(self.git) if os.path.basename(self.git) == ".git" else self.root

    def relative(self, path: str) -> str:
        """Return a path inside the work tree from its top, and any other path unchanged."""
        path, root = path.replace("\\", "/"), self.root.replace("\\", "/").rstrip("/") + "/"
        return without_worktree(path.removeprefix(root), keep_rest=True)


def locate(cwd: str, launch: str = "") -> Place:
    """Return the place of ``cwd``, which need not exist. ``launch`` is where the session began."""
    # Another system's path is not absolute here, and says nothing of this process's folder.
    for folder in filter(os.path.isabs, (cwd, launch)):
        if place := _repository(os.path.realpath(folder)):
            return place
    root = launch or cwd
    root = os.path.realpath(root) if os.path.isabs(root) and os.path.exists(root) else root
    return Place(without_worktree(root.replace("\\", "/")), root)


def without_worktree(path: str, *, keep_rest: bool = False) -> str:
    """Map a path in a conventional worktree folder to the main work tree."""
    for marker in ("/.claude/worktrees/", "/.worktrees/"):
        top, found, rest = ("/" + path).partition(marker)
        if found:
            return f"{top}/{rest.partition('/')[2]}"[1:] if keep_rest else top[1:]
    return path


def normalise_remote(url: str) -> str:
    """Return ``host/path`` in lower case, the same for SSH and HTTPS, without credentials."""
    scheme, found, rest = url.partition("://")
    if found and scheme != "file":
        host, _, path = rest.partition("/")
        if "@" in path and ":" in host and not host.rpartition(":")[2].isdigit():
            host, _, path = rest.rpartition("@")[2].partition("/")  # A password with a slash.
        host = host.rpartition("@")[2].partition(":")[0]
    elif not found and url.find(":") > 1 and "/" not in url.partition(":")[0]:
        host, _, path = url.partition(":")
        host = host.rpartition("@")[2]
    else:
        return (rest or url).replace("\\", "/").rstrip("/").removesuffix("/.git")
    path = path.partition("?")[0].strip("/").removesuffix(".git")
    return f"{host.removeprefix('ssh.')}/{path}".lower()


def name_of(project: str) -> str:
    """Return the short name by which people know a project."""
    return project.rstrip("/").rpartition("/")[2].removesuffix(".git") or project or "general"


def _text(*parts: str) -> str:
    try:
        return (disk.read(os.path.join(*parts)) or b"").decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""


def git_folder(root: str) -> str:
    """Return where git keeps a work tree's own files."""
    git = os.path.join(root, ".git")
    return os.path.join(root, link.removeprefix("gitdir:").strip()) if (link := _text(git)) else git


def _repository(folder: str) -> Place | None:
    while True:
        git = git_folder(folder)
        if head := _text(git, "HEAD"):
            break
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    common = os.path.realpath(os.path.join(git, _text(git, "commondir")))
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    remote = normalise_remote(_remote(_text(common, "config")))
    if remote.startswith("."):
        remote = os.path.normpath(os.path.join(main, remote))
    branch = head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else ""
    return Place((remote or main).replace("\\", "/"), folder, branch, common)


def _remote(config: str) -> str:
    """Return the URL of ``origin``, else of the first remote."""
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, config.splitlines()):
        key, _, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif section.startswith("[remote ") and key.strip().lower() == "url":
            urls.setdefault(section, value.strip().strip('"'))
    return urls.get('[remote "origin"]') or next(iter(urls.values()), "")
