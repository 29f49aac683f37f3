"""A session's memories: an episode for each turn that had a subject, and what the rules find."""

import re

from evlog.eventlog import events
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import commands, commits, failures, prompts, statements, tasks
from evlog.projections.memory.rules.turns import EDITORS, Step, Turn, group
from evlog.projections.text.lines import cut, headline, prose

TAGS = (
    events.CompactionFinished.TAG,
    events.PlanApproved.TAG,
    events.PromptSubmitted.TAG,
    events.QuestionsAnswered.TAG,
    events.ReplyGiven.TAG,
    events.TasksChanged.TAG,
    events.ToolUsed.TAG,
)


def derive(steps: list[Step]) -> list[Memory]:
    """Return the memories of one session, apart from its summary."""
    turns = group(steps)
    if turns and turns[0].prompt.text.startswith(prompts.DISTILLER):
        return []  # The transcript of a distiller command that keeps one.
    found: list[Memory] = []
    for turn in turns:
        stated = statements.derive(turn)
        found += _episode(turn, stated) + stated
    found = statements.keep_last_compaction(found)
    return found + commits.derive(turns) + failures.derive(turns) + tasks.derive(turns)


def _episode(turn: Turn, stated: list[Memory]) -> list[Memory]:
    prompt = turn.prompt.text
    if prompt.startswith("/evlog:"):
        return []  # Its reply only retells memories.
    files: dict[str, None] = {}
    ran: dict[str, None] = {}
    asides: dict[str, None] = {}
    records = [turn.record.id]
    for record, event in turn.steps:
        if isinstance(event, events.ToolUsed):
            if event.tool in EDITORS and event.path and not event.failed:
                files[event.path] = None
            elif event.command and commands.kind_of(event.command) != "look":
                shown = "git commit" if "git commit" in event.command else cut(event.command, 80)
                ran[shown] = None
            else:
                continue
        elif isinstance(event, events.PromptSubmitted):
            if event.text and event.text != prompt:
                asides[event.text] = None
        elif isinstance(event, events.QuestionsAnswered):
            asides |= {f"{question} → {answer}": None for question, answer in event.answers}
        elif not isinstance(event, events.ReplyGiven):
            continue
        records.append(record.id)

    trivial = prompts.is_trivial(prompt)
    said = sum(len(memory.text) for memory in stated if memory.source == "said")
    idle = not (files or ran or asides or len(turn.reply) > 300)
    if idle and (trivial or (said and len(prompt) - said < 40)):
        return []
    if prompt.startswith(statements.PLAN_PROMPT):
        prompt = f"Implement: {stated[0].title.removeprefix('Plan: ')}"
    parts = [prompt, *(f"User, mid-turn: {aside}" for aside in asides)]
    parts += [f"Claude: {turn.reply}"] if turn.reply else []
    parts += [f"Ran: {'; '.join(list(ran)[-6:])}"] if ran else []
    text = "\n\n".join(filter(None, parts)) or f"Edited {', '.join(files)}"
    return [
        turn.memory(
            turn.record,
            "turn",
            "episode",
            text,
            title=_subject(turn.reply or text) if trivial else prose(prompt, 140),
            files=tuple(files)[:30],
            outcome=prose(turn.reply, 400),
            records=tuple(dict.fromkeys(records)),
            parent="",
        )
    ]


def _subject(reply: str) -> str:
    """Name a turn whose prompt did not, by the reply's heading or else its first line."""
    heading = re.search(r"(?m)^#{1,2} .{20,}", reply[:600])
    return headline(heading[0] if heading else reply, 140)
