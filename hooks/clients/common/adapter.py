"""The part of an adapter that is the same for each of these clients.

An adapter's package has three modules, each imported only when it is needed: ``payloads`` with
``read`` and ``render``, ``history`` with ``Reader``, and ``install`` with ``Entries``.
"""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.clients import wire
from evlog.hooks.clients.common.caller import caller
from evlog.hooks.clients.interface import Client, History, Hook, Live, Probe, Setup

if TYPE_CHECKING:
    from evlog.hooks.clients.changes import Changes
    from evlog.hooks.clients.common.registration import Registration
    from evlog.hooks.clients.finding import Finding


class Adapter(Client):
    """A client that is described by its folder, its files and its three modules."""

    program = ""  # Its name on PATH.
    shell_variable = ""  # Set in the commands that its shell tool runs.
    instructions: tuple[str, ...] = ()  # The files that it loads, from the top of a work tree.
    history_patterns: tuple[str, ...] = ()  # Its history's files, below any folder.

    def folder(self) -> str:
        """Return the folder of the user's settings."""
        raise NotImplementedError

    def hooks_file(self) -> str:
        """Return the file in which evlog's hooks are registered."""
        return os.path.join(self.folder(), "hooks.json")

    def history_folders(self) -> list[str]:
        """Return where the client keeps its history."""
        raise NotImplementedError

    def recognises(self, payload: wire.Object) -> bool:
        return caller(payload) == self.name

    def read(self, payload: wire.Object, home: Home) -> Hook | None:
        hook: Hook | None = self._module("payloads").read(payload, home)
        return hook

    def render(self, hook: Hook, text: str, notice: str) -> str:
        output = self._module("payloads").render(hook, text, notice)
        if not output:
            return ""
        import json

        return json.dumps(output)

    def loaded(self, place: Place, cwd: str) -> str:
        contents = (disk.read(os.path.join(place.root, name)) for name in self.instructions)
        return "\n".join(data.decode(errors="replace") for data in contents if data)

    def has_hooks(self, cwd: str) -> bool:
        stored = (disk.read(self.hooks_file()) or b"").replace(b"\0", b"")  # It may be UTF-16.
        return b"evlog.hooks.entry" in stored and f"--client={self.name}".encode() in stored

    def in_shell(self) -> bool:
        return bool(os.environ.get(self.shell_variable))

    def find_history(self, path: str = "") -> list[str]:
        from pathlib import Path

        if os.path.isfile(path):
            return [path]
        found = {
            (file.stat().st_mtime, str(file))
            for folder in ([path] if path else self.history_folders())
            for pattern in self.history_patterns
            for file in Path(folder).glob(pattern)
            if file.is_file()
        }
        return [file for _, file in sorted(found)]

    def history(self, path: str, live: Live | None = None) -> History:
        reader: History = self._module("history").Reader(path, live)
        return reader

    def is_present(self) -> bool:
        import shutil

        return bool(shutil.which(self.program)) or bool(disk.names(self.folder()))

    def install(self, setup: Setup, changes: "Changes") -> list[str]:
        return self._entries().install(setup, changes)

    def uninstall(self, setup: Setup, changes: "Changes") -> None:
        self._entries().uninstall(setup, changes)

    def check(self, home: Home, place: Place) -> Iterator[tuple[str, "Finding"]]:
        return self._entries().check(home, place)

    def probe(self, home: Home, place: Place, prompt: str, cwd: str) -> Probe | None:
        return self._entries().probe(prompt, cwd)

    def _entries(self) -> "Registration":
        entries: Registration = self._module("install").Entries(self)
        return entries

    def _module(self, part: str) -> Any:
        name = f"{type(self).__module__}.{part}"
        __import__(name)
        return sys.modules[name]


def folder_from(variable: str, default: str) -> str:
    """Return the folder that a variable names, or else the default one."""
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))
