"""The embeddings that have been computed, kept by model and text outside any view.

So a replay, a purge or a new rule embeds only texts that are new. A purge evicts every embedding
whose text is gone, since a vector tells something of its text.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice

from evlog.eventlog import channel, disk
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import make_id
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime import view
from evlog.projections.search import embed, passages

_MOST = 48  # Passages of one memory that are embedded. The rest are found by their words.
# Loading the model costs more than embedding a turn, so a server is asked for this many texts.
_MOST_ASKED, _SERVER_WAIT = 100, 20.0  # Texts, and seconds.
_SCHEMA = """
PRAGMA busy_timeout = 30000;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS embeddings(key TEXT PRIMARY KEY, vector BLOB NOT NULL);
"""


def texts_of(memory: Memory) -> list[str]:
    """Return the texts that are embedded for a memory, in the order of its passages."""
    return list(islice(passages.Passages(memory), _MOST))


class Embeddings:
    """The stored embeddings, and the model for the rest. It is loaded when first needed."""

    def __init__(self, home: Home, db: sqlite3.Connection, generation: str) -> None:
        self._home, self._db, self._generation = home, db, generation
        self._embedder: embed.Embedder | None = None
        self._asked = 0

    def of(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Return each text's stored vector."""
        keys = {text: make_id(text) for text in texts}
        sql = f"SELECT key, vector FROM embeddings WHERE key IN {queries.LISTED}"
        known = dict(self._db.execute(sql, queries.listed(keys.values())))
        new: dict[str, bytes] = {}
        if unknown := {key: text for text, key in keys.items() if key not in known}:
            new = dict(zip(unknown, self._embed(list(unknown.values())), strict=True))
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if Log(self._home).generation == self._generation:  # Or a purge came meanwhile.
                    self._db.executemany("REPLACE INTO embeddings VALUES (?, ?)", new.items())
        return {text: known.get(key) or new[key] for text, key in keys.items()}

    def _embed(self, texts: list[str]) -> list[bytes]:
        self._asked += len(texts)
        if self._embedder is None and self._asked <= _MOST_ASKED:
            replies = channel.ask(self._home.path, (channel.EMBED, texts), _SERVER_WAIT)
            if replies:
                return list(replies[0])
        if self._embedder is None:
            self._embedder = embed.Embedder(self._home)
        return self._embedder.packed(texts)


@contextmanager
def opened(home: Home, generation: str) -> Iterator[Embeddings]:
    """Open the embeddings, for texts that were read from this generation of the log."""
    with closing(_connect(home)) as db:
        yield Embeddings(home, db, generation)


def evict(home: Home) -> None:
    """Erase every embedding whose text no memory in the graph view has. It needs no model."""
    own = os.path.basename(_path(home))
    for name in disk.names(home.state("embeddings")):
        if not name.startswith(own):  # Of another model.
            disk.remove(home.state("embeddings", name))
    if not os.path.exists(_path(home)):
        return
    kept: set[str] = set()
    if graph := view.open_view(home, "graph"):
        with closing(graph):
            for memory in queries.select(graph, "shown"):
                kept.update(map(make_id, texts_of(memory)))
    with closing(_connect(home)) as db, db:
        db.execute("BEGIN IMMEDIATE")
        gone = [row for row in db.execute("SELECT key FROM embeddings") if row[0] not in kept]
        db.executemany("DELETE FROM embeddings WHERE key = ?", gone)


def _path(home: Home) -> str:
    return home.state("embeddings", f"{make_id(embed.MODEL, embed.REVISION)}.db")


def _connect(home: Home) -> sqlite3.Connection:
    """Open the file. A damaged one is started again, since all in it can be computed again."""
    path = _path(home)
    disk.touch(path)
    db = view.connect(path, create=True)
    try:
        db.executescript(_SCHEMA)
    except sqlite3.DatabaseError as error:
        db.close()
        if isinstance(error, sqlite3.OperationalError):
            raise
        disk.remove(path)
        return _connect(home)
    return db
