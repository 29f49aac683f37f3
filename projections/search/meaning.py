"""Search by meaning, from whichever process holds the model.

Loading the model takes a second, which no hook can spend. So one running MCP server holds it and
answers searches on a local socket, and hooks, commands and the other servers ask that one. When it
exits, another server takes its place.
"""

import sqlite3
import time
from typing import TYPE_CHECKING

from evlog.eventlog.home import Home
from evlog.projections.search import remote
from evlog.projections.search.query import Hit, Query

if TYPE_CHECKING:
    from evlog.projections.search.dense import Vectors

_PROMPT_WAIT, _RECALL_WAIT = 0.75, 10.0  # Seconds.
_RETRY = 2.0  # Seconds between a server's looks at whether the model is there and unheld.

# For each home that this process is a server of: its vectors, once it holds the model.
_offered: dict[str, "Vectors | None"] = {}


class Meaning:
    """Searches with the model. Only with ``may_load`` does it load one if no server answers."""

    def __init__(self, home: Home, *, may_load: bool = False) -> None:
        self._home = home
        self._may_load = may_load
        self._vectors: Vectors | None = None

    def search(self, db: sqlite3.Connection, query: Query) -> list[Hit] | None:
        """Return the hits, or None if no model could be had in time."""
        home = self._home
        wait = _PROMPT_WAIT if query.unasked else _RECALL_WAIT
        deadline = time.monotonic() + wait
        while not (vectors := self._vectors or _offered.get(home.path)):
            hits = remote.ask(home, query, deadline - time.monotonic())
            if hits is not None:
                return hits
            if home.path in _offered:  # A server is loading the model, perhaps this one.
                if time.monotonic() >= deadline:
                    return None
                time.sleep(0.02)
            elif self._may_load:
                self._vectors, self._may_load = _load(home), False
            else:
                return None
        from evlog.projections.search import rank

        return rank.search_here(db, query, vectors)


def connect(home: Home) -> Meaning | None:
    """Return what `rank.search` takes to search by meaning, or None if there is no model."""
    from evlog.projections.search import embed

    return Meaning(home, may_load=True) if embed.available(home) else None


def offer(home: Home) -> None:
    """From now on, hold the model and answer other processes whenever no other server does."""
    from threading import Thread

    if home.path not in _offered:
        _offered[home.path] = None
        Thread(target=_serve, args=(home,), daemon=True).start()


def _serve(home: Home) -> None:
    from evlog.projections.search import embed

    try:
        while not (embed.available(home) and (claim := remote.claim(home))):
            time.sleep(_RETRY)
        with claim:
            vectors = _offered[home.path] = _load(home)
            if vectors:
                remote.serve(home, vectors)
    except Exception as error:  # Searches go on by words, or with this server's own model.
        home.report("search socket", error)
    if not _offered[home.path]:
        del _offered[home.path]


def _load(home: Home) -> "Vectors | None":
    from evlog.projections.search.dense import Vectors

    return Vectors.load(home)
