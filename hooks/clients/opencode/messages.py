"""OpenCode's prompts, tool calls and replies, with the same ids from the plugin and the history."""

import os

from msgspec import Struct

from evlog.eventlog import events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients.common import calls

_FILE_TOOLS = {"edit": "edit", "multiedit": "edit", "write": "edit", "read": "read"}


class Arguments(Struct, frozen=True, rename="camel"):
    """The arguments that evlog uses, of any tool of either version."""

    command: str = ""
    workdir: str = ""
    file_path: str = ""
    path: str = ""
    patch_text: str = ""


class ToolCall(Struct, frozen=True):
    """A finished tool call."""

    name: str = ""
    id: str = ""
    input: Arguments = Arguments()
    output: str = ""
    exit: int | None = None
    error: str = ""


def is_quoted(prompt: str) -> bool:
    """Say whether `opencode run` has put quotes round a prompt, as it does if that has spaces."""
    text = prompt.strip()
    inside = text[1:-1].replace('\\"', "")
    return len(text) > 2 and text[0] == text[-1] == '"' and " " in inside and '"' not in inside


def prompt(text: str, where: Where) -> list[Happening]:
    """Return the prompt that begins ``where.turn``, unless it has no text."""
    text = text.strip()
    if is_quoted(text):
        text = text[1:-1].replace('\\"', '"')
    return [Happening(events.PromptSubmitted(text), where, key=where.turn)] if text else []


def reply(text: str, message: str, where: Where) -> list[Happening]:
    """Return a turn's last message, unless it has no text."""
    text = text.strip()
    return [Happening(events.ReplyGiven(text), where, key=message)] if text else []


def tool(call: ToolCall, where: Where) -> list[Happening]:
    """Return what a tool did."""
    given, failed = call.input, bool(call.error)
    made: list[calls.Call]
    if call.name in ("bash", "shell"):
        cwd = os.path.join(where.cwd, given.workdir) if given.workdir else where.cwd
        output = "" if call.output == "(no output)" else call.output
        unfinished = call.exit is None  # It was refused, interrupted or left in the background.
        made = [ShellRun(given.command, output, call.exit, unfinished=unfinished, cwd=cwd)]
    elif call.name in _FILE_TOOLS:
        path = given.file_path or given.path
        made = calls.on_files(_FILE_TOOLS[call.name], [path], where.cwd, failed)
    elif given.patch_text:
        made = calls.on_files("edit", calls.patched_files(given.patch_text), where.cwd, failed)
    else:
        made = calls.other(failed)
    # The id is the model's, and some models use the same one again.
    call_id = f"{where.subagent or where.session} {call.id} {calls.subject(made)}"
    return calls.happenings(made, where, call.name, call_id)
