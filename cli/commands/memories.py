"""Stating, reading and changing memories."""

import os
import sys
from itertools import islice
from typing import Annotated

import typer

from evlog.cli.app import memories
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog import encoding
from evlog.projections.memory import queries
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.vault import layout

app = typer.Typer()
PANEL = "Memories"

Id = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or its first characters.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="May be repeated.")]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="TYPE", help="Only this type.", autocompletion=lambda: TYPES),
]
Everywhere = Annotated[bool, typer.Option("--all", "--all-projects", help="Of every project.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


def report(verb: str, memory: Memory, as_json: bool) -> None:
    """Print the memory that a command acted on."""
    if as_json:
        console.show_json(memory.to_json())
    else:
        typer.echo(f"{verb} {console.memory_line(memory)}")


@app.command(
    rich_help_panel=PANEL,
    epilog='Example: `evlog remember "Prices are integer cents" --type decision --tag money`',
)
def remember(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The memory, or - for stdin.")],
    kind: Annotated[
        str,
        typer.Option("--type", metavar="TYPE", help=", ".join(TYPES), autocompletion=lambda: TYPES),
    ] = "context",
    tags: Tags = None,
    supersedes: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A memory that this one replaces.")
    ] = None,
    general: Annotated[
        bool | None,
        typer.Option(
            "--general/--local", help="Whether it holds in every project, as preferences do."
        ),
    ] = None,
    namespace: Annotated[str, typer.Option(metavar="NAME", help="Default: your own.")] = "",
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Store a memory."""
    if text == "-":
        text = encoding.decode(sys.stdin.buffer.read(4 * memories.MAX_TEXT + 8), "stdin")
    memory = memories.remember(
        console.workspace(project),
        text,
        kind,
        tags=tags or (),
        supersedes=supersedes or (),
        namespace=namespace,
        general=general,
        trust="agent" if os.environ.get("CLAUDECODE") else "user",
    )
    report("Remembered", memory, as_json)
    if memory.supersedes and not as_json:
        console.say(f"It supersedes {', '.join(name[:8] for name in memory.supersedes)}.")


@app.command(
    "list", rich_help_panel=PANEL, epilog="Example: `evlog list --type task --status active`"
)
def list_(
    kinds: Types = None,
    tags: Tags = None,
    status: Annotated[str, typer.Option(metavar="STATE", help="active, done or superseded.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="0 for no limit.")] = 50,
    everywhere: Everywhere = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """List memories, newest first."""
    if status not in ("", "active", "done", "superseded"):
        raise typer.BadParameter("choose from active, done, superseded", param_hint="--status")
    space, wanted = console.workspace(project), memories.check_types(kinds or TYPES)
    with space.graph() as db:
        matching = (
            memory
            for memory in memories.listed(space, db, everywhere, queries.NEWEST)
            if memory.type in wanted
            and status in ("", memory.status)
            and set(tags or ()) <= set(memory.tags)
        )
        found = list(islice(matching, limit or None))
    if as_json:
        console.show_json([memory.to_json() for memory in found])
    elif found:
        console.show_memories(found)
    else:
        console.say("No memories here. Add one with `evlog remember`, or try --all.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog show 3fa1`")
def show(name: Id, project: console.Project = None, as_json: console.Json = False) -> None:
    """Show one memory whole, with its origin and its links."""
    from evlog.cli.app import graph_walks

    space = Workspace(project)
    memory = space.find(name)
    with space.graph() as db:
        links = graph_walks.links_of(space, db, memory)
    fields = memory.to_json() | {"note": os.path.join(space.home.vault, layout.path_of(memory))}
    if as_json:
        console.show_json(fields | {"links": [graph_walks.to_json(link) for link in links]})
        return
    for key, value in fields.items():
        if value and key not in ("text", "title"):
            console.show(f"{key:<11}{', '.join(value) if isinstance(value, list) else value}")
    console.show(f"\n{memory.text}" + "\n" * bool(links))
    for link in links:
        typer.echo(f"{graph_walks.verb(link):<14}{console.memory_line(link.other)}")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog forget 3fa1`. See also `evlog purge`.")
def forget(name: Id, project: console.Project = None, as_json: console.Json = False) -> None:
    """Hide a memory for good. Its text stays in the log."""
    report("Forgot", memories.forget(Workspace(project), name), as_json)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog done 3fa1`")
def done(
    name: Id, undo: Undo = False, project: console.Project = None, as_json: console.Json = False
) -> None:
    """Close a task."""
    report(
        "Opened" if undo else "Closed", memories.close(Workspace(project), name, not undo), as_json
    )


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog pin 3fa1`")
def pin(
    name: Id, undo: Undo = False, project: console.Project = None, as_json: console.Json = False
) -> None:
    """Put a memory into every briefing."""
    report(
        "Unpinned" if undo else "Pinned", memories.pin(Workspace(project), name, not undo), as_json
    )


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog supersede 3fa1 --by 77c0`")
def supersede(
    name: Id,
    by: Annotated[str, typer.Option(metavar="ID", help="The memory that replaces it.")],
    as_json: console.Json = False,
) -> None:
    """Take a memory out of force in favour of another. It stays in history."""
    report("Superseded", memories.supersede(Workspace(), name, by), as_json)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog export --all > memories.jsonl`")
def export(
    everywhere: Everywhere = False, project: console.Project = None, as_json: console.Json = True
) -> None:
    """Print every memory that is not forgotten, as one JSON object a line, oldest first."""
    space = console.workspace(project)
    with space.graph() as db:
        for memory in memories.listed(space, db, everywhere):
            if everywhere or memory.project in (space.project, ""):
                console.show_json(memory.to_json())
