"""Waking the worker. A job is a file, left before the worker starts, so no wake-up is lost."""

import os
import sys

import msgspec

from evlog.eventlog import clock, disk
from evlog.eventlog.home import Home

# The points in a session at which the worker is woken.
START, REPLY, COMPACTION, END = "start", "reply", "compaction", "end"


class Job(msgspec.Struct, frozen=True):
    """Why the worker is wanted. ``event`` is one of the points above, or empty for a command."""

    event: str = ""
    session: str = ""
    transcript: str = ""
    cwd: str = ""
    launch: str = ""
    agent: str = ""
    client: str = ""


def wake(home: Home, job: Job) -> None:
    """Leave a job, and start a worker unless one is running: it looks again before it exits."""
    name = f"{clock.now():020d}-{os.urandom(4).hex()}"
    disk.write(home.state("wake", name), msgspec.msgpack.encode(job))
    lock = home.lock("worker", 0)
    if lock.acquire():
        lock.release()
        detach(home, "evlog.hooks.worker")


def pending(home: Home) -> dict[str, Job]:
    """Return the waiting jobs by their files, oldest first."""
    jobs = {}
    for name in disk.names(home.state("wake")):
        path = home.state("wake", name)
        try:
            jobs[path] = msgspec.msgpack.decode(disk.read(path) or b"", type=Job)
        except msgspec.DecodeError:
            jobs[path] = Job()
    return jobs


def detach(home: Home, module: str, *arguments: str) -> None:
    """Run a module in a process that outlives this one and holds none of its streams."""
    command = [sys.executable, "-EP", "-m", module, *arguments]
    environment = {**os.environ, "EVLOG_HOME": home.path}
    if sys.platform != "win32":
        null = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]
        try:
            _reap()
            _children.append(
                os.posix_spawn(command[0], command, environment, file_actions=null, setsid=True)
            )
            return
        except NotImplementedError:
            pass
    import subprocess  # Slow to import, so only where posix_spawn cannot detach.

    subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
        | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


_children: list[int] = []


def _reap() -> None:
    """Collect the workers that have exited, so that a long-lived server gathers no zombies."""
    for child in list(_children):
        try:
            done = os.waitpid(child, os.WNOHANG)[0]
        except ChildProcessError:
            done = child
        if done and child in _children:
            _children.remove(child)
