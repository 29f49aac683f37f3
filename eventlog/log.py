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
from contextlib import contextmanager
from typing import Any

import lmdb
import msgspec

from evlog.eventlog import disk
from evlog.eventlog.errors import BusyError, DamagedError, EvlogError
from evlog.eventlog.events import RecordsPurged
from evlog.eventlog.home import Home
from evlog.eventlog.record import Entry, Record, erased, pack, unpack

FORMAT = b"1"
_HEADROOM = 64 << 20
_BATCH_BYTES = 4 << 20
_REMEDY = "run `evlog verify --repair`"
_one_environment = allocate_lock()  # LMDB allows one open environment per process.


class Batch(msgspec.Struct, frozen=True):
    """Consecutive records, the cursors among them that failed their checksum, and what follows."""

    entries: list[Entry]
    damaged: list[int]
    end: int
    head: int
    generation: str


def _key(cursor: int) -> bytes:
    return cursor.to_bytes(8, "big")


def _number(key: bytes | None) -> int:
    return int.from_bytes(key or b"", "big")


class Generation:
    """One open LMDB environment. The caller holds the log's lock, or owns the folder."""

    def __init__(self, path: str, *, write: bool = False, create: bool = False) -> None:
        self.name = os.path.basename(path)
        self._file = os.path.join(path, "data.mdb")
        if create:
            os.makedirs(path, 0o700)
        elif not os.path.exists(self._file) or not os.path.getsize(self._file):
            raise DamagedError(f"the log file {self._file} is missing or empty; {_REMEDY}")
        self.env: Any = lmdb.open(
            path,
            map_size=(0 if create else os.path.getsize(self._file)) + _HEADROOM,
            readonly=not (write or create),
            lock=False,
            max_dbs=3,
            mode=0o700,
            lib_version=0,
        )
        try:
            if os.path.getsize(self._file) < self._extent():  # Reading on would raise SIGBUS.
                raise DamagedError(f"the log file {self._file} was cut short; {_REMEDY}")
            self.records, self.ids, self.meta = (
                self.env.open_db(name, create=create) for name in (b"records", b"ids", b"meta")
            )
            if create:
                self.commit(lambda txn: txn.put(b"format", FORMAT, db=self.meta))
            if self.get(b"format") != FORMAT:
                raise EvlogError(f"{path} has a format that this evlog does not know; upgrade it")
        except BaseException:
            self.env.close()
            raise

    def _extent(self) -> int:
        return int((self.env.info()["last_pgno"] + 1) * self.env.stat()["psize"])

    def get(self, name: bytes) -> bytes:
        """Return a value of the ``meta`` table."""
        with self.env.begin() as txn:
            return bytes(txn.get(name, b"", db=self.meta))

    def commit(self, work: Callable[[Any], Any]) -> Any:
        """Run ``work`` in one durable transaction, growing the map as it needs."""
        while True:
            try:
                with self.env.begin(write=True) as txn:
                    result = work(txn)
            except lmdb.MapFullError:
                self.env.set_mapsize(self.env.info()["map_size"] * 2)
                continue
            if os.path.getsize(self._file) < self._extent():  # LMDB may skip trailing free pages.
                os.truncate(self._file, self._extent())
            return result

    def append(self, records: list[Record]) -> list[Entry]:
        """Add the records that are neither present nor purged, all or none."""

        def work(txn: Any) -> list[Entry]:
            head, added = _number(txn.get(b"head", db=self.meta)), []
            barred = msgspec.msgpack.decode(txn.get(b"barred", b"\x80", db=self.meta))
            for record in records:
                if barred and is_barred(record, barred):
                    continue
                if not txn.put(record.id.encode(), _key(head), overwrite=False, db=self.ids):
                    continue
                stored = pack(record)
                if not txn.put(_key(head), stored, append=True, db=self.records):
                    raise DamagedError(f"the log's head is behind its last record; {_REMEDY}")
                added.append(Entry(head, record))
                head += len(stored)
                if record.type == RecordsPurged.TAG:
                    self._bar(txn, record, barred)
            if added:
                txn.put(b"head", _key(head), db=self.meta)
            return added

        entries: list[Entry] = self.commit(work)
        return entries

    def _bar(self, txn: Any, record: Record, barred: dict[str, int]) -> None:
        """Keep out what a purge names, even if it arrives later, and note that erasing is due."""
        purge = msgspec.msgpack.decode(record.body, type=RecordsPurged)
        for name in purge.ids:
            txn.put(name.encode(), b"", overwrite=False, db=self.ids)
        for name in [f"s {s}" for s in purge.sessions] + [f"p {p}" for p in purge.projects]:
            barred[name] = max(barred.get(name, 0), record.time)
        txn.put(b"barred", msgspec.msgpack.encode(barred), db=self.meta)
        due = txn.get(b"erase", b"", db=self.meta).split()
        txn.put(
            b"erase", b" ".join([*due, *(name.encode() for name in purge.ids), b"*"]), db=self.meta
        )

    def scan(self, start: int, limit: int) -> tuple[list[tuple[int, bytes]], int, int]:
        """Return stored records from ``start`` on, the cursor after them, and the head."""
        rows: list[tuple[int, bytes]] = []
        with self.env.begin() as txn:
            head, size = _number(txn.get(b"head", db=self.meta)), 0
            walker = txn.cursor(db=self.records)
            if walker.set_range(_key(start)):
                for key, stored in walker:
                    cursor = int.from_bytes(key, "big")
                    if not start <= cursor < head:
                        raise DamagedError(f"the log is out of order after {start}; {_REMEDY}")
                    if len(rows) >= limit or size >= _BATCH_BYTES:
                        return rows, cursor, head
                    rows.append((cursor, stored))
                    size += len(stored)
                    start = cursor + 1
        return rows, head, head


