"""From the happenings in a client's history to records, for imports and for live sessions."""

from collections.abc import Iterable, Iterator

from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.capture.happenings import Happening
from evlog.hooks.capture.records import Capture


def records(
    log: Log, recorder: Recorder, client: str, happenings: Iterable[Happening]
) -> Iterator[Record]:
    """Yield their records, except those that an earlier release stored under another id."""
    capture = Capture(recorder, client, live=False)
    for happening in happenings:
        former = happening.former_key
        if former and log.generation and log.find([capture.id_of(former)]):
            continue
        if record := capture.record(happening):
            yield record
