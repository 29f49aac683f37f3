"""A piece of work as Markdown: whole for a person, and within a budget for an agent."""

import re
from collections.abc import Sequence

from msgspec import Struct

from evlog.projections.memory.model import agent_name
from evlog.projections.memory.piece import CHECKS, OBJECTS, TRUNKS, Piece, Point, names
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut

HEADING = "Where work stopped"
_LINE_BYTES, _GOAL_BYTES = 190, 340
_NO_LIMIT = 1_000_000
_ORDER = "What was said, oldest first. Where two turns disagree, the later one holds."
_STOPS = {
    "interrupted": "Interrupted by the user at",
    "limit": "Stopped by a usage limit at",
    "error": "Stopped by an error at",
}


class _Section(Struct):
    """A labelled list."""

    label: str
    points: Sequence[Point]
    limit: int = _LINE_BYTES  # Bytes of each point, where room is short.
    sure: int = 2  # So many get room before any section gets more.
    ranks: Sequence[int] = ()  # The places of the points that get room first, if not in order.
    is_state: bool = True  # False where the turns themselves say it better.


def whole(work: Piece, course: str, others: Sequence[Piece]) -> str:
    """Return the ``course`` of a piece of work, how it stands, and a line for each other piece."""
    state = [s for s in _sections(work, most_files=30, has_goal=False) if s.is_state]
    commits = [Point(p.id, f"{p.text} ({p.ref[:7]})") for p in work.done if p.ref]
    body, _ = _fitted([*state, _Section("Committed", commits)], _NO_LIMIT)
    text = f"## {neutral(work.name)}\n\n{_state(work)}.\n\n{body}\n{_ORDER}\n{course}\n"
    return f"{text}\n### Other work\n\n{''.join(map(_line, others))}" if others else text


def brief(
    work: Piece, others: Sequence[Piece], room: int, *, is_here: bool
) -> tuple[str, list[str]]:
    """Return what a new session is told, and the memories in it.

    Work that shows no sign of being unfinished takes at most a line, and only on its own branch.
    """
    heading = f"### {HEADING}\n"
    others = [other for other in others if other.is_unfinished]
    if not (is_here and work.is_unfinished):
        listed = [work, *others] if work.is_unfinished else others
        finished, ids = _finished(work) if is_here else ("", [])
        lines = finished + "".join(map(_line, listed))
        return (heading + lines, ids + (_quoted(*listed) if listed else [])) if lines else ("", [])
    heading += f"{_state(work)}.\n"
    lines = "Other work:\n" + "".join(map(_line, others)) if others else ""
    sections = _sections(work, most_files=4 if work.left else 0, most_done=4)
    body, told = _fitted(sections, room - len((heading + lines).encode()))
    return heading + body + lines, list(dict.fromkeys([*told, *_quoted(work, *others)]))


def _finished(work: Piece) -> tuple[str, list[str]]:
    """Return a line for finished work, and its memories. It tells no result, which may be dated."""
    commits = [point for point in work.stints[-1].done if point.ref][-2:]
    if commits:
        points, text = commits, f"committed: {'; '.join(cut(c.text, 90) for c in commits)}"
    else:
        # A branch's next session goes on with its aim. On the trunk, that is over.
        points = [Point(work.goal.id, work.title) if work.branch in TRUNKS else _goal(work)]
        is_last_goal = not work.sessions[1:] or (work.latest and work.latest.id == work.goal.id)
        may_have_changed = work.corrections or not is_last_goal
        label = "began with" if may_have_changed else "worked on"
        text = f"{label}: {cut(points[0].text, _GOAL_BYTES)}"
        if last := [each for each in work.corrections if each.size and each.id == work.last_turn]:
            points += last
            text += f" — last corrected to: {cut(points[-1].asked, 120)}"
        elif work.latest and work.latest.id != work.goal.id:
            points.append(work.latest)
            text += f" — the last session: {cut(work.latest.text, 90)}"
        if work.files:
            text += f" — last edited {names(work.files)}"
    line = f"{_dated(work, text)} (more: evlog's `handoff`)\n"
    return line, [*(point.id for point in points), work.last_turn]


