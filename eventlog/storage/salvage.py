"""Finding every readable record in a damaged log, without LMDB and without trusting any page.

A record is known by its first bytes and proved by its checksum, so one is found even where the
tree above it is gone, and a damaged one may be found whole in a page that LMDB had let go.
Its cursor has no checksum, but it is written in two places and must fit between its neighbours.
"""

import mmap
import os
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from msgspec import Struct

from evlog.eventlog.errors import DamagedError
from evlog.eventlog.log import Log
from evlog.eventlog.record import ERASED, erased, make_id, pack, unpack
from evlog.eventlog.storage.generation import FILE

_RECORD = re.compile(rb"[\x9c-\x9f]\xb4[0-9a-f]{20}")  # An array that starts with an id.
# LMDB's nodes, little-endian: the value's size, flags, the key's size, the key, the value.
_INLINE = b"\0\0\x08\0"
_OVERFLOW = re.compile(rb"(?s)\x01\0\x08\0(?=(\0\0.{6})(.{8}))")
_ID = re.compile(rb"(?s)\x08\0\0\0\0\0\x14\0([0-9a-f]{20})(\0\0.{6})")
_HEAD = re.compile(rb"(?s)\x08\0\0\0\0\0\x04\0head(\0\0.{6})")
_OVERFLOW_PAGE = b"\x04\0"
_LARGEST_LOSS = 1 << 32  # A stored head further than this beyond every record is itself damaged.
# For each MessagePack tag: the bytes of a length that follow it, and the bytes of a fixed value.
_WIDTHS = {
    **{tag: (1 << n, 0) for first in (0xC4, 0xD9) for n, tag in enumerate(range(first, first + 3))},
    **{tag: (0, 1 << n) for first in (0xCC, 0xD0) for n, tag in enumerate(range(first, first + 4))},
    **{tag: (0, tag & 31) for tag in range(0xA0, 0xC0)},
}


class _Copy(Struct, frozen=True, gc=False):
    file: str
    start: int
    size: int
    erased: bool


class Salvage(Struct, frozen=True):
    """The records that can be read, by cursor, and the cursors at which some were lost."""

    kept: dict[int, _Copy]
    ids: set[str]
    lost: list[int]
    head: int

    def rows(self) -> Iterator[tuple[int, bytes]]:
        """Yield the repaired log, with an erased record wherever some were lost."""
        with ExitStack() as stack:
            paths = {copy.file for copy in self.kept.values()}
            files = {path: stack.enter_context(open(path, "rb")) for path in paths}
            for cursor in sorted([*self.kept, *self.lost]):
                if copy := self.kept.get(cursor):
                    files[copy.file].seek(copy.start)
                    yield cursor, files[copy.file].read(copy.size)
                else:
                    yield cursor, pack(erased(make_id("lost", str(cursor))))


def salvage(log: Log, reached: int = 0) -> Salvage:
    """Read what the log's files still hold. ``reached`` is a cursor that the log once had."""
    copies: dict[str, _Copy] = {}
    votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    heads = [reached]
    for folder in log.folder.generations():
        path = os.path.join(folder, FILE)
        if os.path.isfile(path) and os.path.getsize(path):
            with open(path, "rb") as f, mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ) as data:
                _search(path, data, copies, votes)
                heads += [int.from_bytes(key) for key in _HEAD.findall(data)]

    starts = {cursor for named in votes.values() for cursor in named} | set(heads)
    ends = {0} | {cursor + copy.size for name, copy in copies.items() for cursor in votes[name]}
    claims = [
        (cursor in ends, copy.erased or cursor + copy.size in starts, count, cursor, name)
        for name, copy in copies.items()
        for cursor, count in votes[name].items()
    ]
    kept: dict[int, _Copy] = {}
    unplaced = dict(copies)
    for *_, cursor, name in sorted(claims, key=lambda c: (-c[0] - c[1], -c[2], c[3:])):
        if name in unplaced and cursor not in kept:
            kept[cursor] = unplaced.pop(name)

    lost, end, exact = [], 0, True
    for cursor, copy in sorted(kept.items()):
        if cursor < end and exact:  # It overlaps another: its commit was never finished.
            unplaced[str(cursor)] = kept.pop(cursor)
            continue
        if cursor > end and exact:
            lost.append(end)
        end, exact = cursor + (1 if copy.erased else copy.size), not copy.erased
    head = max(end, *(head for head in heads if head - end < _LARGEST_LOSS), 0)
    if head > end and exact:
        lost.append(end)
    # The index of ids may still name the records inside a gap, or after an erased record.
    order = sorted(kept)
    for cursor in {cursor for name in votes.keys() - copies.keys() for cursor in votes[name]}:
        place = bisect(order, cursor)
        before = order[place - 1] if place else None
        if cursor < head and (before is None or cursor >= before + kept[before].size):
            lost.append(cursor)
    for copy in unplaced.values():
        kept[head] = copy
        head += copy.size
    return Salvage(kept, set(copies), sorted(set(lost)), head)


def _search(
    path: str, data: mmap.mmap, copies: dict[str, _Copy], votes: defaultdict[str, Counter[int]]
) -> None:
    """Add the file's records to ``copies``, and the cursors that it gives them to ``votes``."""
    overflowing: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for key, page in _OVERFLOW.findall(data):
        overflowing[page].append(key)
    for name, key in _ID.findall(data):
        votes[name.decode()][int.from_bytes(key)] += 1
    position = 20
    while match := _RECORD.search(data, position):
        start, end = match.start() - 4, _end_of(data, match.start())
        position = match.end()
        with suppress(DamagedError):
            record = unpack(data[start:end])
            position = end  # What a record's body holds is not part of the log.
            if record.type == ERASED or record.id not in copies:  # An erased copy wins.
                copies[record.id] = _Copy(path, start, end - start, record.type == ERASED)
            before = data[start - 16 : start]
            keys = [before[8:]] if before[4:8] == _INLINE else []
            if before[10:12] == _OVERFLOW_PAGE:
                keys += overflowing[before[:8]]
            votes[record.id].update(int.from_bytes(key) for key in keys if key[:2] == b"\0\0")


def _end_of(data: mmap.mmap, start: int) -> int:
    """Return where a MessagePack array of strings, bytes and numbers ends."""
    position = start + 1
    for _ in range(data[start] & 15):
        if position >= len(data):
            return start
        counted, fixed = _WIDTHS.get(data[position], (0, 0))
        position += 1 + counted
        position += fixed + int.from_bytes(data[position - counted : position])
    return position if position <= len(data) else start
