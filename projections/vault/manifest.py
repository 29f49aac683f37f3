"""Writes the vault's files without ever losing what a person typed there.

A manifest holds, for each file, the text that the log accounts for. A file that differs from it
has an edit that is not yet an event, and is left alone until the vault reactor has taken it in.
The manifest is bookkeeping, not truth: without it, checksums in the files tell what evlog wrote.
"""

import errno
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from msgspec import Struct

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import make_id
from evlog.projections.runtime import view
from evlog.projections.text import note_file

TRASH = ".trash"
REMOVED = ".removed"  # Marks what evlog put in the trash, as against what the user did.
GONE = "gone"  # The stamp of a file that is known to be missing.
# The only hidden files that the log may write: others, such as Obsidian's plugins, are code.
SETTINGS = tuple(f".obsidian/{name}.json" for name in ("app", "daily-notes", "templates", "types"))
_BAD_PATH = (errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.ENAMETOOLONG)

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA busy_timeout = 30000;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS files(
    path TEXT PRIMARY KEY, stamp TEXT DEFAULT '', owner TEXT DEFAULT '', source TEXT DEFAULT '',
    id TEXT DEFAULT '', parents TEXT DEFAULT '', digest TEXT DEFAULT '', next TEXT DEFAULT '',
    blocked INTEGER DEFAULT 0, redo INTEGER DEFAULT 0, problem TEXT DEFAULT '',
    base BLOB, next_base BLOB);
