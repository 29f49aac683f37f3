"""Works out what each changed file is: an edit, a new note, a move, a copy, or one thrown away.

A file that is only missing means nothing. It counts when it turns up elsewhere, or in the trash.
"""

import os
import re
from contextlib import closing

from msgspec.structs import replace

from evlog.eventlog import disk, events
from evlog.eventlog.log import Log
from evlog.hooks.reactors.vault_edits import attachments, memories, notes, scan
from evlog.hooks.reactors.vault_edits.intake import File, Intake
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime import registry, runner, view
from evlog.projections.text import markdown, note_file
from evlog.projections.text.note_file import NoteFile
from evlog.projections.vault import layout, manifest
from evlog.projections.vault.manifest import GONE, REMOVED, TRASH, Page, Row

_LARGEST = 10 << 20  # Of a new file. The log keeps every version for good.
_CANDIDATES = 200  # Missing notes that a new one is compared with, word by word.


def run(log: Log, wait: float) -> list[tuple[str, str]]:
    """Take in every edit. Return each path, with what happened to it."""
    told: list[tuple[str, str]] = []
    for last_chance in (False, True):
        # Before the vault is held: a view's lock is always taken first.
        runner.update(log, registry.built_in(log.home, "graph"))
        with manifest.opened(log.home, wait) as files:
            if (db := view.open_view(log.home, "graph")) is None:
                break
            with closing(db):
                survey = _Survey(Intake(log, db, files), last_chance)
                survey.run()
        told += survey.work.told
        if not survey.undecided:
            break
        # With no manifest, only the views know what they would have written in these files.
        runner.update(log, registry.built_in(log.home, "vault", "rollups"))
    return told


