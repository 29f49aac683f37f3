"""The search behind the briefing, run by the worker so that the hook only reads its result."""

import sqlite3

from evlog.eventlog import clock, disk
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.injection.briefing import prepared_path
from evlog.projections.memory import queries
from evlog.projections.memory.rules.notes import name_for, note_id
from evlog.projections.search import rank
from evlog.projections.search.meaning import Meaning
from evlog.projections.vault import layout

_LASTING = ("decision", "lesson", "context", "observation")


def prepare(home: Home, db: sqlite3.Connection, place: Place, meaning: Meaning | None) -> None:
    """Find what bears on the project's anchor note and on its latest work."""
    project = queries.canonical(db, place.project)
    sessions = queries.latest(db, project, "summary", 1)
    anchor = queries.shown(db, [note_id(name_for(layout.project_path(project)))])
    tasks = queries.latest(db, project, "task", 3)
    parts = [m.text[:700] for m in sessions] + [m.title for m in tasks]
    query = rank.Query(
        "\n".join(parts + [m.text[:500] for m in anchor]),
        project,
        clock.now(),
        limit=20,
        types=_LASTING,
        branch=place.branch,
        files=tuple(path for memory in sessions for path in memory.files),
        root=place.root,
    )
    hits = rank.search(db, query, meaning) if query.text else []
    ids = [memory.id for memory in anchor] + [h.memory.id for h in hits if not h.memory.stale]
    disk.write(prepared_path(home, project), "\n".join(ids).encode())