def _goal(work: Piece) -> Point:
    is_apart = work.is_named and not work.goal.text.startswith(work.title[:40])
    return Point(work.goal.id, f"{work.title}: {work.goal.text}") if is_apart else work.goal


def _reported(work: Piece, told: set[str]) -> _Section:
    """Return what the agent found. ``told`` has the starts of the requests that are told anyway."""
    asked = "".join(point.asked for point in work.found[:1] if point.asked[:60] not in told)
    label = neutral(f"Reported, when asked “{asked}”") if asked else "Reported"
    if work.is_found_dated:
        label += " (check first: files were changed since)"
    is_list = len(work.found) > 1
    return _Section(label, work.found, 130 if is_list else 300, sure=3, is_state=is_list)


def own(work: Piece, room: int) -> tuple[str, list[str]]:
    """Return what a session is told of its own work after compaction: the user's words first."""
    heading = "### This session's work\n"
    sections = _sections(work, is_running=True)
    goal, corrections, *_ = sections
    goal.limit, corrections.limit = 420, 300
    body, told = _fitted(sections, room - len(heading))
    return heading + body, list(dict.fromkeys([*told, work.last_turn]))


def _state(work: Piece) -> str:
    where = f" on `{cut(work.branch, 60)}`" if work.branch else ""
    state = ": unfinished" if work.is_unfinished else ""
    return neutral(f"{work.stints[-1].day}, {agent_name(work.client)}{where}{state}")


def _line(work: Piece) -> str:
    """Tell only the last session's part, so that no request gets another's result."""
    label, point = _ending(work)
    title = work.latest.text if work.latest else work.title
    ending = f"{label}: {point.text}" if point and point.text != title else label
    text = " — ".join(filter(None, (cut(title, 90), cut(ending, 90))))
    return _dated(work, f"{text} [{work.sessions[-1][:8]}]") + "\n"


def _dated(work: Piece, text: str) -> str:
    """Return a list item: the last day of the work, its branch, and the text made inert."""
    where = f" (`{cut(work.branch, 40)}`)" if work.branch else ""
    return f"- {work.stints[-1].day}" + neutral(f"{where} {text}")


def _ending(work: Piece) -> tuple[str, Point | None]:
    """Return how a piece stands, and the one point that shows it."""
    left = work.left
    if rest := (*left.remaining, *left.todos):
        return "left", min(rest, key=lambda point: bool(re.match(CHECKS, point.text)))
    if left.failing:
        return "failing", left.failing[0]
    if work.is_unfinished:
        stop = "hit a usage limit" if left.reason == "limit" else "cut off"
        return stop if left.unanswered else "not committed", None
    # The agent's own account of a change is often a detail, and may have been redone since.
    commits = [point for point in work.stints[-1].done if point.ref]
    return ("committed", commits[-1]) if commits else ("", None)


def _quoted(*pieces: Piece) -> list[str]:
    """Return the memories that the lines for these pieces may be taken from."""
    points = (
        point for work in pieces for point in (work.latest or work.goal, _ending(work)[1]) if point
    )
    return list(dict.fromkeys([*(point.id for point in points), pieces[0].last_turn]))


