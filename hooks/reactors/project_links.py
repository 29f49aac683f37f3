"""Makes a folder's memory follow it when its key changes, as far as that is certain.

A new remote may be a renamed repository or a clone that has left its starter, and nothing tells
the two apart. In both the work done in this folder goes with it, so only that is moved. The old key
stays free for other clones.
"""

import os

from evlog.eventlog import disk, events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place, is_within, locate
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.redact import START
from evlog.hooks import clients
from evlog.hooks.reactors import project_folders, upgrade
from evlog.hooks.reactors.project_folders import SeenFolder
from evlog.projections.memory import projects


def follow(log: Log, place: Place) -> None:
    """Append what makes the memory follow, if the place's key or folder has changed."""
    if place.former:
        upgrade.follow_former_key(log, place)
    _follow_folder(log, place, with_clones=True)


def _follow_folder(log: Log, place: Place, *, with_clones: bool) -> None:
    home = log.home
    folder = project_folders.of_folder(place.main)
    repository = project_folders.of_repository(place.git) if place.git else ""
    now = SeenFolder(place.project, place.main, project_folders.of_folder(place.git))
    stored = {name: project_folders.read(home, name) for name in (folder, repository) if name}
    changed = {name: seen for name, seen in stored.items() if seen != now}
    if not changed:
        return
    if with_clones:
        for clone in _clones_that_left(home, place):
            _follow_folder(log, clone, with_clones=False)
    before = changed.get(repository)
    if before and _is_copy(before, now, repository):
        del changed[repository]
        before = None
    seen = changed.get(folder)
    if seen and _is_same_repository(seen, now, is_new=repository in changed and before is None):
        before = seen
    if before:
        log.append([*_moves(home, place, before), *_summary_files(home, place, before)])
    for name in changed:
        project_folders.write(home, name, now)


def _clones_that_left(home: Home, place: Place) -> set[Place]:
    """Return the other folders that had this key when last seen, and have another now."""
    roots = {seen.root for seen in project_folders.known(home) if seen.project == place.project}
    places = {locate(root) for root in roots - {place.main} if os.path.isdir(root)}
    return {other for other in places if other.project != place.project}


def _is_copy(before: SeenFolder, now: SeenFolder, repository: str) -> bool:
    """Say whether the repository that had this fingerprint is still where it was."""
    original = project_folders.of_repository(os.path.join(before.root, ".git"))
    return before.root != now.root and original == repository


def _is_same_repository(before: SeenFolder, now: SeenFolder, *, is_new: bool) -> bool:
    """Say whether a folder holds what it held. It may have been emptied for another clone."""
    if before.repository:
        return before.repository == now.repository
    return before.project == before.root.replace("\\", "/") or not is_new


def _moves(home: Home, place: Place, before: SeenFolder) -> list[Record]:
    """Return the records that hand the folder's past work to its new key."""
    old = before.project
    if old in (place.project, place.former):
        return []
    joined = project_folders.canonical(home, old)
    if joined == project_folders.canonical(home, place.project):
        return []
    own = {place.main, place.root, before.root}
    shared = joined != old or any(
        seen.project == old and seen.root not in own for seen in project_folders.known(home)
    )
    used = project_folders.query(home, lambda db: projects.folders_of(db, joined), set[str]())
    for folder in used:
        if any(is_within(folder, root) for root in own):
            continue
        if not os.path.isdir(folder):
            shared = shared or bool(home.settings.sync.remote)  # Perhaps another machine's clone.
        elif place.git and locate(folder).git == place.git:
            own.add(folder)  # A linked worktree, or a path through a symbolic link.
        else:
            shared = True
    folders = tuple(sorted(own)) if shared else ()
    recorder = Recorder(home)
    return [
        recorder.record(events.ProjectMoved(key, folders), project=place.project)
        for key in sorted({old, joined})
    ]


def _summary_files(home: Home, place: Place, before: SeenFolder) -> list[Record]:
    """Return the records that keep a moved folder's summary block up to date."""
    if before.root == place.main:
        return []
    names = {file.path for client in clients.every() for file in client.summary_files}
    paths = (os.path.join(place.main, name) for name in sorted(names))
    return [
        Recorder(home).record(events.SummaryPlaced(path), project=place.project)
        for path in paths
        if START.encode() in (disk.read(path) or b"")
    ]
