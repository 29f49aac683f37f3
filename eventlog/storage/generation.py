"""One generation of the log: an LMDB environment with three tables.

``records`` maps a cursor to a stored record, and ``meta`` holds the head and what is barred.
``ids`` maps an id to its cursor, and keeps a mark for each purged id, so that none can come back.
"""

import os
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import lmdb
import msgspec

from evlog.eventlog import events
from evlog.eventlog.errors import DamagedError, EvlogError
from evlog.eventlog.events import RecordsPurged
from evlog.eventlog.record import ERASED, Entry, Record, pack, unpack

FORMAT = b"1"
REMEDY = "run `evlog verify --repair`"
# These hold no memory's text, and erasing one would undo what the user has asked for.
LASTING = frozenset(
    kind.TAG
    for kind in (
        *(RecordsPurged, events.MemoryForgotten, events.SummaryPlaced),
        *(events.ProjectLinked, events.AgentAuthorized),
    )
)
_CITING = frozenset(
    tag for tag, kind in events.TYPES.items() if "cites" in kind.__struct_fields__
).difference(LASTING)
_RETELLING = (events.MemoryRevised, events.MemoryMoved)  # These repeat their target's words.
_COMMIT_NUMBER = 144  # Its place in a header page, on a 64-bit machine.
_HEADROOM = 64 << 20
_BATCH_BYTES = 4 << 20


def key_of(cursor: int) -> bytes:
    """Return the key that sorts as the cursor does."""
    return cursor.to_bytes(8, "big")


def cursor_of(key: bytes | None) -> int:
    """Return the cursor that a key stands for."""
    return int.from_bytes(key or b"", "big")


def _mark(name: str) -> bytes:
    return b"!" + name.encode()[:100]


