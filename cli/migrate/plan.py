"""What a migration would do, as the records that it would append.

Each note is named by its vault and its path there, so a second run finds it again wherever it has
since been moved, and adds a version only if the source or the mapping has changed.
"""

import json
import os
import posixpath
import sqlite3
from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

import msgspec

from evlog.cli.migrate import links
from evlog.cli.migrate.mapping import Mapping, nearest, parse, place, retag
from evlog.cli.migrate.source import Source
from evlog.cli.workspace import Workspace
from evlog.eventlog import disk, events
from evlog.eventlog.record import Record, make_id
from evlog.hooks.edits import attachments, notes, scan
from evlog.projections import frames, layout, markdown, mirror, queries
from evlog.projections.frames import Frame
from evlog.projections.memory import Memory
from evlog.projections.rules.notes import note_id, type_of

_SOURCE = "migrate"
# SuperBrain's working papers hold what it turned down, or had not yet accepted.
_UNDECIDED = ("meta/distill-rejects.md", "meta/preferences-candidates.md")


class Item(msgspec.Struct, frozen=True):
    """One file. ``action``: add, update, unchanged, or forgotten if the user has dropped it."""

    path: str
    to: str
    action: str
    type: str | None = None  # Of a note's memory.
    project: str | None = None


class Plan:
    """Reads the source and the graph, and writes to neither."""

    def __init__(
        self, space: Workspace, db: sqlite3.Connection, source: Source, mapping: Mapping | None
    ) -> None:
        self.space, self.db, self.source, self.scribe = space, db, source, space.scribe
        last = queries.fact(db, events.VaultMapped, source.root)
        before = parse(last.mapping.encode(), "the last mapping") if last else Mapping()
        self.mapping = before if mapping is None else mapping
        self._remap = self.mapping != before
        self.items: list[Item] = []
        self.problems = dict(source.skipped)
        self.tags: Counter[str] = Counter()
        self.unknown_projects: Counter[str] = Counter()
        self.superbrain = False
        self.redacted = 0
        self._projects = {*queries.projects(db), queries.canonical(db, space.place.project)}
        self._notes: list[Record] = []
        self._files: list[tuple[str, str, str]] = []  # The source's path, its new one, and a key.

        ours = [path for path, _ in scan.walk(space.home.vault, "")]
        ours += [m.path for m in queries.select(db, "stream >= 'n:' AND stream < 'n;' AND shown")]
        self._taken = {scan.fold(path) for path in ours}
        self._claimed: set[str] = set()
        self.renamed: dict[str, str] = {}
        self._earlier = {path: self._migrated(path) for path in source.files if _is_note(path)}
        self._moves = {path: self._destination(path) for path in source.files}
        self.relinker = links.Relinker(self._moves, [*ours, layout.INDEX])
        for path, to in self._moves.items():
            self.items.append(self._note(path, to) if _is_note(path) else self._file(path, to))

    def records(self) -> Iterator[list[Record]]:
        """Yield what is to be appended, in batches. Attachments are read one at a time."""
        if self._remap:
            text = msgspec.json.encode(self.mapping).decode()
            yield [self.scribe.record(events.VaultMapped(self.source.root, text))]
        for start in range(0, len(self._notes), 1000):
            yield self._notes[start : start + 1000]
        for path, to, key in self._files:
            yield attachments.records(self.scribe, to, self._content(path), key)
        for path in mirror.SETTINGS:
            if self.source.settings(path) and not os.path.exists(self._ours(path)):
                key = make_id(_SOURCE, self.source.root, path)
                yield attachments.records(self.scribe, path, self._settings(path), key)

    def _name(self, path: str) -> str:
        return make_id(_SOURCE, self.source.root, path)

    def _ours(self, path: str) -> str:
        return os.path.join(self.space.home.vault, *path.split("/"))

    def _migrated(self, path: str) -> tuple[Memory, Record, events.NoteSaved] | None:
        """Return a note's memory, and the version that the last run gave it."""
        memory = queries.get(self.db, note_id(self._name(path)))
        if memory is None:
            return None
        versions = notes.versions(self.space.log, memory)
        return memory, *([v for v in versions if v[1].source == _SOURCE] or versions)[-1]

    def _destination(self, path: str) -> str:
        """Return the mapping's place for a file, or one beside it if another file has that."""
        day = self.mapping.daily and self.source.daily and self.source.daily.day_of(path)
        wanted = f"daily/{day}.md" if day else place(self.mapping, path)
        wanted = scan.spelling(self.space.home.vault, wanted)
        earlier = self._earlier.get(path)
        if earlier and not self._remap:
            return self._claim(earlier[0].path)
        stem, extension = posixpath.splitext(wanted)
        for to in chain([wanted], (f"{stem} {number}{extension}" for number in count(2))):
            if earlier and to in (earlier[0].path, earlier[2].path):
                return self._claim(earlier[0].path)
            if scan.fold(to) not in self._claimed and self._is_free(path, to):
                break
        if to != wanted:
            self.renamed[path] = to
        return self._claim(to)

    def _claim(self, to: str) -> str:
        self._claimed.add(scan.fold(to))
        return to

    def _is_free(self, path: str, to: str) -> bool:
        """Say whether a place holds nothing of anyone's, or only this very file."""
        if scan.fold(to) not in self._taken:
            return True
        present = disk.read(self._ours(to))
        if not _is_note(path):
            first = make_id(f"{self._name(path)} {to} 0")
            return present == self.source.read(path) or bool(self.space.log.find([first]))
        if present is None:
            return False
        frame = frames.read(present)
        if layout.is_page(to) and not notes.has_own_text(frame, paged=True):
            return True
        return self._is_there(path, to)

    def _is_there(self, path: str, to: str) -> bool:
        present = disk.read(self._ours(to))
        if present is None:
            return False
        ours, theirs = frames.read(present), frames.read(self.source.read(path))
        return notes.same(ours, theirs) or notes.same(
            ours, notes.redacted(theirs, self.scribe.redact)
        )

    def _note(self, path: str, to: str) -> Item:
        frame = frames.read(self.source.read(path))
        text = frame.before + frame.after  # Another evlog's zone holds nothing of the user's.
        kept = self.scribe.redact(text)
        self.redacted += kept != text
        if problem := markdown.problem(frames.readable(kept, frame.codec)):
            self.problems[path] = f"{problem}; the note is kept as it is"
        properties = markdown.read_properties(frames.readable(kept, frame.codec))[0]
        self.superbrain |= properties.get("superbrain") == "true"
        self.tags.update(markdown.tags_of(properties))
        kept = self.relinker.note(kept, path)
        if self.mapping.tags:
            kept = links.rename_tags(kept, lambda tag: retag(self.mapping, tag))
        folder = nearest(self.mapping.types, path)
        kind = "observation" if path in _UNDECIDED else ""
        kind = kind if folder is None else self.mapping.types[folder]
        project = self._project(path, properties)
        event = events.NoteSaved(
            to, self._name(path), kept, codec=frame.codec, type=kind, source=_SOURCE, ref=path
        )

        action, time = "add", notes.modified(self.source.files[path].st_mtime_ns)
        if earlier := self._earlier[path]:
            memory, record, last = earlier
            project = project if self._remap else record.project
            same = (last.text, last.type, record.project) == (kept, kind, project)
            action = "unchanged" if same and to == memory.path else "update"
            action = action if memory.shown else "forgotten"
            # An edit made here since then is no parent, so both texts are kept.
            untouched = memory.frame[:2] == (last.text, "")
            parents = memory.revisions if untouched else (record.id,)
            if same:
                before, after, codec = memory.frame
                event = msgspec.structs.replace(event, text=before, after=after, codec=codec)
                parents = memory.revisions
            event, time = msgspec.structs.replace(event, parents=parents), notes.modified(0)
        elif self._is_there(path, to):
            action = "unchanged"
        if action in ("add", "update"):
            key = make_id(
                event.note, *event.parents, *((to, kept, kind, project) if earlier else ())
            )
            record = self.scribe.record(event, project=project, key=key, time=time)
            if self.space.log.unknown([record]):
                self._notes.append(record)
            else:
                action = "forgotten"  # It was purged.
        return Item(path, to, action, kind or type_of(to, properties), project or None)

    def _project(self, path: str, properties: dict[str, Any]) -> str:
        names, table = notes.names_in(path, properties), self.mapping.projects
        mapped = next((name for name in names if name in table), None) or nearest(table, path)
        if mapped is not None:
            return table[mapped] and self.space.resolve(self.db, os.path.expanduser(table[mapped]))
        if not names or names[0] == "global":
            return ""
        if found := notes.find_project(names, self._projects):
            return found
        self.unknown_projects[names[0]] += 1
        # In an ordinary vault a project is seldom a repository, and its notes should be found.
        return names[0] if properties.get("superbrain") == "true" else ""

    def _content(self, path: str) -> bytes:
        data = attachments.redacted(self.scribe, self.source.read(path))
        if path.endswith(".canvas"):
            text, codec = frames.decode(data)
            return Frame(self.relinker.canvas(text), codec=codec).data
        return data

    def _file(self, path: str, to: str) -> Item:
        data, first = self._content(path), f"{self._name(path)} {to}"
        self.redacted += not path.endswith(".canvas") and data != self.source.read(path)
        later = f"{first} {attachments.fingerprint(data)}"
        found = self.space.log.find([make_id(f"{first} 0"), make_id(f"{later} 0")])
        versions = [entry.record.data.get("digest") for entry in found]
        if disk.read(self._ours(to)) == data or attachments.fingerprint(data) in versions:
            return Item(path, to, "unchanged")
        if versions == [None]:
            return Item(path, to, "forgotten")
        self._files.append((path, to, later if found else first))
        return Item(path, to, "update" if found else "add")

    def _settings(self, path: str) -> bytes:
        """Return Obsidian's settings, with the folders that they name where those now lie."""
        values = self.source.settings(path)
        for key in ("folder", "template", "attachmentFolderPath", "newFileFolderPath"):
            if isinstance(value := values.get(key), str) and value and not value.startswith("."):
                values[key] = place(self.mapping, f"{value.strip('/')}/").strip("/")
        if self.mapping.daily and "daily" in path:
            values |= {"folder": "daily", "format": "YYYY-MM-DD"}
        return self.scribe.redact(json.dumps(values, indent=2, ensure_ascii=False)).encode()


def _is_note(path: str) -> bool:
    return path.endswith(".md")
