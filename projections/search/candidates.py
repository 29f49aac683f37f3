"""Chooses the memories that are worth scoring, reading as little as it can.

The rarest terms are looked up until a budget of postings is spent, and the vectors add the nearest
in meaning. The best matches then bring their neighbours, since the answer often stands beside the
turn that names the subject.
"""

from collections.abc import Collection
from itertools import combinations
from typing import TYPE_CHECKING

import msgspec

from evlog.projections.search.query import Query
from evlog.projections.search.scope import Document, Scope
from evlog.projections.search.topic import Topic

if TYPE_CHECKING:
    from evlog.projections.search.matrix import Comparison

POSTINGS = 4000
POOL = 60

_SIMILAR = 30
_UNRELATED = 0.2  # Below this cosine, being among the nearest is no reason to be found.
_WITH_NEIGHBOURS = 10
_FROM_PERIOD = 30
_ENOUGH = 10
_K1, _B = 0.9, 0.75


class Candidate(msgspec.Struct, gc=False):
    """A memory, and how it matches."""

    document: Document
    terms: dict[str, float]  # Each matched term's part of the BM25 score.
    paths: list[str]  # The terms that its files' paths match.
    score: float
    cosines: tuple[float, float] | None = None  # Plain, and about the scope's mean.

    @property
    def by_itself(self) -> bool:
        """Whether it has anything in common with the query."""
        return bool(self.terms or self.paths or (self.cosines and self.cosines[0] >= _UNRELATED))


def gather(
    scope: Scope, topic: Topic, matches: list[int], comparison: "Comparison | None"
) -> dict[int, Candidate]:
    """Return the matches and the nearest in meaning by row, with the neighbours of the best."""
    numbers = set(matches)
    if comparison:
        count = 10 * _SIMILAR if scope.is_filtered else _SIMILAR  # A filter may drop most of them.
        near = scope.numbers(comparison.nearest(count, _UNRELATED))
        wanted = scope.wanted(near)
        numbers.update([n for n in near if n in wanted][:_SIMILAR])
    found = load(scope, topic, numbers)
    edge = sorted(
        (candidate for candidate in found.values() if candidate.terms),
        key=lambda c: (c.score, c.document.time, c.document.id),
    )[-_WITH_NEIGHBOURS:]
    for _ in range(2):
        beside = {n for c in edge for n in (c.document.previous, c.document.following) if n}
        found |= load(scope, topic, beside - found.keys())
        edge = [found[n] for n in beside]
    if comparison:
        cosines = comparison.cosines([candidate.document.id for candidate in found.values()])
        for candidate in found.values():
            candidate.cosines = cosines.get(candidate.document.id)
    return found


def load(scope: Scope, topic: Topic, numbers: Collection[int]) -> dict[int, Candidate]:
    """Match the visible ones among these memories against the topic."""
    if not numbers:
        return {}
    weights, mean = topic.weights, scope.length / scope.size or 1.0
    wanted = weights.__contains__
    characters = [term for term in weights if len(term) == 1 and not term.isascii()]
    found = {}
    for n, document in scope.documents(numbers).items():
        body = document.body.split()
        counts: dict[str, int] = {}
        for term in filter(wanted, body):
            counts[term] = counts.get(term, 0) + 1
        for character in characters:
            if count := document.body.count(character):
                counts[character] = count
        half = _K1 * (1 - _B + _B * len(body) / mean)
        terms = {t: weights[t] * count * (_K1 + 1) / (count + half) for t, count in counts.items()}
        paths = list(filter(wanted, document.paths.split()))
        found[n] = Candidate(document, terms, paths, sum(terms.values()))
    return found


def look_up(scope: Scope, query: Query, topic: Topic, pool: int) -> list[int]:
    """Return the rows of about `pool` memories that match the topic's words or its period."""
    groups, left_out = _plan(topic, scope.size)
    numbers = scope.matching(groups, query.moment, topic.period, pool)
    if left_out and len(numbers) < _ENOUGH:
        alone = [([term], topic.weights[term]) for term in left_out]
        # Terms this common are usually well served by the newest memories alone.
        recent = scope.matching(alone, query.moment, topic.period, pool, newest=POSTINGS)
        enough = len(recent) >= pool
        numbers += recent if enough else scope.matching(alone, query.moment, topic.period, pool)
    if topic.period:
        numbers += scope.during(topic.period, _FROM_PERIOD)
    return numbers


def _plan(topic: Topic, size: int) -> tuple[list[tuple[list[str], float]], list[str]]:
    """The groups of terms to look up, and the two rarest terms that did not fit the budget."""
    groups, left_out, budget = [], [], float(POSTINGS)
    frequency = topic.frequencies
    for term in sorted(topic.weights, key=lambda term: (frequency[term], term)):
        if frequency[term] <= budget:
            budget -= frequency[term]
            groups.append(([term], topic.weights[term] + topic.early[term]))
        else:
            left_out.append(term)
    # Terms too common to list alone can still be rare together.
    budget += POSTINGS / 5
    for a, b in combinations(left_out[:3], 2):
        if (budget := budget - frequency[a] * frequency[b] / size) > 0:
            groups.append(([a, b], topic.weights[a] + topic.weights[b]))
    return groups, left_out[:2]
