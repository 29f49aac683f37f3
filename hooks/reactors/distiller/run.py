"""A run of the distiller: one at a time, one call after another, until the first that fails.

An answer is appended in one transaction with its progress. So a run that is killed repeats one
call and loses nothing, and a replay needs no model.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice

from msgspec import Struct

from evlog.eventlog import clock
from evlog.eventlog.errors import BusyError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import ERASED, Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.distiller import (
    backlog,
    journal,
    model,
    periods,
    prompt,
    results,
    sources,
    trigger,
)
from evlog.hooks.reactors.distiller.answers import CallError, Descriptions, Proposals
from evlog.hooks.reactors.distiller.sources import Material
from evlog.hooks.worker import wake
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.memory import distilling
from evlog.projections.runtime import registry, view

_RECENT_PERIODS = 4  # About two weeks and their months.


class Distilled(Struct):
    """What a run has done so far."""

    turns: int = 0
    periods: int = 0
    records: list[Record] = []  # The memories and closed tasks.
    refusals: list[journal.Refusal] = []


@contextmanager
def alone(home: Home, wait: float) -> Iterator[None]:
    """Hold the distiller's lock, which dies with its process."""
    lock = home.lock(trigger.LOCK, wait)
    if not lock.acquire():
        raise BusyError("the distiller is running already", "try again when it is done")
    try:
        yield
    finally:
        lock.release()


def snapshot(log: Log, name: str = "graph") -> closing[sqlite3.Connection]:
    """Catch a view up and open it. None is held during a call, which may take minutes."""
    catch_up(log, registry.built_in(log.home, name))
    return view.require(log.home, name)


def batches(log: Log, sessions: list[str], *, own_only: bool = False) -> Iterator[list[Material]]:
    """Yield the waiting turns of these sessions, a call's worth at a time."""
    state, recorder, now = journal.read(log.home), Recorder(log.home), clock.now()
    parked = state.parked

    def turns_by_session() -> Iterator[list[Material]]:
        for session in sessions:
            with snapshot(log) as db:
                episodes = distilling.waiting(db, session)
                others = distilling.beside_episodes(db, session)
            if episodes and backlog.is_running(episodes[-1], now):
                episodes = episodes[:-1]
            episodes = [
                episode
                for episode in episodes
                if episode.id not in parked
                and recorder.admits(episode.project, episode.time, episode.cwd)
            ]
            if own_only:
                episodes = backlog.captured_here(log, episodes)
            if episodes:
                plans = [memory for memory in reversed(others) if memory.is_plan and memory.shown]
                yield sources.of_turns(log, episodes, plans)

    return backlog.batches(turns_by_session(), state.attempts, log.home.settings.distill)


def distil(log: Log, batch: list[Material], outcome: Distilled) -> None:
    """Ask about one batch, and append the results with the progress."""
    with snapshot(log) as db:
        batch = sources.still_shown(db, batch)
        if not batch:
            return
        request = prompt.compose(db, log.home, batch)
    answer = model.ask(log.home, request.text, Proposals, [source.memory.id for source in batch])
    recorder = Recorder(log.home)
    with snapshot(log) as db:
        intact = sources.still_shown(db, batch) == batch
        made = results.judge(db, recorder, request, answer)
    if not intact:  # The answer may retell what was forgotten or purged meanwhile.
        distil(log, batch, outcome)
        return
    entries = log.append(made.records + results.progress(recorder, batch))
    added = {entry.record.id for entry in entries}
    outcome.turns += len(batch)
    outcome.records += [record for record in made.records if record.id in added]
    outcome.refusals += made.refusals
    keep_refusals(log.home, made.refusals)


def keep_refusals(home: Home, refusals: list[journal.Refusal]) -> None:
    """Note refused supersessions for ``status`` and ``doctor``."""
    if refusals:
        with journal.edit(home) as state:
            state.refusals += refusals


def undescribed(log: Log, newest: int | None, calls: int) -> list[list[periods.Rollup]]:
    """Return up to ``calls`` batches of the ``newest`` periods that lack prose."""
    with snapshot(log, "rollups") as db:
        found = periods.waiting(db, log.home, journal.read(log.home).parked, newest)
        return list(islice(found, max(calls, 0)))


def describe(log: Log, batch: list[periods.Rollup], outcome: Distilled) -> None:
    """Ask for the prose of some weeks and months, and append it."""
    with snapshot(log) as db:
        cites = [periods.cited(db, period) for period in batch]
    keys = [period.key for period in batch]
    answer = model.ask(log.home, periods.compose(batch), Descriptions, keys)
    with snapshot(log):  # This carries out any purge that came meanwhile.
        if any(entry.record.type == ERASED for entry in log.find(n for c in cites for n in c)):
            return
    recorder = Recorder(log.home)
    log.append(periods.record(recorder, *pair, answer) for pair in zip(batch, cites, strict=True))
    outcome.periods += len(batch)


def automatic(home: Home) -> None:
    """Distil the sessions that are due. What a failure or the cap leaves stays due."""
    log, outcome = Log(home), Distilled()
    try:
        while due := trigger.sessions(home):
            with alone(home, 1):
                if due == trigger.sessions(home):  # Else another run has just been here.
                    _distil_due(log, due, outcome)
    except (BusyError, CallError, model.CapError):
        return  # The journal says why, or another run has the work.
    finally:
        if outcome.turns or outcome.periods:
            wake.wake(home, wake.Job())


def _distil_due(log: Log, due: dict[str, int], outcome: Distilled) -> None:
    home, before = log.home, outcome.turns
    for batch in batches(log, list(due), own_only=True):
        if not home.settings.distill.enabled:
            return
        distil(log, batch, outcome)
    running = {}
    with snapshot(log) as db:
        for session in due:
            episodes = distilling.waiting(db, session)
            if episodes and backlog.is_running(episodes[-1], clock.now()):
                running[session] = episodes[-1].time + backlog.QUIET
    with journal.edit(home) as state:
        for session, time in due.items():
            if state.due.get(session) == time:  # Else a hook has asked again meanwhile.
                del state.due[session]
        state.due = running | state.due
    # This week's hash changes with every session, so prose may not crowd out tomorrow's turns.
    settings = home.settings.distill
    if outcome.turns > before and settings.enabled and state.today.calls * 2 < settings.daily_calls:
        for periods_batch in undescribed(log, _RECENT_PERIODS, 1):
            describe(log, periods_batch, outcome)
