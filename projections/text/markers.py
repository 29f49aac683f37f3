"""The generated block of a file: what lies between evlog's markers. All else is the user's.

A block in the vault ends with a checksum line. By it the file alone tells whether anyone typed in
the block, which of its boxes evlog had ticked, and which version of the user's text surrounded it.
"""

import re
import zlib

from evlog.eventlog.redact import END, START
from evlog.projections.text import scanner

_BOX = re.compile(r"- \[(?<![^\n]- \[)([ xX])\] ")
_CHECKSUM_LINE = re.compile(
    r"<!-- evlog:sum ([0-9a-f]{8}) ([0-9a-f]+)(?: from:([0-9a-f,]*))? -->\n?"
)


def split(text: str) -> tuple[str, str | None, str]:
    """Return the text before the block, the block (None if there is none), and the text after.

    Only markers on lines of their own count, and an end takes the nearest start before it, so
    neither a mention of a marker nor a stray one ever makes the user's text part of the block.
    """
    if START not in text:
        return text, None, ""
    position, start, inside = 0, -1, 0
    lines = text.splitlines(keepends=True)
    kinds = [kind for kind, _ in scanner.scan("\n".join(text.lstrip("\ufeff").splitlines()))]
    for number, (kind, line) in enumerate(zip(kinds, lines, strict=False)):
        word = line.strip().lstrip("\ufeff")
        is_example = word == START and start < 0 and kind == "code" and "fence" in kinds[number:]
        if word == START and not is_example:
            start, inside = position + line.index(START), position + len(line)
        elif word.startswith(END) and start >= 0:
            end = position + line.index(END)
            return text[:start], text[inside:end], text[end + len(END) :]
        position += len(line)
    return text, None, ""


def join(before: str, block: str | None, after: str) -> str:
    """Return the file whose parts these are."""
    if block is None:
        return before + after
    newline = "\r\n" if "\r\n" in block else "\n"
    if before.lstrip("\ufeff") and not before.endswith("\n"):
        before += newline
    return f"{before}{START}{newline}{block}{END}{after}"


def checksum(text: str) -> str:
    """Return the fingerprint by which evlog knows its own text again, however it is wrapped."""
    data = text.encode(errors="replace").translate(None, b" \r\n\\")
    return f"{zlib.crc32(data):08x}"


def with_checksum(text: str, versions: tuple[str, ...] | None) -> str:
    """Return a block's text, followed by its checksum line."""
    ticks = sum(1 << place for place, box in enumerate(_BOX.findall(text)) if box != " ")
    origin = "" if versions is None else f" from:{','.join(versions)}"
    return f"{text}<!-- evlog:sum {checksum(_BOX.sub('- [ ] ', text))} {ticks:x}{origin} -->\n"


def without_checksum(block: str) -> str:
    """Return a block's text as it is."""
    return _CHECKSUM_LINE.sub("", block)


def as_generated(block: str) -> str | None:
    """Return a block's text as evlog wrote it, or None if more than its ticks has changed."""
    text, match = without_checksum(block), _CHECKSUM_LINE.search(block)
    if not match or match[1] != checksum(_BOX.sub("- [ ] ", text)):
        return None
    ticks = iter(f"{int(match[2], 16):b}"[::-1])
    return _BOX.sub(lambda _: "- [x] " if next(ticks, "") == "1" else "- [ ] ", text)


def written_from(block: str | None) -> tuple[str, ...] | None:
    """Return the versions of the user's text that the block was written in, if it says."""
    match = _CHECKSUM_LINE.search(block or "")
    if not match or match[3] is None:
        return None
    return tuple(match[3].replace(",", " ").split())


def same_origin(block: str, other: str | None) -> bool:
    """Say whether two blocks were generated as one, as far as their checksum lines show."""
    one, two = _CHECKSUM_LINE.search(block), _CHECKSUM_LINE.search(other or "")
    return not (one and two) or one.group(1, 2) == two.group(1, 2)
