"""The user's own remote: take in what the log lacks, then send what the remote lacks.

Both steps are set differences by record id, so repeating or interrupting either is harmless, and
whatever the remote loses is sent again by any machine that has it.
"""

import os
from collections.abc import Iterator
from itertools import chain

from evlog.cli.sync import attempts, cipher, missed, segment, state, upgrade
from evlog.cli.sync.attempts import LOCK, MACHINES, ProgressBar, SyncResult
from evlog.cli.sync.git import CopyError, File, Remote
from evlog.cli.sync.state import LOCAL, Position
from evlog.cli.text import count
from evlog.cli.upkeep import purge_plan
from evlog.eventlog import disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Entry, Record, pack
from evlog.projections.runtime.runner import Progress

_BATCH_BYTES = 16 << 20
_MOST_CONFLICTS = 200_000
_HOLDS_PURGED = "tainted"  # This file says that the copy holds purged text.
_REMEDY = (
    "Run `evlog sync` on the machine that wrote it; if that machine is gone, "
    "delete the file from the repository."
)

_Batch = dict[tuple[str, str], list[segment.SegmentLine]]  # By path and blob.


def path_of(origin: str, number: int) -> str:
    """Return where a segment lies. No folder has over a thousand, which keeps commits small."""
    return f"{MACHINES}/{origin}/{number // 1000:03}/{number:06}.jsonl"


def exchange(
    log: Log, remote: Remote, known: state.SyncState, result: SyncResult, bar: ProgressBar
) -> purge_plan.Target | None:
    """Sync, holding the lock. Return anything that a purge has missed, which must not be sent.

    Then, or if a purge arrives, nothing is sent: carry out the purge and call again.
    """

    def attempt() -> purge_plan.Target | None:
        work = _MachineExchange(log, remote, known, result)
        with bar("Receiving") as progress:
            work.receive(progress)
        if log.purge_due():
            return None
        target = missed.find(log, work.last.cursor, work.is_unsent)
        if target is None:
            work.send()
        return target

    try:
        return attempts.repeat(remote, MACHINES, attempt)
    except CopyError:
        disk.remove_tree(remote.folder)
        return attempts.repeat(remote, MACHINES, attempt)
    finally:
        if _HOLDS_PURGED in disk.names(remote.folder):
            disk.remove_tree(remote.folder)


