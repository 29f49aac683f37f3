"""Where the projects that a source names are on this disk, and which of them are kept out."""

import os
from collections import defaultdict
from functools import cached_property

from evlog.cli.app.workspace import Workspace
from evlog.eventlog.project import Place, locate
from evlog.hooks import clients
from evlog.hooks.reactors import project_folders
from evlog.projections.memory import queries


class KnownProjects:
    """Answers one import's questions. Each answer is worked out once, when it is first needed."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._keys: dict[str, str] = {}

    def key_of(self, name: str) -> str:
        """Return the key here of what a source calls a project. No name means the current one."""
        if name not in self._keys:
            with self._space.graph() as db:
                self._keys[name] = self._space.resolve(db, name) if name else self._space.project
            if self._space.recorder.settings.exclude and os.path.isabs(name):
                self.roots.setdefault(self._keys[name], set()).add(locate(name).root)
        return self._keys[name]

    @cached_property
    def worked_in(self) -> list[Place]:
        """The places, still on this disk, in which any client has had sessions."""
        return [locate(folder) for client in clients.every() for folder in client.worked_in()]

    @cached_property
    def roots(self) -> dict[str, set[str]]:
        """The folders of each project that was worked in, or is the current one."""
        found = defaultdict(set)
        with self._space.graph() as db:
            seen = (locate(folder.root) for folder in project_folders.known(self._space.home))
            for place in (self._space.place, *self.worked_in, *seen):
                found[queries.canonical(db, place.project)].add(place.root)
        return dict(found)

    def excludes(self, project: str, *paths: str) -> bool:
        """Say whether ``exclude`` names the project, all its folders, or one of these paths."""
        recorder = self._space.recorder
        if not recorder.settings.exclude:
            return False
        for root in self.roots.get(project, {project}):
            whole = (os.path.join(root, path) for path in paths)
            if recorder.admits(project, 0, root, *paths, *whole):  # No pause holds at the time 0.
                return False
        return True
