"""The text of a daily, weekly or monthly note: outcomes, decisions and open work."""

from evlog.eventlog.project import name_of
from evlog.projections.memory.piece import TRUNKS
from evlog.projections.rollups import periods
from evlog.projections.rollups.days import Day, DayItem, DayWork
from evlog.projections.rollups.themes import themes
from evlog.projections.text.markdown import escape, inline, link
from evlog.projections.vault import layout

_ALWAYS = ("decision", "task", "lesson")
_DAILY_ONLY = ("error", "preference", "context", "observation")
_MOST_ENTRIES = 200  # In one section.
_MOST_OUTCOMES = {"daily": 30, "weekly": 4, "monthly": 1}  # Of one session.


def compose(period: str, days: dict[str, Day], prose: str | None) -> str:
    """Return a period's generated text. ``prose`` is what the distiller wrote of it, if any."""
    kind = periods.kind_of(period)
    sessions = [session for day in days.values() for session in day.work]
    items = [item for day in days.values() for item in day.items if not item.of_work]
    projects = sorted(({s.project for s in sessions} | {item.project for item in items}) - {""})
    entries = _Entries(kind, with_project=len(projects) > 1)

    done = [entries.session(session) for session in sessions if session.outcomes]
    done += [entries.item(item) for item in items if item.type == "milestone"]
    sections = {"Done": done}
    for type_ in _ALWAYS + _DAILY_ONLY if kind == "daily" else _ALWAYS:
        chosen = [item for item in items if item.type == type_]
        if kind != "daily":  # A task that is closed or a decision that is replaced is history.
            chosen = [item for item in chosen if not item.done]
        sections[layout.HEADINGS[type_]] = [entries.item(item) for item in chosen]
    others = [s for s in sessions if not s.outcomes and (s.subject or kind == "daily")]
    sections["Other sessions"] = [entries.session(session) for session in others]
    sections["Other sessions"] += [entries.item(item) for item in items if item.type == "summary"]

    blocks = [f"# {period}\n"]
    if prose:
        blocks.append(f"{escape(prose)}\n")
    blocks.append(_facts(period, list(days), projects, sessions, items))
    for heading, lines in sections.items():
        if len(lines) > _MOST_ENTRIES:
            lines = [*lines[-_MOST_ENTRIES:], f"- and {len(lines) - _MOST_ENTRIES} earlier\n"]
        if lines:
            blocks.append(f"## {heading}\n\n{''.join(lines)}")
    return "\n".join(blocks)


def _facts(
    period: str, days: list[str], projects: list[str], sessions: list[DayWork], items: list[DayItem]
) -> str:
    lines = []
    if projects:
        links = (link(layout.project_name(project), name_of(project)) for project in projects)
        lines.append(f"Projects: {', '.join(links)}")
    if sessions:
        count = len({session.session for session in sessions})
        lines.append(f"Sessions: {count}; turns: {sum(session.turns for session in sessions)}")
    if found := _themes(projects, sessions, items):
        lines.append(f"Themes: {inline(', '.join(found))}")
    if periods.kind_of(period) == "daily":
        label, related = "Part of", list(periods.around(period))
    else:
        label, related = "Days", days
    # With their folders, since a vault that was moved in may have its own notes of these names.
    links = (link(periods.path_of(other).removesuffix(".md"), other) for other in related)
    lines.append(f"{label}: {', '.join(links)}")
    return "".join(f"- {line}\n" for line in lines)


def _themes(projects: list[str], sessions: list[DayWork], items: list[DayItem]) -> list[str]:
    names = [session.branch.rpartition("/")[2] for session in sessions]
    names += [path.rpartition("/")[2].partition(".")[0] for s in sessions for path in s.files]
    names += [tag for item in items for tag in item.tags]
    texts = [" ".join([s.subject, *s.outcomes]) for s in sessions]
    texts += [" ".join([item.title, *item.tags]) for item in items if item.type in _ALWAYS]
    return themes(names, texts, map(name_of, projects))


class _Entries:
    """Writes the list entries of one note."""

    def __init__(self, kind: str, *, with_project: bool) -> None:
        self.kind = kind
        self.with_project = with_project

    def session(self, session: DayWork) -> str:
        """Return a session's first outcome as the link to its note, with the others below."""
        texts = session.outcomes
        label = texts[0] if texts else session.subject or "A session that changed no files"
        day, time = session.started.split("T")
        remarks = [] if session.branch in TRUNKS else [session.branch]
        target = link(session.note, label)
        entry = f"- {time if self.kind == 'daily' else day} {target}"
        entry += self._ending(session.project, remarks)
        return entry + "".join(f"  - {inline(t)}\n" for t in texts[1 : _MOST_OUTCOMES[self.kind]])

    def item(self, item: DayItem) -> str:
        """Return a link to a memory's note. A task has a box that can be ticked."""
        entry = "- "
        if item.type == "task":
            entry += "[x] " if item.done else "[ ] "
        if self.kind != "daily":
            entry += f"{item.day} "
        remarks = ["superseded"] if item.done and item.type == "decision" else []
        remarks += item.caveats
        return entry + link(item.name, item.title) + self._ending(item.project, remarks)

    def _ending(self, project: str, remarks: list[str]) -> str:
        if self.with_project and project:
            remarks = [name_of(project), *remarks]
        return f" ({inline(', '.join(remarks))})\n" if remarks else "\n"
