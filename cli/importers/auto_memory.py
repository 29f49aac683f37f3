"""The notes that clients keep for themselves, imported at once. The worker follows changes."""

import os
from collections.abc import Iterator

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers.driver import SourceItem
from evlog.cli.importers.folders import KnownProjects
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import locate
from evlog.eventlog.record import Record
from evlog.hooks import clients
from evlog.hooks.reactors.auto_memory import Intake, changed_at


def items(
    space: Workspace, path: str, project: str = "", client: str = clients.DEFAULT
) -> Iterator[SourceItem]:
    """Yield an item for each file, in ``project``, or else the one that its folder is for."""
    adapter, known = clients.get(client), KnownProjects(space)
    if path and not os.path.isdir(os.path.expanduser(path)):
        raise EvlogError(f"there is no folder {path}; give one that holds {adapter.title}'s memory")
    for folder in adapter.find_notes(path):
        own = known.key_of(locate(folder.cwd).project if folder.cwd else folder.project)
        with space.graph() as db:
            intake = Intake(db, space.recorder, client, folder, project or own)
        for file in folder.files():
            time = changed_at(file)
            yield SourceItem(_records(intake, file, time), own, [file], folder.cwd, time)


def _records(intake: Intake, file: str, time: int) -> Iterator[Record]:
    for order, note in enumerate(intake.folder.read(file)):
        yield intake.record(note, order, time)
