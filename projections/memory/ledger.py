"""The ledger: the part of a projector that keeps a table of memories.

Its result depends on the *set* of records, never on their order or on how they were batched.
Records are grouped into streams (a session, a note, one stated memory). When a stream gains a
record, or one of its memories a mark, the whole stream is derived again (``rules``), the table is
brought into line (``settlement``), and the differences are handed to the view.
"""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache
from typing import ClassVar

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.record import Entry, Record, age, make_id, pack
from evlog.projections.memory import projects, queries, references, supersession, twins
from evlog.projections.memory.model import NO_PARTS, Memory, Note
from evlog.projections.memory.model import RULES_VERSION as RULES_VERSION
from evlog.projections.memory.rules import streams, topics
from evlog.projections.memory.rules.sessions import Derived
from evlog.projections.memory.settlement import Change as Change
from evlog.projections.memory.settlement import Settlement
from evlog.projections.runtime.runner import Feed, Projector

_LONG_SESSION = 500  # Records.
_STREAMS_AT_ONCE = 200  # Whose older records are read from the log together.
_EARLIEST, _LATEST = -70 * 365 * clock.DAY, 7100 * 365 * clock.DAY
# `unstored` leads from a memory that the view leaves out to a record of its stream, so that a
# later mark on it is noticed. It may keep rows that are no longer needed.
SCHEMA = """
CREATE TABLE unstored(key INTEGER PRIMARY KEY, cursor INTEGER);
CREATE TABLE streams(key TEXT PRIMARY KEY, cursors BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE marks(target TEXT, id TEXT, record BLOB, PRIMARY KEY(target, id)) WITHOUT ROWID;
CREATE TABLE recalls(target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE facts(
    type TEXT, key TEXT, time INTEGER, id TEXT, project TEXT, body BLOB, PRIMARY KEY(type, key));
CREATE TABLE projects(key TEXT PRIMARY KEY, size INTEGER) WITHOUT ROWID;
CREATE TABLE memories(
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, stream TEXT, project TEXT, session TEXT,
    type TEXT, status TEXT, time INTEGER, ord INTEGER, namespace TEXT, general INTEGER,
    pinned INTEGER, shown INTEGER, digest INTEGER, data BLOB);
CREATE INDEX by_stream ON memories(stream);
CREATE INDEX by_type ON memories(project, type, status, time, ord, id, shown, namespace);
CREATE INDEX by_session ON memories(session, time, ord, id);
CREATE INDEX by_general ON memories(type, status, time, ord, id) WHERE general;
CREATE INDEX by_pin ON memories(time, ord, id) WHERE pinned;
"""


class Ledger(Projector):
    """A projector that keeps memories. A view overrides ``changed`` to build on them."""

    version: ClassVar[int] = RULES_VERSION
    schema: ClassVar[str] = (
        SCHEMA + supersession.SCHEMA + twins.SCHEMA + references.SCHEMA + projects.SCHEMA
    )
    whole_sessions: ClassVar[bool] = True
    whole_episodes: ClassVar[bool] = False  # Views that only list episodes keep their titles.

    def keep(self, memory: Memory) -> Memory | None:
        """Return as much of a memory as this view needs, or None if it needs none of it."""
        if memory.is_turn and not self.whole_episodes:
            return replace(memory, text=memory.title, records=(), parts=NO_PARTS)
        return memory

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        """Follow the memories that appeared, changed or went, in the same transaction."""

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        grown, loose = feed.shared((entries[0].cursor, len(entries)), _sort, entries)
        marked = [name for record, event in loose for name in _file(db, record, event)]
        dirty = set(grown) | _streams_holding(db, marked, feed)
        if moved := projects.follow(db, loose):
            sql = f"SELECT stream FROM memories WHERE project IN {queries.LISTED}"
            dirty.update(stream for (stream,) in db.execute(sql, queries.listed(moved)))
            dirty |= references.targeted_streams(db)

        work = Settlement(db, feed, self._keeper(db))
        first_cursors: dict[str, int] = {}
        while dirty:
            derived, cursors = _derive(db, sorted(dirty), grown, feed)
            first_cursors |= cursors
            dirty, grown = work.settle(derived), {}
        db.executemany(
            "INSERT OR IGNORE INTO unstored VALUES (?, ?)",
            [(_key(name), first_cursors[stream]) for name, stream in work.unstored.items()],
        )
        if changes := work.finish():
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
                return replace(shorten(memory), parts=NO_PARTS, dropped=True)
            return kept

        return keep


