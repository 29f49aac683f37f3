"""A tool call, and what is kept of its result."""

from typing import ClassVar

from evlog.eventlog.events.base import Event, Id


class ToolUsed(Event, frozen=True):
    """A tool ran. ``output`` holds only the telling lines of a failure or a commit."""

    TAG = "tool.used"
    LIMITS: ClassVar = {"output": 800}
    tool: str = ""  # The client's own name for it.
    turn: Id = ""
    subagent: str = ""
    command: str = ""
    path: str = ""
    failed: bool = False
    unfinished: bool = False
    output: str = ""
    kind: str = ""  # shell, edit, read or other. Empty in records from before this field.
