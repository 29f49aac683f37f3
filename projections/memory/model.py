"""A memory: what every view stores and every query returns."""

import zlib
from _blake2 import blake2b  # What hashlib returns, without loading OpenSSL into every hook.
from typing import Any, Literal, get_args

import msgspec

from evlog.eventlog import clock
from evlog.eventlog.events import Parts as Parts

RULES_VERSION = 5  # Raise it whenever a rule's results change. Every view is then rebuilt.
TYPES = (
    *("decision", "context", "error", "task", "milestone", "observation"),
    *("lesson", "preference", "summary", "episode"),
)
EDGES = ("caused_by", "depends_on", "supersedes", "related_to", "part_of", "led_to", "summarizes")


Source = Literal[
    # Derived from a session by the rules.
    "turn",  # An episode: one prompt and what followed.
    "session",  # A session's summary.
    "said",  # The user said to remember it, or gave a standing order.
    "noted",  # The agent wrote a `Noted (...)` line.
    "plan",
    "answer",  # The user answered the agent's question.
    "compaction",
    "task-list",  # An item of the agent's own to-do list.
    "commit",
    "failure",
    # Stated by a person, a tool or a reactor.
    "remember",
    "ingest",
    "inject",
    "distill",
    "team",
    "vault",
    "migrate",
    "auto-memory",
    "import",  # Anything else. `Memory.label` keeps the name that it came with.
]
SOURCES: dict[str, Source] = {name: name for name in get_args(Source)}
NO_PARTS = Parts()


class Note(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What a person made of a memory's note, which the vault writes back exactly."""

    before: str = ""  # Of a note that a person wrote: its text before any generated block,
    after: str = ""  # its text after that block,
    codec: str = ""  # and its encoding, unless that is UTF-8.
    body: str = ""  # Of a note that evlog wrote: its body as the user left it,
    original: str = ""  # the memory's text before any edit,
    properties: str = ""  # the front matter that the user added,
    moved_to: str = ""  # and where the user moved it.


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
    source: Source = "remember"
    label: str = ""  # The name of a source that is none of evlog's own, such as another tool.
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
    dropped: bool = False  # The rules find it not worth keeping, and no mark says otherwise.
    twin: bool = False  # It is hidden on account of another memory that says the same.
    parent: str = ""  # The episode it came from.
    records: tuple[str, ...] = ()  # The records that hold its text.
    links: tuple[tuple[str, str, float], ...] = ()
    replaces: tuple[str, ...] = ()  # What its author said it supersedes.
    replaced: tuple[str, ...] = ()  # What was later said to supersede it.
    revisions: tuple[str, ...] = ()  # The newest edits; more than one is a conflict.
    path: str = ""  # Of a note that a person wrote: where it lies in the vault.
    note: Note = Note()
    own_status: str = "active"  # The status before other memories are considered.
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    client: str = ""
    parts: Parts = NO_PARTS  # Empty if it was stated as plain text, or a person rewrote it.
    marked: int = 0  # The time of its latest mark.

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
        if self.forgotten or self.dropped or self.twin:
            return False
        if self.marked:
            return True
        if self.is_todo:  # Once it is finished, only its session's summary tells of it.
            return self.status == "active" and not self.minor
        return not self.minor or bool(self.supersedes)

    @property
    def has_parts(self) -> bool:
        """Whether ``parts`` tell it. If not, there is only ``text``."""
        return self.parts != NO_PARTS

    @property
    def source_name(self) -> str:
        """The source as people and programs are shown it."""
        return self.label or self.source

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

    def public(self) -> "Memory":
        """Return it for another package, to which ``source`` is the name that it came with."""
        return msgspec.structs.replace(self, source=self.label) if self.label else self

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
            "source": self.source_name,
            "trust": self.trust,
            "author": self.author,
            "namespace": self.namespace,
            "branch": self.branch or None,
            "general": self.general,
            "pinned": self.pinned,
            "stale": self.stale,
            "supersedes": list(self.supersedes),
            "client": self.client or None,
            "parts": msgspec.json.decode(msgspec.json.encode(self.parts)),
        }


def render(source: Source, parts: Parts, client: str) -> str:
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


_pack = msgspec.msgpack.Encoder().encode
_unpack = msgspec.msgpack.Decoder(Memory).decode
_COMPRESS_FROM = 700  # Bytes. Below this, little is saved.
_ZLIB = 0x78  # The first byte of a zlib stream. No MessagePack map begins with it.


def encode(memory: Memory) -> bytes:
    """Return the form in which a view stores a memory. A rendered text is left out."""
    if memory.text == render(memory.source, memory.parts, memory.client):
        memory = msgspec.structs.replace(memory, text="")
    data = _pack(memory)
    return zlib.compress(data) if len(data) >= _COMPRESS_FROM else data


def digest(memory: Memory) -> int:
    """Return 64 bits that differ if anything in the memory does."""
    return int.from_bytes(blake2b(_pack(memory), digest_size=8).digest(), signed=True)


def decode(data: bytes) -> Memory:
    """Return the memory that ``encode`` stored."""
    memory = _unpack(zlib.decompress(data) if data[0] == _ZLIB else data)
    if not memory.text:
        msgspec.structs.force_setattr(
            memory, "text", render(memory.source, memory.parts, memory.client)
        )
    return memory


def age(memory: Memory) -> tuple[int, int, str]:
    """Return the key that orders memories the same way on every machine."""
    return memory.time, memory.order, memory.id
