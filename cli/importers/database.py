"""Reads another tool's SQLite file through a private copy.

Opening the file itself, even read-only, can create a ``-wal`` or ``-shm`` file beside it.
"""

import json
import os
import shutil
import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from evlog.cli.importers import times
from evlog.eventlog.errors import EvlogError

Row = defaultdict[str, Any]  # A null, or a column that this release lacks, reads as "".
_SUFFIXES = ("", "-wal", "-journal")


@contextmanager
def copied(path: str, tool: str, table: str) -> Iterator[sqlite3.Connection]:
    """Open a copy of ``tool``'s database, which is known by having ``table``."""
    if not os.path.isfile(path):
        raise EvlogError(f"there is no {tool} database at {path}; give its path")
    with tempfile.TemporaryDirectory(prefix="evlog-") as folder:
        copy = os.path.join(folder, "copy.db")
        _copy(os.path.realpath(path), copy, tool)
        with closing(sqlite3.connect(copy)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            try:
                if not _has(db, table):
                    raise EvlogError(f"{path} is not a {tool} database; give the path of one")
                yield db
            except sqlite3.DatabaseError as error:
                raise EvlogError(
                    f"{path} cannot be read ({error}); give a sound {tool} database"
                ) from None


def _copy(path: str, copy: str, tool: str) -> None:
    """Copy the file and its journals, again if the tool wrote to them meanwhile."""

    def stamps() -> dict[str, tuple[int, int]]:
        found = {}
        for suffix in _SUFFIXES:
            with suppress(FileNotFoundError):
                status = os.stat(path + suffix)
                found[suffix] = (status.st_mtime_ns, status.st_size)
        return found

    for _ in range(10):
        before = stamps()
        for suffix in _SUFFIXES:
            with suppress(FileNotFoundError):
                os.unlink(copy + suffix)
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy + suffix)
        if stamps() == before:
            return
        time.sleep(0.2)
    raise EvlogError(f"{path} keeps changing; stop {tool}, then import again")


def _has(db: sqlite3.Connection, table: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone())


def rows(db: sqlite3.Connection, table: str) -> Iterator[Row]:
    """Yield a table's rows in the order they were added; none if there is no such table."""
    if not _has(db, table):
        return
    cursor = db.execute(f"SELECT * FROM {table} ORDER BY rowid")
    names = [column[0] for column in cursor.description]
    for values in cursor:
        texts = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values)
        yield defaultdict(str, {n: v for n, v in zip(names, texts, strict=True) if v is not None})


def strings(value: str) -> tuple[str, ...]:
    """Return the items of a JSON array in text. Anything else is one item."""
    try:
        items = json.loads(value)
    except (ValueError, TypeError, RecursionError):
        items = value
    return tuple(str(item) for item in (items if isinstance(items, list) else [items]) if item)


def created(row: Row, table: str) -> int:
    """Return when a row was made. These tools write UTC, and do not always say so."""
    value = str(row["created_at_epoch"] or row["created_at"])
    try:
        return times.parse(value + "Z" if len(value) == 19 and ":" in value else value)[0]
    except EvlogError as error:
        raise EvlogError(f"{table}, row {row['id']}: {error}. Nothing was imported") from None
