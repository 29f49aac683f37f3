"""Chooses the few hundred memories that are worth scoring, reading as little as it can.

The rarest terms are looked up until a budget of postings is spent. The best matches then bring
their neighbours, since the answer often stands beside the turn that names the subject, and what
they link to or were replaced by.
"""

from collections import Counter
from collections.abc import Collection
from itertools import combinations

import msgspec

from evlog.projections.search.query import Query
from evlog.projections.search.scope import Document, Scope
from evlog.projections.search.topic import Topic

POSTINGS = 4000
POOL = 120

_WITH_NEIGHBOURS = 25
_WITH_LINKS = 3
_GENERATIONS = 8
_FROM_PERIOD = 30
_ENOUGH = 10
_K1, _B = 0.9, 0.75


class Candidate(msgspec.Struct, gc=False):
    """A memory, and how it matches."""

    document: Document
    length: int
    terms: dict[str, float]  # Each matched term's part of the BM25 score.
    paths: list[str]  # The terms that its files' paths match.
    score: float
    linked: float = 0.0  # The weight of a link to it from one of the best matches.
    predecessors: tuple[int, ...] = ()  # The matches that it has superseded.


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


def gather(scope: Scope, topic: Topic, numbers: Collection[int]) -> dict[int, Candidate]:
    """Return these memories as candidates by row number, with what the best of them bring."""
    found = load(scope, topic, numbers)
    matches = sorted(
        (candidate for candidate in found.values() if candidate.terms),
        key=lambda c: (c.score, c.document.time, c.document.id),
        reverse=True,
    )
    edge = matches[:_WITH_NEIGHBOURS]
    for _ in range(2):
        beside = {n for c in edge for n in (c.document.previous, c.document.following) if n}
        found |= load(scope, topic, beside - found.keys())
        edge = [found[n] for n in beside]
    for match in matches[:_WITH_LINKS]:
        for _, name, weight in scope.memory(match.document.n).links[:8]:
            for other in _include(scope, topic, found, [name]):
                other.linked = max(other.linked, min(weight, 1.0))
    for match in matches[:_WITH_NEIGHBOURS]:
        _credit_successor(scope, topic, found, match)
    return found


def _include(
    scope: Scope, topic: Topic, found: dict[int, Candidate], ids: Collection[str]
) -> list[Candidate]:
    """Make candidates of these memories, and return the visible ones, oldest first."""
    numbers = set(scope.numbers(ids))
    found |= load(scope, topic, numbers - found.keys())
    included = [found[n] for n in numbers if n in found]
    return sorted(included, key=lambda c: (c.document.time, c.document.id))


def _credit_successor(
    scope: Scope, topic: Topic, found: dict[int, Candidate], match: Candidate
) -> None:
    """Let the words of a superseded memory find what stands in its place."""
    successor = match
    for _ in range(_GENERATIONS):
        if successor.document.status != "superseded":
            break
        ids = scope.memory(successor.document.n).superseded_by
        if not (successors := _include(scope, topic, found, ids)):
            break
        successor = successors[-1]
    for term, score in match.terms.items():
        successor.terms[term] = max(score, successor.terms.get(term, 0.0))
    successor.score = sum(successor.terms.values())
    if successor is not match:
        successor.predecessors += (match.document.n,)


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
        counts = Counter(filter(wanted, body))
        for character in characters:
            if count := document.body.count(character):
                counts[character] = count
        half = _K1 * (1 - _B + _B * len(body) / mean)
        terms = {t: weights[t] * count * (_K1 + 1) / (count + half) for t, count in counts.items()}
        paths = list(filter(wanted, document.paths.split()))
        found[n] = Candidate(document, len(body), terms, paths, sum(terms.values()))
    return found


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
