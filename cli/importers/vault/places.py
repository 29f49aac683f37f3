"""Where each of a vault's files lands: at a path that is no one else's, and in which project."""

import os
import posixpath
import sqlite3
from functools import cached_property
from itertools import chain, count
from typing import Any

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers.folders import KnownProjects
from evlog.cli.importers.vault.mapping import Mapping, below, nearest, place
from evlog.cli.importers.vault.source import Source, is_note
from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import locate
from evlog.hooks.reactors.vault_edits import attachments, note_history, notes, scan
from evlog.projections.memory import queries
from evlog.projections.text import note_file
from evlog.projections.vault import layout


class Places:
    """``placed`` gives, for each file of an earlier run, where that put it and where it is now."""

    def __init__(
        self,
        space: Workspace,
        db: sqlite3.Connection,
        source: Source,
        mapping: Mapping,
        placed: dict[str, tuple[str, str]],
        *,
        remap: bool,
    ) -> None:
        self._root, self._recorder, self._source = space.home.vault, space.recorder, source
        for folder in (*mapping.folders, *mapping.types) if remap else ():
            if all(below(path, folder) is None for path in source.files):
                raise EvlogError(f"{source.root} has no folder {folder!r}; correct the mapping")
        ours = {path for path, _ in scan.walk(self._root, "")}
        ours |= {note.path for note in note_history.every_note(db) if note.shown}
        self._taken, self._claimed = set(map(scan.fold, ours)), set[str]()
        self.moves: dict[str, str] = {}
        self.renamed: dict[str, str] = {}
        for path in source.files:
            stays = path in placed and not remap
            to = placed[path][1] if stays else self._choose(path, mapping, placed.get(path))
            self.moves[path] = to
            self._claimed.add(scan.fold(to))
        vacated = {placed[path][1] for path in self.moves if path in placed}
        self.others = ours - vacated | {layout.INDEX}

    def read(self, to: str) -> bytes | None:
        """Return what evlog's vault has at a path."""
        return disk.read(os.path.join(self._root, *to.split("/")))

    def holds(self, path: str, to: str) -> bool:
        """Say whether evlog's vault has this very file of the source at ``to`` already."""
        if (present := self.read(to)) is None:
            return False
        data = self._source.read(path)
        if not is_note(path):
            return present in (data, attachments.redacted(self._recorder, data))
        theirs = note_file.read(data)
        texts = (theirs, notes.redacted(theirs, self._recorder.redact))
        return any(note_history.same(note_file.read(present), text) for text in texts)

    def _choose(self, path: str, mapping: Mapping, placed: tuple[str, str] | None) -> str:
        """Return the mapping's place for a file, or one beside it if another file has that."""
        day = mapping.daily and self._source.daily and self._source.daily.day_of(path)
        wanted = scan.spelling(self._root, f"daily/{day}.md" if day else place(mapping, path))
        stem, extension = posixpath.splitext(wanted)
        for to in chain([wanted], (f"{stem} {number}{extension}" for number in count(2))):
            if placed and to in placed:
                return placed[1]
            if scan.fold(to) not in self._claimed and self._is_free(path, to):
                break
        if to != wanted:
            self.renamed[path] = to
        return to

    def _is_free(self, path: str, to: str) -> bool:
        if scan.fold(to) not in self._taken or self.holds(path, to):
            return True
        # A page that holds only a block has room for a note around it.
        page = self.read(to) if layout.is_page(to) else None
        return page is not None and not notes.has_own_text(note_file.read(page), is_page=True)


class Projects:
    """Finds the project that a note belongs to."""

    def __init__(
        self, space: Workspace, db: sqlite3.Connection, mapping: Mapping, source: Source
    ) -> None:
        self._db, self._root, self.here = db, source.root, KnownProjects(space)
        self._is_code = source.is_code
        self._mapped = {
            name: project and space.resolve(db, os.path.expanduser(project))
            for name, project in mapping.projects.items()
        }

    @cached_property
    def _known(self) -> set[str]:
        return self.here.roots.keys() | queries.projects(self._db).keys()

    @cached_property
    def own(self) -> str:
        """The repository that the vault documents, if any. A vault may also just be kept in git."""
        place = locate(self._root)
        key = queries.canonical(self._db, place.project)
        is_whole = place.root == self._root and os.path.isdir(os.path.join(self._root, ".obsidian"))
        has_sessions = bool(queries.latest(self._db, key, "summary", 1))
        return key if place.git and (has_sessions or self._is_code or not is_whole) else ""

    def of(self, path: str, properties: dict[str, Any]) -> tuple[str, str]:
        """Return a note's project, empty if it applies everywhere, and any name that is unknown."""
        names = notes.names_in(path, properties)
        mapped = next((n for n in names if n in self._mapped), None) or nearest(self._mapped, path)
        if mapped is not None:
            return self._mapped[mapped], ""
        if not names:
            return self.own, ""
        if names[0] == "global":
            return "", ""
        # A bare name may be what an earlier run made of it, and a repository is better.
        if found := notes.find_project(names, [key for key in self._known if "/" in key]):
            return found, ""
        return self.own or names[0], names[0]
