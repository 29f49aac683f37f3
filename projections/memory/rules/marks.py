"""What forgetting, closing, pinning, guarding and editing do to a memory."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from evlog.eventlog import authority, events
from evlog.eventlog.record import Record, age
from evlog.projections.memory.model import NO_PARTS, TYPES, Guard, Memory, Parts, Reference
from evlog.projections.memory.rules import plans, statements
from evlog.projections.text import markdown, merging
from evlog.projections.text.lines import headline, prose


def apply(memory: Memory, records: list[Record]) -> Memory:
    """Return the memory under its marks. A mark keeps it, even if the rules dropped it."""
    revisions: list[tuple[Record, events.MemoryRevised]] = []
    heeded, is_widened = _heeded(memory, records), False
    only_shared = all(isinstance(e, events.MemoryShared | events.MemoryUnshared) for _, e in heeded)
    if memory.dropped and "rewound" in memory.tags and only_shared:
        memory = replace(memory, status="superseded")  # The user took it back after sharing it.
    for record, event in heeded:
        hidden = "forgotten" if memory.standing.hidden == "forgotten" else ""
        marked = max(memory.standing.marked, record.time)
        memory = _marked(memory.with_standing(marked=marked, hidden=hidden), record, event)
        if isinstance(event, events.MemoryRevised):
            revisions.append((record, event))
        elif isinstance(event, events.MemoryWidened):
            is_widened = memory.general
    if is_widened:  # Taking a pin out does not take that back.
        memory = replace(memory, general=True)
    if revisions:
        memory = _revised(memory, revisions)
    # An edit that the one who deleted a note had not seen outlives the deletion.
    forgets = [event for _, event in heeded if isinstance(event, events.MemoryForgotten)]
    if any(not each.seen or set(memory.revisions) <= set(each.seen) for each in forgets):
        return memory.with_standing(hidden="forgotten")
    return memory


def references(memory: Memory, records: list[Record]) -> Iterator[Reference]:
    """Yield what a memory and its marks say that only `resolve` can judge."""
    for name in memory.replaces:
        yield Reference(name, memory.id, "replaced", memory.time, id=memory.id)
    for record in _undoings(records):
        yield Reference(memory.id, "", "undone", record.time, id=record.data.get("mark", ""))
    for record, event in _heeded(memory, records):
        if isinstance(event, events.MemorySuperseded):
            kind = "same" if event.same else "replaced" if event.by else "over"
            yield Reference(memory.id, event.by, kind, record.time, id=record.id)
        elif isinstance(event, events.TaskClosed) and not event.done:
            yield Reference(memory.id, "", "reopened", record.time, id=record.id)


def reviving(memory: Memory) -> list[events.Mark]:
    """Return the marks that take back whatever has closed or replaced a memory."""
    undoing: list[events.Mark] = [
        # Letting it stand beside the newer one overrules a rule.
        events.MemoryKept(memory.id, other=each.by)
        if each.kind == "rule"
        else events.MarkUndone(memory.id, mark=each.id)
        for each in memory.standing.endings
    ]
    if memory.status == "done" and not memory.ended_by:
        undoing.append(events.TaskClosed(memory.id, done=False))
    return undoing


def in_force(records: list[Record]) -> list[Record]:
    """Return the marks that the user has not undone."""
    undone = {record.data.get("mark") for record in _undoings(records)}
    return [r for r in records if r.type != events.MarkUndone.TAG and r.id not in undone]


def _undoings(records: list[Record]) -> list[Record]:
    """Return the user's undoings, apart from those that were undone in turn."""
    undoings = [r for r in records if r.type == events.MarkUndone.TAG]
    own = [record for record in undoings if authority.allows(record.trust, "review")]
    undone = {record.data.get("mark") for record in own}
    return [record for record in own if record.id not in undone]


def _heeded(memory: Memory, records: list[Record]) -> list[tuple[Record, events.Event | None]]:
    """Return the marks that count, oldest first. A teammate's count only on what they shared."""
    own = (r for r in in_force(records) if r.trust != "external" or memory.trust == "external")
    return [(record, events.decode(record)) for record in sorted(own, key=age)]


