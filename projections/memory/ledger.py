"""The ledger: the part of a projector that keeps a table of memories.

Its result depends on the *set* of records, never on their order or on how they were batched.
Records are grouped into streams (a session, a note, one stated memory). When a stream gains a
record, or one of its memories a mark, the whole stream is derived again and the differences are
handed to the view.
"""

import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from typing import ClassVar

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.record import Entry, Record, age, pack, unpack
from evlog.projections.memory import projects, queries, supersession
from evlog.projections.memory.model import NO_PARTS, Memory, decode, encode
from evlog.projections.memory.rules import marks, streams
from evlog.projections.memory.rules.summaries import summarise
from evlog.projections.runtime.runner import Feed, Projector

# The row number, the memory as it was shown before, and as it is shown now.
Change = tuple[int, Memory | None, Memory | None]
_Step = tuple[int, str, Memory | None, Memory | None]  # A row (0 if new), its stream, old and new.

RULES_VERSION = 4
_EARLIEST, _LATEST = -70 * 365 * clock.DAY, 7100 * 365 * clock.DAY
SCHEMA = """
CREATE TABLE streams(key TEXT PRIMARY KEY, cursors BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE marks(target TEXT, id TEXT, record BLOB, PRIMARY KEY(target, id)) WITHOUT ROWID;
CREATE TABLE recalls(target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE facts(
    type TEXT, key TEXT, time INTEGER, id TEXT, project TEXT, body BLOB, PRIMARY KEY(type, key));
CREATE TABLE projects(key TEXT PRIMARY KEY, size INTEGER) WITHOUT ROWID;
CREATE TABLE memories(
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, stream TEXT, project TEXT, session TEXT,
    type TEXT, status TEXT, time INTEGER, ord INTEGER, namespace TEXT, general INTEGER,
    pinned INTEGER, shown INTEGER, data BLOB);
CREATE INDEX by_stream ON memories(stream);
CREATE INDEX by_type ON memories(project, type, status, time, ord, id, shown, namespace);
CREATE INDEX by_session ON memories(session, time, ord, id);
CREATE INDEX by_general ON memories(type, status, time, ord, id) WHERE general;
CREATE INDEX by_pin ON memories(time, ord, id) WHERE pinned;
"""


class Ledger(Projector):
    """A projector that keeps memories. A view overrides ``changed`` to build on them."""

    version: ClassVar[int] = RULES_VERSION
    schema: ClassVar[str] = SCHEMA + supersession.SCHEMA + projects.SCHEMA
    whole_episodes: ClassVar[bool] = False  # Views that only list episodes keep their titles.

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        """Follow the memories that appeared, changed or went, in the same transaction."""

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        grown, loose = feed.shared((entries[0].cursor, len(entries)), _sort, entries)
        marked = [name for record, event in loose for name in _file(db, record, event)]
        dirty = set(grown)
        for project in sorted(projects.follow(db, loose)):
            rows = db.execute("SELECT stream FROM memories WHERE project = ?", (project,))
            dirty.update(stream for (stream,) in rows)
        sql = f"SELECT stream FROM memories WHERE id IN {queries.LISTED}"
        dirty.update(stream for (stream,) in db.execute(sql, queries.listed(marked)))

        work = _Settlement(db, feed, self.whole_episodes)
        work.settle(_derive(db, sorted(dirty), grown, feed))
        if work.uncovered:
            work.settle(_derive(db, work.uncovered, {}, feed))
        if changes := work.finish():
            self.changed(db, changes)


def _sort(entries: list[Entry]) -> tuple[dict[str, list[int]], list[tuple[Record, events.Event]]]:
    """Return the cursors that each stream gains, and the events that belong to no stream."""
    grown: defaultdict[str, list[int]] = defaultdict(list)
    loose = []
    for entry in entries:
        record = entry.record
        if not (_EARLIEST < record.time < _LATEST and -1440 < record.offset < 1440):
            raise ValueError("no calendar holds this time")  # Now, and not in `publish`.
        if record.type in streams.TAGS:
            grown[streams.key_of(record)].append(entry.cursor)
        elif record.type not in streams.IGNORED and (event := events.decode(record)):
            loose.append((record, event))
    return grown, loose


def _file(db: sqlite3.Connection, record: Record, event: events.Event) -> tuple[str, ...]:
    """Keep a record that belongs to no stream. Return the memories that it speaks of."""
    if isinstance(event, events.Mark):
        db.execute("INSERT INTO marks VALUES (?, ?, ?)", (event.target, record.id, pack(record)))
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


def _derive(
    db: sqlite3.Connection, keys: list[str], grown: dict[str, list[int]], feed: Feed
) -> dict[str, list[Memory]]:
    """Record the streams' new cursors, and return what the rules make of each stream."""
    cursors = {key: array("q") for key in keys}
    sql = f"SELECT key, cursors FROM streams WHERE key IN {queries.LISTED}"
    for key, stored in db.execute(sql, queries.listed(keys)):
        cursors[key].frombytes(stored)
    for key, more in grown.items():
        cursors[key].extend(more)
    rows = [(key, cursors[key].tobytes()) for key in keys]
    db.executemany("REPLACE INTO streams VALUES (?, ?)", [row for row in rows if row[0] in grown])
    todo = [row for row in rows if row not in feed.memo]
    for start in range(0, len(todo), 200):
        part = todo[start : start + 200]
        missing = [c for key, _ in part for c in cursors[key] if c not in feed.known]
        older = {entry.cursor: entry.record for entry in feed.log.at(missing)} if missing else {}
        for key, stored in part:
            found = [feed.known.get(cursor) or older.get(cursor) for cursor in cursors[key]]
            feed.memo[key, stored] = streams.derive(key, sorted(filter(None, found), key=age))
    return {row[0]: feed.memo[row] for row in rows}


