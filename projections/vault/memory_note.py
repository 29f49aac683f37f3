"""The note of one memory: its text under generated front matter.

Any edit of the body is an edit of the memory. The property ``written_from`` names the state that
the note was written from, so that an old copy of it is not taken for a new edit.
"""

import re
import sqlite3
import zlib

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog.record import BASE
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.memory.rules import notes
from evlog.projections.text import markdown, markers, note_file
from evlog.projections.text.markdown import escape, link, unlinked
from evlog.projections.vault import layout

# The properties that evlog writes. Any other is the user's, and so is a `client` of theirs.
PROPERTIES = frozenset(
    {"id", "type", "status", "project", "session", "session_note", "created", "directory", "branch"}
    | {"tags", "files", "source", "trust", "author", "namespace", "pinned", "supersedes"}
    | {"superseded_by", "ended", "said", "guards", "repository_says", "written_from", "checksum"}
)
_STATE = re.compile(
    r"""(?m)^written_from: *["']?([0-9a-f]{1,16})-([0-3])-([0-9a-f]{18})((?:-[0-9a-f]{20})*)\b"""
)
_BOX = re.compile(r"\A- \[([ x])\] ")
_TYPED_BOX = re.compile(r"\s*- \[([ xX])\] ?")
LAST_PROPERTY = re.compile(r"(?m)^checksum: .*\n(?:-+[ \t]*\n)?")
_ID = re.compile(r"""(?m)^id: *["']?([0-9a-f]{20})\b""")


class NoteState(Struct, frozen=True):
    """What a memory was like when its note was written."""

    marked: int
    closed: bool
    pinned: bool
    fingerprints: tuple[str, ...]  # Of its type, its tags and the user's own properties.
    revisions: tuple[str, ...]

    def __str__(self) -> str:
        flags = self.closed + 2 * self.pinned
        fields = (f"{max(self.marked, 0):x}", str(flags), "".join(self.fingerprints))
        return "-".join(fields + self.revisions)


class Reading(Struct, frozen=True):
    """What a note says of its memory. None stands for something that it does not say."""

    body: str
    type: str
    tags: tuple[str, ...]
    properties: str
    ticked: bool | None = None
    done: bool | None = None
    pinned: bool | None = None
    superseded: bool = False

    @property
    def content(self) -> tuple[str, str, tuple[str, ...], str]:
        """What a revision holds."""
        return self.body, self.type, self.tags, self.properties


def fingerprints(kind: str, tags: tuple[str, ...], properties: str) -> tuple[str, ...]:
    """Return a short fingerprint of each."""
    texts = (kind, " ".join(tags), properties)
    return tuple(f"{zlib.crc32(text.encode(errors='replace')):08x}"[:6] for text in texts)


def state_in(text: str) -> NoteState | None:
    """Return the state that a note names. The first release wrote none."""
    if not (match := _STATE.search(_head(text))):
        return None
    flags, found = int(match[2]), tuple(re.findall(".{6}", match[3]))
    revisions = tuple(match[4].split("-")[1:])
    return NoteState(int(match[1], 16), bool(flags & 1), bool(flags & 2), found, revisions)


def id_in(text: str) -> str:
    """Return the memory that a note, or a session's page, names in front matter of evlog's."""
    head = _head(text)
    match = _ID.search(head)
    return match[1] if match and re.search(r"(?m)^(checksum:|type: summary)", head) else ""


def checksum_in(text: str) -> str:
    """Return the checksum of the body that evlog generated, as the note gives it."""
    match = re.search(r"""(?m)^checksum: *["']?([0-9a-f]{8})\b""", _head(text))
    return match[1] if match else ""


def is_unedited(text: str) -> bool:
    """Say whether a memory's note is as evlog generated it, going by the file alone."""
    head, body = markdown.split_front_matter(text)
    ticked = _BOX.match(body)
    if checksum_in(text) not in map(markers.checksum, (body, _BOX.sub("", body))):
        return False
    values = markdown.read_properties(head)[0]
    closed = values.get("status") != "active"
    if values.keys() - PROPERTIES - {"client"} or (ticked and (ticked[1] == "x") != closed):
        return False
    state = state_in(text)
    found = fingerprints(str(values.get("type")), markdown.tags_of(values), "")
    pinned = values.get("pinned") == "true"
    return state is None or state == NoteState(state.marked, closed, pinned, found, state.revisions)


def _head(text: str) -> str:
    """Return the front matter, or the whole text if that is too broken to be found."""
    return markdown.split_front_matter(text)[0] or (text if markdown.problem(text) else "")


def tags_of(memory: Memory) -> tuple[str, ...]:
    """Return a memory's tags as Obsidian accepts them."""
    return tuple(dict.fromkeys(filter(None, map(markdown.valid_tag, memory.tags))))


