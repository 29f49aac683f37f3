"""From the happenings in a client's history to records, for imports and for live sessions."""

import os
from collections.abc import Callable, Iterable, Iterator

from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.capture.happenings import Happening
from evlog.hooks.capture.records import Capture

_CALL = events.ToolUsed.TAG


def records(
    log: Log,
    recorder: Recorder,
    client: str,
    source: Iterable[Happening],
    stored: Callable[[], set[int]] | None = None,
) -> Iterator[Record | None]:
    """Yield their records, except those that a hook or an earlier release gave another id.

    None stands for what the user keeps out. An import passes a cached ``stored_calls``. Without
    that, hooks report every call.
    """
    capture = Capture(recorder, client, live=False)
    for happening in source:
        former = happening.former_key
        if former and log.generation and log.find([capture.id_of(former)]):
            continue
        if not happening.is_guessed:
            yield capture.record(happening)
        elif stored:
            record = capture.record(happening)
            if record is None or _call(record) not in stored():
                yield record


def stored_calls(log: Log, client: str) -> set[int]:
    """Return a digest of each of the client's tool calls in the log."""
    found = (entry.record for entry in log.read())
    return {_call(each) for each in found if (each.type, each.client) == (_CALL, client)}


def _call(record: Record) -> int:
    """Return what a hook's record of a call has in common with a history's."""
    data = record.data
    name = os.path.basename(data.get("path", ""))  # A history may not give the project's folder.
    return hash((record.session, name, *map(data.get, ("turn", "kind", "command"))))
