"""Memories that say the same as another, and are hidden on its account.

Forgetting a failure hides its repeats up to that moment. A noted line that restates a memory in
force, or a forgotten one, adds nothing. A memory with a mark of its own is never hidden here.
"""

import sqlite3
from collections.abc import Iterable

from msgspec.structs import replace

from evlog.eventlog.record import make_id
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age
from evlog.projections.memory.rules import topics

# `matters` is set for a noted line and a forgotten failure. Without one, a group hides nothing.
SCHEMA = """
CREATE TABLE twins(
    key INTEGER, matters INTEGER, id TEXT, PRIMARY KEY(key, matters, id)) WITHOUT ROWID;
"""
_STATEMENTS = ("decision", "lesson", "preference", "context", "task")


def enter(db: sqlite3.Connection, changes: list[tuple[Memory | None, Memory | None]]) -> set[int]:
    """Follow memories that were just stored, each as it was and as it is. Return their groups."""
    gone = [row for old, _ in changes if old and (row := _row(old))]
    come = [row for _, new in changes if new and (row := _row(new))]
    db.executemany("DELETE FROM twins WHERE key = ? AND matters = ? AND id = ?", gone)
    db.executemany("INSERT INTO twins VALUES (?, ?, ?)", come)
    lost = {key for key, matters, _ in gone if matters}
    return lost | _mattering(db, {key for key, _, _ in gone + come})


def groups_of(db: sqlite3.Connection, memories: Iterable[Memory]) -> set[int]:
    """Return the groups in which a change to these memories may hide or show another."""
    return _mattering(db, {row[0] for memory in memories if (row := _row(memory))})


def _mattering(db: sqlite3.Connection, keys: set[int]) -> set[int]:
    sql = f"SELECT key FROM twins WHERE key IN {queries.LISTED} AND matters = 1"
    return {key for (key,) in db.execute(sql, queries.listed(keys))}


def _row(memory: Memory) -> tuple[int, bool, str] | None:
    text = memory.note.original or memory.text
    if memory.signature:
        same, matters = f"error {memory.signature}", memory.forgotten and not memory.twin
    elif memory.type in _STATEMENTS and len(text) <= topics.COMPARED:
        same, matters = f"{memory.type == 'task'} {topics.wording(text)}", memory.source == "noted"
    else:
        return None
    return int(make_id(memory.project, memory.namespace, same)[:15], 16), matters, memory.id


def judge(db: sqlite3.Connection, group: int) -> list[Memory]:
    """Return those members of a group that must now be hidden or shown, as they are to be."""
    members = queries.select(db, "id IN (SELECT id FROM twins WHERE key = ?)", group)
    stored = sorted(members, key=age)
    are_failures = bool(stored and stored[0].signature)
    judged = _failures(stored) if are_failures else _statements(db, stored)
    return [new for old, new in zip(stored, judged, strict=True) if old != new]


def _failures(members: list[Memory]) -> list[Memory]:
    forgotten = [max(m.marked, m.time) for m in members if m.forgotten and not m.twin]
    judged = []
    for memory in members:
        if memory.twin or not (memory.forgotten or memory.marked):
            hidden = any(memory.time <= time for time in forgotten)
            judged.append(replace(memory, twin=hidden, forgotten=hidden))
        else:
            judged.append(memory)
    return judged


def _statements(db: sqlite3.Connection, members: list[Memory]) -> list[Memory]:
    judged = []
    earlier: list[Memory] = []
    for memory in members:
        hidden = (
            memory.source == "noted"
            and not memory.marked
            and any(_covers(db, other, memory.time) for other in earlier)
        )
        judged.append(replace(memory, twin=hidden))
        if not hidden and memory.trust != "external":
            earlier.append(memory)
    return judged


def _covers(db: sqlite3.Connection, memory: Memory, time: int) -> bool:
    """Say whether a memory made a restatement at ``time`` needless."""
    if memory.forgotten or memory.status == "active":
        return True
    if memory.status == "done":
        return memory.marked > time
    successors = [queries.get(db, name) for name in memory.superseded_by]
    return bool(successors) and all(each and each.time > time for each in successors)
