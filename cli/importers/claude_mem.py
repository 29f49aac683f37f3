"""claude-mem's observations, summaries and prompts. Its copies of tool output are left behind."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers import database
from evlog.cli.importers.database import Row
from evlog.cli.importers.driver import SourceItem
from evlog.cli.importers.folders import KnownProjects
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.events import MemoryAdded, PromptSubmitted
from evlog.eventlog.project import Place, name_of
from evlog.eventlog.record import Trust, make_id
from evlog.projections.memory.rules import prompts
from evlog.projections.memory.upgrade import split_prompt

SOURCE = "claude-mem"
_TYPES = {
    "bugfix": "error",
    "decision": "decision",
    "discovery": "context",
    "feature": "milestone",
    "security_alert": "error",
    "security_note": "context",
}
_FILES = ("files_modified", "files_edited", "files_read")
_SECTIONS = ("investigated", "learned", "completed", "next_steps", "notes")


def find(path: str) -> str:
    """Return the database meant by a file, a folder, or nothing."""
    default = os.environ.get("CLAUDE_MEM_DATA_DIR") or os.path.join("~", ".claude-mem")
    if path and not os.path.isdir(path):
        return path
    return os.path.join(path or os.path.expanduser(default), "claude-mem.db")


def items(space: Workspace, path: str) -> Iterator[SourceItem]:
    """Yield an item for each row, in the project that the row was about."""
    with database.copied(path, SOURCE, "observations") as db:
        reader = _TableReader(space, db)
        yield from reader.prompts()
        yield from reader.observations()
        yield from reader.summaries()


def _key(table: str, row: Row) -> str:
    """Row numbers start again in every database, so the time is part of it."""
    return f"{SOURCE} {table}/{row['id']} {database.created(row, table)}"


class _TableReader:
    """Reads the tables in an order that lets later rows link to earlier ones."""

    def __init__(self, space: Workspace, db: sqlite3.Connection) -> None:
        self.space, self.db, self.known = space, db, KnownProjects(space)
        self.sessions: dict[tuple[str, str], Row] = {}
        for row in database.rows(db, "sdk_sessions"):
            for column in ("id", "memory_session_id", "content_session_id"):
                self.sessions[column, row[column]] = row
        self.cwds: defaultdict[str, Counter[str]] = defaultdict(Counter)  # By session and by name.
        for row in database.rows(db, "tool_uses"):
            if row["cwd"]:
                self.cwds[row["content_session_id"]][row["cwd"]] += 1
                self.cwds[row["project"]][row["cwd"]] += 1
        self.asked: dict[tuple[str, int], str] = {}  # A session and prompt number, to its episode.
        self.observed: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        self.project_for = cache(self._project_for)

    def prompts(self) -> Iterator[SourceItem]:
        # evlog has its own, fuller episodes of the sessions that it captured.
        stored = (entry.record for entry in self.space.log.read())
        captured = {record.session for record in stored if record.type == PromptSubmitted.TAG}
        for row in self._rows("user_prompts"):
            text = split_prompt(PromptSubmitted(str(row["prompt_text"]).strip())).text
            turn = self._turn(row)
            if text and turn[0] not in captured and not prompts.is_trivial(text):
                self.asked[turn] = make_id(_key("user_prompts", row))
                yield self._item("user_prompts", row, "episode", text, trust="user")

    def observations(self) -> Iterator[SourceItem]:
        for row in self._rows("observations"):
            manual = row["subtitle"] == "Manual memory"
            facts = "\n".join(f"- {fact}" for fact in database.strings(row["facts"]))
            opening = ": ".join(filter(None, (row["title"], "" if manual else row["subtitle"])))
            parts = dict.fromkeys((opening, row["narrative"], row["text"], facts))
            text = "\n\n".join(filter(None, parts)).strip()
            if not text:
                continue
            concepts = database.strings(row["concepts"])
            kind, turn = _TYPES.get(row["type"], "observation"), self._turn(row)
            self.observed[turn].append(make_id(_key("observations", row)))
            yield self._item(
                "observations",
                row,
                "lesson" if kind == "context" and "gotcha" in concepts else kind,
                text,
                trust="user" if manual else "agent",
                tags=tuple(filter(None, (row["type"], *concepts))),
                links=(("part_of", self.asked[turn], 1.0),) if turn in self.asked else (),
            )

    def summaries(self) -> Iterator[SourceItem]:
        table = "session_summaries"
        last = {row["memory_session_id"]: row["id"] for row in database.rows(self.db, table)}
        for row in self._rows(table):
            parts = [row["request"]] + [
                f"{name.replace('_', ' ').capitalize()}: {row[name]}"
                for name in _SECTIONS
                if str(row[name]).strip(" .").lower() not in ("", "none", "n/a")
            ]
            # There is one for each turn. Only the last stands for the session.
            kind = "summary" if last[row["memory_session_id"]] == row["id"] else "episode"
            links = tuple(("summarizes", name, 1.0) for name in self.observed[self._turn(row)])
            if text := "\n\n".join(filter(None, parts)):
                yield self._item(table, row, kind, text, links=links)

    def _rows(self, table: str) -> Iterator[Row]:
        """Yield a table's rows, without those in which claude-mem observed its own observer."""
        for row in database.rows(self.db, table):
            session = self._session(row)
            is_own = "observer-sessions" in (row["project"], session["project"])
            is_own |= "<observed_from_primary_session>" in session["user_prompt"][:500]
            if not is_own:
                yield row

    def _session(self, row: Row) -> Row:
        keys = [("id", row["session_db_id"])]
        keys += [(column, row[column]) for column in ("memory_session_id", "content_session_id")]
        return next((self.sessions[key] for key in keys if key[1] and key in self.sessions), row)

    def _turn(self, row: Row) -> tuple[str, int]:
        session = self._session(row)["content_session_id"] or row["memory_session_id"]
        return session, row["prompt_number"]

    def _item(
        self,
        table: str,
        row: Row,
        kind: str,
        text: str,
        *,
        trust: Trust = "agent",
        tags: tuple[str, ...] = (),
        links: tuple[tuple[str, str, float], ...] = (),
    ) -> SourceItem:
        session, time = self._turn(row)[0], database.created(row, table)
        name = row["merged_into_project"] or row["project"] or self._session(row)["project"]
        project, place = self.project_for(name, "" if row["merged_into_project"] else session)
        paths = [path for column in _FILES for path in database.strings(row[column])]
        event = MemoryAdded(
            text=text,
            type=kind,
            title=row["title"] or row["request"],
            source=SOURCE,
            tags=tags,
            files=tuple(dict.fromkeys(map(place.relative, paths) if place else paths)),
            ref=f"{table}/{row['id']}",
            links=links,
        )
        record = self.space.recorder.record(
            event, project=project, session=session, trust=trust, key=_key(table, row), time=time
        )
        return SourceItem([record], project, paths, place.root if place else "", time)

    def _project_for(self, name: str, session: str) -> tuple[str, Place | None]:
        """Return the project for claude-mem's name, which is only a folder's, and its place."""
        short = name.partition("/")[0]  # A worktree is called `repository/worktree`.
        cwds = [cwd for key in (session, name) if key for cwd, _ in self.cwds[key].most_common()]
        places = [self.known.locate(cwd) for cwd in cwds]
        places.sort(key=lambda place: os.path.basename(place.root) != short)
        recorded = places[0] if places else None
        if recorded and os.path.isdir(recorded.root):
            return self.known.key_of(recorded.project), recorded
        for choices in ([self.space.place], self.known.worked_in):
            named = {p.project: p for p in choices if os.path.basename(p.root) == short}
            if len(named) == 1:
                [(key, place)] = named.items()
                return self.known.key_of(key), recorded or place
        with suppress(EvlogError):  # Several projects have that name.
            key = self.known.key_of(short)
            if key != short and name_of(key) == short:
                return key, recorded
        return (recorded.project if recorded else short or self.space.project), recorded
