"""Which memories a new session should know, for the summary block and the briefing alike.

Notes are chosen by their worth: how often they were said or looked up, and whether they are about
the work at hand. Age only breaks ties. No clock is read: "recent" is the project's latest sessions.
"""

import sqlite3
from collections.abc import Callable

from msgspec import Struct

from evlog.eventlog import clock
from evlog.eventlog.record import BASE
from evlog.projections.memory import piece, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import TRUNKS
from evlog.projections.summary.entries import size


class Section(Struct, frozen=True):
    """A heading, and the bytes that each line below it may quote."""

    title: str
    length: int


SECTIONS = {
    "preference": Section("Preferences", 200),
    "pinned": Section("Pinned", 300),
    "habit": Section("Habits", 220),
    "decision": Section("Key Decisions", 280),
    "lesson": Section("Lessons", 280),
    "task": Section("Open Tasks", 170),
    "note": Section("Notes", 280),
    "summary": Section("Recent Sessions", 110),
    "error": Section("Recent Errors", 230),
}
_ALWAYS_TOLD = {"preference": "told at every start", "pinned": "pinned", "habit": "a habit"}
MIXED = ("pinned", "note")  # The sections whose lines must give their own type.
# The order in which the sections take a line, until the room is spent.
BRIEFING = (
    *("pinned",) * 40,
    *("habit",) * 4,
    *("decision", "lesson", "task", "note") * 4,
    *("error",) * 2,
    *("decision", "task", "decision", "lesson", "task", "note") * 2,
)
_RECENT_SESSIONS = 5
_HABIT_LIFETIME = 90 * clock.DAY  # Long, since a habit that is heeded is no longer asked for.
_INFERRED = ("distill", "auto-memory")
_ANYWAY = 5  # Beyond so many of a section, a note needs more for it than being new.
_CONSIDERED = 500  # Of each type, the newest.
_PUNCTUATION = str.maketrans(dict.fromkeys("`'\"()[]{}.,:;!?/-_", " "))
_COMMON = frozenset(
    """about added after again asked before branch change changed changes check commit committed
    could ended files first other please review should tests their there these this update using
    where which would""".split()  # noqa: SIM905
)


class Work(Struct, frozen=True):
    """The work at hand, as far as the branch and its latest session show it."""

    branch: str = ""
    sessions: list[Memory] = []  # The project's latest, newest first.
    files: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()

    def nearness(self, memory: Memory) -> int:
        """Count the ways in which a memory is about it."""
        same_branch = memory.branch == self.branch and self.branch not in TRUNKS
        same_files = not self.files.isdisjoint(memory.files)
        text = memory.text[:400].lower()
        return 2 * same_branch + same_files + (sum(word in text for word in self.words) > 1)

    def has_overtaken(self, todo: Memory) -> bool:
        """Say whether a later session went on with a to-do's work. It would not tick the item."""
        own = {path for s in self.sessions if s.session == todo.session for path in s.files}
        later = (s for s in self.sessions if s.time > todo.time and s.session != todo.session)
        edited = {path for s in later if s.branch == todo.branch for path in s.files}
        return todo.is_todo and bool(edited & own if todo.branch in TRUNKS else edited)


def latest_sessions(
    db: sqlite3.Connection, project: str, limit: int, namespaces: tuple[str, ...], reader: str
) -> list[Memory]:
    """Return the newest summaries, without that of the session ``reader`` if it has only begun.

    A client may send the first prompt before the start, and that prompt is no earlier work.
    """

    def has_only_begun(summary: Memory) -> bool:
        pieces = piece.decode(summary.pieces)
        turns = sum(stint.turns for each in pieces for stint in each.stints)
        return turns < 2 and all(each.left.unanswered and not each.has_changes for each in pieces)

    found = queries.latest(db, project, "summary", limit + 1, namespaces)
    return [m for m in found if not (reader and m.session == reader and has_only_begun(m))][:limit]


