"""Everything that is measured for one query, before any weight is applied.

Search and the fitting of its weights both start here, so they cannot drift apart.
"""

import sqlite3

import msgspec

from evlog.projections.search import candidates, signals, similarity
from evlog.projections.search.candidates import Candidate
from evlog.projections.search.query import Query
from evlog.projections.search.scope import Scope
from evlog.projections.search.signals import Signals
from evlog.projections.search.topic import Topic, read

_SIMILAR = 30
_UNRELATED = 0.2  # Below this cosine, being among the nearest is no reason to be found.


class Survey(msgspec.Struct):
    """A query's candidates by row number, and the signals of those that it may return."""

    scope: Scope
    topic: Topic
    found: dict[int, Candidate]
    measured: dict[int, Signals]
    cosines: similarity.Cosines  # Empty without vectors.

    def scores(self, weights: Signals) -> dict[int, float]:
        """Each candidate's score, best first. Ties go to the newer memory."""
        weight = (weights | signals.STATED).get
        rows = []
        for n, values in self.measured.items():
            score = sum([weight(name, 0.0) * value for name, value in values.items()])
            passage = self.found[n].passage
            rows.append((round(score, 6), passage.time, passage.order, passage.id, n))
        return {row[-1]: row[0] for row in sorted(rows, reverse=True)}

    def add_meaning(self, lexical: Signals) -> None:
        """Add the vectors' signals. The `lexical` weights place memories that have no vector."""
        similarity.add_meaning(self.measured, self.found, self.cosines, list(self.scores(lexical)))


def survey(
    db: sqlite3.Connection, query: Query, vectors: similarity.Comparer | None, pool: int
) -> Survey | None:
    """Gather about `pool` candidates and measure them. Return None if the scope is empty."""
    scope = Scope(db, query)
    if not scope.size:
        return None
    topic = read(query, scope)
    if vectors and topic.mass:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as aside:  # Both searches spend their time outside Python.
            comparing = aside.submit(vectors.compare, query)
            numbers = candidates.look_up(scope, query, topic, pool)
        comparison = comparing.result()
    else:
        numbers, comparison = candidates.look_up(scope, query, topic, pool), None
    near = comparison.cosines(comparison.nearest(_SIMILAR)) if comparison else {}
    similar = [name for name, (cosine, _) in near.items() if cosine >= _UNRELATED]
    found = candidates.gather(scope, topic, {*numbers, *scope.numbers(similar)})
    cosines = comparison.cosines([c.passage.id for c in found.values()]) if comparison else {}
    return Survey(scope, topic, found, signals.measure(found, query, topic), cosines)
