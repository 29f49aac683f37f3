"""Hooks as Copilot CLI and Cursor list them: ``{"version": 1, "hooks": {EVENT: [HOOK]}}``."""

from typing import Any

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.hooks.clients import commands, wire
from evlog.hooks.clients.changes import BACKUP, Changes
from evlog.hooks.clients.common.registration import Command, Registration
from evlog.hooks.clients.json_file import JsonFile


class FlatHooks(Registration):
    """A registration whose hooks are not in groups."""

    command_key = "command"

    def put_hooks(self, home: Home, changes: Changes) -> None:
        file, line = changes.json(self.hooks_file), commands.hook_line(home, self.client.name)
        file.value.setdefault("version", 1)
        for event in self.events:
            hooks = file.array("hooks", event)
            place = next((n for n, hook in enumerate(hooks) if self._is_ours(hook)), len(hooks))
            hooks[:] = self._others(hooks)
            hooks.insert(place, self.hook(line, event))

    def remove_hooks(self, changes: Changes) -> None:
        file = changes.json(self.hooks_file)
        table = file.value.get("hooks")
        for event in list(table) if isinstance(table, dict) else []:
            if any(map(self._is_ours, wire.items(table, event))):
                hooks = file.array("hooks", event)
                hooks[:] = self._others(hooks)
                file.prune("hooks", event)
        had_version = b"version" in (disk.read(self.hooks_file + BACKUP) or b"")
        if file.changed and "hooks" not in file.value and not had_version:
            file.value.pop("version", None)
        changes.restore(self.hooks_file)

    def command(self, event: str) -> Command:
        hooks = wire.items(JsonFile(self.hooks_file).value, "hooks", event)
        return next((wire.text(h, self.command_key) for h in hooks if self._is_ours(h)), "")

    def _is_ours(self, hook: Any) -> bool:
        return commands.is_hook_line(wire.field(hook, self.command_key))

    def _others(self, hooks: list[Any]) -> list[Any]:
        return [hook for hook in hooks if not self._is_ours(hook)]
