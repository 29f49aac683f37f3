"""The answer that Codex and Gemini CLI both take. Codex drops one that has any other key."""

from evlog.hooks.clients import wire
from evlog.hooks.clients.interface import Hook


def render(hook: Hook, text: str, notice: str) -> wire.Object:
    """Return ``text`` as context for the agent, and ``notice`` as a message for the user."""
    output: wire.Object = {}
    if text:
        output["hookSpecificOutput"] = {"hookEventName": hook.event, "additionalContext": text}
    if notice:
        output["systemMessage"] = notice
    return output
