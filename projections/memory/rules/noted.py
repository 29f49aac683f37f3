"""The lines that the agent writes for keeping: ``Noted (decision): what and why``.

They are read from its replies and remarks in any Markdown dress, but never from a quotation or a
code block. ``Noted (decision, replaces ID): …`` supersedes, and ``Noted (done): ID`` closes a task.
``Noted (same): OLD NEW`` merges two notes, and ``Noted (over): ID`` retires one.

A line that only repeats a tool's result or a paste is not the agent's, and takes no effect.
"""

import re
from collections.abc import Iterator

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import Memory, Reference
from evlog.projections.memory.rules import ids, topics
from evlog.projections.memory.rules.outside import Outside
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text import scanner, voice
from evlog.projections.text.lines import without_bold

_TYPES = ("decision", "lesson", "preference", "task")
_VERDICTS = ("done", "same", "over")  # These name memories, and make none.
_NOTED = re.compile(
    r"(?i) *(?:(?:[-*+•]|\d+[.)]|#{1,6}) +)*(?:\[.\] +)?"  # A list item or a heading,
    r"(?:[\u2190-\u2bff\U0001f000-\U0001faff]\ufe0f? *)?"  # a pictogram,
    r"(?P<open>[*_`]*)noted(?P<middle>[*_` ]*)"  # and emphasis anywhere around the label.
    r"[(（](?P<label>[^()（）]{1,120})[)）]"
    r"(?P<close>[*_` ]*(?:[:：—–]|- |\s*$|(?<=\*\*) |\.(?=\*\*))(?:[*_`]+(?=\s|$))?)(?P<text>.*)"
)
_NEW_BLOCK = re.compile(r"\s*(?:[-*+] |\d+[.)] |[#>|]|```|~~~|$)")
_ITEM = r" *(?:[-*+]|\d+[.)]) +"
_ID = re.compile(r"(?<![^\W_])[0-9a-f]{8,20}(?![^\W_])")
_ASIDE = re.compile(r"(?<=\S) *\([^()]*\)(?=,| and )")  # The list of ids goes on after it.
_STILL_HOLDS = re.compile(rf"{_ID.pattern}\W*\(still\b[^()]*\)")
_REMARK = re.compile(r"(?<=\S) *(?:[(—–→]|[-=]>| - )")  # An id after this is not judged.
# The ids with which a verdict opens. One in the explanation after them is only mentioned.
_OPENING_IDS = re.compile(
    rf"(?i)(?:(?:[\W_]|\b(?:old|new|and|as|is|the|same|note|id)\b)*{_ID.pattern})+"
)
_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:what and why|(?:none|n/a)(?: ?[—–].*| [(-].*| remaining)?|nothing(?: \w+){0,3}"
    r"|no (?:new )?(?:decision|lesson|task)s?)?"
    r"(?: (?:for |in )?this turn)?\W*$"
)
_MOST_FILES = 20


class Line(Struct, frozen=True):
    """A noted line, which spans the lines from ``start`` up to ``end`` of its text."""

    start: int
    end: int
    kind: str  # A type of memory, or a verdict.
    text: str
    targets: tuple[str, ...]  # The beginnings of the ids that it names.


def lines(text: str) -> Iterator[Line]:
    """Yield the noted lines of what the agent wrote."""
    if "noted" not in text.lower():
        return
    rows = text.split("\n")
    for number, (kind, row) in enumerate(scanner.scan(text)):
        if kind == "prose" and "oted" in row.lower() and (line := _line(rows, number)):
            yield line


def _line(rows: list[str], start: int) -> Line | None:
    match = _NOTED.match(rows[start])
    if match is None:
        return None
    label = match["label"].lower()
    kind = re.sub(r"^[\W_]+|[\W_].*", "", label)
    if kind not in (*_TYPES, *_VERDICTS):
        return None
    text, end = match["text"].strip(), start + 1
    if not text and end < len(rows) and not rows[end].strip():
        end += 1  # The label is a heading above its paragraph.
    while end < len(rows) and _continues(text, rows[end]):
        text, end = f"{text} {rows[end].strip()}".strip(), end + 1
    if not text or text.rstrip("*").endswith(":"):
        text, end = _with_block(text, rows, end)
    # Emphasis that the label opens and does not close ends with the line.
    around_label = match["open"] + match["middle"] + match["close"]
    for mark in ("**", "__", "*", "_", "`"):
        if around_label.count(mark) % 2:
            text = re.sub(rf"{re.escape(mark)}(?=\.?$)", "", text)
        around_label = around_label.replace(mark, "")
    return Line(start, end, kind, without_bold(text).strip(), _targets(kind, label, text))


def _targets(kind: str, label: str, text: str) -> tuple[str, ...]:
    if kind in _TYPES:
        named = "".join(re.split("replac|supersed", label)[1:])
    else:
        judged = _REMARK.split(_ASIDE.sub("", _STILL_HOLDS.sub("", text)))[0]
        opening = _OPENING_IDS.match(text if kind == "same" else judged)
        named = opening[0] if opening else text if kind == "done" else ""
        if kind == "same" and len(_ID.findall(text)) == 2:
            named = text
    return tuple(_ID.findall(named.lower()))


