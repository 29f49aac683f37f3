"""A memory cut into passages: a few sentences each, from one speaker.

Cutting only finds offsets, and is done for every memory. Few passages are ever shown, and only
those are turned into plain lines. A passage's number means the same to the index, the vectors and
the excerpts, so changing the cuts needs a new version of the graph and vectors views.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct

from evlog.projections.memory.model import Memory
from evlog.projections.text import scanner
from evlog.projections.text.lines import without_bold

SIZE = 320  # Characters. The model's vector of a longer text says less about any one fact in it.
# A passage's traits are one byte: its role, and these flags.
ROLE, CODE, QUESTION = 0b111, 0b1000, 0b10000
BEFORE_PLAN = 0b100000  # It is from a plan's account of the state that the plan changes.

_SECTION = r"(?m)^#{2,3} (.*)"
_AS_IT_WAS = r"(?i)\W*(?:the )?(?:context|problem|background|current|motivation|issue|bug|why)"
# A line that ends in a colon stays with what it introduces.
_LAST_END = r"(?s:.*)(?:[^\d\s.][.!?]\s|[^:\n]\n|[。！？])"  # A search never needs it compiled.
# An agent's "Let me look at the tests" or "You're right." tells a later session nothing.
_ANNOUNCEMENT = (
    r"([.!] |\n)(?:(?:Now|Next|First|OK|Good|Great),? )?(?:[Ll]et me|[Ll]et's|I'll|I will) "
    r"[^.\n]*(?:\.\S[^.\n]*)*\.?"
)
_PLEASANTRIES = (
    r"(?:(?:Perfect|Great|Excellent|Good(?: catch| point| question| idea)?|You're (?:\w+ )?right"
    r"|(?:Now )?I (?:see|understand)(?: now| the (?:issue|problem))?)[.!](?:\s+|\Z))*"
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


class Cuts(Struct, frozen=True, gc=False, array_like=True):
    """Where a memory's passages lie. There is at least one."""

    traits: bytes
    ends: bytes  # Four bytes each. A passage starts where the last of its role ended.


def cut(memory: Memory) -> tuple[Cuts, list[str]]:
    """Return the cuts, and the text of each passage as it was written."""
    traits, ends, texts = bytearray(), array("I"), []
    for role, text in _sections(memory).items():
        fences = _fences(text)
        bygone = _bygone(text) if memory.is_plan else ()
        start = 0
        while start < len(text):
            end = _end(text, start)
            piece = text[start:end]
            flags = QUESTION if piece.rstrip().endswith(("?", "？")) else 0
            if role == Role.COMMANDS or bisect_left(fences, (start + end) // 2) % 2:
                flags |= CODE
            if bygone and any(first < end and start < last for first, last in bygone):
                flags |= BEFORE_PLAN
            traits.append(role | flags)
            ends.append(end)
            texts.append(piece)
            start = end
    if not texts:
        return Cuts(bytes(1), bytes(ends.itemsize)), [""]
    return Cuts(bytes(traits), ends.tobytes()), texts


class Passages:
    """A memory's passages as plain lines, each made when it is first asked for."""

    def __init__(self, memory: Memory, cuts: Cuts | None = None) -> None:
        self._sections = _sections(memory)
        self._cuts = cuts or cut(memory)[0]
        self._ends = array("I", self._cuts.ends)
        self._lines: dict[int, str] = {}
        self._fences = {Role.COMMANDS: [-1]}  # All of these are code.

    def __len__(self) -> int:
        return len(self._ends)

    def __getitem__(self, place: int) -> str:
        if place not in self._lines:
            role = self.role(place)
            start = self._ends[place - 1] if place and self.role(place - 1) == role else 0
            section = self._sections.get(role, "")
            if role not in self._fences:
                self._fences[role] = _fences(section)
            fences = self._fences[role]
            self._lines[place] = _on_one_line(section[start : self._ends[place]], start, fences)
        return self._lines[place]

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def is_bygone(self, place: int) -> bool:
        """Say whether a passage tells how things were before a plan."""
        return bool(self._cuts.traits[place] & BEFORE_PLAN)

    def role(self, place: int) -> Role:
        """Return who speaks in a passage."""
        return Role(self._cuts.traits[place] & ROLE)


def _sections(memory: Memory) -> dict[Role, str]:
    parts = memory.parts
    if not (memory.is_turn and memory.has_parts):
        return {Role.TEXT: memory.text}
    answers = [f"{question} → {answer}" for question, answer in parts.answers]
    remarks = "\n\n".join(["", *map(_to_the_point, parts.remarks)])
    return {
        Role.PROMPT: parts.prompt,
        Role.PASTED: parts.pasted,
        Role.CORRECTION: "\n\n".join((*parts.asides, *answers)),
        Role.REMARK: re.sub(_ANNOUNCEMENT, r"\1", remarks).strip() if remarks else "",
        Role.REPLY: _to_the_point(parts.reply),
        Role.COMMANDS: "\n".join(parts.commands),
    }


def _to_the_point(text: str) -> str:
    opening = re.match(_PLEASANTRIES, text)
    return text[opening.end() :] if opening else text


def _fences(text: str) -> list[int]:
    """Return where the lines start that open and close code blocks."""
    if "```" not in text and "~~~" not in text:
        return []
    fences, start = [], 0
    for kind, line in scanner.scan(text):
        if kind == "fence":
            fences.append(start)
        start += len(line) + 1
    return fences


def _bygone(plan: str) -> list[tuple[int, int]]:
    """Return a plan's opening, and the sections that tell how things were."""
    headings = list(re.finditer(_SECTION, plan))
    edges = [*(heading.start() for heading in headings), len(plan)]
    sections = [(0, edges[0])] if headings else []
    for heading, end in zip(headings, edges[1:], strict=True):
        if re.match(_AS_IT_WAS, heading[1]):
            sections.append((heading.start(), end))
    return sections


def _end(text: str, start: int) -> int:
    """Return where a passage ends: at a heading, or else a paragraph, a sentence or a word."""
    last = start + SIZE
    if last + SIZE // 8 >= len(text):
        return len(text)
    heading = text.find("\n#", start + SIZE // 4, last)
    if heading > 0:
        return heading + 1
    gap = text.rfind("\n\n", start + SIZE * 3 // 5, last)
    if gap > 0 and text[gap - 1] not in ":*":
        return gap + 2
    if sentence := re.compile(_LAST_END).match(text, start + SIZE // 4, last):
        return sentence.end()
    return text.rfind(" ", start + SIZE // 4, last) + 1 or last


def _on_one_line(text: str, start: int, fences: list[int]) -> str:
    lines = []
    for written in text.split("\n"):
        line = " ".join(written.split())
        if bisect_right(fences, start) % 2:
            if start not in fences and any(map(str.isalnum, line)):
                lines.append(f"`{line}`")
        elif start not in fences and line.strip("-=*_|: "):
            lines.append(_plain(without_bold(line)))
        start += len(written) + 1
    return " ".join(lines).rstrip(";")


def _plain(line: str) -> str:
    """Return a line of Markdown so that it still reads well when the line breaks are gone."""
    if line.startswith("#") and line.lstrip("#").startswith(" "):
        return line.lstrip("# ").rstrip(":") + ":"
    if line.startswith("|"):
        return " — ".join(filter(None, map(str.strip, re.split(r"(?<!\\)\|", line)))) + ";"
    if line.startswith(("- ", "* ", "• ")):
        return line[2:] if line[-1] in ".!?:;," else line[2:] + ";"
    return line
