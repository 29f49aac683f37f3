"""Choosing what a purge takes: what was named, all that retells it, and no more.

A plan is made from the log, shown, and then appended as one record that holds no text.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce

from msgspec import Struct

from evlog.cli.app.workspace import Workspace
from evlog.cli.upkeep import purge_parts, purge_search
from evlog.eventlog import clock, events, purges
from evlog.eventlog.events.store import Cut
from evlog.eventlog.log import Log
from evlog.eventlog.purges import LASTING, descendants, sources
from evlog.eventlog.record import Record, age, make_id
from evlog.projections.memory import queries, upgrade
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import sessions, turns
from evlog.projections.rollups.periods import week_of
from evlog.projections.text import merging
from evlog.projections.text.lines import plain
from evlog.projections.vault import layout

_VERSIONED = (events.NoteSaved.TAG, events.MemoryRevised.TAG, events.AttachmentSaved.TAG)
_RETELLING = (events.CompactionFinished.TAG, events.SessionTitled.TAG)


class Target(Struct, frozen=True):
    """What the user named. ``projects`` holds the keys that are wholly one project's."""

    memories: tuple[Memory, ...] = ()
    records: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    text: str = ""
    among: frozenset[str] = frozenset()  # The only records to search for the text, if not all.
    fingerprint: str = ""  # Of the text, if an earlier purge has named it.


class PurgePlan(Struct, frozen=True):
    """How many records go, the memories that go or lose a part, and the event that does it."""

    records: int
    erased: list[Memory]
    changed: list[Memory]
    event: events.RecordsPurged
    still_forgotten: list[Record]  # Marks that name the text, and must be made again without it.
    summary_files: list[str]  # Those whose paths hold the text, so that they are given up.


def plan(space: Workspace, target: Target) -> PurgePlan:
    """Work out everything that goes with the target. Nothing is changed."""
    with space.graph() as db:
        return _Planner(space.log, db, target).plan()