def _with_block(text: str, rows: list[str], end: int) -> tuple[str, int]:
    """Return a line with the list or the short code that it announces, and where that ends."""
    rest = "\n".join(rows[end : end + 12]) + "\n"
    if block := re.match(r"\n? *```\w*\n((?:[^`\n]*\n){1,3}) *``` *\n", rest):
        parts = [f"`{row.strip()}`" for row in block[1].split("\n") if row.strip()]
    elif block := re.match(rf"(?i)\n?(?:{_ITEM}(?!\W*noted\b).+\n)+", rest):
        parts = [re.sub(_ITEM, "", row, count=1).rstrip(". ") for row in block[0].split("\n")]
    else:
        return text, end
    return f"{text} {'; '.join(filter(None, parts))}".strip(), end + block[0].count("\n")


def _continues(text: str, row: str) -> bool:
    """Say whether a row carries on a noted line that was wrapped."""
    if _NEW_BLOCK.match(row) or _NOTED.match(row):
        return False
    if not text or row.startswith("  "):
        return True
    return row[0].islower() and not text.endswith((".", "!"))


def without_lines(text: str) -> str:
    """Return the text without its noted lines, which are memories of their own."""
    taken = {number for line in lines(text) for number in range(line.start, line.end)}
    if not taken:
        return text
    rest = "\n".join(row for number, row in enumerate(text.split("\n")) if number not in taken)
    return re.sub(r"\n(?:-{3,})?\s*\Z", "", rest.rstrip()).strip()


def derive(
    turn: Turn, said: list[Memory], outside: Outside
) -> tuple[list[Memory], list[Reference]]:
    """Return what the agent noted in a turn, given what the user said in it for keeping."""
    memories: dict[str, Memory] = {}
    references = []
    seen: set[tuple[str, str]] = set()
    for record, line, prompt in _lines_of(turn):
        counts = record.trust != "external" and not turn.rewound
        counts = counts and not outside.has_given(line.kind, line.text, line.targets)
        counts = counts and (line.kind, line.text) not in seen and not _PLACEHOLDER.match(line.text)
        seen.add((line.kind, line.text))
        if counts and line.targets:
            place = (record.time, record.project, turn.prompt.cwd, record.namespace)
            typed = voice.own_words(prompt)
            references += [
                Reference(target, by, line.kind, *place, bool(prompt), target in typed)
                for target, by in _pairs(record, line)
            ]
        if line.kind in _TYPES:
            name = ids.of_line(record, line.start)
            memories[name] = turn.memory(
                record,
                "noted",
                line.kind,
                line.text or line.kind,
                id=name,
                order=line.start,
                files=turn.files()[:_MOST_FILES],
                dropped=not counts or (not line.targets and _repeats(line, said)),
            )
    return list(memories.values()), references


def is_from_outside(turns: list[Turn], kind: str, text: str, targets: tuple[str, ...]) -> bool:
    """Say whether a note that a tool is given in the last turn repeats text from outside."""
    return Outside(list(turns)).has_given(kind, text, targets)


def _pairs(record: Record, line: Line) -> list[tuple[str, str]]:
    """Return each memory that a line ends, with the one that takes its place."""
    if line.kind in _TYPES:
        return [(target, ids.of_line(record, line.start)) for target in line.targets]
    if line.kind != "same":
        return [(target, "") for target in line.targets]
    groups = [tuple(_ID.findall(part)) for part in re.split("[;,]", line.text.lower())]
    if len(line.targets) < 4 or any(len(group) != 2 for group in groups):
        groups = [line.targets] if len(line.targets) <= 3 else []
    return [(old, group[-1]) for group in groups for old in group[:-1] if old != group[-1]]


def _lines_of(turn: Turn) -> list[tuple[Record, Line, str]]:
    """Return the turn's noted lines, each with the user's words that the agent was acting on.

    Those of replies come first: a remark may be recorded later, and must not take their place.
    """
    found = []
    prompt = turn.prompt.text if turn.record.trust == "user" else ""
    for record, event in turn.steps:
        if isinstance(event, events.PromptSubmitted):
            prompt = event.text if record.trust == "user" else ""
        elif isinstance(event, (events.ReplyGiven, events.RemarkMade)):
            found += [(record, line, prompt) for line in lines(event.text)]
    return sorted(found, key=lambda each: each[0].type != events.ReplyGiven.TAG)


def _repeats(line: Line, said: list[Memory]) -> bool:
    """Say whether a line only rewords something that the user has just said for keeping."""
    words = topics.words(line.text) - {"user", "not"}
    return any(
        4 * len(words & topics.words(memory.text)) >= 3 * len(words) > 0
        for memory in said
        if not memory.dropped and (line.kind != "preference" or memory.type == "preference")
    )
