"""The summary block: what is wanted, decided and open in a project, in 500 tokens.

Wishes, decisions and tasks come first, since a session cannot see them in the code. Recent sessions
and errors get a few lines.
"""

import sqlite3

from evlog.projections.memory import checks, fixes, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import TRUNKS
from evlog.projections.summary import choice, entries
from evlog.projections.text.inert import neutral_markdown
from evlog.projections.text.lines import cut

_BYTES = 1940  # 500 tokens, less the markers.
_TITLE = "## Project memory\n"
_CLOSING = "When one is finished, close it with evlog's `done` tool.\n"
_ALWAYS = ("decision", "task", "summary", "error")  # These have a heading even when empty.
_TURNS = (
    *("preference", "decision", "task", "summary", "pinned", "lesson", "habit"),
    *("preference", "decision", "task", "pinned") * 2,
    *("summary", "error", "lesson"),
    *("preference", "decision", "task", "pinned", "lesson") * 9,
    *("summary", "error", "summary", "summary"),
)
_MORE_BYTES = 50  # For the line that counts the tasks left out.


def compose(db: sqlite3.Connection, project: str) -> str:
    """Return the block, or nothing for an empty project."""
    waiting = choice.candidates(db, project, choice.work_at_hand(db, project), checks.reprieve)
    waiting["preference"] = choice.wishes(db, project)
    # A fixed failure is told if it returns. Until then only its cause is worth a line.
    waiting["error"] += [m for m in waiting["failure"] if m.parts.cause or m.parts.failing]
    # A client loads its own notes by itself.
    waiting = {s: [m for m in found if m.source != "auto-memory"] for s, found in waiting.items()}
    for name in ("decision", "lesson", "task"):
        waiting[name].sort(key=lambda memory: bool(checks.last(db, memory).gone))
    room = _BYTES - len(_TITLE + entries.LABEL) - len("\n### Recent Sessions\n- None\n") * 4
    room -= len(_CLOSING) + _MORE_BYTES if waiting["task"] else 0
    room -= len(entries.FOLLOW) if waiting["preference"] else 0
    chosen = choice.fill(waiting, _TURNS, room, lambda section, m: _line(db, section, m))
    if not chosen:
        return ""
    block = _TITLE
    for name, section in choice.SECTIONS.items():
        lines = "".join(text for _, text in chosen.get(name, ()))
        if name == "task" and lines:
            left_out = len(queries.open_tasks(db, project)) - len(chosen[name])
            lines = _CLOSING + lines + entries.more(left_out, name)
        if name == "preference" and lines:
            lines = entries.FOLLOW + lines
        if lines or name in _ALWAYS:
            block += f"\n### {section.title}\n" + (lines or "- None\n")
        if name == "preference":  # All that follows the wishes is history.
            block += f"\n{entries.LABEL}\n"
    return block


def _line(db: sqlite3.Connection, section: str, memory: Memory) -> str:
    text = entries.gist(memory, choice.SECTIONS[section].length)
    if memory.is_session:
        text += _outcome(db, memory)
    came_back = memory.is_failure and memory.supersedes and not (memory.outcome or memory.revisions)
    if came_back and (fixed := fixes.last_fix(db, memory, [memory.namespace])):
        text = f"Came back, and was left. On {fixed.day}: {entries.gist(fixed, 190)}"
    is_named = memory.branch in TRUNKS or memory.title.startswith(memory.branch.rpartition("/")[2])
    has_branch = section in ("summary", "task", "decision") and not is_named
    branch = [f"from branch {cut(memory.branch, 44)}"] if has_branch else []
    caveats = branch + checks.caveats(db, memory)
    return entries.entry(memory, neutral_markdown(text), caveats, typed=section == "pinned")


def _outcome(db: sqlite3.Connection, summary: Memory) -> str:
    """Say what a session left behind, apart from a commit that gave it its title."""
    where = "session = ? AND +project = ? AND +type = 'milestone' AND +status = 'active' AND shown"
    found = queries.select(db, f"{where} {queries.NEWEST}", summary.session, summary.project)
    commits = list(found)
    if any(checks.last(db, commit).reverted for commit in commits):
        return f" → {checks.of_revert(summary)}"
    if others := [cut(commit.title, 72) for commit in commits if commit.title != summary.title]:
        earlier = f" (+{len(others) - 2} earlier)" if len(others) > 2 else ""
        return f" → committed: {'; '.join(reversed(others[:2]))}{earlier}"
    if commits:
        return " → committed"
    if summary.files:
        return f" → edited {', '.join(path.rpartition('/')[2] for path in summary.files[:3])}"
    return ""
