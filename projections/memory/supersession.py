"""Which memory replaces which, kept as pairs so that the order of arrival cannot matter.

A pair holds if someone said so, or if the rules in ``rules/topics.py`` say so of those two
memories alone. Forgetting the newer memory puts the older one back in force.
"""

import sqlite3
from collections.abc import Iterable

from msgspec.structs import replace

from evlog.eventlog.record import BASE, make_id, rank
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age
from evlog.projections.memory.rules import topics

SCHEMA = """
CREATE TABLE topics(
    key TEXT, side TEXT, time INTEGER, id TEXT, PRIMARY KEY(key, side, time, id)) WITHOUT ROWID;
CREATE TABLE pairs(new TEXT, old TEXT, said_by TEXT, PRIMARY KEY(new, old, said_by)) WITHOUT ROWID;
CREATE INDEX pairs_by_old ON pairs(old);
"""
_RIVALS = """id IN (SELECT id FROM topics WHERE key = ?1 AND side < ?2
    UNION ALL SELECT id FROM topics WHERE key = ?1 AND side > ?2)"""
_NEIGHBOURS = """SELECT
    (SELECT id FROM topics WHERE key = ?1 AND side = '' AND (time, id) < (?2, ?3)
        ORDER BY time DESC, id DESC LIMIT 1),
    (SELECT id FROM topics WHERE key = ?1 AND side = '' AND (time, id) > (?2, ?3)
        ORDER BY time, id LIMIT 1)"""


def _unpaired(memory: Memory) -> Memory:
    """Return the memory as it was before other memories were considered."""
    if memory.status == memory.own_status and not (memory.supersedes or memory.superseded_by):
        return memory
    return replace(memory, status=memory.own_status, supersedes=(), superseded_by=())


def topic_key(memory: Memory, topic: str) -> str:
    """Return the stored key of a topic. Topics never cross projects or namespaces."""
    return make_id("" if memory.general else memory.project, memory.namespace, topic)


def last_fix(db: sqlite3.Connection, failure: Memory, namespaces: Iterable[str]) -> Memory | None:
    """Return the newest repeat of a failure that tells how it was fixed."""
    topic = topics.chain(failure)
    keys = queries.listed(topic_key(replace(failure, namespace=n), topic) for n in namespaces)
    where = f"id IN (SELECT id FROM topics WHERE key IN {queries.LISTED}) {queries.NEWEST}"
    repeats = (memory for memory in queries.select(db, where, *keys) if not memory.forgotten)
    return next((memory for memory in repeats if memory.outcome or memory.revisions), None)


def enter(db: sqlite3.Connection, changes: list[tuple[Memory | None, Memory | None]]) -> set[str]:
    """Update the pairs for memories that were just stored, each as it was and as it is.

    Return the ids to judge again.
    """
    olds = [old for old, _ in changes if old]
    news = [new for _, new in changes if new and not new.forgotten]
    names = queries.listed({memory.id for memory in olds + news})
    touched = {
        name
        for end in ("new", "old")
        for pair in db.execute(f"SELECT new, old FROM pairs WHERE {end} IN {queries.LISTED}", names)
        for name in pair
    }
    for end in ("new", "old"):
        sql = f"DELETE FROM pairs WHERE {end} = ? AND said_by IN ('', {end})"
        db.executemany(sql, [(old.id,) for old in olds])
    gone = [(old, row) for old in olds for row in _topics(old)]
    come = [(new, row) for new in news for row in _topics(new)]
    sql = "DELETE FROM topics WHERE (key, side, time, id) = (?, ?, ?, ?)"
    db.executemany(sql, [row for _, row in gone])
    db.executemany("INSERT INTO topics VALUES (?, ?, ?, ?)", [row for _, row in come])

    found = [(new.id, name, new.id) for new in news for name in new.replaces]
    found += [(name, new.id, new.id) for new in news for name in new.replaced]
    for new, (key, side, _, _) in come:
        if not side:
            continue
        for other in queries.select(db, _RIVALS, key, side):
            if topics.replaces(new, other):
                found.append((new.id, other.id, ""))
            elif topics.replaces(other, new):
                found.append((other.id, new.id, ""))
    db.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?)", found)
    touched.update(name for pair in found for name in pair[:2])
    for _, (key, side, time, name) in gone + come:
        repeats = [] if side else list(filter(None, _repeats(db, key, time, name)))
        if repeats:
            touched.update(repeats, [name])
    return touched


def _topics(memory: Memory) -> list[tuple[str, str, int, str]]:
    """Return the memory's rows in the table of topics."""
    return [
        (topic_key(memory, topic), side, memory.time, memory.id)
        for topic, side in topics.of(memory).items()
    ]


def _repeats(db: sqlite3.Connection, key: str, time: int, name: str) -> tuple[str, str]:
    """Return the repeats of a memory just before and after it. Only neighbours are paired."""
    before, after = db.execute(_NEIGHBOURS, (key, time, name)).fetchone()
    return before or "", after or ""


def judge(db: sqlite3.Connection, memory: Memory) -> Memory:
    """Return the memory with its status, what it supersedes, and what supersedes it."""
    if memory.forgotten and not memory.twin:
        return _unpaired(memory)
    before = after = ""
    if topic := topics.chain(memory):
        before, after = _repeats(db, topic_key(memory, topic), memory.time, memory.id)
    # For each memory that this one may replace, or be replaced by: whether someone said so.
    below, above = {before: False}, {after: False}
    sql = "SELECT new, old, said_by != '' FROM pairs WHERE new = ?1 OR old = ?1"
    for new, old, said in db.execute(sql, (memory.id,)):
        partners, name = (below, old) if new == memory.id else (above, new)
        partners[name] = partners.get(name) or said
    older, newer = [], []
    for name in sorted((below.keys() | above.keys()) - {"", memory.id}):
        other = queries.get(db, name)
        if other is None or (other.forgotten and not other.twin):
            continue
        wins, loses = name in below and _may(memory, other), name in above and _may(other, memory)
        if wins and loses:  # Both cannot go. A statement beats a rule; then the newer stays.
            wins = (below[name], age(memory)) > (above[name], age(other))
        if wins:
            older.append(name)
        elif loses:
            newer.append(name)
    status = "superseded" if newer and memory.own_status == "active" else memory.own_status
    return replace(memory, status=status, supersedes=tuple(older), superseded_by=tuple(newer))


def _may(new: Memory, old: Memory) -> bool:
    """External text never supersedes higher trust, nor an agent's own what others can read."""
    return (rank(new.trust) > 0 or rank(old.trust) == 0) and new.namespace in (BASE, old.namespace)
