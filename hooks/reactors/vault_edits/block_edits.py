"""What a person did inside a generated zone: the boxes ticked and the lines typed."""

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
    """Return the notes whose boxes changed between two texts of a zone, and whether now ticked."""
    before, after = _boxes(was), _boxes(now)
    return {name: done for name, done in after.items() if before.get(name, done) != done}


def _boxes(zone: str) -> dict[str, bool]:
    found = {}
    for line in zone.split("\n"):
        if (box := _BOX.match(line)) and (names := markdown.links(line)):
            found[names[0]] = box[1] in "xX-"
    return found


def typed(frame: NoteFile, was: str) -> NoteFile:
    """Move the lines of a zone that evlog did not write, ``was``, to the end of the note."""
    ours = Counter(map(_gist, was.split("\n")))
    kept, theirs, joined = list[str](), list[str](), False
    for line in markers.unseal(frame.zone or "")[0].removesuffix("\n").split("\n"):
        if not line.strip():
            (theirs if joined else kept).append(line)
        elif joined := ours[_gist(line)] <= 0:
            theirs.append(line)
        else:
            ours[_gist(line)] -= 1
            kept.append(line)
    if not theirs:
        return frame
    text = "\n" + "\n".join(theirs).rstrip("\n") + "\n"
    text = text if frame.after.endswith("\n") else "\n" + text
    if frame.codec == note_file.LEGACY:
        text = text.encode().decode(note_file.LEGACY)
    if "\r\n" in frame.before + frame.after:
        text = text.replace("\n", "\r\n")
    return replace(frame, zone=markers.seal("\n".join(kept) + "\n"), after=frame.after + text)


def _gist(line: str) -> str:
    return "".join(_NOISE.sub("", line).split())


def mend(frame: NoteFile, was: str) -> NoteFile:
    """Find a zone again after one of its markers was deleted, lest our lines pass for theirs."""
    lines = frame.before.splitlines(keepends=True)
    words = [line.strip() for line in lines]
    if frame.zone is not None or not (
        START in words or END in words or "evlog:sum" in frame.before
    ):
        return frame
    ours = {line.strip() for line in was.split("\n")} - {""} | {START, END}
    places = [place for place, word in enumerate(words) if word in ours]
    if not places:
        return frame
    first, last = places[0], places[-1] + 1
    inside = [line for line in lines[first:last] if line.strip() not in (START, END)]
    zone = note_file.readable("".join(inside), frame.codec).removesuffix("\n") + "\n"
    newline = "\r\n" if "\r\n" in frame.before else "\n"
    return NoteFile("".join(lines[:first]), zone, newline + "".join(lines[last:]), frame.codec)
