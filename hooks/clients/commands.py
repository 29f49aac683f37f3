"""The commands by which a client starts evlog. Installed ones keep working in every release."""

import os
import re
import shlex
import sys
from typing import Any

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.record import FIRST_CLIENT
from evlog.hooks.clients.interface import MARKER

SERVER = "evlog"  # The MCP server's name.
HOOK_TOOL = "on_hook"  # Its unlisted tool, which takes a hook's payload.
# These run without a question.
ALLOWED_TOOLS = ("remember", "recall", "done", "status", "lint", "handoff", "guard")
TIMEOUT = 5  # Seconds that a client is told to wait for a hook.


def hook_arguments(home: Home, client: str = FIRST_CLIENT, guard: bool = False) -> list[str]:
    """Return the hook's program and its arguments. ``guard`` marks the hook before a tool call."""
    code = f"from {MARKER} import main; main()"
    options = _hook_options(home, client, guard)
    return [sys.executable.replace(os.sep, "/"), "-EP", "-c", code, *options]


def hook_line(home: Home, client: str = FIRST_CLIENT, guard: bool = False) -> str:
    """Return a shell line that exits 0 and prints no error, even once evlog is deleted.

    Before a tool call, Python is started only while a guard is in force. The payload is read all
    the same, or the client would report a broken pipe. The line is also valid in fish.
    """
    line = f"{shlex.join(hook_arguments(home, client, guard))} 2>/dev/null"
    if guard:
        in_force = f'test -n "$EVLOG_HOME" || test -e {shlex.quote(home.state("guards"))}'
        line = f"{in_force} && {line} || cat >/dev/null"
    return f"{line} || true"


def powershell_line(home: Home, client: str, guard: bool = False) -> str:
    """Return a line for PowerShell that exits 0, even once evlog is deleted."""
    quoted = (
        re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", w) for w in hook_arguments(home, client, guard)
    )
    words = " ".join(f"'{word}'" for word in quoted)
    return f"try {{ & {words} }} catch {{}}; exit 0"


def plain_line(home: Home, client: str, guard: bool = False) -> str:
    """Return a line for a client that may use cmd.exe or PowerShell, which quote differently."""
    words = [sys.executable, "-EP", "-m", MARKER, *_hook_options(home, client, guard)]
    for word in words:
        if not re.fullmatch(r"[\w.:=~+/\\-]+", word):
            raise EvlogError(
                f"{word.removeprefix('--home=')} needs quotes, which no hook line of {client} can "
                "have on Windows",
                "install evlog, and keep its store, in folders whose paths have no spaces or signs",
            )
    return " ".join(words)


def server_arguments(home: Home) -> list[str]:
    """Return the MCP server's program and its arguments."""
    return [sys.executable, "-EP", "-m", "evlog.cli.main", "mcp", *_home_flag(home)]


def is_hook_line(command: Any) -> bool:
    """Say whether a command was written by `init`, of this or any other installation."""
    return f"from {MARKER} import" in str(command) or f"-EP -m {MARKER}" in str(command)


def is_server(entry: Any) -> bool:
    """Say whether a server called evlog is this program, and not another of the same name."""
    if not isinstance(entry, dict):
        return False
    words = entry.get("args") or entry.get("command")
    return isinstance(words, list) and "mcp" in words and "evlog" in str(entry)


def _hook_options(home: Home, client: str, guard: bool) -> list[str]:
    named = [] if client == FIRST_CLIENT else [f"--client={client}"]
    return [*_home_flag(home), *named, *(["--guard"] if guard else [])]


def _home_flag(home: Home) -> list[str]:
    """Sessions may start without the EVLOG_HOME that `init` saw. Where they have one, it wins."""
    usual = os.path.abspath(os.path.expanduser("~/.evlog"))
    return [f"--home={home.path}"] if home.path != usual else []
