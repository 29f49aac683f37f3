"""Shares: the memories that the user chose for a team, and the form in which they travel.

A share's *key* is the id of the record that made it, which is random and never leaves the user's
own machines. The team sees only its hash, the *public id*. Withdrawing publishes the key, so only
the owner can. A teammate's copy takes its id from the public id and the content, so nobody can put
other text under an id, least of all under one of the user's own.
"""

import re
import sqlite3

import msgspec

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import BASE, Record, make_id
from evlog.eventlog.recorder import Recorder
from evlog.projections.memory import projects, queries
from evlog.projections.memory.model import TYPES, Memory

SOURCE = "team"
WITHDRAWN = "share.withdrawn"
LONGEST = 20_000
_PRIVATE = ("episode", "summary")  # Their text is the user's prompts.
_CLIENT_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
_OUTSIDE = re.compile(r"^[/\\~]|:|(?:^|[/\\])\.\.(?:$|[/\\])")


class Share(msgspec.Struct, frozen=True):
    """One of the user's shares. It is ``live`` until it is withdrawn or its memory forgotten."""

    key: str
    project: str
    event: events.MemoryShared
    wire: Record  # As the team gets it.
    live: bool


class Withdrawal(msgspec.Struct, frozen=True):
    """The body of a ``share.withdrawn`` record, which exists only on a team remote."""

    key: str
    digest: str


def public_id(key: str) -> str:
    """Return the id under which a share travels."""
    return make_id("seal", key)


def digest(wire: Record) -> str:
    """Return the hash of all that a share says."""
    return make_id(wire.author, str(wire.time), str(wire.offset), wire.body.hex())


def source_key(public: str, content: str) -> str:
    """Return the key from which a teammate's copy takes its id."""
    return f"team:{public}:{content}"


def own(db: sqlite3.Connection) -> list[Share]:
    """Return every share that the user has made, on any machine, oldest first."""
    records = queries.marks_of_types(db, events.MemoryShared.TAG, events.MemoryUnshared.TAG)
    marks = [(r, events.decode(r)) for r in records if r.trust == "user"]
    ended = {key for _, e in marks if isinstance(e, events.MemoryUnshared) for key in e.cites}
    found, joins = [], projects.load(db)
    for record, event in marks:
        if isinstance(event, events.MemoryShared):
            memory = queries.get(db, event.target)
            live = record.id not in ended and not (memory and memory.forgotten)
            project = joins.project_of(record.project, record.time)
            found.append(Share(record.id, project, event, _wire(record, event), live))
    return found


def _wire(record: Record, event: events.MemoryShared) -> Record:
    said = events.MemoryAdded(
        event.text, event.type, event.title, SOURCE, event.tags, event.files, status=event.status
    )
    return msgspec.structs.replace(
        record,
        id=public_id(record.id),
        time=event.time,
        offset=event.offset,
        project="",
        session="",
        namespace=BASE,
        trust="external",
        type=said.TAG,
        version=said.VERSION,
        body=msgspec.msgpack.encode(msgspec.to_builtins(said)),
    )


def withdrawal(key: str, content: str, origin: str) -> Record:
    """Return the record that tells a team to drop a share."""
    body = msgspec.msgpack.encode(Withdrawal(key, content))
    name = make_id(WITHDRAWN, key)
    return Record(name, origin, "", clock.now(), 0, "", "", BASE, "external", WITHDRAWN, 1, body)


def admit(recorder: Recorder, wire: Record, project: str) -> Record | None:
    """Return a teammate's memory as it may enter the log, or None if the record is not one."""
    try:
        said = events.decode(wire) if wire.type == events.MemoryAdded.TAG else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if not isinstance(said, events.MemoryAdded) or not 0 < len(said.text.strip()) <= LONGEST:
        return None
    usable = said.type in TYPES and said.type not in (*_PRIVATE, "preference")
    now = clock.now()
    record = recorder.record(
        events.MemoryAdded(
            said.text,
            said.type if usable else "observation",
            said.title,
            SOURCE,
            tuple(tag[:100] for tag in map(recorder.redact, said.tags[:30])),
            _inside(said.files),
            status=said.status if said.status in ("done", "superseded") else "active",
        ),
        project=project,
        trust="external",
        key=source_key(wire.id, digest(wire)),
        time=wire.time if 0 < wire.time < now + clock.DAY else now,
        offset=wire.offset if abs(wire.offset) < 24 * 60 else 0,
        namespace=BASE,
        author=" ".join(recorder.redact(wire.author).split())[:60] or "a teammate",
        client=wire.client if _CLIENT_NAME.fullmatch(wire.client) else "",
    )
    return msgspec.structs.replace(record, origin=SOURCE)  # The same on all the user's machines.


