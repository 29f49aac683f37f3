"""Copilot CLI's hook payloads. The reply is not in them, so it is read from the history.

No event follows a compaction, so the next prompt reports a start, and gets the briefing.
"""

import os
from typing import Any

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import tail
from evlog.hooks.clients.common.numbering import SavedNumbering
from evlog.hooks.clients.copilot import CLIENT, tools
from evlog.hooks.clients.interface import Hook, Live
from evlog.hooks.worker import wake

_WAKES = {
    "SessionStart": wake.START,
    "Stop": wake.REPLY,
    "PreCompact": wake.COMPACTION,
    "SessionEnd": wake.END,
}


class Payload(Struct, frozen=True):
    """The fields of every event that evlog uses. A subagent's have its own id as the session's."""

    hook_event_name: str = ""
    session_id: str = ""
    cwd: str = ""
    timestamp: str = ""
    transcript_path: str = ""
    agent_id: str = ""
    agent_type: str = ""
    parent_agent_id: str = ""
    source: str = ""
    reason: str = ""
    trigger: str = ""
    prompt: str = ""
    last_assistant_message: str = ""
    tool_name: str = ""
    tool_input: Any = None
    tool_result: Any = None


def read(value: wire.Object, home: Home) -> Hook | None:
    """Return what a payload reports."""
    payload = wire.convert(value, Payload)
    event = payload.hook_event_name[:40]
    if not event and "agentName" in value:
        event = "SubagentStart"  # Its payload does not name it.
    session = _session(payload, home)
    subagent = wire.label(payload.agent_id) if payload.parent_agent_id else ""
    where = Where(session, wire.label(payload.cwd), subagent=subagent)
    if subagent and event in ("UserPromptSubmit", "Stop"):
        return None
    history = wire.label(payload.transcript_path) or _history_file(session)
    numbering = SavedNumbering(home, session, payload.timestamp)
    if event == "SubagentStart":
        SavedNumbering(home, subagent, "").note("session", "".join(session.split()))
    happenings = _happenings(event, payload, where, numbering, history)
    starts = any(isinstance(each.what, events.SessionStarted) for each in happenings)
    scripted = starts and _is_scripted()
    return Hook(event, where, tuple(happenings), _WAKES.get(event, ""), history, scripted)


def render(hook: Hook, text: str, notice: str) -> wire.Object:
    """Return the answer. Copilot CLI has no way to show the user a notice."""
    return {"additionalContext": text} if text else {}


def _session(payload: Payload, home: Home) -> str:
    """Return the user's session, also for the subagent of a subagent."""
    parent = wire.label(payload.parent_agent_id)
    if not parent:
        return wire.label(payload.session_id)
    return SavedNumbering(home, parent, "").notes.get("session") or parent


def _history_file(session: str) -> str:
    return os.path.join(CLIENT.history_folders()[0], os.path.basename(session), "events.jsonl")


def _happenings(
    event: str, payload: Payload, where: Where, numbering: SavedNumbering, history: str
) -> list[Happening]:
    key = f"{event} {where.session} {payload.timestamp}" if payload.timestamp else ""
    what: events.Event
    match event:
        case "UserPromptSubmit" if payload.prompt.strip():
            numbering.catch_up(lambda: _counts_before(payload.timestamp, where, history))
            prompt = numbering.prompt(payload.prompt.strip(), where)
            if not numbering.notes.get("compacted"):
                return [prompt]
            numbering.note("compacted", "")
            return [Happening(events.SessionStarted("compact"), where, key=key), prompt]
        case "PostToolUse" | "PostToolUseFailure":
            result = wire.text(payload.tool_result, "text_result_for_llm")
            failed = event == "PostToolUseFailure"
            made = tools.tool_calls(
                payload.tool_name, payload.tool_input, result, failed, where.cwd
            )
            return numbering.tool(made, where, payload.tool_name)
        case "Stop":
            text = _reply(history)
            return [numbering.reply(text, where)] if text else []
        case "SessionStart":
            numbering.start()
            what = events.SessionStarted("resume" if payload.source == "resume" else "startup")
        case "PreCompact":
            numbering.note("compacted", "yes")
            what = events.CompactionStarted(payload.trigger)
        case "SubagentStart":
            what = events.SubagentStarted(payload.agent_type)
        case "SubagentStop":
            what = events.SubagentStopped(payload.agent_type, payload.last_assistant_message)
        case "SessionEnd":
            what = events.SessionEnded(payload.reason)
        case _:
            return []
    return [Happening(what, where, key=key and f"{key} {where.subagent}")]


def _reply(history: str) -> str:
    """Return the last message of the session's own, if it is the agent's and calls no tool."""
    for line in tail.newest_first(history, b'.message"'):
        if line.get("type") in ("user.message", "assistant.message") and not line.get("agentId"):
            is_reply = line["type"] == "assistant.message"
            if is_reply and not wire.field(line, "data", "toolRequests"):
                return wire.text(line, "data", "content").strip()
            break
    return ""


def _counts_before(stamp: str, where: Where, history: str) -> dict[str, int]:
    if next(tail.newest_first(history, b'"user.message"'), None) is None:
        return {}
    from evlog.hooks.clients.copilot.history import Reader

    return Reader(history, Live(where.session, where.cwd)).counts_before(stamp)


def _is_scripted() -> bool:
    from evlog.hooks.clients.common import process

    return process.is_scripted(("copilot",), ("-p", "--prompt"))
