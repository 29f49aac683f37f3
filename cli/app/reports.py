"""A standup: what was done and decided in a stretch of time, and what is still open."""

import sqlite3
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app import browse, times
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.projections.graph import listing
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.rollups import work
from evlog.projections.text.lines import plain

_CLOSED_TASKS = 500  # So many of the newest closed tasks are looked at for one closed lately.


class Item(Struct, frozen=True):
    """One line of a report. ``id`` is the memory that it tells, and ``ref`` a commit's hash."""

    id: str
    text: str
    branch: str = ""
    ref: str = ""


class ProjectReport(Struct, frozen=True):
    """One project's part of a report. Each list is oldest first, but ``open`` is newest first."""

    project: str
    sessions: int
    done: list[Item]
    looked_into: list[str]
    decided: list[Item]
    learned: list[Item]
    open: list[Item]


class Report(Struct, frozen=True):
    """The projects that have something to tell. The times are UTC microseconds."""

    since: int
    until: int
    projects: list[ProjectReport]


def report(
    space: Workspace, since: str = "", until: str = "", *, everywhere: bool = False
) -> Report:
    """Report on a stretch of time, by default from the last working day until now.

    Of other projects than the caller's, only those with activity in that time appear.
    """
    wanted = browse.make_filter(space, everywhere=everywhere, since=since, until=until)
    end = clock.now() if wanted.until is None else wanted.until
    start = wanted.since
    if start is None:
        start = times.midnight(times.last_working_day(end - 1))
    wanted = replace(wanted, since=start, general=False)
    parts = []
    with space.snapshot() as db:
        for project in list(queries.projects(db)) if everywhere else [space.project]:
            part = _of_project(db, replace(wanted, project=project), start, end)
            active = part.sessions or part.done or part.decided or part.learned
            if active or (part.open and not everywhere):
                parts.append(part)
    return Report(start, end, parts)


def _of_project(
    db: sqlite3.Connection, wanted: listing.Filter, start: int, end: int
) -> ProjectReport:
    project = wanted.project or ""
    found = [work.condense(m) for m in listing.memories(db, wanted, oldest_first=True) if _own(m)]
    sessions = work.sessions(found)
    done = [
        Item(outcome.id, outcome.text, session.branch, outcome.ref)
        for session in sessions
        for outcome in session.outcomes
    ]
    done += [_item(m) for m in found if work.is_achievement(m) and not m.session]
    closed = replace(wanted, since=None, types=("task",), status="done")
    for task in islice(listing.memories(db, closed), _CLOSED_TASKS):
        if _own(task) and not task.is_todo and start <= task.marked < end:
            done.append(Item(task.id, f"Closed: {work.statement(task)}"))
    in_force = [memory for memory in found if memory.status == "active"]
    tasks = queries.open_tasks(db, project, wanted.namespaces)
    return ProjectReport(
        project=project,
        sessions=len(sessions),
        done=_distinct(done),
        looked_into=list(dict.fromkeys(s.subject for s in sessions if s.subject)),
        decided=_distinct([_item(m) for m in in_force if m.type == "decision"]),
        learned=_distinct([_item(m) for m in in_force if m.type == "lesson"]),
        open=[_item(task) for task in tasks if wanted.until is None or task.time < end],
    )


def _own(memory: Memory) -> bool:
    """A teammate's memory is not the caller's work, and a note in the vault is no activity."""
    return memory.trust != "external" and not memory.path


def _item(memory: Memory) -> Item:
    ref = memory.ref if memory.is_commit else ""
    return Item(memory.id, work.statement(memory), memory.branch, ref)


def _distinct(items: list[Item]) -> list[Item]:
    return list({plain(item.text): item for item in items}.values())
