"""Taking back a change. Nothing is erased: each record gets one that cancels it."""

from collections.abc import Sequence

import msgspec

from evlog.cli.app import names
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import shares
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.projections.graph import browsing, listing
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import marks


def undo(space: Workspace, ids: Sequence[str]) -> None:
    """Cancel the marks and stated memories that these records are, all or none."""
    space.require("review")
    records = [entry.record for entry in space.log.find(ids)]
    if len(records) < len(set(ids)):
        raise EvlogError("that change is not in the log", "reload the page")
    space.write(*(inverse for record in records for inverse in _inverses(space, record)))


def bring_back(space: Workspace, ids: Sequence[str]) -> list[Memory]:
    """Put memories in force again that were forgotten, replaced, merged or closed by anyone."""
    space.require("review")
    inverses: list[Record] = []
    with space.graph() as db:
        named = [names.find(db, name, space.may_read, forgotten=True) for name in ids]
        found = {memory.id: memory for memory in named}
        for summary in (memory for memory in named if memory.is_session and memory.forgotten):
            made = listing.in_session(db, summary.session, hidden=True)
            found |= {m.id: m for m in made if m.forgotten and m.marked == summary.marked}
        said = {name: marks.in_force(browsing.marks_on(db, name)) for name in found}
    for memory in found.values():
        inverses += _reviving(space, memory, said[memory.id])
    space.write(*inverses)
    with space.graph() as db:
        return [queries.get(db, name) or memory for name, memory in found.items()]


def _reviving(space: Workspace, memory: Memory, said: list[Record]) -> list[Record]:
    name = memory.id[:8]
    if forgettings := [mark for mark in said if mark.type == events.MemoryForgotten.TAG]:
        return [inverse for mark in forgettings for inverse in _inverses(space, mark)]
    if memory.forgotten:
        raise EvlogError(f"{name} went with another memory that was forgotten; bring that one back")
    if memory.status == "active":
        raise EvlogError(f"{name} is in force already")
    if not (reviving := marks.reviving(memory)):
        raise EvlogError(f"{name} was stored as superseded", "state it again with `evlog remember`")
    return [space.mark(memory, mark) for mark in reviving]


def obstacle(memory: Memory, mark: Record, said: list[Record]) -> str:
    """Return why a mark cannot be undone, or nothing. ``said`` holds all marks on the memory."""
    if is_undone(mark, said):
        return "it has been undone already"
    if mark.trust == "external":
        return "a teammate made it"
    if mark.type == events.MemoryRevised.TAG and mark.id not in memory.note.revisions:
        return "the memory has been edited since"
    if mark.type == events.MemoryShared.TAG and mark not in shares.unwithdrawn(said):
        return "the share has been withdrawn already"
    if mark.type == events.MemoryUnshared.TAG and shares.unwithdrawn(said):
        return "the memory is shared again"
    return ""


def is_undone(mark: Record, said: list[Record]) -> bool:
    """Say whether the user has taken a mark back, which may itself be an undoing."""
    if mark.type == events.MarkUndone.TAG:
        return any(other.data.get("mark") == mark.id for other in said)
    return mark not in marks.in_force(said)


def _inverses(space: Workspace, record: Record) -> list[Record]:
    def make(opposite: events.Event, like: Record = record, after: int = 0) -> Record:
        time = clock.after(max(record.time, after))
        return space.recorder.record(
            opposite, project=like.project, namespace=like.namespace, time=time, client=like.client
        )

    event = events.decode(record)
    if isinstance(event, events.MemoryAdded):
        return [make(events.MemoryForgotten(record.id))]
    if not isinstance(event, events.Mark):
        raise EvlogError(f"a record of the type {record.type} cannot be undone")
    name = event.target
    with space.graph() as db:
        memory, said = queries.get(db, name), browsing.marks_on(db, name)
    if memory is None:
        raise EvlogError(f"the memory {name[:8]} is gone, so nothing is left to undo")
    # A view that is being rebuilt may not have the mark yet.
    if record in said and (reason := obstacle(memory, record, said)):
        raise EvlogError(f"that change to {name[:8]} cannot be undone, because {reason}")
    # The team may have a share or its withdrawal already, so neither can be cancelled in place.
    if isinstance(event, events.MemoryShared):
        return [make(events.MemoryUnshared(name, cites=(record.id,)), after=memory.marked)]
    if isinstance(event, events.MemoryUnshared):
        read = msgspec.msgpack.Decoder(events.MemoryShared).decode
        return [make(read(s.body), s, memory.marked) for s in said if s.id in event.cites]
    return [make(events.MarkUndone(name, mark=record.id), after=memory.marked)]
