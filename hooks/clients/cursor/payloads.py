"""Cursor's hook payloads. Each also has the user's email address, which is never read."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls
from evlog.hooks.clients.common.numbering import SavedNumbering
from evlog.hooks.clients.interface import Hook
from evlog.hooks.worker import wake

_WAKES = {
    "sessionStart": wake.START,
    "stop": wake.REPLY,
    "preCompact": wake.COMPACTION,
    "sessionEnd": wake.END,
}
_TAKES_CONTEXT = ("sessionStart", "beforeSubmitPrompt", "postToolUse")
_FILE_TOOLS = {
    "Write": "edit",
    "Edit": "edit",
    "StrReplace": "edit",
    "Delete": "edit",
    "Read": "read",
}


class Arguments(Struct, frozen=True):
    """The arguments that evlog uses, of any tool."""

    command: str = ""
    cwd: str = ""
    file_path: str = ""
    path: str = ""


class Output(Struct, frozen=True, rename="camel"):
    """A command's result."""

    output: str = ""
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None


class Payload(Struct, frozen=True):
    """The fields of every event that evlog uses."""

    hook_event_name: str = ""
    conversation_id: str = ""
    session_id: str = ""
    generation_id: str = ""
    workspace_roots: list[str] = []
    cwd: str = ""
    transcript_path: str | None = None
    is_background_agent: bool = False
    reason: str = ""
    trigger: str = ""
    prompt: str = ""
    text: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Arguments = Arguments()
    tool_output: Any = None
    error_message: str = ""
    failure_type: str = ""
    is_interrupt: bool = False


def read(value: wire.Object, home: Home) -> Hook | None:
    """Return what a payload reports."""
    payload = wire.convert(value, Payload)
    event = _event_name(payload.hook_event_name[:40])
    root = wire.label(next(iter(payload.workspace_roots), ""))
    root = root[1:] if root[2:3] == ":" else root  # As in /c:/Users.
    session = wire.label(payload.conversation_id or payload.session_id)
    where = Where(session, wire.label(payload.cwd) or root, root)
    happenings = _happenings(
        event, payload, where, SavedNumbering(home, session, payload.generation_id)
    )
    return Hook(
        event,
        where,
        tuple(happenings),
        _WAKES.get(event, ""),
        wire.label(payload.transcript_path or ""),
        scripted=event == "sessionStart" and (payload.is_background_agent or _is_scripted()),
        delivers=event in _TAKES_CONTEXT,
    )


def render(hook: Hook, text: str, notice: str) -> wire.Object:
    """Return the answer. Cursor shows the user a message only with a refusal."""
    if not text:
        return {}
    goes_on = {"continue": True} if hook.event == "beforeSubmitPrompt" else {}
    return {**goes_on, "additional_context": text}


def _event_name(name: str) -> str:
    """Return Cursor's name for an event, also if it comes under that of another client's hook."""
    return "beforeSubmitPrompt" if name == "UserPromptSubmit" else name[:1].lower() + name[1:]


def _happenings(
    event: str, payload: Payload, where: Where, numbering: SavedNumbering
) -> list[Happening]:
    match event:
        case "sessionStart":
            numbering.start()
            return [Happening(events.SessionStarted("startup"), where)]
        case "beforeSubmitPrompt" if payload.prompt.strip():
            return [numbering.prompt(payload.prompt.strip(), where)]
        case "postToolUse" | "postToolUseFailure" if payload.failure_type != "permission_denied":
            made = _calls(payload, event == "postToolUseFailure", where.cwd)
            # An edit's read and write share one id.
            call_id = payload.tool_use_id and f"{payload.tool_use_id} {calls.subject(made)}"
            in_turn = replace(where, turn=numbering.turn)
            return calls.happenings(made, in_turn, payload.tool_name, call_id)
        case "afterAgentResponse" if payload.text.strip():
            return [numbering.reply(payload.text, where)]
        case "preCompact":
            return [Happening(events.CompactionStarted(payload.trigger), where)]
        case "sessionEnd":
            return [Happening(events.SessionEnded(payload.reason), where)]
    return []


def _calls(payload: Payload, failed: bool, cwd: str) -> list[calls.Call]:
    given = payload.tool_input
    if payload.tool_name in _FILE_TOOLS:
        path = given.file_path or given.path
        return calls.on_files(_FILE_TOOLS[payload.tool_name], [path], cwd, failed)
    if payload.tool_name != "Shell":
        return calls.other(failed)
    if payload.is_interrupt or payload.failure_type == "timeout":
        return [ShellRun(given.command, unfinished=True)]
    if failed:
        return [ShellRun(given.command, payload.error_message, failed=True, cwd=given.cwd)]
    value = payload.tool_output
    if isinstance(value, str):
        value = next(iter(wire.objects(value.encode(errors="replace"))), {"output": value})
    result = wire.convert(value, Output)
    output = "\n".join(filter(None, (result.output, result.stdout, result.stderr)))
    return [ShellRun(given.command, output, result.exit_code, cwd=given.cwd)]


def _is_scripted() -> bool:
    from evlog.hooks.clients.common import process

    return process.is_scripted(("cursor-agent", "agent"), ("-p", "--print"))
