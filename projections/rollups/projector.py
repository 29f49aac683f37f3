"""The ``rollups`` view: daily, weekly and monthly notes, by the local day of each memory.

Weeks and months are made from their days' digests, so one new turn costs one day's reading.
"""

import sqlite3
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import Entry, make_id
from evlog.projections.memory import checks, queries
from evlog.projections.memory.ledger import Change, shorten
from evlog.projections.memory.model import NO_PARTS, Memory
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.rollups import days, notes
from evlog.projections.rollups.days import Day, DayItem
from evlog.projections.rollups.periods import around, kind_of, path_of, span
from evlog.projections.runtime.feed import Feed
from evlog.projections.text.markdown import front_matter
from evlog.projections.vault import layout
from evlog.projections.vault.manifest import Page
from evlog.projections.vault.pages import Pages

_DESCRIBED = ("summary", "decision", "lesson", "milestone")  # What the distiller writes prose from.


class Rollups(Pages):
    """Notes for each day, ISO week and month on which something happened."""

    name = "rollups"
    version = RULES_VERSION
    schema: ClassVar[str] = f"""{Pages.schema}
        CREATE TABLE members(day TEXT, id TEXT, PRIMARY KEY(day, id)) WITHOUT ROWID;
        CREATE TABLE days(day TEXT PRIMARY KEY, digest BLOB);
    """

    def keep(self, memory: Memory) -> Memory | None:
        is_minor = memory.recurrence.minor  # A subagent's to-do, or a request that may be a habit.
        if memory.type == "episode" or memory.is_compaction or memory.is_failure or is_minor:
            return None
        if memory.is_session:
            return replace(memory, text="", outcome="", files=(), parts=NO_PARTS)
        if memory.path and layout.owner_of(memory.path) == self.name:
            return memory  # What a person wrote in a period's note is written back around ours.
        return shorten(memory, 0 if memory.is_plan else checks.READ)

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        if checked := checks.among(db, entries):
            # A commit is told on the day of its work, which may have begun before midnight.
            sessions = queries.listed(memory.session for memory in checked if memory.is_commit)
            where = f"session IN {queries.LISTED} AND +type = 'summary' AND shown"
            checked += queries.select(db, where, *sessions)
            self.changed(db, [(0, memory, memory) for memory in checked])
        for entry in entries:
            if entry.record.type == events.PeriodDescribed.TAG:
                period = str(entry.record.data.get("key"))
                if span(period):
                    self.touch(db, [(path_of(period), period)])

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        touched: set[str] = set()
        for _, old, new in changes:
            if any(memory and memory.path for memory in (old, new)):
                self.follow_note(db, old, new)  # A person's note is no activity to report.
                continue
            before = [(day, old.id) for day in days.of(old)] if old else []
            after = [(day, new.id) for day in days.of(new)] if new else []
            db.executemany("DELETE FROM members WHERE day = ? AND id = ?", before)
            db.executemany("INSERT INTO members VALUES (?, ?)", after)
            touched.update(day for day, _ in before + after)
        where = f"id IN (SELECT id FROM members WHERE day = ?) {queries.OLDEST}"
        for day in touched:
            digest = days.digest(db, day, list(queries.select(db, where, day)))
            db.execute("REPLACE INTO days VALUES (?, ?)", (day, msgspec.msgpack.encode(digest)))
        stale = {period for day in touched for period in (day, *around(day))}
        self.touch(db, [(path_of(period), period) for period in stale])

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
        text = None
        if found := days_of(db, source):
            prose = None if kind_of(source) == "daily" else describe(db, source, found)[2]
            text = notes.compose(source, found, prose)
        head = front_matter({"type": path.partition("/")[0], "period": source})
        return self.page_with_block(db, path, source, head, text)


def periods(db: sqlite3.Connection) -> list[str]:
    """Return the weeks and months that hold something, newest first."""
    rows = db.execute("SELECT DISTINCT day FROM members ORDER BY day DESC")
    return list(dict.fromkeys(period for (day,) in rows for period in around(day)))


def describe(
    db: sqlite3.Connection, period: str, found: dict[str, Day]
) -> tuple[list[DayItem], str, str | None]:
    """Return what a period's prose is written from, the hash of that, and the prose if current.

    Prose for an earlier hash is not shown: it may retell something since forgotten.
    """
    items = [item for day in found.values() for item in day.items if item.type in _DESCRIBED]
    digest = make_id(*(f"{item.id} {item.title}" for item in items))
    fact = queries.fact(db, events.PeriodDescribed, period)
    return items, digest, fact.text if fact and fact.digest == digest else None


def days_of(db: sqlite3.Connection, period: str) -> dict[str, Day]:
    """Return the digests of a period's days that hold something."""
    found = {}
    sql = "SELECT day, digest FROM days WHERE day BETWEEN ? AND ? ORDER BY day"
    for day, stored in db.execute(sql, span(period) or ("", "")).fetchall():
        digest = msgspec.msgpack.decode(stored, type=Day)
        if digest.work or digest.items:
            found[day] = digest
    return found
