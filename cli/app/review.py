"""The inbox: what agents have written or retired, and what `lint` finds, until the user answers.

An answer that changes nothing else is a ``memory.kept`` mark, so the inbox stays empty.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app import browse
from evlog.cli.app.lint import LintFinding
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.projections.graph import browsing, listing
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import marks

SHOWN = 20
_COUNTED = 100  # Findings beyond so many are counted without being checked again.
_RETIREMENTS = 200
_ENDINGS = (events.MemoryForgotten.TAG, events.MemorySuperseded.TAG, events.TaskClosed.TAG)


class Question(Struct, frozen=True):
    """One entry of the inbox.

    ``kind`` is note, guard, retired, or that of a finding. Keeping the first of ``memories``
    beside ``other`` answers it.
    """

    kind: str
    memories: list[Memory]
    other: str = ""

    @property
    def answer(self) -> str:
        """What `keep` takes to settle it."""
        return f"{self.memories[0].id}/{self.other}"


def inbox(space: Workspace, findings: list[LintFinding]) -> tuple[list[Question], int]:
    """Return the project's first open questions, and the number of all.

    ``findings`` may be from before the last answers.
    """
    unreviewed = listing.Filter(project=space.project, unreviewed=True)
    with space.snapshot() as db:
        asked = [*_of_guards(db, space.project), *_of_retirements(db, space.project)]
        waiting = iter(findings)
        asked += islice(_of_findings(db, waiting), _COUNTED)
        # A note that is part of another question is not asked about alone as well.
        covered = {m.id for each in asked for m in each.memories if unreviewed.admits(m)}
        notes = (m for m in listing.memories(db, unreviewed) if m.id not in covered)
        total = len(asked) + listing.count_unreviewed(db, space.project) - len(covered)
        total += len(list(waiting))
        asked += [_of_note(db, note) for note in islice(notes, max(SHOWN - len(asked), 0))]
    checked = browse.checked(space, (m for question in asked for m in question.memories))
    shown = [replace(q, memories=list(islice(checked, len(q.memories)))) for q in asked[:SHOWN]]
    return shown, total


def keep(space: Workspace, answers: Sequence[str]) -> list[Memory]:
    """Let memories stand. Each answer is a memory's id, or a question's ``answer``."""
    named = dict.fromkeys(answer.partition("/")[::2] for answer in answers)
    pairs = [(space.find(name, forgotten=True), other) for name, other in named]
    new = [(memory, other) for memory, other in pairs if other not in memory.standing.kept]
    space.write(*(space.mark(m, events.MemoryKept(m.id, other=other)) for m, other in new))
    return list({memory.id: memory for memory, _ in pairs}.values())


def _of_note(db: sqlite3.Connection, note: Memory) -> Question:
    """Ask first about what a tool's note has replaced. Noted lines are asked about elsewhere."""
    for old in queries.shown(db, note.supersedes if note.source != "noted" else ()):
        if old.id in note.replaces and f"ended {note.id}" not in old.standing.kept:
            return Question("retired", [old, note], f"ended {note.id}")
    return Question("note", [note])


def _of_guards(db: sqlite3.Connection, project: str) -> Iterator[Question]:
    """Ask about the guards that an agent has added."""
    for memory in queries.guarded(db):
        if memory.project == project or memory.general:
            said = marks.in_force(browsing.marks_on(db, memory.id))
            added = [r for r in said if r.type == events.GuardAdded.TAG and r.trust == "agent"]
            holds = added and any(guard.time == added[-1].time for guard in memory.guards)
            if holds and added[-1].id not in memory.standing.kept:
                yield Question("guard", [memory], added[-1].id)


def _of_retirements(db: sqlite3.Connection, project: str) -> Iterator[Question]:
    """Ask about what an agent has ended: by a noted line, and then by a tool or a command."""
    for memory in queries.retired_by_agent(db, project, _RETIREMENTS):
        if memory.ended_by and f"ended {memory.ended_by.id}" not in memory.standing.kept:
            successors = queries.shown(db, memory.superseded_by[:1])
            yield Question("retired", [memory, *successors], f"ended {memory.ended_by.id}")
    for mark in queries.marks_of_types(db, *_ENDINGS):
        ended = queries.get(db, mark.data["target"]) if mark.trust == "agent" else None
        if ended and ended.project == project and f"ended {mark.id}" not in ended.standing.kept:
            holds = mark in marks.in_force(browsing.marks_on(db, ended.id))
            if holds and (ended.forgotten or ended.status != "active"):
                successors = queries.shown(db, ended.superseded_by[:1])
                yield Question("retired", [ended, *successors], f"ended {mark.id}")


def _of_findings(db: sqlite3.Connection, findings: Iterator[LintFinding]) -> Iterator[Question]:
    for finding in findings:
        found = [memory for memory in queries.shown(db, finding.ids) if memory.status == "active"]
        if len(found) == len(finding.ids) and finding.is_open(found):
            yield Question(finding.kind, found, finding.other)
