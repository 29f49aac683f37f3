"""Building the views."""

from typing import Annotated

import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog.errors import EvlogError
from evlog.hooks.reactors.vault_edits import reactor
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry
from evlog.projections.search import embed
from evlog.projections.search.projector import Vectors

app = typer.Typer()
PANEL = "Views"

Views = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[VIEW]...",
        help="graph, vectors, vault, summary, rollups, or an added one. Default: all.",
        autocompletion=lambda: list(registry.BUILT_IN),
    ),
]


def build(names: list[str], *, rebuild: bool = False) -> None:
    """Build the views named, or all. Only naming ``vectors`` downloads the model."""
    space = Workspace()
    home = space.home
    chosen = registry.named(home, names) if names else registry.prompt_views(home)
    if others := [projector for projector in chosen if projector.name != Vectors.name]:
        with console.progress("Replaying" if rebuild else "Updating") as progress:
            catch_up(space.log, others, rebuild=rebuild, progress=progress, thorough=True)
        lines = [f"{path}: {problem}" for path, problem in reactor.problems(home).items()]
        for line in lines[:5] + [f"and {len(lines) - 5} more files"] * (len(lines) > 5):
            console.say(f"evlog: {line}")
    if Vectors.name in names:
        try:
            embed.fetch(home, progress=True)
        except EvlogError as error:
            if not rebuild and len(names) == 1:
                raise
            console.say(f"evlog: {error}")
    if Vectors.name in names or (not names and embed.available(home)):
        with console.progress("Embedding") as progress:
            catch_up(space.log, [Vectors(home, progress)], rebuild=rebuild)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog update vectors` fetches the model.")
def update(views: Views = None) -> None:
    """Catch the views up with the log."""
    build(views or [])
    console.say("The views are up to date.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog replay graph vault`")
def replay(views: Views = None) -> None:
    """Rebuild views from the start of the log. Readers see the old view until the new is whole."""
    build(views or [], rebuild=True)
    console.say("The views are rebuilt.")
