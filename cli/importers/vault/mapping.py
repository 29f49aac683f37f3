"""Where a migrated vault's files go, and what its tags, types and projects become."""

import json
import re
from contextlib import suppress
from datetime import datetime

import msgspec

from evlog.eventlog import encoding
from evlog.eventlog.errors import EvlogError
from evlog.projections.memory.model import TYPES
from evlog.projections.text import markdown
from evlog.projections.vault import layout

_TYPES = tuple(kind for kind in TYPES if kind not in ("episode", "summary"))
# The date patterns of Moment.js, which Obsidian uses, as those of strptime.
_MOMENT = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_MOMENT |= {"DD": "%d", "Do": "%d", "D": "%d", "dddd": "%A", "ddd": "%a", "%": "%%"}


class Mapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What is to change. All that it does not name is preserved."""

    folders: dict[str, str] = {}  # "" is the top of either vault.
    tags: dict[str, str] = {}
    types: dict[str, str] = {}  # A folder of the source, to the type of its notes' memories.
    projects: dict[str, str] = {}  # A folder of the source, or a `project` value, to a project.
    daily: bool = False  # Make the daily notes part of evlog's own.


class Daily(msgspec.Struct, frozen=True):
    """A vault's convention for daily notes, in the terms of Obsidian's setting."""

    folder: str = ""
    format: str = "YYYY-MM-DD"

    def day_of(self, path: str) -> str:
        """Return the day whose note this is, or an empty string."""
        folder = self.folder.strip("/")
        if not path.endswith(".md") or (name := below(path, folder)) is None:
            return ""
        pattern = re.sub(
            r"\[([^\]]*)\]|" + "|".join(_MOMENT),
            lambda match: _MOMENT.get(match[0]) or match[1],
            self.format or "YYYY-MM-DD",
        )
        # A format may name a part twice, in a folder and in the file; strptime takes it once.
        for parts in range(pattern.count("/") + 1, 0, -1):
            text = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", name[:-3]).split("/")
            with suppress(ValueError, re.error):
                wanted = "/".join(pattern.split("/")[-parts:])
                if len(text) == pattern.count("/") + 1 and re.search("%[Yy]", wanted):
                    return f"{datetime.strptime('/'.join(text[-parts:]), wanted):%Y-%m-%d}"
        return ""


def parse(data: bytes, name: str) -> Mapping:
    """Read and check a mapping. ``name`` is for the error."""
    try:
        mapping = msgspec.convert(json.loads(encoding.decode(data, name)), Mapping)
    except (ValueError, RecursionError) as error:
        raise EvlogError(
            f"{name} is not a mapping ({error}); write JSON with any of the keys "
            f"{', '.join(Mapping.__struct_fields__)}"
        ) from None
    folders, types, projects = (
        {_folder(key): value for key, value in table.items()}
        for table in (mapping.folders, mapping.types, mapping.projects)
    )
    for folder in folders.values():
        if _folder(folder) and not layout.is_safe(_folder(folder)):
            raise EvlogError(f"{name}: {folder!r} is hidden, or not in the vault; name another")
    for kind in types.values():
        if kind not in _TYPES:
            raise EvlogError(f"{name}: {kind!r} is not a type; choose from {', '.join(_TYPES)}")
    tags = {old.lstrip("#").lower(): new.lstrip("#") for old, new in mapping.tags.items()}
    for tag in tags.values():
        if not tag or markdown.valid_tag(tag) != tag:
            raise EvlogError(f"{name}: {tag!r} is not a tag; use letters, digits, -, _ and /")
    folders = {old: _folder(new) for old, new in folders.items()}
    return Mapping(folders, tags, types, projects, mapping.daily)


def below(path: str, folder: str) -> str | None:
    """Return the rest of a path that lies in a folder, else None."""
    if not folder:
        return path
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else None


def nearest(table: dict[str, str], path: str) -> str | None:
    """Return the deepest folder of a table that holds the path."""
    return max((f for f in table if below(path, f) is not None), key=len, default=None)


def place(mapping: Mapping, path: str) -> str:
    """Return where the mapping's folders put a file."""
    folder = nearest(mapping.folders, path)
    if folder is None:
        return path
    return f"{mapping.folders[folder]}/{below(path, folder)}".lstrip("/")


def retag(mapping: Mapping, tag: str) -> str:
    """Return a tag's new name. Tags nested under a renamed one follow it."""
    parent = nearest(mapping.tags, f"{tag.lower()}/")
    return mapping.tags[parent] + tag[len(parent) :] if parent else tag


def _folder(name: str) -> str:
    name = name.replace("\\", "/").strip("/")
    return "" if name == "." else name
