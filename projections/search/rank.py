"""Search: the memories that bear on any text, best first, each with its passages and reasons.

The answer depends on the query and the set of memories alone. The disk is looked at only if the
query gives a `root`. What is injected does not depend on `limit`.
"""

import sqlite3
from math import exp
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from evlog.projections.search import candidates, gate, packing, signals, weights
from evlog.projections.search.excerpts import Excerpts
from evlog.projections.search.query import Hit, Query
from evlog.projections.search.scoring import SHORTLIST, Scoring, firsts
from evlog.projections.search.signals import Passage

if TYPE_CHECKING:
    from evlog.projections.search.dense import LoadedVectors

__all__ = ["Hit", "Query", "for_prompt", "search"]

ROOM_FOR_EACH = 720  # Bytes. Ten entries then fit in 2,000 tokens.
_SHARING = 10  # So many hits share one budget.
_FAINT = 2.0  # A passage that scores so far below its memory's best is not worth its bytes.
_LOWEST_ODDS = -30.0  # As a logarithm. It also stands for having no eligible passage.


class Searcher(Protocol):
    """Whatever can search by meaning, in this process or another."""

    def search(self, db: sqlite3.Connection, query: Query) -> list[Hit] | None:
        """Return the hits, or None if no model could be had in time."""


def search(db: sqlite3.Connection, query: Query, meaning: Searcher | None = None) -> list[Hit]:
    """Search the graph view by words, and by meaning as well if `meaning` can answer."""
    query = replace(query, text=query.text.encode(errors="replace").decode())
    hits = meaning.search(db, query) if meaning else None
    return search_here(db, query, None) if hits is None else hits


def for_prompt(db: sqlite3.Connection, query: Query, meaning: Searcher | None = None) -> list[Hit]:
    """Return what a prompt should be given, usually nothing. The passages fit `query.room`."""
    return search(db, replace(query, unasked=True), meaning)


def search_here(db: sqlite3.Connection, query: Query, vectors: "LoadedVectors | None") -> list[Hit]:
    """Search in this process, with the vectors that it holds, if any."""
    hits = _search(Scoring(db, query, vectors, candidates.POOL))
    if query.limit > len(hits) > candidates.POOL // 2:
        # A wider search could rank differently, so it only adds to the end.
        known = {hit.memory.id for hit in hits}
        wider = _search(Scoring(db, query, vectors, query.limit))
        hits += [replace(h, injected=False) for h in wider if h.memory.id not in known]
    return hits[: max(query.limit, 0)]


def _search(scoring: Scoring) -> list[Hit]:
    query = scoring.query
    table = signals.FIXED | weights.RANKING["by meaning" if scoring.by_meaning else "by words"]
    ranked = scoring.best(table)
    eligible = [] if query.of_note else gate.eligible(scoring, ranked)
    odds = _LOWEST_ODDS
    if eligible:
        kind, seen = gate.evidence(scoring, eligible, table)
        odds = max(gate.odds(seen, weights.GATE[kind]), _LOWEST_ODDS)
    given = packing.pack(scoring, eligible) if odds >= 0 else Excerpts(scoring, 0)
    if query.unasked:
        best, lines = firsts(given.taken), given.lines
    else:
        if query.limit > SHORTLIST:
            ranked += scoring.passages(scoring.order(table)[SHORTLIST : query.limit], table)
        best, lines = firsts(ranked)[: max(query.limit, 0)], {}
        if not query.of_note:
            for start in range(0, len(best), _SHARING):
                lines |= excerpts_of(scoring, best[start : start + _SHARING], ranked)
    confidence = 1 / (1 + exp(-odds))
    return [
        Hit(
            scoring.memory(passage.document.n),
            round(passage.score, 6),
            passage.weighed(table),
            confidence,
            passage.document.n in given.lines,
            lines.get(passage.document.n, ""),
            _closeness(scoring, passage),
        )
        for passage in best
    ]


def excerpts_of(scoring: Scoring, best: list[Passage], ranked: list[Passage]) -> dict[int, str]:
    """Return a line for each of these memories. What one does not need goes to the others."""
    excerpts = Excerpts(scoring, ROOM_FOR_EACH * len(best))
    for passage in best:
        excerpts.take_cut(passage, ROOM_FOR_EACH)
    floors = {passage.document.n: passage.score - _FAINT for passage in best}
    further = [p for p in ranked if p.score >= floors.get(p.document.n, float("inf"))]
    for passage in further[: 2 * len(best)]:
        excerpts.take([passage])
    for passage in excerpts.sequels(ranked):
        excerpts.take([passage])
    for passage in further[2 * len(best) : 4 * len(best)]:
        if not excerpts.is_full:
            excerpts.take([passage])
    return excerpts.lines


def _closeness(scoring: Scoring, passage: Passage) -> float:
    """Return the cosine. Without a vector, the root of the share of words is about as large."""
    if not passage.candidate.by_itself:
        return 0.0
    closeness = passage.cosines[0] if passage.cosines else gate.words_held(scoring, passage) ** 0.5
    return max(closeness, 0.01)
