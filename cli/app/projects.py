"""Listing, merging and splitting projects, and finding those that need one or the other."""

import os
import shlex
import sqlite3
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from evlog.cli.app import names, projects_split
from evlog.cli.app.workspace import Workspace
from evlog.cli.text import count
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import is_folder, locate, name_of
from evlog.hooks.reactors import project_folders, upgrade
from evlog.projections.memory import projects, queries

_FILES_FOR_A_MATCH = 3


class Project(Struct, frozen=True):
    """A project as the user is shown it."""

    key: str
    name: str
    memories: int
    last_active: str | None  # In ISO 8601.
    current: bool
    merged: tuple[str, ...]  # The other keys that name it.
    folders: tuple[str, ...]  # Where it has been seen on this machine, and still is.


class Merged(Struct, frozen=True):
    """The result of a merge. Splitting ``key`` undoes it."""

    key: str
    into: str
    memories: int


class Suggestion(Struct, frozen=True):
    """A merge or a split that seems due, and the sentences that say why."""

    action: Literal["merge", "split"]
    keys: tuple[str, ...]  # As the action takes them.
    reason: str

    @property
    def command(self) -> str:
        """The command that does it."""
        return shlex.join(["evlog", "projects", self.action, *self.keys])


class Holdings(Struct, frozen=True):
    """A project's records: all under ``keys``, and ``records`` under keys that it shares."""

    keys: tuple[str, ...]
    records: tuple[str, ...]


def listing(space: Workspace) -> list[Project]:
    """Return the projects that have memories, the most recently active first."""
    current = space.project
    with space.snapshot() as db:
        joins = projects.load(db)
        sizes = {key: size for key, size in queries.projects(db).items() if key}
        times = {key: projects.last_active(db, key) for key in sizes}
    folders = _folders(space, joins)
    return [
        Project(
            key,
            name_of(key),
            sizes[key],
            clock.local_iso(times[key]) if times[key] else None,
            key == current,
            tuple(other for other in joins.keys_of(key) if other != key),
            tuple(sorted(folders.get(key, ()))),
        )
        for key in sorted(sizes, key=lambda key: (-times[key], key))
    ]


def merge(space: Workspace, source: str, into: str = "") -> Merged:
    """Join one project to another, by default the current one."""
    space.require("widen")
    current = space.project
    with space.graph() as db:
        old = queries.canonical(db, _find(space, db, source, other_than="" if into else current))
        new = queries.canonical(db, _find(space, db, into, other_than=old)) if into else current
        size = queries.projects(db).get(old, 0)
    if old == new:
        raise EvlogError(f"{source} is part of {new} already; `evlog projects` lists the others")
    space.write(space.recorder.record(events.ProjectLinked(old, stated=True), project=new))
    return Merged(old, new, size)


def split(space: Workspace, name: str) -> list[Project]:
    """Undo what joined a key to another project. Return the projects that result."""
    space.require("administer")
    with space.graph() as db:
        joins = projects.load(db)
        key = _find(space, db, name, joined_first=True)
    undone = projects_split.joins_to_undo(joins, key)
    changes = projects_split.changes(space.log, joins, undone)
    records = [space.recorder.record(event, project=project) for project, event in changes]
    moves = [
        join for record in records if (join := projects.join_of(record, events.decode(record)))
    ]
    after = projects.Joins([*(join for join in joins.all if join not in undone), *moves])
    since = min(join.time for join in undone)
    with space.graph() as db:
        changes = projects_split.corrections(space.log, db, after, joins.canonical(key), since)
    space.write(*records, *(space.recorder.record(event, project=side) for side, event in changes))
    with space.graph() as db:
        sides = {queries.canonical(db, end) for join in undone for end in (join.old, join.new)}
    return [project for project in listing(space) if project.key in sides]


def suggestions(space: Workspace) -> list[Suggestion]:
    """Return every merge and split that seems due. evlog never makes one by itself."""
    found = stranded(space)
    with space.snapshot() as db:
        starters = upgrade.starters(projects.load(db))
    for key, clones in sorted(starters.items()):  # The first release joined these.
        reason = f"{' and '.join(sorted(clones))} share one memory, as each was cloned from {key}."
        found.append(Suggestion("split", (key,), reason))
    return found


