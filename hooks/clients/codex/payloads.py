"""Codex's hook payloads. A command's exit status is not in them, so it is read from the history."""

import os
import time
from typing import Any

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.codex import items
from evlog.hooks.clients.common import calls, tail
from evlog.hooks.clients.common.output import render as render
from evlog.hooks.clients.interface import Hook
from evlog.hooks.worker import wake

_WAKES = {
    "SessionStart": wake.START,
    "Stop": wake.REPLY,
    "PreCompact": wake.COMPACTION,
    "PostCompact": wake.REPLY,
    "SessionEnd": wake.END,
}
_HISTORY_WAITS = (0.0, 0.01, 0.04)  # Seconds. Codex writes its history in the background.
_HEADER_BYTES = 1 << 20


class Payload(Struct, frozen=True):
    """The fields of every event that evlog uses."""

    hook_event_name: str = ""
    session_id: str = ""
    turn_id: str = ""
    cwd: str = ""
    transcript_path: str | None = None
    agent_id: str = ""
    agent_type: str = ""
    source: str = ""
    reason: str = ""
    trigger: str = ""
    prompt: str = ""
    last_assistant_message: str | None = None
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_response: Any = None


def read(value: wire.Object, home: Home) -> Hook | None:
    """Return what a payload reports."""
    payload = wire.convert(value, Payload)
    event, history = payload.hook_event_name[:40], wire.label(payload.transcript_path or "")
    where = Where(
        session=wire.label(payload.session_id),
        cwd=wire.label(payload.cwd),
        turn=wire.label(payload.turn_id),
        subagent=wire.label(payload.agent_id),
    )
    if event == "PostToolUse":
        made = _calls(payload, where.cwd, history)
        happenings = calls.happenings(made, where, payload.tool_name, payload.tool_use_id)
    elif what := _event(payload):
        happenings = [Happening(what, where)]
    else:
        happenings = []
    if not happenings and event not in _WAKES:
        return None
    scripted = event == "SessionStart" and _is_scripted(history)
    return Hook(event, where, tuple(happenings), _WAKES.get(event, ""), history, scripted)


def _event(payload: Payload) -> events.Event | None:
    said = (payload.last_assistant_message or "").strip()
    match payload.hook_event_name:
        case "SessionStart":
            return events.SessionStarted(payload.source)
        case "UserPromptSubmit" if not payload.agent_id and items.typed(payload.prompt):
            return events.PromptSubmitted(items.typed(payload.prompt))
        case "Stop" if said:
            return events.ReplyGiven(said)
        case "SubagentStart":
            return events.SubagentStarted(payload.agent_type)
        case "SubagentStop":
            return events.SubagentStopped(payload.agent_type, said)
        case "PreCompact":
            return events.CompactionStarted(payload.trigger)
        case "SessionEnd":
            return events.SessionEnded(payload.reason)
    return None


def _calls(payload: Payload, cwd: str, history: str) -> list[calls.Call]:
    command = wire.text(payload.tool_input, "command")
    if payload.tool_name == items.PATCH:  # A patch that fails has no hook.
        return calls.on_files("edit", calls.patched_files(command), cwd)
    if payload.tool_name != items.SHELL:
        return calls.other(wire.field(payload.tool_response, "isError") is True)
    if item := _finished_command(history, payload.tool_use_id):
        return items.command_calls(item, cwd)
    return [ShellRun(command, wire.text(payload.tool_response))]


def _finished_command(history: str, call_id: str) -> items.Item | None:
    """Return the history's entry for a command, which also has all of a slow one's output."""
    if not call_id or not os.path.isfile(history):
        return None
    for wait in _HISTORY_WAITS:
        time.sleep(wait)
        for line in tail.newest_first(history, call_id.encode(errors="replace")):
            item = wire.convert(wire.field(line, "payload", "item"), items.Item)
            if item.type == "CommandExecution" and item.id == call_id:
                return item
    return None


def _is_scripted(history: str) -> bool:
    """Say whether this is `codex exec`, the only kind of session that may keep no history."""
    if not os.path.isfile(history):
        return not history
    try:
        with open(history, "rb") as file:
            header = wire.objects(file.readline(_HEADER_BYTES))
    except OSError:
        return False
    return any(wire.field(line, "payload", "source") == "exec" for line in header)
