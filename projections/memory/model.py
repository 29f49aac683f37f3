"""A memory: what every view stores and every query returns."""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from evlog.eventlog import clock
from evlog.eventlog.events import Parts as Parts

TYPES = (
    *("decision", "context", "error", "task", "milestone", "observation"),
    *("lesson", "preference", "summary", "episode"),
)
EDGES = ("caused_by", "depends_on", "supersedes", "related_to", "part_of", "led_to", "summarizes")
NO_PARTS = Parts()

# The sources of the memories that the rules derive from a session.
Source = Literal[
    "turn",  # An episode: one prompt and what followed.
    "session",  # A session's summary.
    "said",  # The user said to remember it, or gave a standing order.
    "noted",  # The agent wrote a `Noted (...)` line.
    "habit",  # A follow-up request that the user makes again and again.
    "plan",
    "answer",  # The user answered the agent's question.
    "compaction",
    "task-list",  # An item of the agent's own to-do list.
    "commit",
    "failure",
]

Hidden = Literal[
    "",
    "forgotten",
    "dropped",  # The rules find it not worth keeping, and no mark says otherwise.
    "minor",  # It is worth showing only if it recurs.
    "repeat",  # It says the same as a memory that is shown.
    "echo",  # It says the same as a memory that was forgotten.
]


