"""Which keys name one project. The ledger files each memory under its project's present key."""

import sqlite3

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory import queries

SCHEMA = """
CREATE TABLE project_links(time INTEGER, id TEXT PRIMARY KEY, old TEXT, new TEXT);
CREATE TABLE aliases(key TEXT PRIMARY KEY, canonical TEXT) WITHOUT ROWID;
"""


def follow(db: sqlite3.Connection, found: list[tuple[Record, events.Event]]) -> set[str]:
    """Apply the links among these events. Return the projects whose memories may have moved."""
    links = [
        (record.time, record.id, event.old, record.project)
        for record, event in found
        if isinstance(event, events.ProjectLinked)
    ]
    if not links:
        return set()
    db.executemany("INSERT INTO project_links VALUES (?, ?, ?, ?)", links)
    aliases: dict[str, str] = {}
    for old, new in db.execute("SELECT old, new FROM project_links ORDER BY time, id").fetchall():
        merged = {aliases.get(old, old), aliases.get(new, new)}
        aliases = {key: new if name in merged else name for key, name in aliases.items()}
        aliases[old] = aliases[new] = new
    moved = {was for key, name in aliases.items() if (was := queries.canonical(db, key)) != name}
    db.executemany("INSERT OR REPLACE INTO aliases VALUES (?, ?)", aliases.items())
    return moved
