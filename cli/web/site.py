"""What the requests of one ``evlog ui`` share: the store, the model, and the changes made."""

import sqlite3
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property, partial

from msgspec import Struct

from evlog.cli.app import lint
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.record import Entry, Record, Trust
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.findings import NOTE_TYPES
from evlog.hooks.worker import wake
from evlog.projections.graph import listing
from evlog.projections.memory import queries
from evlog.projections.runtime import registry
from evlog.projections.runtime.runner import Progress
from evlog.projections.search import meaning

PATIENCE = 2.0  # Seconds for which Review waits for the findings.


class PageWorkspace(Workspace):
    """A workspace that notes the ids of what it appends, and does not wait for a replay."""

    appended: tuple[str, ...] = ()

    def append(self, records: Iterable[Record]) -> list[Entry]:
        added = super().append(records)
        self.appended += tuple(entry.record.id for entry in added)
        return added

    graph = Workspace.snapshot

    def refresh(self, progress: Progress | None = None, *, thorough: bool = False) -> None:
        """The change is in the log by now, so nothing here may report that it failed."""
        try:
            for projector in registry.prompt_views(self.home):
                with self.home.lock(f"view-{projector.name}", 0):
                    pass
            if self.behind:
                raise BusyError("the views are far behind")
            super().refresh(progress, thorough=thorough)
        except (EvlogError, OSError, sqlite3.Error):
            with suppress(OSError):
                wake.wake(self.home, wake.Job())


class Change(Struct):
    """What the user did on the page. ``undo`` is None if there is nothing left to take back."""

    message: str
    undo: Callable[[Workspace], object] | None = None
    memories: tuple[str, ...] = ()  # Only their ids, so that a purge leaves no text here.
    project: str = ""
    time: int = 0
    undone: bool = False


class _Check(Struct):
    stamp: object
    size: int
    newest: int
    findings: Future[list[lint.LintFinding]]


class Site:
    """``project`` is the one to show first, by default that of the folder ``cwd``."""

    def __init__(
        self, home: Home, cwd: str, project: str | None = None, trust: Trust = "user"
    ) -> None:
        self.home, self.cwd, self.project, self.trust = home, cwd, project, trust
        self.changes: dict[str, Change] = {}
        self.writing = threading.Lock()
        self.checked: dict[str, _Check] = {}
        self._checker = ThreadPoolExecutor(1)

    @cached_property
    def meaning(self) -> meaning.Meaning | None:
        """Search by meaning, if the model is there."""
        return meaning.connect(self.home)

    def workspace(self, project: str | None = None) -> PageWorkspace:
        """Return the workspace for one request. Reading through it appends nothing."""
        return PageWorkspace(
            project or self.project,
            home=self.home,
            cwd=self.cwd,
            agent="",
            trust=self.trust,
            client="",
            thorough=False,
            passive=True,
        )

    def findings(self, space: Workspace) -> list[lint.LintFinding] | None:
        """Return what `lint` finds, or None if that takes long. It goes on in the background.

        It is run again only for new or edited notes, not after each answer.
        """
        with space.snapshot() as db:
            notes = listing.Filter(project=space.project, types=NOTE_TYPES)
            size = sum(listing.groups(db, notes).values())
            newest = next((memory.time for memory in listing.memories(db, notes)), 0)
            edits = len(queries.marks_of_types(db, events.MemoryRevised.TAG))
        checkout = Checkout(self.home, space.place)
        stamp = space.log.generation, edits, checkout.stamps, clock.now() // clock.DAY
        last = self.checked.get(space.project)
        if last is None or last.stamp != stamp or size > last.size or newest > last.newest:
            check = partial(lint.lint, meaning=self.meaning, orphans=False)
            found = self._checker.submit(check, self.workspace(space.project))
            last = self.checked[space.project] = _Check(stamp, size, newest, found)
        if not wait([last.findings], PATIENCE).done:
            return None
        if last.findings.exception():
            self.checked.pop(space.project, None)  # So that the next visit tries again.
        return last.findings.result()
