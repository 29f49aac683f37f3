"""The runner: feeds the log to projectors, committing each one's state with its cursor.

A view is rebuilt when its projector's version or the log's generation has changed, or when its
file is missing or damaged. A record that makes a projector raise is set aside; a failing disk
stops the run without advancing. One view's failure never holds back another.
"""

import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import replace

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Batch, Log
from evlog.eventlog.record import Entry
from evlog.eventlog.storage import spool
from evlog.projections.runtime import view
from evlog.projections.runtime.feed import Feed, Step, parts

if TYPE_CHECKING:
    from evlog.projections.runtime.parallel import Helpers, Job

Progress = Callable[[int, int], None]  # Bytes done, bytes in all.

LONG_RUN = 2_000_000  # Bytes of log. For less, starting helper processes gains nothing.
_MOST_HELPERS = 3
# A batch is applied while the next is prepared, so even a run of middling length has several.
_BYTES_A_RECORD, _LEAST_BATCHES = 600, 10
_LARGEST_BATCH = 100_000  # Records.
_SCHEMA = """
CREATE TABLE progress(cursor INTEGER NOT NULL);
INSERT INTO progress VALUES (0);
CREATE TABLE set_aside(cursor INTEGER PRIMARY KEY, error TEXT NOT NULL);
"""


