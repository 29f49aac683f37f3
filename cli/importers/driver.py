"""What every import shares. An importer is a function that yields items; this does the rest.

The whole source is read before anything is appended, so a bad line leaves the log as it was.
Record ids come from the source, so an import that was killed is finished by running it again.
"""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers.folders import KnownProjects
from evlog.eventlog.events import MemoryAdded
from evlog.eventlog.record import Record, pack, unpack
from evlog.projections.memory import queries
from evlog.projections.runtime.runner import Progress

_BATCH = 2000
_STAGED_IN_MEMORY = 32 << 20


class SourceItem(Struct, frozen=True):
    """An entry of a source. Its ``records`` are read only if the user does not keep it out."""

    records: Iterable[Record]
    project: str  # That of the source, wherever the user sends it.
    paths: Sequence[str] = ()  # The files that it concerns.
    folder: str = ""  # The project's, if the source says.
    captured: int = 0  # When a tool captured it, if one did. A pause at that time keeps it out.


# A bare record has been judged already, as a session's are by capture. None was kept out there.
Found = SourceItem | Record | None


class Imported(Struct, frozen=True):
    """How many records an import read, how many of them were new, and where those went."""

    read: int
    added: int
    projects: dict[str, int]
    dry_run: bool


def run(
    space: Workspace,
    source: Iterable[Found],
    *,
    into: str = "",
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Imported:
    """Append those of the records that are new, then bring the views up to date.

    ``into`` is the project of all, if given.
    """
    records = _admitted(space, source)
    read, batches = 0, 0
    seen: set[str] = set()
    projects: Counter[str] = Counter()
    with tempfile.SpooledTemporaryFile(_STAGED_IN_MEMORY) as stage:
        while batch := [replace(r, project=into or r.project) for r in islice(records, _BATCH)]:
            read += len(batch)
            new = _new(space, batch, seen)
            space.check(new)
            if dry_run:
                projects.update(record.project for record in new)
            else:
                pickle.dump([pack(record) for record in new], stage)
                batches += 1
        stage.seek(0)
        for _ in range(batches):
            added = space.append(map(unpack, pickle.load(stage)))
            projects.update(entry.record.project for entry in added)
    if not dry_run:
        space.refresh(progress)
    return Imported(read, projects.total(), dict(sorted(projects.items())), dry_run)


def _admitted(space: Workspace, source: Iterable[Found]) -> Iterator[Record]:
    """Yield the records that neither ``exclude`` nor a pause keeps out, and count the others."""
    known, was_paused, kept_out = KnownProjects(space), space.recorder.was_paused, 0
    for item in source:
        if isinstance(item, Record):
            yield item
        elif (
            item is None
            or known.excludes(item.project, *item.paths, folder=item.folder)
            or (item.captured and was_paused(item.project, item.captured, item.captured))
        ):
            kept_out += 1
        else:
            yield from item.records
    if kept_out:
        space.warn(f"left out {kept_out:,} that `exclude` or a pause keeps out")


def _new(space: Workspace, batch: list[Record], seen: set[str]) -> list[Record]:
    # An exported memory that a rule made has an id that no record has, so ask the graph too.
    stated = [record.id for record in batch if record.type == MemoryAdded.TAG]
    if stated:
        with space.graph() as db:
            seen.update(name for name in stated if queries.get(db, name))
    new = []
    for record in space.log.unknown(batch):
        if record.id not in seen:
            seen.add(record.id)
            new.append(record)
    return new
