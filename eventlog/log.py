"""The log: records in arrival order, each under its logical byte offset, which is its cursor.

An append is durable and whole, an id is stored once, and a cursor never moves. How that is done
with LMDB is in ``storage``.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.errors import DamagedError
from evlog.eventlog.home import Home
from evlog.eventlog.record import Entry, Record, pack, unpack
from evlog.eventlog.storage import erasing, writing
from evlog.eventlog.storage.folder import LogFolder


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
        self.folder = LogFolder(home, wait)
        self.damaged = self.folder.damaged
        self.purging = self.folder.path("purging")  # Exists while a purge's copies are deleted.

    @property
    def generation(self) -> str:
        """The current generation's name: it changes when history is rewritten. Empty if new."""
        return self.folder.current()

    def locked(self) -> AbstractContextManager[None]:
        """Hold the log against every other reader and writer."""
        return self.folder.locked()

    def append(self, records: Iterable[Record]) -> list[Entry]:
        """Add records durably, all or none. One whose id is known is skipped; return the rest."""
        batch = list(records)
        if not batch:
            return []
        with self.folder.opened(write=True) as generation:
            return writing.append(generation, batch)

    def check_writable(self) -> None:
        """Raise what an append would, if the log cannot be opened for one."""
        with self.folder.opened(write=True):
            return

    def batch(self, cursor: int, limit: int = 5000) -> Batch:
        """Return up to ``limit`` records, from the first at or after ``cursor``."""
        with self.folder.opened() as generation:
            rows, end, head = generation.scan(cursor, limit)
        entries, damaged = _unpacked(rows)
        return Batch(entries, damaged, end, head, generation.name)

    def stored(self, cursor: int, limit: int = 5000) -> tuple[list[tuple[int, bytes]], int, str]:
        """Return records in their stored form, the cursor after them, and the generation's name."""
        with self.folder.opened() as generation:
            rows, end, _ = generation.scan(cursor, limit)
        return rows, end, generation.name

    def head(self) -> int:
        """Return the cursor that the next record will get."""
        with self.folder.opened() as generation:
            return generation.head()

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
        with self.folder.opened() as generation:
            return generation.back(cursor, count)

    def at(self, cursors: Iterable[int]) -> list[Entry]:
        """Return the sound records at these cursors."""
        with self.folder.opened() as generation:
            rows = generation.at(cursors)
        return _unpacked(rows)[0]

    def find(self, ids: Iterable[str]) -> list[Entry]:
        """Return the sound records with these ids."""
        with self.folder.opened() as generation:
            rows = generation.find(ids)
        return _unpacked(rows)[0]

    def unknown(self, records: list[Record]) -> list[Record]:
        """Return the records that an append would add."""
        if not self.generation:
            return records
        with self.folder.opened() as generation:
            return writing.unknown(generation, records)

    def purged(self, records: Iterable[Record]) -> set[str]:
        """Return the ids of those records that a purge covers, whether or not they are here."""
        with self.folder.opened() as generation:
            return erasing.covered(generation, records)

    def erase_due(self) -> bool:
        """Say whether a purge was appended whose records have not been erased yet."""
        with self.folder.opened() as generation:
            return erasing.is_due(generation)

    def purge_due(self) -> bool:
        """Say whether a purge is unfinished, in the log or in what was made from it."""
        return os.path.exists(self.purging) or self.erase_due()

    def erase(self, notice: Callable[[Record], None] = lambda record: None) -> int:
        """Carry out the appended purges, leaving no copy in a free page. Return how many went.

        ``notice`` sees each record before it goes, and sees it again if we are killed meanwhile.
        """
        with self.folder.opened(write=True) as generation:
            count = erasing.overwrite(generation, notice)
            self.folder.compact(generation)
        return count

    def substitute(self, versions: Iterable[Record]) -> None:
        """Erase this log's version of each of these records and append these, in one step."""
        versions = list(versions)
        with self.folder.opened() as generation:
            purged = erasing.covered(generation, versions)
            stored = {record.id: pack(record) for record in versions if record.id not in purged}
            head = generation.head() + sum(map(len, stored.values()))
            self.folder.replace(writing.substituted(generation, stored), head, keep=False)

    def fill_if_empty(self, rows: Iterable[tuple[int, bytes]], head: int) -> bool:
        """Make an empty log hold these stored records under these cursors. Say if it was empty."""
        with self.folder.opened() as generation:
            if generation.head():
                return False
            generation.close()
            self.folder.replace(rows, head, keep=False)
        return True

    def drop_leftovers(self) -> None:
        """Delete the files that were set aside, and any generation that a kill left behind."""
        with self.folder.opened():
            self.folder.retire(keep=False)
            disk.remove_tree(self.damaged)


def _unpacked(rows: list[tuple[int, bytes]]) -> tuple[list[Entry], list[int]]:
    """Return the sound records, and the cursors of the others."""
    entries, damaged = [], []
    for cursor, stored in rows:
        try:
            entries.append(Entry(cursor, unpack(stored)))
        except DamagedError:
            damaged.append(cursor)
    return entries, damaged
