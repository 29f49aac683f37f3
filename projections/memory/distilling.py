"""The distiller's queries: which turns no model has read, and what their sessions hold already."""

import sqlite3

from evlog.eventlog import clock, events
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import streams

_STILL_GROWING = 7 * clock.DAY  # A younger turn may have gone on since it was read.
_TURNS = f"project = ? AND type = 'episode' AND shown AND +stream GLOB '{streams.SESSION}*'"
_UNREAD = (
    f"NOT EXISTS (SELECT 1 FROM facts WHERE type = '{events.TurnDistilled.TAG}'"
    " AND key = memories.id)"
)


def sessions(db: sqlite3.Connection, project: str | None, now: int, since: int = 0) -> list[str]:
    """Return the sessions that may have a waiting turn from ``since`` on, newest first."""
    sql = f"""SELECT max(time), session FROM memories
        WHERE {_TURNS} AND time >= ? AND (time > ? OR {_UNREAD}) GROUP BY +session"""
    rows = []
    for key in _projects(db, project):
        rows += db.execute(sql, (key, since, now - _STILL_GROWING)).fetchall()
    return list(dict.fromkeys(session for _, session in sorted(rows, reverse=True)))


def sessions_starting(db: sqlite3.Connection, prefix: str) -> list[str]:
    """Return a few of the sessions whose id starts so."""
    sql = """SELECT DISTINCT session FROM memories
        WHERE session >= ?1 AND session < ?1 || char(1114111) ORDER BY session LIMIT 5"""
    return [session for (session,) in db.execute(sql, (prefix,))]


def count_unread(db: sqlite3.Connection, project: str | None) -> int:
    """Count the turns of a project, or of all, that no model has read."""
    sql = f"SELECT count(*) FROM memories WHERE {_TURNS} AND {_UNREAD}"
    return sum(db.execute(sql, (key,)).fetchone()[0] for key in _projects(db, project))


def _projects(db: sqlite3.Connection, project: str | None) -> list[str]:
    return list(queries.projects(db)) if project is None else [project]


def episodes(db: sqlite3.Connection, session: str, limit: int = -1) -> list[Memory]:
    """Return a session's episodes, oldest first."""
    where = f"session = ? AND +type = 'episode' AND shown {queries.OLDEST} LIMIT ?"
    return list(queries.select(db, where, session, limit))


def waiting(db: sqlite3.Connection, session: str) -> list[Memory]:
    """Return a session's turns that have not been read as they now are, oldest first."""
    return [
        episode
        for episode in episodes(db, session)
        if episode.is_turn
        and queries.fact(db, events.TurnDistilled, episode.id) != progress(episode)
    ]


def progress(episode: Memory) -> events.TurnDistilled:
    """Return the fact that marks the episode as read."""
    return events.TurnDistilled(key=episode.id, digest=episode.records[-1])


def beside_episodes(db: sqlite3.Connection, session: str) -> list[Memory]:
    """Return a session's other memories, hidden ones too, newest first."""
    where = f"session = ? AND +type != 'episode' {queries.NEWEST}"
    return list(queries.select(db, where, session)) if session else []


def injected(db: sqlite3.Connection, project: str, namespace: str, text: str) -> list[Memory]:
    """Return the notes that `evlog inject` has stored with this very text."""
    where = "project = ? AND type = 'observation' AND shown AND namespace = ?"
    found = queries.select(db, where, project, namespace)
    return [memory for memory in found if memory.source == "inject" and memory.text == text]
