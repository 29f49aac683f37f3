"""Syncing with the user's other machines, and sharing with a team."""

import sys
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError

if TYPE_CHECKING:
    from evlog.cli.sync.attempts import Report

app = typer.Typer()


def _attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def _consent(yes: bool) -> Callable[[str], None]:
    """Return the function that shows what will be sent, and at a terminal asks."""

    def consent(notice: str) -> None:
        console.say(notice)
        console.confirm("Go ahead?", yes or not _attended())

    return consent


def _exchange(
    space: Workspace, only: Collection[str | None] | None = None, *, yes: bool = False
) -> list["Report"]:
    """Sync for a person: say what each remote did, then fail if any did."""
    from evlog.cli.sync import remotes

    for project, url in remotes.configured(space).items():
        if only is None or project in only:
            remotes.announce(space, url, project, _consent(yes))
    for reminder in remotes.reminders(space):
        console.say(reminder)
    results = remotes.sync(space, only, attended=_attended(), bar=console.progress)
    for report, failure in results:
        if not failure or report.received:
            sent = count(report.sent, "record")
            console.say(f"{report.remote}: sent {sent}, received {report.received:,}.")
        for note in report.notes:
            console.say(note)
    failures = [failure for _, failure in results if failure]
    for failure in failures[:-1]:
        console.say(f"evlog: {failure}")
    if failures:
        raise failures[-1]
    return [report for report, _ in results]


@app.command(
    epilog="Example: `evlog sync --remote git@example.com:me/memory.git`, and from then on "
    "`evlog sync`. With `evlog config sync.auto true` it runs as sessions start and end.",
)
def sync(
    remote: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Set your own remote, which gets everything; '' unsets."),
    ] = None,
    team: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Set this project's team remote; '' unsets."),
    ] = None,
    project: console.Project = None,
    yes: console.Yes = False,
    as_json: console.Json = False,
    auto: Annotated[bool, typer.Option("--auto", hidden=True)] = False,
) -> None:
    """Exchange records with your other machines, and shared memories with teams, through git."""
    from evlog.cli.sync import remotes
    from evlog.cli.sync.attempts import WrongRemoteError

    space = console.workspace(project)
    if auto:
        try:
            remotes.sync_automatically(space)
        except Exception as error:  # Nobody sees the output, so `doctor` is told.
            space.home.report("sync", error)
        return
    before = remotes.configured(space)
    chosen: dict[str | None, str] = {} if remote is None else {None: remote}
    if team is not None:
        chosen[space.project] = team
    for whose, url in chosen.items():
        remotes.choose(space, url, whose, _consent(yes))
        if not url:
            console.say("The remote is unset. What it holds, and what came from it, stays.")
    if not chosen and not before:
        raise EvlogError(
            "no remote is set; make an empty private git repository, "
            "then run `evlog sync --remote URL`"
        )
    only = [whose for whose, url in chosen.items() if url] if chosen else None
    try:
        reports = _exchange(space, only, yes=yes)
    except WrongRemoteError:
        for whose in chosen:
            remotes.choose(space, before.get(whose, ""), whose, _consent(yes=True))
        raise
    if as_json:
        console.show_json(msgspec.to_builtins(reports))


@app.command(epilog="Example: `evlog share 3f9a1c2e`")
def share(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="Omit it to list.")] = None,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Give one memory, as it reads now, to its project's team; or list those that you gave."""
    from evlog.cli.sync import shares

    space = console.workspace(project)
    if name is None:
        memories = shares.given(space)
        if as_json:
            console.show_json([memory.to_json() for memory in memories])
        elif memories:
            console.show_memories(memories)
        else:
            console.say("You share nothing in this project.")
        return
    memory = space.find(name)
    whose, given = shares.share(space, memory)
    if as_json:
        console.show_json(memory.to_json())
    else:
        console.say(f"Sharing this {given.type} with the team of {whose}:")
        console.show(given.text)
    _exchange(space, [whose])


@app.command(epilog="Example: `evlog unshare 3f9a1c2e`")
def unshare(name: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Withdraw a memory that you shared. You keep it; teammates lose it at their next sync."""
    from evlog.cli.sync import remotes, shares

    space = console.workspace()
    projects = shares.unshare(space, space.find(name))
    absent = projects - remotes.configured(space).keys()
    console.say(
        "This machine has no team remote for it. The team keeps the memory until you run "
        "`evlog sync --team URL` in that project, or sync here and then on a machine that has one."
        if absent
        else "The share is withdrawn."
    )
    _exchange(space, projects)
