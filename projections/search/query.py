"""What is asked of search, and what it answers."""

import msgspec

from evlog.projections.graph.listing import Filter
from evlog.projections.memory.model import Memory

ENTRY = 36  # Bytes that are left beside each passage for a prompt, for its date, type and id.


class Query(msgspec.Struct, frozen=True):
    """Any text, and where and when to look for it. Times are UTC microseconds."""

    text: str
    wanted: Filter = Filter()
    now: int = 0
    before: int | None = None  # Answer from older memories alone.
    limit: int = 10
    branch: str = ""
    files: tuple[str, ...] = ()  # Those being worked on.
    root: str = ""  # The project's folder. If given, memories whose files are gone are stale.
    exclude: frozenset[str] = frozenset()
    more_terms: tuple[str, ...] = ()  # What an unfinished last word may stand for.
    of_note: bool = False  # It is a note: answer with other stated memories, and no passages.
    unasked: bool = False  # It is a prompt: answer with only what the gate lets through,
    room: int = 1860  # in so many bytes.

    @property
    def moment(self) -> int:
        """The time from which ages and relative dates are counted."""
        return self.now if self.before is None else min(self.now, self.before)


class Hit(msgspec.Struct, frozen=True):
    """A memory that was found. Its signals add up to its score."""

    memory: Memory
    score: float
    signals: dict[str, float]
    confidence: float = 0.0  # From 0 to 1: how sure the gate is that the best hits are of use.
    injected: bool = False  # Whether a prompt with this text would be given it unasked.
    passage: str = ""  # The part of the memory that bears on the query, on one line.
    closeness: float = 0.0  # Up to 1. It is 0 if only a memory beside or linked to it matched.


def within(wanted: Filter, start: int | None, end: int | None) -> Filter:
    """Narrow a filter to a stretch of time."""
    since = max((time for time in (wanted.since, start) if time is not None), default=None)
    until = min((time for time in (wanted.until, end) if time is not None), default=None)
    return msgspec.structs.replace(wanted, since=since, until=until)
