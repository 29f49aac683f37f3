"""The ledger: the part of a projector that keeps a table of memories.

Its result depends on the *set* of records, never on their order or on how they were batched.
Records are grouped into streams (a session, a note, one stated memory). When a stream gains a
record, or one of its memories a mark, the whole stream is derived again and the differences are
handed to the view.
"""

import sqlite3
from array import array
from collections import Counter, defaultdict
from typing import ClassVar

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.record import Entry, Record, age, pack, unpack
from evlog.projections import queries, succession
from evlog.projections.memory import Memory, decode, encode
from evlog.projections.rules import marks, streams
from evlog.projections.rules.summaries import summarise
from evlog.projections.runner import Feed, Projector

# The row number, the memory as it was shown before, and as it is shown now.
Change = tuple[int, Memory | None, Memory | None]

RULES_VERSION = 2
_EARLIEST, _LATEST = -70 * 365 * clock.DAY, 7100 * 365 * clock.DAY
SCHEMA = """
CREATE TABLE streams(key TEXT PRIMARY KEY, cursors BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE marks(target TEXT, id TEXT, record BLOB, PRIMARY KEY(target, id)) WITHOUT ROWID;
CREATE TABLE recalls(target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE facts(
    type TEXT, key TEXT, time INTEGER, id TEXT, project TEXT, body BLOB, PRIMARY KEY(type, key));
CREATE TABLE project_links(time INTEGER, id TEXT PRIMARY KEY, old TEXT, new TEXT);
CREATE TABLE aliases(key TEXT PRIMARY KEY, canonical TEXT) WITHOUT ROWID;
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
    schema: ClassVar[str] = SCHEMA + succession.SCHEMA
    whole_episodes: ClassVar[bool] = False  # Views that only list episodes keep their titles.

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        """Follow the memories that appeared, changed or went, in the same transaction."""

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        grown: defaultdict[str, list[int]] = defaultdict(list)
        marked: set[str] = set()
        relinked = False
        for entry in entries:
            record = entry.record
            if not (_EARLIEST < record.time < _LATEST and -1440 < record.offset < 1440):
                raise ValueError("no calendar holds this time")  # Now, and not in `publish`.
            if record.type in streams.TAGS:
                grown[streams.key_of(record)].append(entry.cursor)
            elif record.type not in streams.IGNORED and (event := events.decode(record)):
                marked.update(_file(db, record, event))
                relinked |= isinstance(event, events.ProjectLinked)
        dirty = set(grown) | (_relink(db) if relinked else set())
        for name in marked:
            dirty.update(
                s for (s,) in db.execute("SELECT stream FROM memories WHERE id = ?", (name,))
            )

        work = _Settlement(db, self.whole_episodes)
        for key, drafts in _derive(db, sorted(dirty), grown, feed):
            work.settle(key, drafts)
        for key, drafts in _derive(db, work.uncovered, {}, feed):
            work.settle(key, drafts)
        if changes := work.finish():
            self.changed(db, changes)


def _file(db: sqlite3.Connection, record: Record, event: events.Event) -> tuple[str, ...]:
    """Keep a record that belongs to no stream. Return the memories that it speaks of."""
    if isinstance(event, events.Mark):
        db.execute("INSERT INTO marks VALUES (?, ?, ?)", (event.target, record.id, pack(record)))
        return (event.target,)
    if isinstance(event, events.MemoriesRecalled):
        db.executemany(
            "INSERT INTO recalls VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            [(name,) for name in event.memories],
        )
        return event.memories
    if isinstance(event, events.Fact):
        db.execute(
            "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " time = excluded.time, id = excluded.id, project = excluded.project,"
            " body = excluded.body WHERE (excluded.time, excluded.id) > (time, id)",
            (record.type, event.key, record.time, record.id, record.project, record.body),
        )
    elif isinstance(event, events.ProjectLinked):
        row = (record.time, record.id, event.old, record.project)
        db.execute("INSERT INTO project_links VALUES (?, ?, ?, ?)", row)
    return ()


def _relink(db: sqlite3.Connection) -> set[str]:
    """Give each group of linked keys its newest name. Return the streams that may have moved."""
    aliases: dict[str, str] = {}
    for old, new in db.execute("SELECT old, new FROM project_links ORDER BY time, id").fetchall():
        merged = {aliases.get(old, old), aliases.get(new, new)}
        aliases = {key: new if name in merged else name for key, name in aliases.items()}
        aliases[old] = aliases[new] = new
    moved = {was for key, name in aliases.items() if (was := queries.canonical(db, key)) != name}
    db.executemany("INSERT OR REPLACE INTO aliases VALUES (?, ?)", aliases.items())
    where = "SELECT stream FROM memories WHERE project = ?"
    return {stream for project in moved for (stream,) in db.execute(where, (project,))}


def _derive(
    db: sqlite3.Connection, keys: list[str], grown: dict[str, list[int]], feed: Feed
) -> list[tuple[str, list[Memory]]]:
    """Record the streams' new cursors, and return what the rules make of each stream."""
    wanted = []
    for key in keys:
        row = db.execute("SELECT cursors FROM streams WHERE key = ?", (key,)).fetchone()
        cursors = array("q", row[0] if row else b"")
        if key in grown:
            cursors.extend(grown[key])
            db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?)", (key, cursors.tobytes()))
        wanted.append(((key, cursors.tobytes()), cursors))
    for start in range(0, len(wanted), 200):
        todo = [(memo, c) for memo, c in wanted[start : start + 200] if memo not in feed.memo]
        missing = [cursor for _, cursors in todo for cursor in cursors if cursor not in feed.known]
        older = {entry.cursor: entry.record for entry in feed.log.at(missing)} if missing else {}
        for memo, cursors in todo:
            found = (feed.known.get(cursor) or older.get(cursor) for cursor in cursors)
            feed.memo[memo] = streams.derive(memo[0], sorted(filter(None, found), key=age))
    return [(memo[0], feed.memo[memo]) for memo, _ in wanted]


