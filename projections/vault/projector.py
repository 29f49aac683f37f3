"""The ``vault`` view: a note for each memory, session and project, an index, and attachments."""

import sqlite3
from typing import ClassVar

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Entry
from evlog.projections.memory import checks, queries
from evlog.projections.memory.ledger import Change
from evlog.projections.memory.model import NO_PARTS, Memory
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime.feed import Feed
from evlog.projections.text.markdown import front_matter
from evlog.projections.vault import attachments, layout, listings, memory_note
from evlog.projections.vault.manifest import Page
from evlog.projections.vault.pages import Pages


class Vault(Pages):
    """Obsidian Markdown whose generated links all resolve."""

    name = "vault"
    version = RULES_VERSION
    schema: ClassVar[str] = Pages.schema + attachments.SCHEMA

    def keep(self, memory: Memory) -> Memory | None:
        if memory.is_turn:  # It is two lines of its session's note.
            unused = dict.fromkeys(("text", "name", "author", "cwd", "branch"), "")
            return replace(memory, parts=NO_PARTS, records=(), files=(), links=(), **unused)
        if memory.is_session:  # Its note is made from its members.
            text = memory.text if memory.revisions else memory.title
            return replace(memory, text=text, outcome="", parts=NO_PARTS, records=(), pieces=b"")
        parts = memory.parts if memory.source == "answer" else NO_PARTS  # `resolve` reads those.
        return replace(memory, parts=parts, records=())

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        if checked := checks.among(db, entries):
            self.changed(db, [(0, memory, memory) for memory in checked])
        for entry in entries:
            if entry.record.type != events.AttachmentSaved.TAG:
                continue
            event = events.decode(entry.record)
            if isinstance(event, events.AttachmentSaved):
                paths = attachments.add(db, entry, event)
                self.touch(db, [(path, attachments.SOURCE) for path in paths])

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        projects: set[str] = set()
        sessions: set[str] = set()
        renamed_sessions: set[str] = set()  # Every note of theirs links to the session's.
        memories: list[Memory] = []
        for _, old, new in changes:
            both = [memory for memory in (old, new) if memory]
            memories += both
            projects.update(memory.project for memory in both)
            sessions.update(memory.session for memory in both)
            latest = both[-1]
            if latest.path:
                self.follow_note(db, old, new)
            if not (old and new and layout.path_of(old) == layout.path_of(new)):
                memories += queries.shown(db, latest.supersedes + latest.superseded_by)
                if latest.is_session:
                    renamed_sessions.add(latest.session)
        for session in sessions - {""}:
            kinds = "" if session in renamed_sessions else "AND +type = 'summary'"
            memories += queries.select(db, f"session = ? {kinds} AND shown", session)
        pages = {(layout.INDEX, "index:")}
        pages.update((layout.project_path(key), f"project:{key}") for key in projects - {""})
        for memory in memories:
            if not (memory.is_turn or memory.path):
                pages.add((layout.path_of(memory), f"memory:{memory.id}"))
        self.touch(db, pages)

    def was_moved(self, db: sqlite3.Connection, source: str) -> bool:
        kind, _, key = source.partition(":")
        return kind in ("project", "index") or bool(kind == "memory" and queries.shown(db, [key]))

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
        if source == attachments.SOURCE:
            return attachments.page(db, Log(self.home), path)
        kind, _, key = source.partition(":")
        head, block = "", None
        if kind == "index":
            head, block = front_matter({"type": "index"}), listings.index(db)
        elif kind == "project":
            head, block = front_matter({"type": "project", "key": key}), listings.project(db, key)
        elif kind == "memory":
            memory = queries.get(db, key)
            if memory and memory.shown and layout.path_of(memory) == path:
                if not memory.is_session:
                    note = memory_note.render(db, memory)
                    return Page(note.encode(), source, memory.id, memory.revisions)
                head, block = listings.session_head(memory), listings.session(db, memory)
        return self.page_with_block(db, path, source, head, block)
