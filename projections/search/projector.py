"""The vectors view: an embedding of each passage, and their mean for each memory.
It alone may lag behind the log.

Applying records only notes which memories wait for a vector. `publish` embeds them, newest first,
in small transactions, so a kill loses a second's work. Without the model they go on waiting.

Each change to `vectors` takes a new sequence number and a removal leaves a row without a vector,
so a reader that holds the vectors in memory catches up by reading what follows its last number.
"""

import os
import sqlite3
from collections.abc import Callable
from typing import ClassVar

from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.projections.memory.ledger import Change, Ledger
from evlog.projections.memory.model import Memory
from evlog.projections.memory.stored import decode
from evlog.projections.runtime import view
from evlog.projections.search import embed, embeddings

_STEP = 16
_SCHEMA = """
CREATE TABLE vectors(
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, project TEXT, namespace TEXT,
    general INTEGER, time INTEGER, vector BLOB, passages BLOB);
CREATE TABLE waiting(id TEXT PRIMARY KEY, time INTEGER) WITHOUT ROWID;
CREATE INDEX waiting_by_time ON waiting(time);
"""


class Vectors(Ledger):
    """Keeps the vectors. `progress` is told how many are done, and of how many."""

    name: ClassVar[str] = "vectors"
    version: ClassVar[int] = Ledger.version * 100 + 4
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
                    where = "SELECT vector, passages FROM vectors WHERE id = ?"
                    for vector, passages in db.execute(where, (new.id,)).fetchall():
                        _store(db, new, vector, passages)
                    db.execute("UPDATE waiting SET time = ? WHERE id = ?", (new.time, new.id))
                continue
            if old:
                _store(db, old, None, None)
                db.execute("DELETE FROM waiting WHERE id = ?", (old.id,))
            if new:
                db.execute("INSERT INTO waiting VALUES (?, ?)", (new.id, new.time))

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        total = waiting(db)
        if not total or not embed.available(self.home):
            return
        generation, done = Log(self.home).generation, 0
        if not os.path.basename(view.current(self.home, self.name)).startswith(generation):
            return  # A purge came meanwhile, and this file may hold what it erased.
        step = "SELECT data FROM waiting AS w CROSS JOIN memories USING (id) ORDER BY w.time DESC"
        with embeddings.opened(self.home, generation) as known:
            while rows := db.execute(f"{step} LIMIT {_STEP}").fetchall():
                _embed(db, [decode(data) for (data,) in rows], known)
                done += len(rows)
                if self.progress:
                    self.progress(done, total)


class _Unembedded(Vectors):
    """The vectors view with every memory left waiting."""

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        """Embed nothing, because the run holds the other views' locks too."""


def to_rebuild_with_others(home: Home) -> list[Vectors]:
    """Return the view for a run that rebuilds the others, so that the rules run once for all.

    Return none if there is no model, or if the run would have to wait for a process that embeds.
    """
    lock = home.lock(f"view-{Vectors.name}", 0)
    if not (embed.available(home) and lock.acquire()):
        return []
    lock.release()
    return [_Unembedded(home)]


def _embed(db: sqlite3.Connection, memories: list[Memory], known: embeddings.Embeddings) -> None:
    texts = [embeddings.texts_of(memory) for memory in memories]
    vectors = known.of(text for each in texts for text in each)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for memory, own in zip(memories, texts, strict=True):
            passages = [vectors[text] for text in own]
            # The vector of a single passage is the memory's own.
            several = b"".join(passages) if len(passages) > 1 else None
            _store(db, memory, embed.mean(passages), several)
            db.execute("DELETE FROM waiting WHERE id = ?", (memory.id,))


def waiting(db: sqlite3.Connection) -> int:
    """Return how many memories in the vectors view have no vector yet."""
    return int(db.execute("SELECT count(*) FROM waiting").fetchone()[0])


def _place(memory: Memory) -> tuple[str, str, bool, int]:
    return memory.project, memory.namespace, memory.general, memory.time


def _store(
    db: sqlite3.Connection, memory: Memory, vector: bytes | None, passages: bytes | None
) -> None:
    row = (memory.id, *_place(memory), vector, passages)
    db.execute("REPLACE INTO vectors VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row)
