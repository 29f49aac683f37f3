"""Starting and stopping."""

import os
import sys
from functools import partial
from typing import Annotated, Literal

import typer

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.imports import EVENTS, bring_in
from evlog.cli.commands.projects import offer_merges
from evlog.cli.importers import auto_memory, transcripts
from evlog.cli.install import registration
from evlog.cli.sync import state
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError
from evlog.hooks import clients
from evlog.hooks.clients.interface import Client
from evlog.hooks.reactors import summary_file
from evlog.projections.search import embed

app = typer.Typer()
_NAMES = ", ".join(clients.BUILT_IN)

Scope = Literal["user", "project"]  # Where hooks and the server are registered.
Hooks = Literal["command", "resident"]  # How prompts and tool calls reach evlog.


@app.command(epilog="Example: `evlog init`, `evlog init --yes --client codex`")
def init(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing; import nothing.")] = False,
    names: Annotated[
        list[str] | None,
        typer.Option("--client", metavar="NAME", help=f"One of {_NAMES}. Repeat it for more."),
    ] = None,
    scope: Annotated[Scope, typer.Option(help="For all your projects, or this one.")] = "user",
    hooks: Annotated[
        Hooks | None,
        typer.Option(help="A command for each event (the default), or calls of the MCP server."),
    ] = None,
    distill: Annotated[bool, typer.Option("--distill", help="Turn the distiller on.")] = False,
    summary: Annotated[
        str, typer.Option("--summary-file", metavar="FILE", help="Also keep the summary here.")
    ] = "",
) -> None:
    """Register the hooks and the MCP server with your coding agents. It is safe to run again."""
    space = console.workspace()
    if distill or summary:
        space.require("administer")
    chosen = [clients.get(name) for name in dict.fromkeys(names or [])] or _choose_clients(yes)
    done = registration.register(space, chosen, scope, hooks or "", summary)
    for title, lines in done.lines.items():
        console.say(title)
        for line in lines:
            console.say(f"  {line}")
    for path in done.files:
        console.say(f"Changed:  {path}")
    console.say(f"Memory:   {space.home.path}")
    if done.summary:
        console.say(f"Summary:  {done.summary}, once there is something to tell")
        console.say(f"          {summary_file.WARNING}")
    elif summary:
        step = "have git ignore it and run this again"
        console.warn(f"{summary} could be committed, so it gets no summary; {step}")
    _offer_distiller(space, chosen, wanted=distill, ask=not yes)
    for client in chosen:
        if not yes:
            _offer_history(space, client)
        _offer_notes(space, client, ask=not yes)
    offer_merges(space, ask=not yes)
    try:
        embed.fetch(space.home, progress=True)
    except EvlogError as error:
        console.warn(str(error))
    space.refresh()  # The worker computes the embeddings, so nobody waits for them.
    titles = " or ".join(done.lines)
    console.say(f"Ready. Take any step named above, then start {titles} as usual.")
    console.say("`evlog doctor` checks the whole path.")


def _agrees(question: str, default: bool) -> bool | None:
    """Return the user's answer, or None if the input has ended."""
    try:
        return typer.confirm(question, default, err=True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        console.say("")
        return None


def _choose_clients(yes: bool) -> list[Client]:
    default = clients.get()
    if yes or not sys.stdin.isatty():
        return [default]
    found = [client for client in clients.built_in() if client.is_present()]
    if found in ([], [default]):
        return [default]
    chosen = [client for client in found if _agrees(f"Set up {client.title}?", True)]
    if not chosen:
        raise EvlogError("no client was chosen, so nothing was changed; name one with --client")
    return chosen


def _offer_distiller(space: Workspace, chosen: list[Client], *, wanted: bool, ask: bool) -> None:
    settings = space.home.settings.distill
    if settings.enabled or not (wanted or ask):
        return
    client = next((client for client in chosen if client.model()), None)
    cost = f"about 5,000 tokens a session, and at most {settings.daily_calls} calls a day"
    if settings.command or settings.client:
        console.say(f"The distiller asks the model that your settings name: {cost}.")
    elif client:
        console.say(f"The distiller runs {client.title} on your own quota: {cost}.")
    else:
        console.say(f"To use the distiller ({cost}), give it a model in `distill.command`.")
        if not wanted:
            return
    if wanted or _agrees("Let it distil decisions and lessons from your sessions?", False):
        configure.change(space.home, ("distill", "enabled"), True)
        if client and client.name != clients.DEFAULT and not (settings.command or settings.client):
            configure.change(space.home, ("distill", "client"), client.name)


def _offer_history(space: Workspace, client: Client) -> None:
    files = client.find_history()
    found = count(len(files), "file")
    if files and _agrees(f"Import the history that {client.title} still has ({found})?", True):
        bring_in(space, partial(transcripts.records, space, files, client.name), noun=EVENTS)


def _offer_notes(space: Workspace, client: Client, *, ask: bool) -> None:
    if not space.home.settings.auto_memory:
        return
    files = sum(len(folder.files()) for folder in client.find_notes())
    if not files:
        return
    notes = f"the notes that {client.title} keeps for itself"
    if not ask:
        console.say(f"evlog takes in {notes}; `evlog config auto_memory false` stops that.")
        return
    agreed = _agrees(f"Take in {notes} ({count(files, 'file')}), now and as they change?", True)
    if agreed is False:
        configure.change(space.home, ("auto_memory",), False)
    elif agreed:
        try:
            bring_in(space, lambda _: auto_memory.items(space, "", "", client.name))
        except EvlogError as error:
            console.warn(str(error))


@app.command(epilog="Example: `evlog uninstall --client codex`")
def uninstall(
    names: Annotated[
        list[str] | None,
        typer.Option("--client", metavar="NAME", help="Default: all. Repeat it for more."),
    ] = None,
    scope: Annotated[Scope | None, typer.Option(help="Default: everywhere.")] = None,
) -> None:
    """Remove the hooks, the server, its permissions and the summary blocks. The memory is kept."""
    space = console.workspace()
    done = registration.unregister(space, names or [], scope or "all")
    for path in done.files:
        console.say(f"Removed from {path}")
    if not done.files and not done.problems:
        console.say("There was nothing to remove.")
    console.say(f"Your memory is still in {space.home.path}; delete that folder to erase it here.")
    if os.path.exists(state.key_file(space.home)):
        console.say("What you have synced stays on its remote. Keep its key to read it again.")
    for problem in done.problems:
        console.warn(problem)
    if done.problems:
        raise typer.Exit(1)
