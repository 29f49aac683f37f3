"""A person's own text: a note of theirs, or what they wrote around and within a generated zone."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.eventlog.project import name_of
from evlog.eventlog.record import BASE, Record, make_id
from evlog.hooks.reactors.vault_edits import block_edits
from evlog.hooks.reactors.vault_edits.intake import File, Intake
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import streams
from evlog.projections.memory.rules.notes import name_for, note_id
from evlog.projections.text import markdown, markers, note_file
from evlog.projections.text.lines import plain
from evlog.projections.text.note_file import NoteFile
from evlog.projections.vault import layout
from evlog.projections.vault.manifest import Page, Row

_GENERATED = {"type", "key", "period", "id", "session", "created", "directory"}
_SEAM = "\n\x00\n"


def take(work: Intake, file: File, row: Row, *, last_chance: bool) -> bool:
    """Record the file's own text and ticks. Return False if its view must be asked first.

    ``row`` is what was known of it, perhaps under another path.
    """
    frame = note_file.read(file.data)
    paged = bool(row.source) or layout.is_page(file.path)
    bases = (note_file.read(base).zone for base in (row.base, row.next_base) if base)
    base = next(filter(None, bases), None)
    if paged and base:
        frame = block_edits.mend(frame, base)
    if frame.zone is not None:
        now, sealed = markers.unseal(frame.zone)
        if paged and sealed is None and base is None and not last_chance:
            return False
        was = sealed or (base and markers.unseal(base)[0])
        for name, done in block_edits.ticks(was or "", now).items():
            if task := _linked(work, name):
                work.close_task(file.path, task, done)
        if paged and was:
            frame = frame if sealed else block_edits.typed(frame, was)
        else:  # A copy of one of our pages: the zone is no memory, unless it was written in.
            own = now if sealed is None and now != frame.zone else ""
            frame, paged = NoteFile(frame.before + own + frame.after, codec=frame.codec), False
    if paged and frame != note_file.read(file.data):
        file = work.rewrite(file, frame.data)
    _save(work, file, row, frame, paged=paged and bool(row.source or frame.zone))
    return True


def _save(work: Intake, file: File, row: Row, frame: NoteFile, *, paged: bool) -> None:
    stored = redacted(frame, work.recorder.redact)
    note = queries.get(work.db, row.id) if row.id else None
    own = has_own_text(frame, paged=paged)
    page = Page(stored.data, row.source if paged else "", row.id, tuple(row.parents.split()))
    text = note_file.readable(stored.before, stored.codec)
    problem = markdown.problem(text)
    if (
        note
        and note.path == file.path
        and same(stored, NoteFile(note.frame[0], None, *note.frame[1:]))
    ):
        page = replace(page, parents=note.revisions)
    elif note and _is_known(work.log, file.path, stored, row, note):
        pass
    elif own or (note and note.shown):
        note = note if note and note.shown else None
        record = _record(work, file, row, stored, note, removed=paged and not own)
        page = replace(page, id=note_id(record.data["note"]), parents=(record.id,))
        what = "added" if not note else "edited" if note.path == file.path else "moved"
        work.add(file.path, what, record)
    else:
        page = replace(page, id="", parents=())
    problem = problem and f"{problem}; its text was taken in all the same"
    work.account(file, page, render=paged or bool(page.id), problem=problem)


def _record(
    work: Intake, file: File, row: Row, frame: NoteFile, note: Memory | None, *, removed: bool
) -> Record:
    if note:
        event, parents = versions(work.log, note)[-1][1], tuple(row.parents.split())
        name, time = event.note or name_for(event.path), None
    else:
        event, parents = events.NoteSaved(), ()
        name, time = _free_name(work.db, file.path), modified(file.status.st_mtime_ns)
    event = replace(
        event,
        path=file.path,
        note=name,
        text=frame.before,
        after=frame.after,
        codec=frame.codec,
        source="vault",
        removed=removed,
        parents=parents,
    )
    properties = markdown.read_properties(note_file.readable(frame.before, frame.codec))[0]
    shown = queries.get(work.db, row.source.removeprefix("memory:"))
    project = shown.project if shown else ""
    project = project or find_project(names_in(file.path, properties), queries.projects(work.db))
    # The id follows from the text, so a purged note cannot come back from a stray copy of its file.
    return work.recorder.record(
        event,
        project=project or (note.project if note else ""),
        key=make_id("note", name, file.path, frame.before, frame.after, *parents),
        time=time,
        namespace=note.namespace if note else BASE,
    )


def every(db: sqlite3.Connection) -> Iterator[Memory]:
    """Yield each person's note that the log has, the forgotten ones first."""
    return queries.select(db, "stream >= ?1 AND stream < ?1 || '~' ORDER BY shown", streams.NOTE)


