"""The turns that no model has read yet, grouped into calls. A session stays in one call.

A turn is done when the log holds a ``turn.distilled`` fact for it, so progress survives a replay
and travels with sync. A turn that went on after it was read is read again.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from evlog.eventlog import clock
from evlog.eventlog.log import Log
from evlog.eventlog.record import age
from evlog.eventlog.settings import DistillSettings
from evlog.hooks.reactors.distiller.sources import Material, shortened
from evlog.projections.memory.model import Memory

QUIET = 3 * 3600 * clock.SECOND  # After this long a session counts as over.
_SHARED_BYTES = 30_000  # Of a call that holds several sessions.
_SHARED_TURNS = 40
_SESSION_BYTES = 80_000  # Of a call that holds one.
_OVERHEAD_BYTES = 16_000  # The instructions and the known memories.


def captured_here(log: Log, episodes: list[Memory]) -> list[Memory]:
    """Leave out the turns that came by sync: the machine that saw them distils them."""
    first = log.find(episode.records[0] for episode in episodes)
    origin = log.home.origin
    own = {entry.record.id for entry in first if entry.record.origin == origin}
    return [episode for episode in episodes if episode.records[0] in own]


def is_running(episode: Memory, now: int) -> bool:
    """Say whether the last turn of a session may yet get its reply."""
    return not episode.outcome and now - episode.time < QUIET


def batches(
    sessions: Iterable[list[Material]], attempts: dict[str, int], settings: DistillSettings
) -> Iterator[list[Material]]:
    """Group sessions, given newest first, into calls, each within one project and namespace.

    Every unusable answer halves the calls that a turn goes into, so that a turn which the model
    cannot take is parked with few others. New turns never join those being tried again.
    """

    def kind(source: Material) -> tuple[str, str, int]:
        return source.memory.project, source.memory.namespace, attempts.get(source.memory.id, 0)

    # Another command may run a local model, whose context is small.
    largest = _SHARED_BYTES if settings.command else _SESSION_BYTES
    largest = min(largest, max(settings.daily_kilobytes * 1000 - _OVERHEAD_BYTES, 4000))
    filling: dict[tuple[str, str, int], list[Material]] = {}
    for session in sessions:
        for key, turns in groupby(session, kind):
            tried = key[2]
            most_bytes, most_turns = min(largest, _SHARED_BYTES) >> tried, _SHARED_TURNS >> tried
            piece_bytes = min(largest, _SHARED_BYTES >> tried) if tried else largest
            for piece in _fit(list(turns), piece_bytes):
                batch = filling.setdefault(key, [])
                if batch and (_size(batch + piece) > most_bytes or len(batch + piece) > most_turns):
                    yield _oldest_first(batch)
                    batch.clear()
                batch += piece
    yield from map(_oldest_first, filling.values())


def _fit(turns: list[Material], limit: int) -> Iterator[list[Material]]:
    """Yield a session whole, with less of the agent's words if need be. Else yield it in order."""
    for divisor in (1, 2, 4):
        whole = [shortened(turn, divisor) for turn in turns]
        if _size(whole) <= limit:
            yield whole
            return
    piece: list[Material] = []
    for turn in (shortened(turn, 2) for turn in turns):
        if piece and _size(piece) + turn.size > limit:
            yield piece
            piece = []
        piece.append(turn)
    yield piece


def _size(turns: list[Material]) -> int:
    return sum(turn.size for turn in turns)


def _oldest_first(batch: list[Material]) -> list[Material]:
    starts: dict[str, tuple[int, str]] = {}
    for turn in batch:
        starts.setdefault(turn.memory.session, age(turn.records[0]))
    return sorted(batch, key=lambda turn: starts[turn.memory.session])
