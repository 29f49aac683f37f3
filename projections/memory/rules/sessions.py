"""A session's memories: an episode for each turn that had a subject, and what the rules find."""

import re
from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import make_id
from evlog.projections.memory import upgrade
from evlog.projections.memory.model import Memory, Reference
from evlog.projections.memory.rules import (
    answers,
    commits,
    episodes,
    failures,
    habits,
    noted,
    plans,
    prompts,
    statements,
    tasks,
    titles,
)
from evlog.projections.memory.rules.outside import Outside
from evlog.projections.memory.rules.turns import Step, Turn, group
from evlog.projections.text.lines import prose

TAGS = (
    events.CompactionFinished.TAG,
    events.NotesCompared.TAG,
    events.PlanApproved.TAG,
    events.PromptSubmitted.TAG,
    events.QuestionsAnswered.TAG,
    events.RemarkMade.TAG,
    events.ReplyGiven.TAG,
    events.SessionTitled.TAG,
    events.TasksChanged.TAG,
    events.ToolUsed.TAG,
    events.TurnStopped.TAG,
    events.TurnsRewound.TAG,
)


class Derived(Struct, frozen=True):
    """What the rules make of one stream, before any mark is applied."""

    memories: list[Memory]
    references: list[Reference] = []  # What the agent noted of other memories.
    session_titles: list[titles.Title] = []
    rejected: list[str] = []  # The ids of the words that no rule keeps, which a mark may name.


def derive(steps: list[Step], marked: Container[str] = ()) -> Derived:
    """Return the memories of one session, apart from its summary.

    What the rules reject is returned too, as a dropped memory, if its id is ``marked``.
    """
    turns = group(steps)
    if turns and turns[0].prompt.text.startswith(prompts.DISTILLER):
        return Derived([])  # The transcript of a distiller command that keeps one.
    found: list[Memory] = []
    references: list[Reference] = []
    outside = Outside()
    for turn in turns:
        outside.turns.append(turn)
        said = statements.derive(turn)
        notes, referred = noted.derive(turn, said, outside)
        found += [episodes.derive(turn, said), *said, *notes, *answers.derive(turn)]
        references += _sparing_successors([_placed(each, turn, steps) for each in referred])
    found += plans.derive(turns) + tasks.derive(turns) + _compactions(turns) + habits.derive(turns)
    # Going back in a conversation takes back what was said, but no commit and no failed run.
    rewound = {turn.id for turn in turns if turn.rewound}
    found = [_taken_back(memory) if memory.parent in rewound else memory for memory in found]
    found += commits.derive(turns) + failures.derive(turns)

    taken = {memory.id for memory in found}
    rejected = [memory.id for memory in found if memory.dropped]
    for turn in turns:
        runs = [(r, run) for r, run in turn.of(events.ToolUsed) if run.command]
        for record, event in (*turn.prompts(), *runs):
            for name, source, kind, text in upgrade.former_memories(record, event):
                if name not in taken:
                    taken.add(name)
                    rejected.append(name)
                    if name in marked:
                        found.append(turn.memory(record, source, kind, text, id=name, dropped=True))
    kept = [memory for memory in found if not memory.dropped or memory.id in marked]
    return Derived(kept, references, titles.derive(steps, turns), rejected)


def _taken_back(memory: Memory) -> Memory:
    return replace(memory, tags=(*memory.tags, "rewound")).with_standing(hidden="dropped")


def _placed(line: Reference, turn: Turn, steps: list[Step]) -> Reference:
    """Return a noted line's reference with its id and its place in the session."""
    name = make_id(turn.id, line.kind, line.target, line.by)
    by = _note_asked_about(line, steps) if line.kind == "over" else line.by
    session, branch = turn.record.session, turn.branch()
    return replace(line, by=by, id=name, session=session, turn=turn.id, branch=branch)


def _sparing_successors(lines: list[Reference]) -> list[Reference]:
    """An agent may write `Noted (over): OLD NEW`, as it would for `same`. That ends only OLD."""
    newer = [line.by for line in lines if line.kind == "over"]
    return [
        line
        for line in lines
        if line.kind != "over" or line.by or not any(n.startswith(line.target) for n in newer)
    ]


def _note_asked_about(line: Reference, steps: list[Step]) -> str:
    """Return the newer note beside which the agent was last shown the one that it calls over."""
    for record, event in reversed(steps):
        if isinstance(event, events.NotesCompared) and record.time <= line.time:
            for old, new in zip(event.pairs[::2], event.pairs[1::2], strict=False):
                if old.startswith(line.target):
                    return new
    return line.by


def _compactions(turns: list[Turn]) -> list[Memory]:
    """Return the compaction summaries. Only the last is kept, since it retells the others."""
    found: list[Memory] = []
    for turn in turns:
        for record, event in turn.of(events.CompactionFinished):
            if event.text:
                summary = turn.memory(
                    record,
                    "compaction",
                    "context",
                    event.text,
                    title=prose(re.sub(r"^1\. .{0,40}:\**", "", event.text), 110),
                    replaces=(found[-1].id,) if found else (),
                )
                found.append(summary)
    return [memory.with_standing(hidden="dropped") for memory in found[:-1]] + found[-1:]
