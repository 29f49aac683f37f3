"""A note that a person wrote, as a memory that also keeps its exact text."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.events.files import note_id
from evlog.eventlog.record import Record
from evlog.projections.memory.model import TYPES, Memory, Note, Standing
from evlog.projections.text import markdown, merging, note_file
from evlog.projections.text.lines import cut, prose

_Version = tuple[Record, events.NoteSaved]
_FOLDERS = {"decisions": "decision", "lessons": "lesson", "projects": "context"}
_ALIASES = {"capture": "observation", "project": "context", "person": "context"}
_PAGE_KEYS = {"key", "period", "session", "checksum"}
ENDED = re.compile(r"(?i)superseded|deprecated|rejected|obsolete")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def derive(versions: list[_Version]) -> list[Memory]:
    """Return the note's memory, given its versions from oldest to newest."""
    if not versions:
        return []
    by_id = {record.id: (record, event) for record, event in versions}
    parents = {record.id: event.parents for record, event in versions}
    contents = {r.id: (event.path, event.text, event.after, event.removed) for r, event in versions}
    heads = [by_id[name] for name in merging.heads(parents, contents)]
    kept = [pair for pair in heads if not pair[1].removed]
    record, newest = (kept or heads)[0]
    before, after = newest.text, newest.after
    if len(kept) > 1:
        tips = [r.id for r, _ in kept]
        before = merging.merge_versions(tips, parents, {r.id: e.text for r, e in versions})
        after = merging.merge_versions(tips, parents, {r.id: e.after for r, e in versions})
        shared = set.intersection(*(merging.ancestors([tip], parents) for tip in tips))
        was = [e.path for r, e in versions if r.id in shared][-1:]  # A move outlives an edit.
        path = next((e.path for _, e in kept if e.path not in was), newest.path)
        newest = replace(newest, path=path)

    properties, body = markdown.read_properties(note_file.readable(before, newest.codec))
    body = f"{body.strip()}\n\n{note_file.readable(after, newest.codec).strip()}".strip()
    stem = newest.path.rpartition("/")[2].removesuffix(".md")
    kind = newest.type if newest.type in TYPES else type_of(newest.path, properties)
    if kind == "preference" and record.trust == "external":
        kind = "observation"
    status = "active"
    if properties.get("superseded_by") or ENDED.match(str(properties.get("status"))):
        status = "superseded"
    elif kind == "task" and (properties.get("status") == "done" or body[:5].lower() == "- [x]"):
        status = "done"
    # A date, or the name that evlog gave a page, says less than the note's first words.
    named = not (body.startswith("# ") or _DAY.fullmatch(stem) or properties.keys() & _PAGE_KEYS)
    opening = body.partition("\n")[0] if body.startswith("# ") else body.removeprefix("- [ ] ")
    title = cut(stem, 140) if named or not body else prose(opening, 100)
    return [
        Memory(
            note_id(newest.name),
            kind,
            f"{stem}\n\n{body}".strip() if named or not body else body,
            _created(versions[0][0], properties, stem),
            versions[0][0].offset,
            project=record.project,
            title=re.sub(r"^\d{4}-\d\d-\d\d — ", "", title),
            name=newest.path.removesuffix(".md"),
            tags=markdown.tags_of(properties),
            status=status,
            pinned=record.trust == "user" and properties.get("pinned") == "true",
            ref=newest.ref,
            source=newest.source,
            trust=record.trust,
            author=record.author,
            namespace=record.namespace,
            general=not record.project,
            standing=Standing(hidden="" if kept else "forgotten"),
            records=tuple(r.id for r, _ in versions),
            note=Note(
                before,
                after,
                newest.codec,
                newest.path,
                _is_inert(newest.path, body),
                revisions=tuple(r.id for r, _ in heads),
            ),
        )
    ]


def _is_inert(path: str, body: str) -> bool:
    folders = (name.strip("_-0123456789. ") for name in path.lower().split("/")[:-1])
    # What is left without embeds, placeholders and headings.
    rest = re.sub(r"!\[\[[^\]\n]{0,300}\]\]|\{\{[^}\n]{0,80}\}\}|(?m:^##+ .*)", "", body[:4000])
    return "templates" in folders or not any(map(str.isalpha, rest))


def type_of(path: str, properties: dict[str, Any]) -> str:
    """Return the type of memory that a note's ``type``, or else its folder, stands for."""
    named = str(properties.get("type", "")).lower()
    kind = _ALIASES.get(named, named)
    if kind in TYPES and kind not in ("episode", "summary"):
        return kind
    return _FOLDERS.get(path.partition("/")[0].lower(), "observation")


def _created(first: Record, properties: dict[str, Any], stem: str) -> int:
    """Return noon of the earlier day that a note gives as its own, else when it was first seen."""
    for value in (properties.get("created"), properties.get("date"), stem):
        if isinstance(value, str) and (match := _DAY.match(value)):
            with suppress(ValueError):
                days = (date.fromisoformat(match[0]) - date(1970, 1, 1)).days
                if days > 0 and match[0] < clock.day(first.time, first.offset):
                    return days * clock.DAY + (720 - first.offset) * 60 * clock.SECOND
                break
    return first.time
