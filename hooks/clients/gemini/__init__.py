"""The adapter for Gemini CLI."""

import os
from typing import TYPE_CHECKING

from evlog.hooks.clients.common.adapter import Adapter, folder_from

if TYPE_CHECKING:
    from evlog.hooks.clients.model import Model


class Gemini(Adapter):
    """Its hooks give no ids, so ``common.numbering`` makes them."""

    name = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    shell_variable = "GEMINI_CLI"
    instructions = ("GEMINI.md",)
    # A subagent's file lies one folder further down, and is read together with its session's.
    history_patterns = ("**/chats/*.json*", "**/session-*.json*")

    def folder(self) -> str:
        return os.path.join(folder_from("GEMINI_CLI_HOME", "~"), ".gemini")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "settings.json")

    def history_folders(self) -> list[str]:
        return [os.path.join(self.folder(), "tmp")]

    def model(self) -> "Model":
        from evlog.hooks.clients.gemini.model import GeminiModel

        return GeminiModel(self.hooks_file())


CLIENT = Gemini()
