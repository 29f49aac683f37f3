"""What the two views that write into the vault share.

A page is marked dirty in the transaction that changes it, and marked clean only once its file is
written, so a kill in between heals at the next run.
"""

import os
import sqlite3
from collections.abc import Iterable
from typing import ClassVar

from evlog.projections import mirror, queries, zones
from evlog.projections.ledger import Ledger
from evlog.projections.memory import Memory

PERIODS = ("daily/", "weekly/", "monthly/")


class Pages(Ledger):
    """A ledger whose pages are files. A page's key is its path in the vault."""

    schema: ClassVar[str] = f"""{Ledger.schema}
        CREATE TABLE pages(path TEXT PRIMARY KEY, source TEXT, dirty INTEGER) WITHOUT ROWID;
        CREATE INDEX dirty_pages ON pages(path) WHERE dirty;
        CREATE TABLE notes(path TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;
    """

    def render(self, db: sqlite3.Connection, path: str, source: str) -> bytes | None:
        """Return the page's file, or None if there should be none."""
        raise NotImplementedError

    def was_moved(self, db: sqlite3.Connection, source: str) -> bool:
        """Say whether a page that has gone lives on under another name."""
        return False

    def touch(self, db: sqlite3.Connection, pages: Iterable[tuple[str, str]]) -> None:
        """Mark pages, each a path and what it is rendered from, to be written again."""
        db.executemany(
            "INSERT INTO pages VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE"
            " SET dirty = 1, source = iif(?2 = '', source, ?2)",
            sorted({page for page in pages if mirror.is_safe(page[0])}),
        )

    def follow_note(self, db: sqlite3.Connection, old: Memory | None, new: Memory | None) -> None:
        """Keep track of the text that a person wrote at a path."""
        if old:
            db.execute("DELETE FROM notes WHERE path = ? AND id = ?", (old.path, old.id))
        if new:
            db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (new.path, new.id))
        self.touch(db, [(memory.path, "") for memory in (old, new) if memory])

    def framed(
        self, db: sqlite3.Connection, path: str, head: str, zone: str | None
    ) -> bytes | None:
        """Put a generated zone within the user's text for that path, or else under ``head``."""
        row = db.execute("SELECT id FROM notes WHERE path = ?", (path,)).fetchone()
        note = queries.get(db, row[0]) if row else None
        if note is None and zone is None:
            return None
        before, after = note.frame if note else (head, "\n")
        return zones.join(before, zone, after).encode()

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        ends = "SELECT min(path) FROM pages UNION SELECT max(path) FROM pages"
        root = self.home.vault
        if any(
            p and not os.path.exists(os.path.join(root, p)) for (p,) in db.execute(ends).fetchall()
        ):
            db.execute("UPDATE pages SET dirty = 1")  # The vault was moved or deleted.
        sql = "SELECT path, source FROM pages WHERE dirty AND path > ? ORDER BY path LIMIT 400"
        if not rebuilt and not db.execute(sql, ("",)).fetchone():
            return
        with mirror.opened(self.home) as files:
            last = ""
            while rows := db.execute(sql, (last,)).fetchall():
                last = rows[-1][0]
                pages = {path: self.render(db, path, source) for path, source in rows}
                wanted = {path: data for path, data in pages.items() if data is not None}
                blocked = files.put(self.name, wanted)
                db.execute("BEGIN")
                for path, source in rows:
                    if path not in wanted:
                        files.remove(path, trash=not self.was_moved(db, source))
                        db.execute("DELETE FROM pages WHERE path = ?", (path,))
                    elif path not in blocked:
                        db.execute("UPDATE pages SET dirty = 0 WHERE path = ?", (path,))
                db.execute("COMMIT")
            for path in files.owned(self.name) if rebuilt else ():
                if not db.execute("SELECT 1 FROM pages WHERE path = ?", (path,)).fetchone():
                    files.remove(path, trash=True)
