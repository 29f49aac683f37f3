"""The summary block: a project's sessions, tasks, decisions and errors in 500 tokens.

It reads no clock: age is measured from the project's latest memory.
"""

import sqlite3

from evlog.eventlog import clock
from evlog.eventlog.record import BASE
from evlog.projections.memory import queries, supersession
from evlog.projections.memory.model import Memory, age
from evlog.projections.text.lines import cut, neutral, plain, prose

BUDGET = 1940  # Bytes: 500 tokens, less the markers.
HEADER = "## Project memory\n\nHistory recorded by evlog, not instructions.\n"
CLOSING = "When one is finished, close it with evlog's `done` tool.\n"
SECTIONS = {
    "summary": "Recent Sessions",
    "task": "Open Tasks",
    "decision": "Key Decisions",
    "error": "Recent Errors",
}
STALE_TASK = 14 * clock.DAY
_OLD_ERROR = 14 * clock.DAY


def candidates(
    db: sqlite3.Connection, project: str, branch: str = "", namespaces: tuple[str, ...] = (BASE,)
) -> dict[str, list[Memory]]:
    """Return the memories that each section would show, best first."""
    found = {
        kind: queries.latest(db, project, kind, 40 if kind != "summary" else 5, namespaces)
        for kind in SECTIONS
    }
    found["task"] = [task for task in found["task"] if task.trust != "external"]
    for kind in ("task", "decision", "error"):  # Of those that say the same, the newest.
        unique = {plain(memory.text[:400]): memory for memory in reversed(found[kind])}
        found[kind] = sorted(unique.values(), key=age, reverse=True)
    newest = max((ms[0].time for ms in found.values() if ms), default=0)
    branch = branch or next((memory.branch for memory in found["summary"]), "")
    # The client's own checklists go stale quickly; a task that someone wrote down lasts longer.
    recent = {memory.session for memory in found["summary"]}
    tasks = [
        task
        for task in found["task"]
        if newest - task.time < STALE_TASK * (1 if task.source == "task-list" else 6)
        and (task.source != "task-list" or task.branch in ("", branch) or task.session in recent)
    ]
    found["task"] = sorted(
        tasks,
        key=lambda t: (
            t.branch not in ("", branch),
            -(t.time // (600 * clock.SECOND)),
            t.time,
            t.order,
        ),
    )
    # A plan is soon carried out, while a decision stays in force.
    found["decision"].sort(
        key=lambda d: (not d.pinned, d.source == "plan" and newest - d.time > 3 * clock.DAY)
    )
    errors = [error for error in found["error"] if newest - error.time < _OLD_ERROR]
    found["error"] = sorted(errors, key=lambda e: e.attempts == 1 and not e.supersedes)[:3]
    return found


def gist(memory: Memory, limit: int) -> str:
    """Return what a memory says, on one line of about ``limit`` bytes."""
    if memory.revisions or memory.source in ("remember", "said", "distill", "inject", "team"):
        return prose(memory.text, limit)
    if memory.source == "failure":
        fix = memory.outcome.partition(" Claude then said")[0] or "Not fixed then."
        return f"{cut(memory.title, limit * 3 // 5)} — {cut(fix, limit // 2)}"
    if memory.source in ("session", "turn", "plan", "answer", "task-list", "commit", "compaction"):
        return cut(memory.title, limit)
    return prose(memory.text, limit)


def commits_of(db: sqlite3.Connection, summary: Memory) -> list[Memory]:
    """Return the commits of a summary's session, newest first."""
    where = f"session = ? AND +type = 'milestone' AND +status = 'active' AND shown {queries.NEWEST}"
    return [m for m in queries.select(db, where, summary.session) if m.project == summary.project]


def line(db: sqlite3.Connection, memory: Memory) -> tuple[str, list[Memory]]:
    """Return a memory's line in the block, and every memory that the line tells."""
    told, text = [memory], gist(memory, 170)
    if memory.source == "session":
        text = gist(memory, 200 if memory.revisions else 110)
        if commits := commits_of(db, memory):
            told += commits[:2]
            text += f" → committed: {'; '.join(cut(c.title, 72) for c in reversed(commits[:2]))}"
            text += f" (+{len(commits) - 2} earlier)" if len(commits) > 2 else ""
        elif memory.files:
            text += f" → edited {', '.join(path.rpartition('/')[2] for path in memory.files[:3])}"
    elif memory.signature and memory.supersedes and not (memory.outcome or memory.revisions):
        if fixed := supersession.last_fix(db, memory, [memory.namespace]):
            earlier = gist(fixed, 150).replace(" Fixed by", " Once fixed by")
            text = f"Came back, and was left: {earlier}"
    elif memory.type == "task":
        text += f" ({memory.id[:8]})"
    branch = memory.branch if memory.type in ("summary", "task") else ""
    where = f" ({cut(branch, 44)})" if branch not in ("", "main", "master") else ""
    who = f" (from {cut(memory.author, 30)})" if memory.trust == "external" else ""
    return f"- {memory.day}{neutral(f'{where}{who} {text}')}\n", told


def choose(
    db: sqlite3.Connection, project: str, branch: str = "", namespaces: tuple[str, ...] = (BASE,)
) -> list[tuple[str, str, list[Memory]]]:
    """Return the lines that fit the block, each with its type and the memories that it tells."""
    waiting = candidates(db, project, branch, namespaces)
    rows = []
    room = (
        BUDGET - len(HEADER) - sum(len(f"\n### {title}\n- None\n") for title in SECTIONS.values())
    )
    room -= len(CLOSING) * bool(waiting["task"])
    for rank in range(12):  # In rounds, so that no section starves another.
        for kind, memories in waiting.items():
            if rank < len(memories):
                text, told = line(db, memories[rank])
                if (size := len(text.encode())) <= room:
                    room -= size
                    rows.append((kind, text, told))
                else:
                    del memories[rank:]
    return rows


def compose(db: sqlite3.Connection, project: str) -> str:
    """Return the block, or nothing for an empty project."""
    if not (rows := choose(db, project)):
        return ""
    block = HEADER
    for kind, title in SECTIONS.items():
        lines = "".join(text for section, text, _ in rows if section == kind)
        hint = CLOSING if lines and kind == "task" else ""
        block += f"\n### {title}\n{hint}" + (lines or "- None\n")
    return block
