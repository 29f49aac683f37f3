"""Listing, merging and splitting projects."""

import shlex
import sys
from collections.abc import Collection
from typing import Annotated

import msgspec
import typer

from evlog.cli.app import projects
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.text import count

app = typer.Typer()
group = typer.Typer(epilog="Example: `evlog projects merge ~/old/shop`")
app.add_typer(group, name="projects")


@group.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: console.Json = False) -> None:
    """List the projects, or merge and split them."""
    if context.invoked_subcommand:
        return
    space = console.workspace()
    found = projects.listing(space)
    if as_json:
        console.show_json(msgspec.to_builtins(found))
        return
    if not found:
        console.say("No project has memories yet.")
    _show_projects(found)
    for each in projects.suggestions(space):
        console.say(f"{each.reason}\nTo {each.action} them: {each.command}")


@group.command(epilog="Example: `evlog projects merge ~/old/shop`")
def merge(
    source: Annotated[str, typer.Argument(metavar="FROM", help="A key, short name or folder.")],
    into: Annotated[
        str, typer.Argument(metavar="[INTO]", help="By default the current project.")
    ] = "",
) -> None:
    """Join one project's memories to another's. `evlog projects split` undoes it."""
    console.show(_described(projects.merge(console.workspace(), source, into)))


@group.command(epilog="Example: `evlog projects split ~/old/shop`")
def split(
    key: Annotated[str, typer.Argument(metavar="KEY", help="A key that `evlog projects` lists.")],
) -> None:
    """Undo a merge, whether you or evlog made it. Each memory goes back to its own side."""
    found = projects.split(console.workspace(), key)
    console.show(f"Split {key}. The projects are now:")
    _show_projects(found)


def offer_merges(space: Workspace, *, ask: bool, only: Collection[str] | None = None) -> None:
    """Point out history whose folder is gone. At a terminal, ask whether to merge it."""
    if space.agent:
        return
    for found in projects.stranded(space):
        if only is not None and found.keys[0] not in only:
            continue
        console.say(found.reason)
        if ask and _at_terminal() and typer.confirm("Merge them?", err=True):
            console.say(_described(projects.merge(space, *found.keys)))
        else:
            console.say(f"To merge them: {found.command}")


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _show_projects(found: list[projects.Project]) -> None:
    for project in found:
        marker = "*" if project.current else " "
        day = (project.last_active or "")[:10]
        console.show(f"{marker} {_memories(project.memories):>16}  {day:<10}  {project.key}")
        for key in project.merged:
            console.show(f"{'':>32}merged: {key}")


def _described(merged: projects.Merged) -> str:
    return (
        f"Merged {merged.key} ({_memories(merged.memories)}) into {merged.into}. "
        f"To undo it: evlog projects split {shlex.quote(merged.key)}"
    )


def _memories(number: int) -> str:
    return count(number, "memory", "memories")
