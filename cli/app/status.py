"""The state of a store and of one project in it, as plain values and as lines."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.sync import unsent
from evlog.eventlog import clock
from evlog.eventlog.storage import spool
from evlog.hooks.reactors.distiller import journal
from evlog.projections.graph import receipts
from evlog.projections.memory import queries
from evlog.projections.runtime import registry, view
from evlog.projections.search import embed
from evlog.projections.search import projector as vectors

_DAYS = 28
_BARS = "·▁▂▃▄▅▆▇█"


def gather(space: Workspace) -> dict[str, Any]:
    """Return what ``status --json`` prints."""
    home, project, now = space.home, space.project, clock.now()
    offset = clock.local_offset(now)
    with space.graph() as db:
        mine = f"FROM memories WHERE project = ? AND shown {queries.within(space.readable)}"
        values = (project, *space.readable)
        counts = dict(db.execute(f"SELECT type, count(*) {mine} GROUP BY type", values))
        tasks = f"SELECT count(*) {mine} AND type = 'task' AND status = 'active'"
        open_tasks = db.execute(tasks, values).fetchone()[0]
        times = db.execute(f"SELECT time {mine} AND time > ?", (*values, now - _DAYS * clock.DAY))
        by_day = Counter(clock.day(time, offset) for (time,) in times)
        sessions, injections, tokens = receipts.spent(db, project)
        projects = queries.projects(db)
    days = [clock.day(now - back * clock.DAY, offset) for back in reversed(range(_DAYS))]
    head = space.log.head()
    names = [*registry.BUILT_IN, *(projector.name for projector in registry.added(home))]
    return {
        "home": home.path,
        "vault": home.vault,
        "project": project,
        "projects": projects,
        "paused": not space.recorder.admits(space.place.project if space.here else project, now),
        "memories": sum(counts.values()),
        "types": counts,
        "open_tasks": open_tasks,
        "activity": {day: by_day[day] for day in days},
        "injected": {"sessions": sessions, "injections": injections, "tokens": tokens},
        "log": {"head": head, "spooled": len(spool.waiting(home))},
        "views": {name: _lag(space, name, head) for name in names},
        "search": "hybrid" if embed.available(home) else "lexical",
        "sync": unsent.gather(space),
        "distiller": journal.to_json(home),
    }


def _lag(space: Workspace, name: str, head: int) -> dict[str, int]:
    if (db := view.open_view(space.home, name)) is None:
        return {"cursor": 0, "lag": head}
    with closing(db):
        cursor = view.cursor_of(db)
        waiting = {"waiting": vectors.waiting(db)} if name == "vectors" else {}
    return {"cursor": cursor, "lag": max(head - cursor, 0), **waiting}


def lines(report: dict[str, Any]) -> Iterator[str]:
    """Yield the report for a person or for Claude."""
    for label, text in _rows(report):
        yield f"{label:<10} {text}"


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    count, lexical = console.count, report["search"] == "lexical"
    paused = " (paused or excluded; see `evlog resume`)" * report["paused"]
    yield "Project", report["project"] + paused
    kinds = ", ".join(f"{kind} {number:,}" for kind, number in report["types"].items())
    yield "Memories", f"{report['memories']:,}" + f": {kinds}" * bool(kinds)
    yield "Open tasks", f"{report['open_tasks']:,}"
    activity = list(report["activity"].values())
    bars = "".join(_BARS[-(-number * 8 // (max(activity) or 1))] for number in activity)
    yield "Activity", f"{bars} {sum(activity):,} in the last {_DAYS} days"
    given = report["injected"]
    spent = f"{count(given['tokens'], 'token')} in {count(given['injections'], 'injection')}"
    yield "Injected", f"{spent}, over {count(given['sessions'], 'session')}"
    advice = (
        "`evlog update vectors` fetches it"
        if embed.installed()
        else "install evlog-memory[semantic]"
    )
    yield "Search", f"lexical only, without the model; {advice}" if lexical else "words and vectors"
    states = []
    for name, state in report["views"].items():
        if name == "vectors" and lexical:
            states.append("vectors off")
        elif state.get("waiting"):
            states.append(f"{name} lags by {count(state['waiting'], 'memory', 'memories')}")
        else:
            states.append(
                f"{name} " + (f"lags by {state['lag']:,} B" if state["lag"] else "current")
            )
    yield "Views", ", ".join(states)
    yield "Distiller", journal.line(report["distiller"])
    size = f"{report['log']['head']:,} B of log, {count(len(report['projects']), 'project')}"
    yield "Store", f"{report['home']}: {size}"
    yield "Vault", report["vault"]
    yield from (("Sync", unsent.describe(row)) for row in report["sync"])
