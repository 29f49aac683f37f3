"""Helper processes, which do pure work ahead of the process that writes the views.

Jobs are taken in order by whoever is free, the caller included. If a helper fails, the caller does
that job itself, and so meets the error or gets past it. A helper ends when its input does.
"""

import gc
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from threading import Event, Thread
from typing import Any

Work = Callable[[], Any]  # It and its result must be fit for pickling.

_AHEAD = 40  # Jobs.
# Seconds. A helper is idle until its thread gets a turn, for which Python's default is 5 ms.
_SWITCH_INTERVAL = 0.0002


class Job:
    """Work in the queue, and what became of it."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.ended = Event()
        self.pickled = b""  # The result, if a helper gave one.


class Helpers:
    """``count`` processes. None takes a job until it has run ``first``, and so its imports."""

    def __init__(self, count: int, first: Work) -> None:
        self._waiting: SimpleQueue[Job | None] = SimpleQueue()
        self._done_here: dict[Job, Any] = {}
        command = [sys.executable, "-EP", "-m", __name__]
        self._all = [Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) for _ in range(count)]
        self._threads = [Thread(target=self._supply, args=(p, Job(first))) for p in self._all]
        self._interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        for thread in self._threads:
            thread.daemon = True  # So that an interrupt at any moment still lets us exit.
            thread.start()

    def start(self, work: Work) -> Job:
        """Add a job to the queue."""
        job = Job(work)
        self._waiting.put(job)
        return job

    def result(self, job: Job) -> Any:
        """Return a job's result. Until it has one, do the jobs that no helper has taken."""
        with suppress(Empty):
            while not job.ended.is_set() and (other := self._waiting.get_nowait()):
                with suppress(Exception):  # It is met again by whoever asks for that job.
                    self._done_here[other] = other.work()
                other.ended.set()
        job.ended.wait()
        if job in self._done_here:
            return self._done_here.pop(job)
        return pickle.loads(job.pickled) if job.pickled else job.work()

    def results(self, works: Iterable[Work]) -> Iterator[Any]:
        """Yield the results in order. Only a few are worked out before they are asked for."""
        jobs: deque[Job] = deque()
        for work in works:
            jobs.append(self.start(work))
            if len(jobs) > _AHEAD:
                yield self.result(jobs.popleft())
        yield from map(self.result, jobs)

    def _supply(self, process: Popen[bytes], job: Job | None) -> None:
        """Give jobs to one helper until it fails or is closed."""
        assert process.stdin and process.stdout
        with suppress(Exception):
            while job:
                try:
                    pickle.dump(job.work, process.stdin)
                    process.stdin.flush()
                    job.pickled = pickle.load(process.stdout)
                finally:
                    job.ended.set()
                job = self._waiting.get()

    def close(self) -> None:
        """End the processes."""
        for process in self._all:
            process.kill()
            self._waiting.put(None)
        for process, thread in zip(self._all, self._threads, strict=True):
            thread.join()
            with suppress(OSError), process:
                pass
        sys.setswitchinterval(self._interval)


def _serve() -> None:
    gc.disable()  # Memories hold no cycles.
    while True:
        work = pickle.load(sys.stdin.buffer)
        pickle.dump(pickle.dumps(work()), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        gc.collect(0)


if __name__ == "__main__":
    _serve()
