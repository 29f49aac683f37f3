"""Gemini CLI's prompts and tool calls, which have the same form in its hooks and its history."""

import os
from typing import Any

from msgspec import Struct

from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls

SUMMARY_OPEN, SUMMARY_CLOSE = "<state_snapshot>", "</state_snapshot>"

_FILE_TOOLS = {"replace": "edit", "write_file": "edit", "read_file": "read"}
_ATTACHED_FILES = "--- Content from referenced files ---"
_UNFINISHED = ("Command was ", "Command moved to background", "Command is running in background")
_LAST_LINES = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")


class Arguments(Struct, frozen=True):
    """The arguments that evlog uses, of any tool."""

    command: str = ""
    dir_path: str = ""
    file_path: str = ""
    absolute_path: str = ""  # What older versions call a file that is read.


def text_of(content: Any) -> str:
    """Return a string, or the text of a part or a list of parts, without the model's thoughts."""
    parts = wire.items([content] if isinstance(content, dict) else content)
    texts = (wire.text(part, "text") for part in parts if not part.get("thought"))
    return wire.text(content) or "".join(texts)


def typed(text: str) -> str:
    """Return a prompt without the context of hooks and the contents of the files that it names."""
    return _without_hook_context(text).partition(_ATTACHED_FILES)[0].strip()


def tool_calls(
    name: str, arguments: Arguments, result: str, failed: bool, cwd: str
) -> list[calls.Call]:
    """Return what a tool did. ``result`` is the text that the model got."""
    if name == "run_shell_command":
        cwd = os.path.join(cwd, arguments.dir_path) if arguments.dir_path else cwd
        return [_shell_run(arguments.command, result, cwd)]
    if name in _FILE_TOOLS:
        path = arguments.file_path or arguments.absolute_path
        return calls.on_files(_FILE_TOOLS[name], [path], cwd, failed)
    return calls.other(failed)


def _without_hook_context(text: str) -> str:
    first, *others = text.split("<hook_context>")
    return first + "".join(part.split("</hook_context>", 1)[-1] for part in others)


def _shell_run(command: str, result: str, cwd: str) -> ShellRun:
    """Read `Output: ...` and the lines after it. `Exit Code` is left out when it is 0."""
    text = _without_hook_context(result).strip()
    text = text.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    before, found, output = text.partition("Output: ")
    if not found or before.startswith(_UNFINISHED):  # Or it was refused.
        return ShellRun(command, unfinished=True, cwd=cwd)
    lines, facts = output.split("\n"), {}
    for label in reversed(_LAST_LINES):
        if len(lines) > 1 and lines[-1].startswith(f"{label}: "):
            facts[label] = lines.pop().partition(": ")[2]
    if lines[-1] == "Error: (none)":
        lines.pop()
    if facts.get("Signal", "0") not in ("0", "(none)"):
        return ShellRun(command, unfinished=True, cwd=cwd)
    code = facts.get("Exit Code", "0" if facts else "")[:10]
    status = int(code) if code.removeprefix("-").isdecimal() else None
    output = "" if lines == ["(empty)"] else "\n".join(lines)
    return ShellRun(command, output, status, cwd=cwd)
