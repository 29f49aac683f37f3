"""Comparing each view with a fresh replay, which is made in a scratch folder and writes no file."""

import copy
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

from msgspec import Struct

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Batch, Log
from evlog.projections.memory.ledger import Ledger
from evlog.projections.runtime import registry, runner, view
from evlog.projections.summary.projector import Summary
from evlog.projections.text import markers
from evlog.projections.vault.pages import Pages

# A ledger's row numbers, caches and emptied counters depend on how its records were batched.
_NUMBERS = ("n", "shelf")
_CACHES = ("pages", "days", "sqlite_", "postings_")
_COUNTERS = ("projects", "shelves")


class Verdict(Struct, frozen=True):
    """``state`` is equal, differs, or unbuilt: missing or out of date, which the next use mends."""

    state: str
    parts: tuple[str, ...] = ()  # The tables and files that differ.


class _Snapshot(Struct, frozen=True):
    cursor: int
    tables: dict[str, int]
    zones: dict[str, int]


class _Until(Log):
    """The log as it was when its head stood at ``end``."""

    def __init__(self, home: Home, end: int) -> None:
        super().__init__(home)
        self.end = end

    def batch(self, cursor: int, limit: int = 5000) -> Batch:
        whole = super().batch(cursor, limit)
        entries = [entry for entry in whole.entries if entry.cursor < self.end]
        return Batch(entries, whole.damaged, min(whole.end, self.end), self.end, whole.generation)


def reached(log: Log, generation: str = "") -> int:
    """Return the furthest cursor that a view has applied, of that generation or of any."""
    cursors = [0]
    for name in disk.names(log.home.views):
        ours = os.path.basename(view.current(log.home, name)).startswith(generation)
        if ours and (db := view.open_view(log.home, name)):
            with closing(db):
                cursors.append(view.cursor_of(db))
    return max(cursors)


def compare(log: Log, progress: runner.Progress | None = None) -> dict[str, Verdict]:
    """Return a verdict on every view but ``vectors``, each at its own cursor."""
    home, generation = log.home, log.generation
    verdicts: dict[str, Verdict] = {}
    live: dict[runner.Projector, _Snapshot] = {}
    for projector in registry.prompt_views(home):
        with home.lock(f"view-{projector.name}", 3600):
            path = view.current(home, projector.name)
            verdicts[projector.name] = Verdict("unbuilt")
            if os.path.basename(path).startswith(f"{generation}-v{projector.version}-"):
                try:
                    live[projector] = _snapshot(projector, path)
                except (sqlite3.DatabaseError, ValueError):
                    verdicts[projector.name] = Verdict("differs", ("its file is damaged",))

    scratch = Home(home.state("scratch", "verify"))
    scratch.log = home.log
    with home.lock("verify", 3600):
        disk.remove_tree(scratch.path)
        try:
            for cursor in sorted({snapshot.cursor for snapshot in live.values()}):
                group = [projector for projector in live if live[projector].cursor == cursor]
                mute = [_muted(projector, scratch) for projector in group]
                runner.update(_Until(scratch, cursor), mute, progress=progress)
                for projector in group:
                    verdicts[projector.name] = _judge(projector, live[projector], scratch)
        finally:
            disk.remove_tree(scratch.path)
    if log.generation != generation:
        raise EvlogError("the log was rewritten meanwhile; run `evlog verify` again")
    return verdicts


def _muted(projector: runner.Projector, scratch: Home) -> runner.Projector:
    twin = copy.copy(projector)
    twin.home = scratch
    twin.publish = lambda db, rebuilt: None  # type: ignore[method-assign]
    return twin


def _snapshot(projector: runner.Projector, path: str) -> _Snapshot:
    with closing(view.connect(path)) as db:
        if db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise ValueError(path)
        files: list[str] = list(projector.blocks(db)) if isinstance(projector, Summary) else []
        if isinstance(projector, Pages):
            rows = db.execute("SELECT path FROM pages WHERE NOT dirty AND path LIKE '%.md'")
            files = [os.path.join(projector.home.vault, path) for (path,) in rows]
        found = {}
        for file in files:
            with suppress(OSError):
                if (zone := _zone(disk.read(file))) is not None:
                    found[file] = hash(zone)
        return _Snapshot(view.cursor_of(db), _tables(projector, db), found)


def _judge(projector: runner.Projector, live: _Snapshot, scratch: Home) -> Verdict:
    """Of a file, only the generated zone is judged: any other difference is a person's edit."""
    with closing(view.connect(view.current(scratch, projector.name))) as db:
        tables = _tables(projector, db)
        wanted: dict[str, str | None] = {}
        if isinstance(projector, Summary):
            wanted.update(projector.blocks(db))
        elif isinstance(projector, Pages):
            for path, source in db.execute("SELECT path, source FROM pages").fetchall():
                if (file := os.path.join(projector.home.vault, path)) in live.zones:
                    page = projector.render(db, path, source)
                    wanted[file] = _zone(page.data if page else None)
    parts = [
        name
        for name in sorted({*tables, *live.tables})
        if tables.get(name) != live.tables.get(name)
    ]
    parts += [file for file, zone in live.zones.items() if hash(wanted.get(file)) != zone]
    return Verdict("differs" if parts else "equal", tuple(parts))


def _zone(data: bytes | None) -> str | None:
    return markers.split((data or b"").decode(errors="replace").replace("\r\n", "\n"))[1]


def _tables(projector: runner.Projector, db: sqlite3.Connection) -> dict[str, int]:
    """Return a fingerprint of each table that is the same in whatever order its rows lie."""
    ledger, found = isinstance(projector, Ledger), {}
    db.text_factory = bytes
    listed = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    virtual = tuple(f"{name.decode()}_" for name, sql in listed if b"VIRTUAL" in sql.upper())
    for name in (row[0].decode() for row in listed):
        if name.startswith(virtual) or (ledger and name.startswith(_CACHES)):
            continue
        if ledger and name == "postings":
            db.execute("CREATE VIRTUAL TABLE temp.posted USING fts5vocab(main, postings, row)")
            found[name] = _sum(db.execute("SELECT * FROM posted WHERE term NOT LIKE '§%'"))
            continue
        rows = db.execute(
            f'SELECT * FROM "{name}"' + " WHERE size" * (ledger and name in _COUNTERS)
        )
        kept = [
            i
            for i, (column, *_) in enumerate(rows.description)
            if not (ledger and column in _NUMBERS)
        ]
        found[name] = _sum([row[i] for i in kept] for row in rows)
    db.text_factory = str
    return found


def _sum(rows: Iterable[Iterable[object]]) -> int:
    return sum(hash(repr(row)) for row in rows)
