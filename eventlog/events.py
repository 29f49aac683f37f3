"""Every event type, under its permanent wire tag.

Fields are added with defaults and never repurposed. ``LIMITS`` gives the characters kept of a
field after redaction, where that is not 2,000; 0 keeps all of it.
"""

from typing import ClassVar

import msgspec

from evlog.eventlog.record import Record

TYPES: dict[str, type["Event"]] = {}


class Event(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The body of a record."""

    TAG: ClassVar[str] = ""
    VERSION: ClassVar[int] = 1
    LIMITS: ClassVar[dict[str, int]] = {}

    def __init_subclass__(cls) -> None:
        TYPES[cls.TAG] = cls


def decode(record: Record) -> Event | None:
    """Return the record's event, or None if its type or version is not known here."""
    kind = TYPES.get(record.type)
    if kind is None or record.version > kind.VERSION:
        return None
    return msgspec.msgpack.decode(record.body, type=kind)


# What happens in a session. `turn` is the client's id for the prompt being answered.


class SessionStarted(Event, frozen=True):
    """The client began or resumed a context."""

    TAG = "session.started"
    source: str = ""
    cwd: str = ""
    branch: str = ""


class SessionEnded(Event, frozen=True):
    """The client closed a session, which may be resumed later."""

    TAG = "session.ended"
    reason: str = ""


class PromptSubmitted(Event, frozen=True):
    """Text arrived in the user's seat. ``kind``: typed, midturn, correction or notification."""

    TAG = "prompt.submitted"
    LIMITS: ClassVar = {"text": 8000}
    text: str = ""
    kind: str = "typed"
    turn: str = ""
    cwd: str = ""
    branch: str = ""


class ToolUsed(Event, frozen=True):
    """A tool ran. ``output`` holds only the telling lines of a failure or a commit."""

    TAG = "tool.used"
    LIMITS: ClassVar = {"output": 800}
    tool: str = ""
    turn: str = ""
    subagent: str = ""
    command: str = ""
    path: str = ""
    failed: bool = False
    unfinished: bool = False
    output: str = ""


class TaskItem(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One line of the client's task list. Empty fields are unchanged."""

    key: str = ""
    subject: str = ""
    description: str = ""
    status: str = ""


class TasksChanged(Event, frozen=True):
    """The task list changed. If ``whole``, the items replace the list."""

    TAG = "tasks.changed"
    items: tuple[TaskItem, ...] = ()
    whole: bool = False
    turn: str = ""
    subagent: str = ""


class PlanApproved(Event, frozen=True):
    """The user accepted a plan."""

    TAG = "plan.approved"
    LIMITS: ClassVar = {"text": 8000}
    text: str = ""
    turn: str = ""


class QuestionsAnswered(Event, frozen=True):
    """The user answered Claude's questions, given as (question, answer) pairs."""

    TAG = "questions.answered"
    answers: tuple[tuple[str, str], ...] = ()
    turn: str = ""


class ReplyGiven(Event, frozen=True):
    """Claude ended a turn with this text."""

    TAG = "reply.given"
    LIMITS: ClassVar = {"text": 10000}
    text: str = ""
    turn: str = ""


class SubagentStarted(Event, frozen=True):
    """A subagent began."""

    TAG = "subagent.started"
    kind: str = ""


class SubagentStopped(Event, frozen=True):
    """A subagent ended with this report."""

    TAG = "subagent.stopped"
    kind: str = ""
    text: str = ""
    turn: str = ""


class CompactionStarted(Event, frozen=True):
    """The client is about to summarise the context."""

    TAG = "compaction.started"
    trigger: str = ""


class CompactionFinished(Event, frozen=True):
    """The client replaced the context with this summary."""

    TAG = "compaction.finished"
    LIMITS: ClassVar = {"text": 16000}
    text: str = ""
    turn: str = ""


class ContextGiven(Event, frozen=True):
    """A hook put these memories before Claude. ``prompt`` is the id of the record that asked."""

    TAG = "context.given"
    moment: str = ""
    memories: tuple[str, ...] = ()
    tokens: int = 0
    prompt: str = ""
    loaded: tuple[str, ...] = ()  # Left out, because the summary file told them.


# What people, agents and reactors say of memories.


class MemoryAdded(Event, frozen=True):
    """A memory stated outright. It takes the record's id."""

    TAG = "memory.added"
    LIMITS: ClassVar = {"text": 0}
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
    supersedes: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()  # Records it was made from; purging one of them purges this.
    links: tuple[tuple[str, str, float], ...] = ()  # Edge type, memory id, weight.


class Mark(Event, frozen=True):
    """Something said of the memory ``target``. It may arrive before that memory does."""

    target: str = ""
    cites: tuple[str, ...] = ()


class MemoryForgotten(Mark, frozen=True):
    """The memory is hidden for good."""

    TAG = "memory.forgotten"


class TaskClosed(Mark, frozen=True):
    """The task is done, or with ``done`` false, open again."""

    TAG = "task.closed"
    done: bool = True


class MemorySuperseded(Mark, frozen=True):
    """The memory ``by`` replaces the target."""

    TAG = "memory.superseded"
    by: str = ""


class MemoryPinned(Mark, frozen=True):
    """The memory is in every briefing, or with ``pinned`` false, no longer."""

    TAG = "memory.pinned"
    pinned: bool = True


class MemoryRevised(Mark, frozen=True):
    """The memory has new text. ``parents`` are the revisions that the editor had seen."""

    TAG = "memory.revised"
    LIMITS: ClassVar = {"text": 0, "properties": 0}
    text: str = ""
    tags: tuple[str, ...] | None = None
    type: str = ""
    properties: str = ""  # The user's own front matter, as YAML.
    parents: tuple[str, ...] = ()


class MemoryMoved(Mark, frozen=True):
    """The user moved or renamed the memory's note, which now lies at ``path`` in the vault."""

    TAG = "memory.moved"
    path: str = ""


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


class MemoriesRecalled(Event, frozen=True):
    """Someone searched and was shown these. Automatic injection never counts."""

    TAG = "memories.recalled"
    memories: tuple[str, ...] = ()


# The vault.


class NoteSaved(Event, frozen=True):
    """A person's Markdown at ``path``. A generated zone goes between ``text`` and ``after``."""

    TAG = "note.saved"
    LIMITS: ClassVar = {"text": 0, "after": 0}
    path: str = ""
    note: str = ""  # The same in every version of one note, wherever it moves. Default: by path.
    text: str = ""  # Exact: with any BOM and its own line ends.
    after: str = ""
    codec: str = ""  # Of the file, unless that is UTF-8.
    type: str = ""  # Of its memory, unless the note or its folder is to say.
    source: str = "vault"
    ref: str = ""
    digest: str = ""  # Of the redacted text that it was migrated from.
    removed: bool = False
    parents: tuple[str, ...] = ()


class AttachmentSaved(Event, frozen=True):
    """Part ``part`` of ``parts`` of one version, named by ``digest``, of a file in the vault."""

    TAG = "attachment.saved"
    path: str = ""
    digest: str = ""
    part: int = 0
    parts: int = 1
    data: bytes = b""
    removed: bool = False


# Facts: for each tag and key, the newest record holds.


class Fact(Event, frozen=True):
    """The present value of something called ``key``."""

    key: str = ""


class SummaryPlaced(Fact, frozen=True):
    """The file ``key`` carries the summary block of the record's project, or no longer does."""

    TAG = "summary.placed"
    active: bool = True
    fixed: bool = False  # The user chose the file, so it is never moved.


class AgentAuthorized(Fact, frozen=True):
    """The agent ``key`` may write to ``base``, or with ``allowed`` false, no longer."""

    TAG = "agent.authorized"
    allowed: bool = True


class VaultMapped(Fact, frozen=True):
    """The vault in the folder ``key`` is migrated under this mapping, given as JSON."""

    TAG = "vault.mapped"
    LIMITS: ClassVar = {"mapping": 0}
    mapping: str = ""
    files: tuple[tuple[str, str, str], ...] = ()  # Attachments: path there, path here, digest.


class PeriodDescribed(Fact, frozen=True):
    """Prose for the week or month ``key``, written when its content hashed to ``digest``."""

    TAG = "period.described"
    LIMITS: ClassVar = {"text": 4000}
    digest: str = ""
    text: str = ""
    cites: tuple[str, ...] = ()


class TurnDistilled(Fact, frozen=True):
    """A model has read the episode ``key``, when the last of its records was ``digest``."""

    TAG = "turn.distilled"
    digest: str = ""


# The store itself.


class ProjectLinked(Event, frozen=True):
    """The record's project is the one that used to be known as ``old``."""

    TAG = "project.linked"
    old: str = ""


class RecordsPurged(Event, frozen=True):
    """These records are erased, and so is all that the sessions and projects held until now."""

    TAG = "records.purged"
    ids: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()


del TYPES[""]

# The types that change no memory.
ROUTINE = frozenset(
    kind.TAG
    for kind in (
        *(SessionStarted, SessionEnded, SubagentStarted, SubagentStopped),
        *(CompactionStarted, ContextGiven),
    )
)
