"""What the two views that write into the vault share.

A page is marked dirty in the transaction that changes it, and marked clean only once its file is
written, so a kill in between heals at the next run.
"""

import os
import sqlite3
from collections.abc import Iterable
from typing import ClassVar

from evlog.eventlog.log import Log
from evlog.projections.memory import queries
from evlog.projections.memory.ledger import Ledger
from evlog.projections.memory.model import Memory, age
from evlog.projections.runtime import view
from evlog.projections.text import markers
from evlog.projections.text.note_file import NoteFile
from evlog.projections.vault import layout, manifest
from evlog.projections.vault.manifest import Manifest, Page


class Pages(Ledger):
    """A ledger whose pages are files. A page's key is its path in the vault."""

    schema: ClassVar[str] = f"""{Ledger.schema}
        CREATE TABLE pages(path TEXT PRIMARY KEY, source TEXT, dirty INTEGER) WITHOUT ROWID;
        CREATE INDEX dirty_pages ON pages(path) WHERE dirty;
        CREATE TABLE notes(path TEXT, id TEXT, PRIMARY KEY(path, id)) WITHOUT ROWID;
    """

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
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
            sorted(
                page
                for page in set(pages)
                if manifest.is_safe(page[0]) and layout.owner_of(page[0]) == self.name
            ),
        )

    def follow_note(self, db: sqlite3.Connection, old: Memory | None, new: Memory | None) -> None:
        """Keep track of the text that a person wrote at a path."""
        if old:
            db.execute("DELETE FROM notes WHERE path = ? AND id = ?", (old.path, old.id))
        if new:
            db.execute("INSERT INTO notes VALUES (?, ?)", (new.path, new.id))
        self.touch(db, [(memory.path, "") for memory in (old, new) if memory])

    def framed(
        self, db: sqlite3.Connection, path: str, source: str, head: str, zone: str | None
    ) -> Page | None:
        """Put a generated zone within the user's text for that path, or else under ``head``."""
        zone = zone and markers.seal(zone)
        notes = queries.select(db, "id IN (SELECT id FROM notes WHERE path = ?)", path)
        if note := max(notes, key=age, default=None):
            before, after, codec = note.frame
            return Page(NoteFile(before, zone, after, codec).data, source, note.id, note.revisions)
        return None if zone is None else Page(NoteFile(head, zone).data, source)

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        unused = not os.path.exists(manifest.manifest_path(self.home))
        if unused and not db.execute("SELECT 1 FROM pages").fetchone():
            return
        with manifest.opened(self.home) as files:
            if files.fact(self.name) is None:  # The vault was moved or deleted, or is new.
                db.execute("UPDATE pages SET dirty = 1")
            ahead = self._follow_edits(db, files)
            sql = "SELECT path, source FROM pages WHERE dirty AND path > ? ORDER BY path LIMIT 400"
            last = ""
            while rows := db.execute(sql, (last,)).fetchall():
                last = rows[-1][0]
                self._write(db, files, {p: s for p, s in rows if p not in ahead}, rebuilt)
            for path in set(files.owned(self.name)) - ahead if rebuilt else ():
                if not db.execute("SELECT 1 FROM pages WHERE path = ?", (path,)).fetchone():
                    files.remove(path, trash=True)
            if files.fact(self.name) is None:
                files.set_fact(self.name, 1)

    def _follow_edits(self, db: sqlite3.Connection, files: Manifest) -> set[str]:
        """Mark the pages that were edited. Return those whose edit this view has yet to apply."""
        sql = "SELECT path, redo FROM files WHERE redo AND owner = ?"
        edited = dict(files.db.execute(sql, (self.name,)))
        if not edited:
            return set()
        db.execute("BEGIN")
        self.touch(db, [(path, "") for path in edited])
        db.execute("COMMIT")
        cursor, head = view.cursor_of(db), Log(self.home).head()
        return {path for path, needed in edited.items() if cursor < needed <= head}

    def _write(
        self, db: sqlite3.Connection, files: Manifest, sources: dict[str, str], rebuilt: bool
    ) -> None:
        db.execute("BEGIN")
        pages = {path: self.render(db, path, source) for path, source in sources.items()}
        wanted = {path: page for path, page in pages.items() if page}
        # Removals come first: where case is ignored, the old and the new name may be one file.
        for path in sorted(pages.keys() - wanted.keys()):
            row = files.row(path)
            note = queries.get(db, row.id) if row.id else None
            moved = bool(note and note.shown) or self.was_moved(db, sources[path])
            if files.remove(path, trash=not moved):
                db.execute("DELETE FROM pages WHERE path = ?", (path,))
        blocked = files.put(self.name, wanted, restore=rebuilt)
        clean = [(path,) for path in wanted if path not in blocked]
        db.executemany("UPDATE pages SET dirty = 0 WHERE path = ?", clean)
        db.execute("COMMIT")