class Generation:
    """One open LMDB environment. The caller holds the log's lock, or owns the folder."""

    def __init__(self, path: str, *, write: bool = False, create: bool = False) -> None:
        self.name = os.path.basename(path)
        self._file = os.path.join(path, "data.mdb")
        if create:
            os.makedirs(path, 0o700)
        elif not os.path.exists(self._file) or not os.path.getsize(self._file):
            raise DamagedError(f"the log file {self._file} is missing or empty; {REMEDY}")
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
                raise DamagedError(f"the log file {self._file} was cut short; {REMEDY}")
            if not self._commits_follow():  # LMDB might take the older for the newer.
                raise DamagedError(f"the log file {self._file} has a damaged header; {REMEDY}")
            self.records, self.ids, self.meta = (
                self.env.open_db(name, create=create) for name in (b"records", b"ids", b"meta")
            )
            if create:
                self.commit(lambda txn: txn.put(b"format", FORMAT, db=self.meta))
            if not (found := self.get(b"format")).isdigit():
                raise DamagedError(f"the log file {self._file} has lost its header; {REMEDY}")
            if found != FORMAT:
                raise EvlogError(f"{path} has a format that this evlog does not know; upgrade it")
        except BaseException:
            self.env.close()
            raise

    def close(self) -> None:
        """Close the environment, if it is open."""
        self.env.close()

    def _extent(self) -> int:
        return int((self.env.info()["last_pgno"] + 1) * self.env.stat()["psize"])

    def _commits_follow(self) -> bool:
        """Say whether the file's two headers are of consecutive commits, as they always are."""
        numbers = []
        with open(self._file, "rb", buffering=0) as file:
            for page in (0, self.env.stat()["psize"]):
                file.seek(page + _COMMIT_NUMBER)
                numbers.append(int.from_bytes(file.read(8), sys.byteorder))
        return numbers == [0, 0] or abs(numbers[0] - numbers[1]) == 1 or sys.maxsize < 1 << 32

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
            head, added = cursor_of(txn.get(b"head", db=self.meta)), []
            barred = self.barred(txn)
            for record in records:
                if barred and self.is_purged(txn, record, barred):
                    self.mark(txn, record.id)  # For the sake of what was made from it.
                    continue
                if not txn.put(record.id.encode(), key_of(head), overwrite=False, db=self.ids):
                    continue
                stored = pack(record)
                if not txn.put(key_of(head), stored, append=True, db=self.records):
                    raise DamagedError(f"the log's head is behind its last record; {REMEDY}")
                added.append(Entry(head, record))
                head += len(stored)
                if record.type == RecordsPurged.TAG:
                    self._bar(txn, record, barred)
            if added:
                txn.put(b"head", key_of(head), db=self.meta)
            return added

        entries: list[Entry] = self.commit(work)
        return entries

    def fill(self, rows: Iterable[tuple[int, bytes]], head: int) -> None:
        """Put sound records, in order, into a new generation under the cursors that they had."""

        def work(txn: Any) -> None:
            barred = self.barred(txn)
            for cursor, stored in part:
                record, key = unpack(stored), key_of(cursor)
                if cursor >= head or not txn.put(key, stored, append=True, db=self.records):
                    raise DamagedError(f"record {cursor} is out of order")
                txn.put(record.id.encode(), key, db=self.ids)
                if record.type == ERASED:
                    self.mark(txn, record.id)
                elif record.type == RecordsPurged.TAG:
                    self._bar(txn, record, barred)

        rows = iter(rows)
        while part := list(islice(rows, 20_000)):
            self.commit(work)
        self.commit(lambda txn: txn.put(b"head", key_of(head), db=self.meta))
        if self.get(b"erase") and not self.doomed():
            self.commit(lambda txn: txn.delete(b"erase", db=self.meta))

    def _bar(self, txn: Any, record: Record, barred: dict[str, int]) -> None:
        """Keep out what a purge names, even if it arrives later, and note that erasing is due."""
        try:
            purge = msgspec.msgpack.decode(record.body, type=RecordsPurged)
        except msgspec.DecodeError:
            return
        for name in purge.ids:
            self.mark(txn, name)
        names = [f"s {s}" for s in purge.sessions if s] + [f"p {p}" for p in purge.projects if p]
        for name in ["any", *names]:
            barred[name] = max(barred.get(name, 0), record.time)
        txn.put(b"barred", msgspec.msgpack.encode(barred), db=self.meta)
        txn.put(b"erase", b"due", db=self.meta)

    def mark(self, txn: Any, name: str) -> None:
        """Note that the record or memory with this id is purged."""
        txn.put(_mark(name), b"", db=self.ids)

    def barred(self, txn: Any) -> dict[str, int]:
        """Return the purged sessions and projects, each with its time. Empty before any purge."""
        try:
            stored = txn.get(b"barred", b"\x80", db=self.meta)
            return msgspec.msgpack.decode(stored, type=dict[str, int])
        except ValueError:
            raise DamagedError(f"the log's list of purges is damaged; {REMEDY}") from None

    def is_purged(self, txn: Any, record: Record, barred: dict[str, int]) -> bool:
        """Say whether a purge covers the record, or something that it was made from."""
        if record.type in LASTING:
            return False
        marks = (txn.get(_mark(name), db=self.ids) for name in (record.id, *sources(record)))
        return is_barred(record, barred) or any(mark is not None for mark in marks)

    def doomed(self) -> list[int]:
        """Return the cursors of the records that the appended purges have yet to erase."""
        cursors: dict[str, int] = {}
        made_from: dict[str, tuple[str, ...]] = {}
        gone: set[str] = set()
        with self.env.begin() as txn:
            barred = self.barred(txn)
            for key, stored in txn.cursor(db=self.records):
                try:
                    record = unpack(stored)
                except DamagedError:
                    raise DamagedError(f"record {cursor_of(key)} is damaged; {REMEDY}") from None
                if record.type != ERASED and self.is_purged(txn, record, barred):
                    gone.add(record.id)
                elif names := sources(record):
                    made_from[record.id] = names
                else:
                    continue
                cursors[record.id] = cursor_of(key)
        return sorted(cursors[name] for name in descendants(gone, made_from))

    def scan(self, start: int, limit: int) -> tuple[list[tuple[int, bytes]], int, int]:
        """Return stored records from ``start`` on, the cursor after them, and the head."""
        rows: list[tuple[int, bytes]] = []
        with self.env.begin() as txn:
            head, size = cursor_of(txn.get(b"head", db=self.meta)), 0
            walker = txn.cursor(db=self.records)
            if walker.set_range(key_of(start)):
                for key, stored in walker:
                    cursor = int.from_bytes(key, "big")
                    if not start <= cursor < head:
                        raise DamagedError(f"the log is out of order after {start}; {REMEDY}")
                    if rows and rows[-1][0] + len(rows[-1][1]) != cursor:
                        _allow_gap(*rows[-1])
                    if len(rows) >= limit or size >= _BATCH_BYTES:
                        return rows, cursor, head
                    rows.append((cursor, stored))
                    size += len(stored)
                    start = cursor + 1
        if rows and rows[-1][0] + len(rows[-1][1]) != head:
            _allow_gap(*rows[-1])
        return rows, head, head


def _allow_gap(cursor: int, stored: bytes) -> None:
    """Refuse to pass over records unnoticed. Only a stub is shorter than its place."""
    try:
        stub = unpack(stored).type == ERASED
    except DamagedError:
        return  # The reader is told of this one.
    if not stub:
        raise DamagedError(f"records are missing from the log after {cursor}; {REMEDY}")


def is_barred(record: Record, barred: dict[str, int]) -> bool:
    """Say whether a purge of the record's session or project covers it."""
    until = max(barred.get(f"s {record.session}", 0), barred.get(f"p {record.project}", 0))
    return 0 < until >= record.time and record.type not in LASTING


def sources(record: Record) -> tuple[str, ...]:
    """Return the ids of the records and memories that this record's text was made from."""
    if record.type not in _CITING:
        return ()
    try:
        event = events.decode(record)
    except ValueError:
        return ()
    cites: tuple[str, ...] = getattr(event, "cites", ())
    return (*cites, event.target) if isinstance(event, _RETELLING) else cites


def descendants(gone: set[str], made_from: dict[str, tuple[str, ...]]) -> set[str]:
    """Return the ids in ``gone``, and all that was made from them at any remove."""
    children: dict[str, list[str]] = {}
    for name, parents in made_from.items():
        for parent in parents:
            children.setdefault(parent, []).append(name)
    found, todo = set(gone), list(gone)
    while todo:
        for child in children.pop(todo.pop(), ()):
            found.add(child)
            todo.append(child)
    return found
