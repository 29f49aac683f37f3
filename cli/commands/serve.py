"""Serving the memory over MCP."""

import os
from typing import Annotated

import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.settings import PANEL

app = typer.Typer()


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog mcp --agent reviewer`")
def mcp(
    agent: Annotated[str | None, typer.Option(metavar="ID", help="Default: EVLOG_AGENT.")] = None,
    home: Annotated[str, typer.Option(hidden=True)] = "",
    project: console.Project = None,
) -> None:
    """Serve the memory over MCP, on stdin and stdout."""
    from evlog.cli.mcp.server import serve

    if home and not os.environ.get("EVLOG_HOME"):
        os.environ["EVLOG_HOME"] = home
    serve(Workspace(agent=agent).agent, project)
