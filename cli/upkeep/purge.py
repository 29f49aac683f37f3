"""Choosing what a purge takes: the records named, and all that retells them.

A plan is made from the log, shown, and then appended as one record that holds ids and no text.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, disk, events
from evlog.eventlog.errors import DamagedError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import ERASED, Record, age
from evlog.eventlog.storage.generation import LASTING, REMEDY, descendants, sources
from evlog.hooks.reactors.erasure import carry_out, trash
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import sessions, turns
from evlog.projections.rollups import projector as rollups
from evlog.projections.vault import layout

__all__ = ["Plan", "Target", "carry_out", "execute", "files_holding", "plan"]

_VERSIONED = (events.NoteSaved.TAG, events.MemoryRevised.TAG)


class Target(Struct, frozen=True):
    """What the user named. ``projects`` holds every key that one project has had."""

    memories: tuple[Memory, ...] = ()
    records: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()
    text: str = ""


class Plan(Struct, frozen=True):
    """How many records go, the memories that go or lose a part, and the event that does it."""

    records: int
    erased: list[Memory]
    changed: list[Memory]
    event: events.RecordsPurged


def plan(space: Workspace, target: Target) -> Plan:
    """Work out everything that goes with the target. Nothing is changed."""
    # A session's summary has no records but the session's.
    whole = {*target.sessions, *(m.session for m in target.memories if m.source == "session")}
    seeds = {*target.records, *(name for m in target.memories for name in m.records)}
    needle, now = _folded(target.text), clock.now()
    barred: set[str] = set()  # Covered by naming their session or project.
    doomed: set[str] = set()
    touched: set[str] = set()
    made_from: dict[str, tuple[str, ...]] = {}
    kin = _Kin()
    for record in _erasable(space.log):
        if record.session in whole or record.project in target.projects:
            (barred if record.time < now else doomed).add(record.id)
        elif record.id in seeds or (needle and _holds(record, needle)):
            doomed.add(record.id)
            touched.add(record.session)
        if names := sources(record):
            made_from[record.id] = names
        kin.add(record)
    doomed |= barred | _with_turns(space.log, touched - {""}, doomed, retellings=not needle)

    with space.graph() as db:
        while True:
            erased, changed = _affected(db, doomed, whole, target.projects)
            gone = {memory.id for memory in erased}
            more = descendants(doomed | gone, made_from) & made_from.keys()
            more |= kin.of(doomed, erased, changed)
            more.update(name for memory in erased for name in memory.revisions)
            if more <= doomed:
                break
            doomed |= more
    # A memory's id bars edits that arrive later. A note or a summary may rightly be born again.
    names = tuple(m.id for m in erased if not m.path and m.source not in ("session", "turn"))
    event = events.RecordsPurged(
        tuple(sorted((doomed - barred).union(names))), tuple(sorted(whole)), target.projects
    )
    return Plan(len(doomed), erased, changed, event)


def execute(space: Workspace, event: events.RecordsPurged, text: str = "") -> None:
    """Append the purge and carry it out. Trashed files that hold ``text`` go too."""
    for path in _holding(trash(space.home.vault), text) if text else ():
        disk.remove(path)
    space.append([space.recorder.record(event)])
    space.refresh()


def files_holding(home: Home, text: str) -> list[str]:
    """Return the files of the home and the vault whose name or bytes hold the text."""
    paths = {
        os.path.join(folder, name)
        for top in (home.path, home.vault)
        for folder, _, names in os.walk(top)
        if not folder.startswith(home.models)
        for name in names
    }
    return _holding(sorted(paths), text)


def _holding(paths: Iterable[str], text: str) -> list[str]:
    def holds(path: str) -> bool:
        if needle in os.fsencode(os.path.basename(path)).lower():
            return True
        try:
            with open(path, "rb") as file:
                tail = b""
                while chunk := file.read(1 << 22):
                    if needle in (window := tail + chunk.lower()):
                        return True
                    tail = window[-len(needle) :]
        except FileNotFoundError:
            return False
        return False

    needle = text.encode(errors="replace").lower()
    return [path for path in paths if os.path.isfile(path) and holds(path)]


def _erasable(log: Log) -> Iterator[Record]:
    cursor, head = 0, 1
    while cursor < head:
        batch = log.batch(cursor)
        if batch.damaged:
            raise DamagedError(f"record {batch.damaged[0]} is damaged; {REMEDY} first")
        records = (entry.record for entry in batch.entries)
        yield from (r for r in records if r.type != ERASED and r.type not in LASTING)
        cursor, head = batch.end, batch.head


def _body(record: Record) -> dict[str, Any]:
    try:
        return record.data
    except ValueError:
        return {"": record.body}


def _folded(text: str) -> str:
    """Titles put a text on one line, so it must be found however it was wrapped."""
    return " ".join(text.casefold().split())


def _holds(record: Record, needle: str) -> bool:
    def within(value: Any) -> bool:
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        if isinstance(value, dict):
            value = [*value.values(), *(() if record.type in events.TYPES else value)]
        if isinstance(value, list):
            return any(map(within, value))
        return isinstance(value, str) and needle in _folded(value)

    return within([record.project, _body(record)])


def _with_turns(log: Log, touched: set[str], doomed: set[str], *, retellings: bool) -> set[str]:
    """Return the rest of each turn whose prompt goes, which would else join the turn before.

    With ``retellings``, also the later compaction summaries of its session.
    """
    members: defaultdict[str, list[Record]] = defaultdict(list)
    for record in _erasable(log) if touched else ():
        if record.session in touched:
            members[record.session].append(record)
    found: set[str] = set()
    for records in members.values():
        records.sort(key=age)
        steps = []
        for record in records:
            with suppress(ValueError):
                if record.type in sessions.TAGS and (event := events.decode(record)) is not None:
                    steps.append((record, event))
        placed: set[str] = set()
        keys, texts = set(), set()
        for turn in turns.group(steps):
            placed.update([turn.record.id], (record.id for record, _ in turn.steps))
            if turn.record.id in doomed and turn.record.type == events.PromptSubmitted.TAG:
                found.update(record.id for record, _ in turn.steps)
                keys.add(turn.prompt.turn)
                texts.add(turn.prompt.text)
        echoes = (step for step in steps if step[0].id not in placed)  # Prompts that came twice.
        found.update(record.id for record, event in echoes if getattr(event, "text", "") in texts)
        found.update(r.id for r in records if str(_body(r).get("turn")) in keys)
        since = min((record.time for record, _ in steps if record.id in doomed), default=None)
        if retellings and since is not None:
            kind = events.CompactionFinished.TAG
            found.update(r.id for r in records if r.type == kind and r.time >= since)
    return found


def _affected(
    db: sqlite3.Connection, doomed: set[str], whole: set[str], projects: tuple[str, ...]
) -> tuple[list[Memory], list[Memory]]:
    """Return the memories that go, and those that stay but lose a part."""
    erased: list[Memory] = []
    changed: list[Memory] = []
    summaries: list[Memory] = []
    for memory in queries.select(db, f"1 {queries.OLDEST}"):
        if memory.session in whole or (memory.project in projects and not memory.path):
            erased.append(memory)
        elif memory.source == "session":
            summaries.append(memory)
        elif not doomed.isdisjoint(memory.records):
            needed = memory.records if memory.path else memory.records[:1]
            (erased if doomed.issuperset(needed) else changed).append(memory)
    titles = {(m.session, m.title) for m in erased}
    touched = {m.session for m in erased + changed}
    for summary in summaries:  # One that is named after what goes cannot stay under that name.
        if summary.session in touched:
            (erased if (summary.session, summary.title) in titles else changed).append(summary)
    return erased, changed


class _Kin:
    """The records that belong with others without citing them."""

    def __init__(self) -> None:
        self.parents: dict[str, list[str]] = {}
        self.notes: defaultdict[str, list[str]] = defaultdict(list)
        self.prose: defaultdict[str, list[str]] = defaultdict(list)
        self.parts: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, record: Record) -> None:
        if record.type in _VERSIONED:
            self.parents[record.id] = list(_body(record).get("parents", ()))
        if record.type == events.NoteSaved.TAG:
            self.notes[str(_body(record).get("path"))].append(record.id)
        elif record.type == events.PeriodDescribed.TAG:
            self.prose[str(_body(record).get("key"))].append(record.id)
        elif record.type == events.AttachmentSaved.TAG:
            body = _body(record)
            self.parts[str(body.get("path")), str(body.get("digest"))].append(record.id)

    def of(self, doomed: set[str], erased: list[Memory], changed: list[Memory]) -> set[str]:
        found: set[str] = set()
        for memory in erased + changed:
            for period in () if memory.path else (rollups.week_of(memory.day), memory.day[:7]):
                found.update(self.prose.get(period, ()))
        for memory in erased:  # What the user wrote on its page lies in a file named after it.
            if not memory.path and memory.source != "turn":
                found.update(self.notes.get(layout.path_of(memory), ()))
        for parts in self.parts.values():
            if not doomed.isdisjoint(parts):
                found.update(parts)
        # Without the version between them, an older and a newer one would read as a conflict.
        kept = (parents for name, parents in self.parents.items() if name not in doomed)
        older = {name for parents in kept for name in parents if name in doomed}
        todo = list(older)
        while todo:
            fresh = set(self.parents.get(todo.pop(), ())) - older
            older |= fresh
            todo += fresh
        return found | (older & self.parents.keys())
