"""The generated blocks of the index, of a project's note and of a session's note."""

import sqlite3

from evlog.eventlog import clock
from evlog.eventlog.project import name_of
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import Memory, agent_name
from evlog.projections.text.markdown import escape, front_matter, inline, link, unlinked
from evlog.projections.vault import layout
from evlog.projections.vault.memory_note import box, ending

_OPEN_TASKS = 50
_PROJECT_SECTIONS = (
    ("Sessions", "summary", 30),
    ("Decisions", "decision", 40),
    ("Preferences", "preference", 200),
    ("Lessons", "lesson", 20),
    ("Errors", "error", 15),
    ("Context", "context", 15),
    ("Milestones", "milestone", 20),
    ("Captures", "observation", 15),
)


def index(db: sqlite3.Connection) -> str | None:
    """Return the list of projects, with what holds in all of them."""
    projects = queries.projects(db)
    if not projects:
        return None
    lines = []
    for key in filter(None, projects):
        size = f"{projects[key]:,} {'memory' if projects[key] == 1 else 'memories'}"
        lines.append(f"- {link(layout.project_name(key), name_of(key))}: {size} ({inline(key)})\n")
        lines += [f"  {_line(db, last)}" for last in queries.latest(db, key, "summary", 1, ())]
    text = "# Memory\n" + (f"\n## Projects\n\n{''.join(lines)}" if lines else "")
    text += _section(db, "Preferences", queries.everywhere(db, "preference", 200, ()))
    return text + _section(db, "General lessons", queries.everywhere(db, "lesson", 50, ()))


def project(db: sqlite3.Connection, key: str) -> str | None:
    """Return a project's latest memories of each type, or None if it has none."""
    if not db.execute("SELECT 1 FROM projects WHERE key = ? AND size", (key,)).fetchone():
        return None
    sections = {"Open tasks": queries.open_tasks(db, key, ())[:_OPEN_TASKS]}
    for title, kind, limit in _PROJECT_SECTIONS:
        sections[title] = queries.latest(db, key, kind, limit, ())
    # So that a box ticked by mistake is still there to be unticked.
    where = f"project = ? AND type = 'task' AND status = 'done' AND shown {queries.NEWEST} LIMIT 10"
    sections["Done"] = list(queries.select(db, where, key))
    text = f"# {inline(name_of(key))}\n\n{inline(key)}, in {link('index')}.\n"
    for title, memories in sections.items():
        # A compaction summary retells its session, whose note links to it.
        listed = [m for m in memories if not m.is_compaction and m.path != layout.project_path(key)]
        text += _section(db, title, listed)
    return text


def session_head(summary: Memory) -> str:
    """Return the front matter of a session's note."""
    return front_matter(
        {
            "id": summary.id,
            "type": "summary",
            "session": summary.session,
            "created": summary.name[:10] if summary.name[:4].isdigit() else summary.day,
            "directory": unlinked(summary.cwd),
        }
    )


def session(db: sqlite3.Connection, summary: Memory) -> str:
    """Return what a session made, its turns and its files."""
    where = f"session = ? AND +project = ? AND id != ? {queries.OLDEST}"
    stored = list(queries.select(db, where, summary.session, summary.project, summary.id))
    members = [memory for memory in stored if memory.shown]
    text = f"# {inline(summary.title)}\n\n{_where_and_when(summary)}\n"
    if summary.revisions:
        text += f"\n{escape(summary.text)}\n"
    listed = [m for m in members if not m.is_turn and not layout.is_redone(m)]
    for kind, title in layout.HEADINGS.items():
        text += _section(
            db, title, [m for m in listed if layout.heading_of(m) == kind], dated=False
        )
    # These have no note each.
    done = (m for m in stored if m.is_todo and m.status == "done" and not (m.shown or m.forgotten))
    if items := "".join(dict.fromkeys(f"- {inline(item.title)}\n" for item in done)):
        text += f"\n## Finished to-do items\n\n{items}"
    if turns := "".join(_turn(member) for member in members if member.is_turn):
        text += f"\n## Turns\n\n{turns}"
    if files := "".join(f"- {inline(f'`{path}`')}\n" for path in summary.files):
        text += f"\n## Files\n\n{files}"
    return text


def _where_and_when(summary: Memory) -> str:
    text = "Work"
    if summary.project:
        text = link(layout.project_name(summary.project), name_of(summary.project))
    if summary.branch:
        text += f" on {inline(summary.branch)}"
    if summary.client:
        text += f", with {inline(summary.client)}"
    return f"{text}, until {clock.local(summary.time, summary.offset):%Y-%m-%d %H:%M}."


def _turn(turn: Memory) -> str:
    start = f"- {clock.local(turn.time, turn.offset):%H:%M}"
    if not turn.outcome:
        return f"{start} {inline(turn.title)}\n"
    reply = inline(f"{agent_name(turn.client)}: {turn.outcome}")
    if turn.outcome.startswith(turn.title.rstrip("…")):  # The prompt was only a "yes".
        return f"{start} {reply}\n"
    return f"{start} {inline(turn.title)}\n  - {reply}\n"


def _line(db: sqlite3.Connection, memory: Memory, dated: bool = True) -> str:
    day = f"{memory.day} " if dated else ""
    remarks = [ending(memory) or "superseded"] if memory.status == "superseded" else []
    if memory.is_habit:
        remarks.append("habit")
    if memory.said > 1:
        remarks.append(f"said {memory.said} times")
    if memory.guards and memory.status == "active":
        remarks.append("guarded")
    remarks += map(inline, checks.caveats(db, memory))
    remark = "".join(f" ({words})" for words in dict.fromkeys(remarks))
    return f"{box(memory) or '- '}{day}{link(memory.name, memory.title)}{remark}\n"


def _section(db: sqlite3.Connection, title: str, memories: list[Memory], dated: bool = True) -> str:
    lines = "".join(_line(db, memory, dated) for memory in memories)
    return f"\n## {title}\n\n{lines}" if memories else ""
