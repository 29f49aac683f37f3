"""Purges in a generation: keeping out what they cover, and overwriting what is there already.

A purged id keeps a flag in the ``ids`` table, and a purged session or project an entry in ``meta``.
So neither an import nor a sync can bring it back.
"""

from collections.abc import Callable, Iterable

import msgspec

from evlog.eventlog.errors import REPAIR, DamagedError
from evlog.eventlog.events import RecordsPurged
from evlog.eventlog.purges import LASTING, descendants, sources
from evlog.eventlog.record import ERASED, Record, erased, pack, unpack
from evlog.eventlog.storage.generation import Generation, Transaction

_BARRED = b"barred"  # For each purged session and project, the time up to which it is purged.
_DUE = b"erase"  # Set from a purge's arrival until its records are gone.


def _flag(name: str) -> bytes:
    return b"!" + name.encode()[:100]


class Purges:
    """The purges that a generation holds, within one transaction."""

    def __init__(self, txn: Transaction) -> None:
        self._txn = txn
        try:  # Empty until the first purge.
            self._barred = msgspec.msgpack.decode(txn.meta(_BARRED) or b"\x80", type=dict[str, int])
        except ValueError:
            raise DamagedError("the log's list of purges is damaged", REPAIR) from None

    def cover(self, record: Record) -> bool:
        """Say whether the record is purged, or something that it was made from."""
        if not self._barred or record.type == RecordsPurged.TAG:
            return False
        if record.type in LASTING:
            return self._is_barred(record.id)
        until = max(
            self._barred.get(f"s {record.session}", 0), self._barred.get(f"p {record.project}", 0)
        )
        if until > 0 and record.time <= until:
            return True
        return any(map(self._is_barred, (record.id, *sources(record))))

    def _is_barred(self, name: str) -> bool:
        return self._txn.cursor_of(_flag(name)) is not None

    def bar(self, name: str) -> None:
        """Keep out the record or memory with this id, and what is made from it."""
        self._txn.flag(_flag(name))

    def take_in(self, record: Record) -> None:
        """If the record is a purge, keep out what it names, and note that erasing is due."""
        if record.type != RecordsPurged.TAG:
            return
        try:
            purge = msgspec.msgpack.decode(record.body, type=RecordsPurged)
        except msgspec.DecodeError:
            return
        for name in purge.ids:
            self.bar(name)
        keys = ["any"]
        keys += [f"s {session}" for session in purge.sessions if session]
        keys += [f"p {project}" for project in purge.projects if project]
        for key in keys:
            self._barred[key] = max(self._barred.get(key, 0), record.time)
        self._txn.set_meta(_BARRED, msgspec.msgpack.encode(self._barred))
        self._txn.set_meta(_DUE, b"due")


def covered(generation: Generation, records: Iterable[Record]) -> set[str]:
    """Return the ids of those records that a purge covers."""
    with generation.reading() as txn:
        purges = Purges(txn)
        return {record.id for record in records if purges.cover(record)}


def is_due(generation: Generation) -> bool:
    """Say whether a purge has arrived whose records have not been erased yet."""
    with generation.reading() as txn:
        return bool(txn.meta(_DUE))


def mark_done(generation: Generation) -> None:
    """Note that no purged record is left."""
    generation.commit(lambda txn: txn.set_meta(_DUE, None))


def remaining(generation: Generation) -> list[int]:
    """Return the cursors of the records that the purges have yet to erase."""
    cursors: dict[str, int] = {}
    made_from: dict[str, tuple[str, ...]] = {}
    gone: set[str] = set()
    with generation.reading() as txn:
        purges = Purges(txn)
        for cursor, stored in txn.rows():
            record = unpack_at(cursor, stored)
            if record.type != ERASED and purges.cover(record):
                gone.add(record.id)
                cursors[record.id] = cursor
            elif names := sources(record):
                made_from[record.id] = names
                cursors[record.id] = cursor
    return sorted(cursors[name] for name in descendants(gone, made_from))


def overwrite(generation: Generation, notice: Callable[[Record], None]) -> int:
    """Leave only the id of each purged record, and count them. Free pages still hold their text."""
    cursors = remaining(generation)

    def work(txn: Transaction) -> None:
        purges = Purges(txn)
        for cursor in cursors:
            record = unpack(txn.get(cursor))
            notice(record)
            txn.overwrite(cursor, pack(erased(record.id)))
            purges.bar(record.id)

    generation.commit(work)
    return len(cursors)


def unpack_at(cursor: int, stored: bytes) -> Record:
    """Return the record, or raise an error that names its cursor."""
    try:
        return unpack(stored)
    except DamagedError:
        raise DamagedError(f"record {cursor} is damaged", REPAIR) from None
