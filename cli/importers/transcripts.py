"""The history that a coding agent keeps of its own sessions."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from evlog.cli.app.workspace import Workspace
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.hooks import clients
from evlog.hooks.reactors import history
from evlog.projections.runtime.runner import Progress


def find(path: str = "", client: str = clients.DEFAULT) -> list[str]:
    """Return a client's history files at a path, by default in their usual place."""
    adapter, path = clients.get(client), os.path.expanduser(path)
    if path and not os.path.exists(path):
        raise EvlogError(f"{path} does not exist; give a transcript, or a folder that holds some")
    return adapter.find_history(path)


def records(
    space: Workspace, files: list[str], client: str, progress: Progress
) -> Iterator[Record | None]:
    """Yield the files' records, and warn of what is skipped."""
    adapter, stored = clients.get(client), cache(partial(history.stored_calls, space.log, client))
    sizes = [os.path.getsize(file) if os.path.exists(file) else 0 for file in files]
    done, total = 0, sum(sizes)
    left_out: Counter[str] = Counter()
    for file, size in zip(files, sizes, strict=True):
        try:
            source = adapter.history(file, home=space.home)
            yield from history.records(space.log, space.recorder, client, source, stored)
        except OSError as error:
            space.warn(f"skipped {file}: {error.strerror}")
        except EvlogError as error:
            space.warn(f"skipped {file}: {error}")
        else:
            left_out.update(source.left_out)
            if source.unreadable and not source.understood and len(files) == 1:
                raise EvlogError(
                    f"{file} is not a {adapter.title} transcript; see `evlog import --help`"
                )
            if source.unreadable:
                lines = count(source.unreadable, "line")
                space.warn(f"{file}: skipped {lines} that could not be read as JSON")
        done += size
        progress(done, total)
    for what, number in left_out.most_common():
        space.warn(f"left out {what}: {number:,}")
