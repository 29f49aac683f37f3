"""One sitting of the reactor: events reach the log before the manifest admits their files.

So a kill in between shows the same edit again, and it is then found to be in the log already.
"""

import os
import sqlite3
from typing import Any

from msgspec import Struct

from evlog.eventlog import disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.projections.memory.model import Memory
from evlog.projections.vault import layout, manifest
from evlog.projections.vault.manifest import Manifest, Page

_BATCH_FILES = 500
_BATCH_BYTES = 8 << 20


class File(Struct, frozen=True):
    """A file as it was read, with its status from just before."""

    path: str
    data: bytes
    status: os.stat_result


class Intake:
    """The graph as it stood at the start, and what is yet to be appended and accounted for."""

    def __init__(self, log: Log, db: sqlite3.Connection, files: Manifest) -> None:
        self.log, self.db, self.files = log, db, files
        self.recorder = Recorder(log.home)  # Whoever runs this process, the edit is the user's.
        self.adopting = files.fact("scanned") is None  # The manifest is new, or was lost.
        self.told: dict[tuple[str, str], None] = {}
        self.cursor = 0  # A view that has reached it shows every edit so far.
        self._records: list[Record] = []
        self._rewrites: list[tuple[File, bytes]] = []
        self._accounts: list[tuple[File, Page, bool, str]] = []
        self._size = 0

    def add(self, path: str, what: str, *records: Record) -> None:
        """Queue the records that an edit stands for."""
        self._records += records
        self._size += sum(len(record.body) for record in records)
        self.told[path, what] = None

    def mark(self, path: str, what: str, memory: Memory, event: events.Mark) -> Record:
        """Queue something said of a memory, in that memory's own project and namespace."""
        where: dict[str, Any] = {"project": memory.project, "session": memory.session}
        record = self.recorder.record(event, namespace=memory.namespace, **where)
        self.add(path, what, record)
        return record

    def close_task(self, path: str, memory: Memory, done: bool) -> None:
        """Close or reopen a task, unless it is so already."""
        if memory.type == "task" and memory.shown and done != (memory.own_status == "done"):
            what = f"{'closed' if done else 'reopened'} “{memory.title}”"
            self.mark(path, what, memory, events.TaskClosed(memory.id, done=done))

    def rewrite(self, file: File, data: bytes) -> File:
        """Change a file once the log has its text. Return it as it will be."""
        self._rewrites.append((file, data))
        return File(file.path, data, file.status)

    def account(self, file: File, page: Page, *, render: bool = True, problem: str = "") -> None:
        """Admit a file as ``page``. With ``render``, its view will bring it into line."""
        self._report(file.path, problem)
        self._accounts.append((file, page, render, problem))
        self._size += len(file.data)
        if len(self._accounts) >= _BATCH_FILES or self._size >= _BATCH_BYTES:
            self.flush()

    def leave(self, path: str, status: os.stat_result, problem: str) -> None:
        """Pass over a file until it changes again. Nothing will write over it."""
        self._report(path, problem)
        self.files.note(path, stamp=manifest.stamp(status), blocked=0, problem=problem)

    def _report(self, path: str, problem: str) -> None:
        if problem and problem != self.files.row(path).problem:
            self.log.home.report("vault", f"{path}: {problem}")
            self.told[path, problem] = None

    def flush(self) -> None:
        """Append what is queued, and only then account for its files."""
        self.log.append(self._records)
        self.cursor = max(self.log.head(), 1)
        raced = set()
        for file, data in self._rewrites:
            if disk.read(self.files.file(file.path)) == file.data:
                disk.rewrite(self.files.file(file.path), data)
            else:
                raced.add(file.path)
        for file, page, render, problem in self._accounts:
            owner = {"owner": layout.owner_of(file.path), "redo": self.cursor} if render else {}
            stamp = "" if file.path in raced else manifest.settled(file.status)
            self.files.account(file.path, page, file.data, stamp=stamp, problem=problem, **owner)
        self.files.db.execute("COMMIT")
        self.files.db.execute("BEGIN")
        self._records, self._rewrites, self._accounts, self._size = [], [], [], 0