def retract(copy: Record) -> Record:
    """Return the record that forgets a teammate's memory, the same on all the user's machines."""
    return msgspec.structs.replace(
        copy,
        id=make_id("withdrawn", copy.id),
        type=events.MemoryForgotten.TAG,
        version=events.MemoryForgotten.VERSION,
        body=msgspec.msgpack.encode(events.MemoryForgotten(target=copy.id)),
    )


def _inside(files: tuple[str, ...]) -> tuple[str, ...]:
    """Keep the paths that lie in the project: the others describe one person's machine."""
    return tuple(path for path in files if not _OUTSIDE.search(path))[:30]


def teams(space: Workspace, db: sqlite3.Connection) -> dict[str, str]:
    """Return each project's team remote, under the key by which the project goes now."""
    named = space.home.settings.sync.teams
    return {projects.successor(db, project): url for project, url in named.items() if url}


def given(space: Workspace) -> list[Memory]:
    """Return the memories that the user shares in this project."""
    project = space.project
    with space.graph() as db:
        ids = [s.event.target for s in own(db) if s.live and s.project == project]
        return list(filter(space.may_read, queries.shown(db, dict.fromkeys(ids))))


def share(space: Workspace, memory: Memory) -> tuple[str, events.MemoryShared]:
    """Give a memory, as it reads now, to its project's team. Return the project and the share."""
    space.require_user_trust("share a memory")
    if memory.type in _PRIVATE:
        raise EvlogError(
            "episodes and summaries hold your prompts, so they are never shared; "
            "state the point with `evlog remember`, and share that"
        )
    if memory.source == SOURCE and memory.trust == "external":
        raise EvlogError(f"{memory.author} shared that memory; you can share only your own")
    if len(memory.text) > LONGEST:
        raise EvlogError(f"a share holds at most {LONGEST:,} characters; state a shorter memory")
    project = space.project if memory.general or not memory.project else memory.project
    with space.graph() as db:
        if project not in teams(space, db):
            raise EvlogError(
                f"{project} has no team remote; run `evlog sync --team URL` in that project first"
            )
        earlier = [
            s for s in own(db) if s.live and (s.event.target, s.project) == (memory.id, project)
        ]
    record = space.recorder.record(
        events.MemoryShared(
            target=memory.id,
            cites=tuple(dict.fromkeys((memory.id, *memory.records))),
            text=memory.text,
            type=memory.type,
            title=memory.title,
            tags=memory.tags,
            files=_inside(memory.files),
            status=memory.status,
            time=memory.time,
            offset=memory.offset,
        ),
        project=project,
        client=memory.client,
    )
    event = msgspec.msgpack.decode(record.body, type=events.MemoryShared)
    if [s.event for s in earlier] != [event]:
        space.append([*_end(space, earlier), record])
    return project, event


def unshare(space: Workspace, memory: Memory) -> set[str]:
    """Withdraw the user's shares of a memory. Return their projects."""
    space.require_user_trust("withdraw a share")
    with space.graph() as db:
        live = [s for s in own(db) if s.live and s.event.target == memory.id]
    if not live and memory.source == SOURCE:
        raise EvlogError(
            f"only {memory.author} can withdraw that memory; "
            f"hide it here with `evlog forget {memory.id[:8]}`"
        )
    if not live:
        raise EvlogError(f"{memory.id[:8]} is not shared; `evlog share` lists what is")
    space.append(_end(space, live))
    return {s.project for s in live}


def _end(space: Workspace, ending: list[Share]) -> list[Record]:
    return [
        space.recorder.record(
            events.MemoryUnshared(target=s.event.target, cites=(s.key,)), project=s.project
        )
        for s in ending
    ]
