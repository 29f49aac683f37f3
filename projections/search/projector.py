"""The vectors view: an embedding of each memory. It alone may lag behind the log.

Applying records only notes which memories wait for a vector. `publish` embeds them, newest first,
in small transactions, so a kill loses a second's work. Without the model they go on waiting.

Each change to `vectors` takes a new sequence number and a removal leaves a row without a vector,
so a reader that holds the vectors in memory catches up by reading what follows its last number.
"""

import sqlite3
from collections.abc import Callable
from typing import ClassVar

from evlog.eventlog.home import Home
from evlog.projections.memory.ledger import Change, Ledger
from evlog.projections.memory.model import Memory, decode
from evlog.projections.search import embed

_STEP = 32
_SCHEMA = """
CREATE TABLE vectors(
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, project TEXT, namespace TEXT,
    general INTEGER, time INTEGER, vector BLOB);
CREATE TABLE waiting(id TEXT PRIMARY KEY, time INTEGER) WITHOUT ROWID;
CREATE INDEX waiting_by_time ON waiting(time);
"""


class Vectors(Ledger):
    """Keeps the vectors. `progress` is told how many are done, and of how many."""

    name: ClassVar[str] = "vectors"
    version: ClassVar[int] = Ledger.version * 100 + 1
    schema: ClassVar[str] = Ledger.schema + _SCHEMA
    lags: ClassVar[bool] = True
    whole_episodes: ClassVar[bool] = True

    def __init__(self, home: Home, progress: Callable[[int, int], None] | None = None) -> None:
        super().__init__(home)
        self.progress = progress

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        for _, old, new in changes:
            if old and new and old.text == new.text:
                if _place(old) != _place(new):
                    where = "SELECT vector FROM vectors WHERE id = ?"
                    for (vector,) in db.execute(where, (new.id,)).fetchall():
                        _store(db, new, vector)
                    db.execute("UPDATE waiting SET time = ? WHERE id = ?", (new.time, new.id))
                continue
            if old:
                _store(db, old, None)
                db.execute("DELETE FROM waiting WHERE id = ?", (old.id,))
            if new:
                db.execute("INSERT INTO waiting VALUES (?, ?)", (new.id, new.time))

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        total = waiting(db)
        if not total or not embed.available(self.home):
            return
        embedder, done = embed.Embedder(self.home), 0
        step = "SELECT data FROM waiting AS w CROSS JOIN memories USING (id) ORDER BY w.time DESC"
        while rows := db.execute(f"{step} LIMIT {_STEP}").fetchall():
            memories = [decode(data) for (data,) in rows]
            vectors = [embed.pack(embedder.embed(memory.text)) for memory in memories]
            with db:
                db.execute("BEGIN IMMEDIATE")
                for memory, vector in zip(memories, vectors, strict=True):
                    _store(db, memory, vector)
                    db.execute("DELETE FROM waiting WHERE id = ?", (memory.id,))
            done += len(rows)
            if self.progress:
                self.progress(done, total)


def waiting(db: sqlite3.Connection) -> int:
    """Return how many memories in the vectors view have no vector yet."""
    return int(db.execute("SELECT count(*) FROM waiting").fetchone()[0])


def _place(memory: Memory) -> tuple[str, str, bool, int]:
    return memory.project, memory.namespace, memory.general, memory.time


def _store(db: sqlite3.Connection, memory: Memory, vector: bytes | None) -> None:
    row = (memory.id, *_place(memory), vector)
    db.execute("REPLACE INTO vectors VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
