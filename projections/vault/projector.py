"""The ``vault`` view: a note for each memory, session and project, and an index.

A memory's note is its text under generated front matter, so any edit of the body is an edit of
the memory; its ``checksum`` tells evlog's own text from an edit. The other notes have a generated
zone, and whatever surrounds it is the user's.
"""

import sqlite3
from typing import Any, ClassVar

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.eventlog.project import name_of
from evlog.eventlog.record import BASE, Entry
from evlog.projections.memory import queries
from evlog.projections.memory.ledger import RULES_VERSION, Change
from evlog.projections.memory.model import Memory
from evlog.projections.runtime.runner import Feed
from evlog.projections.text import markers
from evlog.projections.text.markdown import escape, front_matter, inline, link
from evlog.projections.vault import layout
from evlog.projections.vault.manifest import Page
from evlog.projections.vault.pages import Pages

# The properties that evlog writes. Any other in a memory's note is the user's.
PROPERTIES = frozenset(
    {"id", "type", "status", "project", "session", "session_note", "created", "directory", "branch"}
    | {"tags", "files", "source", "trust", "author", "namespace", "pinned", "supersedes"}
    | {"superseded_by", "checksum"}
)
_SECTIONS = (
    ("Open tasks", "task", 50),
    ("Sessions", "summary", 30),
    ("Decisions", "decision", 40),
    ("Preferences", "preference", 20),
    ("Lessons", "lesson", 20),
    ("Errors", "error", 15),
    ("Context", "context", 15),
    ("Milestones", "milestone", 20),
    ("Captures", "observation", 15),
)


class Vault(Pages):
    """Obsidian Markdown whose generated links all resolve."""

    name = "vault"
    version = RULES_VERSION
    schema: ClassVar[str] = f"""{Pages.schema}
        CREATE TABLE parts(
            path TEXT, digest TEXT, part INTEGER, parts INTEGER, time INTEGER, cursor INTEGER,
            PRIMARY KEY(path, digest, time, part)) WITHOUT ROWID;
    """

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        for entry in entries:
            if entry.record.type != events.AttachmentSaved.TAG:
                continue
            if isinstance(file := events.decode(entry.record), events.AttachmentSaved):
                row = (
                    file.path,
                    file.digest,
                    file.part,
                    file.parts,
                    entry.record.time,
                    entry.cursor,
                )
                db.execute("INSERT OR REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?)", row)
                self.touch(db, [(file.path, "file:")])

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        pages = {(layout.INDEX, "index:")}
        sessions = set()
        for _, old, new in changes:
            for memory in filter(None, (old, new)):
                if memory.project:
                    pages.add((layout.project_path(memory.project), f"project:{memory.project}"))
                if not memory.path and memory.source != "turn":
                    pages.add((layout.path_of(memory), f"memory:{memory.id}"))
                if memory.session:
                    renamed = memory.source == "session" and not (
                        old and new and layout.path_of(old) == layout.path_of(new)
                    )
                    sessions.add((memory.session, renamed))
            if (some := new or old) and some.path:
                self.follow_note(db, old, new)
            if some and not (old and new and old.name == new.name):
                for other in queries.shown(db, some.supersedes + some.superseded_by):
                    if not other.path and other.source != "turn":
                        pages.add((layout.path_of(other), f"memory:{other.id}"))
        for session, renamed in sessions:
            kinds = "1" if renamed else "type = 'summary'"
            for memory in queries.select(db, f"session = ? AND +{kinds} AND shown", session):
                if memory.source != "turn":
                    pages.add((layout.path_of(memory), f"memory:{memory.id}"))
        self.touch(db, pages)

    def was_moved(self, db: sqlite3.Connection, source: str) -> bool:
        kind, _, key = source.partition(":")
        return kind in ("project", "index") or bool(kind == "memory" and queries.shown(db, [key]))

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
        kind, _, key = source.partition(":")
        head, zone = "", None
        if kind == "file":
            data = self._attachment(db, path)
            return None if data is None else Page(data, source)
        if kind == "index":
            head, zone = front_matter({"type": "index"}), _index(db)
        elif kind == "project":
            head, zone = front_matter({"type": "project", "key": key}), _project(db, key)
        elif kind == "memory" and (found := queries.shown(db, [key])):
            memory = found[0]
            if layout.path_of(memory) == path and memory.source == "session":
                head, zone = front_matter(_session_properties(memory)), _session(db, memory)
            elif layout.path_of(memory) == path:
                return Page(_note(db, memory).encode(), source, memory.id, memory.revisions)
        return self.framed(db, path, source, head, zone)

    def _attachment(self, db: sqlite3.Connection, path: str) -> bytes | None:
        version = db.execute(
            "SELECT digest, time FROM parts WHERE path = ? GROUP BY digest, time"
            " HAVING count(*) = max(parts) ORDER BY time DESC, digest DESC LIMIT 1",
            (path,),
        ).fetchone()
        if version is None:
            return None
        sql = "SELECT cursor FROM parts WHERE path = ? AND digest = ? AND time = ? ORDER BY part"
        entries = Log(self.home).at([row[0] for row in db.execute(sql, (path, *version))])
        parts = [entry.record.data for entry in entries]
        if not parts or parts[0].get("removed"):
            return None
        return b"".join(part.get("data", b"") for part in parts)


def body_of(memory: Memory) -> str:
    """Return the body of a memory's note."""
    text = memory.edited[0] if memory.edited else escape(memory.text) + "\n"
    return box(memory) + text


