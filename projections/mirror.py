"""Writes the vault's files without ever losing what a person typed there.

A manifest holds, for each file, the text that the log accounts for. A file that differs from it
has an edit that is not yet an event, and is left alone until the vault reactor has taken it in.
The manifest is bookkeeping, not truth: it survives the deletion of ``views/`` for this reason.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.projections import view, zones
from evlog.projections.markdown import split_front_matter

TRASH = ".trash"
REMOVED = ".removed"  # Marks what evlog put in the trash, as against what the user did.

# `base` is the accounted text, and `digest` that of the file, which differs where it holds secrets.
# `next` is the digest of a write that was about to happen. `stamp` saves reading unchanged files.
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA busy_timeout = 30000;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS files(
    path TEXT PRIMARY KEY, owner TEXT, base TEXT, digest TEXT, next TEXT, stamp TEXT,
    blocked INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS blocked ON files(path) WHERE blocked;
"""


def digest(data: bytes) -> str:
    """Return a short fingerprint of a file's bytes."""
    return f"{len(data)}-{zlib.crc32(data):x}-{zlib.adler32(data):x}"


def stamp(status: os.stat_result) -> str:
    """Return what changes whenever a file does."""
    return f"{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_size}"


def is_safe(path: str) -> bool:
    """Say whether a path from the log stays inside the vault."""
    parts = path.replace("\\", "/").split("/")
    escapes = any(part in ("", ".", "..") or part.lower() == ".git" for part in parts)
    return not escapes and "\0" not in path and not os.path.splitdrive(path)[0]


class Mirror:
    """The vault's folder and its manifest. Get one from ``opened``."""

    def __init__(self, root: str, db: sqlite3.Connection) -> None:
        self.root = root
        self.db = db

    def file(self, path: str) -> str:
        """Return where a vault path lies on disk."""
        return os.path.join(self.root, *path.split("/"))

    def known(self, path: str) -> tuple[str, set[str]]:
        """Return the accounted text of a file, and the digests that it may have."""
        row = self.db.execute("SELECT base, digest, next FROM files WHERE path = ?", (path,))
        base, *digests = row.fetchone() or ("",)
        return base or "", set(digests)

    def account(self, path: str, base: str, data: bytes, owner: str = "", seen: str = "") -> None:
        """Note that the log explains the file's present bytes, ``data``."""
        self.db.execute(
            "INSERT INTO files VALUES (?1, ?2, ?3, ?4, NULL, ?5, 0) ON CONFLICT DO UPDATE SET"
            " owner = iif(?2 = '', owner, ?2), base = ?3, digest = ?4, next = NULL, stamp = ?5,"
            " blocked = 0",
            (path, owner, base, digest(data), seen),
        )

    def put(self, owner: str, files: dict[str, bytes]) -> set[str]:
        """Bring files to these contents. Return the paths that a person's edit held back."""
        blocked, writes = set(), []
        self.db.execute("BEGIN")
        for path, wanted in files.items():
            present = disk.read(self.file(path))
            base, digests = self.known(path) if present is not None else ("", set())
            text = wanted.decode(errors="replace") if path.endswith(".md") else ""
            if present is None or present == wanted:
                data = wanted
            elif digest(present) in digests:
                data = _merge(present, base, text) if text and base else wanted
            else:
                blocked.add(path)
                self._intend(path, owner, "blocked", 1)
                continue
            if data == present:
                self.account(path, text, data, owner)
            else:
                self._intend(path, owner, "next", digest(data))
                writes.append((path, text, data, present))
        self.db.execute("COMMIT")  # Before the writes, so that a kill cannot pass for an edit.
        self.db.execute("BEGIN")
        for path, text, data, present in writes:
            if present is not None and disk.read(self.file(path)) != present:
                blocked.add(path)
                continue
            disk.write(self.file(path), data, mode=0o644)
            self.account(path, text, data, owner)
        self.db.execute("COMMIT")
        return blocked

    def _intend(self, path: str, owner: str, column: str, value: str | int) -> None:
        self.db.execute(
            f"INSERT INTO files(path, owner, {column}) VALUES (?1, ?2, ?3)"
            f" ON CONFLICT DO UPDATE SET {column} = ?3",
            (path, owner, value),
        )

    def remove(self, path: str, *, trash: bool) -> None:
        """Take a file out of the vault. One with an edit that the log lacks stays."""
        file = self.file(path)
        if (present := disk.read(file)) is not None:
            if digest(present) not in self.known(path)[1]:
                self._intend(path, "", "blocked", 1)
                return
            if trash:
                stem, extension = os.path.splitext(os.path.basename(path))
                folder = os.path.join(self.root, TRASH)
                os.makedirs(folder, exist_ok=True)
                if os.path.exists(os.path.join(folder, stem + REMOVED + extension)):
                    stem += f"-{make_id(digest(present))[:6]}"
                os.replace(file, os.path.join(folder, stem + REMOVED + extension))
            else:
                os.unlink(file)
            for depth in range(path.count("/"), 0, -1):
                with suppress(OSError):
                    os.rmdir(self.file("/".join(path.split("/")[:depth])))
        self.db.execute("DELETE FROM files WHERE path = ?", (path,))

    def owned(self, owner: str) -> list[str]:
        """Return the paths that a view has written."""
        return [
            row[0] for row in self.db.execute("SELECT path FROM files WHERE owner = ?", (owner,))
        ]


def _merge(present: bytes, base: str, wanted: str) -> bytes:
    """Change only the parts that the log changed, so that the rest keeps its exact bytes."""

    def parts(text: str) -> tuple[str, str, str | None, str]:
        before, zone, after = zones.split(text)
        return (*split_front_matter(before), zone, after)

    mine, old, new = parts(present.decode(errors="surrogateescape")), parts(base), parts(wanted)
    if old == new:
        return present
    head, body, after = ((mine[i] if old[i] == new[i] else new[i]) or "" for i in (0, 1, 3))
    return zones.join(head + body, new[2], after).encode(errors="surrogateescape")


def manifest_path(home: Home) -> str:
    """Return the manifest's file. Each vault folder has its own."""
    name = make_id(
        os.path.relpath(home.vault, home.path) if home.vault.startswith(home.path) else home.vault
    )
    return home.state("manifests", f"{name}.db")


@contextmanager
def opened(home: Home, wait: float = 600) -> Iterator[Mirror]:
    """Hold the vault against evlog's other writers."""
    path = manifest_path(home)
    with home.lock("mirror", wait):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        db = view.connect(path, create=True)
        try:
            try:
                db.executescript(_SCHEMA)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.OperationalError):
                    raise
                db.close()
                os.unlink(path)  # Without it every file counts as edited, which loses nothing.
                db = view.connect(path, create=True)
                db.executescript(_SCHEMA)
            yield Mirror(home.vault, db)
        finally:
            db.close()
