"""What a migration would do, as the records that it would append.

Each note is named by its vault and its path there, so a second run finds it again wherever it has
since been moved, and adds a version only if the source or the mapping has changed.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers.vault import links
from evlog.cli.importers.vault.mapping import Mapping, nearest, parse, place, retag
from evlog.cli.importers.vault.places import Places, Projects
from evlog.cli.importers.vault.source import Source, is_note
from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.events.files import note_id
from evlog.eventlog.record import Record, make_id
from evlog.hooks.reactors.vault_edits import attachments, note_history, notes
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules.notes import type_of
from evlog.projections.text import markdown, note_file
from evlog.projections.text.note_file import NoteFile
from evlog.projections.vault import layout

_SOURCE = "migrate"
# SuperBrain's working papers hold what it turned down, or had not yet accepted.
_UNDECIDED = ("meta/distill-rejects.md", "meta/preferences-candidates.md")


class PlannedFile(msgspec.Struct, frozen=True):
    """One file. ``action``: add, update, unchanged, or forgotten if the user has dropped it."""

    path: str
    to: str
    action: str
    type: str | None = None  # Of a note's memory.
    project: str | None = None


class _SourceNote(msgspec.Struct, frozen=True):
    text: str  # Redacted.
    codec: str
    properties: dict[str, Any]
    project: str


class Plan:
    """Reads the source and the graph, and writes to neither."""

    def __init__(
        self, space: Workspace, db: sqlite3.Connection, source: Source, mapping: Mapping | None
    ) -> None:
        self.space, self.db, self.source, self.recorder = space, db, source, space.recorder
        self._last = queries.fact(db, events.VaultMapped, source.root) or events.VaultMapped()
        before = Mapping()
        with suppress(EvlogError):
            before = parse(self._last.mapping.encode(), "")
        self.mapping = before if mapping is None else mapping
        self._remap = self.mapping != before
        self.problems = dict(source.skipped)
        self.tags: Counter[str] = Counter()
        self.superbrain = False
        self.redacted = 0
        self.projects = Projects(space, db, self.mapping, source)
        self.unknown_projects: Counter[str] = Counter()
        self._read = dict(self._read_notes())
        self._notes: list[Record] = []
        self._copied = {path: (to, digest) for path, to, digest in self._last.files}
        self._due: list[tuple[str, str, str]] = []  # An attachment, its place, and its old place.

        ids = {p: note_id(make_id(_SOURCE, source.root, p)) for p in self._read}
        self._earlier = {path: self._migrated(queries.get(db, name)) for path, name in ids.items()}
        self._follow_renames()
        # Where the last run put each file, and where that is now.
        placed = {path: (to, to) for path, (to, _) in self._copied.items()}
        placed |= {path: (e[2].path, e[0].path) for path, e in self._earlier.items() if e}
        self.places = Places(space, db, source, self.mapping, placed, remap=self._remap)
        self.relinker = links.Relinker(self.places.moves, self.places.others)
        self.items = [
            self._note(path, to) if is_note(path) else self._file(path, to)
            for path, to in self.places.moves.items()
        ]
        for path in filter(source.settings, layout.SETTINGS):
            present = self.places.read(path)  # The user's own settings here come first.
            copied = self._copied.get(path)
            if present is None or (path, attachments.fingerprint(present)) == copied:
                self._file(path, path)

    def records(self) -> Iterator[list[Record]]:
        """Yield what is to be appended, in batches. Attachments are read one at a time."""
        for start in range(0, len(self._notes), 1000):
            yield self._notes[start : start + 1000]
        for path, to, old in self._due:
            removal = [attachments.removal(self.recorder, old)] if old != to else []
            yield attachments.records(self.recorder, to, self._content(path)) + removal
        files = tuple((path, *copy) for path, copy in sorted(self._copied.items()))
        if self._remap or files != self._last.files:
            text = msgspec.json.encode(self.mapping).decode()
            yield [self.recorder.record(events.VaultMapped(self.source.root, text, files))]

    def _read_notes(self) -> Iterator[tuple[str, _SourceNote]]:
        """Read each note once. Those of an excluded project leave the source's files."""
        for path in list(filter(is_note, self.source.files)):
            parts = note_file.read(self.source.read(path))
            original = parts.before + parts.after  # Another evlog's block is not the user's.
            if self.recorder.settings.exclude and self._is_excluded(path, original, parts.codec):
                self.problems[path] = "the setting `exclude` keeps its project out"
                del self.source.files[path]
                continue
            text = self.recorder.redact(original)
            readable = note_file.readable(text, parts.codec)
            properties = markdown.read_properties(readable)[0]
            project, unknown = self.projects.of(path, properties)
            if problem := markdown.problem(readable):
                self.problems[path] = f"{problem}; the note is kept as it is"
            if unknown:
                self.unknown_projects[unknown] += 1
            self.redacted += text != original
            self.superbrain |= properties.get("superbrain") == "true"
            self.tags.update(markdown.tags_of(properties))
            yield path, _SourceNote(text, parts.codec, properties, project)

    def _is_excluded(self, path: str, original: str, codec: str) -> bool:
        """Judge a note as it was written, since `redact` may hide its project's name."""
        properties = markdown.read_properties(note_file.readable(original, codec))[0]
        project = self.projects.of(path, properties)[0]
        return project not in ("", self.projects.own) and self.projects.here.excludes(project)

    def _follow_renames(self) -> None:
        """Know a note by its text, if it or its whole vault has moved since the last run."""
        found = {earlier[0].id for earlier in self._earlier.values() if earlier}
        own, lost = self.projects.own, {}
        for note in note_history.every_note(self.db):
            is_free = note.ref and note.id not in found and (not own or note.project in ("", own))
            if is_free and (earlier := self._migrated(note)) and earlier[2].text.strip():
                lost[earlier[2].digest] = earlier
        for path in [path for path, earlier in self._earlier.items() if lost and not earlier]:
            self._earlier[path] = lost.pop(make_id(self._read[path].text), None)

    def _migrated(self, memory: Memory | None) -> tuple[Memory, Record, events.NoteSaved] | None:
        """Return a note's memory, and the version that the last run gave it."""
        if memory is None:
            return None
        versions = note_history.versions(self.space.log, memory)
        return memory, *([v for v in versions if v[1].source == _SOURCE] or versions)[-1]

    def _note(self, path: str, to: str) -> PlannedFile:
        note = self._read.pop(path)
        digest, text = make_id(note.text), self.relinker.note(note.text, path)
        if self.mapping.tags:
            text = links.rename_tags(text, lambda tag: retag(self.mapping, tag))
        folder = nearest(self.mapping.types, path)
        kind = "observation" if path in _UNDECIDED else ""
        kind = kind if folder is None else self.mapping.types[folder]
        project, earlier = note.project, self._earlier[path]
        name = earlier[2].note if earlier else make_id(_SOURCE, self.source.root, path)
        event = events.NoteSaved(to, name, text, "", note.codec, kind, _SOURCE, path, digest)
        if earlier:
            # A project that was only a name is found once its repository is known.
            found = not earlier[1].project or ("/" in project and "/" not in earlier[1].project)
            project = project if self._remap or found else earlier[1].project
            action = self._update(event, project, *earlier)
        elif self.places.holds(path, to):
            action = "unchanged"
        else:
            time = notes.modified(self.source.files[path].st_mtime_ns)
            record = self.recorder.record(event, project=project, key=event.note, time=time)
            new = self.space.log.unknown([record])
            self._notes += new
            action = "add" if new else "forgotten"  # It was purged.
        return PlannedFile(path, to, action, kind or type_of(to, note.properties), project or None)

    def _update(
        self,
        event: events.NoteSaved,
        project: str,
        memory: Memory,
        record: Record,
        last: events.NoteSaved,
    ) -> str:
        if not memory.shown:
            return "forgotten"
        parents, note = memory.revisions, memory.note
        edited = (note.before, note.after) != (last.text, "")
        if event.text == last.text or (event.digest == last.digest and not self._remap):
            if (event.path, event.type, project) == (memory.path, last.type, record.project):
                return "unchanged"
            if edited:  # It moves with the edits made here.
                event = replace(event, text=note.before, after=note.after, codec=note.codec)
                event = replace(event, source="vault")
        elif edited:
            parents = (record.id,)  # Not the edit made here since, so both texts are kept.
        self._notes.append(self.recorder.record(replace(event, parents=parents), project=project))
        return "update"

    def _content(self, path: str) -> bytes:
        if path in layout.SETTINGS:
            return attachments.redacted(self.recorder, self._settings(path))
        data = attachments.redacted(self.recorder, self.source.read(path))
        if path.endswith(".canvas"):
            text, codec = note_file.decode(data)
            return NoteFile(self.relinker.canvas(text), codec=codec).data
        return data

    def _file(self, path: str, to: str) -> PlannedFile:
        data = self._content(path)
        self.redacted += b"[redacted:" in data and data != self.source.read(path)
        last, self._copied[path] = self._copied.get(path), (to, attachments.fingerprint(data))
        if last == self._copied[path] or (not last and self.places.read(to) == data):
            return PlannedFile(path, to, "unchanged")
        self._due.append((path, to, last[0] if last else to))
        return PlannedFile(path, to, "update" if last else "add")

    def _settings(self, path: str) -> bytes:
        """Return Obsidian's settings, with the folders that they name where those now lie."""
        values = self.source.settings(path)
        for key in ("folder", "template", "attachmentFolderPath", "newFileFolderPath"):
            if isinstance(value := values.get(key), str) and value and not value.startswith("."):
                values[key] = place(self.mapping, f"{value.strip('/')}/").strip("/")
        if self.mapping.daily and "daily" in path:
            values |= {"folder": "daily", "format": "YYYY-MM-DD"}
        return json.dumps(values, indent=2, ensure_ascii=False).encode(errors="replace")
