"""The adapter for OpenCode 1 and 2. They take a plugin, `plugin.js`, in place of command hooks."""

import os
from typing import TYPE_CHECKING

from evlog.hooks.clients.common.adapter import Adapter, folder_from

if TYPE_CHECKING:
    from evlog.hooks.clients.model import Model


class OpenCode(Adapter):
    """All of its sessions are in one database, or formerly in folders of JSON files."""

    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    shell_variable = "OPENCODE"
    instructions = ("AGENTS.md",)
    history_patterns = (
        "*.db",
        "**/opencode*.db",
        "**/storage/session/*/*.json",
        "session/*/*.json",
    )

    def folder(self) -> str:
        return os.path.join(folder_from("XDG_CONFIG_HOME", "~/.config"), "opencode")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "plugins", "evlog.js")

    def history_folders(self) -> list[str]:
        return [os.path.join(folder_from("XDG_DATA_HOME", "~/.local/share"), "opencode")]

    def database(self) -> str:
        """Return the database that the running client writes."""
        name = os.environ.get("OPENCODE_DB") or "opencode.db"
        return os.path.join(self.history_folders()[0], name)

    def history_stamp(self, path: str) -> int:
        files = filter(os.path.exists, (path, f"{path}-wal"))
        return max((os.stat(file).st_mtime_ns for file in files), default=0)

    def model(self) -> "Model":
        from evlog.hooks.clients.opencode.model import OpenCodeModel

        return OpenCodeModel()


CLIENT = OpenCode()
