"""The handoff: which piece of work to carry on, as it stands in the checkout at hand.

The user commits, merges and deletes branches without the agent, so git has the last word on what
is finished. Where git cannot say, the piece is told as it was recorded.
"""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from evlog.eventlog import clock, disk
from evlog.eventlog.git import cache, files, run
from evlog.eventlog.project import locate
from evlog.eventlog.record import BASE
from evlog.hooks.injection import handoff_text
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.occasion import Occasion
from evlog.projections.memory import checks, piece, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import TRUNKS, Left, Piece, Point
from evlog.projections.summary import choice
from evlog.projections.text.lines import plain

_BUDGET = 1600  # Bytes.
_SESSIONS = 30
_OTHERS = 3
_CURRENT = 7 * clock.DAY  # Unfinished work so much older than the newest is no longer mentioned.
_SECONDS = 0.5  # For one question to git.
_RENAMED = re.compile(rb" (\d+) [-+]\d+\tBranch: renamed refs/heads/(\S+) to ")


def latest(
    db: sqlite3.Connection,
    project: str,
    checkout: Checkout | None,
    namespaces: tuple[str, ...] = (BASE,),
    *,
    in_turn: bool = False,
    reader: str = "",
) -> list[Piece]:
    """Return the work to carry on, and after it the other unfinished pieces.

    That of the branch at hand comes first, and unfinished work before finished. An agent that asks
    ``in_turn`` is not told the request that it has just been given. ``reader`` is the session that
    is briefed, which is left out if it has only begun.
    """
    pieces = _pieces(choice.latest_sessions(db, project, _SESSIONS, namespaces, reader), checkout)
    if not pieces:
        return []
    left = pieces[0].left
    if in_turn and pieces[1:] and left.unanswered and not (left.reason or pieces[0].has_changes):
        del pieces[0]
    branch = checkout.place.branch if checkout else ""
    first = next((p for p in pieces if p.branch == branch and branch not in TRUNKS), pieces[0])
    current = [p for p in pieces if p is not first and pieces[0].time - p.time < _CURRENT]
    current = [_unless_given_up(p, pieces) if p.left.unanswered else p for p in current]
    waiting = [p for p in current if p.left or (p.uncommitted and p.cwd != first.cwd)]
    waiting.sort(key=lambda each: each.branch != branch)
    told = [checked(db, each, checkout) for each in (first, *waiting[:_OTHERS])]
    work = next((each for each in told if each.left and each.branch == branch), told[0])
    others = (each for each in told if each is not work)
    return [work, *(each for each in others if each.is_unfinished or each is told[0])]


def _unless_given_up(work: Piece, pieces: list[Piece]) -> Piece:
    """Take out a request that got no reply, once the user has plainly turned to other things."""
    since = (p for p in pieces if p.time > work.time and p.cwd == work.cwd and not p.left)
    if pieces[0].time - work.time <= clock.DAY and len(list(since)) < 2:
        return work
    return _without_request(work)


def of_session(db: sqlite3.Connection, summary: Memory, checkout: Checkout | None) -> list[Piece]:
    """Return a session's pieces of work, the last first, with what other sessions did on them."""
    sessions = queries.latest(db, summary.project, "summary", _SESSIONS, (summary.namespace,))
    pieces = _pieces([summary, *(other for other in sessions if other.id != summary.id)], checkout)
    own = [each for each in pieces if summary.session in each.sessions] or _pieces([summary])
    return [checked(db, each, checkout) for each in own[: 1 + _OTHERS]]


def after_compaction(
    db: sqlite3.Connection, checkout: Checkout, occasion: Occasion
) -> tuple[str, list[str]]:
    """Return the session's own work in 400 tokens, and the memories that it tells."""
    where = "session = ? AND session != '' AND +type = 'summary' AND shown"
    own = _pieces(list(queries.select(db, where, occasion.session)))
    if not own:
        return "", []
    if own[0].resumes:  # Its goal is that of the work which it was told to carry on.
        project = queries.canonical(db, occasion.place.project)
        others = queries.latest(db, project, "summary", _SESSIONS, occasion.namespaces)
        earlier = _pieces([each for each in others if each.session != occasion.session], checkout)
        before = (each for each in earlier if each.time < own[0].stints[0].start)
        own[0] = piece.joined([*before, own[0]])[0]
    said = tuple(point for each in reversed(own) for point in each.corrections)
    return handoff_text.own(checked(db, replace(own[0], corrections=said), checkout), _BUDGET)


def briefing(
    db: sqlite3.Connection, checkout: Checkout, occasion: Occasion, loaded: str
) -> tuple[str, list[str]]:
    """Return the handoff in 400 tokens under its heading, and the memories that it tells.

    A session that is resumed still knows its own. ``loaded`` has the plain words of the summary
    file that the client has read, if any.
    """
    project = queries.canonical(db, occasion.place.project)
    found = latest(db, project, checkout, occasion.namespaces, reader=occasion.session)
    if not found or occasion.session in found[0].sessions:
        return "", []
    place = checkout.place
    work, *others = (_unless_left_behind(each, place.branch) for each in found)
    # Work on the trunk is often given its branch between two sessions.
    moved = work.branch in TRUNKS and (not work.cwd or locate(work.cwd).root == place.root)
    is_same = work.branch == place.branch or {work.branch, place.branch} <= {*TRUNKS}
    is_here = is_same or (moved and work.is_unfinished)
    if work.branch in TRUNKS and not (work.is_unfinished or any(p.ref for p in work.done)):
        # Where work goes on to branches, it has left the trunk, and a session here starts afresh.
        recent = queries.latest(db, project, "summary", _SESSIONS, occasion.namespaces)
        is_here = is_here and all(session.branch in TRUNKS for session in recent)
    return handoff_text.brief(_without(work, loaded), others, _BUDGET, is_here=is_here)


