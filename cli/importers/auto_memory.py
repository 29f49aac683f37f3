"""Claude Code's own memory: a Markdown file for each fact, in ``projects/<slug>/memory/``.

A file that has changed since the last import becomes a new memory, which supersedes the old one.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers import driver, folders
from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.events import MemoryAdded
from evlog.eventlog.project import locate
from evlog.eventlog.record import Record
from evlog.projections.memory import queries
from evlog.projections.text import markdown

SOURCE = "auto-memory"
MAX_FILE = 16_000_000  # Bytes.
_INDEX = "MEMORY.md"
_POINTER = re.compile(r"[-*] +\[[^\]]*\]\([^):]*\.md\)")
_TYPES = {"feedback": "preference", "user": "context", "project": "context", "reference": "context"}


def find(path: str) -> list[str]:
    """Return the memory folders in a config folder, its ``projects``, or one project's folder."""
    path = os.path.abspath(path or folders.projects())
    if not os.path.isdir(path):
        raise EvlogError(f"there is no folder {path}; give one that holds Claude Code's memory")
    if os.path.basename(path) == "memory" or os.path.isfile(os.path.join(path, _INDEX)):
        return [path]
    parents = [path]
    for top in (path, os.path.join(path, "projects")):
        parents += [os.path.join(top, name) for name in disk.names(top)]
    return list(filter(os.path.isdir, (os.path.join(parent, "memory") for parent in parents)))


def records(space: Workspace, path: str, project: str = "") -> Iterator[Record]:
    """Yield a record for each fact, in ``project``, or else the one that its folder is for."""
    resolve = driver.resolver(space)
    for folder in find(path):
        parent = os.path.dirname(folder)
        name = os.path.basename(parent)
        if cwd := folders.origin(parent):
            key = resolve(project or locate(cwd).project)
        else:  # A slug that leads nowhere is its own project; any other folder is a loose copy.
            key = resolve(project or (name if re.match(r"-|[A-Za-z]--", name) else ""))
        earlier = defaultdict(list)
        with space.graph() as db:
            for memory in queries.select(db, "project = ? AND stream LIKE 'm:%'", key):
                if memory.source == SOURCE:
                    earlier[memory.ref].append(memory.id)
        for file in _files(folder):
            ref = os.path.relpath(file, folder).replace(os.sep, "/")
            for order, (part, kind, text) in enumerate(_facts(file)):
                event = MemoryAdded(
                    text=text,
                    type=_TYPES.get(kind, "context"),
                    source=SOURCE,
                    tags=(kind,) if kind else (),
                    ref=ref + part,
                    order=order,
                    supersedes=tuple(sorted(earlier[ref + part])),
                )
                yield space.recorder.record(
                    event,
                    project=key,
                    trust="agent",
                    key=f"{SOURCE} {name} {ref} {text}",
                    time=os.stat(file).st_mtime_ns // 1000,
                )


def _files(folder: str) -> list[str]:
    paths = (os.path.join(top, name) for top, _, names in os.walk(folder) for name in names)
    return sorted(path for path in paths if path.endswith(".md") and os.path.isfile(path))


def _facts(file: str) -> Iterator[tuple[str, str, str]]:
    """Yield each fact's place in the file, Claude Code's type for it, and its text."""
    if os.path.getsize(file) > MAX_FILE:
        raise EvlogError(f"{file} is larger than {MAX_FILE:,} bytes; split it or move it away")
    properties, body = markdown.read_properties(
        encoding.decode(disk.read(file) or b"", file).lstrip()
    )
    if os.path.basename(file) == _INDEX:  # Mostly pointers, but older clients kept facts here.
        body = "\n".join(line for line in body.split("\n") if not _POINTER.match(line.strip()))
        for section in re.split(r"(?m)^(?=## )", body):
            lines = section.strip().split("\n")
            if any(line.strip() and not line.startswith("#") for line in lines):
                yield f"#{lines[0][3:]}" if lines[0].startswith("## ") else "", "", section.strip()
        return
    metadata = properties.get("metadata")
    kind = (metadata.get("type") if isinstance(metadata, dict) else "") or properties.get("type")
    description = str(properties.get("description", "")).strip()
    text = body if description in body else f"{description}\n\n{body.strip()}"
    if text.strip():
        yield "", kind if isinstance(kind, str) else "", text.strip()
