"""The prose of weekly and monthly rollups, asked for once for each content hash."""

import math
import sqlite3
from collections.abc import Collection, Iterator

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.eventlog.project import name_of
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.distiller import prompt, sources
from evlog.hooks.reactors.distiller.answers import Descriptions
from evlog.projections.memory import distilling, queries
from evlog.projections.rollups import projector as rollups
from evlog.projections.rollups.days import DayItem
from evlog.projections.text.lines import cut

_PERIODS = 6  # In one call.
_BYTES = 24_000
_FOR_EACH_TYPE = 40


class Rollup(Struct, frozen=True):
    """A week or month as the model reads it, and the memories whose titles those are."""

    key: str
    digest: str
    text: str
    members: tuple[str, ...]


def waiting(
    db: sqlite3.Connection, home: Home, parked: Collection[str], newest: int | None
) -> Iterator[list[Rollup]]:
    """Yield calls' worth of the ``newest`` periods that lack prose. ``db`` is the rollups view."""
    batch: list[Rollup] = []
    is_withheld = sources.withheld(db, home)
    for key in rollups.periods(db)[:newest]:
        items, digest, prose = rollups.describe(db, key, rollups.days_of(db, key))
        if key in parked or prose is not None:
            continue
        seen = {m.id for m in queries.shown(db, [item.id for item in items]) if not is_withheld(m)}
        period = _period(key, digest, [item for item in items if item.id in seen])
        if not period.members:
            continue
        size = sum(len(member.text.encode()) for member in (*batch, period))
        if batch and (len(batch) == _PERIODS or size > _BYTES):
            yield batch
            batch = []
        batch.append(period)
    if batch:
        yield batch


def _period(key: str, digest: str, items: list[DayItem]) -> Rollup:
    chosen: set[str] = set()
    for kind in {item.type for item in items}:
        names = [item.id for item in items if item.type == kind]
        step = math.ceil(len(names) / _FOR_EACH_TYPE)  # Spread over a busy period.
        chosen.update(names[::step])
    lines, members = [], []
    for item in items:
        if item.id not in chosen or (item.done and item.type == "milestone"):
            continue
        kind = "session" if item.type == "summary" else item.type
        note = " (later replaced)" if item.done else ""
        lines.append(f"- {name_of(item.project)}, {kind}: {cut(item.title, 140)}{note}\n")
        members.append(item.id)
    text = f'<period id="{key}">\n{prompt.escape("".join(lines))}</period>\n'
    return Rollup(key, digest, text, tuple(members))


def compose(batch: list[Rollup]) -> str:
    """Return the prompt about these periods."""
    return prompt.assemble(["periods.md"], "\n".join(period.text for period in batch), Descriptions)


def cited(graph: sqlite3.Connection, period: Rollup) -> tuple[str, ...]:
    """Return the records behind a period's titles. A session takes its own from an early turn."""
    found: list[str] = []
    for memory in queries.shown(graph, period.members):
        found += memory.records
        if memory.is_session:
            for episode in distilling.episodes(graph, memory.session, 3):
                found += episode.records[:1] + episode.records[-1:]
    return tuple(dict.fromkeys(found))


def record(
    recorder: Recorder, period: Rollup, cites: tuple[str, ...], answer: Descriptions
) -> Record:
    """Return a period's prose. If the model had none, that too is kept, and not asked for again.

    Its id is not derived: a period can return to an earlier hash, and the newest fact must win.
    """
    text = next((d.text for d in answer.periods if d.period.strip() == period.key), "")
    text = " ".join(text.split())
    event = events.PeriodDescribed(key=period.key, digest=period.digest, text=text, cites=cites)
    return recorder.record(event, trust="agent")
