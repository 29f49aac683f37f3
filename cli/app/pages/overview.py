"""A project at a glance: what is in force and why it is told, and recent activity."""

import sqlite3
from datetime import date, timedelta
from itertools import islice

from msgspec.structs import replace

from evlog.cli.app import explanations
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.hooks.injection import briefing
from evlog.hooks.injection.occasion import Injection
from evlog.hooks.injection.session_start import REQUEST_FOR_NOTES
from evlog.projections.graph import browsing, listing
from evlog.projections.graph.listing import Filter
from evlog.projections.memory import queries
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.text import dates

_DAYS = 28
_SHOWN = 5


def gather(space: Workspace) -> dict[str, object]:
    """Describe the workspace's project. ``days`` has each day's turns and injected tokens."""
    own = Filter(project=space.project, general=False)
    active = replace(own, status="active", general=True)
    told, occasion = explanations.briefing(space), explanations.occasion(space)
    told += Injection(REQUEST_FOR_NOTES if occasion.asks_for_notes else "")  # As the hook does.
    with space.snapshot() as db:
        latest = _newest(db, replace(own, types=tuple(t for t in TYPES if t != "summary")))
        given = queries.shown(db, told.told)
        habits = briefing.habits(db, told)
        wishes = briefing.wishes(db, occasion) + habits
        groups = listing.groups(db, active).items()
        known = [m for m in given if m.pinned or m.type in ("decision", "lesson")]
        return {
            "briefing": told,
            "reasons": {habit.id: "Told when a change begins" for habit in habits} | told.reasons,
            "wishes": wishes,
            "knowledge": [memory for memory in known if memory not in wishes],
            "tasks": _newest(db, replace(active, types=("task",))),
            "latest": latest,
            "in_force": {kind: sum(n for g, n in groups if g.type == kind) for kind in TYPES},
            "days": _days(db, own, latest[0].time if latest else clock.now()),
        }


def _newest(db: sqlite3.Connection, wanted: Filter) -> list[Memory]:
    return list(islice(listing.memories(db, wanted), _SHOWN))


def _days(db: sqlite3.Connection, own: Filter, last_active: int) -> list[tuple[date, int, int]]:
    """Return the days up to today, or for a project that has been idle, up to its last one."""
    now = clock.now()
    last = dates.day_of(now if now - last_active < 7 * clock.DAY else max(last_active, clock.DAY))
    days = [last + timedelta(days=n) for n in range(1 - _DAYS, 2)]
    edges = [dates.midnight(day) for day in days]
    turns = listing.count_between(db, replace(own, types=("episode",)), edges)
    tokens = browsing.tokens_between(db, own.project or "", edges)
    return list(zip(days[:-1], turns, tokens, strict=True))
