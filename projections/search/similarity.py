"""What ranking needs from vectors, stated without importing them, and the signals they give."""

from collections.abc import Collection
from typing import Protocol

from evlog.projections.search.candidates import Candidate
from evlog.projections.search.query import Query
from evlog.projections.search.signals import Signals, around

Cosines = dict[str, tuple[float, float]]


class Comparison(Protocol):
    """One query's vector, held against the memories in its scope."""

    def nearest(self, count: int) -> list[str]:
        """The ids of the closest memories."""

    def cosines(self, ids: Collection[str]) -> Cosines:
        """For each memory that has a vector: its cosine, plain and about the scope's mean."""

    def passage_cosines(self, ids: Collection[str]) -> dict[str, list[float]]:
        """For each memory that has vectors: each passage's cosine about the scope's mean."""


class Comparer(Protocol):
    """The vectors, as `dense.Vectors` holds them."""

    def compare(self, query: Query) -> Comparison | None:
        """Return None if no memory in the query's scope has a vector."""


def add_meaning(
    measured: dict[int, Signals], found: dict[int, Candidate], cosines: Cosines, order: list[int]
) -> None:
    """Add the signals of meaning. `order` is the ranking by words.

    A memory that has no vector yet keeps its place: the third by words gets the third best cosine.
    """
    meaning = {n: cosines[c.document.id][1] for n, c in found.items() if c.document.id in cosines}
    descending = sorted(meaning.values(), reverse=True)
    for place, n in enumerate(order):
        meaning.setdefault(n, descending[min(place, len(descending) - 1)])
    for n in order:
        meaning[n] = max(meaning.get(other, -1.0) for other in (n, *found[n].predecessors))
    sessions: dict[str, float] = {}
    for n, value in meaning.items():
        session = found[n].document.session or found[n].document.id
        sessions[session] = max(value, sessions.get(session, -1.0))
    for n in order:
        measured[n]["session_meaning"] = sessions[found[n].document.session or found[n].document.id]
        nearby = (meaning.get(other.document.n, -1.0) for other, _ in around(found[n], found))
        measured[n]["meaning"] = meaning[n]
        measured[n]["nearby_meaning"] = max(max(nearby, default=-1.0) - meaning[n], 0.0)
