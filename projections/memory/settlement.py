"""Brings the table of memories into line with what the rules derived, and gathers the changes."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog.record import Record, unpack
from evlog.projections.memory import lapses, projects, queries, references, supersession, twins
from evlog.projections.memory.model import Memory, digest, encode
from evlog.projections.memory.rules import marks, streams
from evlog.projections.memory.rules.sessions import Derived
from evlog.projections.memory.rules.summaries import summarise
from evlog.projections.memory.rules.titles import Title
from evlog.projections.runtime.runner import Feed

# The row number, the memory as it was shown before, and as it is shown now.
Change = tuple[int, Memory | None, Memory | None]


class _Row(Struct, frozen=True):
    """Where a memory is stored, and the digest of the whole memory that it was made from."""

    n: int  # 0 if it is yet to be numbered.
    stream: str
    digest: int


_Step = tuple[_Row, Memory | None, Memory | None]  # A row, with its old and its new memory.


class Settlement:
    """The work of one batch: ``settle`` the streams that changed, and then ``finish``.

    ``keep`` returns as much of a memory as the view stores, or None.
    """

    def __init__(
        self, db: sqlite3.Connection, feed: Feed, keep: Callable[[Memory], Memory | None]
    ) -> None:
        self.db = db
        self.feed = feed
        self.keep = keep
        self.joins = projects.load(db)
        self.changes: dict[str, Change] = {}
        self.unstored: dict[str, str] = {}  # For each memory that is left out, its stream.
        self.to_judge: set[str] = set()
        self.twin_groups: set[int] = set()
        self.presents: dict[str, int] = {}  # Of the projects whose sessions changed, as it was.

    def settle(self, derived: dict[str, Derived]) -> set[str]:
        """Make the table hold just these streams' memories. Return the streams to settle next."""
        sessions = {s: d.references for s, d in derived.items() if s.startswith(streams.SESSION)}
        referred_to = references.store(self.db, sessions) - derived.keys()
        steps = self._differences(self._wanted(derived), set(derived))
        self._store(steps)
        pairs = [(old, new) for _, old, new in steps]
        self.to_judge |= supersession.enter(self.db, pairs)
        self.to_judge |= {new.id for _, new in pairs if new and lapses.can_lapse(new)}
        self.twin_groups |= twins.enter(self.db, pairs)
        # An imported copy takes the place of a derived memory that went.
        return referred_to | {streams.STATED + old.id for old, new in pairs if old and not new}

    def _wanted(self, derived: dict[str, Derived]) -> dict[str, tuple[str, Memory]]:
        """Return the memories that the streams hold, by id, each beside its stream."""
        wanted: dict[str, tuple[str, Memory]] = {}
        for stream, memories in self._marked(derived).items():
            for memory in memories:
                if memory.dropped:
                    self.unstored[memory.id] = stream
                elif memory.id not in wanted or not stream.startswith(streams.STATED):
                    wanted[memory.id] = (stream, memory)
        return wanted

    def _differences(self, wanted: dict[str, tuple[str, Memory]], settled: set[str]) -> list[_Step]:
        """Return the steps that leave just the wanted memories in the settled streams."""
        held = self._rows("stream", settled)
        held |= self._rows("id", wanted.keys() - held.keys())
        changed: dict[str, tuple[_Row, Memory | None]] = {}
        for name, (stream, memory) in wanted.items():
            was = held.pop(name, None)
            # An export was imported, and so was the history that it came from. That one wins.
            if was and was.stream not in settled and stream.startswith(streams.STATED):
                continue
            row = _Row(was.n if was else 0, stream, digest(memory))
            if row == was:
                continue
            kept = self.keep(memory)
            if kept is None:
                self.unstored[name] = stream
            if kept is not None or (was and was.stream in settled):
                changed[name] = (row, kept)
        changed |= {name: (row, None) for name, row in held.items()}
        olds = self._stored(name for name, (row, _) in changed.items() if row.n)
        return [(row, olds.get(name), new) for name, (row, new) in changed.items()]

    def _rows(self, column: str, values: Iterable[str]) -> dict[str, _Row]:
        sql = f"SELECT id, n, stream, digest FROM memories WHERE {column} IN {queries.LISTED}"
        return {name: _Row(*row) for name, *row in self.db.execute(sql, queries.listed(values))}

    def _stored(self, ids: Iterable[str]) -> dict[str, Memory]:
        found = queries.select(self.db, f"id IN {queries.LISTED}", *queries.listed(ids))
        return {memory.id: memory for memory in found}

    def _marked(self, derived: dict[str, Derived]) -> dict[str, list[Memory]]:
        """Return each stream's memories under their marks, a session's with its summary."""
        mark = self._marker([memory.id for each in derived.values() for memory in each.memories])
        found = {stream: list(map(mark, each.memories)) for stream, each in derived.items()}
        sessions = {
            stream: self.feed.shared(stream, _summarise, (memories, derived[stream].session_titles))
            for stream, memories in found.items()
            if stream.startswith(streams.SESSION)
        }
        ids = [summary.id for _, summaries in sessions.values() for summary in summaries]
        mark = self._marker(ids, joined=True)
        for stream, (memories, summaries) in sessions.items():
            found[stream] = marks.follow(memories, {s.name: mark(s) for s in summaries})
        return found

    def _marker(self, ids: list[str], *, joined: bool = False) -> Callable[[Memory], Memory]:
        """Return a function that applies all that was said of one of these memories.

        It files each under its present project, unless ``joined`` says that this was done.
        """
        where, names = f"WHERE target IN {queries.LISTED}", queries.listed(ids)
        recalls = dict(self.db.execute(f"SELECT target, count FROM recalls {where}", names))
        said: defaultdict[str, list[Record]] = defaultdict(list)
        for name, stored in self.db.execute(f"SELECT target, record FROM marks {where}", names):
            said[name].append(unpack(stored))
        referred = references.to(self.db, ids)
        project_of = self.joins.project_of

        def mark(memory: Memory) -> Memory:
            if self.joins.all and not joined:
                memory = replace(
                    memory, project=project_of(memory.project, memory.time, memory.cwd)
                )
            if memory.id in said or memory.id[: references.PREFIX] in referred:
                own = [
                    each
                    for each in referred.get(memory.id[: references.PREFIX], [])
                    if memory.id.startswith(each.target)
                    and project_of(each.project, each.time, each.folder) == memory.project
                ]
                memory = marks.apply(memory, said[memory.id], own)
            return replace(memory, recalls=recalls[memory.id]) if memory.id in recalls else memory

        return mark

    def _store(self, steps: list[_Step]) -> None:
        sql = "SELECT max(seq) FROM sqlite_sequence WHERE name = 'memories'"
        numbers = count((self.db.execute(sql).fetchone()[0] or 0) + 1)
        rows, gone = [], []
        for row, old, new in steps:
            n = row.n or next(numbers)
            if new is None:
                gone.append((n,))
            else:
                rows.append(_columns(n, row, new))
            for memory in filter(None, (old, new)):
                first = self.changes.get(memory.id, (n, old))[1]
                self.changes[memory.id] = (n, first, new)
                if memory.type == "summary" and memory.project not in self.presents:
                    self.presents[memory.project] = lapses.present(self.db, memory.project)
        self.db.executemany("DELETE FROM memories WHERE n = ?", gone)
        self.db.executemany(f"REPLACE INTO memories VALUES ({','.join('?' * 15)})", rows)

    def finish(self) -> list[Change]:
        """Weigh the memories against each other. Return the changes to those that are shown."""
        judged = self._judge(self.to_judge)
        lapsed = (lapses.affected(self.db, *each) for each in list(self.presents.items()))
        # Judging may have superseded a summary, and so have moved its project's present.
        judged += self._judge(set().union(*lapsed))
        groups = self.twin_groups | twins.groups_of(self.db, judged)
        self._replace(twin for group in sorted(groups) for twin in twins.judge(self.db, group))

        changes: list[Change] = []
        for n, old, new in self.changes.values():
            was = old if old and old.shown else None
            now = new if new and new.shown else None
            if was != now:
                changes.append((n, was, now))
        sizes = Counter(now.project for _, _, now in changes if now)
        sizes.subtract(was.project for _, was, _ in changes if was)
        self.db.executemany(
            "INSERT INTO projects VALUES (?1, ?2) ON CONFLICT(key) DO UPDATE SET size = size + ?2",
            sizes.items(),
        )
        return changes

    def _judge(self, ids: set[str]) -> list[Memory]:
        """Give these memories the status that the others leave them, and return them."""
        judged = []
        for memory in self._stored(ids).values():
            new = supersession.judge(self.db, memory)
            if new.status == "active" and lapses.has_lapsed(self.db, new):
                new = replace(new, status="done")
            judged.append(new)
        self._replace(judged)
        return judged

    def _replace(self, memories: Iterable[Memory]) -> None:
        """Store new states of memories that the table holds."""
        by_id = {memory.id: memory for memory in memories}
        rows, olds = self._rows("id", by_id), self._stored(by_id)
        self._store(
            [(rows[name], old, by_id[name]) for name, old in olds.items() if old != by_id[name]]
        )


def _columns(n: int, row: _Row, memory: Memory) -> tuple[int | str | bytes, ...]:
    return (
        *(n, memory.id, row.stream, memory.project, memory.session, memory.type, memory.status),
        *(memory.time, memory.order, memory.namespace),
        *(int(memory.general), int(memory.pinned), int(memory.shown), row.digest, encode(memory)),
    )


def _summarise(session: tuple[list[Memory], list[Title]]) -> tuple[list[Memory], list[Memory]]:
    return summarise(marks.hide_echoes(session[0]), session[1])
