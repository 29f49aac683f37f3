"""evlog's own file among Copilot CLI's hooks, and the server's entry."""

import os

from evlog.eventlog.home import Home
from evlog.hooks.clients import commands, wire
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.common.flat_hooks import FlatHooks
from evlog.hooks.clients.json_file import JsonFile


class Entries(FlatHooks):
    """Events named with a capital get the payloads that ``payloads`` reads."""

    events = (
        *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop"),
        *("SubagentStart", "SubagentStop", "PreCompact", "SessionEnd"),
    )
    prompt_event = "UserPromptSubmit"
    command_key = "bash"

    def hook(self, line: str, event: str) -> wire.Object:
        return {"type": "command", "bash": line, "timeoutSec": commands.TIMEOUT}

    def servers_file(self) -> str:
        return os.path.join(self.client.folder(), "mcp-config.json")

    def put_server(self, home: Home, changes: Changes) -> None:
        super().put_server(home, changes)
        entry = changes.json(self.servers_file()).table(self.servers_key, commands.SERVER)
        entry.setdefault("type", "local")
        entry.setdefault("tools", ["*"])  # Those that the model sees. Each call still asks.

    def turned_off(self) -> str:
        for name in ("settings.json", "config.json"):
            path = os.path.join(self.client.folder(), name)
            if JsonFile(path).value.get("disableAllHooks") is True:
                return f"`disableAllHooks` in {path}"
        return ""
