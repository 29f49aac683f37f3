"""The graph view as a hook reads it: as it stands, and never while a purge is due."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.hooks.injection.occasion import Occasion
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime import view


@contextmanager
def opened(
    log: Log, occasion: Occasion | None = None, *, outdated: bool = False
) -> Iterator[sqlite3.Connection | None]:
    """Give the view, or None if there is none to read.

    Rebuilding it after an upgrade takes as long as the log is large. Meanwhile, with ``outdated``,
    that of the earlier release is given: each has kept its table of memories in the same form.
    """
    is_readable = (outdated or is_current(log)) and not (occasion and _is_erasing(log, occasion))
    db = view.open_view(log.home, "graph") if is_readable else None
    try:
        yield db
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        log.home.report("graph view", error)
    finally:
        if db:
            db.close()


def is_current(log: Log) -> bool:
    """Say whether this release's rules built the view. If not, the worker is rebuilding it."""
    return view.has_version(log.home, "graph", RULES_VERSION)


def _is_erasing(log: Log, occasion: Occasion) -> bool:
    with suppress(EvlogError, OSError):
        return occasion.stored and bool(log.purge_due())
    return False
