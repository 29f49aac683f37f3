"""Starting and stopping."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.settings import PANEL
from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import locate
from evlog.hooks.reactors import summary_file
from evlog.projections.memory import queries
from evlog.projections.search import embed

app = typer.Typer()


class Scope(StrEnum):
    """Where hooks and the server are registered."""

    user = "user"
    project = "project"


class Hooks(StrEnum):
    """How prompts and tool calls reach evlog."""

    command = "command"
    resident = "resident"


def _agrees(question: str, default: bool) -> bool:
    try:
        return typer.confirm(question, default, err=True)
    except typer.Abort:
        console.say("")
        return False


@app.command(
    rich_help_panel=PANEL, epilog="Example: `evlog init`, `evlog init --yes --scope project`"
)
def init(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing; import nothing.")] = False,
    scope: Annotated[Scope, typer.Option(help="For all your projects, or this one.")] = Scope.user,
    hooks: Annotated[
        Hooks | None,
        typer.Option(help="A process for each event (the default), or the running MCP server."),
    ] = None,
    distill: Annotated[bool, typer.Option("--distill", help="Turn the distiller on.")] = False,
    summary: Annotated[
        str, typer.Option("--summary-file", metavar="FILE", help="Put the summary block here.")
    ] = "",
) -> None:
    """Register the hooks and the MCP server with Claude Code. It is safe to run again."""
    from evlog.hooks import clients
    from evlog.hooks.clients.changes import Changes
    from evlog.hooks.clients.interface import Setup

    space = Workspace()
    space.require_user("install evlog")
    home, place = space.home, space.place
    summary = summary and os.path.abspath(os.path.expanduser(summary))
    if os.path.isdir(summary):
        raise EvlogError(f"{summary} is a folder; give --summary-file the name of a file")
    mode = hooks.value if hooks else home.settings.hooks
    changes = Changes()
    lines = clients.get().install(Setup(home, place, scope.value, mode == "resident"), changes)
    changes.apply()
    for path in changes.private:
        summary_file.keep_out_of_git(locate(place.main), path)
    if mode != home.settings.hooks:
        configure.change(home, ("hooks",), mode)
    console.say("\n".join(lines))
    console.say(f"Memory:   {home.path}\nSummary:  {_place_summary(space, summary)}")
    settings = home.settings.distill
    question = (
        "Let a model distil decisions and lessons from your sessions? It runs `claude -p` on your "
        f"own quota, at most {settings.daily_calls} times a day"
    )
    if distill or not (yes or settings.enabled or not _agrees(question, False)):
        configure.change(home, ("distill", "enabled"), True)
    if not yes:
        _offer_import()
    try:
        embed.fetch(home, progress=True)
    except EvlogError as error:
        console.say(f"evlog: {error}")
    space.refresh()
    if mode == "command" and not hooks:
        console.say("`evlog init --hooks resident` is faster, and searches prompts by meaning too.")
    console.say("Ready. Start Claude Code as usual; `evlog doctor` checks the whole path.")


def _place_summary(space: Workspace, named: str) -> str:
    with space.graph() as db:
        placed = summary_file.placed(db, space.place)
    kept = next((fact.key for fact in placed if fact.fixed), "")
    path = named or kept or summary_file.choose(space.place)
    fixed = bool(named or kept)
    if placed != [events.SummaryPlaced(path, fixed=fixed)]:
        if named:
            os.makedirs(os.path.dirname(named), exist_ok=True)
        summary_file.move(space.log, space.place, [fact.key for fact in placed], path, fixed=fixed)
    return f"{path}, once there is something to tell" if path else "none, as this is no project"


def _offer_import() -> None:
    from evlog.cli.commands import imports
    from evlog.cli.importers import transcripts

    if files := transcripts.find():
        found = console.count(len(files), "transcript")
        if _agrees(
            f"Import your history ({found}), which Claude Code deletes after 30 days?", True
        ):
            imports.transcripts()


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog uninstall --scope project`")
def uninstall(
    scope: Annotated[Scope | None, typer.Option(help="Default: everywhere.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
) -> None:
    """Remove the hooks, the server and the summary blocks. The memory is kept."""
    from evlog.hooks import clients
    from evlog.hooks.clients.changes import Changes
    from evlog.hooks.clients.interface import Setup

    space = Workspace()
    space.require_user("uninstall evlog")
    changes = Changes()
    clients.get().uninstall(Setup(space.home, space.place, scope or "all"), changes)
    files = changes.apply()
    with space.graph() as db:
        everywhere = [fact for _, fact in queries.facts(db, events.SummaryPlaced) if fact.active]
        placed = summary_file.placed(db, space.place) if scope == "project" else everywhere
    files += [fact.key for fact in placed if os.path.exists(fact.key)]
    for fact in placed:
        summary_file.move(space.log, locate(os.path.dirname(fact.key)), [fact.key], "")
    for path in files:
        console.say(f"Removed from {path}")
    console.say(f"Your memory is still in {space.home.path}; delete that folder to erase it.")