class Projector:
    """Builds one view. Give it a name and a schema, and override ``apply``.

    It must be pure: no clock, network, model or other view, and no appending. Raise ``version``
    whenever its results would differ, and the view is rebuilt.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    schema: ClassVar[str] = ""
    # Records, which a long session may exceed. A batch rewrites most pages of every index.
    batch_size: ClassVar[int] = 20_000
    lags: ClassVar[bool] = False  # If set, readers may see the view before it has caught up.
    optional = False  # If set, its failure is reported to `doctor` and not raised.
    helpers: "Helpers | None" = None  # In a long run, `publish` may give them pure work.

    def __init__(self, home: Home) -> None:
        self.home = home

    @staticmethod
    def prepare(feed: Feed) -> None:
        """Put into the memo what the batch alone decides. A long run has helpers call it."""

    def apply(self, db: sqlite3.Connection, entry: Entry) -> None:
        """Change the view for one record. The runner commits."""
        raise NotImplementedError

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        """Change the view for consecutive records."""
        for entry in entries:
            self.apply(db, entry)

    def publish(self, db: sqlite3.Connection, rebuilt: bool) -> None:
        """Bring files into line with the committed state. It must be safe to repeat."""


class _Run:
    """One projector with its locked, open view."""

    def __init__(self, projector: Projector, generation: str, head: int, rebuild: bool) -> None:
        self.projector = projector
        self.folder = view.folder(projector.home, projector.name)
        self.prefix = view.file_prefix(generation, projector.version)
        self.live = view.current(projector.home, projector.name)
        drafts = [os.path.join(self.folder, name) for name in disk.names(self.folder)]
        # A rebuild that was killed goes on from where it stopped.
        for path in [] if rebuild else [self.live, *drafts]:
            if os.path.basename(path).startswith(self.prefix) and path.endswith(".db"):
                with suppress(sqlite3.DatabaseError):
                    self._open(path, create=False)
                    if self.cursor <= head:
                        return
        self.start_again()

    def _open(self, path: str, *, create: bool) -> None:
        self.path, self.db = path, view.connect(path, create=create)
        self.db.execute("PRAGMA busy_timeout = 30000")
        if create:
            self.db.execute("PRAGMA page_size = 8192")
            self.db.execute("PRAGMA journal_mode = WAL")
            self.db.executescript(f"BEGIN; {_SCHEMA} {self.projector.schema}; COMMIT;")
        self.db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -24000;")
        self.db.executescript("PRAGMA wal_autocheckpoint = 8000; PRAGMA temp_store = MEMORY;")
        self.cursor = view.cursor_of(self.db)

    def start_again(self) -> None:
        disk.make_folder(self.folder)
        self._sweep(self.live)
        self._open(os.path.join(self.folder, f"{self.prefix}{os.urandom(4).hex()}.db"), create=True)
        if self.projector.lags:
            self._point()

    def take(self, batch: Batch, feed: Feed) -> None:
        entries = [entry for entry in batch.entries if entry.cursor >= self.cursor]
        damaged = {c: "the checksum does not match" for c in batch.damaged if c >= self.cursor}
        self._apply(entries, damaged, batch.end, feed)
        self.db.execute("PRAGMA shrink_memory")  # So that one view at a time holds a cache.

    def _apply(self, entries: list[Entry], aside: dict[int, str], end: int, feed: Feed) -> None:
        """Commit the entries up to ``end``. If one raises, find it by halving and set it aside."""
        try:
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                if entries:
                    self.projector.apply_batch(self.db, entries, feed)
                self.db.executemany("INSERT OR IGNORE INTO set_aside VALUES (?, ?)", aside.items())
                self.db.execute("UPDATE progress SET cursor = ?", (end,))
        except Exception as error:
            if not entries or _stops_the_run(error):
                raise
            if half := len(entries) // 2:
                self._apply(entries[:half], aside, entries[half].cursor, feed)
                self._apply(entries[half:], {}, end, feed)
            else:
                reason = f"{type(error).__name__}: {error}"[:300].encode(errors="replace").decode()
                self._apply([], aside | {entries[0].cursor: reason}, end, feed)
        self.cursor = end

    def finish(self, helpers: "Helpers | None") -> None:
        rebuilt = self.path != self.live
        self.projector.helpers = helpers
        self.projector.publish(self.db, rebuilt)
        if rebuilt:
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._point()
        self._sweep(self.path)

    def _point(self) -> None:
        disk.write(os.path.join(self.folder, "CURRENT"), os.path.basename(self.path).encode())
        self.live = self.path

    def _sweep(self, keep: str) -> None:
        for name in disk.names(self.folder):
            if name != "CURRENT" and not (keep and name.startswith(os.path.basename(keep))):
                with suppress(OSError):  # Windows keeps a file that a reader has open.
                    os.unlink(os.path.join(self.folder, name))


def _stops_the_run(error: Exception) -> bool:
    """Say whether the machine or the store is at fault, so that no record may be set aside."""
    if isinstance(error, (OSError, MemoryError, EvlogError)):
        return True
    code = getattr(error, "sqlite_errorname", "")
    kinds = ("FULL", "IOERR", "BUSY", "READONLY", "CANTOPEN", "NOMEM", "CORRUPT", "NOTADB")
    return code.startswith(tuple(f"SQLITE_{kind}" for kind in kinds))


def update(
    log: Log,
    projectors: Iterable[Projector],
    *,
    rebuild: bool = False,
    wait: float = 3600.0,
    progress: Progress | None = None,
) -> None:
    """Catch the views up with the log and the spool; with ``rebuild``, from cursor 0."""
    spool.drain(log)
    todo = sorted(projectors, key=lambda projector: projector.name)  # One order for all locks.
    optional = {projector.name for projector in todo if projector.optional}
    failures: dict[str, Exception] = {}
    for _ in range(5):
        todo = _pass(log, todo, rebuild, wait, progress, failures)
        if not todo:
            break
    else:
        raise EvlogError("the log or a view keeps changing underneath; run `evlog verify`")
    for name in sorted(optional & failures.keys()):
        log.home.report(f"view {name}", failures.pop(name))
    for name, error in failures.items():
        if isinstance(error, EvlogError):
            raise error
        raise EvlogError(
            f"the {name} view stopped ({type(error).__name__}: {error}); "
            f"mend that and run `evlog update {name}`"
        ) from error


def _read(log: Log, cursor: int, size: int) -> Batch:
    """Read a batch that ends between two sessions, if one can.

    A session is derived whole for each batch that adds to it, so many small ones would cost the
    square of its length.
    """
    while True:
        batch = log.batch(cursor, size)
        entries = batch.entries
        session = entries[-1].record.session if entries else ""
        if not session or batch.end >= batch.head:
            return batch
        for count in range(len(entries) - 1, 0, -1):
            if entries[count - 1].record.session != session:
                return replace(batch, entries=entries[:count], end=entries[count].cursor)
        if size >= _LARGEST_BATCH:
            return batch
        size = min(size * 2, _LARGEST_BATCH)


def _helpers(steps: list[Step], stack: ExitStack) -> "Helpers | None":
    """Start a helper for each spare core, unless there is nothing to prepare."""
    count = min((os.cpu_count() or 1) - 1, _MOST_HELPERS)
    if not (count and steps):
        return None
    from evlog.projections.runtime.parallel import Helpers

    return stack.enter_context(closing(Helpers(count, partial(Feed(None, []).prepared, steps))))


def _steps(runs: list[_Run]) -> list[Step]:
    steps = dict.fromkeys(run.projector.prepare for run in runs)
    return [step for step in steps if step is not Projector.prepare]


def _batches(
    log: Log, runs: list[_Run], cursor: int, head: int, helpers: "Helpers | None"
) -> Iterator[tuple[Batch, Feed]]:
    """Yield the batches from a cursor on. Any helpers prepare the next one meanwhile."""
    size = min((run.projector.batch_size for run in runs), default=1)
    if helpers:
        size = min(size, (head - cursor) // _BYTES_A_RECORD // _LEAST_BATCHES + 1)
    ahead: deque[tuple[Batch, list[Job]]] = deque()
    while runs and (ahead or cursor < head):
        while cursor < head and len(ahead) < (2 if helpers else 1):
            batch = _read(log, cursor, size)
            works = (partial(part.prepared, _steps(runs)) for part in parts(batch.entries))
            ahead.append((batch, list(map(helpers.start, works)) if helpers else []))
            cursor = batch.end if batch.end > cursor else head
        batch, jobs = ahead.popleft()
        feed = Feed(log, batch.entries)
        while helpers and jobs:
            feed.memo |= helpers.result(jobs.pop(0))
        yield batch, feed
        feed.clear()


def _pass(
    log: Log,
    projectors: list[Projector],
    rebuild: bool,
    wait: float,
    progress: Progress | None,
    failures: dict[str, Exception],
) -> list[Projector]:
    """Run the projectors side by side over one reading of the log. Return those to run again."""
    again: list[Projector] = []
    runs: list[_Run] = []

    def attempt(run: _Run, step: Callable[..., None], *arguments: Any) -> None:
        try:
            step(*arguments)
        except Exception as error:
            runs.remove(run)
            if getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            ):
                run.db.close()
                disk.remove(run.path)
                again.append(run.projector)
            else:
                failures[run.projector.name] = error

    with ExitStack() as stack:
        locks = {p: stack.enter_context(log.home.lock(f"view-{p.name}", wait)) for p in projectors}
        start = log.batch(0, 0)
        for projector in projectors:
            try:
                runs.append(_Run(projector, start.generation, start.head, rebuild))
                stack.callback(runs[-1].db.close)
            except Exception as error:
                failures[projector.name] = error
        first = min((run.cursor for run in runs), default=0)
        helpers = _helpers(_steps(runs), stack) if start.head - first > LONG_RUN else None
        for batch, feed in _batches(log, runs, first, start.head, helpers):
            if batch.generation != start.generation:
                return projectors
            for run in [run for run in runs if run.cursor < batch.end]:
                attempt(run, run.take, batch, feed)
            if progress:
                progress(min(batch.end, start.head) - first, start.head - first)
        for run in sorted(runs, key=lambda run: run.projector.lags):
            if helpers and run.projector.lags:  # It may publish for hours.
                helpers.close()
                helpers = None
            attempt(run, run.finish, helpers)
            run.db.close()
            locks[run.projector].release()
    return again
