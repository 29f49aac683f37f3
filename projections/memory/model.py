"""A memory: what every view stores and every query returns."""

from typing import Any

import msgspec

from evlog.eventlog import clock

TYPES = (
    *("decision", "context", "error", "task", "milestone", "observation"),
    *("lesson", "preference", "summary", "episode"),
)
EDGES = ("caused_by", "depends_on", "supersedes", "related_to", "part_of", "led_to", "summarizes")


class Parts(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a derived memory is made of. Its text is rendered from these, and never parsed."""

    prompt: str = ""  # What the user asked.
    asides: tuple[str, ...] = ()  # What the user added or corrected during the turn.
    remarks: tuple[str, ...] = ()  # What the agent said during the turn.
    reply: str = ""  # The agent's last words.
    commands: tuple[str, ...] = ()  # What was run. Of a failure, the command that failed.
    question: str = ""
    answer: str = ""
    tests: tuple[str, ...] = ()  # The tests or lint rules that failed.
    error: str = ""  # The line of output that says what went wrong.
    cause: str = ""  # Why it went wrong, in the agent's words.
    fix: str = ""  # What was done before it passed.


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
    source: str = ""
    trust: str = "user"
    author: str = ""
    namespace: str = "base"
    general: bool = False
    pinned: bool = False
    recalls: int = 0
    stale: bool = False  # Set by a query that looked at the disk; never stored.
    cwd: str = ""
    branch: str = ""
    outcome: str = ""  # How it ended: a failure's fix, or the last word of a turn or session.
    signature: str = ""  # Of a failure: the same for the same error on another day.
    attempts: int = 0  # Of a failure: how often it was met before it was fixed.
    minor: bool = False  # A slip, shown only if it comes back.
    inert: bool = False  # A template, or a note with no prose: found, but never injected.
    forgotten: bool = False
    parent: str = ""  # The episode it came from.
    records: tuple[str, ...] = ()  # The records that hold its text.
    links: tuple[tuple[str, str, float], ...] = ()
    replaces: tuple[str, ...] = ()  # What its author said it supersedes.
    replaced: tuple[str, ...] = ()  # What was later said to supersede it.
    revisions: tuple[str, ...] = ()  # The newest edits; more than one is a conflict.
    properties: str = ""  # Front matter that the user added to its note.
    path: str = ""  # Of a note that a person wrote: where it lies in the vault,
    frame: tuple[str, ...] = ()  # and its exact text before and after any zone, and its codec.
    edited: tuple[str, ...] = ()  # Its note's body as the user left it, and evlog's checksum.
    place: str = ""  # Where the user moved its note.
    own_status: str = "active"  # The status before other memories are considered.
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    client: str = ""
    parts: Parts = Parts()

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
        return not self.forgotten and (not self.minor or bool(self.supersedes))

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
            "supersedes": list(self.supersedes),
        }


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Memory).decode


def age(memory: Memory) -> tuple[int, int, str]:
    """Return the key that orders memories the same way on every machine."""
    return memory.time, memory.order, memory.id
