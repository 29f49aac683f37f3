"""What a projector may use beside its own state: the log, and work shared within a batch."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import msgspec

from evlog.eventlog.log import Log
from evlog.eventlog.record import Entry, Record

A = TypeVar("A")
R = TypeVar("R")
Step = Callable[["Feed"], None]  # A projector's `prepare`.

_PART = 200  # Records.


class Feed:
    """One batch, or a part of one. A part has no ``log``, and so only its own records."""

    def __init__(self, log: Log | None, entries: list[Entry]) -> None:
        self.entries = entries
        self.memo: dict[Any, Any] = {}  # Results of pure functions of records, never state.
        self._log = log
        self._known = {entry.cursor: entry.record for entry in entries}

    def records(self, cursors: Sequence[int]) -> list[Record]:
        """Return the records at these cursors, in no particular order."""
        found = [self._known[cursor] for cursor in cursors if cursor in self._known]
        if self._log and len(found) < len(cursors):
            older = self._log.at([cursor for cursor in cursors if cursor not in self._known])
            found += [entry.record for entry in older]
        return found

    def shared(self, key: Hashable, function: Callable[[A], R], argument: A) -> R:
        """Call a pure function, unless its last call under ``key`` had an equal argument."""
        last = self.memo.get((function, key))
        if last is None or last[0] != argument:
            last = self.memo[function, key] = (argument, function(argument))
        return cast(R, last[1])

    def prepared(self, steps: list[Step]) -> dict[Any, Any]:
        """Return the memo that the steps fill. The projectors will meet any error themselves."""
        with suppress(Exception):
            for step in steps:
                step(self)
        return self.memo

    def clear(self) -> None:
        """Let the batch's records and results go, although a projector may keep its feed."""
        for held in (self.entries, self.memo, self._known):
            held.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a part as MessagePack, which is several times faster."""
        return _unpacked, (msgspec.msgpack.encode(self.entries),)


def _unpacked(entries: bytes) -> Feed:
    return Feed(None, msgspec.msgpack.decode(entries, type=list[Entry]))


def parts(entries: list[Entry]) -> Iterator[Feed]:
    """Divide a batch into parts that can be prepared apart, since each has whole sessions."""
    sessions: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        sessions[entry.record.session].append(entry)
    part: list[Entry] = []
    for own in sessions.values():
        part += own
        if len(part) >= _PART:
            yield Feed(None, part)
            part = []
    if part:
        yield Feed(None, part)
