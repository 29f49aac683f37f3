"""evlog's entries in Gemini CLI's settings, and whether the user has trusted the folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.clients import commands, wire
from evlog.hooks.clients.common.registration import Registration
from evlog.hooks.clients.finding import Finding, fine, warning
from evlog.hooks.clients.json_file import JsonFile

_NAME = "evlog"
_TRUST = "start `gemini` in the project and choose “Trust folder”, or type /permissions there"


class Entries(Registration):
    """The hooks and the server are both in `settings.json`."""

    events = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    prompt_event = "BeforeAgent"
    next_steps = (f"Gemini CLI runs hooks only in folders that you trust: {_TRUST}.",)

    def hook(self, line: str, event: str) -> wire.Object:
        milliseconds = commands.TIMEOUT * 1000
        return {"name": _NAME, "type": "command", "command": line, "timeout": milliseconds}

    def servers_file(self) -> str:
        return self.hooks_file

    def turned_off(self) -> str:
        switches = wire.field(JsonFile(self.hooks_file).value, "hooksConfig")
        if wire.field(switches, "enabled") is False:
            return f"`hooksConfig.enabled` in {self.hooks_file}"
        disabled = wire.field(switches, "disabled")
        if isinstance(disabled, list) and _NAME in disabled:
            return f"`hooksConfig.disabled` in {self.hooks_file}"
        return ""

    def check(self, home: Home, place: Place) -> Iterator[tuple[str, Finding]]:
        yield from super().check(home, place)
        if self._is_trusted(place.root):
            yield "trust", fine(f"you have trusted {place.root}")
        else:
            yield "trust", warning(f"Gemini CLI runs no hook in {place.root}: not trusted", _TRUST)

    def _is_trusted(self, folder: str) -> bool:
        """The longest rule that covers the folder decides."""
        settings = JsonFile(self.hooks_file).value
        if wire.field(settings, "security", "folderTrust", "enabled") is False:
            return True
        if os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
            return True
        rules = JsonFile(os.path.join(self.client.folder(), "trustedFolders.json")).value
        for path in sorted(rules, key=len, reverse=True):
            covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
            if Path(folder).is_relative_to(os.path.realpath(covered)):
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False