class _Planner:
    def __init__(self, log: Log, db: sqlite3.Connection, target: Target) -> None:
        self.log, self.db, self.target = log, db, target
        self.needle = purges.folded(target.text)
        self.phrase = target.fingerprint or (self.needle and purges.fingerprint(self.needle))
        # A session's summary has no records but the session's. An imported one may name no session.
        summarised = {m.session for m in target.memories if m.is_session and m.session}
        self.whole = {*target.sessions, *summarised}
        self.named = [each for m in target.memories for each in (m, *_restatements(db, m))]
        self.doomed: set[str] = set()  # The records that go.
        self.barred: set[str] = set()  # Those of them that their session or project covers.
        self.touched: set[str] = set()  # The sessions that lose something.
        self.cuts: dict[str, list[Cut]] = {}  # By record.
        self.cut_out: set[str] = set()  # The memories that those parts gave.
        self.crossed: dict[str, tuple[str, ...]] = {}  # Records that lose the phrase, and whose.
        self.made_from: dict[str, tuple[str, ...]] = {}
        self.lasting: list[Record] = []
        self.related = _Related()

    def plan(self) -> PurgePlan:
        doomed, seeds = self.doomed, set(self.target.records)
        for memory in self.named:
            if not self._cut_memory(memory):
                seeds.update(memory.records)
        self._scan(seeds)
        retold = set() if self.needle else doomed | self.cuts.keys()
        doomed |= self.barred | _with_turns(self.log, self.touched - {""}, doomed, retold)
        while True:
            erased, changed = self._affected()
            gone = {memory.id for memory in erased}
            more = descendants(doomed | gone, self.made_from) & self.made_from.keys()
            more |= self.related.of(doomed, erased, changed)
            more.update(name for memory in erased for name in memory.revisions)
            if more <= doomed:
                break
            doomed |= more
        doomed.update(record.id for record in self.lasting)
        # A memory's id bars edits that arrive later. A note or a summary may rightly be born again.
        names = {m.id for m in erased if not m.path and not (m.is_session or m.is_turn)}
        holders = {n for record, ids in self.crossed.items() if record not in doomed for n in ids}
        if self.phrase:
            holders |= (names | self.touched) - {""}
            holders.update(memory.id for memory in changed)
        event = events.RecordsPurged(
            tuple(sorted((doomed - self.barred) | names)),
            tuple(sorted(self.whole)),
            self.target.projects,
            notes=tuple(memory.id for memory in erased if memory.path),
            cuts=tuple(c for name, cuts in self.cuts.items() if name not in doomed for c in cuts),
            phrase=self.phrase,
            holders=tuple(sorted(holders)),
            quoted=tuple(memory.id for memory in erased + changed if memory.id not in names),
        )
        marks = [record for record in self.lasting if record.type == events.MemoryForgotten.TAG]
        placed = {r.data["key"] for r in self.lasting if r.type == events.SummaryPlaced.TAG}
        count = len(doomed.union(self.cuts, self.crossed))
        return PurgePlan(count, erased, changed, event, marks, sorted(placed))

    def _scan(self, seeds: set[str]) -> None:
        now, among = clock.now(), self.target.among
        for record in purge_search.records(self.log):
            searched = bool(self.needle) and (not among or record.id in among)
            holds = searched and purge_search.holds(record, self.needle)
            if record.type in LASTING:
                if holds and record.type not in purge_search.PERMANENT:
                    self.lasting.append(record)
                continue
            if record.session in self.whole or record.project in self.target.projects:
                (self.barred if record.time < now else self.doomed).add(record.id)
            elif record.id in seeds or holds:
                self.touched.add(record.session)
                if not (holds and self._spare(record)):
                    self.doomed.add(record.id)
            if names := sources(record):
                self.made_from[record.id] = names
            self.related.add(record)

    def _cut_memory(self, memory: Memory) -> bool:
        """Cut a memory out of its turn, with what repeats it there. Say whether that could be."""
        by_tool = memory.source == "remember" and bool(memory.session)
        if not (memory.source in purge_parts.SOURCES or memory.is_habit or by_tool):
            return False
        turn = None if memory.is_habit else queries.get(self.db, memory.parent)
        entries = self.log.find({*memory.records, *(turn.records if turn else ())})
        records = [entry.record for entry in entries]
        turn_ids = {record.data.get("turn") for record in records if turn} - {None, ""}
        said = plain(memory.note.original or memory.text)
        for record in self._with_parts:
            # A commit may have been refused at first, or amended in a later turn.
            commits = memory.is_commit and "commit" in record.data.get("command", "")
            quotes = len(said) >= 15 and said in plain(str(record.data.get("text", "")))
            in_turn = record.data.get("turn") in turn_ids
            if record.session == memory.session and (commits or in_turn or quotes):
                records.append(record)
        parts = {record: list(purge_parts.of(record)) for record in records}
        repeats = purge_parts.repeating(memory)
        own = [part for record in parts if record.id in memory.records for part in parts[record]]
        if by_tool:
            self.doomed.update(memory.records)
        elif not any(part.memory == memory.id or repeats(part.text) for part in own):
            return False
        self.cut_out.add(memory.id)
        keys = {part.key for part in own if part.memory == memory.id}
        for record, each in parts.items():
            others = {m.id for m in queries.shown(self.db, (p.memory for p in each))} - {memory.id}
            going = [p for p in each if not p.key and (p.memory == memory.id or repeats(p.text))]
            going = [part for part in going if part.memory not in others]
            going += [part for part in each if part.key and part.key in keys]
            if memory.is_commit:
                going += purge_parts.in_command(record, purge_parts.however_quoted(memory.text))
            if not self._cut(record, going):
                self.doomed.add(record.id)
        for other in queries.stated(self.db, memory.project):
            is_distilled_there = other.source == "distill" and other.session == memory.session
            if is_distilled_there and repeats(other.text):
                self.doomed.update(other.records)
        self.touched.add(memory.session)
        return True

    @cached_property
    def _with_parts(self) -> list[Record]:
        """The records that may lose a part, in the sessions of the named memories."""
        names = {memory.session for memory in self.named}
        return [
            r
            for r in purge_search.records(self.log)
            if r.session in names and r.type in purge_parts.FIELDS
        ]

    def _spare(self, record: Record) -> bool:
        """Take the phrase out of a record, and say so, unless the record has to go with it."""
        if record.type in purge_parts.FIELDS and any(purge_parts.of(record)):
            return self._cut(record, purge_parts.holding(record, self.needle))
        subjects = purges.subjects(record)
        if not subjects or purge_search.holds(
            purges.without_phrases(record, [self.phrase]), self.needle
        ):
            return False
        if record.type == events.MemoryAdded.TAG:  # It is one thought, unless it has other lines.
            memory, text = queries.get(self.db, record.id), str(record.data.get("text"))
            lines = purges.pattern(self.needle).sub("\0", text).split("\n")
            has_more = any(line.strip() and "\0" not in line for line in lines)
            if not memory or memory.trust == "external" or not (has_more or memory.revisions):
                return False
        self.crossed[record.id] = subjects
        return True

    def _cut(self, record: Record, parts: list[purge_parts.Part]) -> bool:
        """Cut these parts, and say so, unless nothing worth keeping would be left."""
        cuts = [*self.cuts.get(record.id, ()), *(cut for part in parts for cut in part.cuts)]
        rest = reduce(purges.after_cut, cuts, record)
        if self.needle and purge_search.holds(rest, self.needle):
            return False
        # A turn goes with its prompt. So it stays, if only a line of its reply was named.
        is_named = self.needle or any(record.id in memory.records for memory in self.named)
        is_spent = parts and is_named and not purge_parts.has_words(rest)
        if is_spent and not self._has_other_memories(record, parts):
            return False
        if cuts:
            self.cuts[record.id] = cuts
        self.cut_out.update(part.memory for part in parts)
        return True

    def _has_other_memories(self, record: Record, parts: list[purge_parts.Part]) -> bool:
        """Say whether a prompt's turn holds something stated, which would go with the prompt."""
        turn, going = make_id(record.id, "episode"), {part.memory for part in parts}
        going.update(memory.id for memory in self.named)
        return any(
            memory.parent == turn
            and memory.source in purge_parts.SOURCES
            and memory.id not in going
            and not (self.needle and self.needle in purges.folded(memory.text))
            for memory in queries.select(self.db, "session = ? AND shown", record.session)
        )

    def _affected(self) -> tuple[list[Memory], list[Memory]]:
        """Return the memories that go, and those that stay but lose a part."""
        erased: list[Memory] = []
        changed: list[Memory] = []
        summaries: list[Memory] = []
        for memory in queries.select(self.db, f"1 {queries.OLDEST}"):
            in_project = memory.project in self.target.projects and not memory.path
            if memory.session in self.whole or in_project or memory.id in self.cut_out:
                erased.append(memory)
            elif memory.is_session and memory.session and memory.id not in self.doomed:
                summaries.append(memory)
            elif not self.doomed.isdisjoint(memory.records):
                needed = memory.records if memory.path else memory.records[:1]
                (erased if self.doomed.issuperset(needed) else changed).append(memory)
            elif any(name in self.crossed for name in memory.records) or (
                memory.source not in purge_parts.SOURCES
                and any(name in self.cuts for name in memory.records)
            ):
                changed.append(memory)
        titles = {(m.session, m.title) for m in erased}
        touched = {m.session for m in erased + changed}
        for summary in summaries:  # One that is named after what goes cannot stay under that name.
            if summary.session in touched:
                (erased if (summary.session, summary.title) in titles else changed).append(summary)
        return erased, changed


