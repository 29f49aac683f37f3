"""Secrets in a column of CSV, Markdown or a program's table, which only its header gives away."""

import re
from collections.abc import Iterator

from evlog.eventlog.secrets import names, values

_LABEL = r" *[\"*`]{0,2}[^\W\d][\w .()/-]{0,40}[\"*`]{0,2}\s*"
_LONGEST_HEADER = 600
_ALIGNED = "  "  # Columns that are only padded with spaces.
_SEPARATORS = (*"\t|│;,", _ALIGNED)
_RULE = " \r-+=|─┼├┤"  # What a line between rows is drawn with.


def spans(text: str, markers: set[str]) -> Iterator[tuple[int, int]]:
    """Yield where each secret lies, in order. A telling header holds one of ``markers``."""
    separator, needed, start = "", list[int](), 0
    for line in text.split("\n"):
        cells = _cells(line, separator) if separator else []
        if separator and len(cells) == len(needed):
            for (offset, cell), grade in zip(cells, needed, strict=True):
                value = cell.strip(" \r\"`'")
                if _is_secret(value, grade):
                    first = start + offset + cell.index(value)
                    yield first, first + len(value)
        elif line.strip(_RULE) or not line.strip():
            lower = line[:_LONGEST_HEADER].lower()
            separator, needed = _header(line) if any(m in lower for m in markers) else ("", [])
        start += len(line) + 1


def _header(line: str) -> tuple[str, list[int]]:
    """Return a header's separator, and how secret each column's values must look."""
    separator = next((each for each in _SEPARATORS if each in line.strip()), "")
    if not separator or len(line) > _LONGEST_HEADER:
        return "", []
    labels = [cell for _, cell in _cells(line, separator)]
    edges = ("", "\r") if separator in "|│" else ()
    if not all(label.strip() in edges or re.fullmatch(_LABEL, label) for label in labels):
        return "", []
    # A column asks one grade more than its label would as a name, where there is a higher one.
    grades = map(names.grade_needed, labels)
    return separator, [grade + 1 if grade < values.RANDOM else grade for grade in grades]


def _cells(line: str, separator: str) -> list[tuple[int, str]]:
    if separator == _ALIGNED:
        return [(match.start(), match[0]) for match in re.finditer(r"\S+(?: \S+)*", line)]
    between = re.escape(separator)
    cell = rf'(?:^|{between})( *"[^"]{{0,2000}}+"(?= *(?:{between}|\r?$))|[^{between}]*)'
    return [(match.start(1), match[1]) for match in re.finditer(cell, line)]


def _is_secret(value: str, needed: int) -> bool:
    if needed > values.RANDOM or " " in value or values.grade(value[:300]) < needed:
        return False
    return not values.is_code(value[:300])
