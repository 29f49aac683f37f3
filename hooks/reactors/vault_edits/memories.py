"""An edit of the note that evlog wrote for one memory."""

import re

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.hooks.reactors.vault_edits.intake import File, Intake
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.text import markdown, markers, note_file
from evlog.projections.vault import projector as vault
from evlog.projections.vault.manifest import Page, Row

_BOX = re.compile(r"\s*- \[([ xX])\] ?")
_LAST_PROPERTY = re.compile(r"(?m)^checksum: .*\n(?:-+[ \t]*\n)?")


class Reading(Struct, frozen=True):
    """What a note says of its memory. None stands for something that it does not say."""

    body: str
    type: str
    tags: tuple[str, ...]
    properties: str
    ticked: bool | None = None
    done: bool | None = None
    pinned: bool | None = None

    @property
    def content(self) -> tuple[str, str, tuple[str, ...], str]:
        """What a revision holds."""
        return self.body, self.type, self.tags, self.properties


def take(work: Intake, file: File, row: Row, memory: Memory) -> None:
    """Record how the note differs from the text that was last accounted for."""
    raw = note_file.readable(*note_file.decode(file.data))
    text, source = work.recorder.redact(raw), f"memory:{memory.id}"
    problem = markdown.problem(text)
    if not markdown.split_front_matter(text)[0] and _LAST_PROPERTY.search(text):
        problem = problem or "the front matter has no opening `---`"
    now, present = _read(text, memory), _of(memory)
    parents = tuple(row.parents.split())
    if row.base is not None:
        was = _read(work.recorder.redact(note_file.readable(*note_file.decode(row.base))), memory)
    else:
        now, was = _without_base(work, raw, now, memory)

    if not now.body.strip():
        now = replace(now, body=was.body)  # An editor may be halfway through saving.
    if now.content == present.content:
        parents = memory.revisions
    elif now.content != was.content and memory.shown:
        event = events.MemoryRevised(
            memory.id, (), now.body, now.tags, now.type, now.properties, parents
        )
        parents = (work.mark(file.path, "edited", memory, event).id,)
    # What broken front matter did not say counts as unset, so mending it undoes nothing.
    for before, after in ((was.ticked, now.ticked), (was.done, now.done)):
        if after is not None and after != bool(before):
            work.close_task(file.path, replace(memory, type=now.type), after)
            break
    if now.pinned is not None and now.pinned not in (bool(was.pinned), memory.pinned):
        pin = events.MemoryPinned(memory.id, pinned=now.pinned)
        work.mark(file.path, "pinned" if now.pinned else "unpinned", memory, pin)
    page = Page(text.encode(), source, memory.id, parents)
    work.account(file, page, problem=problem and f"{problem}; its text was taken in all the same")


def _of(memory: Memory) -> Reading:
    body = note_file.readable(vault.body_of(memory).removeprefix(vault.box(memory)))
    return Reading(body, memory.type, markdown.tags_of({"tags": memory.tags}), memory.properties)


def _read(text: str, memory: Memory) -> Reading:
    head, body = markdown.split_front_matter(text)
    if not head and (last := _LAST_PROPERTY.search(text)):
        body = text[last.end() :]
    blocks = markdown.blocks(head)
    values = {
        name: markdown.read_block(blocks.get(name, ""))
        for name in ("type", "tags", "status", "pinned")
    }
    kind = values["type"] if values["type"] in TYPES else memory.type
    box = _BOX.match(body) if "task" in (kind, memory.type) else None
    found = replace(_of(memory), body=body[box.end() :] if box else body, type=kind)
    if box:
        found = replace(found, ticked=box[1] != " ")
    if not head:
        return found
    if "tags" not in blocks or values["tags"] is not None:
        found = replace(found, tags=markdown.tags_of(values))
    return replace(
        found,
        properties="".join(lines for name, lines in blocks.items() if name not in vault.PROPERTIES),
        done=values["status"] != "active" if values["status"] in ("active", "done") else None,
        pinned=values["pinned"] == "true",
    )


def _without_base(work: Intake, raw: str, now: Reading, memory: Memory) -> tuple[Reading, Reading]:
    """Return the note's reading and what it was edited from, with no manifest to say.

    The log may have moved on since the file was written, so differing from it proves no edit.
    """
    was = _of(memory)
    sum_given = markdown.read_block(markdown.blocks(raw).get("checksum", ""))
    generated = sum_given == markers.checksum(_read(raw, memory).body)
    revisions = (events.decode(entry.record) for entry in work.log.find(memory.records))
    earlier = {event.text for event in revisions if isinstance(event, events.MemoryRevised)}
    if generated or now.body in earlier:
        latest = now.body == was.body and len(earlier) < 2
        now = replace(now, body=was.body)
        if memory.revisions and not (latest and not generated):
            was = now
    # evlog writes the box and the status alike, so only where they disagree was one changed.
    if now.ticked is not None and now.done is not None and now.ticked != now.done:
        return replace(now, ticked=memory.own_status != "done", done=None), was
    return now, replace(was, ticked=now.ticked, done=now.done, pinned=now.pinned)
