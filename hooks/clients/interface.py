"""What evlog needs of a coding agent. Every hook imports this, so it imports little."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct

from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients.wire import Object

if TYPE_CHECKING:
    from evlog.hooks.clients.changes import Changes
    from evlog.hooks.clients.finding import Finding
    from evlog.hooks.clients.model import Model
    from evlog.hooks.clients.notes import NotesFolder


class Hook(Struct, frozen=True):
    """One call of a hook, as the adapter has read it."""

    event: str  # The client's name for it. It is used by ``render`` and in error reports.
    where: Where
    happenings: tuple[Happening, ...] = ()
    wake: str = ""  # One of the points in ``worker.wake``, if the worker is to run now.
    transcript: str = ""  # The session's history, which the worker then reads.
    scripted: bool = False  # A program reads the agent's replies, not a person.
    delivers: bool = True  # False if the client would drop what the hook prints for the agent.


class Live(Struct, frozen=True):
    """A session whose history is read while its last turn may still go on."""

    session: str = ""
    launch: str = ""
    resume: int = 0  # From the reading before this one.


class History:
    """The happenings in one file of a client's history, in order. It is read once.

    Afterwards ``resume`` is a position from which a later reading misses nothing, ``understood``
    counts the entries of the conversation, and ``unreadable`` the lines that were skipped.
    A file that cannot be read at all raises EvlogError or OSError.
    """

    resume = 0
    understood = 0
    unreadable = 0

    def __iter__(self) -> Iterator[Happening]:
        return iter(())


class Setup(Struct, frozen=True):
    """What ``init`` or ``uninstall`` was asked for."""

    home: Home
    place: Place  # The project in which the command runs.
    scope: str = "user"  # user, project, or for ``uninstall`` also all.
    resident: bool = False  # Send frequent events to the MCP server, if the client can.


class Probe(Struct, frozen=True):
    """How ``doctor`` sends a prompt through the hook that is registered."""

    command: str | tuple[str, ...]  # A line for ``sh``, or a program and its arguments.
    payload: Object
    environment: dict[str, str] = {}


class SummaryFile(Struct, frozen=True):
    """A file that the client loads by itself, and that may hold the summary block."""

    path: str  # From the top of the work tree.
    hides: tuple[str, ...] = ()  # The client stops loading these once that file exists.


class Client:
    """An adapter. Its package holds one instance, called ``CLIENT``.

    Only ``read`` and ``render`` are required. Other clients' hooks may import the package to ask
    ``recognises``, so it should import its other modules inside the methods that need them.
    """

    name = ""  # As in `--client NAME` and in records.
    title = ""  # As people write it.
    summary_files: tuple[SummaryFile, ...] = ()  # The best comes first.
    own_commands: tuple[str, ...] = ()  # How prompts begin that run one of evlog's commands.

    # Hooks.

    def recognises(self, payload: Object) -> bool:
        """Say whether the payload or the environment shows for certain that this client calls."""
        return False

    def read(self, payload: Object, home: Home) -> Hook | None:
        """Return what a payload reports, or None if it is of no interest."""
        raise NotImplementedError

    def render(self, hook: Hook, text: str, notice: str) -> str:
        """Return the hook's output, in ASCII: ``text`` for the agent, ``notice`` for the user."""
        raise NotImplementedError

    def loaded(self, place: Place, cwd: str) -> str:
        """Return the text of the instructions and notes that the client loads in this folder."""
        return ""

    def has_hooks(self, cwd: str) -> bool:
        """Say whether hooks that ``install`` wrote run in this folder."""
        return False

    # This process.

    def in_shell(self) -> bool:
        """Say whether this process was started by the client or by its shell tool."""
        return False

    def launch_folder(self) -> str:
        """Return the folder in which the session began, if the environment gives it."""
        return ""

    # History.

    def find_history(self, path: str = "") -> list[str]:
        """Return the history files at ``path``, by default the usual place, oldest first."""
        return []

    def session_files(self, transcript: str) -> list[str]:
        """Return the files of a live session, given the one that its hooks name."""
        return [transcript]

    def history(self, path: str, live: Live | None = None) -> History:
        """Read a whole file for an import, or what is new of a ``live`` session."""
        return History()

    def history_stamp(self, path: str) -> int:
        """Return a number that changes with the file. If it falls, reading starts over."""
        return os.path.getsize(path)

    def worked_in(self) -> list[str]:
        """Return the folders in which the client has had sessions."""
        return []

    # The notes that it keeps for itself.

    def notes(self, place: Place) -> "NotesFolder | None":
        """Return the folder of its notes for a project, if there is one."""
        return None

    def find_notes(self, path: str = "") -> "list[NotesFolder]":
        """Return the folders of notes at ``path``, by default those of every project."""
        return []

    # The distiller.

    def model(self) -> "Model | None":
        """Return how to ask this client's model, or None if it cannot run without tools."""
        return None

    # Installing.

    def is_present(self) -> bool:
        """Say whether the client seems to be on this machine."""
        return False

    def install(self, setup: Setup, changes: "Changes") -> list[str]:
        """Add the hooks and the server to ``changes``. Return lines to tell the user."""
        return []

    def uninstall(self, setup: Setup, changes: "Changes") -> None:
        """Add to ``changes`` the removal of all that ``install`` wrote."""

    def is_installed(self, place: Place) -> bool:
        """Say whether any of evlog is registered, so that ``doctor`` checks this client."""
        return self.has_hooks(place.root)

    def check(self, home: Home, place: Place) -> Iterator[tuple[str, "Finding"]]:
        """Yield the name and the finding of each check, beginning with ``registration``."""
        return iter(())

    def probe(self, home: Home, place: Place, prompt: str, cwd: str) -> Probe | None:
        """Return how to submit a prompt in ``cwd`` through the hook registered for ``place``."""
        return None
