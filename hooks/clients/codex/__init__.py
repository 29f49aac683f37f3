"""The adapter for Codex."""

import os

from evlog.eventlog import disk
from evlog.eventlog.project import Place
from evlog.hooks.clients.common.adapter import Adapter, folder_from


class Codex(Adapter):
    """It has no ``model``, because some of its tools cannot be turned off."""

    name = "codex"
    title = "Codex"
    program = "codex"
    shell_variable = "CODEX_THREAD_ID"
    instructions = ("AGENTS.md",)
    history_patterns = ("**/*.jsonl",)

    def folder(self) -> str:
        return folder_from("CODEX_HOME", "~/.codex")

    def history_folders(self) -> list[str]:
        return [os.path.join(self.folder(), name) for name in ("sessions", "archived_sessions")]

    def loaded(self, place: Place, cwd: str) -> str:
        override = disk.read(os.path.join(place.root, "AGENTS.override.md"))
        return override.decode(errors="replace") if override else super().loaded(place, cwd)


CLIENT = Codex()
