"""Which decisions, lessons and fixes are about which file. Mere episodes are left out.

Every read and edit of a file asks here, so this module imports nothing that it can do without.
"""

import re
import sqlite3
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evlog.projections.memory.model import Memory

SCHEMA = """
CREATE TABLE file_memories(
    name TEXT, project TEXT, is_failure INTEGER, time INTEGER, id TEXT,
    PRIMARY KEY(name, project, is_failure, time DESC, id)) WITHOUT ROWID;
"""
_PATH = r"(?<![\w./-])[\w./-]{2,200}\.[A-Za-z]\w{0,9}\b"
_READ = 2000  # Characters of a memory that are searched for paths.
_NEWEST = 40


def index(db: sqlite3.Connection, old: "Memory | None", new: "Memory | None") -> None:
    """Follow one memory's change."""
    if old:
        sql = "DELETE FROM file_memories WHERE (name, project, is_failure, time, id) = (?,?,?,?,?)"
        db.executemany(sql, _rows(old))
    if new:
        db.executemany("INSERT INTO file_memories VALUES (?, ?, ?, ?, ?)", _rows(new))


def has_memories(db: sqlite3.Connection, path: str) -> bool:
    """Say whether any project has a memory about a file of this name."""
    sql = "SELECT 1 FROM file_memories WHERE name = ? LIMIT 1"
    return db.execute(sql, (_name(path),)).fetchone() is not None


def about(db: sqlite3.Connection, project: str, path: str) -> "list[Memory]":
    """Return the memories about a file, given from the project's top, notes before failures."""
    from evlog.projections.memory import queries

    sql = """SELECT id FROM file_memories WHERE name = ? AND project = ?
        ORDER BY is_failure, time DESC LIMIT ?"""
    ids = [name for (name,) in db.execute(sql, (_name(path), project, _NEWEST))]
    ranked = []
    for memory in queries.shown(db, ids):
        named = any(f"/{path}".endswith(f"/{other}") for other in _named(memory))
        if path in memory.files or (named and not _has_namesake(memory, path)):
            rank = (not memory.pinned, memory.is_failure, not named, len(memory.files) > 3)
            ranked.append(((*rank, -memory.said), memory))
    return [memory for _, memory in sorted(ranked, key=lambda pair: pair[0])]


def _rows(memory: "Memory") -> list[tuple[str, str, bool, int, str]]:
    may_hold = memory.status == "active" or memory.standing.causes
    if not may_hold or memory.inert or memory.source == "plan":
        return []
    if memory.type == "error":
        paths = memory.files  # Those that the fix changed. Its text names where it showed.
    elif memory.type in ("decision", "lesson"):
        paths = (*memory.files, *_named(memory))
    elif memory.type == "preference":
        paths = tuple(_named(memory))
    else:
        return []
    names = sorted({_name(path) for path in paths})
    return [(name, memory.project, memory.is_failure, memory.time, memory.id) for name in names]


def _named(memory: "Memory") -> list[str]:
    return [path.removeprefix("./") for path in re.findall(_PATH, memory.text[:_READ])]


def _has_namesake(memory: "Memory", path: str) -> bool:
    """Say whether the name in the text is that of another file, which the memory lists."""
    return any(_name(other) == _name(path) for other in memory.files)


def _name(path: str) -> str:
    return path.rpartition("/")[2]
