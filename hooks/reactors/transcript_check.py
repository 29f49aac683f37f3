"""The reactor that reads live sessions' transcripts for what the hooks did not deliver."""

import os
import time

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import make_id
from evlog.eventlog.recorder import Recorder
from evlog.hooks.clients.claude_code.history import Transcript
from evlog.hooks.worker import wake
from evlog.hooks.worker.wake import Job

_WATCHED_SECONDS = 3 * 86_400


class _Watch(msgspec.Struct):
    job: Job
    read: dict[str, tuple[int, int]] = {}  # For each file, its size and where to resume.


def check(log: Log, jobs: list[Job]) -> None:
    """Read the jobs' transcripts. At a start, also those of sessions that may have been killed."""
    home = log.home
    named = {make_id(job.session): job for job in jobs if job.transcript}
    starting = any(job.event == wake.START for job in jobs)
    for name in sorted({*named, *(disk.names(home.state("transcripts")) if starting else ())}):
        path = home.state("transcripts", name)
        stored = disk.read(path)
        try:
            watch = msgspec.msgpack.decode(stored or b"", type=_Watch)
        except msgspec.DecodeError:
            watch = _Watch(Job())
        watch.job = named.get(name, watch.job)
        _read(home, log, watch)
        if (now := msgspec.msgpack.encode(watch)) != stored:
            disk.write(path, now)
        elif name not in named and time.time() - os.path.getmtime(path) > _WATCHED_SECONDS:
            disk.remove(path)


def _read(home: Home, log: Log, watch: _Watch) -> None:
    job = watch.job
    subagents = os.path.join(job.transcript.removesuffix(".jsonl"), "subagents")
    others = [os.path.join(subagents, n) for n in disk.names(subagents) if n.endswith(".jsonl")]
    for path in filter(os.path.isfile, [job.transcript, *others]):
        size, (known, resume) = os.path.getsize(path), watch.read.get(path, (0, 0))
        if size == known:
            continue
        start = resume if size > known else 0
        transcript = Transcript(Recorder(home, job.agent), path, start, job.launch or job.cwd)
        try:
            records = list(transcript.records(live=True))
        except OSError as error:
            home.report("transcript", error)
            continue
        log.append(log.unknown(records))
        watch.read[path] = (size, transcript.resume)
