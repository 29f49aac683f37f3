"""Where the projects that a source names are on this disk, and which of them are kept out."""

import os
from collections import defaultdict
from functools import cache, cached_property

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
        self.locate = cache(locate)

    def key_of(self, name: str) -> str:
        """Return the key here of what a source calls a project. No name means the current one."""
        if name not in self._keys:
            with self._space.graph() as db:
                self._keys[name] = self._space.resolve(db, name) if name else self._space.project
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

    def excludes(self, project: str, *paths: str, folder: str = "") -> bool:
        """Say whether ``exclude`` names the project, its folder, or one of these paths in it.

        Where the folder is not known, it must name all that the project has.
        """
        recorder = self._space.recorder
        return bool(recorder.settings.exclude) and all(
            recorder.excludes(project, root, *paths, *(os.path.join(root, p) for p in paths))
            for root in ([folder] if folder else self.roots.get(project, {project}))
        )
