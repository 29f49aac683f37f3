"""What a new session would be told, what a past one was given, and why a memory was left out."""

import sqlite3
from typing import Any

from msgspec.structs import replace

from evlog.cli.app import browse, search
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import Place
from evlog.eventlog.record import BASE, Record
from evlog.hooks.injection.briefing import compose
from evlog.hooks.injection.occasion import ASKED_FOR_NOTES, Injection, Occasion
from evlog.hooks.injection.prompts import at_prompt, has_subject
from evlog.hooks.reactors import repository
from evlog.projections.graph import listing, receipts, stops
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.search import meaning, rank
from evlog.projections.search.query import Hit
from evlog.projections.text.lines import cut

_CANDIDATES = 8
_PROMPTS = 10
_SEARCHED = 50


def occasion(space: Workspace, by_meaning: meaning.Meaning | None = None) -> Occasion:
    """Return the context of a new session in the caller's project, as a hook would make it."""
    place = replace(space.here or Place(space.project, ""), project=space.project)
    return Occasion(space.home, place, namespace=space.namespace, meaning=by_meaning)


def briefing(space: Workspace) -> Injection:
    """Return all that a new session would be told, as if it loaded no summary file."""
    new = occasion(space)
    repository.follow(space.log, new.place, thorough=not space.passive)
    with space.snapshot() as db:
        return compose(db, new)


def try_prompt(
    space: Workspace, text: str, by_meaning: meaning.Meaning | None
) -> tuple[Injection, list[Hit] | None]:
    """Return what a new session would be given for a prompt, and the best matches, given or not.

    There are none if the prompt names no subject.
    """
    new = occasion(space, by_meaning)
    new.given.marks |= {ASKED_FOR_NOTES}
    given = at_prompt(space.log, new, events.PromptSubmitted(text))
    if not has_subject(text):
        return given, None
    wanted = replace(browse.make_filter(space), namespaces=new.namespaces)
    with space.snapshot() as db:
        hits = rank.search(db, search.query(space, text, wanted, limit=_CANDIDATES), by_meaning)
    return given, [replace(hit, injected=hit.memory.id in given.told) for hit in hits]


def explain(space: Workspace, prefix: str = "", name: str | None = None) -> dict[str, Any]:
    """Return the fields of ``why --json``, for the latest session whose id starts with ``prefix``.

    With a ``name``, they include the fate of that memory.
    """
    memory = space.find(name, forgotten=True) if name else None
    project = space.project
    with space.snapshot() as db:
        session, ids = receipts.of_session(db, project, prefix)
        if not session and prefix:
            raise EvlogError("no such session has been seen in this project", "see `evlog tail`")
        if not (session or memory):
            raise EvlogError("no session has run in this project yet", "start your agent here")
        prompts = _prompts(space, db, session)
        texts = {record.id: record.data.get("text", "") for record in prompts}
        records = filter(space.may_read, (entry.record for entry in space.log.find(ids)))
        given = [(r, e) for r in records if isinstance(e := events.decode(r), events.ContextGiven)]
        fields = {
            "session": session or None,
            "given": [_delivery(db, record, e, texts.get(e.prompt)) for record, e in given],
            "tokens": sum(event.tokens + event.summary_tokens for _, event in given),
            "stops": [s.to_json() | {"memory": s.memory} for s in stops.of_session(db, session)],
        }
        if memory is None:
            return fields
        moments = (f"{r.at[:19]} ({e.moment})" for r, e in given if memory.id in e.memories)
        told = [f"It was given at {moment}." for moment in moments]
        if any(memory.id in event.loaded for _, event in given):
            told.append("It was in the summary file.")
        barred = _barred(space, memory, session)
        reasons = told or ([barred] if barred else _outranked(space, db, memory, prompts))
    return fields | {"memory": memory.id, "reasons": reasons}


def _delivery(
    db: sqlite3.Connection, record: Record, event: events.ContextGiven, prompt: str | None
) -> dict[str, Any]:
    return {
        "at": record.at,
        "moment": event.moment,
        "prompt": prompt,
        "text": event.text,
        "tokens": event.tokens,
        "memories": [memory.to_json() for memory in queries.shown(db, event.memories)],
        "summary_tokens": event.summary_tokens,  # The block that the client loaded from its file.
        "summary": [memory.to_json() for memory in queries.shown(db, event.loaded)],
    }


def _prompts(space: Workspace, db: sqlite3.Connection, session: str) -> list[Record]:
    """Return the prompts that the user typed in a session."""
    prompts = []
    for entry in space.log.at(listing.cursors_of_session(db, session)):
        if entry.record.type != events.PromptSubmitted.TAG or not space.may_read(entry.record):
            continue
        if entry.record.data.get("kind", "typed") == "typed":
            prompts.append(entry.record)
    return prompts


def _barred(space: Workspace, memory: Memory, session: str) -> str:
    """Return the reason why no search could have given the memory, if there is one."""
    if memory.forgotten:
        return "It was forgotten."
    if memory.standing.hidden == "repeat":
        return "It restates another memory, or repeats a failure that was forgotten."
    if not memory.shown and memory.is_todo:
        return "It is a finished item of the agent's own to-do list."
    if not memory.shown:
        return "It is a minor one, such as a failure that is told only if it returns."
    if memory.status == "superseded":
        newer = ", ".join(name[:8] for name in memory.superseded_by)
        fate = f"is superseded by {newer}" if newer else "was retired"
        return f"It {fate}; `evlog undo {memory.id[:8]}` brings it back."
    if memory.status == "done":
        return "It is a task that is done."
    if memory.project != space.project and not memory.general:
        return f"It belongs to another project, {memory.project}."
    if memory.namespace not in (BASE, space.namespace):
        return f"It is in the namespace {memory.namespace}."
    if session and memory.session == session:
        return "It comes from that session, which had it already."
    return ""


def _outranked(
    space: Workspace, db: sqlite3.Connection, memory: Memory, prompts: list[Record]
) -> list[str]:
    """Ask the session's prompts again, of the memories that there were at the time."""
    reasons = [f"No briefing had room for it; `evlog pin {memory.id[:8]}` puts it into every one."]
    if not prompts:
        return reasons
    wanted, by_meaning = browse.make_filter(space), meaning.connect(space.home)
    own = frozenset(m.id for m in listing.in_session(db, prompts[0].session))
    for record in prompts[-_PROMPTS:]:
        text = record.data.get("text", "")
        if memory.time >= record.time:
            verdict = "the memory did not exist yet"
        elif not has_subject(text):
            verdict = "the prompt names no subject"
        else:
            asked = search.query(space, text, wanted, limit=_SEARCHED, before=record.time)
            verdict = _verdict(memory, rank.search(db, replace(asked, exclude=own), by_meaning))
        reasons.append(f'At "{cut(text, 60)}": {verdict}.')
    return reasons


def _verdict(memory: Memory, hits: list[Hit]) -> str:
    ids = [hit.memory.id for hit in hits]
    if memory.id not in ids:
        return f"the search did not find it among the first {_SEARCHED}"
    place = ids.index(memory.id)
    if hits[place].injected:
        return "it passes the gate now; then, a view was behind, no server ran, or the hook failed"
    if any(hit.injected for hit in hits):
        return f"it ranked {place + 1}, too far behind the best"
    return f"it ranked {place + 1}, and the gate stayed shut at {hits[0].confidence:.0%} confidence"
