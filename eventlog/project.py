"""Which project a folder belongs to. Every hook asks, so no process is started.

A project's key is its normalised remote, else the folder of its main work tree, else the folder
itself. So subfolders, worktrees and submodules share one key, and two folders with one name do not.
"""

import os

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog.git import config, files, refs, remotes
from evlog.eventlog.git.files import git_folder as git_folder


class Place(Struct, frozen=True):
    """A project as seen from one folder."""

    project: str
    root: str  # The top of this work tree.
    branch: str = ""
    git: str = ""  # The git common directory, if there is one.
    submodule: str = ""  # The top of the submodule that the folder lies in, if any.
    former: str = ""  # The key that the first release gave the folder, if that was another.

    @property
    def main(self) -> str:
        """The top of the main work tree."""
        return os.path.dirname(self.git) if os.path.basename(self.git) == ".git" else self.root

    def relative(self, path: str) -> str:
        """Return a path inside the work tree from its top, and any other path unchanged."""
        path, root = path.replace("\\", "/"), self.root.replace("\\", "/").rstrip("/") + "/"
        return without_worktree(path.removeprefix(root), keep_rest=True)

    def of_file(self, path: str) -> "Place":
        """Return the place of a file that is touched from here.

        In a folder that only holds repositories, that is the repository which the file is in.
        """
        if self.git or not path:
            return self
        found = locate(os.path.dirname(os.path.join(self.root, path)))
        return found if found.git and is_within(found.root, self.root) else self


def locate(cwd: str, launch: str = "") -> Place:
    """Return the place of ``cwd``, which need not exist. ``launch`` is where the session began."""
    user_home = os.path.expanduser("~")
    former = ""
    # Another system's path is not absolute here, and says nothing of this process's folder.
    for folder in map(os.path.realpath, filter(os.path.isabs, (cwd, launch))):
        place = _repository(folder, user_home)
        if place is None:
            continue
        if _holds_home(place.root, user_home) and not _is_tracked(place, folder):
            former = place.former or place.project  # Dotfiles, which this folder is no part of.
            continue
        return _outermost(place, user_home)
    root = launch or cwd
    if os.path.isabs(root) and os.path.exists(root):
        root = os.path.realpath(root)
    return Place(without_worktree(root.replace("\\", "/")), root, former=former)


def without_worktree(path: str, *, keep_rest: bool = False) -> str:
    """Map a path in a conventional worktree folder to the main work tree."""
    for marker in ("/.claude/worktrees/", "/.worktrees/"):
        top, found, rest = ("/" + path).partition(marker)
        if found:
            return f"{top}/{rest.partition('/')[2]}"[1:] if keep_rest else top[1:]
    return path


def name_of(project: str) -> str:
    """Return the short name by which people know a project."""
    return project.rstrip("/").rpartition("/")[2].removesuffix(".git") or project or "general"


def is_folder(project: str) -> bool:
    """Say whether a key is a folder's path, on this system or another."""
    return project.startswith("/") or project[1:3] == ":/"


def is_within(path: str, folder: str) -> bool:
    """Say whether a path is the folder or lies below it. No file is looked at."""
    path, folder = path.replace("\\", "/"), folder.replace("\\", "/")
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _repository(folder: str, user_home: str) -> Place | None:
    """Return the place of the nearest work tree at or above a folder."""
    while True:
        git = git_folder(folder)
        if head := files.text(git, "HEAD"):
            break
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    common = os.path.realpath(os.path.join(git, files.text(git, "commondir")))
    main = os.path.dirname(common) if os.path.basename(common) == ".git" else common
    key = former = ""
    if url := config.remote_url(files.text(common, "config")):
        key, former = remotes.key_of(url, common, user_home), remotes.literal_key(url)
    key, former = _absolute(key, main), _absolute(former, main)
    return Place(key, folder, refs.branch(git, head), common, "", "" if former == key else former)


def _absolute(key: str, main: str) -> str:
    if key.startswith("."):
        key = os.path.normpath(os.path.join(main, key))
    return (key or main).replace("\\", "/")


def _outermost(place: Place, user_home: str) -> Place:
    """Return the place of the repository that has this one as a submodule, or else this one."""
    folder = place.root
    while os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
        if not os.access(os.path.join(folder, ".gitmodules"), os.F_OK):
            continue
        path = os.path.relpath(place.root, folder).replace("\\", "/")
        if path not in config.submodule_paths(folder) or _holds_home(folder, user_home):
            break
        if outer := _repository(folder, user_home):
            former = place.former or place.project
            return replace(_outermost(outer, user_home), submodule=place.root, former=former)
    return place


def _holds_home(root: str, user_home: str) -> bool:
    try:
        return is_within(user_home, root) or os.path.samefile(user_home, root)
    except OSError:
        return False


def _is_tracked(place: Place, folder: str) -> bool:
    if folder == place.root:
        return True
    return files.tracks_folder(git_folder(place.root), os.path.relpath(folder, place.root))