def is_barred(record: Record, barred: dict[str, int]) -> bool:
    """Say whether a purge of the record's session or project covers it."""
    until = max(barred.get(f"s {record.session}", 0), barred.get(f"p {record.project}", 0))
    return 0 < until >= record.time and record.type != RecordsPurged.TAG


class Log:
    """The log of one home. It holds nothing open, so any thread or process may share it."""

    def __init__(self, home: Home, wait: float = 30.0) -> None:
        self.home = home
        self.wait = wait
        self.pointer = os.path.join(home.log, "CURRENT")

    @property
    def generation(self) -> str:
        """The current generation's name: it changes when history is rewritten. Empty if new."""
        if name := (disk.read(self.pointer) or b"").decode(errors="replace").strip():
            return name
        if any(name.startswith("gen-") for name in disk.names(self.home.log)):
            raise DamagedError(f"{self.pointer} is missing or empty; {_REMEDY}")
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
            raise DamagedError(f"the log is damaged ({error}); {_REMEDY}") from None
        finally:
            _one_environment.release()

    @contextmanager
    def opened(self, *, write: bool = False) -> Iterator[Generation]:
        """Hold the log and open its current generation, which is made if this is the first use."""
        with self.locked():
            first = os.path.join(self.home.log, "first")
            if not os.path.exists(self.pointer) and not self.generation:
                # Built under a name that is never taken for history, in case we are killed.
                disk.remove(os.path.join(first, "data.mdb"))
                if os.path.isdir(first):
                    os.rmdir(first)
                Generation(first, create=True).env.close()
                disk.write(self.pointer, new_generation_name().encode(), durable=True)
            path = os.path.join(self.home.log, self.generation)
            if not os.path.exists(path) and os.path.exists(first):
                os.rename(first, path)
                disk.flush(self.home.log)
            generation = Generation(path, write=write)
            try:
                yield generation
            finally:
                generation.env.close()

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
            return _number(generation.get(b"head"))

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
            found = walker.prev() if walker.set_range(_key(cursor)) else walker.last()
            for _ in range(count - 1):
                found = found and walker.prev()
            return _number(walker.key()) if found else 0

    def at(self, cursors: Iterable[int]) -> list[Entry]:
        """Return the sound records at these cursors."""
        with self.opened() as generation, generation.env.begin(db=generation.records) as txn:
            rows = [(cursor, txn.get(_key(cursor))) for cursor in cursors]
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
        return self.at(_number(key) for key in keys if key)

    def unknown(self, records: list[Record]) -> list[Record]:
        """Return the records that an append would add."""
        if not self.generation:
            return records
        with self.opened() as generation, generation.env.begin(db=generation.ids) as txn:
            barred = msgspec.msgpack.decode(txn.get(b"barred", b"\x80", db=generation.meta))
            return [
                r for r in records if txn.get(r.id.encode()) is None and not is_barred(r, barred)
            ]

    def erase_due(self) -> bool:
        """Say whether a purge was appended whose records have not been erased yet."""
        with self.opened() as generation:
            return bool(generation.get(b"erase"))

    def erase(self) -> int:
        """Carry out the appended purges, leaving no copy in a free page. Return how many went."""
        with self.opened(write=True) as generation:
            doomed = set(generation.get(b"erase").decode().split())
            barred = msgspec.msgpack.decode(generation.get(b"barred") or b"\x80")
            stubs, cursor, head = [], 0, 1
            while cursor < head:
                rows, cursor, head = generation.scan(cursor, 5000)
                for place, stored in rows:
                    try:
                        record = unpack(stored)
                    except DamagedError:
                        raise DamagedError(f"record {place} is damaged; {_REMEDY} first") from None
                    if record.id in doomed or is_barred(record, barred):
                        stubs.append((_key(place), pack(erased(record))))
            generation.commit(lambda txn: txn.cursor(db=generation.records).putmulti(stubs))
            target = os.path.join(self.home.log, new_generation_name())
            os.makedirs(target, 0o700)
            generation.env.copy(target, compact=True)
            generation.env.close()
            os.chmod(os.path.join(target, "data.mdb"), 0o600)
            fresh = Generation(target, write=True)
            try:
                fresh.commit(lambda txn: txn.delete(b"erase", db=fresh.meta))
            finally:
                fresh.env.close()
            self.adopt(target)
        return len(stubs)

    def adopt(self, path: str) -> None:
        """With the lock held, make a finished generation current and delete all others."""
        import shutil

        disk.flush(os.path.join(path, "data.mdb"))
        disk.flush(path)
        disk.write(self.pointer, os.path.basename(path).encode(), durable=True)
        for name in disk.names(self.home.log):
            if name.startswith("gen-") and name != os.path.basename(path):
                shutil.rmtree(os.path.join(self.home.log, name))


def new_generation_name() -> str:
    """Return a folder name that no log has had."""
    return f"gen-{os.urandom(6).hex()}"
