"""Catching views up with the log, and rebuilding them."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from evlog.cli.app.workspace import Workspace
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError
from evlog.hooks.reactors import repository, summary_file
from evlog.hooks.reactors.vault_edits import reactor
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry
from evlog.projections.runtime.runner import Progress
from evlog.projections.search import embed
from evlog.projections.search.projector import Vectors, to_rebuild_with_others

_PROBLEMS_SHOWN = 5


def build(
    space: Workspace,
    names: list[str],
    *,
    rebuild: bool,
    progress: Callable[[str], AbstractContextManager[Progress]],
) -> None:
    """Build the views named, or all. Only naming ``vectors`` downloads the model.

    ``progress`` is called with the name of each stage, and gives what that stage reports to.
    """
    home = space.home
    chosen = registry.named(home, names) if names else registry.prompt_views(home)
    vectors = to_rebuild_with_others(home) if rebuild and not names else []
    if others := [projector for projector in chosen if projector.name != Vectors.name]:
        with progress("Replaying" if rebuild else "Updating") as report:
            edits = catch_up(
                space.log, [*others, *vectors], rebuild=rebuild, progress=report, thorough=True
            )
        _warn_of_notes(space, edits)
        repository.follow(space.log, space.place)
        if repository.record(space.log, space.place):
            catch_up(space.log, others)
    if Vectors.name in names:
        try:
            embed.fetch(home, progress=True)
        except EvlogError as error:
            if not rebuild and len(names) == 1:
                raise
            space.warn(str(error))
    if Vectors.name in names or (not names and embed.available(home)):
        with progress("Embedding") as report:
            catch_up(space.log, [Vectors(home, report)], rebuild=rebuild and not vectors)


def place_summary(space: Workspace) -> str:
    """Have the summary block written into the caller's work tree too. Return its file."""
    space.require("administer")
    with space.graph() as db:
        path = summary_file.request(space.log, db, space.place)
    if not path:
        raise EvlogError(
            "git could commit each file that the block would go into",
            "name one that it ignores with `evlog init --summary-file FILE`",
        )
    return path


def _warn_of_notes(space: Workspace, edits: list[tuple[str, str]]) -> None:
    if forgotten := sum(change == "forgotten" for _, change in edits):
        space.warn(
            f"forgot {count(forgotten, 'deleted note')}; `evlog list --status forgotten` finds "
            "them, and `evlog undo ID` brings one back"
        )
    problems = list(reactor.problems(space.home).items())
    for path, problem in problems[:_PROBLEMS_SHOWN]:
        space.warn(f"{path}: {problem}")
    if len(problems) > _PROBLEMS_SHOWN:
        space.warn(f"and {len(problems) - _PROBLEMS_SHOWN} more files")
