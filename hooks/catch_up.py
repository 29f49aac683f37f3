"""The one way to bring views up to date, for the worker and for commands alike."""

from collections.abc import Iterable

from evlog.eventlog.log import Log
from evlog.hooks import erasure
from evlog.projections import runner


def catch_up(
    log: Log,
    projectors: Iterable[runner.Projector],
    *,
    rebuild: bool = False,
    progress: runner.Progress | None = None,
) -> None:
    """Apply everything that has been appended or spooled."""
    erasure.carry_out(log)  # First, so that no view or edit is made from what is being erased.
    runner.update(log, projectors, rebuild=rebuild, progress=progress)
