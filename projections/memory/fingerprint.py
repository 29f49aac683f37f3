"""A fingerprint of a view's tables, by which `evlog verify` compares it with a fresh replay.

Fingerprints can be compared only within one process.
"""

import sqlite3
from collections.abc import Iterable

from evlog.projections.memory.stored import decode

# In a view that keeps a ledger, these depend on how the records were batched.
_INCIDENTAL = ("n", "collection", "digest")
_CACHES = ("pages", "days", "sqlite_sequence")
_COUNTERS = ("projects", "collections", "listing_groups")  # Emptied rows may stay.


def is_intact(db: sqlite3.Connection) -> bool:
    """Say whether SQLite finds the file sound."""
    return bool(db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")


def of_tables(db: sqlite3.Connection, *, is_ledger: bool) -> dict[str, int]:
    """Return a number for each table that is the same in whatever order its rows lie."""
    listed = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    shadows = tuple(f"{name}_" for name, sql in listed if "VIRTUAL" in sql.upper())
    names = [name for name, _ in listed if not name.startswith(shadows)]
    db.text_factory = bytes  # Damaged text must give another number, not an error.
    try:
        if is_ledger:
            return {name: _of_ledger_table(db, name) for name in names if name not in _CACHES}
        return {name: _sum(db.execute(f'SELECT * FROM "{name}"')) for name in names}
    finally:
        db.text_factory = str


def _of_ledger_table(db: sqlite3.Connection, table: str) -> int:
    if table == "postings":  # It stores no text. Its terms that begin with § are row numbers.
        db.execute("CREATE VIRTUAL TABLE temp.posted USING fts5vocab(main, postings, row)")
        return _sum(db.execute("SELECT * FROM posted WHERE term NOT LIKE '§%'"))
    condition = "size" if table in _COUNTERS else "1"
    rows = db.execute(f'SELECT * FROM "{table}" WHERE {condition}')
    kept = [i for i, (column, *_) in enumerate(rows.description) if column not in _INCIDENTAL]
    if table == "memories":  # Equal memories need not be the same bytes.
        return _sum([*(row[i] for i in kept[:-1]), _decoded(row[-1])] for row in rows)
    return _sum([row[i] for i in kept] for row in rows)


def _decoded(data: bytes) -> object:
    try:
        return decode(data)
    except Exception:  # Damage must give another number.
        return data


def _sum(rows: Iterable[Iterable[object]]) -> int:
    return sum(hash(repr(row)) for row in rows)
