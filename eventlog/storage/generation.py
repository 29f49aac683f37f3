"""One generation of the log: an LMDB environment with three tables. It reads no record's body.

``records`` maps a cursor to a stored record, ``ids`` maps an id to its cursor, and ``meta`` holds
the format and the head. ``erasing`` keeps its own keys in the last two.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import lmdb

from evlog.eventlog import disk
from evlog.eventlog.errors import REPAIR, DamagedError, EvlogError
from evlog.eventlog.record import ERASED, unpack

FILE = "data.mdb"
FORMAT = b"1"
_COMMIT_NUMBER = 144  # Its place in a header page, on a 64-bit machine.
_MAP_STEP = 16 << 20
_BATCH_BYTES = 4 << 20
_USUAL_RECORD = 800  # Bytes. A batch may be larger if it is asked to hold that many records.

Row = tuple[int, bytes]  # A cursor, and the stored record there.
T = TypeVar("T")


def _key(cursor: int) -> bytes:
    """Return the key that sorts as the cursor does."""
    return cursor.to_bytes(8, "big")


def _map_size(size: int) -> int:
    """Round a file's size up to a whole number of steps.

    Windows extends the file to the size of the map, so a rounded size must not grow again.
    """
    return max(-(-size // _MAP_STEP), 1) * _MAP_STEP


class Transaction:
    """The three tables, within one transaction."""

    def __init__(self, txn: Any, generation: "Generation") -> None:
        self._txn = txn
        self.generation = generation.name
        self._records, self._ids, self._meta = generation.tables

    def meta(self, name: bytes) -> bytes:
        """Return a value of the ``meta`` table, or no bytes."""
        return bytes(self._txn.get(name, b"", db=self._meta))

    def set_meta(self, name: bytes, value: bytes | None) -> None:
        """Set a value of the ``meta`` table, or with None delete it."""
        if value is None:
            self._txn.delete(name, db=self._meta)
        else:
            self._txn.put(name, value, db=self._meta)

    def head(self) -> int:
        """Return the cursor that the next record will get."""
        return int.from_bytes(self.meta(b"head"))

    def set_head(self, cursor: int) -> None:
        """Set the cursor that the next record will get."""
        self.set_meta(b"head", _key(cursor))

    def cursor_of(self, name: bytes) -> int | None:
        """Return what the ``ids`` table holds under this key."""
        key = self._txn.get(name, db=self._ids)
        return None if key is None else int.from_bytes(key)

    def flag(self, name: bytes) -> None:
        """Put a key that leads to no record into the ``ids`` table."""
        self._txn.put(name, b"", db=self._ids)

    def add(self, name: str, cursor: int, stored: bytes) -> None:
        """Put a record after the last one."""
        key = _key(cursor)
        if not self._txn.put(key, stored, append=True, db=self._records):
            raise DamagedError(f"record {cursor} would be out of order", REPAIR)
        self._txn.put(name.encode(), key, db=self._ids)

    def get(self, cursor: int) -> bytes:
        """Return the stored record at a cursor, or no bytes."""
        return bytes(self._txn.get(_key(cursor), b"", db=self._records))

    def overwrite(self, cursor: int, stored: bytes) -> None:
        """Put other bytes at a cursor."""
        self._txn.put(_key(cursor), stored, db=self._records)

    def rows(self, start: int = 0) -> Iterator[Row]:
        """Yield the rows from the first at or after ``start``."""
        walker = self._txn.cursor(db=self._records)
        if walker.set_range(_key(start)):
            for key, stored in walker:
                yield int.from_bytes(key), stored

    def scan(self, start: int, limit: int) -> tuple[list[Row], int]:
        """Return up to ``limit`` rows from ``start`` on, and the cursor after them."""
        rows: list[Row] = []
        head, size, room = self.head(), 0, max(_BATCH_BYTES, limit * _USUAL_RECORD)
        for cursor, stored in self.rows(start):
            if not start <= cursor < head:
                raise DamagedError(f"the log is out of order after {start}", REPAIR)
            if rows and rows[-1][0] + len(rows[-1][1]) != cursor:
                _check_gap_after(*rows[-1])
            if len(rows) >= limit or size >= room:
                return rows, cursor
            rows.append((cursor, stored))
            size += len(stored)
            start = cursor + 1
        if rows and rows[-1][0] + len(rows[-1][1]) != head:
            _check_gap_after(*rows[-1])
        return rows, head

    def count(self) -> int:
        """Return how many records LMDB says that there are."""
        return int(self._txn.stat(self._records)["entries"])

    def back(self, cursor: int, count: int) -> int:
        """Return the cursor ``count`` records before ``cursor``, or 0."""
        walker = self._txn.cursor(db=self._records)
        found = walker.prev() if walker.set_range(_key(cursor)) else walker.last()
        for _ in range(count - 1):
            found = found and walker.prev()
        return int.from_bytes(walker.key()) if found else 0


class Generation:
    """One open LMDB environment. The caller holds the log's lock, or owns the folder."""

    def __init__(self, path: str, *, write: bool = False, create: bool = False) -> None:
        self.name = os.path.basename(path)
        self._file = os.path.join(path, FILE)
        self._oversized = 0  # The size to cut the file to, once it is closed.
        if create:
            disk.make_folder(path)
            disk.touch(self._file)
        # Taken before the file is opened, which on Windows extends it.
        size = os.path.getsize(self._file) if os.path.exists(self._file) else 0
        if not size and not create:
            raise DamagedError(f"the log file {self._file} is missing or empty", REPAIR)
        self._env: Any = lmdb.open(
            path,
            map_size=_map_size(size),
            readonly=not (write or create),
            lock=False,
            max_dbs=3,
            mode=0o700,
            lib_version=0,
        )
        try:
            if not create and size < self._extent():  # Reading on would raise SIGBUS.
                raise DamagedError(f"the log file {self._file} was cut short", REPAIR)
            if not self._commits_follow():  # LMDB might take the older for the newer.
                raise DamagedError(f"the log file {self._file} has a damaged header", REPAIR)
            self.tables = [
                self._env.open_db(name, create=create) for name in (b"records", b"ids", b"meta")
            ]
            if create:
                self.commit(lambda txn: txn.set_meta(b"format", FORMAT))
            self._check_format()
        except BaseException:
            self._env.close()
            raise

    def _check_format(self) -> None:
        with self.reading() as txn:
            found = txn.meta(b"format")
        if not found.isdigit():
            raise DamagedError(f"the log file {self._file} has lost its header", REPAIR)
        if found != FORMAT:
            raise EvlogError(
                f"{self._file} has a format that this evlog does not know", "upgrade it"
            )

    def close(self) -> None:
        """Close the environment, if it is open."""
        self._env.close()
        if self._oversized:
            os.truncate(self._file, self._oversized)
            self._oversized = 0

    def _extent(self) -> int:
        return int((self._env.info()["last_pgno"] + 1) * self._env.stat()["psize"])

    def _commits_follow(self) -> bool:
        """Say whether the file's two headers are of consecutive commits, as they always are."""
        numbers = []
        with open(self._file, "rb", buffering=0) as file:
            for page in (0, self._env.stat()["psize"]):
                file.seek(page + _COMMIT_NUMBER)
                numbers.append(int.from_bytes(file.read(8), sys.byteorder))
        return numbers == [0, 0] or abs(numbers[0] - numbers[1]) == 1 or sys.maxsize < 1 << 32

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Give a transaction that only reads."""
        with self._env.begin() as txn:
            yield Transaction(txn, self)

    def commit(self, work: Callable[[Transaction], T]) -> T:
        """Run ``work`` in one durable transaction. If the map is full, grow it and run it again."""
        growth = _MAP_STEP
        while True:
            try:
                with self._env.begin(write=True) as txn:
                    result = work(Transaction(txn, self))
                break
            except lmdb.MapFullError:
                self._env.set_mapsize(self._env.info()["map_size"] + growth)
                growth *= 2
        size, extent = os.path.getsize(self._file), self._extent()
        if size < extent:  # LMDB may skip trailing free pages.
            os.truncate(self._file, extent)
        # On Windows, version 0.1 left the file 64 MiB longer after each write.
        self._oversized = _map_size(extent) if size > _map_size(extent) + _MAP_STEP else 0
        return result

    def copy(self, folder: str) -> None:
        """Write a copy without free pages into a new folder."""
        disk.make_folder(folder)
        self._env.copy(folder, compact=True)
        os.chmod(os.path.join(folder, FILE), 0o600)
        disk.inherit_owner(os.path.join(folder, FILE))


def _check_gap_after(cursor: int, stored: bytes) -> None:
    """Refuse to pass over records unnoticed. Only an erased record is shorter than its place."""
    try:
        is_erased = unpack(stored).type == ERASED
    except DamagedError:
        return  # The reader is told that this one is damaged.
    if not is_erased:
        raise DamagedError(f"records are missing from the log after {cursor}", REPAIR)
