"""Tasks that an agent left open close by themselves once their project has moved on.

No clock is read. A project's present is the time of its second latest session, so that one session
or record dated in the future closes nothing. A task that the user stated or marked never lapses.
"""

import sqlite3

from evlog.eventlog import clock
from evlog.projections.memory.model import Memory

TODO_LIFETIME = 7 * clock.DAY  # An item of the agent's to-do list is meant for its session.
TASK_LIFETIME = 90 * clock.DAY  # Work that an agent noted as put off.
_NEVER = -(2**62)


def present(db: sqlite3.Connection, project: str) -> int:
    """Return the moment that a project has certainly reached."""
    sql = """SELECT time FROM memories
        WHERE project = ? AND type = 'summary' AND status = 'active' AND shown
        ORDER BY time DESC LIMIT 1 OFFSET 1"""
    row = db.execute(sql, (project,)).fetchone()
    return int(row[0]) if row else _NEVER


def can_lapse(memory: Memory) -> bool:
    """Say whether the memory is an open task that nobody but an agent has touched."""
    is_open = memory.type == "task" and memory.own_status == "active"
    return is_open and memory.trust == "agent" and not (memory.marked or memory.pinned)


def has_lapsed(db: sqlite3.Connection, memory: Memory) -> bool:
    """Say whether the memory is a task that has closed by itself."""
    lifetime = TODO_LIFETIME if memory.is_todo else TASK_LIFETIME
    return can_lapse(memory) and memory.time + lifetime < present(db, memory.project)


def affected(db: sqlite3.Connection, project: str, before: int) -> set[str]:
    """Return the tasks that may have lapsed or revived since a project's present was ``before``."""
    low, high = sorted((before, present(db, project)))
    sql = """SELECT id FROM memories WHERE project = ? AND type = 'task'
        AND status IN ('active', 'done') AND time >= ? AND time < ?"""
    return {
        name
        for lifetime in (TODO_LIFETIME, TASK_LIFETIME)
        for (name,) in db.execute(sql, (project, low - lifetime, high - lifetime))
    }
