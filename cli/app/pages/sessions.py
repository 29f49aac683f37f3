"""A session turn by turn, from its records, with what evlog injected at each point."""

import sqlite3
from bisect import bisect_right
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from evlog.cli.app import browse
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.eventlog.record import Record, age
from evlog.projections.graph import browsing, listing
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import noted, turns
from evlog.projections.rollups import work

TURNS_PER_PAGE = 20
_LISTED = 20


class Step(Struct, frozen=True):
    """One record of a turn. An injection comes with the memories that it told and left out."""

    record: Record
    event: events.Event
    told: list[Memory] = []
    loaded: list[Memory] = []


class Block(Struct, frozen=True):
    """One step that stands out, or a run of routine ones."""

    kind: Literal["routine", "injection", "failure", "commit", "said"]
    steps: list[Step]


class Turn(Struct, frozen=True):
    """A prompt, what followed it, and the memories that came of it."""

    number: int
    record: Record
    prompt: events.PromptSubmitted
    episode: Memory | None
    rewound: bool
    blocks: list[Block]
    reply: str
    kept: list[Memory]


class Session(Struct, frozen=True):
    """One page of a session's turns. ``opening`` is what it was told before the first."""

    id: str
    first: Record
    last: Record
    project: str
    summary: Memory | None
    opening: list[Step]
    turns: list[Turn]
    turn_count: int
    tokens: int


class _Reading:
    """A session's turns, and the injections that fall into each."""

    def __init__(self, space: Workspace, db: sqlite3.Connection, session: str) -> None:
        self.db = db
        entries = space.log.at(listing.cursors_of_session(db, session))
        self.steps = _decoded([entry.record for entry in entries])
        self.turns = turns.group(self.steps)
        self.memories = listing.in_session(db, session)
        self.tokens = 0
        self.injections: defaultdict[int, list[turns.Step]] = defaultdict(list)
        starts = [turn.record.time for turn in self.turns]
        receipts = space.log.find(browsing.injections_of(db, session))
        for record, event in _decoded([entry.record for entry in receipts]):
            if isinstance(event, events.ContextGiven):
                self.tokens += event.tokens + event.summary_tokens
                self.injections[bisect_right(starts, record.time)].append((record, event))

    def turn(self, number: int) -> Turn:
        turn = self.turns[number - 1]
        steps = sorted([*turn.steps, *self.injections[number]], key=lambda step: age(step[0]))
        return Turn(
            number,
            turn.record,
            turn.prompt,
            queries.get(self.db, turn.id),
            turn.rewound,
            _blocks([self.step(*step) for step in steps], turn.reply),
            noted.without_lines(turn.reply),
            [memory for memory in self.memories if memory.parent == turn.id],
        )

    def step(self, record: Record, event: events.Event) -> Step:
        if not isinstance(event, events.ContextGiven):
            return Step(record, event)
        told, loaded = (queries.shown(self.db, ids) for ids in (event.memories, event.loaded))
        return Step(record, event, told, loaded)


def newest(space: Workspace, after: str = "") -> tuple[browse.Page, dict[str, work.Work]]:
    """Return a page of the project's session summaries, and by session, what each achieved."""
    wanted = browse.make_filter(space, types=["summary"])
    page = browse.page(space, wanted, _LISTED, after)
    with space.snapshot() as db:
        members = [m for s in page.memories if s.session for m in listing.in_session(db, s.session)]
    own = (work.condense(memory) for memory in members if memory.project == space.project)
    return page, {each.session: each for each in work.sessions(own)}


def gather(space: Workspace, session: str, page: int = 1) -> Session | None:
    """Return one page of a session, or None if the log has no turn of it."""
    with space.snapshot() as db:
        reading = _Reading(space, db, session)
        if not reading.turns:
            return None
        numbers = range(1, len(reading.turns) + 1)
        summary = next((memory for memory in reading.memories if memory.is_session), None)
        first = reading.turns[0].record
        return Session(
            session,
            first,
            reading.steps[-1][0],
            summary.project if summary else queries.canonical(db, first.project),
            summary,
            [reading.step(*step) for step in reading.injections[0] if page == 1],
            [reading.turn(n) for n in numbers[(page - 1) * TURNS_PER_PAGE : page * TURNS_PER_PAGE]],
            len(numbers),
            reading.tokens,
        )


def source_turn(space: Workspace, db: sqlite3.Connection, memory: Memory) -> Turn | None:
    """Return the turn that a memory came from, if the log has it."""
    if not memory.session or memory.is_session:
        return None
    reading = _Reading(space, db, memory.session)
    for number, turn in enumerate(reading.turns, 1):
        if turn.id in (memory.id, memory.parent):
            return reading.turn(number)
    return None


def _decoded(records: list[Record]) -> list[turns.Step]:
    pairs = ((record, events.decode(record)) for record in sorted(records, key=age))
    return [(record, event) for record, event in pairs if event is not None]


def _blocks(steps: list[Step], reply: str) -> list[Block]:
    blocks: list[Block] = []
    for step in steps:
        match step.event:
            case events.ReplyGiven(text=text) | events.RemarkMade(text=text) if text in reply:
                continue
            case events.ContextGiven():
                blocks.append(Block("injection", [step]))
            case events.ToolUsed() if step.event.commits:
                blocks.append(Block("commit", [step]))
            case events.ToolUsed(kind="shell", failed=True):
                blocks.append(Block("failure", [step]))
            case events.PromptSubmitted(text="", pasted="", plan=""):
                continue
            case events.ToolUsed() | events.RemarkMade() | events.TasksChanged():
                if not blocks or blocks[-1].kind != "routine":
                    blocks.append(Block("routine", []))
                blocks[-1].steps.append(step)
            case _:
                blocks.append(Block("said", [step]))
    return blocks
