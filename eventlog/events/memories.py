"""What people, agents and reactors say of memories."""

from typing import ClassVar

from msgspec import Struct

from evlog.eventlog.events.base import Event, Id, Ids, Links


class Parts(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a memory from a session is made of. Readers use these, and never parse its text."""

    prompt: str = ""  # What the user typed.
    pasted: str = ""  # What the user pasted, which may be anyone's words.
    asides: tuple[str, ...] = ()  # What the user added or corrected during the turn.
    answers: tuple[tuple[str, str], ...] = ()  # The turn's questions, each with the user's answer.
    remarks: tuple[str, ...] = ()  # What the agent said during the turn.
    reply: str = ""  # The agent's last words.
    cut_off: bool = False  # The turn ended with no reply at all.
    stopped: str = ""  # Why, if the client said: interrupted, limit or error.
    commands: tuple[str, ...] = ()  # What was run. Of a failure, the command that failed.
    question: str = ""
    answer: str = ""
    approach: str = ""  # What a plan chose, in a sentence or two.
    tests: tuple[str, ...] = ()  # The tests or lint rules that failed.
    error: str = ""  # The line of output that says what went wrong.
    cause: str = ""  # Why it went wrong, in the agent's words.
    fix: str = ""  # What was done before it passed.
    failing: bool = False  # It still failed when it was last run.


class MemoryAdded(Event, frozen=True):
    """A memory stated outright. It takes the record's id."""

    TAG = "memory.added"
    LIMITS: ClassVar = {"text": 0, "parts": 0}
    text: str = ""
    type: str = "context"
    title: str = ""
    source: str = "remember"
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    ref: str = ""
    status: str = "active"
    general: bool = False  # Applies in every project.
    pinned: bool = False
    order: int = 0  # Its place among memories of the same time.
    cwd: str = ""
    branch: str = ""
    supersedes: Ids = ()
    cites: Ids = ()  # Records it was made from; purging one of them purges this.
    links: Links = ()
    parts: Parts = Parts()  # Of a memory that was exported with them,
    said: int = 1  # and how often it had been said by then.


class Mark(Event, frozen=True):
    """Something said of the memory ``target``. It may arrive before that memory does."""

    target: Id = ""
    cites: Ids = ()


class MemoryForgotten(Mark, frozen=True):
    """The memory is hidden, unless this mark is undone."""

    TAG = "memory.forgotten"
    seen: Ids = ()  # Of a note that was deleted in the vault: the memory's records at that time.


class TaskClosed(Mark, frozen=True):
    """The task is done, or with ``done`` false, open again."""

    TAG = "task.closed"
    done: bool = True


class MemorySuperseded(Mark, frozen=True):
    """The target is retired. ``by`` replaces it, if any memory does, or says the ``same``."""

    TAG = "memory.superseded"
    by: Id = ""
    same: bool = False


class MemoryKept(Mark, frozen=True):
    """The user has reviewed the memory and lets it stand: alone, or beside ``other``."""

    TAG = "memory.kept"
    other: Id = ""


class MemoryPinned(Mark, frozen=True):
    """The memory is in every briefing, or with ``pinned`` false, no longer."""

    TAG = "memory.pinned"
    pinned: bool = True


class MemoryWidened(Mark, frozen=True):
    """The memory applies in every project, or with ``general`` false, in its own alone."""

    TAG = "memory.widened"
    general: bool = True


class MemoryRevised(Mark, frozen=True):
    """The memory has new text. ``parents`` are the revisions that the editor had seen."""

    TAG = "memory.revised"
    LIMITS: ClassVar = {"text": 0, "properties": 0}
    text: str = ""
    tags: tuple[str, ...] | None = None
    type: str = ""
    properties: str = ""  # The user's own front matter, as YAML.
    parents: Ids = ()


class MemoryMoved(Mark, frozen=True):
    """The user moved or renamed the memory's note, which now lies at ``path`` in the vault."""

    TAG = "memory.moved"
    path: str = ""


class MarkUndone(Mark, frozen=True):
    """The user took back ``mark``, a record or a noted line. It is as if it had not been said."""

    TAG = "mark.undone"
    mark: Id = ""


class MemoryShared(Mark, frozen=True):
    """The user gave the memory, as it read then, to the team of the record's project."""

    TAG = "memory.shared"
    LIMITS: ClassVar = {"text": 0}
    text: str = ""
    type: str = ""
    title: str = ""
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    status: str = "active"
    time: int = 0
    offset: int = 0


class MemoryUnshared(Mark, frozen=True):
    """The user withdrew the shares that this cites."""

    TAG = "memory.unshared"