class _Settlement:
    """Writes derived memories into the table, and gathers what changed for the view."""

    def __init__(self, db: sqlite3.Connection, whole_episodes: bool) -> None:
        self.db = db
        self.whole_episodes = whole_episodes
        self.aliases = dict(db.execute("SELECT key, canonical FROM aliases"))
        self.marked = db.execute("SELECT 1 FROM marks UNION ALL SELECT 1 FROM recalls").fetchone()
        self.changes: dict[str, Change] = {}
        self.contested: set[str] = set()
        self.uncovered: list[str] = []  # Streams that may hold a copy of a memory that went.

    def settle(self, stream: str, drafts: list[Memory]) -> None:
        memories = [self._mark(draft) for draft in drafts]
        if stream.startswith(streams.SESSION):
            memories, summaries = summarise(marks.hide_echoes(memories))
            memories = marks.follow(memories, {s.name: self._mark(s) for s in summaries})
        rows = self.db.execute("SELECT id, n, data FROM memories WHERE stream = ?", (stream,))
        before = {name: (n, decode(data)) for name, n, data in rows.fetchall()}
        for memory in memories:
            if memory.source == "turn" and not self.whole_episodes:
                memory = replace(memory, text=memory.title, records=())
            n, old = before.pop(memory.id, (0, None))
            if old is not None and succession.alone(old) == memory:
                continue
            try:
                self._store(n, stream, old, memory)
            except sqlite3.IntegrityError:
                # An export was imported, and so was the history that it came from. That one wins.
                if stream.startswith(streams.STATED):
                    continue
                sql = "SELECT n, data FROM memories WHERE id = ?"
                n, data = self.db.execute(sql, (memory.id,)).fetchone()
                self._store(n, stream, old := decode(data), memory)
            self.contested |= succession.enter(self.db, old, memory)
        for n, old in before.values():
            self._store(n, stream, old, None)
            self.contested |= succession.enter(self.db, old, None)
            self.uncovered.append(streams.STATED + old.id)

    def _mark(self, memory: Memory) -> Memory:
        if memory.project in self.aliases:
            memory = replace(memory, project=self.aliases[memory.project])
        if not self.marked:
            return memory
        rows = self.db.execute("SELECT record FROM marks WHERE target = ?", (memory.id,)).fetchall()
        if rows:
            memory = marks.apply(memory, sorted((unpack(row[0]) for row in rows), key=age))
        row = self.db.execute("SELECT count FROM recalls WHERE target = ?", (memory.id,)).fetchone()
        return replace(memory, recalls=row[0]) if row else memory

    def _store(self, n: int, stream: str, old: Memory | None, new: Memory | None) -> None:
        if new is None:
            self.db.execute("DELETE FROM memories WHERE n = ?", (n,))
        else:
            m = new
            row = (n or None, m.id, stream, m.project, m.session, m.type, m.status, m.time, m.order)
            rest = (m.namespace, m.general, m.pinned, m.shown, encode(m))
            verb = "REPLACE" if n else "INSERT"
            sql = f"{verb} INTO memories VALUES ({','.join('?' * 14)})"
            n = self.db.execute(sql, (*row, *rest)).lastrowid or n
        if memory := new or old:
            self.changes[memory.id] = (n, self.changes.get(memory.id, (n, old))[1], new)

    def finish(self) -> list[Change]:
        for name in sorted(self.contested):
            where = "SELECT n, stream, data FROM memories WHERE id = ?"
            for n, stream, data in self.db.execute(where, (name,)).fetchall():
                old = decode(data)
                if (new := succession.judge(self.db, old)) != old:
                    self._store(n, stream, old, new)
        changes: list[Change] = []
        sizes: Counter[str] = Counter()
        for n, was, now in self.changes.values():
            was, now = (was if was and was.shown else None), (now if now and now.shown else None)
            if was != now:
                changes.append((n, was, now))
                sizes.update([now.project] if now else [])
                sizes.subtract([was.project] if was else [])
        self.db.executemany(
            "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET size = size + ?2",
            sizes.items(),
        )
        return changes
