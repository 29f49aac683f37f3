"""The commands by which a client starts evlog. Installed ones keep working in every release."""

import os
import shlex
import sys
from typing import Any

from evlog.eventlog.home import Home
from evlog.hooks.clients import DEFAULT

SERVER = "evlog"  # The MCP server's name.
HOOK_TOOL = "on_hook"  # Its unlisted tool, which takes a hook's payload.
ALLOWED_TOOLS = ("remember", "recall", "done", "status", "lint")  # These run without a question.
MARKER = "evlog.hooks.entry"  # In every installed hook command.
TIMEOUT = 5  # Seconds that a client is told to wait for a hook.


def hook_arguments(home: Home, client: str = DEFAULT) -> list[str]:
    """Return the hook's program and its arguments."""
    code = f"from {MARKER} import main; main()"
    named = [] if client == DEFAULT else [f"--client={client}"]
    return [sys.executable.replace(os.sep, "/"), "-EP", "-c", code, *_home_flag(home), *named]


def hook_line(home: Home, client: str = DEFAULT) -> str:
    """Return a shell line that exits 0 and prints no error, even once evlog is deleted."""
    return f"{shlex.join(hook_arguments(home, client))} 2>/dev/null || true"


def server_arguments(home: Home) -> list[str]:
    """Return the MCP server's program and its arguments."""
    return [sys.executable, "-EP", "-m", "evlog.cli.main", "mcp", *_home_flag(home)]


def is_hook_line(command: Any) -> bool:
    """Say whether a command was written by `init`, of this or any other installation."""
    return f"from {MARKER} import" in str(command)


def is_server(entry: Any) -> bool:
    """Say whether a server called evlog is this program, and not another of the same name."""
    if not isinstance(entry, dict):
        return False
    words = entry.get("args") or entry.get("command")
    return isinstance(words, list) and "mcp" in words and "evlog" in str(entry)


def _home_flag(home: Home) -> list[str]:
    """Sessions may start without the EVLOG_HOME that `init` saw. Where they have one, it wins."""
    usual = os.path.abspath(os.path.expanduser("~/.evlog"))
    return [f"--home={home.path}"] if home.path != usual else []
