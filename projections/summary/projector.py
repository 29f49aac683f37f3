"""The ``summary`` view: each project's block in evlog's home, and in any file that was asked for.

Only the text between the markers is ever touched, only when it would change, and no file is
created just to be empty.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from evlog.eventlog import disk, events
from evlog.eventlog.home import Home
from evlog.eventlog.project import name_of
from evlog.eventlog.record import Entry
from evlog.projections.memory import checks, queries
from evlog.projections.memory.ledger import Change, Ledger, shorten
from evlog.projections.memory.model import Memory
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime.feed import Feed
from evlog.projections.summary import file, overview
from evlog.projections.text import markers
from evlog.projections.text.lines import project_note

_FOLDER, _FILE = "summaries", "CLAUDE.md"


def path_of(home: Home, project: str) -> str:
    """Return the file in evlog's home that holds a project's summary."""
    return os.path.join(home.path, _FOLDER, project_note(name_of(project), project), _FILE)


class Summary(Ledger):
    """What is wanted, decided and open in each project."""

    name = "summary"
    version = RULES_VERSION
    # The projects whose file is yet to be written. So a kill before that heals at the next run.
    schema = f"{Ledger.schema} CREATE TABLE pages(project TEXT PRIMARY KEY) WITHOUT ROWID;"

    def keep(self, memory: Memory) -> Memory | None:
        if memory.type == "episode":
            return None
        return shorten(memory, 0 if memory.is_plan or memory.is_compaction else 2000)

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        _touch(db, checks.among(db, entries))

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        _touch(db, [memory for _, *versions in changes for memory in versions if memory])

    def blocks(self, db: sqlite3.Connection) -> dict[str, str]:
        """Return each file that may carry a block, with the text that the block should have."""
        found = {path_of(self.home, key): overview.compose(db, key) for key in queries.projects(db)}
        return found | {placed.key: block for placed, block in _placed_blocks(db)}

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        paths = {key: path_of(self.home, key) for key in queries.projects(db)}
        touched = {key for (key,) in db.execute("SELECT project FROM pages")}
        for key, path in paths.items():
            if rebuilt or key in touched or not os.path.exists(path):
                _write(path, overview.compose(db, key))
        top = os.path.join(self.home.path, _FOLDER)
        for name in disk.names(top):
            if (path := os.path.join(top, name, _FILE)) not in paths.values():
                _write(path, "")
        if touched:
            db.execute("DELETE FROM pages")
        for placed, block in _placed_blocks(db):
            file.update(self.home, placed, block)


def _placed_blocks(db: sqlite3.Connection) -> Iterator[tuple[events.SummaryPlaced, str]]:
    """Yield each file in a project with its block, which is empty unless it was asked for."""
    for project, placed in queries.facts(db, events.SummaryPlaced):
        if placed.active:
            yield placed, overview.compose(db, project) if placed.fixed else ""


def _touch(db: sqlite3.Connection, memories: list[Memory]) -> None:
    touched = {memory.project for memory in memories}
    if any(memory.general for memory in memories):
        touched.update(queries.projects(db))
    db.executemany("INSERT OR IGNORE INTO pages VALUES (?)", [(key,) for key in touched])


def _write(path: str, block: str) -> None:
    data = markers.join("", block, "\n").encode(errors="replace")
    if block and disk.read(path) != data:
        disk.write(path, data)
    elif not block and os.path.isfile(path):
        disk.remove(path)
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))
