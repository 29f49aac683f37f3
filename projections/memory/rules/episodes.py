"""The episode of a turn: what was asked, said and done."""

import re

from evlog.eventlog import events
from evlog.projections.memory.model import Memory, Parts, render
from evlog.projections.memory.rules import noted, plans, prompts
from evlog.projections.memory.rules.answers import as_chosen
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.shell import commands
from evlog.projections.text.lines import cut, headline, prose

# A sentence that only announces the agent's next step.
_ANNOUNCEMENT = re.compile(
    r"(?im)(?:^|(?<=[.!:] ))(?:(?:now|next|first|then|finally|ok|okay|good),? )*"
    r"(?:let me|let's|I'll|I will|I'm going to|I need to)\b(?:[^.!\n]++|[.!](?=\S))*[.!]?"
)
_ASKS_FOR_RECAP = (
    r"(?i)(?:(?:so|ok|okay|hi|hey|remind me),? )*(?:where (?:were we|did we (?:leave off|stop))"
    r"|what (?:were we (?:doing|working on)|did we do)|catch me up)(?: last time| yesterday)?\W*"
)
_LEAST_REMARK = 50  # Bytes, apart from announcements.


def derive(turn: Turn, said: list[Memory]) -> Memory:
    """Return the turn's episode, given what the user said in it for keeping."""
    parts, records = _gather(turn)
    files = turn.files()
    title = _title(turn, parts, files)
    return turn.memory(
        turn.record,
        "turn",
        "episode",
        render("turn", parts, turn.record.made_by) or title,
        title=title,
        tags=("rewound",) if turn.rewound else (),
        files=files[:30],
        status="superseded" if turn.rewound else "active",
        outcome=prose(parts.reply, 400),
        records=records,
        parent="",
        parts=parts,
        dropped=not _is_worth_keeping(turn, parts, files, said),
    )


def _is_worth_keeping(turn: Turn, parts: Parts, files: tuple[str, ...], said: list[Memory]) -> bool:
    is_recap = not (files or parts.asides) and re.fullmatch(_ASKS_FOR_RECAP, parts.prompt)
    if is_recap or parts.prompt.startswith("/evlog:"):
        return False  # Its reply only retells memories.
    if files or parts.commands or parts.asides or parts.answers or parts.pasted or turn.prompt.plan:
        return True
    if len(turn.reply) > 300:
        return True
    stated = sum(len(memory.text) for memory in said if not memory.dropped)
    only_a_statement = stated and len(parts.prompt) - stated < 40
    return not (prompts.is_trivial(parts.prompt) or only_a_statement)


def _title(turn: Turn, parts: Parts, files: tuple[str, ...]) -> str:
    if turn.prompt.plan:
        return f"Implement: {plans.title_of(turn.prompt.plan)}"
    if not prompts.is_trivial(parts.prompt):
        return prose(parts.prompt, 140)
    if parts.reply or parts.remarks:  # The reply names it, by its heading or else its first line.
        reply = parts.reply or parts.remarks[0]
        heading = re.search(r"(?m)^#{1,2} .{20,}", reply[:600])
        return headline(heading[0] if heading else reply, 140)
    if files:
        return cut(f"Edited {', '.join(files)}", 140)
    return headline(parts.prompt or next(iter(parts.asides + parts.commands), "Untitled turn"))


def _gather(turn: Turn) -> tuple[Parts, tuple[str, ...]]:
    """Return the turn's parts, and the records that they and its files came from."""
    ran, asides, remarks = [], [], []
    answers: list[tuple[str, str]] = []
    pasted = [turn.prompt.pasted]
    records = [turn.record.id]
    for record, event in turn.steps:
        if isinstance(event, events.ToolUsed):
            if event.command and not commands.only_looks(event.command):
                committed = "git commit" in event.command
                ran.append("git commit" if committed else cut(event.command, 80))
            elif event.kind != "edit" or event.failed:
                continue
        elif isinstance(event, events.PromptSubmitted):
            pasted.append(event.pasted)
            if event.text != turn.prompt.text:
                asides.append(event.text)
        elif isinstance(event, events.QuestionsAnswered):
            answers += [(question, as_chosen(answer)) for question, answer in event.answers]
        elif isinstance(event, events.RemarkMade):
            remark = noted.without_lines(event.text)
            if remark in turn.reply or not _tells_something(remark):
                continue
            remarks.append(remark)
        elif not isinstance(event, events.ReplyGiven):
            continue
        records.append(record.id)
    parts = Parts(
        prompt=turn.prompt.text,
        pasted="\n\n".join(_distinct(pasted)),
        asides=_distinct(asides),
        answers=tuple(dict.fromkeys(answers)),
        remarks=_distinct(remarks),
        reply=noted.without_lines(turn.reply),
        cut_off=not turn.of(events.ReplyGiven),
        stopped=next((event.reason for _, event in turn.of(events.TurnStopped)), ""),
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
