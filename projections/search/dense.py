"""The vectors in memory, for a process that answers many queries.

Each query first takes in what the vectors view has gained, so nothing needs reloading. No file
stays open between queries, any thread may ask, and a memory costs about 500 bytes. Importing this
module loads nothing heavy.
"""

import sqlite3
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TYPE_CHECKING

from evlog.eventlog.home import Home
from evlog.projections.memory import queries
from evlog.projections.runtime import view
from evlog.projections.search import embed
from evlog.projections.search.query import Query
from evlog.projections.search.topic import abridge

if TYPE_CHECKING:
    from evlog.projections.search.matrix import Comparison, Matrix


class LoadedVectors:
    """The model and the stored vectors: what `search` takes to search by meaning."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.embedder = embed.Embedder(home)
        # It works while the caller looks the words up, and it alone changes the matrix.
        self._thread = ThreadPoolExecutor(1)
        self._matrix: Matrix | None = None
        self._path = ""
        self._sequence = 0
        self._catch_up()

    def compare(self, query: Query) -> Callable[[], "Comparison | None"]:
        """Start to hold the query against the vectors in its scope. Return what waits for that."""
        return self._thread.submit(self._compare, query).result

    def _compare(self, query: Query) -> "Comparison | None":
        vector = self.embedder.embed(abridge(query.text))
        self._catch_up()
        return self._matrix.compare(vector, query) if self._matrix else None

    def _read_passages(self, ids: Collection[str]) -> dict[str, bytes]:
        """Only the best memories' passages are ever wanted, so those stay on disk."""
        sql = f"SELECT id, passages FROM vectors WHERE id IN {queries.LISTED} AND passages NOT NULL"
        try:
            with closing(view.connect(self._path)) as db:
                return dict(db.execute(sql, queries.listed(ids)))
        except sqlite3.DatabaseError:  # It is being rebuilt. The memories' own vectors still serve.
            return {}

    def _catch_up(self) -> None:
        from evlog.projections.search.matrix import Matrix

        path = view.current(self._home, "vectors")
        if path != self._path:  # The view was rebuilt or deleted.
            self._path, self._sequence, self._matrix = path, 0, None
            if path:
                self._matrix = Matrix(self._read_passages)
        if not self._matrix:
            return
        try:
            with closing(view.connect(path)) as db:
                rows = db.execute(
                    "SELECT sequence, id, project, namespace, general, time, vector FROM vectors"
                    " WHERE sequence > ? ORDER BY sequence",
                    (self._sequence,),
                )
                while step := rows.fetchmany(1024):
                    self._matrix.put([row[1:] for row in step])
                    self._sequence = step[-1][0]
        except sqlite3.DatabaseError as error:  # What is held still serves.
            self._home.report("vectors", error)
