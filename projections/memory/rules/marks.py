"""What forgetting, closing, pinning, superseding and editing do to a memory."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import NO_PARTS, TYPES, Memory
from evlog.projections.text import markdown
from evlog.projections.text.lines import headline

CONFLICT = "\n\n> [!warning] Edited in two places at once. The other text follows.\n\n"


def apply(memory: Memory, records: list[Record]) -> Memory:
    """Return the memory under its marks, which come oldest first."""
    revisions: list[tuple[Record, events.MemoryRevised]] = []
    for record in records:
        event = events.decode(record)
        if record.trust == "external" and memory.trust != "external":
            continue
        memory = replace(memory, marked=max(memory.marked, record.time))
        if isinstance(event, events.MemoryForgotten):
            memory = replace(memory, forgotten=True)
        elif isinstance(event, events.TaskClosed):
            status = "done" if event.done else "active"
            memory = replace(memory, status=status, own_status=status)
        elif isinstance(event, events.MemoryPinned):
            memory = replace(memory, pinned=event.pinned)
        elif isinstance(event, events.MemoryWidened):
            memory = replace(memory, general=event.general)
        elif isinstance(event, events.MemorySuperseded):
            memory = replace(memory, replaced=(*memory.replaced, event.by))
        elif isinstance(event, events.MemoryMoved) and event.path.endswith(".md"):
            note = replace(memory.note, moved_to=event.path)
            memory = replace(memory, note=note, name=event.path.removesuffix(".md"))
        elif isinstance(event, events.MemoryRevised):
            revisions.append((record, event))
    if not revisions:
        return memory
    seen = {parent for _, event in revisions for parent in event.parents}
    heads = [pair for pair in reversed(revisions) if pair[0].id not in seen] or revisions[-1:]
    record, newest = heads[0]
    body = merge(event.text for _, event in heads)
    text = markdown.unescape(body).strip()
    text = memory.text if text in ("", memory.text.strip()) else text
    fixed = memory.source in ("turn", "session")  # Their type decides where the session's note is.
    return replace(
        memory,
        text=text,
        note=replace(memory.note, body=body, original=memory.text, properties=newest.properties),
        title=memory.title if text == memory.text else headline(text, 140),
        outcome=memory.outcome if text == memory.text else "",
        parts=memory.parts if text == memory.text else NO_PARTS,
        type=newest.type if newest.type in TYPES and not fixed else memory.type,
        tags=memory.tags if newest.tags is None else newest.tags,
        trust=record.trust if record.trust == "user" else memory.trust,
        revisions=tuple(record.id for record, _ in heads),
        records=(*memory.records, *(record.id for record, _ in revisions)),
    )


def merge(texts: Iterable[str]) -> str:
    """Keep every text that was written without sight of the others, the first on top."""
    return CONFLICT.join(text for text in dict.fromkeys(texts) if text.strip())


def hide_echoes(memories: Sequence[Memory]) -> list[Memory]:
    """Hide an episode whose prompt stated a memory that has since been forgotten."""
    echoes = {m.parent for m in memories if m.forgotten and m.source == "said"}
    return [replace(m, forgotten=True) if m.id in echoes else m for m in memories]


def follow(memories: list[Memory], summaries: dict[str, Memory]) -> list[Memory]:
    """Add marked summaries, given by their first names, and point their turns at their notes."""
    names = {was: now.name if now.shown else "" for was, now in summaries.items()}
    changed = {was: name for was, name in names.items() if was != name}
    if changed:
        memories = [replace(m, name=changed.get(m.name, m.name)) for m in memories]
    return [*memories, *summaries.values()]
