"""The log: records in LMDB, in arrival order, each under its logical byte offset.

Every access takes one outer file lock, opens LMDB, works and closes it again. So LMDB's own
locking is off, and with it go its traps: an opener that dies, stale readers, semaphores that do
not recover, and racing resizes. The lock dies with its process, and every wait has a deadline.

Data is never replaced in place. A rewrite builds a new *generation* folder and then moves the
``CURRENT`` pointer, which writers read under the same lock.
"""

import os
from _thread import allocate_lock
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import lmdb
import msgspec

from evlog.eventlog import disk
from evlog.eventlog.errors import BusyError, DamagedError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.record import Entry, Record, erased, pack, unpack
from evlog.eventlog.storage.generation import REMEDY, Generation, cursor_of, is_barred, key_of

__all__ = ["Batch", "Log", "is_barred"]

_one_environment = allocate_lock()  # LMDB allows one open environment per process.


class Batch(msgspec.Struct, frozen=True):
    """Consecutive records, the cursors among them that failed their checksum, and what follows."""

    entries: list[Entry]
    damaged: list[int]
    end: int
    head: int
    generation: str


class Log:
    """The log of one home. It holds nothing open, so any thread or process may share it."""

    def __init__(self, home: Home, wait: float = 30.0) -> None:
        self.home = home
        self.wait = wait
        self.pointer = os.path.join(home.log, "CURRENT")
        self.damaged = os.path.join(home.log, "damaged")
        self.purging = os.path.join(home.log, "purging")  # Stands while copies are being deleted.

    @property
    def generation(self) -> str:
        """The current generation's name: it changes when history is rewritten. Empty if new."""
        if name := (disk.read(self.pointer) or b"").decode(errors="replace").strip():
            return name
        if self.generations():
            raise DamagedError(f"{self.pointer} is missing or empty; {REMEDY}")
        return ""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the log against every other reader and writer."""
        self.home.create()
        if not _one_environment.acquire(timeout=self.wait):
            raise BusyError("another thread is holding the log; try again")
        try:
            with disk.Lock(os.path.join(self.home.log, "lock"), self.wait):
                yield
        except lmdb.Error as error:
            if isinstance(error, (lmdb.DiskError, lmdb.MemoryError)) or type(error) is lmdb.Error:
                raise EvlogError(
                    f"the log cannot be used ({error}); check free space and permissions"
                ) from None
            raise DamagedError(f"the log is damaged ({error}); {REMEDY}") from None
        finally:
            _one_environment.release()

    @contextmanager
    def opened(self, *, write: bool = False) -> Iterator[Generation]:
        """Hold the log and open its current generation, which is made if this is the first use."""
        with self.locked():
            first = os.path.join(self.home.log, "first")
            if not os.path.exists(self.pointer) and not self.generation:
                if os.path.isdir(self.home.views):
                    lost = "it was gone, so a new one begins; `evlog restore` or `sync` refills it"
                    self.home.report("log", lost)
                # Built under a name that is never taken for history, in case we are killed.
                disk.remove_tree(first)
                Generation(first, create=True).close()
                disk.write(self.pointer, new_generation_name().encode(), durable=True)
            path = os.path.join(self.home.log, self.generation)
            if not os.path.exists(path) and os.path.exists(first):
                os.rename(first, path)
                disk.flush(self.home.log)
            with closing(Generation(path, write=write)) as generation:
                yield generation

    def append(self, records: Iterable[Record]) -> list[Entry]:
        """Add records durably, all or none. One whose id is known is skipped; return the rest."""
        batch = list(records)
        if not batch:
            return []
        with self.opened(write=True) as generation:
            return generation.append(batch)

    def batch(self, cursor: int, limit: int = 5000) -> Batch:
        """Return up to ``limit`` records, from the first at or after ``cursor``."""
        with self.opened() as generation:
            rows, end, head = generation.scan(cursor, limit)
        entries, damaged = [], []
        for place, stored in rows:
            try:
                entries.append(Entry(place, unpack(stored)))
            except DamagedError:
                damaged.append(place)
        return Batch(entries, damaged, end, head, generation.name)

    def head(self) -> int:
        """Return the cursor that the next record will get."""
        with self.opened() as generation:
            return cursor_of(generation.get(b"head"))

    def read(self, cursor: int = 0) -> Iterator[Entry]:
        """Yield every sound record from ``cursor`` to the head, holding no lock in between."""
        while True:
            batch = self.batch(cursor)
            yield from batch.entries
            if batch.end >= batch.head:
                return
            cursor = batch.end

    def back(self, cursor: int, count: int) -> int:
        """Return the cursor ``count`` records before ``cursor``, or 0."""
        with self.opened() as generation, generation.env.begin() as txn:
            walker = txn.cursor(db=generation.records)
            found = walker.prev() if walker.set_range(key_of(cursor)) else walker.last()
            for _ in range(count - 1):
                found = found and walker.prev()
            return cursor_of(walker.key()) if found else 0

    def at(self, cursors: Iterable[int]) -> list[Entry]:
        """Return the sound records at these cursors."""
        with self.opened() as generation, generation.env.begin(db=generation.records) as txn:
            rows = [(cursor, txn.get(key_of(cursor))) for cursor in cursors]
        entries = []
        for cursor, stored in rows:
            try:
                entries.append(Entry(cursor, unpack(stored or b"")))
            except DamagedError:
                continue
        return entries

    def find(self, ids: Iterable[str]) -> list[Entry]:
        """Return the records with these ids."""
        with self.opened() as generation, generation.env.begin(db=generation.ids) as txn:
            keys = [txn.get(name.encode()) for name in ids if name]
        return self.at(cursor_of(key) for key in keys if key)

    def unknown(self, records: list[Record]) -> list[Record]:
        """Return the records that an append would add."""
        if not self.generation:
            return records
        with self.opened() as generation, generation.env.begin(db=generation.ids) as txn:
            barred = generation.barred(txn)
            absent = (record for record in records if txn.get(record.id.encode()) is None)
            return [r for r in absent if not (barred and generation.is_purged(txn, r, barred))]

    def erase_due(self) -> bool:
        """Say whether a purge was appended whose records have not been erased yet."""
        with self.opened() as generation:
            return bool(generation.get(b"erase"))

    def purge_due(self) -> bool:
        """Say whether a purge is unfinished, in the log or in what was made from it."""
        return os.path.exists(self.purging) or self.erase_due()

    def erase(self, notice: Callable[[Record], None] = lambda record: None) -> int:
        """Carry out the appended purges, leaving no copy in a free page. Return how many went.

        ``notice`` sees each record before it goes, and sees it again if we are killed meanwhile.
        """

        def work(txn: Any) -> None:
            for key in map(key_of, doomed):
                record = unpack(txn.get(key, db=generation.records))
                notice(record)
                txn.put(key, pack(erased(record.id)), db=generation.records)
                generation.mark(txn, record.id)

        with self.opened(write=True) as generation:
            doomed = generation.doomed()
            generation.commit(work)
            with self._successor() as target:
                os.mkdir(target, 0o700)
                generation.env.copy(target, compact=True)
                generation.close()
                os.chmod(os.path.join(target, "data.mdb"), 0o600)
                with closing(Generation(target, write=True)) as fresh:
                    fresh.commit(lambda txn: txn.delete(b"erase", db=fresh.meta))
            self._retire(keep=False)
        return len(doomed)

    def replace(self, rows: Iterable[tuple[int, bytes]], head: int, *, keep: bool) -> None:
        """With the lock held, make these rows the log. ``keep`` sets the old files aside."""
        with self._successor() as target, closing(Generation(target, create=True)) as fresh:
            fresh.fill(rows, head)
        self._retire(keep=keep)

    def generations(self) -> list[str]:
        """Return the folder of every generation. There are several only after a kill."""
        names = disk.names(self.home.log)
        return [os.path.join(self.home.log, name) for name in names if name.startswith("gen-")]

    @contextmanager
    def _successor(self) -> Iterator[str]:
        """Give a path to build a generation at. It becomes current if the building succeeds."""
        path = os.path.join(self.home.log, new_generation_name())
        try:
            yield path
            disk.flush(os.path.join(path, "data.mdb"))
            disk.flush(path)
        except BaseException:
            disk.remove_tree(path)
            raise
        disk.write(self.pointer, os.path.basename(path).encode(), durable=True)

    def _retire(self, *, keep: bool) -> None:
        for path in self.generations():
            if (name := os.path.basename(path)) == self.generation:
                continue
            if keep:
                os.makedirs(self.damaged, 0o700, exist_ok=True)
                os.rename(path, os.path.join(self.damaged, name))
            else:
                disk.remove_tree(path)

    def drop_leftovers(self) -> None:
        """Delete the files that were set aside, and any generation that a kill left behind."""
        with self.opened():
            self._retire(keep=False)
            disk.remove_tree(self.damaged)


def new_generation_name() -> str:
    """Return a folder name that no log has had."""
    return f"gen-{os.urandom(6).hex()}"
