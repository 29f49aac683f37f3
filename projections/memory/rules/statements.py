"""What was said outright: "remember that", approved plans, answers and compaction summaries."""

import re

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import Memory, Parts, render
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text.lines import cut, headline, prose

PLAN_PROMPT = "Implement the following plan:"
# An order at the start of a sentence: neither "I remember that..." nor "remember that...?".
_REMEMBER = re.compile(
    r"(?im)(?:^|[.!;] +)(?:(?:and|also|please|oh|ok|btw),? +){0,2}"
    r"remember(?: this| for (?:later|next time|the future))?"
    r"(?: that |[:,] +| (?=to (?:always|never)))"
    r"((?:[^\n.!?]|[.!?](?=\S)){8,600}+)(?!\?)"
)
_HABIT = re.compile(
    r"(?i)\bI (?:don't )?(?:prefer|like|want|hate|always|never)|^(?:to )?(?:always|never)"
)
# It holds for the moment, or "that" points at a thing: "remember that bug we fixed".
_PASSING = re.compile(
    r"(?i)\b(?:(?:right|for|just) now|at the moment|today|tonight|this time|this session)\b"
    r"|^(?!(?:when|if|once|after|since|because)\b)(?:\S+ ){1,3}(?:we|you|I) (?:just )?"
    r"(?:\w+(?<!e)ed|had|found|saw|made|wrote|did|hit|ran|were)\b"
)
_LOCAL = re.compile(
    r"(?i)\b(?:this|the|our) (?:project|repo|repository|codebase|app)\b|\b(?:here|we)\b"
    r"|\b(?:want|like) (?:the|this|that|it)\b"
)
# An answer to one of these holds for that moment. Kept, it would read as a standing permission.
_PROCEDURE = re.compile(
    r"(?i)^(?:ready|shall I|(?:is it )?ok(?:ay)? to)\b|\b(?:proceed|go ahead|do next|start with)\b"
    r"|\b(?:should|want me to|like me to|I)\b.{0,30}\b(?:commit(?:ted)?|push(?:ed)?|continue)"
    r"(?: (?:it|this|these|them|now|the changes))*\?"
)


def derive(turn: Turn) -> list[Memory]:
    """Return the stated memories of one turn."""
    found: list[Memory] = []
    for record, event in [(turn.record, turn.prompt), *turn.steps]:
        if isinstance(event, events.PromptSubmitted):
            if event.plan:
                found.append(_plan(turn, record, event.plan))
            elif record.trust != "external" and "emember" in event.text:
                found += _remembered(turn, record, event.text)
        elif isinstance(event, events.PlanApproved) and event.text:
            found.append(_plan(turn, record, event.text))
        elif isinstance(event, events.QuestionsAnswered):
            found += [
                turn.memory(
                    record,
                    "answer",
                    "decision",
                    render("answer", Parts(question=question, answer=answer), ""),
                    parts=Parts(question=question, answer=answer),
                    part=str(index),
                    title=f"{cut(question, 110)} → {cut(answer, 80)}",
                    trust="user",
                    order=index,
                )
                for index, (question, answer) in enumerate(event.answers)
                if question and answer and not _PROCEDURE.search(question)
            ]
        elif isinstance(event, events.CompactionFinished) and event.text:
            gist = prose(re.sub(r"^1\. .{0,40}:\**", "", event.text), 110)
            found.append(turn.memory(record, "compaction", "context", event.text, title=gist))
    return found


def keep_last_compaction(memories: list[Memory]) -> list[Memory]:
    """Let each compaction summary supersede the one before, which it retells."""
    result, last = [], ""
    for memory in memories:
        if memory.source == "compaction":
            memory, last = replace(memory, replaces=(last,) if last else ()), memory.id
        result.append(memory)
    return result


def _plan(turn: Turn, record: Record, text: str) -> Memory:
    title = re.sub(r"(?i)^(?:implementation )?plan\b\W*", "", headline(text))
    title = f"Plan: {title or headline(turn.prompt.text)}"
    return turn.memory(record, "plan", "decision", text, title=title, tags=("plan",), trust="user")


def own_words(text: str) -> str:
    """Return a prompt without what was pasted into it as code or as a quotation."""
    return re.sub(r"(?s)```.*?(?:```|\Z)|(?m:^\s*>[^\n]*)", "", text)


def _remembered(turn: Turn, record: Record, text: str) -> list[Memory]:
    found = []
    for index, match in enumerate(_REMEMBER.finditer(own_words(text))):
        said = match[1].strip().removeprefix("to ")
        if _PASSING.search(said):
            continue
        habit = bool(_HABIT.search(said))
        found.append(
            turn.memory(
                record,
                "said",
                "preference" if habit else "context",
                said,
                part=str(index),
                trust=record.trust,
                general=habit and not _LOCAL.search(said),
            )
        )
    return found
