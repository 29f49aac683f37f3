"""A store as one caller sees it: who they are, which project they mean, what they may write.

Every write is checked against the caller's namespace and the table of authority, and carries no
more than the caller's trust. Commands, MCP, the web page and the API all go through here.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evlog.cli.app import names, permissions
from evlog.eventlog import authority, clock, events
from evlog.eventlog.authority import Act
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place, locate
from evlog.eventlog.record import BASE, Entry, Record, Trust
from evlog.eventlog.recorder import Recorder, namespace_of
from evlog.hooks.reactors import project_links
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime import reading, registry, view
from evlog.projections.text import voice

if TYPE_CHECKING:
    from evlog.projections.runtime.runner import Progress

BEHIND = "the views are being updated, so the newest events may be missing from this answer"
_STORING = (events.MemoryAdded.TAG, events.MemoryRevised.TAG, events.NoteSaved.TAG)


class Workspace:
    """Making one touches no file.

    ``agent`` defaults to ``EVLOG_AGENT``; empty means the user. ``trust`` defaults to ``agent``
    for a named agent and for anything that a coding agent's shell runs. ``warn`` is given each
    problem that does not stop the operation. A ``passive`` workspace appends nothing of its own
    accord: it does not look for edits in the vault or for a project that has moved. ``command``
    is the caller's command line, which a refusal hands to the user.
    """

    def __init__(
        self,
        project: str | None = None,
        *,
        home: Home | None = None,
        cwd: str = "",
        agent: str | None = None,
        trust: Trust | None = None,
        client: str | None = None,
        thorough: bool = True,
        passive: bool = False,
        command: str = "",
        warn: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.home = home or Home()
        self.log = Log(self.home)
        self.cwd = cwd or os.getcwd()
        self.agent = os.environ.get("EVLOG_AGENT", "") if agent is None else agent
        self.namespace = namespace_of(self.agent)
        self.readable = (BASE, self.namespace) if self.agent else ()  # Empty means all.
        self.behind = False  # Whether a snapshot lacked some of the log.
        self.command = command
        self.warn = warn
        self._named = project
        self._trust = trust
        self._client = client
        self.passive = passive
        self._followed = False
        self._thorough = thorough  # A command looks at the whole vault once; a server need not.

    @cached_property
    def client(self) -> str:
        """The coding agent that is calling, if one is."""
        if self._client is not None:
            return self._client
        from evlog.hooks import clients

        calling = clients.calling()
        return calling.name if calling else ""

    @cached_property
    def trust(self) -> Trust:
        """The most trust that this caller's records can have."""
        if self.agent:
            return "agent"
        return self._trust or ("agent" if self.client else "user")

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
        with self.snapshot() as db:
            return self.resolve(db, self._named)

    @cached_property
    def here(self) -> Place | None:
        """The working directory's place, unless another project was named."""
        if not self._named:
            return self.place
        with self.snapshot() as db:
            same = queries.canonical(db, self.place.project) == self.project
        return self.place if same else None

    def resolve(self, db: sqlite3.Connection, name: str | None) -> str:
        """Return the project meant: the caller's own if that may be, and else perhaps a new one."""
        own = queries.canonical(db, self.place.project)
        if not name:
            return own
        keys = names.project_keys(db, name, self.cwd, also=[own])
        meant = {queries.canonical(db, key) for key in keys}
        if own in meant:
            return own
        return names.one_project(name, meant & queries.projects(db).keys() or meant or {name})

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Open the graph view for a reader, who does not wait for another process to update it."""
        self._follow_project()
        state = self._prepare()
        if state == "current" and self._take_in_edits():
            state = self._prepare()
        if state == "missing":  # There is nothing to answer from until it is built.
            self._catch_up_graph()
        elif state == "behind" and not self.behind:
            from evlog.hooks.worker import wake

            self.behind = True
            self.warn(BEHIND)
            with suppress(OSError):
                wake.wake(self.home, wake.Job())
        with view.require(self.home, "graph") as db:
            yield db

    @contextmanager
    def graph(self) -> Iterator[sqlite3.Connection]:
        """Open the graph view for a writer, after waiting until it holds all of the log."""
        self._follow_project()
        self._catch_up_graph()
        with view.require(self.home, "graph") as db:
            yield db

    def _follow_project(self) -> None:
        """Notice that the working directory's project was moved, or given another remote."""
        if not (self.passive or self._followed):
            self._followed = True
            with suppress(OSError, BusyError):
                project_links.follow(self.log, self.place)

    def _prepare(self) -> str:
        if self.log.purge_due():  # What is being erased must not be shown.
            return "missing"
        return reading.prepare(self.log, "graph", RULES_VERSION)

    def _take_in_edits(self) -> bool:
        """Turn what was edited in the vault into events. Return whether there was anything."""
        if self.passive:
            return False
        from evlog.hooks.reactors.vault_edits import reactor

        thorough, self._thorough = self._thorough, False
        with suppress(OSError, EvlogError):  # A full disk must not cost a reader its answer.
            return bool(reactor.take_in(self.log, thorough=thorough, wait=0))
        return False

    def _catch_up_graph(self) -> None:
        from evlog.hooks.worker.catch_up import catch_up

        catch_up(self.log, registry.built_in(self.home, "graph"), thorough=self._thorough)
        self._thorough = False

    def may_read(self, memory: Memory | Record) -> bool:
        """Say whether the caller may see this."""
        return not self.readable or memory.namespace in self.readable

    def find(self, name: str, *, forgotten: bool = False) -> Memory:
        """Return the one memory, in any project, that an id or any other printed name means."""
        with self.snapshot() as db:
            return names.find(db, name, self.may_read, forgotten=forgotten)

    def require_user(self, action: str) -> None:
        """Refuse a named agent what lies outside its namespace. See also `require`."""
        if self.agent:
            raise EvlogError(f"the agent {self.agent} may not {action}; ask the user to do it")

    def require(self, act: Act, command: str = "", cause: int = authority.UNASKED) -> None:
        """Refuse an act that the table of authority does not allow this caller.

        ``command`` is how the user would do it, unless the caller's own command line says so.
        """
        authority.require(self.trust, act, cause, command=self.command or command or "evlog ui")

    def check(self, records: Sequence[Record]) -> None:
        """Raise if the caller may not append these."""
        self.require_writable({record.namespace for record in records})
        if self.trust == "user":
            return
        for record in records:
            if record.type in _STORING or record.type not in events.TYPES:
                self._require_capture(record)
        checked = list(filter(permissions.is_checked, records))
        if not checked:
            return
        project = self.project
        with self.graph() as db:
            # What runs in a session's shell belongs to that project, whichever other it names.
            in_shell = not (self._trust or self.agent)
            own = queries.canonical(db, self.place.project) if in_shell else project
            session = next(permissions.sessions_at_work(self.log, db, own), [])
            typed = permissions.typed(session[-1]) if session else []
            for record in checked:
                permissions.refuse_echo(record, session, self.command)
                for need in permissions.needs(db, record, own):
                    self.require(need.act, need.command, self._cause(need.target, typed))

    def _cause(self, target: str, typed: list[str]) -> int:
        """Return how far the user asked for what an agent does to the memory ``target``."""
        if target and any(target[:8] in voice.own_words(text).lower() for text in typed):
            return authority.NAMED
        # A named agent reaches the user's memories only by the user's grant.
        return authority.PROMPTED if typed or self.agent else authority.UNASKED

    def _require_capture(self, record: Record) -> None:
        """Refuse an agent to store what the hooks would keep out."""
        files = record.data.get("files", ()) if record.type in _STORING else ()
        for project, folder in ((record.project, ""), (self.place.project, self.cwd)):
            if not self.recorder.admits(project, clock.now(), folder, *files):
                raise EvlogError(
                    "evlog is paused or excluded here, so nothing was stored",
                    "only the user changes that, with `evlog resume` or `evlog config exclude`",
                )

    def append(self, records: Iterable[Record]) -> list[Entry]:
        """Append what the caller may write, all or none. Return the records that were new."""
        records = [replace(r, trust=self.trust) if r.trust == "user" else r for r in records]
        self.check(records)
        return self.log.append(records)

    def require_writable(self, namespaces: set[str]) -> None:
        """Refuse a named agent the namespaces that it may not write to."""
        if not self.agent:
            return
        for namespace in namespaces - {self.namespace}:
            if namespace != BASE:
                raise EvlogError(f"{self.agent} may not write to {namespace}; use {self.namespace}")
            with self.graph() as db:
                grant = queries.fact(db, events.AgentAuthorized, self.agent)
            if not (grant and grant.allowed):
                raise EvlogError(
                    f"the agent {self.agent} may not write to base; use the namespace "
                    f"{self.namespace}, or ask the user to run `evlog authorize {self.agent}`"
                )

    def refresh(self, progress: "Progress | None" = None, *, thorough: bool = False) -> None:
        """Bring the views and their files up to date. The worker sees to ``vectors``.

        Only a failure of the graph view raises. Any other is reported, here and to ``doctor``.
        """
        from evlog.hooks.worker import wake
        from evlog.hooks.worker.catch_up import catch_up
        from evlog.projections.search import embed

        projectors = registry.prompt_views(self.home)
        try:
            catch_up(self.log, projectors, progress=progress, thorough=thorough)
        except (EvlogError, OSError) as error:
            catch_up(self.log, registry.built_in(self.home, "graph"))
            self.home.report("views", error)
            self.warn(str(error))
        if embed.available(self.home):
            wake.wake(self.home, wake.Job())

    def mark(self, memory: Memory, mark: events.Mark, time: int = 0) -> Record:
        """Return the record of a mark. It is dated after the last, even if the clock went back."""
        time = time or clock.after(memory.marked)
        return self.recorder.record(
            mark, project=memory.project, namespace=memory.namespace, time=time
        )

    def write(self, *records: Record) -> None:
        """Append, then refresh."""
        self.append(records)
        self.refresh()
