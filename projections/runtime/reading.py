"""What a reader does before it opens a view. It never waits, and never does much work."""

import os
from typing import Literal

from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.projections.runtime import view

SMALL_LAG = 1_000_000  # Bytes of log: a few sessions, or a fraction of a second's work.
_FEW_SPOOLED = 200


def prepare(log: Log, name: str, version: int) -> Literal["current", "behind", "missing"]:
    """Apply a small lag to a built-in view if it is free, and say how the view now stands.

    One that is behind can be read as it is. One that is missing was never built, or was built by
    other rules or before a purge, and must be built before it is read. If there is no lag, no
    projector is imported.
    """
    path = view.current(log.home, name)
    if not os.path.basename(path).startswith(view.file_prefix(log.generation, version)):
        return "missing"
    reached, head = view.reached(log.home, name, log.generation), log.head()
    if reached > head or (head and not reached):
        return "missing"
    spooled = len(spool.waiting(log.home))
    if reached == head and not spooled:
        return "current"
    if head - reached > SMALL_LAG or spooled > _FEW_SPOOLED:
        return "behind"
    from evlog.projections.runtime import registry, runner

    try:
        runner.update(Log(log.home, wait=0.3), registry.built_in(log.home, name), wait=0)
    except BusyError:
        return "behind"
    except (EvlogError, OSError) as error:
        log.home.report(f"view {name}", error)
        return "behind"
    return "current"
