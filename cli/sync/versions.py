"""Two records under one id, as when two machines import one file: the remote's version holds.

A push lands only on the tip that was read, so just one version reaches the remote. Every other
machine adopts it in one step, which moves no cursor and has the views rebuilt.
"""

from collections.abc import Iterator

from evlog.eventlog.errors import DamagedError
from evlog.eventlog.log import Log
from evlog.eventlog.record import ERASED, Record, erased, make_id, pack, unpack
from evlog.eventlog.storage.generation import REMEDY, Generation, cursor_of


def adopt(log: Log, rivals: dict[str, Record]) -> None:
    """Leave a stub in place of the log's version of each of these records, and append theirs."""
    with log.opened() as generation:
        head = cursor_of(generation.get(b"head"))
        with generation.env.begin() as txn:  # A purge may have come since they were chosen.
            barred = generation.barred(txn)
            theirs = {
                name: pack(record)
                for name, record in rivals.items()
                if not generation.is_purged(txn, record, barred)
            }
        end = head + sum(map(len, theirs.values()))
        log.replace(_rows(generation, head, theirs), end, keep=False)


def _rows(old: Generation, head: int, theirs: dict[str, bytes]) -> Iterator[tuple[int, bytes]]:
    cursor = 0
    while cursor < head:
        found, cursor, _ = old.scan(cursor, 5000)
        for place, stored in found:
            try:
                mine = unpack(stored)
            except DamagedError:
                raise DamagedError(f"record {place} is damaged; {REMEDY}") from None
            if mine.id in theirs and mine.type != ERASED:  # A stub under its own id would bar it.
                stored = pack(erased(make_id("replaced", mine.id, str(place))))
            yield place, stored
    old.close()  # Its files are about to be deleted.
    for stored in theirs.values():
        yield head, stored
        head += len(stored)
