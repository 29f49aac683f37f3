"""What the requests of one ``evlog ui`` share: the store, the model, and the changes made."""

import secrets
import threading
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct

from evlog.cli.app.undo import Undoable
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.eventlog.home import Home
from evlog.projections.search import meaning


class Change(Struct):
    """What the user did on the page. ``undo`` is None if there is nothing left to take back."""

    key: str  # Random, so that a page left open from an earlier run undoes nothing here.
    time: int
    message: str
    undo: Callable[[Workspace], object] | None
    memories: tuple[str, ...] = ()  # Only their ids, so that a purge leaves no text here.
    undone: bool = False


class Site:
    """``project`` is the one to show first, by default that of the folder ``cwd``."""

    def __init__(self, home: Home, cwd: str, project: str | None = None) -> None:
        self.home, self.cwd, self.project = home, cwd, project
        self.changes: dict[str, Change] = {}
        self.writing = threading.Lock()
        self.searching = threading.Lock()  # The model is loaded once, by the first search.

    @cached_property
    def meaning(self) -> meaning.Meaning | None:
        """Search by meaning, if the model is there."""
        return meaning.connect(self.home)

    def workspace(self, project: str | None = None) -> Undoable:
        """Return the user's workspace for one request. Reading through it appends nothing."""
        return Undoable(
            project or self.project,
            home=self.home,
            cwd=self.cwd,
            agent="",
            trust="user",
            client="",
            thorough=False,
            passive=True,
        )

    def note(
        self,
        message: str,
        undo: Callable[[Workspace], object] | None = None,
        memories: tuple[str, ...] = (),
    ) -> Change:
        """Add a change to the list. The caller holds ``writing``."""
        change = Change(secrets.token_hex(4), clock.now(), message, undo, memories)
        self.changes[change.key] = change
        return change
