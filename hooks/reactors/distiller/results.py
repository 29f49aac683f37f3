"""From a model's findings to records. Code, not the model, decides what they may do.

A finding must cite a source that it was shown. It takes its project, namespace and time from
there, and is the user's only if it rests on words that the user wrote.
"""

import re
import sqlite3

from evlog.eventlog import events
from evlog.eventlog.record import Record, Trust, age, rank
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.distiller import backlog
from evlog.hooks.reactors.distiller.answers import Finding, Findings
from evlog.hooks.reactors.distiller.backlog import Source
from evlog.hooks.reactors.distiller.prompt import Request, similar
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.search.terms import terms
from evlog.projections.text.lines import cut, plain

_FOR_EACH_TURN = 4
_LONGEST = 1500  # Bytes in one field of a finding from turns.
_FRAMING = frozenset(terms("user prefer want like always never use"))


def records(
    db: sqlite3.Connection, recorder: Recorder, request: Request, answer: Findings, start: int = 0
) -> list[Record]:
    """Return the memories and closings that the answer is entitled to, ordered from ``start``."""
    made: list[Record] = []
    claims: set[tuple[str, ...]] = set()
    places: dict[tuple[str, str], int] = {}
    for finding in answer.memories:
        cited = _cited(request, finding.sources)
        if not cited or not (
            event := _memory(request, recorder, finding, cited, start + len(made))
        ):
            continue
        if (claim := _claim(event.text)) in claims or _is_kept(db, event, cited[-1].memory):
            continue
        slot = (cited[-1].key, event.type)
        place = places[slot] = places.get(slot, 0) + 1
        if place <= _FOR_EACH_TURN or event.source != "distill":
            claims.add(claim)
            made.append(_record(recorder, event, cited, _trust(finding, cited), *slot, str(place)))
    for closing in answer.closed:
        cited, task = _cited(request, closing.sources), request.known.get(_label(closing.task))
        if cited and task and task.type == "task" and _may_change(task, cited):
            closed = events.TaskClosed(target=task.id, cites=_cites(cited))
            made.append(_record(recorder, closed, cited, "agent", cited[-1].key, task.id))
    return made


def progress(recorder: Recorder, batch: list[Source]) -> list[Record]:
    """Return the records that mark these turns as read."""
    return [
        recorder.record(
            backlog.progress(source.memory),
            project=source.memory.project,
            session=source.memory.session,
            trust="agent",
            key=f"distilled {source.key}",
            namespace=source.memory.namespace,
        )
        for source in batch
    ]


def _label(text: str) -> str:
    return text.strip().upper()


def _cited(request: Request, labels: tuple[str, ...]) -> list[Source]:
    """Return the sources that exist among those named, the latest last."""
    named = set(map(_label, labels))
    found = [source for label, source in request.sources.items() if label in named]
    return sorted(found, key=lambda source: age(source.records[-1]))


def _cites(cited: list[Source]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(record.id for source in cited for record in source.records))


def _record(
    recorder: Recorder, event: events.Event, cited: list[Source], trust: Trust, *key: str
) -> Record:
    """Date a result when it was said, so that old history never outranks new."""
    memory, last = cited[-1].memory, cited[-1].records[-1]
    return recorder.record(
        event,
        project=memory.project,
        session=memory.session,
        trust=trust,
        key=" ".join(("distill", *key)),
        time=last.time,
        offset=last.offset,
        namespace=memory.namespace,
        author=memory.author,
    )


def _is_external(cited: list[Source]) -> bool:
    return any(not rank(record.trust) for source in cited for record in source.records)


