"""The pure steps from a stream's records to its memories. All views share their results."""

from array import array
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import lru_cache

from evlog.eventlog import clock, events
from evlog.eventlog.record import Entry, Record, age
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import streams, summaries
from evlog.projections.memory.rules.sessions import Derived
from evlog.projections.memory.rules.titles import Title
from evlog.projections.memory.stored import digest
from evlog.projections.runtime.feed import Feed

Loose = list[tuple[Record, events.Event]]  # The events that belong to no stream.

_EARLIEST, _LATEST = -70 * 365 * clock.DAY, 7100 * 365 * clock.DAY
_LONG_SESSION = 500  # Records.
# A worker may update the graph and the other views in two runs, and need not derive twice.
_derive_long = lru_cache(1)(streams.derive)


def sort(feed: Feed, entries: list[Entry]) -> tuple[dict[str, bytes], Loose]:
    """Return the packed cursors that each stream gains, and the other events."""
    return feed.shared(None, _sort, entries)


def _sort(entries: list[Entry]) -> tuple[dict[str, bytes], Loose]:
    grown: defaultdict[str, list[int]] = defaultdict(list)
    loose = []
    for entry in entries:
        record = entry.record
        if not (_EARLIEST < record.time < _LATEST and -1440 < record.offset < 1440):
            # Raising sets the record aside. Left in, it would make every `publish` fail.
            raise ValueError("no calendar holds this time")
        if record.type in streams.TAGS:
            grown[streams.key_of(record)].append(entry.cursor)
        elif record.type not in streams.IGNORED and (event := events.decode(record)):
            loose.append((record, event))
    return {stream: array("q", cursors).tobytes() for stream, cursors in grown.items()}, loose


def derive(feed: Feed, stream: str, cursors: bytes, marked: Container[str] = ()) -> Derived:
    """Return what the rules make of a stream's packed cursors, with the ``marked`` rejects."""
    if marked:
        return streams.derive(stream, _records(feed, cursors), marked)
    derived: Derived | None = feed.memo.get((stream, cursors))
    if derived is None:
        records = _records(feed, cursors)
        rules = _derive_long if len(records) > _LONG_SESSION else streams.derive
        derived = feed.memo[stream, cursors] = rules(stream, records)
    return derived


def summarised(feed: Feed, stream: str, memories: list[Memory], names: list[Title]) -> list[Memory]:
    """Return a session's memories with its summaries."""
    return feed.shared(stream, _summarise, (memories, names))


def prepare(feed: Feed) -> Iterator[Memory]:
    """Work out and yield a batch's memories as they are if nothing else bears on their streams."""
    grown, _ = _sort(feed.entries)
    for stream, cursors in grown.items():
        derived = derive(feed, stream, cursors)
        memories = derived.memories
        if streams.is_session(stream):
            memories = summarised(feed, stream, memories, derived.session_titles)
        for memory in memories:
            feed.shared(memory.id, digest, memory)
            yield memory


def _summarise(session: tuple[list[Memory], list[Title]]) -> list[Memory]:
    return summaries.summarise(*session)


def _records(feed: Feed, cursors: bytes) -> tuple[Record, ...]:
    return tuple(sorted(feed.records(array("q", cursors)), key=age))
