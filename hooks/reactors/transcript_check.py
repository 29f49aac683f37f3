"""The reactor that reads live sessions' transcripts for what the hooks did not deliver."""

import os
import time
from contextlib import suppress

import msgspec

from evlog.eventlog import disk, state
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.record import make_id
from evlog.eventlog.recorder import Recorder
from evlog.hooks import clients
from evlog.hooks.clients.interface import Live
from evlog.hooks.reactors import history
from evlog.hooks.worker import wake
from evlog.hooks.worker.wake import Job

_WATCHED_SECONDS = 3 * 86_400


class _Watch(msgspec.Struct):
    job: Job
    read: dict[str, tuple[int, int]] = {}  # For each file, its stamp and where to resume.


def check(log: Log, jobs: list[Job]) -> None:
    """Read the jobs' transcripts. At a start, also those of sessions that may have been killed."""
    home = log.home
    named = {make_id(job.session): job for job in jobs if job.transcript}
    starting = any(job.event == wake.START for job in jobs)
    time.sleep(max(map(_lag, jobs), default=0))
    for name in sorted({*named, *(disk.names(home.state("transcripts")) if starting else ())}):
        path = home.state("transcripts", name)
        stored = state.load(path, _Watch, _Watch(Job()))
        watch = _Watch(named.get(name, stored.job), dict(stored.read))
        if watch.job.transcript:
            _read(log, watch)
        if watch != stored:
            state.save(path, watch)
        elif name not in named and time.time() - os.path.getmtime(path) > _WATCHED_SECONDS:
            disk.remove(path)


def _lag(job: Job) -> float:
    """Return how long to wait until the history holds the turn that has just ended."""
    if job.transcript and job.event in (wake.REPLY, wake.END):
        with suppress(EvlogError):  # Reading reports an unknown client.
            return clients.get(job.client or clients.DEFAULT).history_lag
    return 0


def _read(log: Log, watch: _Watch) -> None:
    """Append what is new in a session's files. A file that cannot be read stops no other."""
    job = watch.job
    try:
        client = clients.get(job.client or clients.DEFAULT)
    except EvlogError as error:
        log.home.report("transcript", error)
        return
    for path in filter(os.path.exists, client.session_files(job.transcript)):
        known, resume = watch.read.get(path, (0, 0))
        try:
            stamp = client.history_stamp(path)
            if stamp == known:
                continue
            live = Live(job.session, job.launch or job.cwd, resume if stamp > known else 0)
            source = client.history(path, live, log.home)
            records = list(history.records(log, Recorder(log.home, job.agent), client.name, source))
        except (EvlogError, OSError) as error:
            log.home.report("transcript", error)
            continue
        log.append(log.unknown([record for record in records if record]))
        watch.read[path] = (stamp, source.resume)
