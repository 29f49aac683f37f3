"""Whether this Python's SQLite can hold the views."""

import sqlite3
from contextlib import closing

from evlog.eventlog.errors import EvlogError

OLDEST = (3, 34)
REMEDY = (
    "install evlog with a Python that brings its own SQLite, such as one from `uv python install`"
)


def shortcoming() -> str:
    """Return what is wrong with SQLite, or nothing."""
    name = f"this Python's SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST:
        return f"{name} is older than {OLDEST[0]}.{OLDEST[1]}, which evlog needs"
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
        except sqlite3.OperationalError:
            return f"{name} lacks FTS5, which search needs"
    return ""


def require() -> None:
    """Raise an EvlogError unless SQLite will do."""
    if cause := shortcoming():
        raise EvlogError(f"{cause}; {REMEDY}")