class _MachineExchange:
    """One exchange with one tip of the remote."""

    def __init__(
        self, log: Log, remote: Remote, known: state.SyncState, result: SyncResult
    ) -> None:
        self.log, self.remote, self.known, self.result = log, remote, known, result
        self.last, self.generation = known.of(remote.url), log.generation
        self.cipher, self.has_lock = self._unlock()
        self.start = 0  # The remote has every record before this cursor,
        self.held: set[str] = set()  # and those with these ids.
        self.newer: dict[str, str] = {}  # The blobs of segments that wait for an upgrade.
        self.with_purged: dict[str, str] = {}  # The blobs of segments that hold purged records.
        self.purged: set[str] = set()  # Those records. What remains of one is sent anew.
        self.parted: dict[str, dict[str, str]] = {}  # The segments of each large record.
        self.damaged: dict[str, str] = {}  # The blobs of segments that cannot be read whole.
        self.conflicts: dict[str, Record] = {}  # The remote's version, where ours differs.
        self.assembly = segment.Assembly()
        self.of_unknown_type = 0
        self.sent = 0
        self.purging = False
        self.met_plain = False

    def _unlock(self) -> tuple[cipher.Cipher, bool]:
        """Return the remote's cipher, and whether its lock is in its file."""
        home, remote = self.log.home, self.remote
        with remote.reading() as read:
            for blob in remote.files(LOCK).values():
                if lock := cipher.lock_in(read(blob)):
                    return cipher.unlock(home, lock, remote.name), True
            blobs = attempts.segments(remote.files(MACHINES)).values()
            for blob in blobs:  # Each sealed one repeats the lock.
                if lock := cipher.lock_in(read(blob)):
                    return cipher.unlock(home, lock, remote.name), False
        if not cipher.has_key(home):
            self.result.note(
                f"A key was made, and is kept in {state.key_file(home)}. Save a copy in your "
                "password manager: without it the remote cannot be read. Give it to each other "
                "machine once, in EVLOG_SYNC_KEY.",
                remind=True,
            )
        return cipher.create(home, plain=bool(blobs) and self.last.plain is not False), False

    def receive(self, progress: Progress | None = None) -> None:
        """Append what the remote has gained."""
        self._check_origin()
        todo = self._added()
        if todo is None:
            todo = self.remote.files(MACHINES)
        else:
            self.start, self.met_plain = self.last.cursor, bool(self.last.plain)
        for batch in self._read(attempts.segments(todo), progress):
            self._append(batch)
        self._resolve_conflicts()
        if self.of_unknown_type:
            self.result.note(
                f"{count(self.of_unknown_type, 'record')} came from a newer evlog or a plug-in. "
                "They are kept, and count once this evlog knows their kind."
            )
        has_plain = self.met_plain and self.cipher.lock.plain
        upgrade.note_plain(self.remote, self.last, self.result, has_plain)

    def _added(self) -> dict[str, str] | None:
        """Return the files to read, if both the log and the remote have only grown."""
        was = self.last.position
        there = [(entry.cursor, entry.record.id) for entry in self.log.at([was.last[0]])]
        same = (was.generation, was.salt) == (self.generation, self.cipher.lock.salt)
        added = self.remote.added(was.commit, MACHINES) if same and there == [was.last] else None
        return None if added is None else was.unread | added

    def _check_origin(self) -> None:
        home = self.log.home
        copied = state.claim(home, self.known)
        paths = self.remote.files(f"{MACHINES}/{self.known.origin}")
        stems = [os.path.basename(path).removesuffix(".jsonl") for path in paths]
        numbers = [int(stem) for stem in stems if stem.isdecimal()]
        if state.claim(home, self.known, max(numbers, default=0)) or copied:
            self.result.note(
                "This home was copied or restored from another, so it is now an installation "
                f"of its own, {self.known.origin}."
            )

    def _read(self, todo: dict[str, str], progress: Progress | None) -> Iterator[_Batch]:
        batch: _Batch = {}
        size = 0
        with self.remote.reading() as read:
            for done, (path, blob) in enumerate(todo.items(), 1):
                found, plain = self.cipher.read(read(blob))
                self.met_plain |= plain
                remedy = "This sync repairs it." if self._is_own(path) else _REMEDY
                self.result.note_fault(path, found, remedy)
                if found.damage:
                    self.damaged[path] = blob
                elif found.newer:
                    self.newer[path] = blob
                batch[path, blob] = [line for line in found.lines if line.record.type not in LOCAL]
                size += sum(len(line.text) for line in found.lines)
                if size >= _BATCH_BYTES or done == len(todo):
                    yield batch
                    batch, size = {}, 0
                    if progress:
                        progress(done, len(todo))

    def _is_own(self, path: str) -> bool:
        return path.startswith(f"{MACHINES}/{self.known.origin}/")

    def _append(self, batch: _Batch) -> None:
        lines = list(chain.from_iterable(batch.values()))
        records = list(self.assembly.records(lines))
        ours = {entry.record.id: entry.record for entry in self.log.append(records)}
        self.result.received += len(ours)
        for record in ours.values():
            kind = events.TYPES.get(record.type)
            if kind is None or record.version > kind.VERSION:
                self.of_unknown_type += 1
        # Whole records are judged, and the log may have taken one in without its purged parts.
        gone = self.log.purged(record for record in records if ours.get(record.id) != record)
        self.purged |= gone
        for entry in self.log.find([record.id for record in records if record.id not in ours]):
            ours[entry.record.id] = entry.record
            if entry.cursor < self.start:
                self.held.add(entry.record.id)
        for (path, blob), found in batch.items():
            for line in found:
                if line.parts > 1:
                    self.parted.setdefault(line.record.id, {})[path] = blob
                if line.record.id in gone:
                    self._mark_copy()
                    self.with_purged |= {path: blob} | self.parted.get(line.record.id, {})
        for record in records:
            if record.id not in gone:
                first = record.id not in self.held
                self.held.add(record.id)
                mine = self.conflicts.get(record.id) or ours.get(record.id, record)
                # A remote that was pieced together may hold two versions: all must pick the same.
                if mine != record and (first or pack(record) < pack(mine)):
                    self.conflicts[record.id] = record
        if len(self.conflicts) >= _MOST_CONFLICTS:
            self._resolve_conflicts()

    def _mark_copy(self) -> None:
        disk.touch(os.path.join(self.remote.folder, _HOLDS_PURGED))

    def _resolve_conflicts(self) -> None:
        """Take the remote's version of each record that two machines made under one id.

        A push lands only on the tip that was read, so just one version reaches the remote.
        """
        if self.conflicts and not self.log.erase_due():  # Else the purge may be all that differs.
            self.log.substitute(self.conflicts.values())
            self.result.note(
                "Some records had also been made on another machine, from the same source. "
                "This machine now has that machine's version of them."
            )
            self.conflicts = {}

    def send(self) -> None:
        """Push what the remote lacks, and take what was purged out of its files."""
        head, repaired = self.log.head(), set[str]()
        lock = [] if self.has_lock else [(LOCK, self.cipher.header)]
        self.remote.push(chain(lock, self._new(head), self._repairs(repaired)), anonymous=True)
        unread = {p: blob for p, blob in (self.newer | self.damaged).items() if p not in repaired}
        ends = [(e.cursor, e.record.id) for e in self.log.at([self.log.back(head, 1)])]
        self.last.position = Position(
            commit=self.remote.tip,
            salt=self.cipher.lock.salt,
            generation=self.generation,
            last=ends[0] if ends else (0, ""),
            unread=unread,
        )
        self.last.cursor = head
        self.result.sent += self.sent
        if self.with_purged or (self.purging and repaired):
            readers = "whoever can read it" if self.cipher.lock.plain else "whoever has the key"
            self.result.note_history(self.remote, readers)

    def is_unsent(self, entry: Entry) -> bool:
        """Say whether the remote lacks a record."""
        return entry.cursor >= self.start and entry.record.id not in self.held

    def _unsent(self, head: int) -> Iterator[Record]:
        for entry in self.log.read(self.start):
            record = entry.record
            if entry.cursor < head and record.type not in LOCAL and self.is_unsent(entry):
                self.sent += 1
                self.purging |= record.type == events.RecordsPurged.TAG
                yield record

    def _new(self, head: int) -> Iterator[File]:
        for content in segment.write(self._unsent(head)):
            self.known.segments = number = self.known.segments + 1
            # Saved before the push, or after a kill this home would be taken for a copy.
            state.save(self.log.home, self.known)
            yield path_of(self.known.origin, number), self.cipher.seal(content)

    def _repairs(self, repaired: set[str]) -> Iterator[File]:
        # A line that cannot be read may hold purged text, so a purge drops those as well.
        todo = self.with_purged | {
            path: blob for path, blob in self.damaged.items() if self.purging or self._is_own(path)
        }
        if self.purging and todo:
            self._mark_copy()
        with self.remote.reading() as read:
            for path, blob in todo.items():
                lines = self.cipher.read(read(blob))[0].lines
                repaired.add(path)
                kept = [one.text for one in lines if one.record.id not in self.purged]
                yield path, self.cipher.seal(segment.join(kept))