class _Settlement:
    """Writes derived memories into the table, and gathers what changed for the view."""

    def __init__(self, db: sqlite3.Connection, feed: Feed, whole_episodes: bool) -> None:
        self.db = db
        self.feed = feed
        self.whole_episodes = whole_episodes
        self.aliases = dict(db.execute("SELECT key, canonical FROM aliases"))
        self.changes: dict[str, Change] = {}
        self.contested: set[str] = set()
        self.uncovered: list[str] = []  # Streams that may hold a copy of a memory that went.

    def settle(self, drafts: dict[str, list[Memory]]) -> None:
        """Make the table hold just these memories for these streams."""
        before: dict[str, tuple[int, str, Memory]] = {}
        wanted: dict[str, tuple[str, Memory]] = {}
        for stream, memories in self._finished(drafts).items():
            for memory in memories:
                if memory.source == "turn" and not self.whole_episodes:
                    memory = replace(memory, text=memory.title, records=(), parts=NO_PARTS)
                if memory.id not in wanted or not stream.startswith(streams.STATED):
                    wanted[memory.id] = (stream, memory)
        sql = "SELECT id, n, stream, data FROM memories WHERE {} IN " + queries.LISTED
        for column, values in (("stream", drafts), ("id", wanted)):
            for name, n, stream, data in self.db.execute(
                sql.format(column), queries.listed(values)
            ):
                if name not in before:
                    before[name] = (n, stream, decode(data))

        steps: list[_Step] = []
        for name, (stream, memory) in wanted.items():
            n, holder, old = before.pop(name, (0, stream, None))
            # An export was imported, and so was the history that it came from. That one wins.
            if holder != stream and stream.startswith(streams.STATED) and holder not in drafts:
                continue
            if old is None or holder != stream or supersession.alone(old) != memory:
                steps.append((n, stream, old, memory))
        steps += [(n, stream, old, None) for n, stream, old in before.values()]
        self.uncovered = [streams.STATED + name for name in before]
        self._store(steps)
        self.contested |= supersession.enter(self.db, [step[2:] for step in steps])

    def _finished(self, drafts: dict[str, list[Memory]]) -> dict[str, list[Memory]]:
        """Return each stream's memories under their marks, a session's with its summary."""
        mark = self._marker([memory for memories in drafts.values() for memory in memories])
        found = {stream: list(map(mark, memories)) for stream, memories in drafts.items()}
        sessions = {
            stream: self.feed.shared(stream, _summarise, memories)
            for stream, memories in found.items()
            if stream.startswith(streams.SESSION)
        }
        mark = self._marker([summary for _, made in sessions.values() for summary in made])
        for stream, (memories, summaries) in sessions.items():
            found[stream] = marks.follow(memories, {s.name: mark(s) for s in summaries})
        return found

    def _marker(self, memories: list[Memory]) -> Callable[[Memory], Memory]:
        """Return a function that applies all that was said of one of these memories."""
        where = f"WHERE target IN {queries.LISTED}"
        names = queries.listed(memory.id for memory in memories)
        recalls = dict(self.db.execute(f"SELECT target, count FROM recalls {where}", names))
        said: defaultdict[str, list[Record]] = defaultdict(list)
        for name, stored in self.db.execute(f"SELECT target, record FROM marks {where}", names):
            said[name].append(unpack(stored))

        def mark(memory: Memory) -> Memory:
            if memory.project in self.aliases:
                memory = replace(memory, project=self.aliases[memory.project])
            if memory.id in said:
                memory = marks.apply(memory, sorted(said[memory.id], key=age))
            return replace(memory, recalls=recalls[memory.id]) if memory.id in recalls else memory

        return mark

    def _store(self, steps: list[_Step]) -> None:
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'memories'"
        numbers = count((self.db.execute(sql).fetchone()[0] or 0) + 1)
        rows, gone = [], []
        for n, stream, old, m in steps:
            n = n or next(numbers)
            if m is None:
                gone.append((n,))
            else:
                place = (n, m.id, stream, m.project, m.session, m.type, m.status, m.time, m.order)
                rows.append((*place, m.namespace, +m.general, +m.pinned, +m.shown, encode(m)))
            if memory := m or old:
                self.changes[memory.id] = (n, self.changes.get(memory.id, (n, old))[1], m)
        self.db.executemany("DELETE FROM memories WHERE n = ?", gone)
        self.db.executemany(f"REPLACE INTO memories VALUES ({','.join('?' * 14)})", rows)

    def finish(self) -> list[Change]:
        sql = f"SELECT n, stream, data FROM memories WHERE id IN {queries.LISTED}"
        rows = self.db.execute(sql, queries.listed(sorted(self.contested))).fetchall()
        steps: list[_Step] = []
        for n, stream, data in rows:
            old = decode(data)
            if (new := supersession.judge(self.db, old)) != old:
                steps.append((n, stream, old, new))
        self._store(steps)
        changes: list[Change] = []
        for n, was, now in self.changes.values():
            was, now = (was if was and was.shown else None), (now if now and now.shown else None)
            if was != now:
                changes.append((n, was, now))
        sizes = Counter(now.project for _, _, now in changes if now)
        sizes.subtract(was.project for _, was, _ in changes if was)
        self.db.executemany(
            "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT(key) DO UPDATE SET size = size + ?2",
            sizes.items(),
        )
        return changes


def _summarise(memories: list[Memory]) -> tuple[list[Memory], list[Memory]]:
    return summarise(marks.hide_echoes(memories))