def work_at_hand(
    db: sqlite3.Connection,
    project: str,
    branch: str = "",
    namespaces: tuple[str, ...] = (BASE,),
    reader: str = "",
) -> Work:
    """Describe the work on a branch, by default on that of the latest session."""
    sessions = latest_sessions(db, project, _RECENT_SESSIONS, namespaces, reader)
    branch = branch or next((session.branch for session in sessions), "")
    last = ([session for session in sessions if session.branch == branch] or sessions)[:1]
    text = " ".join([branch, *(session.title for session in last)]).lower()
    words = {word for word in text.translate(_PUNCTUATION).split() if len(word) > 4} - _COMMON
    files = frozenset(path for session in last for path in session.files)
    return Work(branch, sessions, files, frozenset(words))


def wishes(
    db: sqlite3.Connection, project: str, namespaces: tuple[str, ...] = (BASE,)
) -> list[Memory]:
    """Return the preferences that the agent is to follow, those said most often first."""
    found = filter(_is_wish, _in_force(db, project, "preference", namespaces, -1))
    return sorted(found, key=lambda m: (not m.pinned, -m.said, m.trust != "user", -m.last_said))


def candidates(
    db: sqlite3.Connection,
    project: str,
    work: Work,
    reprieve: Callable[[sqlite3.Connection, Memory], str],
    namespaces: tuple[str, ...] = (BASE,),
) -> dict[str, list[Memory]]:
    """Return the memories that each section but the wishes' would show, best first.

    ``reprieve`` says which superseded decisions hold for the reader.
    """
    recent = {session.session for session in work.sessions}
    replaced = (m for m in queries.replaced(db, project) if m.namespace in namespaces)
    holding = [m for m in replaced if m.type == "decision" and not m.inert and reprieve(db, m)]

    def is_current(memory: Memory) -> bool:
        """An answer or a to-do belongs to one piece of work, unless someone has taken it up."""
        of_last_session = any(memory.session == last.session for last in work.sessions[:1])
        is_elsewhere = memory.is_todo and memory.branch not in (*TRUNKS, work.branch)
        if (of_last_session and not is_elsewhere) or memory.marked or memory.said > 1:
            return True
        is_alive = memory.branch not in TRUNKS or memory.session in recent
        return memory.branch == work.branch and is_alive and not work.has_overtaken(memory)

    def by_worth(*kinds: str) -> list[Memory]:
        found = [m for kind in kinds for m in _in_force(db, project, kind, namespaces)]
        texts = {memory.text for memory in found}
        found += [m for m in holding if m.type in kinds and m.text not in texts]
        found = [m for m in found if not (m.pinned or m.is_plan or m.is_compaction or _is_wish(m))]
        found = [m for m in found if m.source != "answer" or is_current(m)]
        worth = {memory.id: _worth(memory, work) for memory in found}
        found.sort(key=lambda m: (-worth[m.id], -m.last_said, m.order))
        return [m for n, m in enumerate(found) if n < _ANYWAY or worth[m.id] > 1]

    def task_order(task: Memory) -> tuple[bool, int, int, int]:
        """This branch's first, then the newest. Tasks listed together keep their order."""
        batch = task.time // (600 * clock.SECOND)
        return task.branch not in ("", work.branch), -batch, task.time, task.order

    pinned = queries.select(db, f"pinned AND shown AND status = 'active' {queries.NEWEST}")
    here = [m for m in pinned if (m.general or m.project == project) and m.namespace in namespaces]
    here += [memory for memory in holding if memory.pinned]
    tasks = [task for task in queries.open_tasks(db, project, namespaces) if not task.pinned]
    tasks = sorted((t for t in tasks if not t.is_todo or is_current(t)), key=task_order)
    others = by_worth("context", "observation", "preference")
    errors = queries.latest(db, project, "error", 20, namespaces)
    return {
        "pinned": [memory for memory in here if not _is_wish(memory)],
        "habit": _habits(db, project, others, work, namespaces),
        "decision": by_worth("decision"),
        "lesson": by_worth("lesson"),
        "task": [t for n, t in enumerate(tasks) if n < _ANYWAY - 2 or _is_wanted(t, recent)],
        "note": [memory for memory in others if not memory.is_habit],
        "summary": work.sessions,
        "error": [m for m in errors if not (m.pinned or m.is_failure)],
        "failure": [m for m in errors if m.is_failure and m.session in recent],
    }


