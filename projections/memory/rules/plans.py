"""Approved plans: what each chose, and which of them a later plan of the session replaced."""

import re
from collections.abc import Iterator

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import Memory, Parts
from evlog.projections.memory.rules import topics
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text import outcomes, scanner
from evlog.projections.text.lines import cut, headline, without_bold

_APPROACH_BYTES = 320
_HEADING = re.compile(r"#{1,6} +(.*)|\*\*([^*]+)\*\*:?$")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) +(?:\[.\] +)?")
_LABELLED_CHOICE = re.compile(
    r"(?i)(?:the )?(?:key (?:insight|idea|decision)|fix|solution|approach|decision)"
    r"(?::| is to) +(.+)"
)
_APPROACH_HEADING = re.compile(
    r"(?i)(?:\w+ )?(?:approach|solution|decision|strategy|proposal|fix|design)s?\b"
)
_SUMMARY_HEADING = re.compile(r"(?i)(?:summary|overview|goal|objective|tl;?dr)s?\b|$")
_CHANGES_HEADING = re.compile(r"(?i)^(?:\w+ )?(?:changes|implementation|steps|plan)\b")
_INTENT = re.compile(
    r"(?i)\bwe(?:['’]ll| will| need| want| should)\b|^this (?:plan|change|update|PR)\b|^instead\b"
    r"|\b(?:will|the (?:goal|aim|idea|plan|fix) is)\b"
)
_ORDER = re.compile(
    r"(?i)(?:add|allow|build|cache|calculate|call|change|convert|create|define|delete|drop|enable"
    r"|expose|extend|extract|fix|give|implement|introduce|keep|let|make|merge|migrate|move|port|put"
    r"|queue|read|refactor|remove|rename|replace|rewrite|run|send|set|show|simplify|split|stop|store"
    r"|support|switch|update|use|wrap|write) (?!is\b|are\b|was\b)"
)
# An account of how things were before the plan. It stops being true as the plan is carried out.
_BEFORE = re.compile(
    r"(?i)\b(?:currently|today|right now|at (?:the moment|present)|presently|previously|so far"
    r"|not yet|(?:problem|issue|bug|cause) (?:is|was))\b|^(?:the )?(?:current|existing|old)\b"
    r"|^there (?:is|are)\b"
)
_SECTION = r"(?i)(?:context|summary|overview|background|goals?|problem|proposal|steps)?\W*"
_NO_CHOICE_HEADING = re.compile(
    r"(?i)^(?:verif|test|files?\b|alternative|reject|out of scope|risk)"
)
_POINTS_ELSEWHERE = (
    r"(?i)\b(?:issues|comments|findings|items) (?:identified|found|raised|listed|from)\b"
    r"|\b(?:as follows|the following|below)\W*$"
)
_WORDS_OF_ANY_PLAN = topics.words("plan implement implementation fix add update new support")


class _Paragraph(Struct, frozen=True):
    heading: str  # Empty below the plan's title.
    text: str
    is_item: bool


class _Earlier(Struct):
    """A plan, and how far the session has since carried it out."""

    plan: Memory
    begun: bool = False
    committed: bool = False


def derive(turns: list[Turn]) -> list[Memory]:
    """Return the plans of a session."""
    if not any(
        turn.of(events.PlanApproved) or any(p.plan for _, p in turn.prompts()) for turn in turns
    ):
        return []
    found: list[Memory] = []
    last: _Earlier | None = None
    for turn in turns:
        for record, event in [(turn.record, turn.prompt), *turn.steps]:
            if text := _text_of(event):
                plan = _plan(turn, record, text, last)
                found.append(plan)
                last = last if turn.rewound else _Earlier(plan)
            elif last and isinstance(event, events.ToolUsed) and not event.failed:
                # An agent writes its next plan to a Markdown file.
                last.begun |= event.kind == "edit" and not event.path.endswith(".md")
                last.committed |= bool(event.commits) or "git commit" in event.command
    return found


def title_of(text: str) -> str:
    """Return a plan's heading, without the word "plan"."""
    first = next(filter(None, scanner.prose_lines(text)), "")
    is_heading = _HEADING.match(first) or _ORDER.match(first) or first.lower().startswith("plan")
    title = headline(first).rstrip(":") if is_heading else ""
    title = re.sub(r"(?i)^(?:implementation |proposed |the )?plan\b\W*", "", title)
    is_section = re.fullmatch(_SECTION, first.lstrip("#* ")) or re.fullmatch(_SECTION, title)
    return cut(approach(text), 100) if is_section else title


def _text_of(event: events.Event) -> str:
    if isinstance(event, events.PlanApproved):
        return event.text
    return event.plan if isinstance(event, events.PromptSubmitted) else ""


