"""Notices that a project was moved or given a remote, so that its memory follows it.

Nothing is written into the project. Each folder is known by marks that outlive a move, and the
home keeps the key that went with each mark.
"""

import os
import sys

from evlog.eventlog import disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place
from evlog.eventlog.record import make_id
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.redact import START

SUMMARY_FILES = ("CLAUDE.md", os.path.join(".claude", "rules", "evlog.md"))
_GET_GENERATION = 0x80087601  # FS_IOC_GETVERSION


def follow(log: Log, place: Place) -> None:
    """Link the place's project to the one that it used to be, if that was another."""
    root = place.main
    now = os.fsencode(f"{place.project}\0{root}")
    for mark in _marks(root, place.git):
        path = log.home.state("places", make_id(mark))
        if (stored := disk.read(path)) == now:
            continue
        old, _, old_root = os.fsdecode(stored or b"").partition("\0")
        moved = old_root != root
        if old_root and moved and mark in _marks(old_root, os.path.join(old_root, ".git")):
            continue  # A copy, with the original still there.
        found: list[events.Event] = []
        if old_root and old != place.project:
            found.append(events.ProjectLinked(old))
        for file in (os.path.join(root, name) for name in SUMMARY_FILES if old_root and moved):
            if START.encode() in (disk.read(file) or b""):
                found.append(events.SummaryPlaced(file))
        if found:
            recorder = Recorder(log.home)
            log.append(recorder.record(event, project=place.project) for event in found)
        log.home.create()
        disk.write(path, now)


def _marks(root: str, git: str) -> list[str]:
    marks = []
    try:
        status = os.stat(root)
        # A number is given to the next new folder as soon as it is free, so it is not enough.
        if birth := getattr(status, "st_birthtime", 0) or _generation(root):
            marks.append(f"folder {status.st_ino} {birth}")
        # Written once by `git init`. A time in whole seconds may have come from an archive.
        if git and (made := os.stat(os.path.join(git, "description")).st_mtime_ns) % 10**9:
            marks.append(f"repository {made}")
    except (OSError, ValueError):
        pass
    return marks


def _generation(folder: str) -> str:
    if sys.platform != "linux":
        return ""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8)).hex().strip("0")
    except OSError:
        return ""
    finally:
        os.close(descriptor)
