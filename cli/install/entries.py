"""The hook and server entries that evlog adds to the client's files. These forms are permanent."""

import os
import shlex
import sys
from typing import Any

from evlog.eventlog.home import Home
from evlog.hooks.entry import MARKER

SERVER = "evlog"
HOOK_TOOL = "on_hook"
EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop"),
    *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "SessionEnd"),
)
TIMEOUT = 5

# The events that the resident server can take, each with the fields that it needs.
_COMMON = ("hook_event_name", "session_id", "prompt_id", "agent_id", "cwd")
_TOOL = (*_COMMON, "tool_name", "tool_use_id", "tool_input")
RESIDENT = {
    "UserPromptSubmit": (*_COMMON, "prompt"),
    "PostToolUse": (*_TOOL, "tool_response"),
    "PostToolUseFailure": (*_TOOL, "error", "is_interrupt"),
}


def _home_flag(home: Home) -> list[str]:
    """Sessions may start without the EVLOG_HOME that `init` saw. Where they have one, it wins."""
    usual = os.path.abspath(os.path.expanduser("~/.evlog"))
    return [f"--home={home.path}"] if home.path != usual else []


def hook_command(home: Home) -> str:
    """Return a shell line that exits 0 and prints no error, even once evlog is deleted."""
    code = f"from {MARKER} import main; main()"
    words = [sys.executable.replace(os.sep, "/"), "-EP", "-c", code, *_home_flag(home)]
    return f"{shlex.join(words)} 2>/dev/null || true"


def hook(home: Home, event: str, resident: bool) -> dict[str, Any]:
    """Return the hook for one event."""
    if resident and event in RESIDENT:
        fields = {name: f"${{{name}}}" for name in RESIDENT[event]}
        call = {"server": SERVER, "tool": HOOK_TOOL, "input": fields}
        return {"type": "mcp_tool", **call, "timeout": TIMEOUT}
    return {"type": "command", "command": hook_command(home), "timeout": TIMEOUT}


def server(home: Home) -> dict[str, Any]:
    """Return the MCP server's entry."""
    arguments = ["-EP", "-m", "evlog.cli.main", "mcp", *_home_flag(home)]
    return {"type": "stdio", "command": sys.executable, "args": arguments}


def is_our_hook(entry: Any) -> bool:
    """Say whether a hook was written by `init`, of this or any other installation."""
    return isinstance(entry, dict) and (
        f"from {MARKER} import" in str(entry.get("command"))
        or (entry.get("server"), entry.get("tool")) == (SERVER, HOOK_TOOL)
    )


def is_our_server(entry: Any) -> bool:
    """Say whether a server called evlog is this program, and not a stranger of the same name."""
    return isinstance(entry, dict) and "mcp" in (entry.get("args") or ()) and "evlog" in str(entry)
