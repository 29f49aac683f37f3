"""The adapter for GitHub Copilot CLI."""

import os
from typing import TYPE_CHECKING

from evlog.hooks.clients.common.adapter import Adapter, folder_from

if TYPE_CHECKING:
    from evlog.hooks.clients.model import Model


class Copilot(Adapter):
    """Its hooks give no ids, so ``common.numbering`` makes them."""

    name = "copilot"
    title = "Copilot CLI"
    program = "copilot"
    shell_variable = "COPILOT_CLI"
    instructions = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/evlog.md")
    history_patterns = ("**/events.jsonl", "*.jsonl", "**/session-state/*.jsonl")

    def folder(self) -> str:
        return folder_from("COPILOT_HOME", "~/.copilot")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "hooks", "evlog.json")

    def history_folders(self) -> list[str]:
        return [os.path.join(self.folder(), "session-state")]

    def model(self) -> "Model":
        from evlog.hooks.clients.copilot.model import CopilotModel

        return CopilotModel()


CLIENT = Copilot()
