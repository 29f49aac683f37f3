"""One batch of a ledger: derive the streams that it touches, mark them, and store what differs."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from evlog.eventlog.record import Record, unpack
from evlog.projections.memory import derivation, projects, queries
from evlog.projections.memory.model import Memory, Reference
from evlog.projections.memory.queries import LISTED, listed
from evlog.projections.memory.rules import marks, removal, streams, summaries
from evlog.projections.memory.rules.sessions import Derived
from evlog.projections.memory.stored import digest
from evlog.projections.memory.table import Row, Table
from evlog.projections.runtime.feed import Feed

Grown = dict[str, bytes]  # The packed cursors that each stream gains.
_Ids = dict[str, list[str]]  # By stream.


class Settlement:
    """``keep`` returns as much of a memory as the view stores, or None."""

    def __init__(
        self, db: sqlite3.Connection, feed: Feed, keep: Callable[[Memory], Memory | None]
    ) -> None:
        self.db, self.feed, self.keep = db, feed, keep
        self.joins = projects.load(db)
        self.table = Table(db, feed, self.joins)
        self.marks: defaultdict[str, list[Record]] = defaultdict(list)
        self.looked_up: set[str] = set()
        self.withdrawn: dict[str, list[Memory]] = {}  # By session, as they were last left out.

    def settle(self, grown: Grown, marked: set[str], moved: set[str]) -> None:
        """Follow the streams that gained cursors, the marked ids and the projects that moved."""
        dirty = set(grown) | self._streams_holding(marked)
        if moved:
            dirty.update(row.stream for row in self.table.rows("project", moved).values())
            self.table.review_references()
        while True:
            dirty = self._settle(self._cursors(dirty, grown))
            self.table.resolve()
            dirty, grown = dirty | self._sessions_with_other_withdrawals(), {}
            if not dirty:
                return

    def _streams_holding(self, ids: set[str]) -> set[str]:
        """Return the streams that these memories come from, whether or not the view stores them."""
        rows = self.table.rows("id", ids)
        found = {row.stream for row in rows.values()}
        if absent := ids - rows.keys():
            found.update(streams.STATED + name for name in absent)
            lacking = self.db.execute("SELECT key, unstored FROM streams WHERE unstored != ''")
            found.update(key for key, names in lacking if not absent.isdisjoint(names.split()))
        return found

    def _cursors(self, keys: set[str], grown: Grown) -> dict[str, bytes]:
        """Return the packed cursors of those streams that exist."""
        sql = f"SELECT key, cursors FROM streams WHERE key IN {LISTED}"
        found: dict[str, bytes] = dict(self.db.execute(sql, listed(keys)))
        for key, more in grown.items():
            found[key] = found.get(key, b"") + more
        return dict(sorted(found.items()))

    def _settle(self, cursors: dict[str, bytes]) -> set[str]:
        """Make the table hold just these streams' memories. Return the streams to settle next."""
        derived = {key: derivation.derive(self.feed, key, held) for key, held in cursors.items()}
        sessions = [key.removeprefix(streams.SESSION) for key in cursors if streams.is_session(key)]
        self.withdrawn |= self._withdrawn_in(sessions)
        self._look_up(map(summaries.first_id, sessions))
        self._look_up(memory.id for each in derived.values() for memory in each.memories)
        self._look_up(name for each in derived.values() for name in each.rejected)

        wanted: dict[str, tuple[str, Memory]] = {}
        references: dict[str, list[Reference]] = {}
        unstored: _Ids = {}
        for stream, each in derived.items():
            if marked := self._marked_rejects(stream, each):
                each = derivation.derive(self.feed, stream, cursors[stream], marked)
            unstored[stream], references[stream] = list(each.rejected), list(each.references)
            for memory in self._memories(stream, each):
                if memory.replaces or memory.id in self.marks:
                    references[stream] += marks.references(memory, self.marks.get(memory.id, []))
                if memory.dropped:
                    unstored[stream].append(memory.id)
                elif memory.id not in wanted or not stream.startswith(streams.STATED):
                    wanted[memory.id] = (stream, memory)
            if streams.is_session(stream) and not each.memories:
                unstored[stream].append(summaries.first_id(stream.removeprefix(streams.SESSION)))

        changed = self._differences(wanted, set(cursors), unstored)
        self.table.put(changed)
        self.table.put_references(references)
        rows = [(key, cursors[key], " ".join(unstored[key])) for key in cursors]
        self.db.executemany("REPLACE INTO streams VALUES (?, ?, ?)", rows)
        # An imported copy takes the place of a derived memory that went.
        gone = {streams.STATED + name for name, (_, new) in changed.items() if new is None}
        return gone - cursors.keys()

    def _marked_rejects(self, stream: str, derived: Derived) -> set[str]:
        """Return the ids that the rules reject and a mark keeps."""
        summary = summaries.first_id(stream.removeprefix(streams.SESSION))
        if not derived.memories and summary in self.marks:
            return set(derived.rejected)
        return self.marks.keys() & derived.rejected

    def _memories(self, stream: str, derived: Derived) -> list[Memory]:
        """Return a stream's memories under their marks, a session's with its summary."""
        memories = [self._marked(self._in_present_project(m)) for m in derived.memories]
        if not streams.is_session(stream):
            return memories
        withdrawn = self.withdrawn[stream.removeprefix(streams.SESSION)]
        if withdrawn:
            memories = [removal.without(memory, withdrawn) for memory in memories]
        memories = removal.hide_dependents(memories)
        memories = derivation.summarised(self.feed, stream, memories, derived.session_titles)
        return summaries.under_marks(memories, self._marked)

    def _differences(
        self, wanted: dict[str, tuple[str, Memory]], settled: set[str], unstored: _Ids
    ) -> dict[str, tuple[Row, Memory | None]]:
        """Return what leaves just the wanted memories in the settled streams."""
        held = self.table.rows("stream", settled)
        held |= self.table.rows("id", wanted.keys() - held.keys())
        changed: dict[str, tuple[Row, Memory | None]] = {}
        for name, (stream, memory) in wanted.items():
            was = held.pop(name, None)
            # An export was imported, and so was the history that it came from. That one wins.
            if was and was.stream not in settled and stream.startswith(streams.STATED):
                continue
            row = Row(was.n if was else 0, stream, self.feed.shared(name, digest, memory))
            if row == was:
                continue
            kept = self.keep(memory)
            if kept is None and not stream.startswith(streams.STATED):
                unstored[stream].append(name)
            if kept is not None or (was and was.stream in settled):
                changed[name] = (row, kept)
        return changed | {name: (row, None) for name, row in held.items()}

    def _look_up(self, ids: Iterable[str]) -> None:
        """Read what was said of these memories."""
        names = set(ids) - self.looked_up
        self.looked_up |= names
        sql = f"SELECT target, record FROM marks WHERE target IN {LISTED}"
        for name, stored in self.db.execute(sql, listed(names)):
            self.marks[name].append(unpack(stored))

    def _in_present_project(self, memory: Memory) -> Memory:
        if not self.joins.all:
            return memory
        project = self.joins.project_of(memory.project, memory.time, memory.cwd)
        return replace(memory, project=project)

    def _marked(self, memory: Memory) -> Memory:
        if memory.id not in self.looked_up:
            self._look_up([memory.id])
        return marks.apply(memory, self.marks[memory.id]) if memory.id in self.marks else memory

    def _withdrawn_in(self, sessions: Iterable[str]) -> dict[str, list[Memory]]:
        """Return, for each session, the memories whose words its turns must leave out."""
        found: dict[str, list[Memory]] = {session: [] for session in sessions}
        where = f"withdrawn AND session IN {LISTED} ORDER BY id"
        for memory in queries.select(self.db, where, *listed(found)):
            found[memory.session].append(memory)
        return found

    def _sessions_with_other_withdrawals(self) -> set[str]:
        touched = {
            memory.session
            for _, *versions in self.table.changes.values()
            for memory in versions
            if memory and memory.session and memory.standing.withdrawn
        }
        touched.update(session for session, memories in self.withdrawn.items() if memories)
        now = self._withdrawn_in(touched)
        changed = {session for session in touched if now[session] != self.withdrawn.get(session)}
        self.withdrawn |= now
        return {streams.SESSION + session for session in changed}
