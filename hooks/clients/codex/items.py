"""The items of a Codex session, which both its hooks and its history's reader look at."""

from typing import Any

from msgspec import Struct

from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls

# The names by which hooks know these tools, whatever the model called.
SHELL, PATCH = "Bash", "apply_patch"

_EDITOR_REQUEST = "## My request for Codex:"
_NOT_TYPED = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<skill>"),
    *("<turn_aborted>", "<user_shell_command>", "<subagent_notification>", "<hook_prompt"),
    "<user_action>",
)


class Item(Struct, frozen=True):
    """A finished message, command or change of files."""

    type: str = ""
    id: str = ""
    content: Any = None
    phase: str = ""
    command: Any = None
    cwd: str = ""
    parsed_cmd: Any = None  # What Codex takes each part of the command to do.
    status: str = ""
    aggregated_output: str = ""
    exit_code: int | None = None
    changes: dict[str, Any] = {}


def typed(text: str) -> str:
    """Return what the user typed of a message: not what Codex or an editor put there."""
    if text.lstrip().startswith(_NOT_TYPED):
        return ""
    if text.startswith("# ") and _EDITOR_REQUEST in text:
        text = text.partition(_EDITOR_REQUEST)[2]
    return text.strip()


def command_line(command: Any) -> str:
    """Return the script that a shell was given, or else the words of the command."""
    if not isinstance(command, list):
        return wire.text(command)
    words = [wire.text(word) for word in command]
    if len(words) >= 3 and words[-2] in ("-c", "-lc", "-Command", "/c"):
        return words[-1]
    return " ".join(words)


def command_calls(item: Item, cwd: str) -> list[calls.Call]:
    """Return a command's run, then a read of each file that it showed. Codex has no read tool."""
    cwd = _folder(item.cwd) or cwd
    failed = item.status == "failed"
    unfinished = item.exit_code is None and not failed
    line = command_line(item.command)
    run = ShellRun(line, item.aggregated_output, item.exit_code, failed, unfinished, cwd)
    parts = wire.items(item.parsed_cmd)
    read = [wire.text(part, "path") for part in parts if part.get("type") == "read"]
    if item.exit_code == 0 and any(read):
        return [run, *calls.on_files("read", read, cwd)]
    return [run]


def _folder(cwd: str) -> str:
    if not cwd.startswith("file://"):
        return cwd
    path = cwd.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    return path[1:] if path[2:3] == ":" else path  # As in /C:/Users.
