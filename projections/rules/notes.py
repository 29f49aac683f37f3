"""A note that a person wrote, as a memory that also keeps its exact text."""

from evlog.eventlog import events
from evlog.eventlog.record import Record, make_id
from evlog.projections.memory import TYPES, Memory
from evlog.projections.rules.marks import merge
from evlog.projections.text import headline

_FOLDERS = {"decisions": "decision", "lessons": "lesson", "projects": "context"}
_ALIASES = {"capture": "observation", "project": "context", "person": "context"}


def note_id(path: str, note: str) -> str:
    """Return the id of the memory that the note at ``path`` is."""
    return make_id("note", path, note)


def derive(versions: list[tuple[Record, events.NoteSaved]]) -> list[Memory]:
    """Return the note's memory, given its versions from oldest to newest."""
    from evlog.projections import markdown  # YAML is slow to import, and most runs need none.

    if not versions:
        return []
    seen = {parent for _, event in versions for parent in event.parents}
    heads = [pair for pair in reversed(versions) if pair[0].id not in seen] or versions[-1:]
    kept = [pair for pair in heads if not pair[1].removed]
    record, newest = (kept or heads)[0]
    life = [r for r, event in versions if event.note == newest.note]
    before, after = newest.text, newest.after
    if len(kept) > 1:
        before = merge(event.text for _, event in kept) or before
        after = merge(event.after for _, event in kept) or after

    properties, body = markdown.read_properties(before)
    stem = newest.path.rpartition("/")[2].removesuffix(".md")
    body = f"{body.strip()}\n\n{after.strip()}".strip()
    named = str(properties.get("type", "")).lower()
    kind = _ALIASES.get(named, named)
    if kind not in TYPES or kind in ("episode", "summary"):
        kind = _FOLDERS.get(newest.path.partition("/")[0].lower(), "observation")
    if kind == "preference" and record.trust == "external":
        kind = "observation"
    status = "active"
    if properties.get("superseded_by") or properties.get("status") == "superseded":
        status = "superseded"
    elif kind == "task" and (properties.get("status") == "done" or body.startswith("- [x]")):
        status = "done"
    titled = body.startswith("# ")
    return [
        Memory(
            note_id(newest.path, newest.note),
            kind,
            body if titled else f"{stem}\n\n{body}".strip(),
            life[0].time,
            life[0].offset,
            project=record.project,
            title=headline(body) if titled or (body and stem[:4].isdigit()) else stem,
            name=newest.path.removesuffix(".md"),
            tags=markdown.tags_of(properties),
            status=status,
            own_status=status,
            ref=newest.ref,
            source=newest.source,
            trust=record.trust,
            author=record.author,
            namespace=record.namespace,
            general=not record.project or kind == "preference",
            forgotten=not kept,
            records=tuple(r.id for r in life),
            revisions=tuple(r.id for r, _ in heads),
            path=newest.path,
            frame=(before, after),
        )
    ]