def box(memory: Memory) -> str:
    """Return the checkbox with which a task starts."""
    return f"- [{' ' if memory.status == 'active' else 'x'}] " if memory.type == "task" else ""


def ending(memory: Memory) -> str:
    """Return how a memory came to be out of force, where its status does not say it all."""
    if not memory.ended_by or memory.status == "active":
        return ""
    how = {"same": "merged", "over": "retired"}.get(memory.ended_by.kind, "")
    return f"{how} by the agent" if how and memory.ended_by.session else how


def generated_body(memory: Memory) -> str:
    """Return the body from before any edit, without a task's box."""
    start = "- " if memory.type == "task" else ""  # After a box, ``` opens no code block.
    return escape(start + (memory.note.original or memory.text))[len(start) :] + "\n"


def body_of(memory: Memory) -> str:
    """Return the body of a memory's note, without a task's box."""
    return memory.note.body if memory.note.original else generated_body(memory)


def render(db: sqlite3.Connection, memory: Memory) -> str:
    """Return the whole note."""
    own, generated = memory.note.properties, generated_body(memory)
    tags, closed = tags_of(memory), memory.status != "active"
    found = fingerprints(memory.type, tags, own)
    state = NoteState(memory.marked, closed, memory.pinned, found, memory.revisions)
    has_own_client = own and "client" in markdown.property_lines(f"---\n{own}---\n")
    properties = {
        "id": memory.id,
        "type": memory.type,
        "status": memory.status,
        "project": memory.project and link(layout.project_name(memory.project)),
        "session": memory.session,
        "session_note": _session_link(db, memory),
        "client": "" if has_own_client else memory.client,
        "created": memory.at,
        "directory": unlinked(memory.cwd),
        "branch": unlinked(memory.branch),
        "tags": tags,
        "files": [unlinked(path) for path in memory.files],
        "source": memory.source,
        "trust": memory.trust,
        "author": memory.author,
        "namespace": "" if memory.namespace == BASE else memory.namespace,
        "pinned": memory.pinned,
        "supersedes": _links(db, memory.supersedes),
        "superseded_by": _links(db, memory.superseded_by),
        "ended": ending(memory),
        "said": f"{memory.said} times" if memory.said > 1 else "",
        "guards": [f"{g.kind} {g.pattern}" for g in memory.guards if memory.status == "active"],
        "repository_says": checks.caveats(db, memory),
        "written_from": str(state),
        "checksum": markers.checksum(generated),
    }
    body = memory.note.body if memory.note.original else generated
    return markdown.front_matter(properties, own) + box(memory) + body


def reading_of(memory: Memory) -> Reading:
    """Return what the note of a memory would say now."""
    body = note_file.readable(body_of(memory))
    return Reading(body, memory.type, tags_of(memory), memory.note.properties)


def read(text: str, memory: Memory) -> Reading:
    """Return what a note says. The memory fills in for what is broken or missing."""
    head, body = markdown.split_front_matter(text)
    if not head and (last := LAST_PROPERTY.search(text)):
        body = text[last.end() :]
    lines = markdown.property_lines(head)
    values = {
        name: markdown.value_of(lines.get(name, ""))
        for name in ("type", "tags", "status", "pinned", "client")
    }
    kind = values["type"] if values["type"] in TYPES else memory.type
    box = _TYPED_BOX.match(body) if "task" in (kind, memory.type) else None
    found = replace(reading_of(memory), body=body[box.end() :] if box else body, type=kind)
    if box:
        found = replace(found, ticked=box[1] != " ")
    if not head:
        return found
    if "tags" not in lines or values["tags"] is not None:
        tags = filter(None, map(markdown.valid_tag, markdown.tags_of(values)))
        found = replace(found, tags=tuple(dict.fromkeys(tags)))
    status = str(values["status"]).lower()
    is_retired = bool(notes.ENDED.match(status))
    ours = PROPERTIES
    if values["client"] == memory.client:
        ours |= {"client"}
    return replace(
        found,
        properties="".join(lines[name] for name in lines if name not in ours),
        done=status != "active" if status in ("active", "done") or is_retired else None,
        superseded=is_retired,
        pinned=values["pinned"] == "true",
    )


def _links(db: sqlite3.Connection, ids: tuple[str, ...]) -> list[str]:
    return [link(other.name) for other in queries.shown(db, ids) if other.name]


def _session_link(db: sqlite3.Connection, memory: Memory) -> str:
    if not memory.session:
        return ""
    where = f"session = ? AND +type = 'summary' AND +project = ? AND shown {queries.OLDEST}"
    summaries = queries.select(db, where, memory.session, memory.project)
    return next((link(summary.name) for summary in summaries if summary.is_session), "")
