"""The adapter for Cursor. It follows Cursor's documentation, and has not been run against it."""

import os

from evlog.hooks.clients.common.adapter import Adapter


class Cursor(Adapter):
    """It has no ``model``, because no way to run it without tools is known."""

    name = "cursor"
    title = "Cursor"
    program = "cursor-agent"
    shell_variable = "CURSOR_AGENT"
    instructions = ("AGENTS.md",)
    history_patterns = ("**/agent-transcripts/*/*.jsonl", "**/agent-transcripts/*.jsonl", "*.jsonl")

    def folder(self) -> str:
        return os.path.expanduser(os.path.join("~", ".cursor"))

    def history_folders(self) -> list[str]:
        return [os.path.join(self.folder(), "projects")]


CLIENT = Cursor()
