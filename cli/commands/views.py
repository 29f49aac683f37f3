"""Building the views."""

from typing import Annotated

import typer

from evlog.cli.app import views as operations
from evlog.cli.commands import console
from evlog.projections.runtime import registry

app = typer.Typer()

Views = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="VIEW",
        help="graph, vectors, vault, summary, rollups, or an added one. Default: all.",
        autocompletion=lambda: list(registry.BUILT_IN),
    ),
]


def build(names: list[str], *, rebuild: bool = False) -> None:
    """Build the views named, or all. Only naming ``vectors`` downloads the model."""
    operations.build(console.workspace(), names, rebuild=rebuild, progress=console.progress)


@app.command(epilog="Example: `evlog update vectors` fetches the model.")
def update(views: Views = None) -> None:
    """Catch the views up with the log."""
    build(views or [])
    console.say("The views are up to date.")


@app.command(epilog="Example: `evlog replay graph vault`")
def replay(views: Views = None) -> None:
    """Rebuild views from the start of the log. Readers see the old view until the new is whole."""
    build(views or [], rebuild=True)
    console.say("The views are rebuilt.")
