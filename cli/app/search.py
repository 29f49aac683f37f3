"""Searching. A search only reads; `record_recall` is the separate step that writes."""

import re
import sqlite3
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from evlog.cli.app import names
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.projections.graph import listing
from evlog.projections.graph.listing import Filter
from evlog.projections.memory import piece
from evlog.projections.memory.model import Memory
from evlog.projections.search import rank
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Hit, Query, within
from evlog.projections.search.results import Results
from evlog.projections.text import dates
from evlog.projections.text.lines import cut, prose

DEFAULT_LIMIT = 10
_COUNTED = 3  # Of the memories that a search shows, so many are taken to have been wanted.
_PASSAGE_BYTES = 620
_SESSION_BYTES = 330  # Twenty sessions then fit the usual budget of the MCP tool.
_RECORD_WAIT = 0.3
# Beside a time, these words ask for that time, and for no subject within it.
_ABOUT_TIME = re.compile(
    r"what|which|s|was|were|is|did|do|done|doing|have|has|had|been|i|we|you|me|my|our|the|a|an|all"
    r"|everything|from|for|to|up|during|get|got|work|worked|working|happened|sessions?|show|list"
    r"|tell|about|summary|summari[sz]e|in|on|of|morning"
)


def recall(
    space: Workspace,
    text: str,
    wanted: Filter,
    *,
    limit: int | None = None,
    before: int | None = None,
    meaning: Meaning | None = None,
) -> list[Hit]:
    """Return the memories that bear on the text, best first, each with the passage to show.

    A memory's id or name returns that memory. A text that only names a time returns the sessions
    of that time, all of them unless ``limit`` is given. No text returns the newest memories.
    With ``before``, the answer is the one that would have been given then.
    """
    asked = query(space, text, wanted, limit=limit or DEFAULT_LIMIT, before=before)
    earlier = within(wanted, None, before)
    with space.snapshot() as db:
        if not text.strip():
            return _as_hits(list(islice(listing.memories(db, earlier), asked.limit)))
        if before is None and (named := by_name(space, db, text)):
            return named.hits
        if period := _period_asked(text, asked.moment):
            hits = _of_period(db, within(earlier, *period))
            if hits:
                return hits[:limit]
        return rank.search(db, asked, meaning)


def query(
    space: Workspace,
    text: str,
    wanted: Filter,
    *,
    limit: int = DEFAULT_LIMIT,
    before: int | None = None,
) -> Query:
    """Return a search from where the caller stands."""
    place = space.here if wanted.project == space.project else None
    return Query(
        text.encode(errors="replace").decode(),
        wanted=wanted,
        now=clock.now(),
        before=before,
        limit=limit,
        branch=place.branch if place else "",
        root=place.root if place else "",
    )


def as_prompt(db: sqlite3.Connection, asked: Query, meaning: Meaning | None = None) -> list[Hit]:
    """Search, and mark as ``injected`` what a fresh session would be given for this prompt."""
    from evlog.hooks.injection import prompts

    hits = rank.search(db, asked, meaning)
    if prompts.has_subject(asked.text):
        return hits
    return [replace(hit, injected=False) for hit in hits]


def record_recall(space: Workspace, hits: list[Hit]) -> None:
    """Note that the best hits were asked for, which ranks them a little higher in future.

    A pause stops this too. It gives up in silence: a busy log or a full disk must not cost the
    answer. The record states nothing, so it takes the lower trust, whoever is calling.
    """
    if not (hits and space.recorder.admits(space.project, clock.now(), space.cwd)):
        return
    event = events.MemoriesRecalled(tuple(hit.memory.id for hit in hits[:_COUNTED]))
    with suppress(OSError, EvlogError):
        record = space.recorder.record(event, project=space.project, trust="agent")
        Log(space.home, _RECORD_WAIT).append([record])


def by_name(
    space: Workspace, db: sqlite3.Connection, text: str, *, forgotten: bool = False
) -> Results | None:
    """Return the memory that the whole text names. Injected lines end in such a name."""
    if re.fullmatch(r"\[\[.+\]\]|\S*[0-9a-f]{8}\S*", text.strip()):
        with suppress(EvlogError):
            named = names.find(db, text, space.may_read, forgotten=forgotten)
            return Results(_as_hits([named]), 1, frozenset(), None)
    return None


def _period_asked(text: str, now: int) -> dates.Span | None:
    """Return the time that the text names, if it names nothing else."""
    period = dates.find(text, now) or dates.find(re.sub(r"(\w+day)", r"on \1", text), now)
    if period is None:
        return dates.read(text, now)
    words = re.findall(r"\w+", period.rest.lower())
    return (period.start, period.end) if all(map(_ABOUT_TIME.fullmatch, words)) else None


def _of_period(db: sqlite3.Connection, wanted: Filter) -> list[Hit]:
    """Return each session that was active then, and after those what was stated outside any."""
    found = list(listing.memories(db, wanted, oldest_first=True))
    if wanted.types and "summary" not in wanted.types:
        return _as_hits(found)
    # A session's summary has the time of its end, which may be a later day. So turns are read.
    activity = listing.memories(db, replace(wanted, types=()), oldest_first=True)
    sessions = dict.fromkeys((m.session, m.project) for m in activity if m.session)
    hits = [
        Hit(summary, 0.0, {}, passage=_session_line(summary, wanted))
        for session, project in sessions
        for summary in listing.of_sessions(db, session)
        if (summary.session, summary.project) == (session, project)
    ]
    told = {hit.memory.session for hit in hits}
    return hits + _as_hits([memory for memory in found if memory.session not in told])


def _session_line(summary: Memory, wanted: Filter) -> str:
    if done := achieved(summary, wanted.since, wanted.until):
        return cut(f"{cut(summary.title, _SESSION_BYTES // 3)} → {done}", _SESSION_BYTES)
    return cut(summary.title, _SESSION_BYTES)


def achieved(summary: Memory, since: int | None = None, until: int | None = None) -> str:
    """Return what a session got done, in all or in a stretch of time."""
    return "; ".join(
        point.text
        for work in piece.decode(summary.pieces)
        for stint in work.stints
        if stint.end >= (since or 0) and (until is None or stint.start < until)
        for point in piece.outcomes(work, stint.done)
    )


def _as_hits(memories: list[Memory]) -> list[Hit]:
    return [Hit(m, 0.0, {}, passage=prose(m.text, _PASSAGE_BYTES)) for m in memories]
