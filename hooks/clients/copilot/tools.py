"""Copilot CLI's tool calls. Its history has the tools' own names, and its hooks have others."""

from typing import Any

from msgspec import Struct

from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls

_SHELLS = ("bash", "powershell")
_EDITORS = ("edit", "create", "write", "str_replace", "str_replace_editor", "apply_patch")
_READERS = ("view", "read")


class Arguments(Struct, frozen=True):
    """The arguments that evlog uses, of any tool."""

    command: str = ""
    path: str = ""
    input: str = ""  # A patch.


def tool_calls(name: str, given: Any, result: str, failed: bool, cwd: str) -> list[calls.Call]:
    """Return what a tool did. ``result`` is the text that the model got."""
    name, arguments = name.lower(), wire.convert(given, Arguments)
    if name in _SHELLS and arguments.command:
        return [shell_run(arguments.command, result)]
    if name in _READERS or (name in _EDITORS and arguments.command == "view"):
        return calls.on_files("read", [arguments.path], cwd, failed)
    if name in _EDITORS:
        paths = calls.patched_files(wire.text(given) or arguments.input) or [arguments.path]
        return calls.on_files("edit", paths, cwd, failed)
    return calls.other(failed)


def shell_run(command: str, result: str) -> ShellRun:
    """Read the output and the `<... exit code N>` after it. Without that it has not ended."""
    lines = result.split("\n")
    for index in reversed(range(len(lines))):
        head, found, code = lines[index].rstrip().rpartition(" with exit code ")
        number = code.removesuffix(">")[:10]
        if found and "<" in head and code.endswith(">") and number.removeprefix("-").isdecimal():
            output = "\n".join([*lines[:index], head.rpartition("<")[0]])
            return ShellRun(command, output, int(number))
    return ShellRun(command, unfinished=True)
