"""The reactor that takes in the notes that a client keeps for itself, as they change.

A changed note supersedes its earlier memory, and a deleted one retires it. Only what this machine
has seen in a folder is retired, since another machine's folder may feed the same project.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events, state
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place, locate
from evlog.eventlog.record import Record, make_id
from evlog.eventlog.recorder import Recorder
from evlog.hooks import clients
from evlog.hooks.capture.records import Capture
from evlog.hooks.clients.notes import ClientNote, NotesFolder
from evlog.hooks.worker.catch_up import catch_up
from evlog.hooks.worker.wake import Job
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime import registry, view

SOURCE = "auto-memory"


class _Seen(Struct, frozen=True):
    """A note as it was last seen. These are ids, so a purge leaves no text here."""

    file: str
    version: str  # The id that its text gives. Empty once the note is deleted.
    memory: str


class _State(Struct):
    stamp: str = ""  # Changes when any file of the folder does.
    notes: dict[str, _Seen] = {}  # By the id of their ``ref``.


class Intake:
    """Makes the records of one folder's notes, for one project."""

    def __init__(
        self,
        db: sqlite3.Connection,
        recorder: Recorder,
        client: str,
        folder: NotesFolder,
        project: str,
    ) -> None:
        self.recorder, self.client, self.folder, self.project = recorder, client, folder, project
        self.earlier = defaultdict[str, set[str]](set)  # The ids of each note's versions, by ref.
        for memory in queries.stated(db, project):
            if memory.source == SOURCE:
                self.earlier[memory.ref].add(memory.id)

    def key(self, note: ClientNote) -> str:
        """Return the key that a note has for as long as its text is the same."""
        return f"{SOURCE} {self.folder.name} {note.ref} {note.text}"

    def record(
        self, note: ClientNote, order: int, time: int, key: str = "", replaces: str = ""
    ) -> Record:
        """Return a note's record, which supersedes the note's earlier versions."""
        earlier = self.earlier[note.ref] | {replaces}
        key = key or self.key(note)
        event = events.MemoryAdded(
            text=note.text,
            type=note.type,
            source=SOURCE,
            tags=note.tags,
            ref=note.ref,
            order=order,
            supersedes=tuple(sorted(earlier - {"", make_id(key)})),
        )
        return self.recorder.record(
            event, project=self.project, trust="agent", key=key, time=time, client=self.client
        )


def changed_at(file: str) -> int:
    """Return the time of a file's notes."""
    return os.stat(file).st_mtime_ns // 1000


def follow(log: Log, jobs: list[Job]) -> None:
    """Take in what has changed in the folders of the jobs' projects."""
    if not log.home.settings.auto_memory:
        return
    sessions = {(job.client, job.agent, job.launch or job.cwd) for job in jobs if job.event}
    for name, agent, cwd in sorted(sessions):
        client, place = clients.get(name or clients.DEFAULT), locate(cwd)
        folder = client.notes(place) if cwd else None
        if folder:
            capture = Capture(Recorder(log.home, agent), client.name, live=False)
            _follow_folder(log, capture, place, folder)


def _follow_folder(log: Log, capture: Capture, place: Place, folder: NotesFolder) -> None:
    path = log.home.state(SOURCE, make_id(folder.path))
    known = state.load(path, _State, _State())
    files = folder.files()
    stamp = make_id(*(f"{file} {changed_at(file)} {os.path.getsize(file)}" for file in files))
    if stamp == known.stamp:
        return
    catch_up(log, registry.built_in(log.home, "graph"))
    with view.require(log.home, "graph") as db:
        project = queries.canonical(db, place.project)
        intake = Intake(db, capture.recorder, capture.client, folder, project)
        update = _Update(log, db, intake, known.notes)
        records: list[Record] = []
        for file in files:
            if capture.admits(place, changed_at(file), place.root, file):
                records += update.read(file)
            else:
                update.keep(file)
        records += update.retire_the_rest()
    log.append(log.unknown(records))
    state.save(path, _State(stamp, update.now))


class _Update:
    """Compares a folder with how it was last seen."""

    def __init__(
        self, log: Log, db: sqlite3.Connection, intake: Intake, before: dict[str, _Seen]
    ) -> None:
        self.log, self.db, self.intake, self.before = log, db, intake, before
        self.now: dict[str, _Seen] = {}

    def read(self, file: str) -> Iterator[Record]:
        """Yield the records of a file's new and changed notes."""
        try:
            notes, time = self.intake.folder.read(file), changed_at(file)
        except (EvlogError, OSError) as error:
            self.log.home.report("auto memory", error)
            self.keep(file)
            return
        for order, note in enumerate(notes):
            name, key = make_id(note.ref), self.intake.key(note)
            if name in self.now:  # Two sections of the file have one heading.
                name = make_id(note.ref, str(order))
            version, seen = make_id(key), self.before.get(name)
            if seen and seen.version == version:
                self.now[name] = seen
                continue
            if seen and not (note := self._without_forgotten(note)).text:
                self.now[name] = seen
                continue
            if seen and self._is_out_of_force(queries.get(self.db, version)):
                key = f"{key} {time}"  # The note is back to a text that it had before.
            record = self.intake.record(note, order, time, key, seen.memory if seen else "")
            self.now[name] = _Seen(make_id(file), version, record.id)
            yield record

    def _without_forgotten(self, note: ClientNote) -> ClientNote:
        """Return a changed note without the lines of the versions that the user has forgotten."""
        versions = (queries.get(self.db, name) for name in self.intake.earlier[note.ref])
        gone = [m for m in versions if m and m.forgotten and not self._is_out_of_force(m)]
        lines = {line for memory in gone for line in memory.text.split("\n") if line.strip()}
        kept = (line for line in note.text.split("\n") if line not in lines)
        return replace(note, text="\n".join(kept).strip())

    def keep(self, file: str) -> None:
        """Leave a file's notes as they were last seen."""
        name = make_id(file)
        self.now |= {note: seen for note, seen in self.before.items() if seen.file == name}

    def retire_the_rest(self) -> Iterator[Record]:
        """Retire the memory of each note that is gone, unless the user pinned or edited it."""
        for name, seen in self.before.items():
            if name in self.now:
                continue
            self.now[name] = _Seen(seen.file, "", seen.memory)
            latest = queries.get(self.db, seen.memory) if seen.version else None
            if latest and not _is_kept(latest):
                # Its earlier versions go too, or they would be in force again.
                versions = [latest, *queries.shown(self.db, latest.replaces)]
                yield from (self._retirement(m) for m in versions if m.shown and not _is_kept(m))

    def _retirement(self, memory: Memory) -> Record:
        return self.intake.recorder.record(
            events.MemoryForgotten(memory.id),
            project=memory.project,
            trust="agent",
            key=_retirement_key(memory),
            client=self.intake.client,
        )

    def _is_out_of_force(self, memory: Memory | None) -> bool:
        """Say whether a memory was superseded or retired. One that the user forgot stays gone."""
        if memory is None:
            return False
        if memory.forgotten:
            return bool(self.log.find([make_id(_retirement_key(memory))]))
        return memory.status == "superseded"


def _is_kept(memory: Memory) -> bool:
    return memory.pinned or bool(memory.revisions)


def _retirement_key(memory: Memory) -> str:
    return f"{SOURCE} retired {memory.id}"
