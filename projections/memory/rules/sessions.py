"""A session's memories: an episode for each turn that had a subject, and what the rules find."""

import re

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import make_id
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import (
    answers,
    commits,
    episodes,
    failures,
    noted,
    plans,
    prompts,
    statements,
    tasks,
    titles,
)
from evlog.projections.memory.rules.marks import Reference
from evlog.projections.memory.rules.turns import Step, Turn, group
from evlog.projections.text.lines import prose

TAGS = (
    events.CompactionFinished.TAG,
    events.PlanApproved.TAG,
    events.PromptSubmitted.TAG,
    events.QuestionsAnswered.TAG,
    events.RemarkMade.TAG,
    events.ReplyGiven.TAG,
    events.SessionTitled.TAG,
    events.TasksChanged.TAG,
    events.ToolUsed.TAG,
    events.TurnsRewound.TAG,
)


class Derived(Struct, frozen=True):
    """What the rules make of one stream, before any mark is applied."""

    memories: list[Memory]
    references: list[Reference] = []  # What a session says of memories in other streams.
    session_titles: list[titles.Title] = []


def derive(steps: list[Step]) -> Derived:
    """Return the memories of one session, apart from its summary."""
    turns = group(steps)
    if turns and turns[0].prompt.text.startswith(prompts.DISTILLER):
        return Derived([])  # The transcript of a distiller command that keeps one.
    found: list[Memory] = []
    references: list[Reference] = []
    for turn in turns:
        said = statements.derive(turn)
        notes, referred = noted.derive(turn, said)
        found += [episodes.derive(turn, said), *said, *notes, *answers.derive(turn)]
        references += referred
    found += plans.derive(turns) + tasks.derive(turns) + _compactions(turns)
    # Going back in a conversation takes back what was said, but no commit and no failed run.
    rewound = {turn.id for turn in turns if turn.rewound}
    found = [replace(m, dropped=True) if m.parent in rewound else m for m in found]
    found += commits.derive(turns) + failures.derive(turns)
    found += _stand_ins(turns, {memory.id for memory in found})
    return Derived(found, references, titles.derive(steps, turns))


def _compactions(turns: list[Turn]) -> list[Memory]:
    """Return the compaction summaries. Only the last is kept, since it retells the others."""
    found: list[Memory] = []
    for turn in turns:
        for record, event in turn.steps:
            if isinstance(event, events.CompactionFinished) and event.text:
                summary = turn.memory(
                    record,
                    "compaction",
                    "context",
                    event.text,
                    title=prose(re.sub(r"^1\. .{0,40}:\**", "", event.text), 110),
                    replaces=(found[-1].id,) if found else (),
                )
                found.append(summary)
    return [replace(memory, dropped=True) for memory in found[:-1]] + found[-1:]


def _stand_ins(turns: list[Turn], taken: set[str]) -> list[Memory]:
    """Return a dropped memory for each command that an earlier rule may have kept."""
    found = []
    for turn in turns:
        for record, event in turn.steps:
            if not isinstance(event, events.ToolUsed):
                continue
            if event.failed and event.command:
                text = f"`{event.command[:120]}` failed: {event.output}"
                found.append(
                    turn.stand_in(record, make_id(record.id, "error"), "failure", "error", text)
                )
            if "commit" in event.command:
                subjects = [commit.message for commit in event.commits]
                subjects = subjects or re.findall(r"(?m)^\[[^\]\n]+\] (.+)", event.output)
                subjects = subjects or [event.command] * min(event.command.count("commit"), 5)
                for index, subject in enumerate(subjects):
                    name = make_id(record.id, f"milestone{index}")
                    found.append(turn.stand_in(record, name, "commit", "milestone", subject))
    return [memory for memory in found if memory.id not in taken]
