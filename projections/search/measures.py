"""Everything that is measured for one query, and the scores that a table of weights makes of it.

Memories are scored first, and then the passages of the best of them. Search and the fitting of its
weights both start here, so they cannot drift apart.
"""

import sqlite3
from collections.abc import Iterable

import msgspec

from evlog.projections.search import candidates, passage_signals, signals, similarity
from evlog.projections.search.candidates import Candidate
from evlog.projections.search.query import Query
from evlog.projections.search.scope import Scope
from evlog.projections.search.signals import Signals
from evlog.projections.search.topic import Topic, read

SHORTLIST = 30  # Memories whose passages are scored.
_SIMILAR = 30
_UNRELATED = 0.2  # Below this cosine, being among the nearest is no reason to be found.


class Scored(msgspec.Struct, gc=False):
    """A memory's score, which is that of its best passage."""

    n: int
    score: float
    best: int  # The place of that passage.
    passages: dict[int, float]  # The score of each, by its place.


class Measures(msgspec.Struct):
    """A query's candidates by row number, and the signals of those that it may return."""

    scope: Scope
    topic: Topic
    found: dict[int, Candidate]
    memories: dict[int, Signals]
    comparison: similarity.Comparison | None
    cosines: similarity.Cosines  # Empty without vectors.
    passages: dict[int, dict[int, Signals]] = {}  # Of those given to `measure_passages`.

    def order(self, weights: Signals) -> list[int]:
        """Return the candidates, best first, by the signals of whole memories."""
        weights = weights | signals.STATED
        scores = {n: _sum(values, weights) for n, values in self.memories.items()}
        return sorted(scores, key=lambda n: self._rank(n, scores[n]), reverse=True)

    def add_meaning(self, lexical: Signals) -> None:
        """Add the vectors' signals. The `lexical` weights place memories that have no vector."""
        similarity.add_meaning(self.memories, self.found, self.cosines, self.order(lexical))

    def cosine(self, n: int) -> float:
        """Return a candidate's plain cosine with the query, or 0 if it has no vector."""
        return self.cosines.get(self.found[n].document.id, (0.0,))[0]

    def measure_passages(self, numbers: list[int]) -> None:
        """Measure the passages of these candidates, against each other."""
        chosen = {n: self.found[n] for n in numbers}
        measured = passage_signals.measure(chosen, self.topic) if chosen else {}
        if self.comparison and self.cosines:
            cosines = self.comparison.passage_cosines([c.document.id for c in chosen.values()])
            for n, candidate in chosen.items():
                # A successor is found by the meaning of what it replaced.
                own = [] if candidate.predecessors else cosines.get(candidate.document.id, [])
                passage_signals.add_meaning(measured[n], own, self.memories[n]["meaning"])
        self.passages |= measured

    def scores(self, numbers: Iterable[int], weights: Signals) -> list[Scored]:
        """Score these candidates, whose passages have been measured. The best come first."""
        weights, scored = weights | signals.STATED, []
        for n in numbers:
            whole = _sum(self.memories[n], weights)
            each = {p: whole + _sum(values, weights) for p, values in self.passages[n].items()}
            best = max(each, key=each.__getitem__)
            scored.append(Scored(n, round(each[best], 6), best, each))
        return self.ranked(scored)

    def ranked(self, scored: list[Scored]) -> list[Scored]:
        """Return the memories, best first."""
        return sorted(scored, key=lambda each: self._rank(each.n, each.score), reverse=True)

    def _rank(self, n: int, score: float) -> tuple[float, int, int, str]:
        """Ties go to the newer memory."""
        document = self.found[n].document
        return round(score, 6), document.time, document.order, document.id


def measure(
    db: sqlite3.Connection, query: Query, vectors: similarity.Comparer | None, pool: int
) -> Measures | None:
    """Gather about `pool` candidates and measure them. Return None if the scope is empty."""
    scope = Scope(db, query)
    if not scope.size:
        return None
    topic = read(query, scope)
    if vectors and topic.mass:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as thread:  # Both searches spend their time outside Python.
            comparing = thread.submit(vectors.compare, query)
            numbers = candidates.look_up(scope, query, topic, pool)
        comparison = comparing.result()
    else:
        numbers, comparison = candidates.look_up(scope, query, topic, pool), None
    if comparison:
        near = comparison.cosines(comparison.nearest(_SIMILAR + min(len(query.exclude), 200)))
        similar = [name for name, (cosine, _) in near.items() if cosine >= _UNRELATED]
        numbers += scope.numbers([name for name in similar if name not in query.exclude][:_SIMILAR])
    found = candidates.gather(scope, topic, set(numbers))
    cosines = comparison.cosines([c.document.id for c in found.values()]) if comparison else {}
    memories = signals.measure(found, scope.wanted(found), query, topic)
    return Measures(scope, topic, found, memories, comparison, cosines)


def _sum(values: Signals, weights: Signals) -> float:
    return sum([weights.get(name, 0.0) * value for name, value in values.items()])