def _restatements(db: sqlite3.Connection, memory: Memory) -> Iterator[Memory]:
    """Yield the memories that count as the same one, and would else take its place."""
    said = plain(memory.note.original or memory.text)
    for other in queries.select(db, "project = ? AND type = ?", memory.project, memory.type):
        ended = other.ended_by
        merged = ended and ended.kind == "same" and ended.by == memory.id
        hidden = other.standing.hidden in ("repeat", "echo") and other.id != memory.id
        same_habit = memory.is_habit and other.recurrence.signature == memory.recurrence.signature
        same_words = plain(other.text) == said
        if merged or (hidden and (same_habit or same_words)):
            yield other


def successions(erased: list[Memory]) -> Iterator[tuple[str, str]]:
    """Yield each older and newer memory that only erased ones stand between."""
    gone = {memory.id: memory.superseded_by for memory in erased}
    for memory in erased:
        for new in sorted(merging.ancestors(memory.superseded_by, gone) - gone.keys()):
            yield from ((old, new) for old in memory.supersedes if old not in gone)


def _with_turns(log: Log, touched: set[str], doomed: set[str], retold: set[str]) -> set[str]:
    """Return the rest of each turn whose prompt goes, which would else join the turn before.

    Also the compaction summaries and titles that come after one of the records in ``retold``.
    """
    if not touched:
        return set()
    members: defaultdict[str, list[Record]] = defaultdict(list)
    for record in purge_search.records(log):
        if record.session in touched and record.type not in LASTING:
            members[record.session].append(record)
    found: set[str] = set()
    for records in members.values():
        records.sort(key=age)
        steps = _steps(records)
        found |= _rest_of_turns(records, steps, doomed)
        times = [record.time for record, _ in steps if record.id in retold]
        if times:
            found.update(r.id for r in records if r.type in _RETELLING and r.time >= times[0])
    return found


