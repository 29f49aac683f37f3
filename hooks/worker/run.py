"""The detached worker: runs the reactors, catches the views up, and exits.

A job's file is removed only when its work is done, and the worker looks for jobs again after it
has let its lock go. So neither a kill nor a hook that found the lock taken loses a wake-up.
"""

import os
from collections.abc import Callable
from contextlib import closing, suppress

from evlog.eventlog import disk
from evlog.eventlog.errors import BusyError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import locate
from evlog.hooks.injection import context
from evlog.hooks.reactors import auto_sync, project_links, summary_file, transcript_check
from evlog.hooks.reactors.distiller import trigger
from evlog.hooks.worker import wake
from evlog.hooks.worker.catch_up import catch_up
from evlog.hooks.worker.wake import Job
from evlog.projections.runtime import registry, runner, view
from evlog.projections.search import embed

BOUNDARIES = (wake.START, wake.COMPACTION, wake.END)


def run(home: Home) -> None:
    """Work until no job is waiting."""
    log, done = Log(home), list[Job]()
    while wake.pending(home) and (lock := home.lock("worker", 2)).acquire():
        try:
            if waiting := wake.pending(home):
                jobs = list(waiting.values())
                _steps(
                    log,
                    jobs,
                    _follow_places,
                    transcript_check.check,
                    _update_views,
                    _distil,
                )
                done += jobs
            for path in waiting:
                disk.remove(path)
        finally:
            lock.release()
    if done:  # Without the lock, so that slow work holds back no later turn.
        _steps(log, done, _sync, _update_vectors, _prepare_briefings)


def _steps(log: Log, jobs: list[Job], *steps: Callable[[Log, list[Job]], None]) -> None:
    for step in steps:
        try:
            if os.path.isdir(log.home.path):
                step(log, jobs)
        except Exception as error:
            log.home.report("worker", error)


def _follow_places(log: Log, jobs: list[Job]) -> None:
    for place in {locate(job.cwd, job.launch) for job in jobs if job.cwd}:
        project_links.follow(log, place)
        summary_file.review(log, place)


def _update_views(log: Log, jobs: list[Job]) -> None:
    catch_up(log, registry.prompt_views(log.home))


def _distil(log: Log, jobs: list[Job]) -> None:
    trigger.follow(log.home, jobs)


def _sync(log: Log, jobs: list[Job]) -> None:
    auto_sync.follow(log.home, jobs)


def _update_vectors(log: Log, jobs: list[Job]) -> None:
    if embed.available(log.home):
        with suppress(BusyError):  # Another process is embedding.
            runner.update(log, registry.built_in(log.home, "vectors"), wait=5)


def _prepare_briefings(log: Log, jobs: list[Job]) -> None:
    found = {locate(job.cwd, job.launch) for job in jobs if job.event in BOUNDARIES}
    if not found or (db := view.open_view(log.home, "graph")) is None:
        return
    from evlog.hooks.injection import related
    from evlog.projections.search.dense import Vectors

    with closing(db):
        vectors = Vectors.load(log.home)
        for place in found:
            related.prepare(log.home, db, place, vectors)
    context.expire(log.home)
