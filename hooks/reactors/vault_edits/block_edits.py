"""What a person did inside a generated block: the boxes ticked and the lines typed."""

import re
from collections import Counter

from msgspec.structs import replace

from evlog.eventlog.redact import END, START
from evlog.projections.text import markdown, markers, note_file
from evlog.projections.text.note_file import NoteFile

_BOX = re.compile(r"\s*[-*+] \[(.)\] ")
# Obsidian rewrites a link's target when its note is renamed, and plugins date a tick.
_NOISE = re.compile(r"(?<=\[\[)[^\[\]|]*\||\s✅ \d{4}-\d\d-\d\d|^\s*[-*+] (?:\[.\] )?")


def ticks(was: str, now: str) -> dict[str, bool]:
    """Return the notes whose boxes changed between two texts of a block, and whether now ticked."""
    before, after = _boxes(was), _boxes(now)
    return {name: done for name, done in after.items() if before.get(name, done) != done}


def _boxes(block: str) -> dict[str, bool]:
    found = {}
    for line in block.split("\n"):
        if (box := _BOX.match(line)) and (names := markdown.links(line)):
            found[names[0]] = box[1] in "xX-"
    return found


def move_typed_lines(parts: NoteFile, was: str) -> NoteFile:
    """Move the lines of a block that evlog did not write, ``was``, to the end of the note."""
    ours = Counter(map(_comparable, was.split("\n")))
    kept, theirs, is_theirs = list[str](), list[str](), False
    for line in markers.without_checksum(parts.block or "").removesuffix("\n").split("\n"):
        if line.strip():  # A blank line goes with the line before it.
            is_theirs = ours[_comparable(line)] <= 0
            ours[_comparable(line)] -= 1
        (theirs if is_theirs else kept).append(line)
    if not theirs:
        return parts
    text = "\n" + "\n".join(theirs).rstrip("\n") + "\n"
    text = text if parts.after.endswith("\n") else "\n" + text
    if parts.codec == note_file.LEGACY:
        text = text.encode().decode(note_file.LEGACY)
    if "\r\n" in parts.before + parts.after:
        text = text.replace("\n", "\r\n")
    block = markers.with_checksum("\n".join(kept) + "\n", markers.written_from(parts.block))
    return replace(parts, block=block, after=parts.after + text)


def _comparable(line: str) -> str:
    return "".join(_NOISE.sub("", line).split())


def restore_markers(parts: NoteFile, was: str) -> NoteFile:
    """Find a block that has lost a marker, so that its lines are not taken for the user's."""
    lines = parts.before.splitlines(keepends=True)
    words = [line.strip() for line in lines]
    has_traces = START in words or END in words or "evlog:sum" in parts.before
    if parts.block is not None or not has_traces:
        return parts
    ours = {line.strip() for line in was.split("\n")} - {""} | {START, END}
    places = [place for place, word in enumerate(words) if word in ours]
    if not places:
        return parts
    first, last = places[0], places[-1] + 1
    inside = [line for line in lines[first:last] if line.strip() not in (START, END)]
    block = note_file.readable("".join(inside), parts.codec).removesuffix("\n") + "\n"
    newline = "\r\n" if "\r\n" in parts.before else "\n"
    return NoteFile("".join(lines[:first]), block, newline + "".join(lines[last:]), parts.codec)
