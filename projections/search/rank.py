"""Search: the memories that bear on any text, best first, each with its reasons.

The answer depends on the query and the set of memories alone; the disk is looked at only if the
query gives a `root`. Neither the first hits nor what is injected depends on `limit`.
"""

import sqlite3
from operator import mul

import msgspec

from evlog.projections import queries
from evlog.projections.search import candidates, signals, weights
from evlog.projections.search.candidates import Candidate
from evlog.projections.search.query import Hit, Query
from evlog.projections.search.scope import Scope
from evlog.projections.search.signals import Signals
from evlog.projections.search.similarity import Comparer, add_meaning
from evlog.projections.search.topic import Topic, read

__all__ = ["Hit", "Query", "search"]

_SIMILAR = 30


class Field(msgspec.Struct):
    """A query's candidates, measured but not yet judged."""

    scope: Scope
    topic: Topic
    found: dict[int, Candidate]
    measured: dict[int, Signals]
    cosines: dict[str, tuple[float, float]]


def survey(db: sqlite3.Connection, query: Query, vectors: Comparer | None) -> Field | None:
    scope = Scope(db, query)
    if not scope.size:
        return None
    topic = read(query, scope)
    comparison = vectors.compare(query) if vectors and topic.mass else None
    similar = comparison.nearest(_SIMILAR) if comparison else []
    found = candidates.gather(scope, query, topic, similar)
    cosines = comparison.cosines([c.passage.id for c in found.values()]) if comparison else {}
    return Field(scope, topic, found, signals.measure(found, query, topic), cosines)


def search(db: sqlite3.Connection, query: Query, vectors: Comparer | None = None) -> list[Hit]:
    field = survey(db, query, vectors)
    if not field:
        return []
    order = sorted(field.measured, key=lambda n: (-field.found[n].score, field.found[n].passage.id))
    return [
        Hit(next(queries.select(db, "n = ?", n)), field.found[n].score, {"words": field.found[n].score})
        for n in order[: query.limit]
    ]