def _trust(finding: Finding, cited: list[Source]) -> Trust:
    """A finding is the user's if its quote is theirs, and is about the same thing."""
    if _is_external(cited):
        return "external"
    quote = plain(finding.quote)
    edge = " " if quote.isascii() else ""  # Not every script has spaces between its words.
    if not any(f"{edge}{quote}{edge}" in f" {plain(source.own_words)} " for source in cited):
        return "agent"
    quoted, stated = set(terms(finding.quote)) - _FRAMING, set(terms(finding.text)) - _FRAMING
    shared = len(quoted & stated)
    return "user" if shared and shared * 3 >= min(len(quoted), len(stated)) else "agent"


def _memory(
    request: Request, recorder: Recorder, finding: Finding, cited: list[Source], order: int
) -> events.MemoryAdded | None:
    origin, trust = cited[-1].memory, _trust(finding, cited)
    from_turn = origin.source == "turn"

    def clean(text: str) -> str:
        text = recorder.redact(text).strip()  # Before the cut, which could hide a secret from it.
        return cut(text, _LONGEST) if from_turn else text

    text, title = clean(finding.text), clean(finding.title)
    if not plain(text):
        return None
    if finding.type == "preference":
        if trust != "user":
            return None
        # It will steer every session, so not one word of it may come from elsewhere.
        foreign = set(terms(text)) - set(terms(finding.quote)) - _FRAMING
        reworded = foreign or _negations(text) != _negations(finding.quote)
        text, title = clean(finding.quote) if reworded else text, ""
    else:
        text += f"\n\nWhy: {why}" if (why := clean(finding.why)) else ""
        options = [f"\n- {line}" for option in finding.rejected[:8] if (line := clean(option))]
        text += f"\n\nRejected:{''.join(options)}" if options else ""
    general = finding.general and finding.type in ("lesson", "preference")
    named = (request.known.get(_label(label)) for label in finding.supersedes)
    replaced = [
        old.id
        for old in named
        if old
        and _may_change(old, cited)
        and rank(trust) >= rank(old.trust)
        and not (old.pinned or old.path)  # A person's own note holds more than the model saw.
        and (general or not old.general)
        and (finding.type == "preference" or old.type != "preference")
    ]
    edited = dict.fromkeys(path for source in cited for path in source.memory.files)
    return events.MemoryAdded(
        text=text,
        type=finding.type,
        title=title,
        source="distill" if from_turn else origin.source,
        files=tuple(path for path in edited if path.rpartition("/")[2] in text),
        general=general,
        order=order + 1,
        supersedes=tuple(dict.fromkeys(replaced)),
        cites=_cites(cited),
        links=tuple(dict.fromkeys(("part_of", source.memory.id, 1.0) for source in cited)),
        tags=origin.tags,
        cwd=origin.cwd,
        branch=origin.branch,
    )


def _may_change(memory: Memory, cited: list[Source]) -> bool:
    """Sources speak only for their own namespace, and only of what came before them."""
    return (
        memory.namespace == cited[-1].memory.namespace
        and memory.time <= cited[-1].records[-1].time
        and not _is_external(cited)
    )


def _negations(text: str) -> int:
    return len(re.findall(r"(?i)\b(?:not?|never|cannot|dont)\b|n['’]t\b", text))


def _claim(text: str) -> tuple[str, ...]:
    """Return what restatements share. The words keep their order: "A over B" is not "B over A"."""
    return (*terms(text.partition("\n\nWhy: ")[0]), str(_negations(text.partition("\n\n")[0])))


def _is_kept(db: sqlite3.Connection, event: events.MemoryAdded, origin: Memory) -> bool:
    """Say whether this is in force already, or came from this session before and was put away."""
    others = [memory for memory in similar(db, event.text, origin, 10) if memory.status == "active"]
    if origin.session:
        others += queries.select(db, "session = ? AND +type != 'episode'", origin.session)
    claim = _claim(event.text)
    return any(
        _claim(other.text) == claim
        and other.id != origin.id
        and other.trust != "external"
        and (other.forgotten or other.status != "superseded")
        and (other.id not in event.supersedes or plain(other.text) == plain(event.text))
        for other in others
    )
