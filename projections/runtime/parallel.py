"""Builds the graph in a second process while this one builds the other views.

The graph costs as much as the rest together, and projectors share no state, so a long run is
a third shorter on two cores. The helper ends with its parent. If it fails, the parent builds the
graph itself, and so meets the error or gets past it.
"""

import os
import sys

from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.projections.runtime import registry, runner, view

LONG_RUN = 5_000_000  # Bytes of log. For less, starting a process gains nothing.


def update(
    log: Log, projectors: list[runner.Projector], rebuild: bool, progress: runner.Progress | None
) -> None:
    """Do what ``runner.update`` does, on two cores if that is worth it."""
    graph = [projector for projector in projectors if projector.name == "graph"]
    others = [projector for projector in projectors if projector.name != "graph"]
    if not (graph and others and (os.cpu_count() or 1) > 1 and _lag(log, rebuild) > LONG_RUN):
        runner.update(log, projectors, rebuild=rebuild, progress=progress)
        return
    from subprocess import DEVNULL, PIPE, Popen

    def show(share: float) -> None:
        if progress:
            progress(int(share * 500), 1000)

    command = [sys.executable, "-EP", "-m", __name__, log.home.path]
    if rebuild:
        command.append("--rebuild")
    failure = None
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as helper:
        try:
            runner.update(log, others, rebuild=rebuild, progress=lambda n, all: show(n / all))
        except Exception as error:  # One view's failure never holds back another.
            failure = error
        for line in helper.stdout or ():
            show(1 + float(line))
        built = helper.wait() == 0
    runner.update(log, graph, rebuild=rebuild and not built)
    if failure:
        raise failure


def _lag(log: Log, rebuild: bool) -> int:
    return log.head() - (0 if rebuild else view.reached(log.home, "graph", log.generation))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    from threading import Thread

    Thread(target=_end_with_parent, daemon=True).start()
    home = Home(sys.argv[1])
    runner.update(
        Log(home),
        registry.built_in(home, "graph"),
        rebuild="--rebuild" in sys.argv,
        progress=lambda done, total: print(done / total, flush=True),
    )
    os._exit(0)
