"""What a purge of a text could not see, because it lay on another machine."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product

from msgspec import msgpack

from evlog.cli.upkeep import purge_search
from evlog.cli.upkeep.purge_plan import Target
from evlog.eventlog import events, purges
from evlog.eventlog.log import Log
from evlog.eventlog.purges import LASTING
from evlog.eventlog.record import Entry


def find(log: Log, cursor: int, is_unsent: Callable[[Entry], bool]) -> Target | None:
    """Return a purged text that is in the records since the last sync, which ended at ``cursor``.

    Only those count that have just met the purge: either it or they have yet to be sent. What was
    written in knowledge of the purge stays.
    """
    phrases: dict[str, bool] = {}  # By fingerprint, whether the purge has yet to be sent.
    for entry in log.read(cursor):
        if entry.record.type == events.RecordsPurged.TAG:
            with suppress(ValueError):
                purge = msgpack.decode(entry.record.body, type=events.RecordsPurged)
                phrases.setdefault(purge.phrase, is_unsent(entry))
    phrases.pop("", None)
    for unsent in set(phrases.values()):
        entries = (entry for entry in log.read(cursor) if is_unsent(entry) != unsent)
        records = [entry.record for entry in entries if entry.record.type not in LASTING]
        # A picture's bytes would take long to search, and hold no phrase.
        texts = {
            text for record in records for text in purge_search.texts(record) if "\0" not in text
        }
        for fingerprint, text in product(phrases, texts):
            if phrases[fingerprint] == unsent and (phrase := purges.phrase_in(text, fingerprint)):
                among = frozenset(record.id for record in records)
                return Target(text=phrase, among=among, fingerprint=fingerprint)
    return None