class _Survey:
    def __init__(self, work: Intake, last_chance: bool) -> None:
        self.work, self.files, self.db = work, work.files, work.db
        self.last_chance = last_chance
        self.undecided = False
        self.gone: dict[str, Row] = {}  # Missing files that nothing has been matched with yet.
        self.by_digest: dict[str, list[str]] = {}
        self.just_gone: list[str] = []
        self._discarded: dict[str, tuple[str, str]] = {}
        self._released: list[str] = []
        self.restored: set[str] = set()  # Memories whose notes were taken out of the trash.

    def run(self) -> None:
        files = self.files
        files.db.execute("BEGIN IMMEDIATE")
        if self.work.adopting:
            self._seed()
        changes = scan.look(files)
        for path in changes.missing:
            if path.startswith(TRASH) or not (files.row(path).digest or files.row(path).id):
                self.restored.add(files.row(path).id)
                files.drop(path)
            else:
                files.note(path, stamp=GONE, blocked=0, problem="")
                self.just_gone.append(path)
        if changes.changed:
            sql = "SELECT * FROM files WHERE stamp = ? AND digest || id != ''"
            for found in files.db.execute(sql, (GONE,)):
                if not os.path.exists(files.file((row := Row(*found)).path)):
                    self.gone[row.path] = row
                    self.by_digest.setdefault(row.digest, []).append(row.path)
        # What is found again in the vault was not thrown away, whatever the trash holds.
        for path in sorted(changes.changed, key=lambda path: path.startswith(TRASH)):
            self._visit(path)
        self.work.flush()
        for path, (stamp, name) in self._discarded.items():
            files.note(path, stamp=stamp, id=name)
        for path in self._released:
            files.drop(path)
            files.note(path, stamp=GONE, owner=layout.owner_of(path), redo=self.work.cursor)
        scan.done(files, changes)
        files.db.execute("COMMIT")

    def _seed(self) -> None:
        """Give a new manifest the notes that the log has. Forgotten ones may still have a file."""
        for note in notes.every(self.db):
            there = note.shown or os.path.exists(self.files.file(note.path))
            if manifest.is_safe(note.path) and there and not self.files.row(note.path).digest:
                base = NoteFile(note.frame[0], None, *note.frame[1:]).data
                self.files.note(note.path, id=note.id, parents=" ".join(note.revisions), base=base)

    def _visit(self, path: str) -> None:
        row = self.files.row(path)
        try:
            status = os.stat(self.files.file(path))
        except FileNotFoundError:
            return
        large = status.st_size > _LARGEST and not (row.digest or self.gone or self.work.adopting)
        try:
            data = None if large else disk.read(self.files.file(path))
        except PermissionError:
            self.work.leave(path, status, "it cannot be read; check its permissions")
            return
        file = File(path, data or b"", status)
        if path.startswith(TRASH):
            self._discarded[path] = (manifest.stamp(status), self._discard(file))
        elif data is not None and manifest.digest(data) in (row.digest, row.next):
            self.files.note(path, stamp=manifest.settled(status), blocked=0)
        elif self.work.recorder.redact(path) != path or not manifest.is_safe(path):
            self.work.leave(path, status, "its name cannot be stored; rename it")
        elif not path.endswith(".md"):
            self._attachment(file, row)
        elif status.st_size > _LARGEST and not row.digest:
            self.work.leave(path, status, "it is over 10 MB, and was not taken in; split it")
        elif data is not None:
            self._note(file, row)

    def _note(self, file: File, row: Row) -> None:
        if not row.digest and (found := self._identify(file, row)) is not row:
            if found is None:
                return
            row = found
        if row.id and row.source == f"memory:{row.id}":
            if memory := queries.get(self.db, row.id):
                memories.take(self.work, file, row, memory)
            elif view.cursor_of(self.db) >= self.work.log.head():
                self._stray(file)
        elif not notes.take(self.work, file, row, last_chance=self.last_chance):
            self.files.note(file.path, blocked=1)
            self.undecided = True

    def _identify(self, file: File, row: Row) -> Row | None:
        """Return what was known of a file that has no accounted text, or None to leave it be."""
        if not row.id and (old := self._twin(file)) and not old.source.startswith("memory:"):
            return self._moved(old)
        name = _id_in(file)
        memory = queries.get(self.db, name) if name else None
        if not name and self.work.adopting:
            memory = notes.by_name(self.db, file.path.removesuffix(".md"))
            memory = memory if memory and layout.path_of(memory) == file.path else None
        if row.id and not (memory and memory.source == "session"):
            return row
        if memory is None or memory.path or memory.source == "turn":
            if name and memory is None:
                self._stray(file)
                return None
            old = self._likest(file)
            return self._moved(old) if old else row

        home, whole = layout.path_of(memory), memory.source != "session"
        known = replace(row, source=f"memory:{memory.id}")
        known = replace(known, id=memory.id, parents=" ".join(memory.revisions)) if whole else known
        if not memory.shown:
            return row if memory.id in self.restored or REMOVED in file.path else known
        ours = file.path.startswith(layout.FOLDERS) and file.path.endswith(f"{memory.id[:8]}.md")
        if file.path == home or (ours and self.work.adopting):
            return known
        if os.path.exists(self.files.file(home)) or layout.is_page(file.path) or row.id:
            return row  # A copy, which is the user's own note from now on.
        if not self.work.adopting and home not in self.gone:
            return row  # The second of two copies.
        self.work.mark(file.path, "moved", memory, events.MemoryMoved(memory.id, path=file.path))
        old = self.gone.get(home)
        return replace(self._release(old), source=known.source) if old else known

    def _stray(self, file: File) -> None:
        problem = "the log has no memory with its `id`; delete that line to keep it as your own"
        self.work.leave(file.path, file.status, problem)

    def _moved(self, old: Row) -> Row:
        """Hand a note over to its new path. A generated page stays where it was, too."""
        return replace(self._release(old), source="")

    def _release(self, old: Row) -> Row:
        """Match a missing file with no other, and let its view say what belongs at its path."""
        self.gone.pop(old.path, None)
        self._released.append(old.path)
        return old

    def _twin(self, file: File) -> Row | None:
        """Return a missing file with the same bytes, of the same name if there is one."""
        paths = [p for p in self.by_digest.get(manifest.digest(file.data), ()) if p in self.gone]
        paths.sort(key=lambda path: _stem(path) != _stem(file.path))
        named = paths and (file.data.strip() or _stem(paths[0]) == _stem(file.path))
        return self.gone[paths[0]] if named else None

    def _likest(self, file: File) -> Row | None:
        """Return the note that has just gone and shares most of its words with this one."""
        rows = [self.gone[path] for path in self.just_gone if path in self.gone]
        rows = [row for row in rows if row.id and not row.source]
        rows.sort(key=lambda row: _stem(row.path) != _stem(file.path))
        scored = [(_likeness(file, row), row.path) for row in rows[:_CANDIDATES]]
        score, path = max(scored, default=(0, ""))
        return (
            self.gone[path] if score >= (0.5 if _stem(path) == _stem(file.path) else 0.7) else None
        )

    def _attachment(self, file: File, row: Row) -> None:
        if self.work.adopting and not self.last_chance:
            self.undecided = True
            return
        old = None if row.digest else self._twin(file)
        if file.status.st_size > _LARGEST and not (row.digest or old):
            problem = "it is over 10 MB, so the log has no copy of it; back it up yourself"
            self.work.leave(file.path, file.status, problem)
            return
        data = attachments.redacted(self.work.recorder, file.data)
        records = attachments.records(self.work.recorder, file.path, data)
        if old:
            records.append(attachments.removal(self.work.recorder, self._release(old).path))
        self.work.add(file.path, "moved" if old else "saved", *records)
        self.work.account(file, Page(data, "file:"))

    def _discard(self, file: File) -> str:
        """Forget what a file in the trash held, if it is missing from the vault. Return its id."""
        name = _id_in(file) if file.path.endswith(".md") else ""
        memory = queries.get(self.db, name) if name else None
        old = self._twin(file)
        if not old and memory:
            home = layout.path_of(memory)
            absent = self.work.adopting and not os.path.exists(self.files.file(home))
            old = self.gone.get(home, Row(home) if absent else None)
            old = old and replace(old, source=f"memory:{memory.id}")
        if not old and not (old := self._namesake(file)):
            return name
        self._release(old)
        if old.source == "file:":
            self.work.add(old.path, "removed", attachments.removal(self.work.recorder, old.path))
        doomed = queries.shown(self.db, dict.fromkeys([old.id, old.source.removeprefix("memory:")]))
        for each in [*doomed, *(turn for memory in doomed for turn in self._turns(memory))]:
            self.work.mark(old.path, "forgotten", each, events.MemoryForgotten(each.id))
        return name

    def _namesake(self, file: File) -> Row | None:
        """Return the missing file that this one was, although it was edited on its way."""
        stem = _stem(file.path)
        names = (stem, re.sub(r" \d+(?=\.\w+$)", "", stem))  # Obsidian numbers a second one.
        rows = [row for row in self.gone.values() if _stem(row.path) in names]
        scored = [(_likeness(file, row), row.path) for row in rows]
        score, path = max(scored, default=(0, ""))
        recent = len(rows) == 1 and path in self.just_gone and not self.work.adopting
        return self.gone[path] if score >= 0.7 or recent else None

    def _turns(self, memory: Memory) -> list[Memory]:
        """Return the turns that a session's note shows, which have no note of their own."""
        if memory.source != "session":
            return []
        found = queries.select(self.db, "session = ? AND shown", memory.session)
        return [m for m in found if m.source == "turn" and m.project == memory.project]


def _id_in(file: File) -> str:
    """Return the memory that a note names in front matter of evlog's making."""
    text = note_file.readable(*note_file.decode(file.data))
    head = markdown.split_front_matter(text)[0] or (text if markdown.problem(text) else "")
    match = re.search(r"""(?m)^id: *["']?([0-9a-f]{20})\b""", head)
    return match[1] if match and re.search(r"(?m)^(checksum:|type: summary)", head) else ""


def _stem(path: str) -> str:
    return path.rpartition("/")[2]


def _likeness(file: File, row: Row) -> float:
    ours, theirs = (set(note_file.decode(data)[0].split()) for data in (file.data, row.base or b""))
    return len(ours & theirs) / (len(ours | theirs) or 1)
