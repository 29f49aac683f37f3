"""Claude Code's auto memory: a folder with a Markdown file for each fact, and an index."""

import os
import re

from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import Place, locate
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import folders, paths
from evlog.hooks.clients.claude_code.instructions import INDEX, memory_folder
from evlog.hooks.clients.interface import Client
from evlog.hooks.clients.notes import ClientNote, NotesFolder
from evlog.projections.text import markdown

MAX_FILE = 16_000_000  # Bytes.
_POINTER = re.compile(r"[-*] +\[[^\]]*\]\([^):]*\.md\)")


class AutoMemory(NotesFolder, frozen=True):
    """One project's folder."""

    def files(self) -> list[str]:
        return sorted(p for p in disk.files(self.path) if p.endswith(".md") and os.path.isfile(p))

    def read(self, file: str) -> list[ClientNote]:
        if os.path.getsize(file) > MAX_FILE:
            raise EvlogError(f"{file} is larger than {MAX_FILE:,} bytes; split it or move it away")
        ref = os.path.relpath(file, self.path).replace(os.sep, "/")
        source = encoding.decode(disk.read(file) or b"", file).lstrip()
        properties, body = markdown.read_properties(source)
        if os.path.basename(file) == INDEX:
            return _index_notes(ref, body)
        kind = wire.text(properties, "metadata", "type") or wire.text(properties, "type")
        description = str(properties.get("description", "")).strip()
        text = (body if description in body else f"{description}\n\n{body.strip()}").strip()
        tags = (kind,) if kind else ()
        note = ClientNote(ref, text, "preference" if kind == "feedback" else "context", tags)
        return [note] if text else []


def of_project(client: Client, place: Place) -> NotesFolder | None:
    """Return the folder that the client uses in a project, if it exists."""
    path = memory_folder(client, place)
    return AutoMemory(path, _name(path), place.root) if os.path.isdir(path) else None


def find(client: Client, path: str) -> list[NotesFolder]:
    """Return the folders in a config folder, in its ``projects``, or in one project's folder.

    Without a path, those that a setting has put elsewhere are included.
    """
    elsewhere = [] if path else _set_elsewhere(client)
    path = os.path.abspath(os.path.expanduser(path or paths.projects()))
    if os.path.basename(path) == "memory" or os.path.isfile(os.path.join(path, INDEX)):
        return [_described(path)]
    parents = [path]
    for top in (path, os.path.join(path, "projects")):
        parents += [os.path.join(top, name) for name in disk.names(top)]
    usual = filter(os.path.isdir, (os.path.join(parent, "memory") for parent in parents))
    return [*map(_described, usual), *elsewhere]


def _set_elsewhere(client: Client) -> list[NotesFolder]:
    """A folder that several projects share goes to the first, which is the present one."""
    found: dict[str, NotesFolder] = {}
    for cwd in (os.getcwd(), *folders.worked_in()):
        folder = of_project(client, locate(cwd))
        if folder and not folder.path.startswith(paths.projects() + os.sep):
            found.setdefault(folder.path, folder)
    return list(found.values())


def _described(path: str) -> NotesFolder:
    """A slug that leads to no folder names a project of its own. Anything else is a loose copy."""
    name = _name(path)
    project = name if re.match(r"-|[A-Za-z]--", name) else ""
    return AutoMemory(path, name, folders.origin(os.path.dirname(path)), project)


def _name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _index_notes(ref: str, body: str) -> list[ClientNote]:
    """The index is mostly pointers to the other files, but older clients kept facts in it."""
    body = "\n".join(line for line in body.split("\n") if not _POINTER.match(line.strip()))
    notes = []
    for section in map(str.strip, re.split(r"(?m)^(?=## )", body)):
        lines = section.split("\n")
        if any(line.strip() and not line.startswith("#") for line in lines):
            heading = f"#{lines[0][3:]}" if lines[0].startswith("## ") else ""
            notes.append(ClientNote(ref + heading, section))
    return notes
