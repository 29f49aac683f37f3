"""Where each memory lives in the vault. Names are unique, so links need no folder."""

import os
import re
from functools import lru_cache

from evlog.eventlog.project import name_of
from evlog.projections.memory.model import Memory
from evlog.projections.text.lines import project_note

INDEX = "index.md"
TRASH = ".trash"
REMOVED = ".removed"  # Marks what evlog put in the trash, as against what the user did.
# The only hidden files that the log may write: others, such as Obsidian's plugins, are code.
SETTINGS = tuple(f".obsidian/{name}.json" for name in ("app", "daily-notes", "templates", "types"))
PERIODS = ("daily/", "weekly/", "monthly/")
FOLDERS = ("captures/", "decisions/", "lessons/", "meta/", "projects/", *PERIODS)
# The sections in which a session's or a period's note lists memories.
HEADINGS = {
    "summary": "Sessions",
    "decision": "Decisions",
    "milestone": "Milestones",
    "lesson": "Lessons",
    "error": "Errors",
    "task": "Tasks",
    "preference": "Preferences",
    "context": "Context",
    "observation": "Captures",
}
_SHARED = {"decision": "decisions", "lesson": "lessons", "error": "lessons", "preference": "meta"}
_OWN = {"summary": "sessions", "task": "tasks", "milestone": "milestones", "context": "context"}


@lru_cache(1024)
def project_name(project: str) -> str:
    """Return the name of a project's anchor note."""
    return project_note(name_of(project), project)


def project_path(project: str) -> str:
    """Return the path of a project's anchor note."""
    return f"projects/{project_name(project)}.md"


def path_of(memory: Memory) -> str:
    """Return the note that shows a memory. A turn is shown in its session's note."""
    if memory.path or memory.note.moved_to:
        return memory.path or memory.note.moved_to
    kind = "summary" if memory.is_turn else memory.type
    if kind in _OWN:
        return f"projects/{project_name(memory.project)}/{_OWN[kind]}/{memory.name}.md"
    return f"{_SHARED.get(kind, 'captures')}/{memory.name}.md"


def is_safe(path: str) -> bool:
    """Say whether a path from the log stays inside the vault, and out of its hidden folders."""
    hidden = any(part[:1] in ("", ".") for part in path.replace("\\", "/").split("/"))
    return path in SETTINGS or not (hidden or "\0" in path or os.path.splitdrive(path)[0])


def owner_of(path: str) -> str:
    """Return the view that writes the file at ``path``."""
    period = re.fullmatch(
        r"daily/\d{4}-\d\d-\d\d\.md|weekly/\d{4}-W\d\d\.md|monthly/\d{4}-\d\d\.md", path
    )
    return "rollups" if period else "vault"


def is_page(path: str) -> bool:
    """Say whether this is the path of the index, of a period, or of a project's note."""
    project = re.fullmatch(r"projects/[^/]+-[0-9a-f]{6}\.md", path)
    return path == INDEX or bool(project) or owner_of(path) == "rollups"


def heading_of(memory: Memory) -> str:
    """Return the key in ``HEADINGS`` under which a memory is listed."""
    return memory.type if memory.type in HEADINGS else "observation"


def is_redone(memory: Memory) -> bool:
    """Say whether a memory is a commit that was amended, and so not worth listing twice."""
    return memory.is_commit and memory.status == "superseded"
