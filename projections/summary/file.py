"""Writing the summary block into a file of the user's, and nothing outside its markers."""

import os
from contextlib import suppress

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.projections.text import markers


def publish(home: Home, path: str, block: str) -> None:
    """Bring one project's file up to date. A failure is reported, and stops no other project."""
    root = path.removesuffix(os.path.join(".claude", "rules", "evlog.md"))
    if not os.path.isdir(os.path.dirname(root)):
        return  # The project was moved or deleted.
    try:
        write_block(path, block)
    except (PermissionError, UnicodeError) as error:
        home.report("summary", f"{path}: {error}")


def write_block(path: str, block: str) -> None:
    """Put the block into the file, or with an empty block take it out again."""
    present = disk.read(path) or b""
    if present.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise UnicodeError("it is UTF-16; save it as UTF-8")
    text = present.decode(errors="surrogateescape")
    before, zone, after = markers.split(text)
    newline = "\r\n" if "\r\n" in before + after else "\n"
    if block:
        if zone is None:
            before, after = before + newline * bool(before), newline
        text = markers.join(before, block.replace("\n", newline), after)
    elif zone is not None:
        last = not after.strip()
        text = (before.removesuffix(newline) if last else before) + after.removeprefix(newline)
    data = text.encode(errors="surrogateescape")
    if data == present:
        return
    if data.strip() or os.path.islink(path):
        disk.rewrite(path, data)
    else:
        with suppress(FileNotFoundError):
            os.unlink(path)
