"""What the two views that write into the vault share.

A page is marked dirty in the transaction that changes it, and marked clean only once its file is
written. So a kill in between, or a drive that is away, heals at a later run.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from itertools import chain, islice
from operator import call
from typing import ClassVar

from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.projections.memory import queries
from evlog.projections.memory.ledger import Ledger
from evlog.projections.memory.model import Memory, age
from evlog.projections.runtime import view
from evlog.projections.text import markers, note_file
from evlog.projections.text.note_file import NoteFile
from evlog.projections.vault import folders, layout
from evlog.projections.vault import manifest as manifests
from evlog.projections.vault.manifest import Manifest, Page
from evlog.projections.vault.writer import Writer

_RENDERED, _WRITTEN = 20, 400  # Pages at a time.


class Pages(Ledger):
    """A ledger whose pages are files. A page's key is its path in the vault."""

    schema: ClassVar[str] = f"""{Ledger.schema}
        CREATE TABLE pages(path TEXT PRIMARY KEY, source TEXT, dirty INTEGER) WITHOUT ROWID;
        CREATE INDEX dirty_pages ON pages(path) WHERE dirty;
        CREATE TABLE notes(path TEXT, id TEXT, PRIMARY KEY(path, id)) WITHOUT ROWID;
    """

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
        """Return the page's file, or None if there should be none. It may only read ``db``."""
        raise NotImplementedError

    def was_moved(self, db: sqlite3.Connection, source: str) -> bool:
        """Say whether a page that has gone lives on under another name."""
        return False

    def touch(self, db: sqlite3.Connection, pages: Iterable[tuple[str, str]]) -> None:
        """Mark pages, each a path and what it is rendered from, to be written again."""
        db.executemany(
            "INSERT INTO pages VALUES (?1, ?2, 1) ON CONFLICT(path) DO UPDATE"
            " SET dirty = 1, source = iif(?2 = '', source, ?2)",
            sorted(
                (path, source)
                for path, source in set(pages)
                if layout.is_safe(path) and layout.owner_of(path) == self.name
            ),
        )

    def follow_note(self, db: sqlite3.Connection, old: Memory | None, new: Memory | None) -> None:
        """Keep track of the text that a person wrote at a path."""
        if old:
            db.execute("DELETE FROM notes WHERE path = ? AND id = ?", (old.path, old.id))
        if new:
            db.execute("INSERT INTO notes VALUES (?, ?)", (new.path, new.id))
        self.touch(db, [(memory.path, "") for memory in (old, new) if memory])

    def page_with_block(
        self, db: sqlite3.Connection, path: str, source: str, head: str, block: str | None
    ) -> Page | None:
        """Put a generated block within the user's text for that path, or else under ``head``."""
        notes = queries.select(db, "id IN (SELECT id FROM notes WHERE path = ?)", path)
        own = max(notes, key=age, default=None)
        if block:
            block = markers.with_checksum(block, own.revisions if own else ())
        if own:
            file = NoteFile(own.note.before, block, own.note.after, own.note.codec)
            return Page(file.data, source, own.id, own.revisions)
        return None if block is None else Page(NoteFile(head, block).data, source)

    def blocks(self, db: sqlite3.Connection) -> dict[str, str]:
        """Return each file that should carry a generated block, with the block."""
        found = {}
        for path, source in db.execute("SELECT path, source FROM pages").fetchall():
            page = self.render(db, path, source) if path.endswith(".md") else None
            if page and (block := note_file.read(page.data).block):
                found[folders.file_in(self.home.vault, path)] = block
        return found

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        if not manifests.exists(self.home) and not db.execute("SELECT 1 FROM pages").fetchone():
            return
        try:
            with manifests.held(self.home) as manifest:
                self._publish(db, manifest, rebuilt)
        except folders.UnreachableError:  # `update` and `doctor` say so. The pages stay dirty.
            if rebuilt and manifests.exists(self.home):
                with manifests.opened(self.home) as manifest:
                    manifest.set_fact(self.name, None)

    def _publish(self, db: sqlite3.Connection, manifest: Manifest, rebuilt: bool) -> None:
        # The fact is missing if the folder is new, was emptied, or was away during a rebuild.
        first_time = manifest.fact(self.name) is None
        if first_time:
            db.execute("UPDATE pages SET dirty = 1")
        whole = rebuilt or first_time
        writer = Writer(manifest, self.name)
        waiting = self._write_dirty(db, writer, restore=whole)
        if whole:
            for path in sorted(manifest.paths("owner = ?", self.name) - paths(db) - waiting):
                self._remove(db, writer, path, "")
        if writer.has_moved:
            self._write_dirty(db, writer, restore=whole)
        if writer.failures or manifest.failures():
            manifest.set_failures(self.name, writer.failures)
        if first_time:
            manifest.set_fact(self.name, 1)

    def _write_dirty(self, db: sqlite3.Connection, writer: Writer, *, restore: bool) -> set[str]:
        """Write the dirty pages. Return those left because this view has yet to apply an edit."""
        waiting: set[str] = set()
        edited, failed = writer.manifest.edited(self.name), writer.manifest.failures()
        if edited or failed:
            db.execute("BEGIN")
            self.touch(db, [(path, "") for path in (*edited, *failed)])
            db.execute("COMMIT")
            cursor, head = view.cursor_of(db), Log(self.home).head()
            waiting = {path for path, needed in edited.items() if cursor < needed <= head}
        rows = db.execute("SELECT path, source FROM pages WHERE dirty ORDER BY path")
        sources = {path: source for path, source in rows if path not in waiting}
        dirty = list(sources.items())
        render = partial(_rendered, type(self), self.home, view.file_of(db))
        work = (partial(render, dirty[n : n + _RENDERED]) for n in range(0, len(dirty), _RENDERED))
        pages = chain.from_iterable(self.helpers.results(work) if self.helpers else map(call, work))
        while some := dict(islice(pages, _WRITTEN)):
            self._write(db, writer, some, sources, restore)
        return waiting

    def _write(
        self,
        db: sqlite3.Connection,
        writer: Writer,
        pages: dict[str, Page | None],
        sources: dict[str, str],
        restore: bool,
    ) -> None:
        db.execute("BEGIN")
        wanted = {path: page for path, page in pages.items() if page}
        # Removals come first: where case is ignored, the old and the new name may be one file.
        for path in sorted(pages.keys() - wanted.keys()):
            if self._remove(db, writer, path, sources[path]):
                db.execute("DELETE FROM pages WHERE path = ?", (path,))
        done = writer.put(wanted, restore=restore)
        db.executemany("UPDATE pages SET dirty = 0 WHERE path = ?", [(path,) for path in done])
        db.execute("COMMIT")

    def _remove(self, db: sqlite3.Connection, writer: Writer, path: str, source: str) -> bool:
        """Take away a file that has no page. Only what lives on nowhere else needs the trash."""
        name = writer.manifest.row(path).id
        memories = queries.shown(db, [name]) if name else []
        if memories and layout.path_of(memories[0]) != path:
            return writer.remove(path, moved_to=layout.path_of(memories[0]), keep=False)
        return writer.remove(path, keep=not self.was_moved(db, source))


def _rendered(
    kind: type[Pages], home: Home, file: str, pages: list[tuple[str, str]]
) -> list[tuple[str, Page | None]]:
    """Render pages from a view's committed state. Any process may do so."""
    with closing(view.connect(file)) as db:
        db.executescript("PRAGMA busy_timeout = 30000; BEGIN")
        return [(path, kind(home).render(db, path, source)) for path, source in pages]


def paths(db: sqlite3.Connection) -> set[str]:
    """Return the path of every page of a view."""
    return {path for (path,) in db.execute("SELECT path FROM pages")}
