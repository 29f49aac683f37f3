"""The subfolders of ``projects/``, and the working folders they stand for."""

import os
import re
from contextlib import suppress
from itertools import islice

from evlog.eventlog import disk, encoding
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code.paths import projects, slug
from evlog.hooks.clients.common import slugs


def worked_in() -> list[str]:
    """Return the folders, still on this disk, in which Claude Code has had sessions."""
    top = projects()
    return list(filter(os.path.isdir, (origin(os.path.join(top, n)) for n in disk.names(top))))


def origin(folder: str) -> str:
    """Return the working folder that one of those subfolders stands for, if that can be told."""
    name = os.path.basename(folder)
    for file in disk.names(folder):
        if file.endswith(".jsonl") and (cwd := _cwd(os.path.join(folder, file), name)):
            return cwd
    drive = re.match(r"[A-Za-z](?=--)", name)
    top = f"{drive[0]}:\\" if drive else "/"
    if not name.startswith(slug(top)):
        return ""
    found = list(slugs.folders(top, name.removeprefix(slug(top)), slug))
    return found[0] if len(found) == 1 else ""


def _cwd(transcript: str, name: str) -> str:
    with suppress(OSError), open(transcript, "rb") as file:
        for _, line in islice(encoding.lines(file, "replace"), 20):
            cwd = wire.text(wire.decoded(line), "cwd")
            if slug(cwd)[:200] == name[:200]:  # Longer names are cut.
                return cwd
    return ""