CREATE INDEX IF NOT EXISTS blocked ON files(path) WHERE blocked;
CREATE INDEX IF NOT EXISTS redo ON files(path) WHERE redo;
CREATE INDEX IF NOT EXISTS problems ON files(path) WHERE problem != '';
CREATE TABLE IF NOT EXISTS facts(name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
"""


class Page(Struct, frozen=True):
    """A file as the log has it, with the memory whose text it holds and that one's revisions."""

    data: bytes
    source: str = ""
    id: str = ""
    parents: tuple[str, ...] = ()

    @property
    def is_memory(self) -> bool:
        """Whether it is the note that evlog writes for one memory, with no zone."""
        return self.source == f"memory:{self.id}"


class Row(Struct, frozen=True):
    """What the manifest knows of a path."""

    path: str
    stamp: str = ""  # Saves reading a file that has not changed.
    owner: str = ""
    source: str = ""
    id: str = ""
    parents: str = ""
    digest: str = ""  # Of the file, which differs from `base` where it holds secrets.
    next: str = ""  # The digest of a write that was about to happen.
    blocked: int = 0
    redo: int = 0  # An edit was taken in: render again, from a view that has reached this cursor.
    problem: str = ""
    base: bytes | None = None  # The accounted text.
    next_base: bytes | None = None


def digest(data: bytes) -> str:
    """Return a short fingerprint of a file's bytes."""
    return f"{len(data)}-{zlib.crc32(data):x}-{zlib.adler32(data):x}"


def stamp(status: os.stat_result) -> str:
    """Return what changes whenever a file does."""
    return f"{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_size}"


def settled(status: os.stat_result) -> str:
    """Return the stamp, or none while a further change could fall in the same tick of the clock."""
    tick = 20_000_000 if status.st_mtime_ns % 10_000_000 else 2_000_000_000
    return "" if abs(time.time_ns() - status.st_mtime_ns) < tick else stamp(status)


def is_safe(path: str) -> bool:
    """Say whether a path from the log stays inside the vault, and out of its hidden folders."""
    hidden = any(part[:1] in ("", ".") for part in path.replace("\\", "/").split("/"))
    return path in SETTINGS or not (hidden or "\0" in path or os.path.splitdrive(path)[0])


class Manifest:
    """The vault's folder and its manifest. Get one from ``opened``."""

    def __init__(self, root: str, db: sqlite3.Connection) -> None:
        self.root = root
        self.db = db

    def file(self, path: str) -> str:
        """Return where a vault path lies on disk."""
        name = os.fsdecode(path.encode(errors="surrogateescape"))  # UTF-8, whatever the locale.
        return os.path.join(self.root, *name.split("/"))

    def row(self, path: str) -> Row:
        """Return the manifest's row, which is blank for a path that it does not know."""
        found = self.db.execute("SELECT * FROM files WHERE path = ?", (path,)).fetchone()
        return Row(*found) if found else Row(path)

    def note(self, path: str, **columns: Any) -> None:
        """Set some columns of a path's row."""
        changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
        self.db.execute(
            f"INSERT INTO files(path, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
            f" ON CONFLICT DO UPDATE SET {changes}",
            (path, *columns.values()),
        )

    def account(self, path: str, page: Page, data: bytes, **columns: Any) -> None:
        """Note that the log, which has the file as ``page``, explains its bytes, ``data``."""
        base = page.data if path.endswith(".md") or page.data != data else None
        held = {"source": page.source, "id": page.id, "parents": " ".join(page.parents)}
        clear = {"next": "", "next_base": None, "blocked": 0, "redo": 0}
        self.note(path, base=base, digest=digest(data), **(held | clear | columns))

    def drop(self, path: str) -> None:
        """Take a path out of the manifest."""
        self.db.execute("DELETE FROM files WHERE path = ?", (path,))

    def fact(self, name: str) -> int | None:
        """Return what is known of the vault as a whole, such as when it was scanned."""
        found = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return found[0] if found else None

    def set_fact(self, name: str, value: int) -> None:
        """Note something about the vault as a whole."""
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def put(self, owner: str, pages: dict[str, Page], *, restore: bool) -> set[str]:
        """Bring files to these contents. Return the paths that a person's edit held back.

        A file that has just gone is held back too, unless ``restore``: it may have been moved.
        """
        blocked, stamps = set(), {}
        writes: list[tuple[str, Page, bytes, bytes | None]] = []
        self.db.execute("BEGIN")
        for path, page in pages.items():
            present, row = self._read(path), self.row(path)
            if present is None and (restore or not row.digest or row.stamp == GONE):
                self.account(path, page, page.data, owner=owner, stamp=GONE, problem="")
                writes.append((path, page, page.data, present))
            elif present is None or (data := _updated(present, row, page)) is None:
                blocked.add(path)
                # With no accounted text, this is the best guess at what was edited.
                guess = {} if row.digest or not path.endswith(".md") else {"next_base": page.data}
                self.note(path, owner=owner, blocked=1, **guess)
            elif row.problem and page.is_memory:
                self.note(path, redo=0)  # Its front matter is broken, and may be half typed.
            elif data == present:
                self.account(path, page, data, owner=owner)
            else:
                self.note(path, next=digest(data), next_base=page.data if row.base else None)
                writes.append((path, page, data, present))
        self.db.execute("COMMIT")  # Before the writes, so that a kill cannot pass for an edit.
        self.db.execute("BEGIN")
        for path, page, data, present in writes:
            if present is not None and self._read(path) != present:
                blocked.add(path)
                self.note(path, blocked=1)
            elif status := self._write(path, data, new=present is None):
                stamps[path] = status
                if present is not None:
                    self.account(path, page, data, owner=owner)
        self.db.executemany(
            "UPDATE files SET stamp = ? WHERE path = ?",
            [(settled(status), path) for path, status in stamps.items()],
        )
        self.db.execute("COMMIT")
        return blocked

    def _read(self, path: str) -> bytes | None:
        try:
            return disk.read(self.file(path))
        except OSError as error:
            if error.errno not in _BAD_PATH:
                raise
            return None

    def _write(self, path: str, data: bytes, *, new: bool) -> os.stat_result | None:
        try:
            file = self.file(path) if new else os.path.realpath(self.file(path))
            disk.write(file, data, mode=0o644 if new else os.stat(file).st_mode & 0o777)
            return os.stat(file)
        except OSError as error:
            if error.errno not in _BAD_PATH:
                raise
            # A name that another system allowed must not stop every other note.
            self.note(path, problem=f"it cannot be written here ({error.strerror})")
            return None

    def remove(self, path: str, *, trash: bool) -> bool:
        """Take a file out of the vault, and say so. One with an edit that the log lacks stays."""
        file, row = self.file(path), self.row(path)
        if (present := self._read(path)) is not None:
            if digest(present) not in (row.digest, row.next):
                if not row.digest and row.stamp and not row.blocked:
                    return True  # The reactor has seen it, and it is none of ours.
                self.note(path, blocked=1)
                return False
            if trash:
                stem, extension = os.path.splitext(os.path.basename(path))
                os.makedirs(self.file(TRASH), exist_ok=True)
                stem = stem.encode()[:200].decode(errors="ignore")
                if os.path.exists(self.file(f"{TRASH}/{stem}{REMOVED}{extension}")):
                    stem += f"-{make_id(digest(present))[:6]}"
                os.replace(file, self.file(f"{TRASH}/{stem}{REMOVED}{extension}"))
            else:
                os.unlink(file)
            for depth in range(path.count("/"), 0, -1):
                with suppress(OSError):
                    os.rmdir(self.file("/".join(path.split("/")[:depth])))
        self.drop(path)
        return True

    def owned(self, owner: str) -> list[str]:
        """Return the paths that a view has written."""
        rows = self.db.execute("SELECT path FROM files WHERE owner = ?", (owner,))
        return [row[0] for row in rows]


def _updated(present: bytes, row: Row, page: Page) -> bytes | None:
    """Return what a file should become, or None if it holds an edit that the log lacks."""
    if present == page.data:
        return present
    found = digest(present)
    if found not in (row.digest, row.next):
        return None
    base = row.base if found == row.digest else row.next_base
    if base is None:
        return page.data
    return note_file.merge(present, base, page.data, loose=page.is_memory)


def manifest_path(home: Home) -> str:
    """Return the manifest's file. Each vault folder has its own."""
    name = make_id(
        os.path.relpath(home.vault, home.path) if home.vault.startswith(home.path) else home.vault
    )
    return home.state("manifests", f"{name}.db")


def is_empty(root: str) -> bool:
    """Say whether the vault was deleted, or is yet to be made."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(root) as entries:
        return not any(entry.name == TRASH or entry.name[0] != "." for entry in entries)
    return True


@contextmanager
def connected(home: Home) -> Iterator[Manifest]:
    """Open the manifest without holding the vault, for a look that changes no file."""
    path = manifest_path(home)
    home.create()
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    db = view.connect(path, create=True)
    try:
        try:
            db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            db.close()
            disk.remove(path)  # The reactor makes it again from the log and the files.
            db = view.connect(path, create=True)
            db.executescript(_SCHEMA)
        yield Manifest(home.vault, db)
    finally:
        db.close()


@contextmanager
def opened(home: Home, wait: float = 600) -> Iterator[Manifest]:
    """Hold the vault against evlog's other writers."""
    with home.lock("mirror", wait), connected(home) as files:
        if is_empty(files.root):
            files.db.executescript(
                "BEGIN; DELETE FROM files; DELETE FROM facts;"
                " INSERT INTO facts VALUES ('scanned', 0); COMMIT;"
            )
        if (history := history_of(home)) != (known := files.fact("history")):
            # A log that was lost, repaired or restored may lack what the manifest says it holds.
            # Trusting that would remove the last copy, so the files are taken in afresh.
            if known is not None and not os.path.exists(Log(home).purging):
                files.db.executescript("BEGIN; DELETE FROM files; DELETE FROM facts; COMMIT;")
            files.set_fact("history", history)
        yield files


def history_of(home: Home) -> int:
    """Return a number that changes when the log is rewritten."""
    return zlib.crc32(Log(home).generation.encode())
