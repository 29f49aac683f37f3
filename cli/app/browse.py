"""Listing memories, and opening one. These only read, and never wait for a view."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from msgspec import Struct

from evlog.cli.app import times
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.hooks.injection.checkout import Checkout
from evlog.projections.graph import listing
from evlog.projections.graph.listing import Filter
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import TYPES, Memory, age
from evlog.projections.vault import layout

STATUSES = ("active", "done", "superseded", "forgotten")


class Listing(Struct, frozen=True):
    """Some memories of a list. ``next`` gives the page after this one, and is empty at the end."""

    memories: list[Memory]
    next: str


def check_types(kinds: Iterable[str]) -> tuple[str, ...]:
    """Return the types, or raise if one of them does not exist."""
    kinds = tuple(kinds)
    for kind in kinds:
        if kind not in TYPES:
            raise EvlogError(f"there is no type {kind[:40]!r}; choose from {', '.join(TYPES)}")
    return kinds


def make_filter(
    space: Workspace,
    *,
    everywhere: bool = False,
    types: Sequence[str] = (),
    status: str = "",
    client: str = "",
    since: str = "",
    until: str = "",
    file: str = "",
    tags: Sequence[str] = (),
) -> Filter:
    """Return the filter that a person's words mean, within what the caller may read."""
    if status and status not in STATUSES:
        raise EvlogError(f"there is no status {status[:40]!r}; choose from {', '.join(STATUSES)}")
    start, end = times.between(since, until, clock.now())
    return Filter(
        project=None if everywhere else space.project,
        namespaces=space.readable,
        types=check_types(types),
        status=status,
        client=client,
        since=start,
        until=end,
        file=_from_root(space, file) if file else "",
        tags=tuple(tags),
    )


def _from_root(space: Workspace, file: str) -> str:
    """Return a path as memories hold it: from the project's root, a folder with a final slash."""
    path = os.path.join(space.cwd, os.path.expanduser(file))
    if space.here and (os.path.isabs(file) or os.path.lexists(path)):
        folder, name = os.path.split(os.path.abspath(path))
        real = os.path.join(os.path.realpath(folder), name)
        root = os.path.realpath(space.here.root)
        if real == root:
            return ""
        if real.startswith(os.path.join(root, "")):
            relative = os.path.relpath(real, root).replace(os.sep, "/")
            return f"{relative}/" if os.path.isdir(real) else relative
    file = file.replace("\\", "/")
    return posixpath.normpath(file) + ("/" if file.endswith("/") else "")


def page(space: Workspace, wanted: Filter, limit: int = 50, after: str = "") -> Listing:
    """Return up to ``limit`` memories, newest first. ``after`` is an earlier page's ``next``."""
    with space.snapshot() as db:
        matching = listing.memories(db, wanted, after=_position(after) if after else None)
        found = list(islice(matching, limit + 1 if limit else None))
    if not limit or len(found) <= limit:
        return Listing(found, "")
    return Listing(found[:limit], "_".join(map(str, age(found[limit - 1]))))


def _position(text: str) -> listing.Position:
    try:
        time, order, name = text.split("_", 2)
        if max(abs(int(time)), abs(int(order))) < 1 << 62:
            return int(time), int(order), name
    except ValueError:
        pass
    raise EvlogError(f"{text[:60]!r} does not name a page; start again from the first")


def checkout(space: Workspace) -> Checkout | None:
    """Return the caller's work tree, unless another project was named."""
    return Checkout(space.home, space.here) if space.here else None


def checked(space: Workspace, found: Iterable[Memory]) -> Iterator[Memory]:
    """Yield the memories, each with those of its claims that are gone from the checkout."""
    here = checkout(space)
    for memory in found:
        yield here.checked(memory) if here and memory.project == space.project else memory


def caveats(space: Workspace, found: Sequence[Memory]) -> dict[str, list[str]]:
    """Return what must be said with each memory for it to be true in the caller's checkout."""
    with checking(space) as caveats_of:
        return {memory.id: caveats_of(memory) for memory in found}


@contextmanager
def checking(space: Workspace) -> Iterator[Callable[[Memory], list[str]]]:
    """Give what finds a memory's caveats. Of another project, only what the log holds is known."""
    here, own = checkout(space), space.project
    with space.snapshot() as db:
        yield lambda m: here.caveats(db, m) if here and m.project == own else checks.caveats(db, m)


def export(space: Workspace, everywhere: bool) -> Iterator[Memory]:
    """Yield the project's own memories and those of no project, or all, oldest first."""
    wanted = make_filter(space, everywhere=everywhere)
    with space.snapshot() as db:
        for memory in checked(space, listing.memories(db, wanted, oldest_first=True)):
            if everywhere or memory.project in (space.project, ""):
                yield memory


def latest(space: Workspace, kind: str, limit: int) -> list[Memory]:
    """Return the project's newest memories of one type that are in force."""
    project = space.project
    with space.snapshot() as db:
        return queries.latest(db, project, kind, limit, space.readable)


def known_projects(space: Workspace) -> dict[str, int]:
    """Return each project that has memories, with their number."""
    with space.snapshot() as db:
        return queries.projects(db)


def note_path(space: Workspace, memory: Memory) -> str:
    """Return the file in the vault that shows a memory."""
    return os.path.join(space.home.vault, layout.path_of(memory))
