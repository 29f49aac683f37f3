"""What an agent's reply leaves open: the work that remains, its findings, and its question.

Only English is read. A reply in another language leaves nothing open, which errs on the safe side.
"""

import re

from evlog.projections.text import scanner
from evlog.projections.text.lines import cut, without_bold

_ITEM_BYTES = 160
_ITEM = re.compile(r"(?:#+ +)?(?:[-*+•]|\d+[.)]) +")
_TICKED = ("[x]", "[X]", "✅", "✓", "✔", "~~")
_LEFT = (
    r"(?:what(?:['’]s| is) )?(?:still )?(?:left|remaining|outstanding|pending|to[- ]?do)"
    r"(?: (?:to do|work|tasks?|items?|steps?|issues?|for later))?|next(?: steps?| up)?"
    r"|what (?:still )?remains|still (?:open|missing|failing|needed)|open (?:items|points)"
    r"|not (?:yet )?(?:done|implemented|finished)(?: yet)?|follow-ups?"
)
_LEFT_LABEL = re.compile(rf"(?i)\W*(?:{_LEFT})(?:\W*$|: +(.+))")
_LEFT_SENTENCE = re.compile(
    r"(?i)\b(?:I|we) (?:still (?:need|have) to|have(?:n['’]t| not) (?:yet \w+|\w+ .* yet))\b"
    r"|\bstill needs? (?:to be|\w+ing)\b|\bremains? to be\b"
    r"|\b(?:is|are) (?:left to do|still failing|still to be \w+ed)"
    r"|\b(?:isn['’]t|aren['’]t|is not|are not) (?:yet )?(?:done|implemented|finished)\b"
    r"|^(?:what(?:['’]s| is) left|what remains|the next step) is\b"
)
# Most replies have none of these, and are not read.
_CUES = (
    *("still ", "remain", "left", "next", "to do", "todo", "to-do", "yet", "pending", "[ ]"),
    *("outstanding", "follow-up", "open items", "open points", "t done", "t impl", "t finished"),
)
_NOTHING = re.compile(
    r"(?i)\W*(?:none|nothing|n/a|no(?:\W*$"
    r"| (?:more|further|other|remaining|known|open|outstanding|action|blockers?|issues)\b))"
)
# Git tells whether these were done, and the user mostly does them without the agent.
_DELIVERY = re.compile(
    r"(?i)\b(?:committed|pushed|merged|pull request|PR)\b|\b(?:commit|push|merge)(?=\W*$|,"
    r"| (?:it|this|th[eo]se|them|and|or|to|into|now|when|once)\b"
    r"| (?:the|your|all)?(?: \w+)? ?(?:change|branch|fix|work))"
)
_ALL_DONE = re.compile(
    r"(?i)\b(?:all|everything)(?: \w+){0,3} (?:done|completed?|finished|implemented)\b"
    r"|\b(?:implementation|work|feature|migration|plan) is (?:now )?(?:complete|done|finished)\b"
    r"|\bnothing (?:is )?left\b"
)
# "All parser changes are done" speaks of a part, and the next steps are then the other parts.
_WHOLE_DONE = re.compile(
    r"(?i)(?<!not )\b(?:all|everything|implementation|work|feature|migration|plan)"
    r"(?: is| are)?(?: now)? (?:done|completed?|finished|implemented)\b"
)
_PASSES = re.compile(
    r"(?i)\b(?:tests?|checks?|lint\w*|builds?)\b[^.\n]{0,30}\b(?:pass(?:es|ed|ing)?|green|clean)\b"
    r"|\bcompiles\b|\ball pass"
)
_FAULTS = re.compile(
    r"(?i)\b(?:issues?|bugs?|concerns?|problems?|findings|gaps?|critical|important"
    r"|(?:must|should|to) fix|suggestions?|recommendations?|P[0-2])\b"
)
_MENDED = re.compile(r"(?i)(?!.*(?:\b(?:be|not|yet)\b|n['’]t)).*\b(?:fixed|resolved|addressed)\b")
_OFFER = re.compile(r"(?i)\b(?:want me|like me|should (?:I|we)|shall (?:I|we)|which|prefer)\b")


