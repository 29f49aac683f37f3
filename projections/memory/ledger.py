"""The ledger: the part of a projector that keeps a table of memories.

Its result depends on the *set* of records, never on their order or on how they were batched.
Records are grouped into streams (a session, a note, one stated memory). When a stream gains a
record, or one of its memories a mark, the whole stream is derived again (``rules``), the table is
brought into line (``table``), and the differences are handed to the view.
"""

import sqlite3
from collections.abc import Callable
from functools import cache
from typing import ClassVar

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import Entry, Record, pack
from evlog.projections.memory import derivation, projects, queries, table
from evlog.projections.memory.model import NO_PARTS, Memory, Note
from evlog.projections.memory.rules import topics
from evlog.projections.memory.settlement import Settlement
from evlog.projections.memory.table import Change as Change
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime.feed import Feed
from evlog.projections.runtime.runner import Projector

# `unstored` holds the ids of a stream that the table lacks, so that a mark on one is noticed.
SCHEMA = """
CREATE TABLE streams(key TEXT PRIMARY KEY, cursors BLOB NOT NULL, unstored TEXT);
CREATE TABLE marks(target TEXT, id TEXT, record BLOB, PRIMARY KEY(target, id)) WITHOUT ROWID;
CREATE TABLE facts(
    type TEXT, key TEXT, time INTEGER, id TEXT, project TEXT, body BLOB, PRIMARY KEY(type, key));
"""


class Ledger(Projector):
    """A projector that keeps memories. A view overrides ``changed`` to build on them."""

    version: ClassVar[int] = RULES_VERSION
    schema: ClassVar[str] = SCHEMA + table.SCHEMA + projects.SCHEMA
    whole_episodes: ClassVar[bool] = False  # Views that only list episodes keep their titles.
    counts_recalls: ClassVar[bool] = False
    feed: Feed  # The batch that `keep` and `changed` are called for.

    def keep(self, memory: Memory) -> Memory | None:
        """Return as much of a memory as this view needs, or None if it needs none of it."""
        if memory.is_turn and not self.whole_episodes:
            return replace(memory, text=memory.title, records=(), parts=NO_PARTS)
        return memory

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        """Follow the memories that appeared, changed or went, in the same transaction."""

    @staticmethod
    def prepare(feed: Feed) -> None:
        for _ in derivation.prepare(feed):
            pass

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        self.feed = feed
        grown, loose = derivation.sort(feed, entries)
        marked = {name for record, event in loose for name in _file(db, record, event)}
        moved = projects.follow(db, loose)
        work = Settlement(db, feed, self._keeper(db))
        work.settle(grown, marked, moved)
        if self.counts_recalls:
            searches = (event for _, event in loose if isinstance(event, events.MemoriesRecalled))
            work.table.count_recalls([name for event in searches for name in event.memories])
        if changes := work.table.finish():
            self.changed(db, changes)

    def _keeper(self, db: sqlite3.Connection) -> Callable[[Memory], Memory | None]:
        """Return ``keep``, except that a memory which replaces another is never left out.

        The other is superseded only while this one is in the table. So it is stored, but not shown.
        """

        @cache
        def successors() -> set[str]:
            marks = queries.marks_of_types(db, events.MemorySuperseded.TAG)
            return {str(record.data.get("by")) for record in marks}

        def keep(memory: Memory) -> Memory | None:
            kept = self.keep(memory)
            if kept is None and (memory.replaces or memory.id in successors()):
                hidden = "forgotten" if memory.forgotten else "dropped"
                return replace(shorten(memory), parts=NO_PARTS).with_standing(hidden=hidden)
            return kept

        return keep


def shorten(memory: Memory, characters: int = 0) -> Memory:
    """Return a memory for a view that only lists it: the start of its text, and no note.

    At least as much is kept as the rules compare, so every view gives it the same status.
    """
    limit = max(characters, topics.COMPARED + 1)
    original = memory.note.original[:limit]
    note = Note(path=memory.path, inert=memory.inert, original=original, revisions=memory.revisions)
    return replace(memory, text=memory.text[:limit], note=note, records=())


def _file(db: sqlite3.Connection, record: Record, event: events.Event) -> tuple[str, ...]:
    """Keep a record that belongs to no stream. Return the memories that it speaks of."""
    if isinstance(event, events.Mark):
        db.execute("INSERT INTO marks VALUES (?, ?, ?)", (event.target, record.id, pack(record)))
        if isinstance(event, events.MemorySuperseded):
            return event.target, event.by
        return (event.target,)
    if isinstance(event, events.Fact):
        db.execute(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT(type, key) DO UPDATE SET"
            " time = excluded.time, id = excluded.id, project = excluded.project,"
            " body = excluded.body WHERE (excluded.time, excluded.id) > (time, id)",
            (record.type, event.key, record.time, record.id, record.project, record.body),
        )
    return ()
