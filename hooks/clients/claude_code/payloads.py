"""What Claude Code sends to a hook, and what it accepts in answer."""

import os
from typing import Any

from msgspec import Struct

from evlog.eventlog import events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import prompts
from evlog.hooks.clients.interface import Hook
from evlog.hooks.worker import wake

_WAKES = {
    "SessionStart": wake.START,
    "Stop": wake.REPLY,
    "PreCompact": wake.COMPACTION,
    "PostCompact": wake.REPLY,
    "SessionEnd": wake.END,
}


class _Payload(Struct, frozen=True):
    """The fields that are read, of all events."""

    hook_event_name: str = ""
    session_id: str = ""
    prompt_id: str = ""
    agent_id: str = ""
    agent_type: str = ""
    cwd: str = ""
    transcript_path: str = ""
    source: str = ""
    reason: str = ""
    trigger: str = ""
    prompt: str = ""
    last_assistant_message: str = ""
    compact_summary: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_response: Any = None
    error: str = ""
    is_interrupt: bool | str = False


def read(data: wire.Object, launch: str) -> Hook | None:
    """Return what the payload reports, or None for an event that is not kept."""
    payload = wire.convert(data, _Payload)
    where = Where(
        session=wire.label(payload.session_id),
        cwd=wire.label(payload.cwd) or launch or os.getcwd(),
        launch=launch,
        turn=wire.label(payload.prompt_id),
        subagent=wire.label(payload.agent_id),
    )
    happening = _happening(payload, where)
    if happening is None or prompts.is_observer(where.cwd, payload.prompt):
        return None
    return Hook(
        payload.hook_event_name,
        where,
        (happening,),
        wake=_WAKES.get(payload.hook_event_name, ""),
        transcript=wire.label(payload.transcript_path),
        scripted=os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"),
    )


def _happening(payload: _Payload, where: Where) -> Happening | None:
    name = payload.hook_event_name
    event: events.Event
    match name:
        case "PostToolUse" | "PostToolUseFailure":
            return _tool_call(payload, where)
        case "UserPromptSubmit":
            return prompts.prompt(where, payload.prompt)
        case "Stop":
            return Happening(events.ReplyGiven(payload.last_assistant_message.strip()), where)
        case "PostCompact":
            return prompts.compaction(where, payload.compact_summary)
        case "SessionStart":
            event = events.SessionStarted(payload.source)
        case "SessionEnd":
            event = events.SessionEnded(payload.reason)
        case "PreCompact":
            event = events.CompactionStarted(payload.trigger)
        case "SubagentStart":
            event = events.SubagentStarted(payload.agent_type)
        case "SubagentStop":
            # Compaction runs as a subagent without a type, and its summary has its own event.
            report = payload.last_assistant_message if payload.agent_type else ""
            event = events.SubagentStopped(payload.agent_type, report)
        case _:
            return None
    key = f"{name} {where.subagent} {where.turn}" if where.subagent else ""
    return Happening(event, where, key=key)


def _tool_call(payload: _Payload, where: Where) -> Happening:
    from evlog.hooks.clients.claude_code import tools

    error = payload.error if payload.hook_event_name == "PostToolUseFailure" else None
    arguments, response = _decoded(payload.tool_input), _decoded(payload.tool_response)
    if payload.is_interrupt in (True, "true"):
        response = {"interrupted": True}
    return tools.call(where, payload.tool_use_id, payload.tool_name, arguments, response, error)


def _decoded(value: Any) -> Any:
    """A hook of type `mcp_tool` gets every field as text, and objects as JSON."""
    if isinstance(value, str) and value.startswith("{"):
        return next(iter(wire.objects(value.encode(errors="replace"))), value)
    return value


def render(hook: Hook, text: str, notice: str) -> str:
    """Return the hook's output."""
    output: wire.Object = {}
    if notice:
        output["systemMessage"] = notice
    if text:
        output["hookSpecificOutput"] = {"hookEventName": hook.event, "additionalContext": text}
    if not output:
        return ""
    import json

    return json.dumps(output)
