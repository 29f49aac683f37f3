"""The ``summary`` view: the block in each file that ``evlog init`` chose.

Only the zone between the markers is ever touched, only when it would change, and no file is
created just to be empty.
"""

import os
import sqlite3
from contextlib import suppress

from evlog.eventlog import disk, events
from evlog.projections import overview, queries, zones
from evlog.projections.ledger import RULES_VERSION, Ledger


class Summary(Ledger):
    """Recent Sessions, Open Tasks, Key Decisions and Recent Errors, always loaded."""

    name = "summary"
    version = RULES_VERSION

    def blocks(self, db: sqlite3.Connection) -> dict[str, str]:
        """Return each file that should carry a block, with the block's text."""
        found = {}
        for project, placed in queries.facts(db, events.SummaryPlaced):
            if placed.active:
                found[placed.key] = overview.compose(db, project)
        return found

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        for path, block in self.blocks(db).items():
            root = path.removesuffix(os.path.join(".claude", "rules", "evlog.md"))
            if not os.path.isdir(os.path.dirname(root)):
                continue  # The project was moved or deleted.
            try:
                write_block(path, block)
            except (PermissionError, UnicodeError) as error:  # One project must not stop the rest.
                self.home.report("summary", f"{path}: {error}")


def write_block(path: str, block: str) -> None:
    """Put the block into the file, or with an empty block take it out again."""
    present = disk.read(path) or b""
    if present.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise UnicodeError("it is UTF-16; save it as UTF-8")
    text = present.decode(errors="surrogateescape")
    before, zone, after = zones.split(text)
    newline = "\r\n" if "\r\n" in before + after else "\n"
    if block:
        if zone is None:
            before, after = before + newline * bool(before), newline
        text = zones.join(before, block.replace("\n", newline), after)
    elif zone is not None:
        last = not after.strip()
        text = (before.removesuffix(newline) if last else before) + after.removeprefix(newline)
    data = text.encode(errors="surrogateescape")
    if data == present:
        return
    if data.strip() or os.path.islink(path):
        disk.rewrite(path, data)
    else:
        with suppress(FileNotFoundError):
            os.unlink(path)