def box(memory: Memory) -> str:
    """Return the checkbox with which a task starts."""
    return f"- [{' ' if memory.status == 'active' else 'x'}] " if memory.type == "task" else ""


def _links(db: sqlite3.Connection, ids: tuple[str, ...]) -> list[str]:
    return [link(memory.name) for memory in queries.shown(db, ids)]


def _note(db: sqlite3.Connection, memory: Memory) -> str:
    where = f"session = ? AND +type = 'summary' AND +project = ? AND shown {queries.OLDEST}"
    sessions = queries.select(db, where, memory.session, memory.project) if memory.session else ()
    properties = {
        "id": memory.id,
        "type": memory.type,
        "status": memory.status,
        "project": memory.project and link(layout.project_name(memory.project)),
        "session": memory.session,
        "session_note": next((link(s.name) for s in sessions if s.source == "session"), ""),
        "created": memory.at,
        "directory": escape(memory.cwd),
        "branch": escape(memory.branch),
        "tags": memory.tags,
        "files": [escape(path) for path in memory.files],
        "source": memory.source,
        "trust": memory.trust,
        "author": memory.author,
        "namespace": memory.namespace != BASE and memory.namespace,
        "pinned": memory.pinned,
        "supersedes": _links(db, memory.supersedes),
        "superseded_by": _links(db, memory.superseded_by),
        "checksum": memory.edited[1] if memory.edited else markers.checksum(memory.text),
    }
    return front_matter(properties, memory.properties) + body_of(memory)


def _line(memory: Memory, dated: bool = True) -> str:
    day = f"{memory.day} " if dated else ""
    note = " (superseded)" if memory.status == "superseded" else ""
    return f"{box(memory) or '- '}{day}{link(memory.name, memory.title)}{note}\n"


def _section(title: str, memories: list[Memory], dated: bool = True) -> str:
    lines = "".join(_line(memory, dated) for memory in memories)
    return f"\n## {title}\n\n{lines}" if memories else ""


def _session_properties(summary: Memory) -> dict[str, Any]:
    return {
        "id": summary.id,
        "type": "summary",
        "session": summary.session,
        "created": summary.name[:10] if summary.name[:4].isdigit() else summary.day,
        "directory": escape(summary.cwd),
    }


def _session(db: sqlite3.Connection, summary: Memory) -> str:
    where = f"session = ? AND +project = ? AND shown AND id != ? {queries.OLDEST}"
    members = list(queries.select(db, where, summary.session, summary.project, summary.id))
    project = link(layout.project_name(summary.project), name_of(summary.project))
    branch = f" on {inline(summary.branch)}" if summary.branch else ""
    text = f"# {inline(summary.title)}\n\n{project if summary.project else 'Work'}{branch}"
    text += f", until {summary.at[:16].replace('T', ' ')}.\n"
    if summary.revisions:
        text += f"\n{escape(summary.text)}\n"
    kept = [m for m in members if m.source != "turn" and not layout.is_redone(m)]
    for kind, title in layout.HEADINGS.items():
        text += _section(title, [m for m in kept if layout.heading_of(m) == kind], dated=False)
    turns = [m for m in members if m.source == "turn"]
    text += "\n## Turns\n\n" if turns else ""
    for turn in turns:
        text += f"- {clock.local(turn.time, turn.offset):%H:%M} "
        if turn.outcome.startswith(turn.title.rstrip("…")):  # The prompt was only a "yes".
            text += f"Claude: {inline(turn.outcome)}\n"
        else:
            text += f"{inline(turn.title)}\n"
            text += f"  - Claude: {inline(turn.outcome)}\n" if turn.outcome else ""
    files = "".join(f"- {inline(f'`{path}`')}\n" for path in summary.files)
    return text + (f"\n## Files\n\n{files}" if files else "")


def _project(db: sqlite3.Connection, project: str) -> str | None:
    if not db.execute("SELECT 1 FROM projects WHERE key = ? AND size", (project,)).fetchone():
        return None
    text = f"# {inline(name_of(project))}\n\n{inline(project)}, in {link('index')}.\n"
    for title, kind, limit in _SECTIONS:
        memories = queries.latest(db, project, kind, limit, ())
        # A compaction summary retells its session, whose note links to it.
        listed = [m for m in memories if m.source != "compaction"]
        text += _section(title, [m for m in listed if m.path != layout.project_path(project)])
    # So that a box ticked by mistake is still there to be unticked.
    where = f"project = ? AND type = 'task' AND status = 'done' AND shown {queries.NEWEST} LIMIT 10"
    return text + _section("Done", list(queries.select(db, where, project)))


def _index(db: sqlite3.Connection) -> str | None:
    projects = queries.projects(db)
    if not projects:
        return None
    lines = []
    for key in filter(None, projects):
        size = f"{projects[key]:,} {'memory' if projects[key] == 1 else 'memories'}"
        lines.append(f"- {link(layout.project_name(key), name_of(key))}: {size} ({inline(key)})\n")
        lines += [f"  {_line(last)}" for last in queries.latest(db, key, "summary", 1, ())]
    text = "# Memory\n" + (f"\n## Projects\n\n{''.join(lines)}" if lines else "")
    text += _section("Preferences", queries.everywhere(db, "preference", 50, ()))
    return text + _section("General lessons", queries.everywhere(db, "lesson", 50, ()))
