"""One memory with its source turn, its history, and what came before and after it."""

import sqlite3
from itertools import islice

from msgspec import Struct

from evlog.cli.app import undo
from evlog.cli.app.pages import sessions
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.graph import browsing, listing
from evlog.projections.memory import links, queries
from evlog.projections.memory.links import Link
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import marks

# How each kind of link reads from the earlier memory to the later one.
_VERBS = {
    "supersedes": "replaced by",
    "caused_by": "caused",
    "depends_on": "needed by",
    "led_to": "led to",
    "part_of": "produced",
}
_PER_COLUMN = 4
_RELATED = 6
_SUCCESSORS = 15


class Change(Struct, frozen=True):
    """One mark in a memory's history."""

    record: Record
    event: events.Event
    undone: bool
    can_undo: bool


class Arrow(Struct, frozen=True):
    """A link between two memories of a lineage, given by their ids."""

    earlier: str
    later: str
    verb: str
    certain: bool  # If not, it is inferred, by the distiller or from names that both mention.


class Lineage(Struct, frozen=True):
    """Memories in columns, from what came first to what followed."""

    columns: list[list[Memory]]
    arrows: list[Arrow]


class Details(Struct, frozen=True):
    """What a memory's page shows. ``successors`` are those that may be put in its place."""

    memory: Memory
    turn: sessions.Turn | None
    history: list[Change]
    shared: bool
    lineage: Lineage
    related: list[Memory]
    replaced_by: list[Memory]
    successors: list[Memory]


def gather(space: Workspace, memory: Memory) -> Details:
    """Describe a memory, even a forgotten one."""
    alike = listing.Filter(project=memory.project, types=(memory.type,), status="active")
    with space.snapshot() as db:
        said = browsing.marks_on(db, memory.id)
        neighbours = [link for link in links.neighbours(db, memory) if link.other.shown]
        lineage = _lineage(db, memory, neighbours)
        drawn = {each.id for column in lineage.columns for each in column}
        others = {link.other.id: link.other for link in neighbours if link.other.id not in drawn}
        newest = list(islice(listing.memories(db, alike), _SUCCESSORS))
        return Details(
            memory,
            sessions.source_turn(space, db, memory),
            _history(memory, said),
            bool(undo.live_shares(said)),
            lineage,
            list(others.values())[:_RELATED],
            queries.shown(db, memory.superseded_by),
            [each for each in newest if each.id != memory.id],
        )


def _history(memory: Memory, said: list[Record]) -> list[Change]:
    in_force = {record.id for record in marks.in_force(said)}
    history = []
    for record in said:
        event = events.decode(record)
        if event is not None and not isinstance(event, events.MarkUndone):
            can_undo = not undo.obstacle(memory, record, said)
            history.append(Change(record, event, record.id not in in_force, can_undo))
    return history


def _lineage(db: sqlite3.Connection, memory: Memory, neighbours: list[Link]) -> Lineage:
    """Go two steps each way. The second follows only replacements, which are certain."""
    seen, arrows = {memory.id}, []

    def column(steps: list[tuple[Memory, Link]], later: bool) -> list[Memory]:
        found: list[Memory] = []
        for start, link in steps:
            is_later = link.outgoing == (link.edge == "led_to")
            if link.edge not in _VERBS or is_later != later or link.other.id in seen:
                continue
            if len(found) < _PER_COLUMN:
                seen.add(link.other.id)
                found.append(link.other)
                ends = (start.id, link.other.id) if later else (link.other.id, start.id)
                certain = link.weight == 1 and link.edge in ("supersedes", "part_of")
                arrows.append(Arrow(*ends, _VERBS[link.edge], certain))
        return found

    def replacements(memories: list[Memory]) -> list[tuple[Memory, Link]]:
        return [
            (each, Link("supersedes", other, 1.0, outgoing))
            for each in memories
            for outgoing, ids in ((True, each.supersedes), (False, each.superseded_by))
            for other in queries.shown(db, ids[:_PER_COLUMN])
        ]

    own = [(memory, link) for link in neighbours]
    before, after = column(own, later=False), column(own, later=True)
    first, last = column(replacements(before), later=False), column(replacements(after), later=True)
    return Lineage([each for each in (first, before, [memory], after, last) if each], arrows)
