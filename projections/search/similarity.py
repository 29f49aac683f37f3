"""What ranking needs from vectors, stated without importing them, and the signals they give."""

from collections.abc import Collection
from typing import Protocol

from evlog.projections.search.candidates import Candidate
from evlog.projections.search.query import Query
from evlog.projections.search.signals import Signals


class Comparison(Protocol):
    """One query's vector, held against the memories in its scope."""

    def nearest(self, count: int) -> list[str]:
        """The ids of the closest memories."""

    def cosines(self, ids: Collection[str]) -> dict[str, tuple[float, float]]:
        """For each memory that has a vector: its cosine, plain and about the scope's mean."""


class Comparer(Protocol):
    """The vectors, as `dense.Vectors` holds them."""

    def compare(self, query: Query) -> Comparison | None:
        """Return None if no memory in the query's scope has a vector."""


def add_meaning(
    measured: dict[int, Signals],
    found: dict[int, Candidate],
    cosines: dict[str, tuple[float, float]],
    order: list[int],
) -> None:
    """Add the `meaning` signal. `order` is the lexical ranking.

    A memory that has no vector yet keeps its place: the third by words gets the third best cosine.
    """
    known = [cosines.get(found[n].passage.id) for n in order]
    ladder = sorted((pair[1] for pair in known if pair), reverse=True) or [0.0]
    for place, (n, pair) in enumerate(zip(order, known, strict=True)):
        measured[n]["meaning"] = pair[1] if pair else ladder[min(place, len(ladder) - 1)]
