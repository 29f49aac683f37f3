"""The ``summary`` view: the block in each file that ``evlog init`` chose.

Only the text between the markers is ever touched, only when it would change, and no file is
created just to be empty.
"""

import sqlite3

from evlog.eventlog import events
from evlog.projections.memory import queries
from evlog.projections.memory.ledger import RULES_VERSION, Ledger, shorten
from evlog.projections.memory.model import Memory
from evlog.projections.summary import file, overview


class Summary(Ledger):
    """Recent Sessions, Open Tasks, Key Decisions and Recent Errors, always loaded."""

    name = "summary"
    version = RULES_VERSION

    def keep(self, memory: Memory) -> Memory | None:
        if memory.type == "episode":
            return None
        return shorten(memory, 0 if memory.is_plan or memory.is_compaction else 2000)

    def blocks(self, db: sqlite3.Connection) -> dict[str, str]:
        """Return each file that should carry a block, with the block's text."""
        found = {}
        for project, placed in queries.facts(db, events.SummaryPlaced):
            if placed.active:
                found[placed.key] = overview.compose(db, project)
        return found

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        for project, placed in queries.facts(db, events.SummaryPlaced):
            if placed.active:
                file.update(self.home, placed, overview.compose(db, project))
