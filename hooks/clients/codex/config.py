"""The server's table in Codex's `config.toml`. All other lines of that file stay as they are."""

import re
import tomllib
from typing import Any

import tomlkit

from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError
from evlog.hooks.clients import wire
from evlog.hooks.clients.changes import BACKUP, Changes
from evlog.hooks.clients.commands import SERVER

SERVERS = "mcp_servers"
_OUR_HEADER = re.compile(rf"""\s*\[\s*{SERVERS}\s*\.\s*["']?{SERVER}["']?\s*[.\]]""")


class Config:
    """Reading refuses a file that does not parse, so that it is never overwritten."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._stored = disk.read(path) or b""
        self._text = encoding.decode(self._stored, path)
        try:
            self.value = tomllib.loads(self._text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise EvlogError(f"{path} is not valid TOML ({error})", "correct it first") from None
        if not isinstance(self.value.get(SERVERS, {}), dict):
            raise EvlogError(f"`{SERVERS}` in {path} is not a table", "correct it first")
        self.server = wire.field(self.value, SERVERS, SERVER)

    def put_server(self, entry: wire.Object, changes: Changes) -> None:
        """Add the table at the end, or set these fields in the one that is there."""
        if self.server and all(self.server.get(key) == entry[key] for key in entry):
            return
        gap = "\n" if self._text.endswith("\n") else "\n\n"
        start = self._text + gap if self._text else ""
        text = f"{start}[{SERVERS}.{SERVER}]\n{tomlkit.dumps(entry)}"
        if _parsed(text) is None:  # The table exists, or the servers are written inline.
            document: Any = tomlkit.parse(self._text)
            if self.server:
                document[SERVERS][SERVER].update(entry)
            else:
                document[SERVERS][SERVER] = entry
            text = tomlkit.dumps(document)
        changes.write(self.path, encoding.encode_like(text, self._stored))

    def remove_server(self, changes: Changes) -> None:
        """Take the table out. Delete the file if evlog made it, and a backup that equals it."""
        text = _without_our_table(self._text)
        if not self._lacks_only_our_server(_parsed(text)):
            document: Any = tomlkit.parse(self._text)
            del document[SERVERS][SERVER]
            text = tomlkit.dumps(document)
        data, backup = encoding.encode_like(text, self._stored), disk.read(self.path + BACKUP)
        if backup is not None and backup.split() == data.split():
            changes.write(self.path, backup)
            changes.remove(self.path + BACKUP)
        elif text.strip() or backup is not None:
            changes.write(self.path, data)
        else:
            changes.remove(self.path)

    def _lacks_only_our_server(self, value: wire.Object | None) -> bool:
        others = {name: entry for name, entry in self.value[SERVERS].items() if name != SERVER}
        return value is not None and {SERVERS: {}} | value == self.value | {SERVERS: others}


def _parsed(text: str) -> wire.Object | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None


def _without_our_table(text: str) -> str:
    """Drop the table's lines but not its comments, which tomlkit would drop with it."""
    kept: list[str] = []
    inside = False
    for line in text.splitlines(keepends=True):
        if line.lstrip().startswith("["):
            inside = bool(_OUR_HEADER.match(line))
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not inside or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    return "".join(kept)