def _unless_left_behind(work: Piece, branch: str) -> Piece:
    """Take out another branch's request that got no reply, unless more shows that it is open.

    The user may have closed that session on purpose, or have finished without the agent.
    """
    is_open = work.left.reason or (work.is_checked and work.uncommitted)
    return work if is_open or work.branch in (*TRUNKS, branch) else _without_request(work)


def _without_request(work: Piece) -> Piece:
    return replace(work, left=replace(work.left, unanswered="", last_words=""))


def _without(work: Piece, loaded: str) -> Piece:
    """Name by their ids alone the commits and to-dos whose words the agent has already."""

    def shortened(points: tuple[Point, ...], name: str) -> tuple[Point, ...]:
        known = [point for point in points if point.text and f" {plain(point.text)} " in loaded]
        return tuple(replace(point, text=name) if point in known else point for point in points)

    stints = (replace(s, done=shortened(s.done, "as in the summary")) for s in work.stints)
    left = replace(work.left, todos=shortened(work.left.todos, "the summary's open task"))
    return replace(work, stints=tuple(stints), left=left)


def _pieces(summaries: list[Memory], checkout: Checkout | None = None) -> list[Piece]:
    """Return the sessions' pieces, newest first. Mere questions count only if there is no more."""
    recorded = (each for summary in summaries for each in piece.decode(summary.pieces))
    pieces = piece.joined(renamed(recorded, checkout))
    return [each for each in pieces if not each.is_aside] or pieces[:1]


def renamed(pieces: Iterable[Piece], checkout: Checkout | None) -> Iterator[Piece]:
    """Give the branch at hand the work that was done under its former names."""
    git, branch = (checkout.place.git, checkout.place.branch) if checkout else ("", "")
    log = disk.read(os.path.join(git, "logs/refs/heads", branch)) if git and branch else None
    until = {os.fsdecode(old): int(at) * clock.SECOND for at, old in _RENAMED.findall(log or b"")}
    for each in pieces:
        is_former = each.time < until.get(each.branch, 0) + clock.SECOND
        yield replace(each, branch=branch) if is_former else each


def checked(db: sqlite3.Connection, work: Piece, checkout: Checkout | None) -> Piece:
    """Take out what has been closed, committed or given up since."""
    tasks = queries.shown(db, [todo.id for todo in work.left.todos])
    still_open = {task.id for task in tasks if task.status == "active"}
    left = replace(work.left, todos=tuple(t for t in work.left.todos if t.id in still_open))
    work = replace(work, left=left)
    commits = queries.shown(db, [point.id for point in work.done if point.ref])
    tree = locate(work.cwd) if checkout and checkout.place.git and work.cwd else None
    if not (checkout and tree and tree.git == checkout.place.git):
        return _with_reverts(work, {m.id for m in commits if checks.last(db, m).reverted})
    work = _with_reverts(work, {m.id for m in commits if checkout.is_reverted(db, m)})
    is_foreign = work.branch != checkout.place.branch and not checkout.is_trunk(work.branch)
    is_over = is_foreign and bool(work.left or work.uncommitted) and _is_over(checkout, work)
    over = replace(work, left=Left(), question="", found=(), uncommitted=())
    if work.branch not in (*TRUNKS, tree.branch):
        # Its changes are committed or stashed, or came along to the branch that is there now.
        return over if is_over else replace(work, uncommitted=())
    changed = _changed(tree.root, work.files) if work.files else None
    if changed is None:
        return work
    if is_over and not changed:
        return over
    if work.uncommitted and not changed:
        left = Left(todos=left.todos, remaining=left.remaining)
        work = replace(work, left=left, question="", is_overtaken=True)
    return replace(work, uncommitted=tuple(changed), is_checked=True)


def _with_reverts(work: Piece, reverted: set[str]) -> Piece:
    def marked(point: Point) -> Point:
        is_reverted = point.id in reverted
        return replace(point, text=f"Reverted since: {point.text}") if is_reverted else point

    stints = (replace(stint, done=tuple(map(marked, stint.done))) for stint in work.stints)
    return replace(work, stints=tuple(stints))


def _changed(root: str, paths: tuple[str, ...]) -> list[str] | None:
    """Return those of the files that differ from the last commit."""

    def ask(_: list[str]) -> list[str] | None:
        status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        listed = run.ask(root, "--literal-pathspecs", *status, "--", *paths, seconds=_SECONDS)
        return None if listed is None else [entry[3:] for entry in listed.split("\0")]

    sources = files.head_files(root) + [os.path.join(root, path) for path in paths]
    changed = cache.answer(f"status {root}", sources, ask)
    return None if changed is None else [path for path in paths if path in changed]


def _is_over(checkout: Checkout, work: Piece) -> bool:
    """Say whether a piece's branch is deleted, or its changes are merged into the checkout."""
    if checkout.tip_of(work.branch) == "":
        return True
    merged = checkout.is_merged(work.branch)
    if merged is None and work.left and work.has_changes:
        merged = checkout.is_merged_now(work.branch)
    return work.has_changes and bool(merged)
