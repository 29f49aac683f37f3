"""A memory cut into passages: a few sentences each, from one speaker, as plain one-line text.

The index, the vectors and the excerpts all cut a memory here, so a passage's number means the same
to each. Changing how needs a new version of the graph and vectors views.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct

from evlog.projections.memory.model import Memory

SIZE = 300  # Characters. The model's vector of a longer text says less about any one fact in it.
_SENTENCE_END = r"(?<=[^\W\d][.!?]|[)`\]\"][.!?])\s+|(?<=[。！？])"
# An agent's "Let me look at the tests" or "You're right." tells a later session nothing.
_ANNOUNCEMENT = r"(?:(?:Now|Next|First|OK|Good|Great),? )?(?i:let me|let's|I'll|I will)\b"
_PLEASANTRY = (
    r"(?:Perfect|Great|Excellent|Good(?: catch| point| question| idea)?|You're (?:\w+ )?right"
    r"|(?:Now )?I (?:see|understand)(?: now| the (?:issue|problem))?)[.!]"
)
_REASON = (
    r"\b(?:because|since|so that|therefore|otherwise|instead|rather than|due to|means|caused?"
    r"|[Tt]he (?:problem|issue|reason|bug|fix)|must|should|never|always|only|but)\b"
)


class Role(IntEnum):
    """Where in a memory a passage stands."""

    TEXT = 0  # The memory has no speakers.
    PROMPT = 1
    CORRECTION = 2  # What the user added or answered during the turn.
    PASTED = 3
    REMARK = 4
    REPLY = 5
    COMMANDS = 6


class Passage(Struct, frozen=True, gc=False):
    """One line of text, about ``SIZE`` characters at most."""

    role: Role
    text: str
    code: bool = False  # Most of it stood in a code block.

    @property
    def reasons(self) -> int:
        """The number of words in it that tend to come with a cause or a rule."""
        return len(re.findall(_REASON, self.text))


class _Sentence(Struct, frozen=True, gc=False):
    text: str
    code: bool = False
    heading: bool = False
    after_gap: bool = False


def split(memory: Memory) -> list[Passage]:
    """Return a memory's passages in order. There is at least one."""
    found = [passage for role, text in _sections(memory) for passage in _cut(role, text)]
    return found or [Passage(Role.TEXT, " ".join(memory.text[:SIZE].split()))]


def _sections(memory: Memory) -> list[tuple[Role, str]]:
    parts = memory.parts
    if not (memory.is_turn and memory.has_parts):
        return [(Role.TEXT, memory.text)]
    answers = [f"{question} → {answer}" for question, answer in parts.answers]
    return [
        (Role.PROMPT, parts.prompt),
        (Role.PASTED, parts.pasted),
        (Role.CORRECTION, "\n\n".join((*parts.asides, *answers))),
        (Role.REMARK, "\n\n".join(parts.remarks)),
        (Role.REPLY, parts.reply),
        (Role.COMMANDS, "\n".join(["```", *parts.commands])),
    ]


def _cut(role: Role, text: str) -> Iterator[Passage]:
    """Fill passages with whole sentences, and end one early at a heading or a paragraph."""
    held: list[_Sentence] = []
    size = 0
    for sentence in _sentences(text):
        if role in (Role.REMARK, Role.REPLY) and _says_nothing(role, sentence.text):
            continue
        early_end = 0.35 if sentence.heading else 0.7 if sentence.after_gap else 1.0
        if held and (size + len(sentence.text) > SIZE or size > SIZE * early_end):
            last = held[-1]
            introduces = len(held) > 1 and last.text.endswith(":") and len(last.text) < 100
            carried = [held.pop()] if introduces and not sentence.heading else []
            yield _join(role, held)
            held, size = carried, sum(len(each.text) for each in carried)
        held.append(sentence)
        size += len(sentence.text) + 1
    if held:
        yield _join(role, held)


def _says_nothing(role: Role, sentence: str) -> bool:
    if len(sentence) < 40 and re.fullmatch(_PLEASANTRY, sentence):
        return True
    return role == Role.REMARK and re.match(_ANNOUNCEMENT, sentence) is not None


def _join(role: Role, sentences: list[_Sentence]) -> Passage:
    text = " ".join([sentence.text for sentence in sentences]).rstrip(";")
    code = sum([len(sentence.text) for sentence in sentences if sentence.code])
    return Passage(role, text, code * 2 > len(text))


def _sentences(text: str) -> Iterator[_Sentence]:
    fenced, after_gap = False, True
    for line in text.splitlines():
        line = " ".join(line.split())
        if line.startswith("```") and line.count("```") == 1:
            fenced = not fenced
        elif fenced:
            if any(map(str.isalnum, line)):
                yield from (_Sentence(f"`{piece}`", code=True) for piece in _pieces(line))
        elif not line.strip("-=*_|: "):
            after_gap = not line.startswith("|")
        else:
            heading = line.startswith("#") and line.lstrip("#").startswith(" ")
            line = _plain(line, heading)
            for sentence in re.split(_SENTENCE_END, line) if len(line) > 20 else [line]:
                for piece in _pieces(sentence):
                    yield _Sentence(piece, False, heading, after_gap)
                    after_gap = False


def _plain(line: str, heading: bool) -> str:
    """Return a line of Markdown so that it still reads well when the line breaks are gone."""
    if "**" in line:
        line = re.sub(r"(?<![`\w*])\*\*(?=\S)([^*]+)(?<=\S)\*\*", r"\1", line)
    if heading:
        return line.lstrip("# ").rstrip(":") + ":"
    if line.startswith("|"):
        return " — ".join(filter(None, map(str.strip, line.split("|")))) + ";"
    if line.startswith(("- ", "* ", "• ")):
        return line[2:] if line[-1] in ".!?:;," else line[2:] + ";"
    return line


def _pieces(sentence: str) -> Iterator[str]:
    """Cut a sentence that is longer than a passage, at a space if there is one."""
    start = 0
    while len(sentence) - start > SIZE:
        space = sentence.rfind(" ", start + SIZE // 3, start + SIZE * 4 // 5)
        end = space if space > 0 else start + SIZE * 4 // 5
        yield sentence[start:end].strip()
        start = end
    if rest := sentence[start:].strip():
        yield rest
