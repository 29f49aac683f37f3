"""The edits that one scan has found. Their events reach the log before the manifest admits them.

So a kill in between shows the same edit again, and it is then found to be in the log already.
"""

import os
import sqlite3

from msgspec import Struct

from evlog.eventlog import clock, disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.vault_edits.note_history import FormerPlaces
from evlog.projections.graph import browsing
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import marks
from evlog.projections.vault import layout
from evlog.projections.vault.manifest import FileRow, Manifest, Page, settled, stamp

TAKEN_ANYWAY = "; its text was taken in all the same"  # Ends a problem that lies in a file's text.
_BATCH_FILES = 500
_BATCH_BYTES = 8 << 20


class File(Struct, frozen=True):
    """A file as it was read, with its status from just before."""

    path: str
    data: bytes
    status: os.stat_result


def went_back(status: os.stat_result, row: FileRow) -> bool:
    """Say whether a file was copied in with a time from before the one that it replaced."""
    copied = status.st_mtime_ns != status.st_ctime_ns
    return copied and status.st_mtime_ns < row.modified


class Edits:
    """The graph as it stood at the start, and what is yet to be appended and accounted for."""

    def __init__(self, log: Log, graph: sqlite3.Connection, manifest: Manifest) -> None:
        self.log, self.graph, self.manifest = log, graph, manifest
        self.recorder = Recorder(log.home)  # Whoever runs this process, the edit is the user's.
        self.no_manifest = manifest.fact("scanned") is None  # It is new, or was lost.
        self.folder_replaced = False  # By a copy, such as a backup.
        self.former_places = FormerPlaces(log, graph)
        self.report: dict[tuple[str, str], None] = {}  # Each path, with what happened to it.
        self.cursor = 0  # A view that has reached it shows every edit so far.
        self._records: list[Record] = []
        self._rewrites: list[tuple[File, bytes]] = []
        self._accounts: list[tuple[File, Page, bool, str]] = []
        self._marked: dict[str, int] = {}
        self._size = 0

    @property
    def files_may_be_old(self) -> bool:
        """Whether any file may be an old copy, and not an edit of what the manifest has."""
        return self.no_manifest or self.folder_replaced

    def may_be_old(self, file: File, row: FileRow) -> bool:
        """Say whether this file may be an old copy."""
        return self.files_may_be_old or went_back(file.status, row)

    def add(self, path: str, what: str, *records: Record) -> None:
        """Queue the records that an edit stands for."""
        self._records += records
        self._size += sum(len(record.body) for record in records)
        self.report[path, what] = None

    def mark(self, path: str, what: str, memory: Memory, event: events.Mark) -> Record:
        """Queue something said of a memory, dated after all that was said of it before."""
        time = self._marked[memory.id] = clock.after(self._marked.get(memory.id, memory.marked))
        record = self.recorder.record(
            event,
            project=memory.project,
            session=memory.session,
            namespace=memory.namespace,
            time=time,
        )
        self.add(path, what, record)
        return record

    def bring_back(self, path: str, memory: Memory) -> Memory:
        """Undo the deletion of a note whose file is back. What `evlog forget` hid stays hidden."""
        if memory.shown or self.files_may_be_old:
            return memory
        said = marks.in_force(browsing.marks_on(self.graph, memory.id))
        forgets = [record for record in said if record.type == events.MemoryForgotten.TAG]
        if not forgets or not all(record.data.get("seen") for record in forgets):
            return memory
        if memory.id not in self._marked:
            for record in forgets:
                self.mark(path, "restored", memory, events.MarkUndone(memory.id, mark=record.id))
        return memory.with_standing(hidden="")

    def close_task(self, path: str, memory: Memory, done: bool) -> None:
        """Close or reopen a memory, unless it is so already."""
        already = memory.own_status != "active" if done else memory.status != "done"
        if memory.shown and not already:
            what = f"{'closed' if done else 'reopened'} “{memory.title}”"
            self.mark(path, what, memory, events.TaskClosed(memory.id, done=done))

    def rewrite(self, file: File, data: bytes) -> File:
        """Change a file once the log has its text. Return it as it will be."""
        self._rewrites.append((file, data))
        return File(file.path, data, file.status)

    def account(self, file: File, page: Page, *, render: bool = True, problem: str = "") -> None:
        """Admit a file as ``page``. With ``render``, its view will bring it into line."""
        problem = problem and problem + TAKEN_ANYWAY
        self._report_problem(file.path, problem)
        self._accounts.append((file, page, render, problem))
        self._size += len(file.data)
        if len(self._accounts) >= _BATCH_FILES or self._size >= _BATCH_BYTES:
            self.flush()

    def leave(self, path: str, status: os.stat_result, problem: str) -> None:
        """Pass over a file until it changes again. Nothing will write over it."""
        self._report_problem(path, problem)
        self.manifest.update(path, stamp=stamp(status), blocked=0, problem=problem)

    def _report_problem(self, path: str, problem: str) -> None:
        if problem and problem != self.manifest.row(path).problem:
            self.log.home.report("vault", f"{path}: {problem}")
            self.report[path, problem] = None

    def flush(self) -> None:
        """Append what is queued, and only then account for its files."""
        self.log.append(self._records)
        self.cursor = max(self.log.head(), 1)
        for file, data in self._rewrites:
            if disk.read(self.manifest.file(file.path)) == file.data:
                disk.rewrite(self.manifest.file(file.path), data)
        rewritten = {file.path for file, _ in self._rewrites}
        for file, page, render, problem in self._accounts:
            seen = "" if file.path in rewritten else settled(file.status)
            redo = {"owner": layout.owner_of(file.path), "redo": self.cursor} if render else {}
            self.manifest.account(file.path, page, file.data, problem=problem, stamp=seen, **redo)
        self.manifest.commit()
        self.manifest.begin()
        self._records, self._rewrites, self._accounts, self._size = [], [], [], 0