def shorten(memory: Memory, characters: int = 0) -> Memory:
    """Return a memory for a view that only lists it: the start of its text, and no note.

    At least as much is kept as the rules compare, so every view gives it the same status.
    """
    limit = max(characters, topics.COMPARED + 1)
    note = Note(original=memory.note.original[:limit])
    return replace(memory, text=memory.text[:limit], note=note, records=())


def _key(name: str) -> int:
    """Return an id in the 60 bits by which the table `unstored` knows it."""
    try:
        return int(name[:15], 16)
    except ValueError:
        return int(make_id(name)[:15], 16)


def _streams_holding(db: sqlite3.Connection, ids: list[str], feed: Feed) -> set[str]:
    """Return the streams that these memories come from, whether or not the view stores them."""
    sql = f"SELECT stream FROM memories WHERE id IN {queries.LISTED}"
    found = {stream for (stream,) in db.execute(sql, queries.listed(ids))}
    sql = f"SELECT DISTINCT cursor FROM unstored WHERE key IN {queries.LISTED}"
    if cursors := [cursor for (cursor,) in db.execute(sql, queries.listed(map(_key, ids)))]:
        found.update(streams.key_of(entry.record) for entry in feed.log.at(cursors))
    return found


def _sort(entries: list[Entry]) -> tuple[dict[str, list[int]], list[tuple[Record, events.Event]]]:
    """Return the cursors that each stream gains, and the events that belong to no stream."""
    grown: defaultdict[str, list[int]] = defaultdict(list)
    loose = []
    for entry in entries:
        record = entry.record
        if not (_EARLIEST < record.time < _LATEST and -1440 < record.offset < 1440):
            # Raising sets the record aside. Left in, it would make every `publish` fail.
            raise ValueError("no calendar holds this time")
        if record.type in streams.TAGS:
            grown[streams.key_of(record)].append(entry.cursor)
        elif record.type not in streams.IGNORED and (event := events.decode(record)):
            loose.append((record, event))
    return grown, loose


def _file(db: sqlite3.Connection, record: Record, event: events.Event) -> tuple[str, ...]:
    """Keep a record that belongs to no stream. Return the memories that it speaks of."""
    if isinstance(event, events.Mark):
        db.execute("INSERT INTO marks VALUES (?, ?, ?)", (event.target, record.id, pack(record)))
        if isinstance(event, events.MemorySuperseded):
            return event.target, event.by
        return (event.target,)
    if isinstance(event, events.MemoriesRecalled):
        db.executemany(
            "INSERT INTO recalls VALUES (?, 1) ON CONFLICT(target) DO UPDATE SET count = count + 1",
            [(name,) for name in event.memories],
        )
        return event.memories
    if isinstance(event, events.Fact):
        db.execute(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT(type, key) DO UPDATE SET"
            " time = excluded.time, id = excluded.id, project = excluded.project,"
            " body = excluded.body WHERE (excluded.time, excluded.id) > (time, id)",
            (record.type, event.key, record.time, record.id, record.project, record.body),
        )
    return ()


# A worker may update the graph and the other views in two runs, and need not derive twice.
_derive_long = lru_cache(1)(streams.derive)


def _derive(
    db: sqlite3.Connection, keys: list[str], grown: dict[str, list[int]], feed: Feed
) -> tuple[dict[str, Derived], dict[str, int]]:
    """Record the streams' new cursors. Return what the rules make of each, and its first cursor."""
    cursors = {key: array("q") for key in keys}
    sql = f"SELECT key, cursors FROM streams WHERE key IN {queries.LISTED}"
    for key, stored in db.execute(sql, queries.listed(keys)):
        cursors[key].frombytes(stored)
    for key, more in grown.items():
        cursors[key].extend(more)
    rows = [(key, cursors[key].tobytes()) for key in keys]
    db.executemany("REPLACE INTO streams VALUES (?, ?)", [row for row in rows if row[0] in grown])
    todo = [row for row in rows if row not in feed.memo]
    for start in range(0, len(todo), _STREAMS_AT_ONCE):
        part = todo[start : start + _STREAMS_AT_ONCE]
        missing = [c for key, _ in part for c in cursors[key] if c not in feed.known]
        older = {entry.cursor: entry.record for entry in feed.log.at(missing)} if missing else {}
        for key, stored in part:
            found = [feed.known.get(cursor) or older.get(cursor) for cursor in cursors[key]]
            records = tuple(sorted(filter(None, found), key=age))
            derive = _derive_long if len(records) > _LONG_SESSION else streams.derive
            feed.memo[key, stored] = derive(key, records)
    first = {key: held[0] for key, held in cursors.items() if held}
    return {row[0]: feed.memo[row] for row in rows}, first
