"""A new session's briefing, composed beforehand by the worker so that the hook only reads a file.

It is used only while the log, the repository and the files that it speaks of are as they were.
"""

import os

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import disk, events, state
from evlog.eventlog.git import cache, files
from evlog.eventlog.log import Log
from evlog.eventlog.record import make_id
from evlog.eventlog.storage import spool
from evlog.hooks.injection.occasion import Injection, Occasion
from evlog.projections.memory.version import RULES_VERSION

_GIT_FILES = ("index", "HEAD", "logs/HEAD", "packed-refs", "refs/heads", "reftable/tables.list")


class Prepared(Struct, frozen=True):
    """A briefing, and what it was made from."""

    injection: Injection
    key: str
    cursor: int
    stamps: cache.Stamps
    sessions: tuple[str, ...] = ()  # The latest ones. It may quote them, so they do not get it.


def load(log: Log, occasion: Occasion) -> Prepared | None:
    """Return the briefing that was prepared for this occasion, if it still holds."""
    found = state.load(_path(occasion), Prepared, None)
    if found is None or found.key != key(log, occasion):
        return None
    is_current = is_quiet(log, found.cursor) and found.stamps == cache.stamps(found.stamps)
    return found if is_current else None


def renew(log: Log, occasion: Occasion) -> bool:
    """Say whether the prepared briefing still holds. If so, note that it holds up to now."""
    head = log.head()
    if ready := load(log, occasion):
        save(log, occasion, replace(ready, cursor=head))
    return ready is not None


def save(log: Log, occasion: Occasion, briefing: Prepared) -> None:
    """Keep a briefing, unless a purge has begun since it was made."""
    state.save(_path(occasion), briefing)
    if log.purge_due() or briefing.key != key(log, occasion):
        disk.remove(_path(occasion))


def git_files(occasion: Occasion) -> list[str]:
    """Return the files that change with a commit or a switch, in any of the work trees."""
    common = occasion.place.git or files.git_folder(occasion.place.root)
    trees = os.path.join(common, "worktrees")
    folders = [common, *(os.path.join(trees, name) for name in disk.names(trees))]
    return [trees, *(os.path.join(folder, name) for folder in folders for name in _GIT_FILES)]


def is_quiet(log: Log, cursor: int) -> bool:
    """Say whether nothing has happened since a cursor that could change a memory."""
    lag = log.batch(cursor, 50)
    is_routine = all(entry.record.type in events.ROUTINE for entry in lag.entries)
    return is_routine and lag.end == lag.head and not spool.waiting(log.home)


def _path(occasion: Occasion) -> str:
    name = make_id(occasion.place.root, occasion.client, occasion.namespace)
    return occasion.home.state("prepared", name)


def key(log: Log, occasion: Occasion) -> str:
    """Return what a briefing depends on, besides records and files."""
    where = (occasion.place.project, occasion.place.branch, occasion.loaded())
    return make_id(log.generation, str(RULES_VERSION), *where)
