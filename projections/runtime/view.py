"""A view on disk: a folder with one SQLite file, which a pointer names.

A rebuild fills a second file and then moves the pointer, so a reader never sees it half built.
"""

import os
import sqlite3
from contextlib import closing

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home

_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN")


def folder(home: Home, name: str) -> str:
    """Return the view's folder."""
    return os.path.join(home.views, name)


def file_prefix(generation: str, version: int) -> str:
    """Return how a view's file is named if it is built from this log by this projector."""
    return f"{generation}-v{version}-"


def current(home: Home, name: str) -> str:
    """Return the path of the view's finished file, or an empty string."""
    stored = disk.read(os.path.join(folder(home, name), "CURRENT")) or b""
    pointer = stored.decode(errors="ignore")
    path = os.path.join(folder(home, name), pointer)
    return path if pointer.isprintable() and os.path.isfile(path) else ""


def has_version(home: Home, name: str, version: int) -> bool:
    """Say whether the view's finished file was built by this version of its projector."""
    return file_prefix("", version) in os.path.basename(current(home, name))


def connect(path: str, *, create: bool = False, immutable: bool = False) -> sqlite3.Connection:
    """Open a SQLite file, with transactions left to the caller."""
    if create:
        disk.touch(path)
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    uri = f"file:{escaped}?mode={'rwc' if create else 'rw'}&immutable={immutable:d}"
    return sqlite3.connect(
        uri, timeout=0.3, isolation_level=None, check_same_thread=False, uri=True
    )


def open_view(home: Home, name: str) -> sqlite3.Connection | None:
    """Open one consistent snapshot of the view as it stands, or return None if it is not built."""
    for _ in range(2):  # A rebuild may delete the file between our two steps.
        if path := current(home, name):
            try:
                return _begun(connect(path))
            except sqlite3.DatabaseError as error:
                # On a full disk SQLite cannot make its shared file, and nobody can be writing.
                if getattr(error, "sqlite_errorname", "") in _NO_ROOM:
                    return _begun(connect(path, immutable=True))
    return None


def require(home: Home, name: str) -> closing[sqlite3.Connection]:
    """Open a view that has just been caught up, for a ``with`` block."""
    if (db := open_view(home, name)) is None:
        raise EvlogError(f"the {name} view cannot be opened", f"run `evlog replay {name}`")
    return closing(db)


def _begun(db: sqlite3.Connection) -> sqlite3.Connection:
    db.execute("BEGIN")
    cursor_of(db)
    return db


def reached(home: Home, name: str, generation: str) -> int:
    """Return the view's cursor, or 0 if it was not built from this generation of the log."""
    if (db := open_view(home, name)) is None:
        return 0
    with closing(db):
        return cursor_of(db) if os.path.basename(current(home, name)).startswith(generation) else 0


def set_aside(db: sqlite3.Connection) -> dict[int, str]:
    """Return the cursor of each record that the view could not apply, with the error."""
    return dict(db.execute("SELECT cursor, error FROM set_aside ORDER BY cursor"))


def file_of(db: sqlite3.Connection) -> str:
    """Return the path of the file that is open."""
    return os.fsdecode(
        db.execute("SELECT CAST(file AS BLOB) FROM pragma_database_list").fetchone()[0]
    )


def cursor_of(db: sqlite3.Connection) -> int:
    """Return the cursor up to which the view has applied the log."""
    return int(db.execute("SELECT cursor FROM progress").fetchone()[0])
