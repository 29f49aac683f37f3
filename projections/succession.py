"""Which memory replaces which, kept as pairs so that the order of arrival cannot matter.

A pair holds if someone said so, or if the rules in ``rules/topics.py`` say so of those two
memories alone. Forgetting the newer memory puts the older one back in force.
"""

import sqlite3

from msgspec.structs import replace

from evlog.eventlog.record import BASE, make_id, rank
from evlog.projections import queries
from evlog.projections.memory import Memory, age
from evlog.projections.rules import topics

SCHEMA = """
CREATE TABLE topics(
    key TEXT, side TEXT, time INTEGER, id TEXT, PRIMARY KEY(key, side, time, id)) WITHOUT ROWID;
CREATE TABLE pairs(new TEXT, old TEXT, said_by TEXT, PRIMARY KEY(new, old, said_by)) WITHOUT ROWID;
CREATE INDEX pairs_by_old ON pairs(old);
"""
_RIVALS = """id IN (SELECT id FROM topics WHERE key = ?1 AND side < ?2
    UNION ALL SELECT id FROM topics WHERE key = ?1 AND side > ?2)"""


def alone(memory: Memory) -> Memory:
    """Return the memory as it was before other memories were considered."""
    if not memory.supersedes and not memory.superseded_by:
        return memory
    return replace(memory, status=memory.own_status, supersedes=(), superseded_by=())


def topic_key(memory: Memory, topic: str) -> str:
    """Return the stored key of a topic. Topics never cross projects or namespaces."""
    return make_id("" if memory.general else memory.project, memory.namespace, topic)


def enter(db: sqlite3.Connection, old: Memory | None, new: Memory | None) -> set[str]:
    """Update the pairs for a memory that was just stored. Return the ids to judge again."""
    memory = new or old
    if memory is None:
        return set()
    touched = _partners(db, memory.id)
    if old:
        for topic, side in topics.of(old).items():
            row = (topic_key(old, topic), side, old.time, old.id)
            db.execute("DELETE FROM topics WHERE (key, side, time, id) = (?, ?, ?, ?)", row)
        db.execute("DELETE FROM pairs WHERE new = ? AND said_by IN ('', new)", (old.id,))
        db.execute("DELETE FROM pairs WHERE old = ? AND said_by IN ('', old)", (old.id,))
    found = []
    if new and not new.forgotten:
        found += [(new.id, name, new.id) for name in new.replaces]
        found += [(name, new.id, new.id) for name in new.replaced]
        for topic, side in topics.of(new).items():
            key = topic_key(new, topic)
            db.execute("INSERT INTO topics VALUES (?, ?, ?, ?)", (key, side, new.time, new.id))
            for other in queries.select(db, _RIVALS, key, side) if side else ():
                if topics.replaces(new, other):
                    found.append((new.id, other.id, ""))
                elif topics.replaces(other, new):
                    found.append((other.id, new.id, ""))
    db.executemany("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?)", found)
    touched.update(name for pair in found for name in pair[:2])
    for version in filter(None, (old, new)):
        if chain := _chain(db, version):
            touched.update(filter(None, chain), [memory.id])
    return touched


def _partners(db: sqlite3.Connection, name: str) -> set[str]:
    rows = db.execute(
        "SELECT old FROM pairs WHERE new = ?1 UNION ALL SELECT new FROM pairs WHERE old = ?1",
        (name,),
    ).fetchall()
    return {name, *(row[0] for row in rows)} if rows else set()


def _chain(db: sqlite3.Connection, memory: Memory) -> tuple[str, str] | None:
    """Return the repeats of a memory just before and after it. Only neighbours are paired."""
    topic = topics.chain(memory)
    if not topic:
        return None
    values = (topic_key(memory, topic), memory.time, memory.id)
    sql = "SELECT id FROM topics WHERE key = ? AND side = '' AND (time, id) {} (?, ?) ORDER BY {}"
    before = db.execute(sql.format("<", "time DESC, id DESC LIMIT 1"), values).fetchone()
    after = db.execute(sql.format(">", "time, id LIMIT 1"), values).fetchone()
    return (before[0] if before else "", after[0] if after else "") if before or after else None


def judge(db: sqlite3.Connection, memory: Memory) -> Memory:
    """Return the memory with its status and its place in the line of succession."""
    if memory.forgotten:
        return alone(memory)
    before, after = _chain(db, memory) or ("", "")
    sql = "SELECT {0}, max(said_by != '') FROM pairs WHERE {1} = ? GROUP BY {0}"
    # For each memory that this one may replace, or be replaced by: whether someone said so.
    below = {before: 0} | dict(db.execute(sql.format("old", "new"), (memory.id,)))
    above = {after: 0} | dict(db.execute(sql.format("new", "old"), (memory.id,)))
    older, newer = [], []
    for name in sorted((below.keys() | above.keys()) - {"", memory.id}):
        other = queries.get(db, name)
        if other is None or other.forgotten:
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
