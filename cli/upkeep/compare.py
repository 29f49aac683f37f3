"""Comparing each view with a fresh replay, which is made in a scratch folder and writes no file."""

import copy
import os
import sqlite3
from contextlib import closing, suppress

from msgspec import Struct

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Batch, Log
from evlog.projections.memory import fingerprint
from evlog.projections.memory.ledger import Ledger
from evlog.projections.runtime import registry, runner, view
from evlog.projections.summary.projector import Summary
from evlog.projections.text import note_file
from evlog.projections.vault import folders
from evlog.projections.vault.pages import Pages


class Verdict(Struct, frozen=True):
    """``state`` is equal, differs, or unbuilt: missing or out of date until its next use."""

    state: str
    parts: tuple[str, ...] = ()  # The tables and files that differ.


class _Snapshot(Struct, frozen=True):
    cursor: int
    tables: dict[str, int]
    blocks: dict[str, int]  # The hash of each file's generated block.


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
    names = disk.names(log.home.views)
    return max((view.reached(log.home, name, generation) for name in names), default=0)


def compare(log: Log, progress: runner.Progress | None = None) -> dict[str, Verdict]:
    """Return a verdict on every view but ``vectors``, each at its own cursor."""
    home, generation = log.home, log.generation
    verdicts: dict[str, Verdict] = {}
    live: dict[runner.Projector, _Snapshot] = {}
    for projector in registry.prompt_views(home):
        with home.lock(f"view-{projector.name}", 3600):
            path = view.current(home, projector.name)
            verdicts[projector.name] = Verdict("unbuilt")
            if os.path.basename(path).startswith(view.file_prefix(generation, projector.version)):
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
                copies = [_without_files(projector, scratch) for projector in group]
                runner.update(_Until(scratch, cursor), copies, progress=progress)
                for projector in group:
                    verdicts[projector.name] = _judge(projector, live[projector], scratch)
        finally:
            disk.remove_tree(scratch.path)
    if log.generation != generation:
        raise EvlogError("the log was rewritten meanwhile; run `evlog verify` again")
    return verdicts


def _without_files(projector: runner.Projector, scratch: Home) -> runner.Projector:
    twin = copy.copy(projector)
    twin.home = scratch
    twin.publish = lambda db, rebuilt: None  # type: ignore[method-assign]
    return twin


def _snapshot(projector: runner.Projector, path: str) -> _Snapshot:
    with closing(view.connect(path)) as db:
        if not fingerprint.is_intact(db):
            raise ValueError(path)
        files: list[str] = []
        if isinstance(projector, Summary):
            files = list(projector.blocks(db))
        elif isinstance(projector, Pages):
            rows = db.execute("SELECT path FROM pages WHERE NOT dirty AND path LIKE '%.md'")
            files = [folders.file_in(projector.home.vault, path) for (path,) in rows]
        hashes = {}
        for file in files:
            with suppress(OSError):
                if (block := note_file.read(disk.read(file) or b"").block) is not None:
                    hashes[file] = hash(block)
        return _Snapshot(view.cursor_of(db), _tables(projector, db), hashes)


def _judge(projector: runner.Projector, live: _Snapshot, scratch: Home) -> Verdict:
    """Of a file, only the generated block is judged: any other difference is a person's edit."""
    with closing(view.connect(view.current(scratch, projector.name))) as db:
        tables = _tables(projector, db)
        wanted = projector.blocks(db) if isinstance(projector, Summary | Pages) else {}
    names = sorted({*tables, *live.tables})
    parts = [name for name in names if tables.get(name) != live.tables.get(name)]
    parts += [file for file, found in live.blocks.items() if hash(wanted.get(file)) != found]
    return Verdict("differs" if parts else "equal", tuple(parts))


def _tables(projector: runner.Projector, db: sqlite3.Connection) -> dict[str, int]:
    return fingerprint.of_tables(db, is_ledger=isinstance(projector, Ledger))