def versions(log: Log, note: Memory) -> list[tuple[Record, events.NoteSaved]]:
    """Return a note's records, oldest first."""
    found = ((entry.record, events.decode(entry.record)) for entry in log.find(note.records))
    return [(record, event) for record, event in found if isinstance(event, events.NoteSaved)]


def modified(nanoseconds: int) -> int:
    """Return a file's time, if it is a possible one, as the time of a record."""
    return nanoseconds // 1000 if clock.DAY < nanoseconds // 1000 < clock.now() else clock.now()


def redacted(frame: NoteFile, redact: Callable[[str], str]) -> NoteFile:
    """Redact both sides of a zone as one text, since a private span may reach across it."""
    if not frame.after:
        return replace(frame, before=redact(frame.before))
    before, _, after = redact(frame.before + _SEAM + frame.after).partition(_SEAM)
    return replace(frame, before=before, after=after)


def names_in(path: str, properties: dict[str, Any]) -> list[str]:
    """Return the names that a note gives for its project: its property, then its folder."""
    value = properties.get("project") or []
    names = [name for name in (value if isinstance(value, list) else [value]) if name]
    names = [re.sub(r"""[\[\]'"]|\|.*""", "", str(name)).strip() for name in names]
    top, _, rest = path.partition("/")
    folder = [rest.partition("/")[0].removesuffix(".md")] if top.lower() == "projects" else []
    return [name for name in names + folder if name]


def find_project(names: list[str], keys: Iterable[str]) -> str:
    """Return the project that the first telling name stands for: its key, its note or its name."""
    for name in names:
        last = name.rpartition("/")[2]
        exact = [key for key in keys if key == name or layout.project_name(key) == last]
        found = exact or [key for key in keys if key and plain(name_of(key)) == plain(last)]
        if len(found) == 1:
            return found[0]
    return ""


def _free_name(db: sqlite3.Connection, path: str) -> str:
    """Return a name that no forgotten or moved note has. One that arrived by sync is joined."""
    for attempt in count():
        other = queries.get(db, note_id(name_for(path, attempt)))
        if other is None or (other.shown and other.path == path):
            break
    return name_for(path, attempt)


def has_own_text(frame: NoteFile, *, paged: bool) -> bool:
    """Say whether a file holds more than a zone and the front matter that evlog gives a page."""
    head, body = markdown.split_front_matter(note_file.readable(frame.before + frame.after))
    names = markdown.blocks(head).keys()
    ours = names <= _GENERATED and (paged or bool(names & {"key", "period"}))
    return bool(body.strip() or (head and not ours))


def same(one: NoteFile, other: NoteFile) -> bool:
    """Compare a file's own text with the log's, to which a zone may have added line ends."""
    return replace(other, zone=one.zone).data == one.data


def _is_known(log: Log, path: str, frame: NoteFile, row: Row, note: Memory) -> bool:
    """Say whether the text is unedited, and merely older than the log's."""
    if row.digest:
        return row.path == path and same(frame, note_file.read(row.base or b""))
    return any(
        event.path == path and same(frame, NoteFile(event.text, None, event.after, event.codec))
        for _, event in versions(log, note)
    )


def _linked(work: Intake, name: str) -> Memory | None:
    if known := work.files.row(f"{name}.md").id:
        return queries.get(work.db, known)
    return by_name(work.db, name)


def by_name(db: sqlite3.Connection, name: str) -> Memory | None:
    """Return the memory whose note evlog gave this name, which ends with the start of its id."""
    found = queries.select(db, "id >= ?1 AND id < ?1 || '~' LIMIT 20", name[-8:].ljust(8))
    return next((m for m in found if m.name.rpartition("/")[2] == name.rpartition("/")[2]), None)
