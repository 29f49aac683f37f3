"""A standup: each piece of work in a stretch of time, what was decided, and what is open."""

import sqlite3
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app import browse, times
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.hooks.injection import handoff
from evlog.hooks.injection.checkout import Checkout
from evlog.projections.graph import listing
from evlog.projections.memory import checks, piece, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import Left, Piece
from evlog.projections.text import dates, outcomes
from evlog.projections.text.lines import cut, plain, prose

_ACCOUNTS = 3  # Of the changes that were not committed, so many are told for a piece of work.
_CLOSED_TASKS = 500  # So many of the newest closed tasks are looked at for one closed lately.


class ReportLine(Struct, frozen=True):
    """One line of a report. ``id`` is the memory that it tells, and ``ref`` a commit's hash."""

    id: str
    text: str
    branch: str = ""
    ref: str = ""


class ReportedWork(Struct, frozen=True):
    """A piece of work: what it was for, what came of it, and what is left."""

    title: str
    branch: str
    done: list[ReportLine]
    left: list[str]


class ProjectReport(Struct, frozen=True):
    """One project's part of a report. Each list is oldest first, but ``open`` is newest first."""

    project: str
    sessions: int
    work: list[ReportedWork]
    done: list[ReportLine]  # What came of the work, and milestones and closed tasks beside it.
    looked_into: list[str]
    decided: list[ReportLine]
    learned: list[ReportLine]
    open: list[ReportLine]


class Standup(Struct, frozen=True):
    """The projects that have something to tell. The times are UTC microseconds."""

    since: int
    until: int
    projects: list[ProjectReport]


def report(
    space: Workspace, since: str = "", until: str = "", *, everywhere: bool = False
) -> Standup:
    """Report on a stretch of time, by default from the last working day until now.

    Of other projects than the caller's, only those with activity in that time appear.
    """
    wanted = browse.make_filter(space, everywhere=everywhere, since=since, until=until)
    end = clock.now() if wanted.until is None else wanted.until
    start = wanted.since
    if start is None:
        start = dates.midnight(times.last_working_day(end - 1))
    wanted = replace(wanted, since=start, general=False)
    parts, here = [], browse.checkout(space)
    with space.snapshot() as db:
        for project in list(queries.projects(db)) if everywhere else [space.project]:
            part = _of_project(db, replace(wanted, project=project), here, start, end)
            active = part.sessions or part.done or part.decided or part.learned
            if active or (part.open and not everywhere):
                parts.append(part)
    return Standup(start, end, parts)


def _of_project(
    db: sqlite3.Connection, wanted: listing.Filter, here: Checkout | None, start: int, end: int
) -> ProjectReport:
    project = wanted.project or ""
    stated = replace(wanted, types=("milestone", "decision", "lesson"))
    found = [m for m in listing.memories(db, stated, oldest_first=True) if _own(m)]
    worked = _pieces(db, wanted, here, start, end)
    sessions = {session for each in worked for session in each.sessions}
    worked = [handoff.checked(db, each, here) for each in reversed(worked) if not each.is_aside]
    topics = [topic for topic in map(_topic, worked) if topic.done or topic.left]
    done = [item for topic in topics for item in topic.done]
    told = {point.id for each in worked for point in each.done}
    milestones = (m for m in found if m.type == "milestone" and m.status != "superseded")
    done += [_item(memory) for memory in milestones if memory.id not in told]
    closed = replace(wanted, since=None, types=("task",), status="done")
    for task in islice(listing.memories(db, closed), _CLOSED_TASKS):
        if _own(task) and not task.is_todo and start <= task.marked < end:
            done.append(ReportLine(task.id, f"Closed: {_statement(task)}"))
    goals = {each.goal.id for each in worked if each.has_changes}  # A plan is told as its work.
    in_force = [m for m in found if m.status == "active" and m.id not in goals]
    is_here = here and project == queries.canonical(db, here.place.project)
    caveats = here.caveats if here and is_here else checks.caveats
    lines = [(m.type, _item(m, caveats(db, m))) for m in in_force]
    tasks = queries.open_tasks(db, project, wanted.namespaces)
    return ProjectReport(
        project=project,
        sessions=len(sessions),
        work=topics,
        done=_distinct(done),
        looked_into=list(dict.fromkeys(p.name for p in worked if p.found and not p.has_changes)),
        decided=_distinct([line for kind, line in lines if kind == "decision"]),
        learned=_distinct([line for kind, line in lines if kind == "lesson"]),
        open=[_item(task) for task in tasks if wanted.until is None or task.time < end],
    )


def _pieces(
    db: sqlite3.Connection, wanted: listing.Filter, here: Checkout | None, start: int, end: int
) -> list[Piece]:
    """Return the work between two times. Its session, and so its summary, may end later."""
    summaries = listing.memories(db, replace(wanted, types=("summary",), until=None))
    own = (each for summary in filter(_own, summaries) for each in piece.decode(summary.pieces))
    clipped = (_within(each, start, end) for each in own)
    return piece.joined(handoff.renamed((each for each in clipped if each.stints), here))


def _within(work: Piece, start: int, end: int) -> Piece:
    """Return a piece with only its days between two times. What was left then is not known."""
    stints = tuple(stint for stint in work.stints if stint.end >= start and stint.start < end)
    return replace(work, stints=stints, left=work.left if work.time < end else Left())


def _topic(each: Piece) -> ReportedWork:
    accounts = [point for point in each.done if point.text and not point.ref]
    lesser = sorted(accounts, key=lambda point: -outcomes.weight(point.text))[_ACCOUNTS:]
    points = piece.outcomes(each, [point for point in each.done if point not in lesser])
    done = [ReportLine(point.id, point.text, each.branch, point.ref) for point in points]
    left = [point.text for point in (*each.left.remaining, *each.left.todos)]
    left += [f"mend {point.text}" for point in each.left.failing]
    if each.left.unanswered and not left:
        left = [f"“{cut(each.left.unanswered, 120)}”"]
    title = each.name
    if title.endswith("…") and done:  # A long request says less at a glance than its outcome.
        if "`" not in done[0].text and each.files and not done[0].ref:
            done[0] = replace(done[0], text=f"{done[0].text} (`{each.files[0]}`)")
        title = done[0].text
    return ReportedWork(title, each.branch, done, left)


def _own(memory: Memory) -> bool:
    """A teammate's memory is not the caller's work, and a note in the vault is no activity."""
    return memory.trust != "external" and not memory.path


def _item(memory: Memory, caveats: Sequence[str] = ()) -> ReportLine:
    lead = f"({', '.join(caveats)}) " if caveats else ""
    ref = memory.ref if memory.is_commit else ""
    return ReportLine(memory.id, lead + _statement(memory), memory.branch, ref)


def _statement(memory: Memory) -> str:
    is_titled = (memory.is_commit or memory.is_plan) and not memory.revisions
    return memory.title if is_titled else prose(memory.text, 300)


def _distinct(items: list[ReportLine]) -> list[ReportLine]:
    return list({plain(item.text): item for item in items}.values())
