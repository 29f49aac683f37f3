"""A store as one caller sees it: who they are, which project they mean, what they may write.

Every read sees all that was appended before it, and every write is checked against the caller's
namespace. Commands, the MCP server and the public API all go through here.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place, locate, name_of
from evlog.eventlog.record import BASE, Entry, Record
from evlog.eventlog.recorder import Recorder, namespace_of
from evlog.hooks.reactors import project_links
from evlog.hooks.worker import wake
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime import registry, view
from evlog.projections.runtime.runner import Progress
from evlog.projections.search import embed

_SHORTEST_PREFIX = 4


class Workspace:
    """Making one touches no file. The agent defaults to ``EVLOG_AGENT``; empty means the user."""

    def __init__(
        self,
        project: str | None = None,
        *,
        home: Home | None = None,
        cwd: str = "",
        agent: str | None = None,
        thorough: bool = True,
    ) -> None:
        self.home = home or Home()
        self.log = Log(self.home)
        self.cwd = cwd or os.getcwd()
        self.agent = os.environ.get("EVLOG_AGENT", "") if agent is None else agent
        self.namespace = namespace_of(self.agent)
        self.readable = (BASE, self.namespace) if self.agent else ()  # Empty means all.
        self._named = project
        self._thorough = thorough  # A command looks at the whole vault once; a server need not.

    @cached_property
    def recorder(self) -> Recorder:
        """Makes this caller's records."""
        return Recorder(self.home, self.agent)

    @cached_property
    def place(self) -> Place:
        """The working directory's repository or folder."""
        return locate(self.cwd)

    @cached_property
    def project(self) -> str:
        """The key of the project that was named, or else of the working directory's."""
        with suppress(OSError):
            project_links.follow(self.log, self.place)
        with self.graph() as db:
            return self.resolve(db, self._named)

    @cached_property
    def here(self) -> Place | None:
        """The working directory's place, unless another project was named."""
        if not self._named:
            return self.place
        with self.graph() as db:
            same = queries.canonical(db, self.place.project) == self.project
        return self.place if same else None

    def resolve(self, db: sqlite3.Connection, name: str | None) -> str:
        """Return the project meant: a key, else the one of that name, else a new key."""
        own = queries.canonical(db, self.place.project)
        if not name:
            return own
        known = queries.projects(db)
        if (key := queries.canonical(db, name)) in known:
            return key
        named = sorted(key for key in {*known, own} if key and name_of(key) == name)
        if len(named) > 1 and own not in named:
            raise EvlogError(f"several projects are called {name}; use one of {', '.join(named)}")
        if named:
            return own if own in named else named[0]
        if os.path.isabs(name) and os.path.isdir(name):
            return queries.canonical(db, locate(name).project)
        return name

    @contextmanager
    def graph(self) -> Iterator[sqlite3.Connection]:
        """Catch the graph view up, and open a snapshot of it."""
        catch_up(self.log, registry.built_in(self.home, "graph"), thorough=self._thorough)
        self._thorough = False
        db = view.open_view(self.home, "graph")
        if db is None:
            raise EvlogError("the graph view cannot be opened; run `evlog replay graph`")
        with closing(db):
            yield db

    def may_read(self, memory: Memory | Record) -> bool:
        """Say whether the caller may see this."""
        return not self.readable or memory.namespace in self.readable

    def find(self, prefix: str, *, forgotten: bool = False) -> Memory:
        """Return the one memory, in any project, whose id starts so."""
        prefix = prefix.strip().lower().encode(errors="replace").decode()
        if len(prefix) < _SHORTEST_PREFIX:
            raise EvlogError(f"{prefix!r} is too short for an id; give at least four characters")
        with self.graph() as db:
            where = "id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 50"
            found = [m for m in queries.select(db, where, prefix) if forgotten or not m.forgotten]
        found = [memory for memory in found if self.may_read(memory)]
        if not found:
            raise EvlogError(f"no memory has the id {prefix[:40]}; find it with `evlog recall`")
        if len(found) > 1:
            names = ", ".join(memory.id[:12] for memory in found[:5])
            raise EvlogError(f"several ids start with {prefix} ({names}); give more of it")
        return found[0]

    def require_user(self, action: str) -> None:
        """Refuse an agent what only the user may do."""
        if self.agent:
            raise EvlogError(f"the agent {self.agent} may not {action}; ask the user to do it")

    def append(self, records: Iterable[Record]) -> list[Entry]:
        """Append what the caller may write, all or none. Return the records that were new."""
        records = list(records)
        self.require_writable({record.namespace for record in records})
        return self.log.append(records)

    def require_writable(self, namespaces: set[str]) -> None:
        """Refuse an agent the namespaces that it may not write to."""
        for namespace in namespaces - {self.namespace}:
            if not self.agent:
                break
            if namespace != BASE:
                raise EvlogError(f"{self.agent} may not write to {namespace}; use {self.namespace}")
            with self.graph() as db:
                grant = queries.fact(db, events.AgentAuthorized, self.agent)
            if not (grant and grant.allowed):
                raise EvlogError(
                    f"the agent {self.agent} may not write to base; use the namespace "
                    f"{self.namespace}, or ask the user to run `evlog authorize {self.agent}`"
                )

    def refresh(self, progress: Progress | None = None, *, thorough: bool = False) -> None:
        """Bring the views and their files up to date. The worker sees to ``vectors``."""
        catch_up(self.log, registry.prompt_views(self.home), progress=progress, thorough=thorough)
        if embed.available(self.home):
            wake.wake(self.home, wake.Job())

    def write(self, *records: Record) -> list[Entry]:
        """Append, then refresh."""
        added = self.append(records)
        self.refresh()
        return added
