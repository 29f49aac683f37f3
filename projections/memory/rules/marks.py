"""What forgetting, closing, pinning, superseding and editing do to a memory."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import BASE, Record, age
from evlog.projections.memory.model import NO_PARTS, TYPES, Memory
from evlog.projections.text import markdown, merging
from evlog.projections.text.lines import headline, slug

CONFLICT = "\n\n> [!warning] Edited in two places at once. The other text follows.\n\n"


class Reference(Struct, frozen=True, array_like=True):
    """A noted line's claim that a memory is replaced, or that a task is done."""

    target: str  # The beginning of that memory's id.
    by: str  # The noted memory that replaces it. Empty for a task that is done.
    kind: str  # The type of that noted memory.
    time: int
    project: str
    folder: str
    namespace: str
    prompted: bool  # The agent was acting on words that the user typed,
    named: bool  # and those words name the target.


def apply(memory: Memory, records: list[Record], references: Sequence[Reference] = ()) -> Memory:
    """Return the memory under its marks, and under the references from its own project."""
    revisions: list[tuple[Record, events.MemoryRevised]] = []
    decided = None  # When someone last closed or reopened it.
    for record in sorted(in_force(records), key=age):
        if record.trust == "external" and memory.trust != "external":
            continue
        event = events.decode(record)
        memory = _marked(_kept(memory, record.time), record, event)
        if isinstance(event, events.MemoryRevised):
            revisions.append((record, event))
        elif isinstance(event, events.TaskClosed):
            decided = record.time
    if revisions:
        memory = _revised(memory, revisions)
    for reference in sorted(references, key=lambda each: (each.time, each.by)):
        if not _is_allowed(reference, memory):
            continue
        if reference.by:
            memory = replace(memory, replaced=(*memory.replaced, reference.by))
        elif memory.type == "task" and (decided is None or decided < reference.time):
            memory = replace(_kept(memory, reference.time), status="done", own_status="done")
    return memory


def in_force(records: list[Record]) -> list[Record]:
    """Return the marks that the user has not undone."""
    undoing = [record for record in records if record.type == events.MarkUndone.TAG]
    undone = {record.data.get("mark") for record in undoing if record.trust == "user"}
    return [r for r in records if r.type != events.MarkUndone.TAG and r.id not in undone]


def _kept(memory: Memory, time: int) -> Memory:
    """Return the memory with a mark's time. A mark keeps it, even if the rules dropped it."""
    title = memory.title or headline(memory.text)
    name = memory.name or slug(title, memory.id)
    return replace(memory, marked=max(memory.marked, time), dropped=False, title=title, name=name)


def _marked(memory: Memory, record: Record, event: events.Event | None) -> Memory:
    match event:
        case events.MemoryForgotten():
            return replace(memory, forgotten=True)
        case events.TaskClosed():
            status = "done" if event.done else "active"
            return replace(memory, status=status, own_status=status)
        case events.MemoryPinned() if memory.source == "noted" and memory.type == "preference":
            # The user vouches for what the agent noted, so it holds beyond its project.
            general = event.pinned if record.trust == "user" else memory.general
            return replace(memory, pinned=event.pinned, general=general)
        case events.MemoryPinned():
            return replace(memory, pinned=event.pinned)
        case events.MemoryWidened() if record.trust == "user":
            return replace(memory, general=event.general)
        case events.MemorySuperseded():
            return replace(memory, replaced=(*memory.replaced, event.by))
        case events.MemoryMoved() if event.path.endswith(".md"):
            note = replace(memory.note, moved_to=event.path)
            return replace(memory, note=note, name=event.path.removesuffix(".md"))
    return memory


def _revised(memory: Memory, revisions: list[tuple[Record, events.MemoryRevised]]) -> Memory:
    by_id = {record.id: (record, event) for record, event in revisions}
    parents = {record.id: event.parents for record, event in revisions}
    contents = {record.id: replace(event, parents=()) for record, event in revisions}
    heads = [by_id[name] for name in merging.heads(parents, contents)]
    record, newest = heads[0]
    body = merge(event.text for _, event in heads)
    memory = replace(
        memory,
        note=replace(memory.note, body=body, original=memory.text, properties=newest.properties),
        tags=memory.tags if newest.tags is None else newest.tags,
        trust=record.trust if record.trust == "user" else memory.trust,
        revisions=tuple(record.id for record, _ in heads),
        records=(*memory.records, *(record.id for record, _ in revisions)),
    )
    # The type of an episode or summary decides where the session's note is.
    if newest.type in TYPES and not (memory.is_turn or memory.is_session):
        memory = replace(memory, type=newest.type)
    text = markdown.unescape(body).strip()
    if text in ("", memory.text.strip()):
        return memory
    return replace(memory, text=text, title=headline(text, 140), outcome="", parts=NO_PARTS)


def _is_allowed(reference: Reference, memory: Memory) -> bool:
    """Say whether an agent's line has cause enough to replace or close this memory."""
    if memory.dropped or memory.type in ("episode", "summary") or reference.by == memory.id:
        return False
    if reference.namespace not in (BASE, memory.namespace):
        return False
    if reference.named:
        return True
    if memory.general or (memory.pinned and reference.by):
        return False
    if memory.trust != "user" and not memory.pinned:
        return True
    return reference.prompted and (memory.type != "preference" or reference.kind == "preference")


def merge(texts: Iterable[str]) -> str:
    """Keep every text that was written without sight of the others, the first on top."""
    return CONFLICT.join(text for text in dict.fromkeys(texts) if text.strip())


def hide_echoes(memories: Sequence[Memory]) -> list[Memory]:
    """Hide what repeats a forgotten memory of the same session.

    That is the episode whose prompt stated it, or a failure that was met in the same run.
    """
    forgotten = [memory for memory in memories if memory.forgotten]
    episodes = {memory.parent for memory in forgotten if memory.source == "said"}
    runs = {memory.records[0] for memory in forgotten if memory.is_failure}
    found = []
    for memory in memories:
        same_run = memory.is_failure and not memory.marked and not runs.isdisjoint(memory.records)
        found.append(
            replace(memory, forgotten=True) if same_run or memory.id in episodes else memory
        )
    return found


def follow(memories: list[Memory], summaries: dict[str, Memory]) -> list[Memory]:
    """Add marked summaries, given by their first names, and point their turns at their notes."""
    names = {was: now.name if now.shown else "" for was, now in summaries.items()}
    changed = {was: name for was, name in names.items() if was != name}
    if changed:
        memories = [replace(m, name=changed.get(m.name, m.name)) for m in memories]
    return [*memories, *summaries.values()]