def is_usual(db: sqlite3.Connection, habit: Memory) -> bool:
    """Say whether a habit has come up in a third of the sessions since it first did."""
    sql = """SELECT count(*) FROM memories
        WHERE project = ? AND type = 'summary' AND status = 'active' AND time > ? AND shown"""
    later: int = db.execute(sql, (habit.project, habit.time)).fetchone()[0]
    return later < 3 * habit.said


def fill(
    waiting: dict[str, list[Memory]],
    turns: tuple[str, ...],
    room: int,
    line: Callable[[str, Memory], str],
) -> dict[str, list[tuple[Memory, str]]]:
    """Give each section its lines, in the order of ``turns``, until ``room`` bytes are spent."""
    remaining = {section: iter(memories) for section, memories in waiting.items()}
    chosen: dict[str, list[tuple[Memory, str]]] = {section: [] for section in SECTIONS}
    for section in turns:
        if memory := next(remaining[section], None):
            text = line(section, memory)
            cost = size(text) + (0 if chosen[section] else len(SECTIONS[section].title) + 6)
            if cost <= room:
                room -= cost
                chosen[section].append((memory, text))
            else:
                remaining[section] = iter(())
    return {section: lines for section, lines in chosen.items() if lines}


def reason(section: str, memory: Memory, work: Work | None = None) -> str:
    """Say why a memory was chosen for a section."""
    words = [f"said {memory.said} times"] if memory.said > 1 else []
    if section in _ALWAYS_TOLD:
        words.insert(0, _ALWAYS_TOLD[section])
    elif work and work.nearness(memory):
        words.append("about the work at hand")
    elif memory.recalls:
        words.append("looked up before")
    return (", ".join(words) or "one of the newest").capitalize()


def _habits(
    db: sqlite3.Connection,
    project: str,
    notes: list[Memory],
    work: Work,
    namespaces: tuple[str, ...],
) -> list[Memory]:
    """Return the habits among the notes that still hold, those said most often first."""
    oldest = max((session.time for session in work.sessions), default=0) - _HABIT_LIFETIME
    habits = [m for m in notes if m.is_habit and max(m.last_said, m.marked) > oldest]
    if not habits:
        return []
    wished = [piece.words(wish.text) for wish in wishes(db, project, namespaces)]
    latest: dict[frozenset[str], Memory] = {}
    for habit in sorted(habits, key=lambda m: m.last_said):
        asked = piece.words(habit.recurrence.request)
        if asked and any(asked <= wish for wish in wished):
            continue  # The wish says the same, or ends it.
        # Of a request and its ban, the later holds.
        latest[asked - {"never"} or frozenset({habit.id})] = habit
    return sorted((m for m in habits if m in latest.values()), key=lambda m: -m.said)


def _worth(memory: Memory, work: Work) -> int:
    is_anchor = memory.path.startswith("projects/")  # What the user wrote about the whole project.
    stated = 0 if memory.source == "answer" else 1 + (memory.trust == "user" and not memory.path)
    repeated = 2 * min(memory.said - 1, 3) + min(memory.recalls, 2)
    return 9 * is_anchor + stated + repeated + work.nearness(memory)


def _is_wanted(task: Memory, recent: set[str]) -> bool:
    """What an agent put off long ago has often been done since, without anyone closing it."""
    return task.source != "noted" or task.session in recent or bool(task.marked) or task.said > 1


def _is_wish(memory: Memory) -> bool:
    """A teammate's preference, or one that a model inferred, is told only as history."""
    if memory.type != "preference" or memory.is_habit or memory.trust == "external":
        return False
    return memory.pinned or memory.trust == "user" or memory.source not in _INFERRED


def _in_force(
    db: sqlite3.Connection,
    project: str,
    kind: str,
    namespaces: tuple[str, ...],
    limit: int = _CONSIDERED,
) -> list[Memory]:
    """Of memories with the same words, the newest is enough."""
    found = queries.everywhere(db, kind, limit, namespaces)
    where = "project = ? AND type = ? AND status = 'active' AND shown"
    where += f" {queries.within(namespaces)} AND NOT ({queries.RETELLING}) {queries.NEWEST}"
    found += queries.select(db, f"{where} LIMIT ?", project, kind, *namespaces, limit)
    unique = {m.text[:400].lower().rstrip("."): m for m in reversed(found) if not m.inert}
    return list(unique.values())