def _marked(memory: Memory, record: Record, event: events.Event | None) -> Memory:
    may_widen = authority.allows(record.trust, "widen")
    match event:
        case events.TaskClosed():
            return replace(memory, status="done" if event.done else "active")
        case events.MemoryPinned() if may_widen and _is_spoken_wish(memory):
            # The user vouches for what was said in a session, so it holds beyond its project.
            said_so = memory.source == "said" and statements.says_everywhere(memory.text)
            return replace(memory, pinned=event.pinned, general=event.pinned or said_so)
        case events.MemoryPinned():
            return replace(memory, pinned=event.pinned)
        case events.MemoryWidened() if may_widen:
            return replace(memory, general=event.general)
        case events.MemoryRevised() if record.trust == "agent":  # The user kept other words.
            return memory.with_standing(kept=tuple(filter(None, memory.standing.kept)))
        case events.MemoryKept() if authority.allows(record.trust, "review"):
            return memory.with_standing(kept=(*memory.standing.kept, event.other))
        case events.GuardAdded() if authority.allows(record.trust, "guard"):
            return memory.with_standing(guards=_with_guards(memory.guards, record.time, event))
        case events.GuardsLifted() if authority.allows(record.trust, "lift_guard"):
            return memory.with_standing(guards=())
        case events.MemoryMoved() if event.path.endswith(".md"):
            note = replace(memory.note, moved_to=event.path)
            return replace(memory, note=note, name=event.path.removesuffix(".md"))
    return memory


def _is_spoken_wish(memory: Memory) -> bool:
    return memory.type == "preference" and memory.source in ("noted", "said")


def _with_guards(held: tuple[Guard, ...], time: int, added: events.GuardAdded) -> tuple[Guard, ...]:
    new = [Guard("command", pattern, time, added.project) for pattern in added.commands]
    new += [Guard("path", pattern, time, added.project) for pattern in added.paths]
    distinct: dict[tuple[str, str, str], Guard] = {}
    for guard in (*held, *new):
        distinct.setdefault((guard.kind, guard.pattern, guard.project), guard)
    return tuple(distinct.values())


def _merged(
    memory: Memory, tips: tuple[str, ...], revisions: list[tuple[Record, events.MemoryRevised]]
) -> events.MemoryRevised:
    """Return the type, tags and properties that edits made apart give together."""
    parents = {record.id: event.parents for record, event in revisions}

    def merged(fields: Callable[[events.MemoryRevised], merging.Fields]) -> merging.Fields:
        each = {record.id: fields(event) for record, event in revisions}
        return merging.merge_fields(tips, parents, each, fields(events.MemoryRevised()))

    kind = merged(lambda e: {"type": e.type or memory.type})["type"]
    tags = merged(lambda e: dict.fromkeys(memory.tags if e.tags is None else e.tags, ""))
    lines = merged(lambda e: markdown.property_lines(f"---\n{e.properties}---\n"))
    return events.MemoryRevised(type=kind, tags=tuple(tags), properties="".join(lines.values()))


def _revised(memory: Memory, revisions: list[tuple[Record, events.MemoryRevised]]) -> Memory:
    by_id = {record.id: (record, event) for record, event in revisions}
    parents = {record.id: event.parents for record, event in revisions}
    contents = {record.id: replace(event, parents=()) for record, event in revisions}
    tips = tuple(merging.heads(parents, contents))
    record, newest = by_id[tips[0]]
    texts = {record.id: event.text for record, event in revisions}
    if len(tips) > 1:
        newest = _merged(memory, tips, revisions)
    body = merging.merge_versions(tips, parents, texts, markdown.escape(memory.text) + "\n")
    note = replace(
        memory.note, body=body, original=memory.text, properties=newest.properties, revisions=tips
    )
    memory = replace(
        memory,
        note=note,
        tags=memory.tags if newest.tags is None else newest.tags,
        trust=record.trust if record.trust == "user" else memory.trust,
        records=(*memory.records, *(record.id for record, _ in revisions)),
    )
    # The type of an episode or summary decides where the session's note is.
    if newest.type in TYPES and not (memory.is_turn or memory.is_session):
        memory = replace(memory, type=newest.type)
    text = markdown.unescape(body).strip()
    if text in ("", memory.text.strip()):
        return memory
    if memory.is_plan:
        parts = Parts(approach=plans.approach(text) or prose(text, 320))
        return replace(memory, text=text, title=f"Plan: {plans.title_of(text)}", parts=parts)
    return replace(memory, text=text, title=headline(text, 140), outcome="", parts=NO_PARTS)
