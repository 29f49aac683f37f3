"""The detached worker: runs the reactors, catches the views up, and exits.

A job's file is removed only when its work is done, and the worker looks for jobs again after it
has let its lock go. So neither a kill nor a hook that found the lock taken loses a wake-up. A step
that fails stops no other, and is tried again by the next worker.

Every session's start wakes it, and mostly nothing is new. It then imports no projector.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from evlog.eventlog import disk
from evlog.eventlog.errors import BusyError
from evlog.eventlog.git import cache
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import locate
from evlog.eventlog.recorder import namespace_of
from evlog.hooks import clients
from evlog.hooks.injection import occasion, prepared
from evlog.hooks.injection.occasion import Occasion
from evlog.hooks.reactors import (
    auto_memory,
    auto_sync,
    project_links,
    transcript_check,
    upgrade,
)
from evlog.hooks.reactors.vault_edits import reactor
from evlog.hooks.worker import guard_list, retries, wake
from evlog.hooks.worker.catch_up import catch_up
from evlog.hooks.worker.wake import Job
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime import registry, runner, view
from evlog.projections.search import embed

Step = Callable[[Log, list[Job]], None]
_BOUNDARIES = (wake.START, wake.COMPACTION, wake.END)
_STORE = Job()  # Stands for the whole store, in the failures of steps that serve no one job.


def run(home: Home) -> None:
    """Work until no job is waiting."""
    log, done = Log(home), list[Job]()
    while wake.pending(home) and (lock := home.lock("worker", 2)).acquire():
        try:
            waiting = wake.pending(home)
            if jobs := list(waiting.values()):
                _for_jobs(log, "following a project", _follow_projects, jobs)
                _for_jobs(log, "reading a transcript", transcript_check.check, jobs)
                _for_jobs(log, "taking in auto memory", auto_memory.follow, jobs)
                _for_store(log, "updating the views", _update_views, jobs)
                _for_store(log, "following former keys", _follow_former_keys, jobs)
                _for_jobs(log, "starting the distiller", _distil, jobs)
                done += jobs
            for path in waiting:
                disk.remove(path)
        finally:
            lock.release()
    if done:  # Without the lock, so that slow work holds back no later turn.
        _for_jobs(log, "starting a sync", auto_sync.follow, done)
        _for_jobs(log, "preparing a briefing", _prepare_briefings, done)
        _for_store(log, "deleting old state", _expire, done)
        _for_store(log, "embedding", _update_vectors, done)


def _for_jobs(log: Log, name: str, step: Step, new: list[Job]) -> None:
    """Run a step for the new jobs and for those that it failed on. One bad job fails alone."""
    jobs = list(dict.fromkeys([*retries.due(log.home, name), *new]))
    error = _attempt(log, step, jobs)
    if error is None or len(jobs) == 1:
        _note(log.home, name, dict.fromkeys(jobs, error))
    else:
        _note(log.home, name, {job: _attempt(log, step, [job]) for job in jobs})


def _for_store(log: Log, name: str, step: Step, jobs: list[Job]) -> None:
    """Run a step that every worker repeats anyway, and count its failures in a row."""
    _note(log.home, name, {_STORE: _attempt(log, step, jobs)})


def _attempt(log: Log, step: Step, jobs: list[Job]) -> Exception | None:
    try:
        if os.path.isdir(log.home.path):  # The user may have deleted it meanwhile.
            step(log, jobs)
    except Exception as error:
        return error
    return None


def _note(home: Home, name: str, outcomes: dict[Job, Exception | None]) -> None:
    if not os.path.isdir(home.path):
        return
    for error in filter(None, outcomes.values()):
        home.report(f"worker, {name}", error)
    try:
        retries.note(home, name, outcomes)
    except OSError as error:
        home.report("worker", error)


def _only_starts(log: Log, jobs: list[Job]) -> bool:
    return all(job.event == wake.START for job in jobs) and not retries.has_failed(log.home, _STORE)


def _views_can_wait(log: Log) -> bool:
    """Say whether the views lack only records that change no memory."""
    home, names = log.home, ("graph", "summary", "vault", "rollups")
    if log.purge_due() or not all(view.has_version(home, name, RULES_VERSION) for name in names):
        return False
    return prepared.is_quiet(log, min(view.reached(home, name, log.generation) for name in names))


def _follow_projects(log: Log, jobs: list[Job]) -> None:
    for place in {locate(job.cwd, job.launch) for job in jobs if job.cwd}:
        project_links.follow(log, place)


def _update_views(log: Log, jobs: list[Job]) -> None:
    is_idle = _only_starts(log, jobs) and _views_can_wait(log)
    if is_idle and not reactor.take_in(log, thorough=False):
        guard_list.publish(log.home)
    else:
        catch_up(log, registry.prompt_views(log.home))


def _follow_former_keys(log: Log, jobs: list[Job]) -> None:
    if upgrade.follow_former_keys(log):
        catch_up(log, registry.prompt_views(log.home))


def _distil(log: Log, jobs: list[Job]) -> None:
    if log.home.settings.distill.enabled:
        from evlog.hooks.reactors.distiller import trigger

        trigger.follow(log.home, jobs)


def _prepare_briefings(log: Log, jobs: list[Job]) -> None:
    for cwd, launch, agent, name in {(j.cwd, j.launch, j.agent, j.client) for j in jobs if j.cwd}:
        place, client = locate(cwd, launch), clients.get(name or clients.DEFAULT)
        loaded = partial(client.loaded, place, cwd)
        reader = Occasion(
            log.home, place, namespace=namespace_of(agent), client=name, loaded=loaded
        )
        if not prepared.renew(log, reader):
            _prepare_briefing(log, reader)


def _prepare_briefing(log: Log, reader: Occasion) -> None:
    from evlog.hooks.injection import briefing
    from evlog.hooks.reactors import repository

    stamps = cache.stamps(prepared.git_files(reader))
    repository.follow(log, reader.place)
    if repository.record(log, reader.place):
        catch_up(log, registry.prompt_views(log.home))
    briefing.prepare(log, reader, stamps)


def _expire(log: Log, jobs: list[Job]) -> None:
    if any(job.event in _BOUNDARIES for job in jobs):
        occasion.expire(log.home)
        retries.expire(log.home)


def _update_vectors(log: Log, jobs: list[Job]) -> None:
    if not embed.available(log.home):
        return
    graph, vectors = (view.reached(log.home, name, log.generation) for name in ("graph", "vectors"))
    if vectors < graph or not _only_starts(log, jobs):
        with suppress(BusyError):  # Another process is embedding.
            runner.update(log, registry.built_in(log.home, "vectors"), wait=5)