def _steps(records: list[Record]) -> list[turns.Step]:
    steps = []
    for record in records:
        with suppress(ValueError):
            event = events.decode(record) if record.type in sessions.TAGS else None
            if event is not None:
                steps.append((record, event))
    return steps


def _rest_of_turns(records: list[Record], steps: list[turns.Step], doomed: set[str]) -> set[str]:
    found: set[str] = set()
    in_turns: set[str] = set()
    keys, prompts = set(), []
    for turn in turns.group(steps):
        in_turns.update([turn.record.id], (record.id for record, _ in turn.steps))
        if turn.record.id in doomed and turn.record.type == events.PromptSubmitted.TAG:
            found.update(record.id for record, _ in turn.steps)
            keys.add(turn.prompt.turn)
            prompts.append((turn.prompt.text, turn.prompt.pasted, turn.prompt.plan))
    for record, stored in steps:  # A prompt that came twice is in no turn the second time.
        event = upgrade.as_today(record, stored)
        if record.id in in_turns or not isinstance(event, events.PromptSubmitted):
            continue
        if (event.text, event.pasted, event.plan) in prompts:
            found.add(record.id)
    return found | {
        record.id for record in records if str(purge_search.body(record).get("turn")) in keys
    }


class _Related:
    """The records that belong with others without citing them."""

    def __init__(self) -> None:
        self.parents: dict[str, list[str]] = {}
        self.notes: defaultdict[str, list[str]] = defaultdict(list)
        self.prose: defaultdict[str, list[str]] = defaultdict(list)
        self.parts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, record: Record) -> None:
        if record.type in _VERSIONED:
            self.parents[record.id] = list(purge_search.body(record).get("parents", ()))
        if record.type == events.NoteSaved.TAG:
            self.notes[str(purge_search.body(record).get("path"))].append(record.id)
        elif record.type == events.PeriodDescribed.TAG:
            self.prose[str(purge_search.body(record).get("key"))].append(record.id)
        elif record.type == events.AttachmentSaved.TAG:
            body = purge_search.body(record)
            self.parts[str(body.get("path")), str(body.get("digest"))].append(record.id)

    def of(self, doomed: set[str], erased: list[Memory], changed: list[Memory]) -> set[str]:
        found: set[str] = set()
        for memory in erased + changed:
            if not memory.path:
                for period in (week_of(memory.day), memory.day[:7]):
                    found.update(self.prose.get(period, ()))
        for memory in erased:  # What the user wrote on its page lies in a file named after it.
            if not memory.path and not memory.is_turn:
                found.update(self.notes.get(layout.path_of(memory), ()))
        for parts in self.parts.values():
            if not doomed.isdisjoint(parts):
                found.update(parts)
        # Without the version between them, an older and a newer one would read as a conflict.
        kept = (parents for name, parents in self.parents.items() if name not in doomed)
        between = {name for parents in kept for name in parents if name in doomed}
        return found | (merging.ancestors(between, self.parents) & self.parents.keys())