def remaining(reply: str) -> list[str]:
    """Return what a reply says is still to be done."""
    if not _has_cue(reply):
        return []
    found: list[str] = []
    in_list = False
    for line in _outline(reply):
        item = _ITEM.match(line)
        text = line[item.end() :] if item else line
        has_cue = _has_cue(text)
        label = _LEFT_LABEL.match(text) if has_cue else None
        if label and re.match(r"(?i)\W*(?:next|follow)", text) and _WHOLE_DONE.search(reply):
            in_list = False  # After finished work, these are advice.
            continue
        if label and label[1]:
            found.append(label[1])
        elif item and (in_list or text.startswith("[ ]")):
            found += [] if text.startswith(_TICKED) else [text.removeprefix("[ ] ")]
        elif has_cue and not label and not line.startswith("#"):
            for sentence in scanner.sentences(text):
                label = _LEFT_LABEL.match(sentence)
                if label and label[1]:
                    found.append(label[1])
                elif _is_left(sentence):
                    found.append(sentence)
            label = label if text.endswith(":") else None  # Its last sentence may open a list.
        if label or not item:
            in_list = bool(label and not label[1])
    wanted = (text for text in found if not (_NOTHING.match(text) or _DELIVERY.search(text)))
    return [cut(text.rstrip(".:"), _ITEM_BYTES) for text in wanted if text.strip(".:")]


def without_remaining(reply: str) -> str:
    """Return a reply without the lines and sentences that say what is still to be done."""
    left = [text.removesuffix("…") for text in remaining(reply)]
    if not left:
        return reply

    def rest(line: str) -> str:
        line = without_bold(line)
        if _LEFT_LABEL.match(line) or (_ITEM.match(line) and any(text in line for text in left)):
            return ""
        sentences = (s for s in scanner.sentences(line) if not _LEFT_LABEL.match(s))
        kept = (s for s in sentences if not any(text in s for text in left))
        return " ".join(kept) if _has_cue(line) else line

    return "\n".join(map(rest, reply.split("\n")))


def _has_cue(text: str) -> bool:
    return any(map(text.lower().__contains__, _CUES))


def _is_left(sentence: str) -> bool:
    supposed = sentence.startswith(("If ", "When ")) or sentence.endswith(("?", ":"))
    return not supposed and bool(_LEFT_SENTENCE.search(sentence))


def says_all_is_done(reply: str) -> bool:
    """Say whether a reply claims that the whole of the work is finished."""
    return bool(_ALL_DONE.search(reply))


def says_checks_pass(reply: str) -> bool:
    """Say whether a reply claims that the checks pass, and admits no failure beside that."""
    lower = reply.lower()
    may_pass = re.search("pass|green|clean|compiles", lower)  # A quick test that most replies fail.
    return bool(may_pass and _PASSES.search(reply)) and not re.search(
        "still fail|except|but one", lower
    )


def findings(reply: str) -> list[str]:
    """Return the points that a review lists under its headings for faults and suggestions."""
    found: list[str] = []
    wanted = numbered = False
    for line in _outline(reply):
        item = _ITEM.match(line)
        if item and wanted and (item[0].strip("# ")[0].isdigit() or not numbered):
            numbered = item[0].strip("# ")[0].isdigit()  # Bullets below a number are its details.
            found.append(line[item.end() :])
        elif not item and line.startswith("#"):
            wanted, numbered = _heads_faults(line), False
        elif not item and not numbered and line.endswith(":"):
            wanted = _heads_faults(line)
    points = (text for text in found if " " in text and not text.startswith(_TICKED))
    return [cut(scanner.sentences(text)[0].rstrip(".:"), _ITEM_BYTES) for text in points]


def _heads_faults(line: str) -> bool:
    return bool(_FAULTS.search(line)) and not _MENDED.match(line)


def question(reply: str) -> str:
    """Return the offer or choice with which a reply ends, with the sentence that leads to it."""
    last = reply.rstrip().rpartition("\n")[2]
    if not last.endswith("?") or not _OFFER.search(last):
        return ""
    sentences = scanner.sentences(without_bold(last))
    return "" if _DELIVERY.search(sentences[-1]) else cut(" ".join(sentences[-2:]), 240)


def _outline(reply: str) -> list[str]:
    """Return the lines of prose that are not indented, without emphasis."""
    lines = (line for kind, line in scanner.scan(reply) if kind == "prose")
    return [without_bold(line.strip()) for line in lines if line.strip() and line[:2] != "  "]