def _plan(turn: Turn, record: Record, text: str, last: _Earlier | None) -> Memory:
    title = f"Plan: {title_of(text) or headline(turn.prompt.text)}"
    chosen = approach(text)
    return turn.memory(
        record,
        "plan",
        "decision",
        text,
        title=title,
        tags=("plan",),
        trust="user",
        parts=Parts(approach=chosen),
        replaces=(last.plan.id,) if last and _replaces(title, chosen, last) else (),
    )


def _replaces(title: str, chosen: str, last: _Earlier) -> bool:
    """Say whether a plan takes the place of the one before, or is about the next piece of work."""
    if not last.begun and not last.committed:
        return True
    new, old = (topics.words(each) - _WORDS_OF_ANY_PLAN for each in (title, last.plan.title))
    if last.committed:
        return 2 * len(new & old) > len(new | old)
    shared = topics.words(chosen) & topics.words(last.plan.parts.approach)
    return bool(new & old) or len(shared) >= 4


def approach(text: str) -> str:
    """Return the sentence or two of a plan that best tell what it chose, or nothing if none does.

    Outside a section on the approach, only an order or an intention is sure to tell of the future.
    """
    chosen = (" ".join(sentences[:2]) for sentences in _choices(*_read(text)))
    return cut(next(filter(_says_something, chosen), ""), _APPROACH_BYTES)


def _choices(paragraphs: list[_Paragraph], steps: list[str]) -> Iterator[list[str]]:
    """Yield the sentences of each place that may tell a plan's choice, the surest first."""

    def under(heading: re.Pattern[str]) -> str:
        return _opening([each for each in paragraphs if heading.match(each.heading)])

    yield _ahead(under(_APPROACH_HEADING))
    yield _intended(under(_SUMMARY_HEADING))
    labelled = [match[1] for p in paragraphs if (match := _LABELLED_CHOICE.match(p.text))]
    yield _ahead(" ".join(labelled[:2]))
    background = [p for p in paragraphs if p.heading == paragraphs[0].heading and not p.is_item]
    intents = [sentence for each in background for sentence in _intended(each.text)]
    listed = f"Steps: {'; '.join(steps)}" if steps else under(_CHANGES_HEADING)
    yield [*intents[-1:], *_ahead(listed)]


def _ahead(text: str) -> list[str]:
    """Return a text's sentences, less those on how things were."""
    sentences = scanner.sentences(text)
    return [each for each in sentences if _ORDER.match(each) or not _BEFORE.search(each)]


def _intended(text: str) -> list[str]:
    return [
        each
        for each in scanner.sentences(text)
        if _ORDER.match(each) or (_INTENT.search(each) and not _BEFORE.search(each))
    ]


def _says_something(line: str) -> bool:
    return outcomes.specific_words(line) >= 2 and not re.search(_POINTS_ELSEWHERE, line)


def _opening(paragraphs: list[_Paragraph]) -> str:
    """Return the first paragraph, with the list that it opens or belongs to."""
    if not paragraphs:
        return ""
    first, items = paragraphs[0], []
    for paragraph in paragraphs[1:] if first.is_item or first.text.endswith(":") else []:
        if not paragraph.is_item or paragraph.heading != first.heading:
            break
        items.append(paragraph.text.rstrip("."))
    if first.is_item:
        return "; ".join([first.text.rstrip("."), *items])
    return f"{first.text} {'; '.join(items)}".rstrip(": ")


def _read(text: str) -> tuple[list[_Paragraph], list[str]]:
    """Return a plan's prose, and the headings of its numbered steps."""
    paragraphs: list[_Paragraph] = []
    steps: list[str] = []
    heading, continues = "", False
    for number, line in enumerate(scanner.prose_lines(text.strip())):
        if match := _HEADING.match(line):
            heading = (match[1] or match[2]) if number else ""
            step = re.match(r"(?i)(?:step |phase )?\d+[.:)] +(.+)", heading)
            # Places in the code are soon wrong, and a file's name is no step.
            name = re.sub(r" \([^()]*[\d/][^()]*\)", "", step[1]) if step else ""
            steps += [name] if name and not re.fullmatch(r"`[^`]*`(?: \(.*\))?", name) else []
        if match or not any(map(str.isalpha, line)) or line.startswith("|"):
            continues = False
            continue
        item = _LIST_ITEM.match(line)
        words = without_bold(line[item.end() if item else 0 :])
        if _NO_CHOICE_HEADING.match(heading):
            continue
        if continues and not item:
            above = paragraphs.pop()
            paragraphs.append(_Paragraph(heading, f"{above.text} {words}", above.is_item))
        else:
            paragraphs.append(_Paragraph(heading, words, bool(item)))
        continues = True
    return paragraphs, steps
