"""The generated zone of a file: what lies between evlog's markers. All else is the user's.

A zone in the vault ends with a seal, by which the file alone tells whether anyone typed in it.
"""

import re
import zlib

from evlog.eventlog.redact import END, START

_BOX = re.compile(r"(?m)^- \[([ xX])\] ")
_SEAL = re.compile(r"<!-- evlog:sum ([0-9a-f]{8}) ([0-9a-f]+) -->\n?")


def split(text: str) -> tuple[str, str | None, str]:
    """Return the text before the zone, the zone (None if there is none), and the text after.

    Only markers on lines of their own count, and an end takes the nearest start before it, so
    neither a mention of a marker nor a stray one ever makes the user's text part of the zone.
    """
    if START not in text:
        return text, None, ""
    position, start, inside, fenced = 0, -1, 0, False
    for line in text.splitlines(keepends=True):
        word = line.strip().lstrip("\ufeff")
        if word.startswith("```") and start < 0:
            fenced = not fenced and "```" in text[position + len(line) :]
        elif word == START and not fenced:
            start, inside = position + line.index(START), position + len(line)
        elif word.startswith(END) and start >= 0:
            end = position + line.index(END)
            return text[:start], text[inside:end], text[end + len(END) :]
        position += len(line)
    return text, None, ""


def join(before: str, zone: str | None, after: str) -> str:
    """Return the file whose parts these are."""
    if zone is None:
        return before + after
    newline = "\r\n" if "\r\n" in zone else "\n"
    if before.lstrip("\ufeff") and not before.endswith("\n"):
        before += newline
    return f"{before}{START}{newline}{zone}{END}{after}"


def checksum(text: str) -> str:
    """Return the fingerprint by which evlog knows its own text again, however it is wrapped."""
    data = text.encode(errors="replace").translate(None, b" \r\n\\")
    return f"{zlib.crc32(data):08x}"


def seal(text: str) -> str:
    """Return a zone's text, followed by its checksum and which of its boxes are ticked."""
    ticks = sum((box != " ") << place for place, box in enumerate(_BOX.findall(text)))
    return f"{text}<!-- evlog:sum {checksum(_BOX.sub('- [ ] ', text))} {ticks:x} -->\n"


def unseal(zone: str) -> tuple[str, str | None]:
    """Return a zone's text as it is, and as it was sealed: None if more than ticks has changed."""
    text, match = _SEAL.sub("", zone), _SEAL.search(zone)
    if not match or match[1] != checksum(_BOX.sub("- [ ] ", text)):
        return text, None
    ticks = iter(f"{int(match[2], 16):b}"[::-1])
    return text, _BOX.sub(lambda _: "- [x] " if next(ticks, "") == "1" else "- [ ] ", text)
