"""One query's candidates, and the scores that a table of weights gives their passages.

Whole memories are scored first, and then the passages of the best. Search and the fitting of its
weights both start here, so they cannot drift apart.
"""

import os
import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evlog.projections.memory.model import Memory
from evlog.projections.search import candidates, signals, topic
from evlog.projections.search.candidates import Candidate
from evlog.projections.search.passages import Cuts, Passages
from evlog.projections.search.query import Query
from evlog.projections.search.scope import Document, Scope
from evlog.projections.search.signals import Passage, Signals

if TYPE_CHECKING:
    from evlog.projections.search.dense import LoadedVectors

SHORTLIST = 24  # Memories whose passages are scored.
_WITH_LINKS = 3
_GENERATIONS = 8
_CHECKED, _CHECKED_FILES = 10, 20  # So many of the best are known to be fresh or stale.
_STALE, _LINKED = -2.5, -2.0


class Scoring:
    """The work of one search."""

    def __init__(
        self, db: sqlite3.Connection, query: Query, vectors: "LoadedVectors | None", pool: int
    ) -> None:
        self.query, self.scope = query, Scope(db, query)
        self.topic = topic.read(query, self.scope)
        self.found: dict[int, Candidate] = {}
        self._memories: dict[int, Memory] = {}
        self._texts: dict[int, Passages] = {}
        self._comparison = None
        if self.scope.size and not (query.unasked and self.topic.trivial):
            comparing = vectors.compare(query) if vectors and self.topic.mass else None
            matches = candidates.look_up(self.scope, query, self.topic, pool)
            self._comparison = comparing() if comparing else None
            self.found = candidates.gather(self.scope, self.topic, matches, self._comparison)
        self.by_meaning = any(candidate.cosines for candidate in self.found.values())
        wanted = self.scope.wanted(self.found)
        self.signals = signals.of_memories(self.found, wanted, query, self.topic)

    def order(self, weights: Signals) -> list[int]:
        """Return the candidates, best first, by the signals of whole memories."""
        # Meaning counts once more for each passage, so it stands in for that here.
        weights = weights | {"meaning": 2 * weights.get("meaning", 0.0)}
        scores = {n: round(signals.total(each, weights), 6) for n, each in self.signals.items()}
        return sorted(scores, key=lambda n: (scores[n], *_recency(self.found[n])), reverse=True)

    def passages(self, numbers: Iterable[int], weights: Signals) -> list[Passage]:
        """Return the passages of these candidates, best first."""
        chosen = [(self.found[n], self.signals[n]) for n in numbers]
        shared = {c.document.n: signals.total(each, weights) for c, each in chosen}
        measured = signals.of_passages(chosen, self.topic, self._comparison)
        for passage in measured:
            own = signals.total(passage.own, weights)
            passage.score = shared[passage.candidate.document.n] + own
        return _ranked(measured)

    def best(self, weights: Signals) -> list[Passage]:
        """Return the shortlist's passages, and those of what replaced or is linked to the best."""
        ranked = self.passages(self.order(weights)[:SHORTLIST], weights)
        best, brought = firsts(ranked), []
        for first in best:
            if first.document.status == "superseded":
                brought += self._successors(first, weights)
        for first in [] if self.query.unasked else best[:_WITH_LINKS]:
            brought += self._linked(first)
        checked = [first.document for first in best[:_CHECKED]] if self.query.root else []
        stale = {each.n for each in checked if each.files and self.memory(each.n).stale}
        if not (brought or stale):
            return ranked
        merged: dict[tuple[int, int], Passage] = {}
        for passage in _ranked(ranked + brought):
            if passage.document.n in stale:
                passage.own, passage.score = passage.own | {"stale": _STALE}, passage.score + _STALE
            merged.setdefault((passage.document.n, passage.place), passage)
        return _ranked(list(merged.values()))

    def memory(self, n: int) -> Memory:
        """Return the memory in a row, marked as stale if all of its files are gone."""
        if n not in self._memories:
            memory, root = self.scope.memory(n), self.query.root
            # Another project's files are not under this root.
            if root and memory.files and memory.project == self.query.wanted.project:
                paths = (os.path.join(root, path) for path in memory.files[:_CHECKED_FILES])
                if not any(map(os.path.lexists, paths)) and os.path.isdir(root):
                    memory = replace(memory, stale=True)
            self._memories[n] = memory
        return self._memories[n]

    def texts(self, document: Document) -> Passages:
        """Return a memory's passages as they are shown."""
        if document.n not in self._texts:
            cuts = Cuts(document.traits, document.ends)
            self._texts[document.n] = Passages(self.memory(document.n), cuts)
        return self._texts[document.n]

    def successor(self, n: int) -> Candidate | None:
        """Return the memory in force that has taken the place of this one."""
        for _ in range(_GENERATIONS):
            numbers = self.scope.numbers(self.memory(n).superseded_by)
            found = candidates.load(self.scope, self.topic, numbers)
            if not found:
                return None
            newest = max(found.values(), key=_recency)
            n = newest.document.n
            if newest.document.status != "superseded":
                return newest if self.scope.wanted([n]) else None
        return None

    def _successors(self, match: Passage, weights: Signals) -> list[Passage]:
        """Let what matches a superseded memory find the one that stands in its place."""
        if not (successor := self.successor(match.document.n)):
            return []
        shared = {name: value for name, value in match.shared.items() if name != "closed"}
        candidate = replace(match.candidate, document=successor.document)
        score = signals.total(shared, weights) + signals.total(match.own, weights)
        return [replace(match, candidate=candidate, place=0, shared=shared, score=score)]

    def _linked(self, match: Passage) -> list[Passage]:
        ids = [name for _, name, _ in self.memory(match.document.n).links[:8]]
        numbers = self.scope.wanted(self.scope.numbers(ids)) if ids else ()
        score = match.score + _LINKED
        return [
            Passage(candidate, 0, [], set(), None, {"linked": score}, {}, score)
            for candidate in candidates.load(self.scope, self.topic, numbers).values()
            if candidate.document.status == "active"
        ]


def firsts(ranked: list[Passage]) -> list[Passage]:
    """Return the first passage of each memory, in order."""
    found: dict[int, Passage] = {}
    for passage in ranked:
        found.setdefault(passage.candidate.document.n, passage)
    return list(found.values())


def _ranked(passages: list[Passage]) -> list[Passage]:
    """Ties go to the newer memory, and then to the earlier passage."""
    return sorted(
        passages, key=lambda p: (round(p.score, 6), *_recency(p.candidate), -p.place), reverse=True
    )


def _recency(candidate: Candidate) -> tuple[int, int, str]:
    return candidate.document.time, candidate.document.order, candidate.document.id
