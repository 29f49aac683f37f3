"""Shares: the memories that the user chose for a team, and the form in which they travel.

A share's *key* is the id of the record that made it, which is random and never leaves the user's
own machines. The team sees only its hash, the *public id*. Withdrawing publishes the key, so only
the owner can. A teammate's copy takes its id from the public id and the content, so nobody can put
other text under an id, least of all under one of the user's own.
"""

import re
import sqlite3
from typing import Literal

import msgspec

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import state
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import BASE, Record, make_id
from evlog.eventlog.recorder import Recorder
from evlog.projections.graph import browsing
from evlog.projections.memory import checks, projects, queries
from evlog.projections.memory.model import TYPES, Memory

SOURCE = "team"
WITHDRAWN = "share.withdrawn"
LONGEST = 20_000
_PRIVATE = ("episode", "summary")  # Their text is the user's prompts.
_MARKS = (events.MemoryShared.TAG, events.MemoryUnshared.TAG)
_CLIENT_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
_OUTSIDE = re.compile(r"^[/\\~]|:|(?:^|[/\\])\.\.(?:$|[/\\])")


class Share(msgspec.Struct, frozen=True):
    """One of the user's shares."""

    key: str
    project: str
    event: events.MemoryShared
    wire: Record  # As the team gets it.
    unshared: bool  # The user withdrew it.
    outdated: bool  # Its words no longer hold. It comes back if that is undone.
    successor: str  # The memory whose words hold in their place, if there is one.

    @property
    def live(self) -> bool:
        """Whether the team should have it."""
        return not (self.unshared or self.outdated)

    @property
    def advice(self) -> str:
        """What to tell the user once it is outdated."""
        said = f"What you shared as {self.event.target[:8]} no longer holds, so sync withdraws it."
        if not self.successor:
            return said
        return f"{said} To give the team the new words, run `evlog share {self.successor[:8]}`."


class TeamCopy(msgspec.Struct, frozen=True):
    """What a team has of a memory, as far as this machine's last sync shows."""

    state: Literal["waiting", "shared", "outdated", "leaving"]
    project: str
    text: str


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


def unwithdrawn(marks: list[Record]) -> list[Record]:
    """Return those of the marks that share a memory, and that the user has not withdrawn."""
    said = [record for record in marks if record.trust == "user"]
    withdrawals = (record for record in said if record.type == events.MemoryUnshared.TAG)
    ended = {key for record in withdrawals for key in record.data.get("cites", ())}
    return [r for r in said if r.type == events.MemoryShared.TAG and r.id not in ended]


def own(db: sqlite3.Connection, memory: str = "") -> list[Share]:
    """Return the user's shares from every machine, oldest first: those of one memory, or all."""
    marks = browsing.marks_on(db, memory) if memory else queries.marks_of_types(db, *_MARKS)
    keys = {record.id for record in unwithdrawn(marks)}
    found, joins = [], projects.load(db)
    for record in marks:
        event = events.decode(record)
        if isinstance(event, events.MemoryShared) and record.trust == "user":
            project, unshared = joins.project_of(record.project, record.time), record.id not in keys
            fate = (False, "") if unshared else _fate(db, event)
            found.append(Share(record.id, project, event, _wire(record, event), unshared, *fate))
    return found


def _fate(db: sqlite3.Connection, shared: events.MemoryShared) -> tuple[bool, str]:
    """Say whether a share is outdated, and by which memory's words. A merged memory lives on."""
    memory, seen = queries.get(db, shared.target), set()
    if memory is None:  # It has yet to come from another machine.
        return False, ""
    # New patterns or rules can change a text too, but only an edit changes the records behind it.
    is_edited = memory.text != shared.text and {memory.id, *memory.records} != {*shared.cites}
    while not memory.forgotten and (merge := memory.ended_by) and merge.kind == "same":
        kept = queries.get(db, merge.by)
        if kept is None or kept.id in seen:
            break
        seen.add(kept.id)
        memory, is_edited = kept, is_edited or _is_edited_since(db, kept, merge.time)
    if memory.forgotten:
        return True, ""
    newer = queries.shown(db, memory.superseded_by)
    is_new_shared = any(unwithdrawn(browsing.marks_on(db, new.id)) for new in newer)
    if memory.status != shared.status and (is_new_shared or not checks.reprieve(db, memory)):
        return True, next((new.id for new in newer if new.status == "active"), "")
    return is_edited, memory.id if is_edited else ""


