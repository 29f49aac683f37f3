"""The vault that is migrated. It is only ever read."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from evlog.cli.importers.vault.mapping import Daily
from evlog.eventlog import disk, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import is_within
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.vault_edits.copies import has_conflict_name
from evlog.hooks.reactors.vault_edits.scan import is_wanted, walk
from evlog.projections.vault import layout

LARGEST = 100 << 20
_SIGNS_OF_CODE = {"src", "package.json", "pyproject.toml", "Cargo.toml", "go.mod", "pom.xml"}


class Source:
    """A vault's files, by their paths in it, and those that cannot be taken, with the reason."""

    def __init__(self, folder: str, home: Home, recorder: Recorder) -> None:
        self.root = os.path.realpath(os.path.expanduser(folder))
        if not os.path.isdir(self.root):
            raise EvlogError(f"{folder} is not a folder; name the top folder of a vault")
        ours = os.path.realpath(home.vault)
        if is_within(ours, self.root) or is_within(self.root, ours):
            raise EvlogError(
                f"{folder} and evlog's own vault, {home.vault}, overlap; name a vault outside it"
            )
        self.files: dict[str, os.stat_result] = {}
        self.skipped: dict[str, str] = {}
        names = os.listdir(self.root)
        self.is_code = ".git" in names and not _SIGNS_OF_CODE.isdisjoint(names)
        named_anyway = recorder.excludes(self.root)  # The user has asked for this very folder.
        for path, entry in sorted(walk(self.root, "", self.skipped), key=lambda pair: pair[0]):
            if entry.is_symlink() and not is_within(os.path.realpath(entry.path), self.root):
                self.skipped[path] = "it is a link to a file outside the vault"
            elif recorder.redact(path) != path or not layout.is_safe(path):
                self.skipped[recorder.redact(path)] = "its name cannot be stored; rename it"
            elif recorder.excludes(entry.path) - named_anyway:
                self.skipped[path] = "the setting `exclude` keeps it out"
            elif self.is_code and not is_wanted(path):
                self.skipped[path] = "it belongs to the repository's code, not to its notes"
            elif has_conflict_name(path):
                self.skipped[path] = "it is a sync conflict copy; merge and delete it, or rename it"
            elif not os.access(entry.path, os.R_OK):
                self.skipped[path] = "it cannot be read; check its permissions"
            elif entry.stat().st_size > LARGEST:
                self.skipped[path] = "it is over 100 MB; copy it yourself"
            else:
                self.files[path] = entry.stat()
        if not any(map(is_note, self.files)):
            raise EvlogError(f"{folder} holds no Markdown notes; name the top folder of a vault")
        self.daily = self._daily()

    def read(self, path: str) -> bytes:
        """Return a file's bytes."""
        return disk.read(os.path.join(self.root, *path.split("/"))) or b""

    def settings(self, path: str) -> dict[str, Any]:
        """Return one of Obsidian's settings files, or nothing if it is missing or broken."""
        with suppress(EvlogError, ValueError, OSError, RecursionError):
            if isinstance(value := json.loads(encoding.decode(self.read(path), path)), dict):
                return value
        return {}

    def _daily(self) -> Daily | None:
        """Return the convention that Obsidian is set to, else the one that the names show."""
        given = self.settings(".obsidian/daily-notes.json")
        folder, pattern = (str(given.get(key) or "") for key in ("folder", "format"))
        if folder or pattern:
            return Daily(folder.strip("/"), pattern or "YYYY-MM-DD")
        dated = (re.fullmatch(r"(?:(.*)/)?\d{4}-\d\d-\d\d\.md", path) for path in self.files)
        folders = Counter(match[1] or "" for match in dated if match)
        return Daily(folders.most_common(1)[0][0]) if folders else None


def is_note(path: str) -> bool:
    """Say whether a file is a note, and not an attachment."""
    return path.endswith(".md")
