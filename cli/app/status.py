"""The state of a store and of one project in it. The fields are those of ``status --json``."""

from collections import Counter
from contextlib import closing
from datetime import timedelta
from typing import Any

from msgspec import Struct

from evlog.cli.app import times
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import unsent
from evlog.eventlog import clock
from evlog.eventlog.storage import spool
from evlog.hooks.reactors.distiller import journal
from evlog.projections.graph import listing, receipts
from evlog.projections.memory import queries
from evlog.projections.runtime import registry, view
from evlog.projections.search import embed
from evlog.projections.search import projector as vectors

_DAYS = 28


class Injected(Struct, frozen=True):
    """What the project's sessions were given. The tokens include the summary block's."""

    sessions: int
    injections: int
    tokens: int


class LogState(Struct, frozen=True):
    """The log's size in bytes, and the number of records that wait in the spool."""

    head: int
    spooled: int


class ViewState(Struct, frozen=True, omit_defaults=True):
    """How far a view has come, in bytes of log. ``waiting`` counts what has no vector yet."""

    cursor: int
    lag: int
    waiting: int | None = None


class Status(Struct, frozen=True, kw_only=True):
    """A project's counts, and the health of the store."""

    home: str
    vault: str
    project: str
    projects: dict[str, int]
    paused: bool
    memories: int
    types: dict[str, int]
    clients: dict[str, int]  # Memories that no coding agent made are not counted here.
    open_tasks: int
    activity: dict[str, int]  # Memories by local day.
    injected: Injected
    log: LogState
    views: dict[str, ViewState]
    search: str
    sync: list[dict[str, Any]]
    distiller: dict[str, Any]


def gather(space: Workspace) -> Status:
    """Return the status of the caller's project."""
    home, project, now = space.home, space.project, clock.now()
    own = listing.Filter(project=project, general=False, namespaces=space.readable)
    first_day = times.day_of(now) - timedelta(_DAYS - 1)
    days = [first_day + timedelta(number) for number in range(_DAYS + 1)]
    with space.snapshot() as db:
        groups = listing.groups(db, own)
        by_day = listing.count_between(db, own, [times.midnight(day) for day in days])
        injected = Injected(*receipts.spent(db, project))
        open_tasks = len(queries.open_tasks(db, project, space.readable))
        projects = queries.projects(db)
    types: Counter[str] = Counter()
    clients: Counter[str] = Counter()
    for group, size in groups.items():
        types[group.type] += size
        if group.client:
            clients[group.client] += size
    head = space.log.head()
    names = [*registry.BUILT_IN, *(projector.name for projector in registry.added(home))]
    return Status(
        home=home.path,
        vault=home.vault,
        project=project,
        projects=projects,
        paused=not space.recorder.admits(space.place.project if space.here else project, now),
        memories=types.total(),
        types=dict(sorted(types.items())),
        clients=dict(sorted(clients.items())),
        open_tasks=open_tasks,
        activity={day.isoformat(): size for day, size in zip(days[:-1], by_day, strict=True)},
        injected=injected,
        log=LogState(head, len(spool.waiting(home))),
        views={name: _view_state(space, name, head) for name in names},
        search="hybrid" if embed.available(home) else "lexical",
        sync=unsent.gather(space),
        distiller=journal.to_json(home),
    )


def _view_state(space: Workspace, name: str, head: int) -> ViewState:
    db = view.open_view(space.home, name)
    if db is None:
        return ViewState(0, head)
    with closing(db):
        cursor = view.cursor_of(db)
        waiting = vectors.waiting(db) if name == "vectors" else None
    return ViewState(cursor, max(head - cursor, 0), waiting)
