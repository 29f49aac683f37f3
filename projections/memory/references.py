"""The table of what noted lines say of other memories, which they name by the start of an id.

A reference may arrive before its target does, and goes when its turn is rewound or purged.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from evlog.projections.memory import queries
from evlog.projections.memory.rules.marks import Reference

SCHEMA = """
CREATE TABLE noted_references(
    stream TEXT, prefix TEXT, data BLOB, PRIMARY KEY(stream, prefix, data)) WITHOUT ROWID;
CREATE INDEX references_by_prefix ON noted_references(prefix);
"""
PREFIX = 8  # The characters of an id that an agent is shown.


def store(db: sqlite3.Connection, by_stream: dict[str, list[Reference]]) -> set[str]:
    """Make the table hold just these for these streams. Return the streams that they bear on."""
    sql = f"SELECT stream, prefix, data FROM noted_references WHERE stream IN {queries.LISTED}"
    held = set(db.execute(sql, queries.listed(by_stream)))
    wanted = {
        (stream, reference.target[:PREFIX], msgspec.msgpack.encode(reference))
        for stream, references in by_stream.items()
        for reference in references
    }
    sql = "DELETE FROM noted_references WHERE stream = ? AND prefix = ? AND data = ?"
    db.executemany(sql, held - wanted)
    db.executemany("INSERT INTO noted_references VALUES (?, ?, ?)", wanted - held)
    return _streams_of(db, {prefix for _, prefix, _ in held ^ wanted})


def targeted_streams(db: sqlite3.Connection) -> set[str]:
    """Return every stream that holds the target of a reference."""
    return _streams_of(db, {row[0] for row in db.execute("SELECT prefix FROM noted_references")})


def _streams_of(db: sqlite3.Connection, prefixes: set[str]) -> set[str]:
    sql = "SELECT stream FROM memories WHERE id >= ?1 AND id < ?1 || '~'"
    return {stream for prefix in prefixes for (stream,) in db.execute(sql, (prefix,))}


def to(db: sqlite3.Connection, ids: Iterable[str]) -> dict[str, list[Reference]]:
    """Return the references to these ids, by the first characters of the id."""
    found: defaultdict[str, list[Reference]] = defaultdict(list)
    sql = f"SELECT prefix, data FROM noted_references WHERE prefix IN {queries.LISTED}"
    for prefix, data in db.execute(sql, queries.listed(name[:PREFIX] for name in ids)):
        found[prefix].append(msgspec.msgpack.decode(data, type=Reference))
    return dict(found)
