"""Syncing with the user's other machines, and sharing with a team."""

import os
import shlex
import sys
from collections.abc import Collection
from functools import partial
from typing import Annotated, Any

import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.sync import address, shares, state
from evlog.cli.sync.attempts import WrongRemoteError
from evlog.cli.text import count
from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError

app = typer.Typer()


def _attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _consent(yes: bool, project: str | None, notice: str) -> None:
    """Show what will be sent, and ask. A team gets nothing until it is shared."""
    console.say(notice)
    if not (yes or _attended() or project is not None):
        raise EvlogError("nothing was sent, as there is no terminal to ask at; add --yes to agree")
    console.confirm("Go ahead?", yes or not _attended())


def _exchange(
    space: Workspace, only: Collection[str | None] | None = None, *, yes: bool = False
) -> list[dict[str, Any]]:
    """Sync for a person: say what each remote did, then fail if any did."""
    from evlog.cli.sync import remotes  # It loads the cipher, which no other command needs.

    urls, had_key = state.configured(space), disk.read(state.key_file(space.home))
    for project, url in urls.items():
        if only is None or project in only:
            remotes.announce(space, url, project, partial(_consent, yes))
    if reminders := "\n".join(remotes.reminders(space)):
        console.say(reminders)
    results = remotes.sync(space, only, attended=_attended(), bar=console.progress)
    for result in results:
        if not result.failure or result.received:
            sent = count(result.sent, "record")
            console.say(f"{result.remote}: sent {sent}, received {result.received:,}.")
        for note in result.notes:
            if note not in reminders:
                console.say(note)
    key = (disk.read(state.key_file(space.home)) or b"").decode(errors="replace").strip()
    if key and not had_key and space.trust == "user" and "EVLOG_SYNC_KEY" not in os.environ:
        url = shlex.quote(address.shown(urls[None]))
        console.say("On your next machine, run:")
        console.say(f"  EVLOG_SYNC_KEY={key} evlog sync --remote {url}")
    failures = [result.failure for result in results if result.failure]
    for failure in failures[:-1]:
        console.warn(str(failure))
    if failures:
        raise failures[-1]
    fields = ("remote", "project", "sent", "received", "notes")
    return [{name: getattr(result, name) for name in fields} for result in results]


@app.command(
    epilog="Example: `evlog sync --remote git@example.com:me/memory.git`, and from then on "
    "`evlog sync`. With `evlog config sync.auto true` it runs as sessions start and end.",
)
def sync(
    remote: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Set your own encrypted remote; '' unsets."),
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Set this project's team remote; '' unsets."),
    ] = None,
    project: console.Project = None,
    yes: console.Yes = False,
    as_json: console.Json = False,
) -> None:
    """Exchange records with your other machines, and shared memories with teams, through git."""
    from evlog.cli.sync import remotes

    space = console.workspace(project)
    before = state.configured(space)
    chosen: dict[str | None, str] = {} if remote is None else {None: remote}
    if team is not None:
        chosen[space.project] = team
    for whose, url in chosen.items():
        remotes.choose(space, url, whose, partial(_consent, yes))
        if not url:
            console.say("The remote is unset. What it holds, and what came from it, stays.")
    if not chosen and not before:
        raise EvlogError(
            "no remote is set; make an empty private git repository, "
            "then run `evlog sync --remote URL`"
        )
    only = [whose for whose, url in chosen.items() if url] if chosen else None
    try:
        outcomes = _exchange(space, only, yes=yes)
    except WrongRemoteError:
        for whose in chosen:
            remotes.choose(space, before.get(whose, ""), whose, partial(_consent, True))
        raise
    if as_json:
        console.show_json(outcomes)


@app.command(epilog="Example: `evlog share 3f9a1c2e`")
def share(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="None lists.")
    ] = None,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Give memories, as they read now, to their project's team; or list those that you gave."""
    space = console.workspace(project)
    if not names:
        memories = shares.given(space)
        console.show_memories(memories, as_json)
        if not (memories or as_json):
            console.say("You share nothing in this project.")
        return
    memories = list({memory.id: memory for memory in map(space.find, names)}.values())
    teams = {shares.team_of(space, memory) for memory in memories}  # All of them, or none.
    for memory in memories:
        whose, given = shares.share(space, memory)
        if as_json:
            console.show_json(memory.to_json())
        else:
            console.say(f"Sharing this {given.type} with the team of {whose}:")
            console.show(given.text)
    _exchange(space, teams)


@app.command(epilog="Example: `evlog unshare 3f9a1c2e`")
def unshare(name: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Withdraw a memory that you shared. You keep it; teammates lose it at their next sync."""
    space = console.workspace()
    projects = shares.unshare(space, space.find(name))
    absent = projects - state.configured(space).keys()
    console.say(
        "This machine has no team remote for it. The team keeps the memory until you run "
        "`evlog sync --team URL` in that project, or sync here and then on a machine that has one."
        if absent
        else "The share is withdrawn."
    )
    _exchange(space, projects)
