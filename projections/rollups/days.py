"""The digest of a day: all that its note, and those of its week and month, are written from."""

import sqlite3

from msgspec import Struct

from evlog.eventlog import clock
from evlog.projections.memory import checks, piece, queries
from evlog.projections.memory.model import Memory
from evlog.projections.vault import layout


class DayItem(Struct, frozen=True, array_like=True):
    """A memory that has a note of its own. ``type`` is its key in `layout.HEADINGS`."""

    id: str
    type: str
    project: str
    name: str
    title: str
    done: bool
    day: str
    of_work: bool  # Whether the day's work tells it already.
    tags: tuple[str, ...]
    caveats: list[str]


class DayWork(Struct, frozen=True, array_like=True):
    """A piece of work on one day."""

    started: str  # The local day and time.
    session: str
    project: str
    branch: str
    note: str  # The name of the session's note.
    turns: int
    outcomes: list[str]
    subject: str  # Its title, unless that only quotes a prompt.
    files: tuple[str, ...]


class Day(Struct, frozen=True, array_like=True):
    """A day's work and its other memories, oldest first."""

    work: list[DayWork]
    items: list[DayItem]


def of(memory: Memory) -> set[str]:
    """Return the days whose notes tell of a memory. A session may have run on several."""
    return {memory.day, *(s.day for each in piece.decode(memory.pieces) for s in each.stints)}


def digest(db: sqlite3.Connection, day: str, memories: list[Memory]) -> Day:
    """Return the digest of the memories that are told on a day, which come oldest first."""
    work, told = [], set()
    for memory in memories:
        for each in piece.decode(memory.pieces):
            for stint in (stint for stint in each.stints if stint.day == day):
                told |= {memory.id, *(point.id for point in stint.done)}
                work.append(_work(db, memory, each, stint))
    items = [
        DayItem(
            id=memory.id,
            type=layout.heading_of(memory),
            project=memory.project,
            name=memory.name,
            title=memory.title,
            done=memory.status != "active" and not checks.reprieve(db, memory),
            day=day,
            of_work=memory.id in told,
            tags=memory.tags,
            caveats=checks.caveats(db, memory),
        )
        for memory in memories
        if memory.name and memory.day == day
        if (memory.type, memory.status) != ("milestone", "superseded")  # An amended commit.
    ]
    return Day(sorted(work, key=lambda each: each.started), items)


def _work(
    db: sqlite3.Connection, summary: Memory, each: piece.Piece, stint: piece.Stint
) -> DayWork:
    commits = queries.shown(db, [point.id for point in stint.done if point.ref])
    reverted = {m.id: f" ({checks.of_revert(m)})" for m in commits if checks.last(db, m).reverted}
    return DayWork(
        started=clock.iso(stint.start, each.offset)[:16],
        session=summary.session,
        project=summary.project,
        branch=each.branch,
        note=summary.name,
        turns=stint.turns,
        outcomes=[p.text + reverted.get(p.id, "") for p in piece.outcomes(each, stint.done)],
        subject=each.title if each.is_named or each.found else "",
        files=each.files,
    )
