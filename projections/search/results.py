"""Search results for a person to page through: counted, and matched while they are being typed.

The best come first, and after them every other memory that holds one of the words, newest first.
"""

import re
import sqlite3
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.projections.graph import listing
from evlog.projections.memory.model import Memory
from evlog.projections.search import index, rank, topic
from evlog.projections.search.query import Hit, Query, within
from evlog.projections.search.scope import Scope
from evlog.projections.search.terms import terms
from evlog.projections.text import dates
from evlog.projections.text.lines import prose

MOST = 5000  # Results that are counted.
_RANKED = 20
_COMPLETIONS = 12
_LONGEST_ENDING = 5  # Letters that stemming may take from a word.


class Results(Struct, frozen=True):
    """One page of what a search found."""

    hits: list[Hit]
    total: int  # Of all pages. If it is `MOST`, there may be more.
    terms: frozenset[str]  # What was matched, for marking it in a text.
    period: dates.Period | None  # The time that the text names. All hits lie within it.


def page(
    db: sqlite3.Connection,
    query: Query,
    meaning: rank.Searcher | None = None,
    *,
    start: int = 0,
    read_dates: bool = True,
) -> Results:
    """Return `query.limit` results from number `start` on. The last word may be unfinished."""
    period = dates.find(query.text, query.moment) if read_dates else None
    if period:
        wanted = within(query.wanted, period.start, period.end)
        query = replace(query, text=period.rest, wanted=wanted)
    scope, words = Scope(db, query), terms(topic.abridge(query.text))
    if (period and not words) or query.wanted.status == "forgotten":
        return _listed(db, query, start, period)
    query = replace(query, more_terms=_completions(scope, query.text))
    matched = frozenset(scope.frequencies({*words, *query.more_terms}))
    holding = scope.holding([matched], MOST)
    best = rank.search(db, replace(query, limit=_RANKED), meaning)
    # A turn that only stands beside a match would make the count untrue.
    best = [hit for hit in best if hit.closeness]
    ranked = set(scope.numbers([hit.memory.id for hit in best]))
    rest = [n for n in holding if n not in ranked]
    end = start + query.limit
    later = rest[max(start - len(best), 0) : max(end - len(best), 0)]
    hits = best[start:end] + [_unranked(scope.memory(n)) for n in later]
    return Results(hits, min(len(best) + len(rest), MOST), matched, period)


def _completions(scope: Scope, text: str) -> tuple[str, ...]:
    last = re.search(r"\w{2,40}\Z", text[-40:])
    if not last:
        return ()
    typed = last[0].casefold()
    if found := scope.starting_with(typed, _COMPLETIONS):
        return tuple(found)
    # Terms are stems, so the typing may have gone past a term's end.
    stems = [typed[:length] for length in range(max(len(typed) - _LONGEST_ENDING, 5), len(typed))]
    return tuple(sorted(scope.frequencies(stems), key=len)[-1:])


def _listed(
    db: sqlite3.Connection, query: Query, start: int, period: dates.Period | None
) -> Results:
    """Read through a listing. The index holds nothing of a forgotten memory."""
    words = tuple(terms(query.text))
    found = [
        memory
        for memory in islice(listing.memories(db, query.wanted), MOST)
        if not words or any(t.startswith(words) for t in index.prepare(memory).distinct.split())
    ]
    hits = [_unranked(memory) for memory in found[start : start + query.limit]]
    return Results(hits, len(found), frozenset(words), period)


def _unranked(memory: Memory) -> Hit:
    return Hit(memory, 0.0, {}, passage=prose(memory.text, rank.ROOM_FOR_EACH // 2))
