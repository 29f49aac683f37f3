"""The turns that no model has read yet, as sources for a prompt.

A turn is done when the log holds a ``turn.distilled`` fact for it, so progress survives a replay
and travels with sync. A turn that went on after it was read is read again.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator

from msgspec import Struct

from evlog.eventlog import clock, events
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, age
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import prompts, statements, streams, turns

QUIET = 3 * 3600 * clock.SECOND  # After this long a session counts as over.
_STILL_GROWING = 7 * clock.DAY
_BATCH_BYTES = 30_000
_BATCH_TURNS = 40
_TURNS = f"project = ? AND type = 'episode' AND shown AND +stream GLOB '{streams.SESSION}*'"
_UNREAD = (
    f"NOT EXISTS (SELECT 1 FROM facts WHERE type = '{events.TurnDistilled.TAG}'"
    " AND key = memories.id)"
)


class Source(Struct, frozen=True):
    """A turn or a piece of a note: what the model reads, and what its findings inherit."""

    memory: Memory  # The episode or the note.
    key: str  # Names this state of it.
    parts: tuple[tuple[str, str], ...]  # Who spoke, and what they said.
    own_words: str  # What the user wrote, without what was pasted.
    records: tuple[Record, ...]  # Those that hold the parts, oldest first.

    @property
    def size(self) -> int:
        """About the bytes that it takes in a prompt."""
        return 100 + sum(len(text.encode()) + 20 for _, text in self.parts)


def sessions(db: sqlite3.Connection, project: str | None, now: int) -> list[str]:
    """Return the sessions that may have waiting turns, oldest first. No memory is decoded."""
    sql = f"""SELECT session FROM memories WHERE {_TURNS} AND (time > ? OR {_UNREAD})
        GROUP BY +session ORDER BY min(time), session"""
    rows = (db.execute(sql, (key, now - _STILL_GROWING)) for key in _projects(db, project))
    return list(dict.fromkeys(session for found in rows for (session,) in found))


def size(db: sqlite3.Connection, project: str | None) -> int:
    """Count the turns of a project, or of all, that no model has read."""
    sql = f"SELECT count(*) FROM memories WHERE {_TURNS} AND {_UNREAD}"
    return sum(db.execute(sql, (key,)).fetchone()[0] for key in _projects(db, project))


def _projects(db: sqlite3.Connection, project: str | None) -> list[str]:
    return list(queries.projects(db)) if project is None else [project]


def waiting(db: sqlite3.Connection, session: str) -> list[Memory]:
    """Return a session's episodes that have not been read as they now stand, oldest first."""
    where = f"session = ? AND +type = 'episode' AND shown {queries.OLDEST}"
    return [
        episode
        for episode in queries.select(db, where, session)
        if episode.source == "turn"
        and queries.fact(db, events.TurnDistilled, episode.id) != progress(episode)
    ]


def progress(episode: Memory) -> events.TurnDistilled:
    """Return the fact that marks the episode as read."""
    return events.TurnDistilled(key=episode.id, digest=episode.records[-1])


def captured_here(log: Log, episodes: list[Memory]) -> list[Memory]:
    """Leave out the turns that came by sync: the machine that saw them distils them."""
    origin, first = log.home.origin, [episode.records[0] for episode in episodes]
    own = {e.record.id for e in log.find(first) if e.record.origin == origin} if first else set()
    return [episode for episode in episodes if episode.records[0] in own]


def is_running(episode: Memory, now: int) -> bool:
    """Say whether the last turn of a session may yet get its reply."""
    return not episode.outcome and now - episode.time < QUIET


def still_shown(db: sqlite3.Connection, batch: list[Source]) -> list[Source]:
    """Return the sources that have lost nothing to a forget or a purge since they were read."""
    now = {m.id: m.records for m in queries.shown(db, (source.memory.id for source in batch))}
    return [s for s in batch if all(r.id in now.get(s.memory.id, ()) for r in s.records)]


def sources(log: Log, episodes: list[Memory]) -> list[Source]:
    """Return the prompts and final replies of these turns. Tools' input and output stay behind."""
    found = {e.record.id: e.record for e in log.find(n for m in episodes for n in m.records)}
    result = []
    for episode in episodes:
        records = sorted((found[name] for name in episode.records if name in found), key=age)
        steps: list[turns.Step] = [
            (record, event)
            for record in records
            if isinstance(
                event := events.decode(record), (events.PromptSubmitted, events.ReplyGiven)
            )
        ]
        first = tuple(record for record, _ in steps) or tuple(records[:1])
        if first:
            key = f"{episode.id} {episode.records[-1]}"
            result.append(Source(episode, key, *_conversation(steps), first))
    return result


def _conversation(
    steps: list[turns.Step],
) -> tuple[tuple[tuple[str, str], ...], str]:
    parts, own = [], []
    typed = [
        (record, event.text)
        for record, event in steps
        if isinstance(event, events.PromptSubmitted)
        and event.kind != "notification"
        and not prompts.is_from_client(event.text)
    ]
    for place, (record, text) in enumerate(typed[:1] + typed[1:][-5:]):
        if text.startswith(statements.PLAN_PROMPT):  # Claude wrote it; the user only agreed.
            plan = text.removeprefix(statements.PLAN_PROMPT).partition("If you need specific")[0]
            parts.append(("plan", _abridge(_without_code(plan), 4000)))
            continue
        parts.append(("user", _abridge(text, 600 if place else 3000)))
        own += [statements.own_words(text)] if record.trust == "user" else []
    reply = "\n\n".join(turn.reply for turn in turns.group(steps))
    parts.append(("claude", _abridge(_without_code(reply), 4500)))
    return tuple(part for part in parts if part[1]), "\n".join(own)


def _without_code(text: str) -> str:
    """Keep a command or a few lines. A longer listing is in the repository already."""
    return re.sub(r"(?s)```.*?```", lambda m: m[0] if len(m[0]) < 300 else "[code]", text)


def _abridge(text: str, limit: int) -> str:
    """Keep the start and the end, where requests and conclusions stand, in ``limit`` bytes."""
    text = re.sub(r"[A-Za-z0-9+/=_-]{200,}", "[data]", text)
    data = re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t]{4,}", "   ", text)).strip().encode()
    if len(data) > limit:
        data = data[: limit * 3 // 5] + b"\n[...]\n" + data[-limit * 2 // 5 :]
    return data.decode(errors="ignore")


def batches(found: Iterable[Source], attempts: dict[str, int]) -> Iterator[list[Source]]:
    """Group sources into bounded calls, each within one project and namespace.

    Every unusable answer halves the batches that a turn goes into, so that a turn which the model
    cannot take is parked with few others. New turns never join those being tried again.
    """
    filling: dict[tuple[str, str, int], list[Source]] = {}
    for source in found:
        tried = attempts.get(source.memory.id, 0)
        batch = filling.setdefault((source.memory.project, source.memory.namespace, tried), [])
        total = sum(member.size for member in batch) + source.size
        if batch and (total > _BATCH_BYTES >> tried or len(batch) >= _BATCH_TURNS >> tried):
            yield batch[:]
            batch.clear()
        batch.append(source)
    yield from filling.values()
