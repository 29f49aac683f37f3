"""What a session was given, and why a memory was not among it."""

import sqlite3
from array import array
from typing import Any

from evlog.cli.app import memories
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import BASE, Record
from evlog.hooks.injection import reminders
from evlog.projections.graph import receipts
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import streams
from evlog.projections.search import rank
from evlog.projections.search.dense import Vectors
from evlog.projections.text.lines import cut

_PROMPTS = 10


def explain(space: Workspace, prefix: str, name: str | None) -> dict[str, Any]:
    """Describe the latest session whose id starts with ``prefix``, and a memory's fate in it."""
    memory = space.find(name, forgotten=True) if name else None
    with space.graph() as db:
        session, ids = receipts.of_session(db, space.project, prefix)
        if not session and (prefix or not memory):
            raise EvlogError("no such session has been seen in this project; see `evlog tail`")
        prompts = _prompts(space, db, session)
        records = [e.record for e in space.log.find(ids) if space.may_read(e.record)]
        asked = {record.id: record.data.get("text", "") for record in prompts}
        given = [(r, e) for r in records if isinstance(e := events.decode(r), events.ContextGiven)]
        report: dict[str, Any] = {"session": session or None}
        report["given"] = [
            {
                "at": record.at,
                "moment": event.moment,
                "prompt": asked.get(event.prompt),
                "tokens": event.tokens,
                "memories": [m.to_json() for m in queries.shown(db, event.memories)],
            }
            for record, event in given
        ]
        if memory:
            times = [
                f"It was given at {r.at[:19]} ({e.moment})."
                for r, e in given
                if memory.id in e.memories
            ]
            times += ["It was in the summary file."] * any(memory.id in e.loaded for _, e in given)
            barred = _barred(space, memory, session)
            report["memory"] = memory.id
            report["reasons"] = times or barred or _outranked(space, db, memory, prompts)
    return report


def _prompts(space: Workspace, db: sqlite3.Connection, session: str) -> list[Record]:
    row = db.execute("SELECT cursors FROM streams WHERE key = ?", (streams.SESSION + session,))
    entries = space.log.at(array("q", (row.fetchone() or [b""])[0]))
    records = [e.record for e in entries if e.record.type == events.PromptSubmitted.TAG]
    return [r for r in records if "kind" not in r.data and space.may_read(r)]


def _barred(space: Workspace, memory: Memory, session: str) -> list[str]:
    newer = ", ".join(name[:8] for name in memory.superseded_by) or "another"
    bars = {
        "It was forgotten.": memory.forgotten,
        "It is a passing slip, told only if the same failure returns.": not memory.shown,
        f"It is superseded by {newer}.": memory.status == "superseded",
        "It is a task that is done.": memory.status == "done",
        f"It belongs to another project, {memory.project}.": not memory.general
        and memory.project != space.project,
        f"It is in the namespace {memory.namespace}.": memory.namespace
        not in (BASE, space.namespace),
        "It comes from that session, which had it already.": session and memory.session == session,
    }
    return [reason for reason, holds in bars.items() if holds][:1]


def _outranked(
    space: Workspace, db: sqlite3.Connection, memory: Memory, prompts: list[Record]
) -> list[str]:
    """Ask the session's prompts again, of the memories that there were at the time."""
    reasons = [f"No briefing had room for it; `evlog pin {memory.id[:8]}` puts it into every one."]
    vectors = Vectors.load(space.home) if space.home.settings.hooks == "resident" else None
    for record in prompts[-_PROMPTS:]:
        text = record.data.get("text", "")
        own = frozenset(m.id for m in queries.select(db, "session = ?", record.session))
        asked = memories.query(
            space, text, space.project, before=record.time, limit=50, exclude=own
        )
        hits = rank.search(db, asked, vectors)
        place = next((i for i, hit in enumerate(hits) if hit.memory.id == memory.id), None)
        if memory.time >= record.time:
            verdict = "the memory did not exist yet"
        elif not reminders.has_subject(text):
            verdict = "the prompt names no subject"
        elif place is None:
            verdict = "the search did not find it among the first 50"
        elif hits[place].injected:
            verdict = "it passes the gate now; the graph view was behind, or the hook failed"
        else:
            others = any(hit.injected for hit in hits)
            verdict = f"it ranked {place + 1}, " + (
                "too far behind the best"
                if others
                else f"and the gate stayed shut at {hits[0].confidence:.0%} of the 50% needed"
            )
        reasons.append(f'At "{cut(text, 60)}": {verdict}.')
    return reasons
