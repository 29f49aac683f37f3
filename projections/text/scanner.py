"""Tells the prose of Markdown from its code and quotations, and cuts prose into sentences.

Code blocks and code spans are those of CommonMark. A quotation is only the lines that carry its
mark, since people type their answer straight below one.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import repeat
from typing import Literal

# A fence is the line that opens or closes a block of code. Blank lines outside code are prose.
Kind = Literal["prose", "quote", "fence", "code", "indented"]

# Hooks import this module, so its patterns are compiled on first use. One that opens with a
# plain character, or a class of them, is searched for many times faster than any other.
_ITEM = r"(?:[-*+]|(?P<number>\d{1,9})[.)])(?: {1,4}(?=\S)| |$)"
_FENCE = r"`{3,}(?=[^`]*$)|~{3,}"
_BLOCK = _FENCE + r"|#{1,6}(?: |$)|([-*_])(?: *\1){2,}$"  # A fence, a heading or a rule.
_SPAN = r"\\[\\`]|`(?P<more>`*+)(?P<rest>.+?`(?<!``)(?P=more)(?!`))?"
_SENTENCE_END = (
    r"[.!?。！？](?:(?<=[。！？])\s*"
    r"|(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bcf\.)(?<!^\d\.)(?<!^\d\d\.)(?<!\.\.\.)"
    r"[\"'”’)*_]*+\s+)"
)


_compiled = cache(re.compile)


def scan(text: str) -> Iterator[tuple[Kind, str]]:
    """Yield each line with its kind. Joined by newlines, the lines are the text."""
    lines = text.split("\n")
    has_blocks = "```" in text or "~~~" in text or ">" in text or "    " in text or "\t" in text
    kinds: Iterator[Kind] = map(_Blocks().kind_of, lines) if has_blocks else repeat("prose")
    return zip(kinds, lines, strict=False)


def prose_lines(text: str) -> list[str]:
    """Return the lines that are neither code nor quoted, without the space around them."""
    return [line.strip() for kind, line in scan(text) if kind == "prose"]


def code_spans(line: str) -> Iterator[tuple[int, int]]:
    """Yield where each code span of a line starts and ends, with its backticks."""
    if "`" in line:
        yield from (match.span() for match in _compiled(_SPAN).finditer(line) if match["rest"])


def pieces(line: str) -> list[str]:
    """Return a line cut at its code spans, which are the pieces with an odd index."""
    if "`" not in line:
        return [line]
    edges = [0, *(edge for span in code_spans(line) for edge in span), len(line)]
    return [line[edges[index] : edges[index + 1]] for index in range(len(edges) - 1)]


def sentences(line: str) -> list[str]:
    """Return the sentences of a line of prose. None ends inside a code span."""
    found, start = [], 0
    spans = None
    for end in _compiled(_SENTENCE_END).finditer(line):
        if spans is None:
            spans = list(code_spans(line))
        if not any(first < end.start() < last for first, last in spans):
            found.append(line[start : end.end()].strip())
            start = end.end()
    if rest := line[start:].strip():
        found.append(rest)
    return found


def _starts_block(bare: str) -> bool:
    return _compiled(_BLOCK).match(bare) is not None


class _Blocks:
    """The blocks that are open at a line."""

    def __init__(self) -> None:
        self.items: list[int] = []  # For each list item, the column of its content.
        self.fence = ""
        self.in_paragraph = False

    def kind_of(self, line: str) -> Kind:
        """Take in the next line."""
        if self.fence and not self.items and self.fence not in line:
            return "code"
        if not self.fence:  # These are by far the commonest, and need none of what follows.
            if line[:1].isalpha() and not self.items:
                self.in_paragraph = True
                return "prose"
            if line.startswith("- ") and line[2:3].isalpha():
                self.items, self.in_paragraph = [2], True
                return "prose"
        line = line.rstrip().expandtabs(4)
        bare = line.lstrip(" ")
        if not bare:
            self.in_paragraph = False
            return "code" if self.fence else "prose"
        column = len(line) - len(bare)
        items = [start for start in self.items if start <= column] if self.items else []
        is_indented = column - (items[-1] if items else 0) >= 4
        if self.fence and items == self.items:
            if is_indented or not bare.startswith(self.fence) or bare.strip(self.fence[0]):
                return "code"
            self.fence = ""
            return "fence"
        self.fence = ""
        if is_indented:
            if self.in_paragraph and (items == self.items or not _starts_block(bare)):
                return "prose"
            self.items, self.in_paragraph = items, False
            return "indented"
        return self._opened(bare, column, items)

    def _opened(self, bare: str, column: int, items: list[int]) -> Kind:
        """Take in a line that may open blocks, inside the list items that it stays in."""
        while not bare[:1].isalpha() and (item := _compiled(_ITEM).match(bare)):
            if _starts_block(bare):
                break
            may_interrupt = item["number"] in (None, "1") and item.end() < len(bare)
            if self.in_paragraph and items == self.items and not may_interrupt:
                break
            column += item.end() + (not item[0].endswith(" "))
            bare, items, self.in_paragraph = bare[item.end() :], [*items, column], False
        is_text = bare[:1].isalpha() or not (bare[:1] in "> " or _starts_block(bare))
        if not (is_text and self.in_paragraph):  # A paragraph goes on however it is indented.
            self.items = items
        self.in_paragraph = is_text
        if not is_text and (fence := _compiled(_FENCE).match(bare)):
            self.fence = fence[0]
            return "fence"
        if bare.startswith(" "):
            return "indented"
        return "quote" if bare.startswith(">") else "prose"
