"""The episode of a turn: what was asked, said and done."""

import re

from evlog.eventlog import events
from evlog.projections.memory.model import Memory, Parts, render
from evlog.projections.memory.rules import commands, prompts
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text.lines import cut, headline, prose

# A sentence that only announces the agent's next step.
_ANNOUNCEMENT = re.compile(
    r"(?im)(?:^|(?<=[.!:] ))(?:(?:now|next|first|then|finally|ok|okay|good),? )*"
    r"(?:let me|let's|I'll|I will|I'm going to|I need to)\b(?:[^.!\n]|[.!](?=\S))*[.!]?"
)
_LEAST_REMARK = 50  # Bytes, apart from announcements.


def derive(turn: Turn, stated: list[Memory]) -> list[Memory]:
    """Return the turn's episode, given its other memories. An empty turn has none."""
    if turn.prompt.text.startswith("/evlog:"):
        return []  # Its reply only retells memories.
    parts, records = _gather(turn)
    files = turn.files()
    trivial = prompts.is_trivial(parts.prompt)
    said = sum(len(memory.text) for memory in stated if memory.source == "said")
    acted = files or parts.commands or parts.asides or parts.answers or len(parts.reply) > 300
    given = parts.pasted or turn.prompt.plan
    if not (acted or given) and (trivial or (said and len(parts.prompt) - said < 40)):
        return []
    text = render("turn", parts, turn.record.made_by)
    if turn.prompt.plan:
        title = f"Implement: {stated[0].title.removeprefix('Plan: ')}"
    elif not trivial:
        title = prose(parts.prompt, 140)
    elif parts.reply or parts.remarks:
        title = _subject(parts.reply or parts.remarks[0])
    elif files:
        title = cut(f"Edited {', '.join(files)}", 140)
    else:
        title = headline(parts.prompt or next(iter(parts.asides + parts.commands), "Pasted text"))
    return [
        turn.memory(
            turn.record,
            "turn",
            "episode",
            text or title,
            title=title,
            files=files[:30],
            outcome=prose(parts.reply, 400),
            records=records,
            parent="",
            parts=parts,
        )
    ]


def _gather(turn: Turn) -> tuple[Parts, tuple[str, ...]]:
    """Return the turn's parts, and the records that they and its files came from."""
    ran, asides, remarks = [], [], []
    answers: list[tuple[str, str]] = []
    pasted = [turn.prompt.pasted]
    records = [turn.record.id]
    for record, event in turn.steps:
        if isinstance(event, events.ToolUsed):
            if event.command and commands.kind_of(event.command) != "look":
                committed = "git commit" in event.command
                ran.append("git commit" if committed else cut(event.command, 80))
            elif event.kind != "edit" or event.failed:
                continue
        elif isinstance(event, events.PromptSubmitted):
            pasted.append(event.pasted)
            if event.text != turn.prompt.text:
                asides.append(event.text)
        elif isinstance(event, events.QuestionsAnswered):
            answers += event.answers
        elif isinstance(event, events.RemarkMade):
            if event.text in turn.reply or not _tells_something(event.text):
                continue
            remarks.append(event.text)
        elif not isinstance(event, events.ReplyGiven):
            continue
        records.append(record.id)
    parts = Parts(
        prompt=turn.prompt.text,
        pasted="\n\n".join(_distinct(pasted)),
        asides=_distinct(asides),
        answers=tuple(dict.fromkeys(answers)),
        remarks=_distinct(remarks),
        reply=turn.reply,
        commands=_distinct(ran)[-6:],
    )
    return parts, _distinct(records)


def _distinct(texts: list[str]) -> tuple[str, ...]:
    return tuple(text for text in dict.fromkeys(texts) if text)


def _tells_something(remark: str) -> bool:
    """Say whether a remark does more than announce the next step."""
    if len(remark) > 300 or re.search(r"\b(?:because|since|instead)\b", remark):
        return True
    return len(_ANNOUNCEMENT.sub("", remark).strip().encode()) >= _LEAST_REMARK


def _subject(reply: str) -> str:
    """Name a turn whose prompt did not, by the reply's heading or else its first line."""
    heading = re.search(r"(?m)^#{1,2} .{20,}", reply[:600])
    return headline(heading[0] if heading else reply, 140)
