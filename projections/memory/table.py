"""The table of memories, and the two indexes that find the group which `resolve` must see."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count

import msgspec
from msgspec.structs import replace

from evlog.projections.memory import queries, resolve
from evlog.projections.memory.model import Memory, Reference, Standing
from evlog.projections.memory.projects import Joins
from evlog.projections.memory.queries import LISTED, listed
from evlog.projections.memory.rules import topics
from evlog.projections.memory.stored import encode
from evlog.projections.runtime.feed import Feed

# The row number, the memory as it was shown before, and as it is shown now.
Change = tuple[int, Memory | None, Memory | None]

# `digest` is of the whole memory before `resolve`, and `ended` is when a noted line ended it.
# A reference is filed under both of the memories that it names, which may arrive later.
SCHEMA = """
CREATE TABLE memories(
    n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, stream TEXT, project TEXT, session TEXT,
    type TEXT, status TEXT, time INTEGER, ord INTEGER, namespace TEXT, general INTEGER,
    pinned INTEGER, shown INTEGER, guarded INTEGER, withdrawn INTEGER, ended INTEGER,
    digest INTEGER, data BLOB);
CREATE INDEX by_stream ON memories(stream);
CREATE INDEX by_type ON memories(project, type, status, time, ord, id, shown, namespace);
CREATE INDEX by_session ON memories(session, time, ord, id);
CREATE INDEX by_general ON memories(type, status, time, ord, id) WHERE general;
CREATE INDEX by_pin ON memories(time, ord, id) WHERE pinned;
CREATE INDEX by_guard ON memories(time, ord, id) WHERE guarded;
CREATE INDEX by_withdrawal ON memories(session) WHERE withdrawn;
CREATE INDEX by_end ON memories(project, ended) WHERE ended;
CREATE TABLE projects(key TEXT PRIMARY KEY, size INTEGER) WITHOUT ROWID;
CREATE TABLE recalls(target TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE keys(key INTEGER, side TEXT, id TEXT, PRIMARY KEY(key, side, id)) WITHOUT ROWID;
CREATE TABLE refs(stream TEXT, prefix TEXT, data BLOB, PRIMARY KEY(stream, prefix, data))
    WITHOUT ROWID;
CREATE INDEX refs_by_prefix ON refs(prefix);
"""
_RIVALS = """SELECT id FROM keys WHERE key = ?1 AND side < ?2
    UNION ALL SELECT id FROM keys WHERE key = ?1 AND side > ?2"""
_UNTOUCHED = (Standing(), Standing(hidden="minor"))
_decode_reference = msgspec.msgpack.Decoder(Reference).decode


class Row(msgspec.Struct, frozen=True, gc=False):
    """Where a memory is stored, and the digest of the whole memory that it was made from."""

    n: int  # 0 if it is yet to be numbered.
    stream: str
    digest: int


class Table:
    """The changes of one batch: ``put`` memories and references, ``resolve``, then ``finish``."""

    def __init__(self, db: sqlite3.Connection, feed: Feed, joins: Joins) -> None:
        self.db, self.feed, self.joins = db, feed, joins
        self.changes: dict[str, Change] = {}
        self.held: dict[str, tuple[Row, Memory]] = {}  # Those that were read or written.
        self.unresolved: list[Memory] = []  # As they were and as they are.
        self.referred: set[str] = set()  # The prefixes whose references changed.
        self.presents: dict[str, int] = {}  # Of the projects whose sessions changed, as it was.

    def rows(self, column: str, values: Iterable[str]) -> dict[str, Row]:
        """Return, by id, the rows that have one of these values in a column."""
        sql = f"SELECT id, n, stream, digest FROM memories WHERE {column} IN {LISTED}"
        return {name: Row(*row) for name, *row in self.db.execute(sql, listed(values))}

    def get(self, ids: Iterable[str]) -> list[Memory]:
        """Return those of the memories that the table holds."""
        names = list(ids)
        if missing := [name for name in names if name not in self.held]:
            rows = self.rows("id", missing)
            for memory in queries.select(self.db, f"id IN {LISTED}", *listed(rows)):
                self.held[memory.id] = (rows[memory.id], memory)
        return [self.held[name][1] for name in names if name in self.held]

    def put(self, changed: dict[str, tuple[Row, Memory | None]]) -> None:
        """Store or delete memories, given by id."""
        olds = self.get(name for name, (row, _) in changed.items() if row.n)
        news = [new for _, new in changed.values() if new]
        sql = "DELETE FROM keys WHERE key = ? AND side = ? AND id = ?"
        self.db.executemany(sql, [row for old in olds for row in self._keys(old)])
        sql = "INSERT INTO keys VALUES (?, ?, ?)"
        self.db.executemany(sql, [row for new in news for row in self._keys(new)])
        self.unresolved += olds + news
        self._write(changed)

    def put_references(self, by_stream: dict[str, list[Reference]]) -> None:
        """Make the table hold just these references for these streams."""
        sql = f"SELECT stream, prefix, data FROM refs WHERE stream IN {LISTED}"
        held = set(self.db.execute(sql, listed(by_stream)))
        wanted = {
            (stream, name[: resolve.PREFIX], msgspec.msgpack.encode(reference))
            for stream, references in by_stream.items()
            for reference in references
            for name in filter(None, (reference.target, reference.by))
        }
        sql = "DELETE FROM refs WHERE stream = ? AND prefix = ? AND data = ?"
        self.db.executemany(sql, held - wanted)
        self.db.executemany("INSERT INTO refs VALUES (?, ?, ?)", wanted - held)
        self.referred.update(prefix for _, prefix, _ in held ^ wanted)

    def review_references(self) -> None:
        """Have every reference judged again, as when projects were joined."""
        self.referred.update(prefix for (prefix,) in self.db.execute("SELECT prefix FROM refs"))

    def resolve(self) -> None:
        """Weigh all that has changed against its groups."""
        seeds = self.unresolved + self._with_prefixes(self.referred)
        self.unresolved, self.referred = [], set()
        while seeds or self.presents:
            seeds += self._tasks_that_time_has_reached()
            memories, references = self._groups(seeds)
            present = cache(lambda project: queries.present(self.db, project))
            self._rewrite(resolve.resolve(memories, references, present))
            seeds = []

    def count_recalls(self, ids: list[str]) -> None:
        """Count that searches showed these, and give every changed memory its count."""
        self.db.executemany(
            "INSERT INTO recalls VALUES (?, 1) ON CONFLICT(target) DO UPDATE SET count = count + 1",
            [(name,) for name in ids],
        )
        sql = f"SELECT target, count FROM recalls WHERE target IN {LISTED}"
        counts: dict[str, int] = dict(self.db.execute(sql, listed({*ids, *self.changes})))
        self._rewrite(m.with_standing(recalls=counts[m.id]) for m in self.get(counts))

    def finish(self) -> list[Change]:
        """Return the changes to the memories that are shown."""
        changes: list[Change] = []
        for n, old, new in self.changes.values():
            was = old if old and old.shown else None
            now = new if new and new.shown else None
            if was != now:
                changes.append((n, was, now))
        sizes = Counter(now.project for _, _, now in changes if now)
        sizes.subtract(was.project for _, was, _ in changes if was)
        self.db.executemany(
            "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT(key) DO UPDATE SET size = size + ?2",
            sizes.items(),
        )
        return changes

    def _rewrite(self, memories: Iterable[Memory]) -> None:
        """Store new states of memories that the table holds."""
        self._write({m.id: (self.held[m.id][0], m) for m in memories if m != self.held[m.id][1]})

    def _write(self, changed: dict[str, tuple[Row, Memory | None]]) -> None:
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'memories'"
        numbers = count((self.db.execute(sql).fetchone()[0] or 0) + 1)
        rows, gone = [], []
        for name, (row, new) in changed.items():
            old = self.held.pop(name)[1] if row.n else None
            if not row.n:
                row = Row(next(numbers), row.stream, row.digest)
            if new is None:
                gone.append((row.n,))
            else:
                self.held[name] = (row, new)
                rows.append((*_columns(row, new), self.feed.shared(name, encode, new)))
            self.changes[name] = (row.n, self.changes.get(name, (0, old))[1], new)
            for memory in (old, new):
                if memory and memory.type == "summary" and memory.project not in self.presents:
                    self.presents[memory.project] = queries.present(self.db, memory.project)
        self.db.executemany("DELETE FROM memories WHERE n = ?", gone)
        self.db.executemany(f"REPLACE INTO memories VALUES ({','.join('?' * 18)})", rows)

    def _tasks_that_time_has_reached(self) -> list[Memory]:
        """Return the tasks that may have lapsed or revived since their project's present moved."""
        sql = """SELECT id FROM memories WHERE project = ? AND type = 'task'
            AND status IN ('active', 'done') AND time >= ? AND time < ?"""
        ids: set[str] = set()
        for project, before in self.presents.items():
            low, high = sorted((before, queries.present(self.db, project)))
            for lifetime in (resolve.TODO_LIFETIME, resolve.TASK_LIFETIME):
                rows = self.db.execute(sql, (project, low - lifetime, high - lifetime))
                ids.update(name for (name,) in rows)
        self.presents = {}
        return [task for task in self.get(ids) if resolve.can_lapse(task)]

    def _groups(self, seeds: list[Memory]) -> tuple[list[Memory], set[Reference]]:
        """Return the memories that bear on these, however distantly, and their references."""
        found = {memory.id for memory in seeds if _may_change_alone(memory)}
        references: set[Reference] = set()
        keys_seen: set[int] = set()
        while seeds:
            sql = f"SELECT data FROM refs WHERE prefix IN {LISTED}"
            rows = self.db.execute(sql, listed(memory.id[: resolve.PREFIX] for memory in seeds))
            said = {_decode_reference(data) for (data,) in rows} - references
            references |= said
            named = {name[: resolve.PREFIX] for each in said for name in (each.target, each.by)}
            ids = {m.id for m in self._with_prefixes(named - {""})}
            ids.update(self._partners(seeds, keys_seen))
            seeds = self.get(ids - found)
            found |= ids
        project_of = self.joins.project_of
        placed = {replace(r, project=project_of(r.project, r.time, r.folder)) for r in references}
        return self.get(found), placed

    def _partners(self, memories: list[Memory], keys_seen: set[int]) -> Iterator[str]:
        """Yield the memories that share a key with these, or whose choice clashes with theirs."""
        asking: defaultdict[int, set[str]] = defaultdict(set)
        for memory in memories:
            for key, side, _ in self._keys(memory):
                if not side:
                    asking[key].add(memory.id)
                    continue
                rivals = [name for (name,) in self.db.execute(_RIVALS, (key, side))]
                for other in self.get(rivals):
                    if topics.replaces(memory, other) or topics.replaces(other, memory):
                        yield from (memory.id, other.id)
        sql = f"SELECT key, id FROM keys WHERE key IN {LISTED}"
        for key, name in self.db.execute(sql, listed(asking.keys() - keys_seen)):
            if asking[key] != {name}:
                yield from (name, *asking[key])
        keys_seen.update(asking)

    def _keys(self, memory: Memory) -> list[tuple[int, str, str]]:
        """Return a memory's rows in the table of keys."""
        return [] if memory.is_turn else self.feed.shared(memory.id, _key_rows, memory)

    def _with_prefixes(self, prefixes: set[str]) -> list[Memory]:
        sql = """SELECT m.id FROM json_each(?) AS j CROSS JOIN memories AS m
            ON m.id >= j.value AND m.id < j.value || '~'"""
        return self.get([name for (name,) in self.db.execute(sql, listed(prefixes))])


def _may_change_alone(memory: Memory) -> bool:
    """Say whether `resolve` may change a memory that has nothing to do with any other."""
    return memory.type == "task" or memory.standing not in _UNTOUCHED


def _key_rows(memory: Memory) -> list[tuple[int, str, str]]:
    keys = resolve.keys(memory)
    return [(queries.key_number(name), side, memory.id) for name, side in keys.items()]


def _columns(row: Row, memory: Memory) -> tuple[int | str | bytes, ...]:
    standing = memory.standing
    ended = standing.ended_by.time if standing.ended_by and standing.ended_by.session else 0
    # SQLite's binding is several times slower for a bool than for an int.
    flags = (memory.general, memory.pinned, memory.shown, bool(standing.guards), standing.withdrawn)
    place = (row.n, memory.id, row.stream, memory.project, memory.session)
    kind = (memory.type, memory.status, memory.time, memory.order, memory.namespace)
    return (*place, *kind, *map(int, flags), ended, row.digest)
