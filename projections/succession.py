"""Which memory replaces which, kept as pairs so that the order of arrival cannot matter.

A pair holds if someone said so, or if the rules in ``rules/topics.py`` say so of those two
memories alone. Forgetting the newer memory puts the older one back in force.
"""

import sqlite3

from msgspec.structs import replace

from evlog.eventlog.record import make_id, rank
from evlog.projections import queries
from evlog.projections.memory import Memory
from evlog.projections.rules import topics

SCHEMA = """
CREATE TABLE topics(key TEXT, time INTEGER, id TEXT, PRIMARY KEY(key, time, id)) WITHOUT ROWID;
CREATE TABLE pairs(new TEXT, old TEXT, said_by TEXT, PRIMARY KEY(new, old, said_by)) WITHOUT ROWID;
CREATE INDEX pairs_by_old ON pairs(old);
"""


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
        for topic in topics.of(old):
            row = (topic_key(old, topic), old.time, old.id)
            db.execute("DELETE FROM topics WHERE key = ? AND time = ? AND id = ?", row)
        db.execute("DELETE FROM pairs WHERE new = ? AND said_by IN ('', new)", (old.id,))
        db.execute("DELETE FROM pairs WHERE old = ? AND said_by IN ('', old)", (old.id,))
    found = []
    if new and not new.forgotten:
        found += [(new.id, name, new.id) for name in new.replaces]
        found += [(name, new.id, new.id) for name in new.replaced]
        for topic in topics.of(new):
            key = topic_key(new, topic)
            db.execute("INSERT INTO topics VALUES (?, ?, ?)", (key, new.time, new.id))
            if topic.startswith(topics.CHAIN):
                continue
            rivals = [topic_key(new, rival) for rival in topics.rivals(topic)]
            where = f"id IN (SELECT id FROM topics WHERE key IN ({','.join('?' * len(rivals))}))"
            for other in queries.select(db, where, *rivals):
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
    sql = "SELECT id FROM topics WHERE key = ? AND (time, id) {} (?, ?) ORDER BY {} LIMIT 1"
    before = db.execute(sql.format("<", "time DESC, id DESC"), values).fetchone()
    after = db.execute(sql.format(">", "time, id"), values).fetchone()
    return (before[0] if before else "", after[0] if after else "") if before or after else None


def judge(db: sqlite3.Connection, memory: Memory) -> Memory:
    """Return the memory with its status and its place in the line of succession."""
    before, after = _chain(db, memory) or ("", "")

    def others(sql: str, repeat: str) -> list[Memory]:
        names = {row[0] for row in db.execute(sql, (memory.id,))} | {repeat}
        found = (queries.get(db, name) for name in sorted(names - {"", memory.id}))
        return [other for other in found if other and not other.forgotten]

    older = [m.id for m in others("SELECT old FROM pairs WHERE new = ?", before) if _may(memory, m)]
    newer = [m.id for m in others("SELECT new FROM pairs WHERE old = ?", after) if _may(m, memory)]
    status = "superseded" if newer and memory.own_status == "active" else memory.own_status
    return replace(memory, status=status, supersedes=tuple(older), superseded_by=tuple(newer))


def _may(new: Memory, old: Memory) -> bool:
    """External text never supersedes higher trust."""
    return rank(new.trust) > 0 or rank(old.trust) == 0
