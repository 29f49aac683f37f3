"""Importers of sessions that other packages add, through the entry point group ``evlog.importers``.

An importer is a function from a path to happenings. It need not give ids, and may leave out times:
both are filled in here so that importing the same file again adds nothing.
"""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points

from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.hooks.capture.happenings import Happening
from evlog.hooks.reactors import history

GROUP = "evlog.importers"
_EARLIEST, _LATEST = 365 * clock.DAY, 7000 * 365 * clock.DAY


def names() -> list[str]:
    """Return the names of the importers that are installed."""
    return sorted(entry_points(group=GROUP).names)


def records(space: Workspace, name: str, path: str) -> Iterator[Record | None]:
    """Yield the records of what an importer reads."""
    try:
        importer = entry_points(group=GROUP)[name].load()
    except Exception as error:
        raise EvlogError(
            f"the importer {name} cannot be loaded ({error}); update or remove its package"
        ) from error
    path = os.path.abspath(os.path.expanduser(path))
    if not os.path.exists(path):
        raise EvlogError(f"{path} does not exist; give a file or folder that {name} can read")
    try:
        happenings = _completed(importer(path), path)
        yield from history.records(space.log, space.recorder, name, happenings)
    except (EvlogError, OSError):
        raise
    except Exception as error:
        raise EvlogError(
            f"the importer {name} failed on {path} ({type(error).__name__}: {error}). "
            "Nothing was imported"
        ) from error


def _completed(happenings: Iterable[Happening], path: str) -> Iterator[Happening]:
    """Give each happening a key, and a time after that of the one before it in its session."""
    modified = int(os.path.getmtime(path) * clock.SECOND)
    counts: Counter[str] = Counter()
    latest: dict[str, int] = {}
    for happening in happenings:
        if not isinstance(happening, Happening):
            raise TypeError(f"it yielded a {type(happening).__name__}, not a Happening")
        where = happening.where
        if where.time and not _EARLIEST < where.time < _LATEST:
            raise ValueError(f"the time {where.time} is not in microseconds since 1970")
        session = str(where.session) or path
        counts[session] += 1
        time = int(where.time) or latest.get(session, modified)
        latest[session] = max(time, latest.get(session, 0) + 1)
        yield replace(
            happening,
            where=replace(where, session=session, time=latest[session]),
            key=happening.key or f"{session} {counts[session]}",
        )
