"""Reading the ledger's tables. Every query has an index and a stable order."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from evlog.eventlog.events import Fact
from evlog.eventlog.record import BASE, Record, age, make_id, unpack
from evlog.projections.memory import projects as joins
from evlog.projections.memory.model import Memory
from evlog.projections.memory.stored import decode

F = TypeVar("F", bound=Fact)
NEWEST = "ORDER BY time DESC, ord DESC, id DESC"
OLDEST = "ORDER BY time, ord, id"
LISTED = "(SELECT value FROM json_each(?))"
# What a session leaves of this size is a plan or a compaction summary, and is slow to decode.
RETELLING = "+type IN ('decision', 'context') AND +stream GLOB 's:*' AND length(data) > 2000"
_REPLACED = 200


def listed(values: Iterable[str | int]) -> tuple[str]:
    """Return what to bind to ``LISTED``, which takes any number of values."""
    return (msgspec.json.encode(list(values)).decode(),)


def select(db: sqlite3.Connection, where: str, *values: Any) -> Iterator[Memory]:
    """Yield the memories that an SQL condition picks."""
    for (data,) in db.execute(f"SELECT data FROM memories WHERE {where}", values):
        yield decode(data)


def get(db: sqlite3.Connection, name: str) -> Memory | None:
    """Return the memory with this id, even a hidden one."""
    return next(select(db, "id = ?", name), None)


def shown(db: sqlite3.Connection, ids: Iterable[str]) -> list[Memory]:
    """Return those of the memories that exist and are not hidden, in the order asked."""
    return [memory for name in ids if (memory := get(db, name)) and memory.shown]


def latest(
    db: sqlite3.Connection,
    project: str,
    kind: str,
    limit: int,
    namespaces: tuple[str, ...] = (BASE,),
) -> list[Memory]:
    """Return a project's newest active memories of one type. No namespaces means all."""
    where = f"project = ? AND type = ? AND status = 'active' AND shown {within(namespaces)}"
    return list(select(db, f"{where} {NEWEST} LIMIT ?", project, kind, *namespaces, limit))


def replaced(db: sqlite3.Connection, project: str) -> list[Memory]:
    """Return a project's newest superseded choices, any of which may still hold in a checkout."""
    where = "project = ? AND type IN ('decision', 'task') AND status = 'superseded' AND shown"
    found = select(db, f"{where} AND NOT ({RETELLING}) {NEWEST} LIMIT ?", project, _REPLACED)
    return [memory for memory in found if memory.standing.causes]


def stated(db: sqlite3.Connection, project: str) -> Iterator[Memory]:
    """Yield a project's memories that were stated outright, hidden and superseded ones too."""
    return select(db, "project = ? AND +stream GLOB 'm:*'", project)


def open_tasks(
    db: sqlite3.Connection, project: str, namespaces: tuple[str, ...] = (BASE,)
) -> list[Memory]:
    """Return a project's open tasks, newest first. Whatever lists or counts them asks here."""
    return [
        task for task in latest(db, project, "task", -1, namespaces) if task.trust != "external"
    ]


def everywhere(
    db: sqlite3.Connection, kind: str, limit: int, namespaces: tuple[str, ...] = (BASE,)
) -> list[Memory]:
    """Return the newest active memories of one type that apply in every project."""
    where = f"general AND type = ? AND status = 'active' AND shown {within(namespaces)}"
    return list(select(db, f"{where} {NEWEST} LIMIT ?", kind, *namespaces, limit))


def guarded(db: sqlite3.Connection) -> list[Memory]:
    """Return the preferences in force that have guards, of every project."""
    where = "guarded AND +type = 'preference' AND +status = 'active' AND shown"
    return list(select(db, f"{where} {OLDEST}"))


def retired_by_agent(db: sqlite3.Connection, project: str, limit: int) -> list[Memory]:
    """Return the memories that noted lines have retired, merged or closed, the latest first."""
    where = "project = ? AND ended AND shown ORDER BY ended DESC LIMIT ?"
    return list(select(db, where, project, limit))


def present(db: sqlite3.Connection, project: str) -> int:
    """Return the moment that a project has certainly reached.

    That is the time of its second latest session, so that one with a wrong clock closes no task.
    """
    sql = """SELECT time FROM memories
        WHERE project = ? AND type = 'summary' AND status = 'active' AND shown
        ORDER BY time DESC LIMIT 1 OFFSET 1"""
    row = db.execute(sql, (project,)).fetchone()
    return int(row[0]) if row else -(2**62)


def key_number(name: str) -> int:
    """Return the number under which the table `keys` holds a key."""
    return int(make_id(name)[:15], 16)


def within(namespaces: tuple[str, ...]) -> str:
    """Return the SQL that limits a condition to ``namespaces``, which are then to be bound."""
    return f"AND namespace IN ({','.join('?' * len(namespaces))})" if namespaces else ""


def canonical(db: sqlite3.Connection, project: str) -> str:
    """Return the key by which a project goes now."""
    row = db.execute("SELECT canonical FROM aliases WHERE key = ?", (project,)).fetchone()
    return str(row[0]) if row else project


def projects(db: sqlite3.Connection) -> dict[str, int]:
    """Return each project that has memories, with their number."""
    return dict(db.execute("SELECT key, size FROM projects WHERE size > 0 ORDER BY key"))


def marks_of_types(db: sqlite3.Connection, *tags: str) -> list[Record]:
    """Return the records of all marks of these types, oldest first."""
    found: list[Record] = []
    for tag in tags:
        rows = db.execute("SELECT record FROM marks WHERE instr(record, ?)", (tag.encode(),))
        found += [record for (stored,) in rows if (record := unpack(stored)).type == tag]
    return sorted(found, key=age)


def fact(db: sqlite3.Connection, kind: type[F], key: str) -> F | None:
    """Return the newest fact of this kind about ``key``."""
    row = db.execute(
        "SELECT body FROM facts WHERE type = ? AND key = ?", (kind.TAG, key)
    ).fetchone()
    return msgspec.msgpack.decode(row[0], type=kind) if row else None


def fact_time(db: sqlite3.Connection, kind: type[Fact], key: str) -> int:
    """Return the time of the newest fact of this kind about ``key``, or 0."""
    sql = "SELECT time FROM facts WHERE type = ? AND key = ?"
    row = db.execute(sql, (kind.TAG, key)).fetchone()
    return int(row[0]) if row else 0


def facts(db: sqlite3.Connection, kind: type[F]) -> list[tuple[str, F]]:
    """Return the newest fact of this kind for each key, beside its project."""
    project_of = joins.load(db).project_of
    sql = "SELECT project, time, key, body FROM facts WHERE type = ? ORDER BY key"
    return [
        (project_of(project, time, key), msgspec.msgpack.decode(body, type=kind))
        for project, time, key, body in db.execute(sql, (kind.TAG,)).fetchall()
    ]
