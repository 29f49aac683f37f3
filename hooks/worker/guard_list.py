"""Writing the guards in force, from the graph view, to where hooks read them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from evlog.eventlog.home import Home
from evlog.hooks import guards
from evlog.projections.memory import projects, queries
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime import view
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut

_WAIT = 10.0
_QUOTED_BYTES = 600


def publish(home: Home) -> None:
    """Write the list. Until a view of today's rules is built, the last list stands."""
    with home.lock("guards", _WAIT):  # Or an older snapshot could be written last.
        if not view.has_version(home, "graph", RULES_VERSION):
            return
        if db := view.open_view(home, "graph"):
            with closing(db):
                guards.save(home, list(_in_force(db)))


def _in_force(db: sqlite3.Connection) -> Iterator[guards.ActiveGuard]:
    joins = projects.load(db)
    for memory in queries.guarded(db):
        text = neutral(cut(" ".join(memory.text.split()), _QUOTED_BYTES))
        about = (memory.namespace, memory.id, text, memory.day, memory.trust)
        for guard in memory.guards:
            only = joins.project_of(guard.project, guard.time) if memory.general else memory.project
            keys = tuple(joins.keys_of(only)) if only else ()
            clue = guards.clue_of(guard.pattern)
            yield guards.ActiveGuard(guard.kind, guard.pattern, clue, keys, *about)
