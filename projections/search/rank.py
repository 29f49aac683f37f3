"""Search: the memories that bear on any text, best first, each with its reasons.

The answer depends on the query and the set of memories alone. The disk is looked at only if the
query gives a `root`. What is injected does not depend on `limit`.
"""

import os
import sqlite3
from itertools import islice

from msgspec.structs import replace

from evlog.projections.memory.model import Memory
from evlog.projections.search import candidates, gate, signals, weights
from evlog.projections.search.query import Hit, Query
from evlog.projections.search.similarity import Comparer
from evlog.projections.search.snippet import tell
from evlog.projections.search.survey import Survey, survey

__all__ = ["Hit", "Query", "search"]

_CHECKED = 10  # So many of the best are known to be fresh or stale before the gate decides.
_CHECKED_FILES = 20


def search(db: sqlite3.Connection, query: Query, vectors: Comparer | None = None) -> list[Hit]:
    """Search the graph view. With `vectors`, by meaning as well as by words."""
    hits = _search(db, query, vectors, candidates.POOL)[: max(query.limit, 0)]
    if query.limit > len(hits) > candidates.POOL // 2:
        # A wider search could rank differently, so it only adds to the end.
        known = {hit.memory.id for hit in hits}
        wider = _search(db, query, vectors, query.limit)
        hits += [Hit(h.memory, h.score, h.signals) for h in wider if h.memory.id not in known]
    return hits[: query.limit]


def _search(db: sqlite3.Connection, query: Query, vectors: Comparer | None, pool: int) -> list[Hit]:
    field = survey(db, query, vectors, pool)
    if not field:
        return []
    table = weights.LEXICAL
    if field.cosines:
        field.add_meaning(table)
        table = weights.WITH_VECTORS
    memories: dict[int, Memory] = {}
    scores = _settle(field, query, field.scores(table), memories, _CHECKED)
    confidences, injected = gate.confidences(field, scores)
    scores = _settle(field, query, scores, memories, query.limit)
    table = table | signals.STATED
    return [
        Hit(
            memories[n],
            score,
            {name: table[name] * value for name, value in field.measured[n].items() if value},
            confidences.get(n, 0.0),
            n in injected and not memories[n].inert,
            tell(memories[n], query.text, 600),
        )
        for n, score in islice(scores.items(), max(query.limit, 0))
    ]


def _settle(
    field: Survey, query: Query, scores: dict[int, float], memories: dict[int, Memory], count: int
) -> dict[int, float]:
    """Read memories into `memories`, moving the stale down, until the first `count` are read."""
    while unread := [n for n in list(scores)[: max(count, 0)] if n not in memories]:
        for n in unread:
            memories[n] = field.scope.memory(n)
            if _is_stale(memories[n], query):
                memories[n] = replace(memories[n], stale=True)
                field.measured[n]["stale"] = 1.0
                scores[n] += signals.STATED["stale"]
        scores = dict(sorted(scores.items(), key=lambda item: -item[1]))
    return scores


def _is_stale(memory: Memory, query: Query) -> bool:
    """Whether all of its files are gone. Another project's files are not under this root."""
    if not (query.root and memory.files and memory.project == query.project):
        return False
    paths = (os.path.join(query.root, path) for path in memory.files[:_CHECKED_FILES])
    return not any(map(os.path.lexists, paths)) and os.path.isdir(query.root)
