"""What the repository last said of a memory, for the views, which cannot ask git themselves."""

import sqlite3
from collections.abc import Iterable, Sequence

from evlog.eventlog.events import MemoryChecked
from evlog.eventlog.record import Entry
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory


def make(memory: Memory, gone: Sequence[str], reverted: bool) -> MemoryChecked:
    """Return the fact that these names of a memory are gone, and whether it was reverted."""
    spans = tuple((start := memory.text.find(name), start + len(name)) for name in gone)
    return MemoryChecked(memory.id, spans, len(memory.text) if gone else 0, reverted)


def last(db: sqlite3.Connection, memory: Memory) -> MemoryChecked:
    """Return the newest check of a memory. With none, nothing is known against it."""
    return queries.fact(db, MemoryChecked, memory.id) or MemoryChecked(memory.id)


def gone(db: sqlite3.Connection, memory: Memory) -> tuple[str, ...]:
    """Return the names that were found gone, unless the memory has been reworded since."""
    check = last(db, memory)
    spans = check.gone if check.length == len(memory.text) else ()
    return tuple(memory.text[start:end] for start, end in spans)


def caveats(db: sqlite3.Connection, memory: Memory) -> list[str]:
    """Return what must be said with a memory, where no checkout is at hand."""
    found = [of_gone(names)] if (names := gone(db, memory)) else []
    return [*found, of_revert(memory)] if last(db, memory).reverted else found


def of_gone(names: Sequence[str]) -> str:
    """Return the words for names that the code has lost."""
    listed = " and ".join(f"`{name}`" for name in names[:2])
    return f"{listed} {'are' if names[1:] else 'is'} no longer in the code"


def of_revert(memory: Memory) -> str:
    """Return the words for a commit that was reverted, or for a memory that tells of one."""
    return "reverted since" if memory.is_commit else "a commit of it was reverted"


def among(db: sqlite3.Connection, entries: Iterable[Entry]) -> list[Memory]:
    """Return the memories that these records have checked."""
    records = (entry.record for entry in entries if entry.record.type == MemoryChecked.TAG)
    return queries.shown(db, {str(record.data.get("key")) for record in records})
