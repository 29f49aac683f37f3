"""What can be done with memories. A command and its MCP tool call the same function here."""

import os
import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import Place
from evlog.eventlog.record import Trust
from evlog.hooks.injection.context import Context, Given
from evlog.hooks.injection.inject import Injection
from evlog.projections.memory import queries
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.search import rank
from evlog.projections.search.query import Hit, Query
from evlog.projections.search.similarity import Comparer

MAX_TEXT = 1_000_000
_COUNTED = 3  # Of the memories that a search shows, so many are taken to have been wanted.


def check_types(kinds: Iterable[str]) -> tuple[str, ...]:
    """Return the types, if there are such."""
    kinds = tuple(kinds)
    for kind in kinds:
        if kind not in TYPES:
            raise EvlogError(f"there is no type {kind[:40]!r}; choose from {', '.join(TYPES)}")
    return kinds


def remember(
    space: Workspace,
    text: str,
    kind: str = "context",
    *,
    tags: Sequence[str] = (),
    supersedes: Sequence[str] = (),
    namespace: str = "",
    general: bool | None = None,
    source: str = "remember",
    trust: Trust = "user",
) -> Memory:
    """Store a memory and return it. Unless ``general`` is given, only a preference is general."""
    check_types([kind])
    if len(text) > MAX_TEXT:
        raise EvlogError(f"a memory holds at most {MAX_TEXT:,} characters; split the text")
    if not (text := space.recorder.redact(text).strip()):
        raise EvlogError("there is nothing to remember: the text is empty, or all of it is private")
    older = [space.find(prefix) for prefix in supersedes]
    space.require_writable({memory.namespace for memory in older})
    place = space.here
    event = events.MemoryAdded(
        text,
        kind,
        source=source,
        tags=tuple(dict.fromkeys(tag.strip() for tag in tags if tag.strip())),
        files=_files_named(text, place.root) if place else (),
        general=kind == "preference" if general is None else general,
        cwd=space.cwd if place else "",
        branch=place.branch if place else "",
        supersedes=tuple(memory.id for memory in older),
    )
    trust = "agent" if space.agent else trust
    record = space.recorder.record(event, project=space.project, namespace=namespace, trust=trust)
    space.write(record)
    return space.find(record.id)


def _files_named(text: str, root: str) -> tuple[str, ...]:
    words = (word.rstrip(".") for word in re.findall(r"[\w./-]{3,200}", text[:4000]))
    paths = (w.removeprefix("./") for w in words if ("." in w or "/" in w) and w[:1] != "/")
    return tuple(p for p in dict.fromkeys(paths) if os.path.isfile(os.path.join(root, p)))[:20]


def _mark(space: Workspace, memory: Memory, mark: events.Mark) -> Memory:
    trust: Trust = "agent" if space.agent else "user"
    record = space.recorder.record
    space.write(record(mark, project=memory.project, namespace=memory.namespace, trust=trust))
    with space.graph() as db:
        return queries.get(db, memory.id) or memory


def forget(space: Workspace, prefix: str) -> Memory:
    """Hide a memory for good."""
    memory = space.find(prefix)
    return _mark(space, memory, events.MemoryForgotten(memory.id))


def close(space: Workspace, prefix: str, done: bool = True) -> Memory:
    """Close a task, or open it again."""
    memory = space.find(prefix)
    if memory.type != "task":
        raise EvlogError(f"{memory.id[:8]} is of type {memory.type}; only a task can be closed")
    return _mark(space, memory, events.TaskClosed(memory.id, done=done))


def pin(space: Workspace, prefix: str, pinned: bool = True) -> Memory:
    """Put a memory into every briefing, or take it out again."""
    memory = space.find(prefix)
    if pinned and memory.status != "active":
        raise EvlogError(f"{memory.id[:8]} is {memory.status}, so no briefing would show it")
    return _mark(space, memory, events.MemoryPinned(memory.id, pinned=pinned))


def supersede(space: Workspace, old_prefix: str, new_prefix: str) -> Memory:
    """Say that one memory replaces another, and return the one replaced."""
    old, new = space.find(old_prefix), space.find(new_prefix)
    if old.id == new.id or new.status == "superseded":  # So no circle can hide them all.
        raise EvlogError(f"{new.id[:8]} cannot replace it; name another memory that is in force")
    if new.trust == "external" and old.trust != "external":
        raise EvlogError(f"{new.id[:8]} is someone else's, and cannot replace your own memory")
    return _mark(space, old, events.MemorySuperseded(old.id, by=new.id))


def query(space: Workspace, text: str, project: str | None, **fields: object) -> Query:
    """Return a search from where the caller stands. A project of None means all."""
    now, place = clock.now(), space.here if project == space.project else None
    usual = Query(
        text.encode(errors="replace").decode(),
        project,
        now,
        namespaces=space.readable,
        branch=place.branch if place else "",
        root=place.root if place else "",
        offset=clock.local_offset(now),
    )
    return replace(usual, **fields)


def recall(space: Workspace, asked: Query, vectors: Comparer | None) -> list[Hit]:
    """Search, and note that the best were asked for, which raises them a little in future."""
    if not (hits := _by_id(space, asked)):
        with space.graph() as db:
            hits = rank.search(db, asked, vectors)
    if hits and asked.before is None:
        event = events.MemoriesRecalled(tuple(hit.memory.id for hit in hits[:_COUNTED]))
        with suppress(OSError, EvlogError):  # A full disk must not cost the answer.
            space.log.append([space.recorder.record(event, project=asked.project or "")])
    return hits


def _by_id(space: Workspace, asked: Query) -> list[Hit]:
    """Return the memory whose id is the whole query: injected lines end in one."""
    if re.fullmatch(r"[0-9a-f]{8,20}", asked.text.strip()) and asked.before is None:
        with suppress(EvlogError):
            return [Hit(space.find(asked.text), 0.0, {})]
    return []


def briefing(space: Workspace) -> Injection:
    """Return all that a new session would be told, as if it loaded no summary file."""
    from evlog.hooks.injection.briefing import compose

    place = space.here or Place(space.project, "")
    place = replace(place, project=space.project)
    with space.graph() as db:
        return compose(Context(space.home, db, place, Given(space.home, ""), "", space.namespace))


def listed(
    space: Workspace, db: sqlite3.Connection, everywhere: bool, order: str = queries.OLDEST
) -> Iterable[Memory]:
    """Yield what the caller may see of the project, with what applies in all, or of every one."""
    where = f"shown AND (? OR project = ? OR general) {queries.within(space.readable)} {order}"
    return queries.select(db, where, everywhere, space.project, *space.readable)