class Reference(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a noted line, a mark or a newer memory says of the memory ``target``.

    A noted line gives the beginnings of ids, and is believed only as far as `authority` allows.
    """

    target: str
    by: str  # The memory that takes its place, if one does.
    kind: str  # "same", "over", "done", "reopened", "undone" or "rule". Any other is "replaced".
    time: int
    project: str = ""
    folder: str = ""
    namespace: str = ""
    prompted: bool = False  # The agent was acting on words that the user typed,
    named: bool = False  # and those words name the target.
    id: str = ""  # What `mark.undone` names to take it back.
    session: str = ""  # Of a noted line,
    turn: str = ""  # its episode,
    branch: str = ""  # and the branch of that.


class Cause(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The note or turn that ended a decision. It counts only in a checkout that has its work."""

    id: str
    branch: str  # Empty if it counts on every branch.
    time: int


class Guard(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A glob for the calls that break a preference."""

    kind: Literal["command", "path"]
    pattern: str
    time: int
    project: str = ""  # If set, it holds there alone.

    def to_json(self) -> dict[str, str]:
        """Return the public fields."""
        confined = {"project": self.project} if self.project else {}
        return {self.kind: self.pattern, **confined}


class Standing(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What marks and other memories have made of a memory."""

    # From its marks.
    marked: int = 0  # The time of the latest.
    guards: tuple[Guard, ...] = ()
    kept: tuple[str, ...] = ()  # The memories beside which the user let it stand; "" for alone.
    recalls: int = 0
    # From those, and from `resolve`.
    hidden: Hidden = ""
    retired: bool = False  # It would be active, but for other memories.
    withdrawn: bool = False  # Its words no longer hold, so its turn leaves them out.
    ended_by: Reference | None = None  # Unless only a rule or the passing of time ended it.
    endings: tuple[Reference, ...] = ()  # All that must be undone for it to be in force.
    causes: tuple[Cause, ...] = ()  # Of a superseded choice. It holds where none of them counts.
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    said: int = 1
    last_said: int = 0


class Recurrence(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a failure or a habit is known by when it comes back."""

    signature: str = ""
    attempts: int = 0  # How often a failure was met before it was fixed.
    minor: bool = False
    request: str = ""  # The user's words, from which a habit's text is made.
    said: int = 1  # More, for a memory that was imported with its count.


class Note(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a person made of a memory's note, which the vault writes back exactly."""

    before: str = ""  # Of a note that a person wrote: its text before any generated block,
    after: str = ""  # its text after that block,
    codec: str = ""  # its encoding, unless that is UTF-8,
    path: str = ""  # where it lies in the vault,
    inert: bool = False  # and whether it is a template or has no prose, and so is never injected.
    body: str = ""  # Of a note that evlog wrote: its body as the user left it,
    original: str = ""  # the memory's text before any edit,
    properties: str = ""  # the front matter that the user added,
    moved_to: str = ""  # and where the user moved it.
    revisions: tuple[str, ...] = ()  # Of either: the newest edits. More than one is a conflict.


class Memory(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One thing worth knowing later. Its public fields are those of ``to_json``."""

    id: str
    type: str
    text: str
    time: int
    offset: int = 0
    order: int = 0
    project: str = ""
    session: str = ""
    title: str = ""
    name: str = ""  # Its note in the vault. Editing the text does not rename it.
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    status: str = "active"
    ref: str = ""
    source: str = "remember"  # A `Source`, or the command, reactor or other tool that stated it.
    trust: str = "user"
    author: str = ""
    namespace: str = "base"
    general: bool = False
    pinned: bool = False
    stale: bool = False  # Its files are gone,
    gone: tuple[str, ...] = ()  # and so are these claims. A query sets both; neither is stored.
    cwd: str = ""
    branch: str = ""
    client: str = ""
    outcome: str = ""  # How it ended: a failure's fix, or the last word of a turn or session.
    parent: str = ""  # The episode it came from.
    records: tuple[str, ...] = ()  # The records that hold its text.
    links: tuple[tuple[str, str, float], ...] = ()
    replaces: tuple[str, ...] = ()  # What its author said it supersedes.
    parts: Parts = NO_PARTS  # Empty if it was stated as plain text, or a person rewrote it.
    pieces: bytes = b""  # Of a session's summary: its pieces of work, packed.
    standing: Standing = Standing()
    recurrence: Recurrence = Recurrence()
    note: Note = Note()

    @property
    def at(self) -> str:
        """The time in ISO 8601."""
        return clock.iso(self.time, self.offset)

    @property
    def day(self) -> str:
        """The local day on which it happened."""
        return clock.day(self.time, self.offset)

    @property
    def shown(self) -> bool:
        """Whether it appears in searches, lists and files."""
        if self.standing.hidden:
            return False
        # Once a to-do is finished, only its session's summary tells of it.
        return self.source != "task-list" or self.status == "active" or bool(self.marked)

    @property
    def forgotten(self) -> bool:
        """Whether the user removed it, or what it repeats."""
        return self.standing.hidden in ("forgotten", "echo")

    @property
    def dropped(self) -> bool:
        """Whether the rules saw its words and found them not worth keeping."""
        return self.standing.hidden == "dropped"

    @property
    def marked(self) -> int:
        """When someone last changed it, or 0."""
        ended = self.standing.ended_by
        closed = ended.time if ended and self.status == "done" else 0
        return max(self.standing.marked, closed)

    @property
    def own_status(self) -> str:
        """Its status apart from what other memories say of it."""
        return "active" if self.standing.retired else self.status

    @property
    def protected(self) -> bool:
        """Whether it is pinned, general or guarded."""
        return self.pinned or self.general or bool(self.standing.guards)

    @property
    def supersedes(self) -> tuple[str, ...]:
        """The memories whose place it has taken."""
        return self.standing.supersedes

    @property
    def superseded_by(self) -> tuple[str, ...]:
        """The memories that have taken its place."""
        return self.standing.superseded_by

    @property
    def ended_by(self) -> Reference | None:
        """What was said to retire, merge or close it."""
        return self.standing.ended_by

    @property
    def said(self) -> int:
        """How often it was said."""
        return self.standing.said

    @property
    def last_said(self) -> int:
        """When it was last said."""
        return max(self.time, self.standing.last_said)

    @property
    def guards(self) -> tuple[Guard, ...]:
        """The globs for the calls that break it. They hold while it is in force."""
        return self.standing.guards

    @property
    def path(self) -> str:
        """Where it lies in the vault, if it is a note that a person wrote."""
        return self.note.path

    @property
    def inert(self) -> bool:
        """Whether it can be found, but is never injected."""
        return self.note.inert

    @property
    def revisions(self) -> tuple[str, ...]:
        """The records of its newest edits."""
        return self.note.revisions

    @property
    def recalls(self) -> int:
        """How often a search has shown it."""
        return self.standing.recalls

    @property
    def has_parts(self) -> bool:
        """Whether ``parts`` tell it. If not, there is only ``text``."""
        return self.parts != NO_PARTS

    @property
    def is_choice(self) -> bool:
        """Whether two branches can rightly differ on it, as they cannot on a wish or a lesson."""
        return self.type in ("decision", "task") and not self.general

    @property
    def is_turn(self) -> bool:
        """Whether it is the episode of one turn."""
        return self.source == "turn"

    @property
    def is_session(self) -> bool:
        """Whether it is the summary of a session."""
        return self.source == "session"

    @property
    def is_plan(self) -> bool:
        """Whether it is a plan that the user approved."""
        return self.source == "plan"

    @property
    def is_compaction(self) -> bool:
        """Whether it is the summary with which a client replaced its context."""
        return self.source == "compaction"

    @property
    def is_todo(self) -> bool:
        """Whether it is an item of the agent's own to-do list."""
        return self.source == "task-list"

    @property
    def is_commit(self) -> bool:
        """Whether it is a commit."""
        return self.source == "commit"

    @property
    def is_failure(self) -> bool:
        """Whether it is a failed command."""
        return self.source == "failure"

    @property
    def is_habit(self) -> bool:
        """Whether it is a request that the user often makes after a change."""
        return self.source == "habit"

    def with_standing(self, **fields: Any) -> "Memory":
        """Return it with these fields of its standing changed."""
        return replace(self, standing=replace(self.standing, **fields))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without its defaults, which a copy would no longer leave out when stored."""
        return unpack, (pack(self),)

    def to_json(self) -> dict[str, Any]:
        """Return the public fields."""
        return {
            "id": self.id,
            "type": self.type,
            "text": self.text,
            "title": self.title,
            "at": self.at,
            "project": self.project,
            "session": self.session or None,
            "tags": list(self.tags),
            "files": list(self.files),
            "status": self.status,
            "ref": self.ref or None,
            "source": self.source,
            "trust": self.trust,
            "author": self.author,
            "namespace": self.namespace,
            "branch": self.branch or None,
            "general": self.general,
            "pinned": self.pinned,
            "stale": self.stale,
            "gone": list(self.gone),
            "said": self.said,
            "guards": [guard.to_json() for guard in self.guards],
            "supersedes": list(self.supersedes),
            "client": self.client or None,
            "parts": msgspec.json.decode(msgspec.json.encode(self.parts)),
        }


pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Memory).decode


def unpack(data: bytes) -> Memory:
    """Return the memory that ``pack`` gave these bytes for."""
    return _unpack(data)


def render(source: str, parts: Parts, client: str) -> str:
    """Return the text of an episode or an answer. Other memories have a text of their own."""
    if source == "answer":
        return f"{parts.question} → {parts.answer}"
    if source != "turn":
        return ""
    agent = agent_name(client)
    lines = [parts.prompt] if parts.prompt else []
    if parts.pasted:
        lines.append(f"Pasted: {parts.pasted}")
    lines += [f"User, mid-turn: {aside}" for aside in parts.asides]
    lines += [f"User, mid-turn: {question} → {answer}" for question, answer in parts.answers]
    lines += [f"{agent}, mid-turn: {remark}" for remark in parts.remarks]
    if parts.reply:
        lines.append(f"{agent}: {parts.reply}")
    if parts.commands:
        lines.append(f"Ran: {'; '.join(parts.commands)}")
    return "\n\n".join(lines)


def agent_name(client: str) -> str:
    """Return what to call a client's agent where its words are quoted."""
    return client.partition("-")[0].title().replace("code", "Code") or "Agent"


def age(memory: Memory) -> tuple[int, int, str]:
    """Return the key that orders memories the same way on every machine."""
    return memory.time, memory.order, memory.id
