"""evlog's entries in Cursor's files."""

import os

from evlog.hooks.clients import commands, wire
from evlog.hooks.clients.common.flat_hooks import FlatHooks


class Entries(FlatHooks):
    """Hooks in `hooks.json`, and the server in `mcp.json`."""

    events = (
        *("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure"),
        *("afterAgentResponse", "stop", "preCompact", "sessionEnd"),
    )
    prompt_event = "beforeSubmitPrompt"
    next_steps = ("evlog has not been tested with Cursor. After a chat there, see `evlog status`.",)

    def hook(self, line: str, event: str) -> wire.Object:
        return {"command": line, "timeout": commands.TIMEOUT}

    def servers_file(self) -> str:
        return os.path.join(self.client.folder(), "mcp.json")