def _sections(
    work: Piece,
    *,
    most_files: int = 4,
    most_done: int = 99,
    is_running: bool = False,
    has_goal: bool = True,
) -> list[_Section]:
    def one(text: str) -> list[Point]:
        return [Point("", text)] if text else []

    def listed(paths: Sequence[str], most: int) -> list[Point]:
        more = f" and {len(paths) - most} more" if paths[most:] else ""
        return one(_paths(paths[:most]) + more) if most else []

    left = work.left
    stopped = _STOPS.get(left.reason, "Cut off, or still running, at")
    stopped = "Now working on" if is_running else stopped
    is_goal = has_goal and left.unanswered == work.goal.text
    request = "the goal above" if is_goal else left.unanswered
    todos = [Point(todo.id, f"{cut(todo.text, 150)} ({todo.id[:8]})") for todo in left.todos]
    told = {text[:60] for text in (work.goal.text, *(point.asked for point in work.corrections))}
    said = [  # A bare question corrects nothing.
        Point(p.id, f"{p.asked} → {cut(p.text, 100)}" if p.text else p.asked)
        for p in work.corrections
        if not p.asked.endswith("?") or re.search(OBJECTS, p.asked)
    ]
    answered = {point.id for point in work.corrections if point.text}
    results = {point.id for point in said if point.id in answered}
    changes = {text: p for p in work.done if p.id not in results and (text := _change(p, told))}
    done = [Point(point.id, text, size=point.size) for text, point in changes.items()]
    # The last change and the largest come first, and then the others by their size.
    places = sorted(range(len(done)), key=lambda at: (at != len(done) - 1, -done[at].size, -at))
    dirty = work.uncommitted if work.is_checked else ()
    doubt = " (check first: the edits were committed or discarded)" if work.is_overtaken else ""
    return [
        _Section("Goal", [_goal(work)], _GOAL_BYTES, is_state=False),
        _Section("The user's corrections", said, 260, ranks=range(len(said))[::-1], is_state=False),
        _Section(stopped, one(request), 340),
        _Section("Last said", one(left.last_words), sure=0, is_state=False),
        _Section(f"Left{doubt}", [*left.remaining, *todos], sure=4),
        _Section("Failed when last run", left.failing),
        _Section("Done", done, 270, sure=3, ranks=places[:most_done], is_state=False),
        _Section("Not committed", listed(dirty, max(most_files, 6)), 260),
        _Section(
            "Edited",
            listed([path for path in work.files if path not in dirty], most_files),
            200,
            sure=0,
        ),
        _reported(work, told),
        _Section("The agent asked", one(work.question)),
    ]


def _change(point: Point, told: set[str]) -> str:
    """Tell a commit, or a change after the request for it, unless that request is told already."""
    if point.ref:
        return f"{point.text} ({point.ref[:7]})"
    result = point.text
    if not point.asked or point.asked[:60] in told:
        return result
    if not result:
        says_little = point.asked.startswith("/") or (point.asked.endswith("?") and point.size < 2)
        return "" if says_little else f"Edits for “{point.asked}”"
    return f"“{cut(point.asked, 120)}” → {result}"


def _paths(paths: Sequence[str]) -> str:
    """List files, naming once a folder that several are in."""
    folders: dict[str, list[str]] = {}
    for path in paths:
        start = path.rfind("/") + 1
        folders.setdefault(path[:start], []).append(path[start:])
    return ", ".join(
        f"{folder}{{{', '.join(names)}}}" if folder and names[1:] else folder + ", ".join(names)
        for folder, names in folders.items()
    )


def _fitted(sections: list[_Section], room: int) -> tuple[str, list[str]]:
    """Return as much of the sections as fits, and the memories that it tells."""
    is_short = room < _NO_LIMIT
    chosen: list[dict[int, str]] = [{} for _ in sections]
    told: list[str] = []
    wanted = [
        (max(rank + 1 - section.sure, 0), at, rank, place)
        for at, section in enumerate(sections)
        for rank, place in enumerate(section.ranks or range(len(section.points)))
    ]
    for _, at, rank, place in sorted(wanted):
        section, point = sections[at], sections[at].points[place]
        text = neutral(cut(point.text, section.limit) if is_short else point.text)
        heading = 0 if chosen[at] else len(f"- {section.label} (00 of 00):\n".encode())
        cost = heading + len(f"  - {text}\n".encode())
        if cost <= room and rank == len(chosen[at]):
            room -= cost
            chosen[at][place] = text
            told.append(point.id)
    body = "".join(_block(s, texts) for s, texts in zip(sections, chosen, strict=True) if texts)
    return body, [name for name in dict.fromkeys(told) if name]


def _block(section: _Section, chosen: dict[int, str]) -> str:
    label, texts = section.label, [chosen[place] for place in sorted(chosen)]
    if len(texts) < len(section.points):
        label += f" ({len(texts)} of {len(section.points)})"
    if len(texts) == 1:
        return f"- {label}: {texts[0]}\n"
    return f"- {label}:\n" + "".join(f"  - {text}\n" for text in texts)