def _is_edited_since(db: sqlite3.Connection, memory: Memory, time: int) -> bool:
    edits = (mark for mark in browsing.marks_on(db, memory.id) if mark.id in memory.revisions)
    return memory.note.original != memory.text and any(edit.time > time for edit in edits)


def leaving(space: Workspace, changed: set[str]) -> list[Share]:
    """Return the shares that a change of these memories has outdated, until a sync ends them."""
    gone = {key for last in state.load(space.home).remotes.values() for key in last.withdrawn}
    with space.graph() as db:
        waiting = [share for share in own(db) if share.outdated and share.key not in gone]
    return [share for share in waiting if {share.event.target, share.successor} & changed]


def standing(space: Workspace, db: sqlite3.Connection, memory: Memory) -> TeamCopy | None:
    """Return what the team has of a memory, or is about to get."""
    known, urls = state.load(space.home), state.teams(space.home, db)
    for share in sorted(own(db, memory.id), key=lambda share: share.live)[::-1]:
        sent = share.project in urls and share.key in known.of(urls[share.project]).sent
        project, text = share.project, share.event.text
        if sent and (share.live or share.successor == memory.id):
            return TeamCopy("shared" if share.live else "outdated", project, text)
        if share.live or sent:
            return TeamCopy("waiting" if share.live else "leaving", project, text)
    return None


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


def given(space: Workspace) -> list[Memory]:
    """Return the memories that the user shares in this project."""
    project = space.project
    with space.graph() as db:
        ids = [s.event.target for s in own(db) if s.live and s.project == project]
        return list(filter(space.may_read, queries.shown(db, dict.fromkeys(ids))))


def team_of(space: Workspace, memory: Memory) -> str:
    """Return the project with whose team a memory would be shared, or refuse it."""
    space.require("share", f"evlog share {memory.id[:8]}")
    if memory.type in _PRIVATE:
        raise EvlogError(
            "episodes and summaries hold your prompts, so they are never shared; "
            "state the point with `evlog remember`, and share that"
        )
    if memory.source == SOURCE and memory.trust == "external":
        raise EvlogError(f"{memory.author} shared that memory; you can share only your own")
    if "rewound" in memory.tags and memory.status == "superseded":
        raise EvlogError("its turn was undone; state it with `evlog remember`, and share that")
    if len(memory.text) > LONGEST:
        raise EvlogError(f"a share holds at most {LONGEST:,} characters; state a shorter memory")
    project = space.project if memory.general or not memory.project else memory.project
    with space.graph() as db:
        if project not in state.teams(space.home, db):
            raise EvlogError(
                f"{project} has no team remote; run `evlog sync --team URL` in that project first"
            )
    return project


def share(space: Workspace, memory: Memory) -> tuple[str, events.MemoryShared]:
    """Give a memory, as it reads now, to its project's team. Return the project and the share."""
    project = team_of(space, memory)
    with space.graph() as db:
        earlier = [s for s in own(db, memory.id) if not s.unshared and s.project == project]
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
    space.require("share", f"evlog unshare {memory.id[:8]}")
    with space.graph() as db:
        live = [share for share in own(db, memory.id) if not share.unshared]
    if not live and memory.source == SOURCE:
        raise EvlogError(
            f"only {memory.author} can withdraw that memory; "
            f"hide it here with `evlog forget {memory.id[:8]}`"
        )
    if not live:
        raise EvlogError(f"{memory.id[:8]} is not shared; `evlog share` lists what is")
    space.append(_end(space, live))
    return {s.project for s in live}


def renew(space: Workspace, withdrawn: list[str]) -> None:
    """Share anew what a sync withdrew because its memory had ended, now that this is undone."""
    with space.graph() as db:
        revived = [share for share in own(db) if share.live and share.key in withdrawn]
    for old in revived:
        # The same on all the user's machines, and still secret: the team never sees the target.
        key = f"renewed {old.key} {old.event.target}"
        again = space.recorder.record(
            old.event, project=old.project, key=key, client=old.wire.client
        )
        space.log.append([*_end(space, [old]), again])


def _end(space: Workspace, ending: list[Share]) -> list[Record]:
    return [
        space.recorder.record(
            events.MemoryUnshared(target=s.event.target, cites=(s.key,)), project=s.project
        )
        for s in ending
    ]
