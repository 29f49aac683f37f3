"""Which project a memory belongs to, given the key, time and folder that it was stored with.

A link joins two keys. A move hands what one key held up to some moment to another, and leaves the
key free for later work. Either can be undone. The result depends only on the set of these events.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

import msgspec

from evlog.eventlog import events
from evlog.eventlog.project import is_within
from evlog.eventlog.record import Record
from evlog.projections.memory.model import TYPES
from evlog.projections.memory.stored import decode

SCHEMA = """
CREATE TABLE project_joins(id TEXT PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE project_undone(id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE aliases(key TEXT PRIMARY KEY, canonical TEXT) WITHOUT ROWID;
"""


class Join(msgspec.Struct, frozen=True):
    """A link or a move from the key ``old`` to the key ``new``."""

    id: str
    time: int  # Of a move, the last moment that it covers.
    old: str
    new: str
    is_move: bool = False
    folders: tuple[str, ...] = ()
    stated: bool = False
    made_at: int = 0  # Of a move that covers one moment only.


class Joins:
    """The links and moves that hold."""

    def __init__(self, joins: Iterable[Join]) -> None:
        self.all = sorted(joins, key=lambda join: (join.time, join.id))
        self.aliases: dict[str, str] = {}
        self.moves: defaultdict[str, list[Join]] = defaultdict(list)
        for join in self.all:
            if join.is_move:
                self._add_move(join)
            else:
                self._add_link(join)

    def _add_link(self, link: Join) -> None:
        merged = {self.canonical(link.old), self.canonical(link.new)}
        for key in (*merged, *(key for key, name in self.aliases.items() if name in merged)):
            self.aliases[key] = link.new

    def _add_move(self, move: Join) -> None:
        self.moves[move.old].append(move)
        if not (move.folders or move.made_at):  # The keys joined to the old one go with it.
            target = self.canonical(move.new)
            for key, name in self.aliases.items():
                if name == move.old and key != move.old:
                    self.aliases[key] = target

    def canonical(self, key: str) -> str:
        """Return the project that new work under a key belongs to."""
        return self.aliases.get(key, key)

    def keys_of(self, project: str) -> list[str]:
        """Return the keys that name a project now, its own included."""
        return sorted({project, *(key for key, name in self.aliases.items() if name == project)})

    def project_of(self, key: str, time: int, folder: str = "") -> str:
        """Return the project of what was stored under ``key`` at ``time``, made in ``folder``."""
        while key in self.moves:
            moves = [move for move in self.moves[key] if move.time >= time]
            exact = next((move for move in moves if move.made_at == time != 0), None)
            move = exact or _covering([move for move in moves if not move.made_at], folder)
            if move is None:
                break
            key, time = move.new, move.time + 1
        return self.aliases.get(key, key)

    def destinations(self, key: str) -> set[str]:
        """Return every project that something stored under a key may belong to."""
        keys, waiting = {key}, [key]
        while waiting:
            for move in self.moves.get(waiting.pop(), ()):
                if move.new not in keys:
                    keys.add(move.new)
                    waiting.append(move.new)
        return set(map(self.canonical, keys))


def _covering(moves: list[Join], folder: str) -> Join | None:
    """Return the move that names the folder most closely, unless one of everything came first."""
    best, closest = None, -1
    for move in moves:
        if not move.folders:
            return best or move
        for named in move.folders:
            matches = is_within(folder, named) if named else not folder
            if matches and len(named) > closest:
                best, closest = move, len(named)
    return best


def load(db: sqlite3.Connection) -> Joins:
    """Return the links and moves that hold in a view."""
    return Joins(_select(db, "id NOT IN project_undone"))


def undone(db: sqlite3.Connection) -> list[Join]:
    """Return the links and moves that a split has undone."""
    return _select(db, "id IN project_undone")


def _select(db: sqlite3.Connection, condition: str) -> list[Join]:
    rows = db.execute(f"SELECT data FROM project_joins WHERE {condition}")
    return [msgspec.msgpack.decode(data, type=Join) for (data,) in rows]


def successor(db: sqlite3.Connection, key: str) -> str:
    """Return the project that a setting made under a key, at an unknown time, is meant for."""
    joins = load(db)
    in_use = db.execute("SELECT 1 FROM memories WHERE project = ? LIMIT 1", (key,)).fetchone()
    return joins.canonical(key) if in_use else joins.project_of(key, 0)


def follow(db: sqlite3.Connection, found: list[tuple[Record, events.Event]]) -> set[str]:
    """Apply the links, moves and splits among these events.

    Return the projects that held the memories which may now belong to another.
    """
    joins = [join for record, event in found if (join := join_of(record, event))]
    unlinked = [event for _, event in found if isinstance(event, events.ProjectUnlinked)]
    if not joins and not unlinked:
        return set()
    before = load(db)
    db.executemany(
        "INSERT OR IGNORE INTO project_joins VALUES (?, ?)",
        [(join.id, msgspec.msgpack.encode(join)) for join in joins],
    )
    db.executemany(
        "INSERT OR IGNORE INTO project_undone VALUES (?)",
        [(name,) for event in unlinked for name in event.links],
    )
    after = load(db)
    db.execute("DELETE FROM aliases")
    db.executemany("INSERT INTO aliases VALUES (?, ?)", after.aliases.items())
    affected: set[str] = set()
    for join in set(before.all) ^ set(after.all):
        affected |= before.destinations(join.old)
    for key in before.aliases.keys() | after.aliases.keys():
        if before.canonical(key) != after.canonical(key):
            affected.add(before.canonical(key))
    return affected


def join_of(record: Record, event: events.Event | None) -> Join | None:
    """Return the link or move that an event makes, if it makes one."""
    if isinstance(event, events.ProjectLinked):
        return Join(record.id, record.time, event.old, record.project, stated=event.stated)
    if isinstance(event, events.ProjectMoved):
        time = event.until or record.time
        scope = (event.folders, event.stated, event.made_at)
        return Join(record.id, time, event.old, record.project, True, *scope)
    return None


def folders_of(db: sqlite3.Connection, project: str) -> set[str]:
    """Return the folders in which a project's memories were made."""
    rows = db.execute("SELECT data FROM memories WHERE project = ?", (project,))
    return {decode(data).cwd for (data,) in rows} - {""}


def last_active(db: sqlite3.Connection, project: str) -> int:
    """Return the time of a project's newest memory, or 0."""
    # One look into the index for each type and status, where max(time) would read every row.
    sql = "SELECT time FROM memories WHERE project = ? AND type = ? AND status = ? AND shown"
    rows = (
        db.execute(f"{sql} ORDER BY time DESC LIMIT 1", (project, kind, status)).fetchone()
        for kind in TYPES
        for status in ("active", "done", "superseded")
    )
    return max((row[0] for row in rows if row), default=0)


def files_of(db: sqlite3.Connection, project: str) -> set[str]:
    """Return the files that a project's newest memories are about."""
    sql = "SELECT data FROM memories WHERE project = ? ORDER BY time DESC LIMIT 200"
    return {path for (data,) in db.execute(sql, (project,)) for path in decode(data).files}
