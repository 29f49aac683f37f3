"""Cursor's transcripts. They have no results of tools, so only prompts and replies are read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.common.numbering import Numbering
from evlog.hooks.clients.common.reader import NumberedReader

_UNKNOWN_FOLDER = "cursor"


class _Line(Struct, frozen=True):
    role: str = ""
    type: str = ""
    message: Any = None


class Reader(NumberedReader):
    """One conversation. Its lines have no times, so they all get the file's."""

    title = "Cursor"

    def happenings(self) -> Iterator[Happening]:
        session = Path(self.path).stem
        self.numbering = Numbering(session)
        folder = self.launch or _project_folder(Path(self.path).absolute())
        where = Where(session, folder if os.path.isabs(folder) else "", folder)
        said = ""  # Text that is the reply, unless the turn goes on.
        for value in self.lines(self.path):
            line = wire.convert(value, _Line)
            content = wire.field(line.message, "content")
            if line.role in ("user", "assistant") and content is not None:
                self.understood += 1
            if said and (line.role == "user" or line.type == "turn_ended"):
                yield self.numbering.reply(said, replace(where, time=self.time("")))
                said = ""
            text = wire.content(content).strip()
            if line.role == "user" and _typed(text):
                yield self.numbering.prompt(_typed(text), replace(where, time=self.time("")))
            elif line.role == "assistant":
                goes_on = any(part.get("type") == "tool_use" for part in wire.items(content))
                said = "" if goes_on else text
        if said and not self.live:
            yield self.numbering.reply(said, replace(where, time=self.time("")))


def _typed(text: str) -> str:
    if "<user_query>" in text:
        return text.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()
    return "" if text.startswith("<") else text


def _project_folder(transcript: Path) -> str:
    """Return the folder that `projects/SLUG/agent-transcripts` stands for, else the slug."""
    for parent in transcript.parents:
        if parent.name == "agent-transcripts":
            slug = parent.parent.name
            return _folder_with_slug(transcript.anchor, slug) or slug
    return _UNKNOWN_FOLDER


def _folder_with_slug(folder: str, rest: str) -> str:
    """Go down from a folder. A slug is a path with a dash for each run of other characters."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return ""
    for name in names:
        slug, path = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-"), os.path.join(folder, name)
        if slug == rest and os.path.isdir(path):
            return path
        if slug and rest.startswith(f"{slug}-"):
            found = _folder_with_slug(path, rest.removeprefix(f"{slug}-"))
            if found:
                return found
    return ""
