"""Tells which client sent a payload to a hook line that names none.

Cursor and Copilot CLI run Claude Code's hooks, and Codex and Gemini CLI offer to copy them. The
payload decides. Variables do not, because a client started from another's shell inherits them.
"""

from typing import Any

_GEMINI_EVENTS = ("BeforeAgent", "AfterAgent", "BeforeTool", "AfterTool", "PreCompress")


def caller(payload: dict[str, Any]) -> str:
    """Return the client's name, or nothing if the payload may be Claude Code's."""
    history = str(payload.get("transcript_path") or payload.get("transcriptPath") or "")
    file = history.replace("\\", "/").rpartition("/")[2]
    event = payload.get("hook_event_name")
    if "cursor_version" in payload:
        return "cursor"
    if event in _GEMINI_EVENTS:
        return "gemini"
    if "timestamp" in payload:
        if file.startswith("session-") or payload.get("transcript_path") == "":
            return "gemini"
        if file in ("", "events.jsonl"):
            return "copilot"
    keeps_no_history = payload.get("transcript_path", "") is None and "model" in payload
    if file.startswith("rollout-") or keeps_no_history:
        return "codex"
    return ""