def stranded(space: Workspace) -> list[Suggestion]:
    """Return a merge for each folder that has moved or gone, if its project can be guessed."""
    with space.snapshot() as db:
        sizes = queries.projects(db)
        gone = [key for key in sizes if is_folder(key) and not os.path.isdir(key)]
        if not gone:
            return []
        folders = _folders(space, projects.load(db))
        candidates = {key: folders.get(key, set()) for key in {*sizes, *folders} - {"", *gone}}
        refused = {(join.old, join.new) for join in projects.undone(db)}
        found = []
        for key in gone:
            likely, same = _likely(key, projects.files_of(db, key), candidates)
            if likely and (key, likely) not in refused:
                reason = (
                    f"The folder {key} is gone, and has {count(sizes[key], 'memory', 'memories')}. "
                    f"It may now be {likely}, which has the same {same}."
                )
                found.append(Suggestion("merge", (key, likely), reason))
    return found


def holdings(space: Workspace, name: str) -> Holdings:
    """Return what is stored for a project, even if none of it is a memory now."""
    with space.graph() as db:
        joins = projects.load(db)
        owners: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for record, folder in projects_split.with_folders(space.log):
            owner = joins.project_of(record.project, record.time, folder)
            owners[record.project][owner].append(record.id)
        stored = frozenset(owner for under_key in owners.values() for owner in under_key)
        project = joins.canonical(_find(space, db, name, also=stored))
    held = {key: owners[key] for key in owners if project in owners[key]}
    shared = {key for key in held if len(held[key]) > 1}
    unused = [key for key in joins.keys_of(project) if key not in owners]
    records = [record for key in sorted(shared) for record in held[key][project]]
    return Holdings(tuple(sorted({*held, *unused} - shared)), tuple(records))


def _find(
    space: Workspace,
    db: sqlite3.Connection,
    name: str,
    *,
    other_than: str = "",
    joined_first: bool = False,
    also: frozenset[str] = frozenset(),
) -> str:
    """Return the key that a key, a short name or a folder means.

    Of several with one short name, the project ``other_than`` is not meant. With ``joined_first``
    a key that was joined to another project is.
    """
    keys = names.project_keys(db, name, space.cwd, [space.place.project, *also])
    joins = projects.load(db)
    if joined_first:
        keys = [key for key in keys if any(join.old == key for join in joins.all)] or keys
    elif len(keys) > 1:
        present = {joins.canonical(key) for key in keys}
        in_use = present & {*queries.projects(db), *also, joins.canonical(space.place.project)}
        keys = sorted(in_use - {other_than} or in_use)
    return names.one_project(name, keys)


def _folders(space: Workspace, joins: projects.Joins) -> dict[str, set[str]]:
    """Return each project's folders on this machine."""
    roots = {seen.root for seen in project_folders.known(space.home)} | {space.place.main}
    found: defaultdict[str, set[str]] = defaultdict(set)
    for root in filter(os.path.isdir, roots):
        found[joins.canonical(locate(root).project)].add(root)
    return dict(found)


def _likely(gone: str, files: set[str], candidates: dict[str, set[str]]) -> tuple[str, str]:
    """Return the one project with the gone folder's files or its name, and which it was."""
    # A file at the top, such as README.md, is in nearly every project.
    nested = [path for path in files if "/" in path and not is_folder(path)]
    with_files, with_name = [], []
    for key, roots in candidates.items():
        known_as = [name_of(key), *map(os.path.basename, roots)]
        if name_of(gone).lower() in map(str.lower, known_as):
            with_name.append(key)
        for root in roots:
            present = sum(os.path.isfile(os.path.join(root, path)) for path in nested)
            if present >= max(_FILES_FOR_A_MATCH, len(nested) / 2):
                with_files.append(key)
                break
    both = [key for key in with_name if key in with_files]
    for matches, same in ((both, "name and files"), (with_name, "name"), (with_files, "files")):
        if len(matches) == 1:
            return matches[0], same
    return "", ""
