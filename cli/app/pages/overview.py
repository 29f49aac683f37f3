"""A project at a glance: the next briefing, what is decided and open, and recent activity."""

import sqlite3
from datetime import date, timedelta
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app import explanations, times
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.hooks.injection.inject import Injection
from evlog.projections.graph import browsing, listing
from evlog.projections.graph.listing import Filter
from evlog.projections.memory.model import TYPES, Memory

DAYS = 28
_SHOWN = 5


class Day(Struct, frozen=True):
    """One day's work, and the tokens that evlog added to it."""

    date: date
    turns: int
    tokens: int


class Excerpt(Struct, frozen=True):
    """The newest few of ``total`` memories."""

    memories: list[Memory]
    total: int


class Overview(Struct, frozen=True):
    """What the first page shows."""

    briefing: Injection
    decisions: Excerpt
    tasks: Excerpt
    latest: Excerpt
    days: list[Day]


def gather(space: Workspace) -> Overview:
    """Describe the workspace's project."""
    own = Filter(project=space.project, general=False)
    in_force = replace(own, status="active", general=True)
    briefing = explanations.briefing(space)
    with space.snapshot() as db:
        latest = _newest(db, replace(own, types=tuple(t for t in TYPES if t != "summary")))
        return Overview(
            briefing,
            _newest(db, replace(in_force, types=("decision",))),
            _newest(db, replace(in_force, types=("task",))),
            latest,
            _days(db, space.project, latest.memories[0].time if latest.memories else clock.now()),
        )


def _newest(db: sqlite3.Connection, wanted: Filter) -> Excerpt:
    newest = list(islice(listing.memories(db, wanted), _SHOWN))
    return Excerpt(newest, sum(listing.groups(db, wanted).values()))


def _days(db: sqlite3.Connection, project: str, last_active: int) -> list[Day]:
    """Return the days up to today, or for a project that has been idle, up to its last one."""
    now = clock.now()
    last = times.day_of(now if now - last_active < 7 * clock.DAY else max(last_active, clock.DAY))
    dates = [last + timedelta(days=n) for n in range(1 - DAYS, 2)]
    edges = [times.midnight(day) for day in dates]
    episodes = Filter(project=project, general=False, types=("episode",))
    turns = listing.count_between(db, episodes, edges)
    tokens = browsing.tokens_between(db, project, edges)
    return [Day(*values) for values in zip(dates[:-1], turns, tokens, strict=True)]
