"""OpenCode's prompts, tool calls and replies, with the same ids from the plugin and the history."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from evlog.eventlog.errors import EvlogError
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls, prompts
from evlog.hooks.clients.interface import Client, holds

GOAL = "A goal is now active for this session."

_OBJECTIVE = r"(?s)<untrusted_objective>\n(.*?)\n</untrusted_objective>"
_FILE_TOOLS = {"edit": "edit", "multiedit": "edit", "write": "edit", "read": "read"}
_SKILL_END = r"(?m)^Base directory for this skill: (.*)\nRelative paths in this skill.*"
# Plugins send messages of their own, and put orders for a mode before the user's.
_OF_PLUGINS = (
    r"(?s)\[(?:SYSTEM|BACKGROUND TASK|ALL BACKGROUND TASKS) |.*<!-- OMO_INTERNAL_INITIATOR"
)
_MODES = r"(?s)\A(?:(?:\[[a-z]+-mode\]|<[a-z]+-mode>)\n.*?\n---\n\s*)+"
_COMMANDS = {
    "Create or update `AGENTS.md` for this repository.": "/init",
    "Please analyze this codebase and create an AGENTS.md": "/init",
    "You are a code reviewer. Your job is to review code changes": "/review",
}


class Arguments(Struct, frozen=True, rename="camel"):
    """The arguments that evlog uses, of any tool of either version."""

    command: str = ""
    workdir: str = ""
    file_path: str = ""
    path: str = ""
    patch_text: str = ""
    todos: Any = None
    questions: Any = None


class ToolCall(Struct, frozen=True):
    """A finished tool call."""

    name: str = ""
    id: str = ""
    input: Arguments = Arguments()
    output: str = ""
    exit: int | None = None
    error: str = ""
    answers: list[Any] = []


def is_quoted(prompt: str) -> bool:
    """Say whether `opencode run` has put quotes round a prompt, as it does if that has spaces."""
    text = prompt.strip()
    inside = text[1:-1].replace('\\"', "")
    return len(text) > 2 and text[0] == text[-1] == '"' and " " in inside and '"' not in inside


def prompt(client: Client, text: str, where: Where) -> Happening:
    """Return the prompt that begins ``where.turn``, without files, skills and templates."""
    text = re.sub(_MODES, "", prompts.without_added(text, "file"))
    if text.startswith(GOAL) and (goal := re.search(_OBJECTIVE, text)):
        text = goal[1].replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    elif skill := re.search(_SKILL_END, text):
        text = f"/{os.path.basename(skill[1].rstrip('/'))} {text[skill.end() :].strip()}"
    elif not text.startswith("/"):
        text = next((name for start, name in _COMMANDS.items() if text.startswith(start)), text)
        text = prompts.unexpanded(text, _templates(client, where.cwd))
    if is_quoted(text):
        text = text[1:-1].replace('\\"', '"')
    return Happening(
        prompts.message("" if re.match(_OF_PLUGINS, text) else text), where, key=where.turn
    )


def _templates(client: Client, cwd: str) -> Iterator[tuple[str, str]]:
    above = prompts.upwards(cwd)
    for top in (*above, *(os.path.join(each, ".opencode") for each in above), client.own_folder()):
        if top not in above:
            yield from prompts.templates(
                os.path.join(top, "command"), os.path.join(top, "commands")
            )
        for name in ("opencode.json", "opencode.jsonc"):
            yield from _templates_in_settings(os.path.join(top, name))


def _templates_in_settings(path: str) -> Iterator[tuple[str, str]]:
    with suppress(EvlogError, OSError, ValueError):  # OpenCode cannot use that file either.
        if holds(path, '"template"'):
            from evlog.hooks.clients.json_file import JsonFile

            for name, command in JsonFile(path).table("command").items():
                yield name, wire.text(command, "template")


def tool(call: ToolCall, where: Where) -> list[Happening]:
    """Return the happenings of a finished call."""
    made = tool_calls(call, where.cwd)
    # The id is the model's, and some models use the same one again.
    call_id = f"{where.subagent or where.session} {call.id} {calls.subject(made)}"
    made += calls.correction(call.error)
    return calls.happenings(made, where, call.name, call_id, call.output)


def tool_calls(call: ToolCall, cwd: str) -> list[calls.Call]:
    """Return what a tool did."""
    given, failed = call.input, bool(call.error)
    if call.name in ("bash", "shell"):
        cwd = os.path.join(cwd, given.workdir) if given.workdir else cwd
        output = "" if call.output == "(no output)" else calls.with_saved_end(call.output)
        unfinished = call.exit is None  # It was refused, interrupted or left in the background.
        return [ShellRun(given.command, output, call.exit, unfinished=unfinished, cwd=cwd)]
    if call.name in _FILE_TOOLS:
        return calls.on_files(_FILE_TOOLS[call.name], [given.file_path or given.path], cwd, failed)
    if given.patch_text:
        return calls.on_files("edit", calls.patched_files(given.patch_text), cwd, failed)
    made = calls.other(failed)
    if call.name == "todowrite" and not failed:
        made.append(calls.tasks(wire.items(given.todos), "content"))
    elif call.name == "question":
        questions = (wire.text(each, "question") for each in wire.items(given.questions))
        made += calls.answers(zip(questions, call.answers, strict=False))
    return made
