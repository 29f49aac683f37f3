"""Showing what evlog does."""

import typer

from evlog.cli.commands.settings import PANEL

app = typer.Typer()


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog demo`")
def demo() -> None:
    """Play a made-up history through the real hooks, in a scratch home. No client is needed."""
    from evlog.cli.demo import play

    play.play()
