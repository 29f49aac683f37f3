"""Stating, reading and changing memories."""

import sys
from typing import Annotated

import typer

from evlog.cli.app import browse, graph_walks, memories
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog import encoding
from evlog.projections.graph import stops
from evlog.projections.memory.model import TYPES, Memory

app = typer.Typer()

Ids = Annotated[
    list[str], typer.Argument(metavar="ID", help="Ids, their starts, or the names of notes.")
]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="May be repeated.")]
Everywhere = Annotated[bool, typer.Option("--all", "--all-projects", help="Of every project.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


def show_changed(space: Workspace, verb: str, changed: list[Memory], as_json: bool) -> None:
    """Print the memories that a command acted on, one to a line, and what a team will lose."""
    for memory in changed:
        if as_json:
            console.show_json(memory.to_json())
        else:
            typer.echo(f"{verb} {console.memory_line(memory)}")
    if space.home.settings.sync.teams:
        from evlog.cli.sync import shares

        for share in shares.leaving(space, {memory.id for memory in changed}):
            console.say(share.advice)


@app.command(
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
    space = console.workspace(project)
    memory = memories.remember(
        space,
        text,
        kind,
        tags=tags or (),
        supersedes=supersedes or (),
        namespace=namespace,
        general=general,
    )
    show_changed(space, "Remembered", [memory], as_json)
    if memory.supersedes and not as_json:
        console.say(f"It supersedes {', '.join(name[:8] for name in memory.supersedes)}.")


@app.command(
    "list", epilog='Example: `evlog list --type decision --since "last week" --file db.py`'
)
def list_(
    kinds: console.Types = None,
    since: console.Since = "",
    until: console.Until = "",
    file: console.File = "",
    client: console.Client = "",
    tags: Tags = None,
    status: Annotated[str, typer.Option(metavar="STATE", help=", ".join(browse.STATUSES))] = "",
    limit: Annotated[
        int, typer.Option("--limit", "-n", metavar="N", min=0, help="0 for no limit.")
    ] = 50,
    everywhere: Everywhere = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """List memories, newest first."""
    space = console.workspace(project)
    wanted = browse.make_filter(
        space,
        everywhere=everywhere,
        types=kinds or (),
        status=status,
        client=client,
        since=since,
        until=until,
        file=file,
        tags=tags or (),
    )
    page = browse.page(space, wanted, limit)
    if as_json:
        console.show_json([memory.to_json() for memory in browse.checked(space, page.memories)])
        return
    caveats = browse.caveats(space, page.memories)
    for memory in page.memories:
        typer.echo(console.memory_line(memory, caveats=caveats[memory.id]))
    if page.next:
        console.say("There are more; `--limit 0` lists all.")
    elif not page.memories and any((kinds, since, until, file, client, tags, status)):
        console.say("No memories match.")
    elif not page.memories:
        console.say("No memories here. Add one with `evlog remember`, or try --all.")


@app.command(epilog="Example: `evlog show 3fa1`")
def show(name: console.Id, project: console.Project = None, as_json: console.Json = False) -> None:
    """Show one memory whole, with its origin and its links."""
    space = console.workspace(project)
    (memory,) = browse.checked(space, [space.find(name)])
    links = graph_walks.links_of(space, memory)
    with space.snapshot() as db:
        stopped = stops.of_memory(db, memory.id)
    fields = memory.to_json() | {"note": browse.note_path(space, memory)}
    if as_json:
        fields["stops"] = [stop.to_json() for stop in stopped]
        console.show_json(fields | {"links": list(map(graph_walks.link_json, links))})
        return
    fields["guards"] = [f"{guard.kind} {guard.pattern}" for guard in memory.guards]
    fields["caveats"] = browse.caveats(space, [memory])[memory.id]
    fields["stops"] = stopped and f"{len(stopped)}, the last of them: {stopped[0].call}"
    for key, value in fields.items():
        if value and key not in ("text", "title", "parts", "gone"):  # A caveat names that.
            console.show(f"{key:<11}{', '.join(value) if isinstance(value, list) else value}")
    console.show(f"\n{memory.text}")
    if links:
        console.show()
    for link in links:
        typer.echo(f"{graph_walks.verb(link):<13} {console.memory_line(link.other)}")


@app.command(epilog='Example: `evlog edit 3fa1`, or `evlog edit 3fa1 --text "Prices are cents"`')
def edit(
    name: console.Id,
    text: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The new text, in place of an editor.")
    ] = None,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Change a memory's text in $VISUAL or $EDITOR. It keeps its id."""
    from evlog.cli.commands import editor

    space = console.workspace(project)
    memory = space.find(name)
    if memory.path and text is None:  # A note that the user wrote is edited where it lies.
        space.require("reword")
        editor.open_file(browse.note_path(space, memory))
        space.refresh(thorough=True)
        edited = space.find(memory.id)
    elif text is None:
        memories.check_editable(space, memory)
        with editor.edited(space.home, memory.text) as text:
            edited = memories.edit(space, memory.id, text, seen=memory.revisions)
    else:
        edited = memories.edit(space, memory.id, text)
    show_changed(space, "Unchanged" if edited.text == memory.text else "Edited", [edited], as_json)


@app.command(epilog="Example: `evlog forget 3fa1 77c0`. To erase the text, see `evlog purge`.")
def forget(ids: Ids, project: console.Project = None, as_json: console.Json = False) -> None:
    """Hide memories, or all that a session made. `undo` brings them back."""
    space = console.workspace(project)
    show_changed(space, "Forgot", memories.forget(space, ids), as_json)


@app.command("undo", epilog="Example: `evlog list --status forgotten`, then `evlog undo 3fa1`")
def undo_(ids: Ids, project: console.Project = None, as_json: console.Json = False) -> None:
    """Bring back memories that were forgotten, replaced, merged or closed."""
    from evlog.cli.app import undo

    space = console.workspace(project)
    show_changed(space, "Brought back", undo.bring_back(space, ids), as_json)


@app.command(epilog="Example: `evlog done 3fa1 77c0`")
def done(
    ids: Ids, undo: Undo = False, project: console.Project = None, as_json: console.Json = False
) -> None:
    """Close tasks."""
    space = console.workspace(project)
    tasks = memories.close(space, ids, not undo)
    show_changed(space, "Opened" if undo else "Closed", tasks, as_json)


@app.command(epilog="Example: `evlog pin 3fa1 77c0`")
def pin(
    ids: Ids, undo: Undo = False, project: console.Project = None, as_json: console.Json = False
) -> None:
    """Put memories into every briefing."""
    space = console.workspace(project)
    pinned = memories.pin(space, ids, not undo)
    show_changed(space, "Unpinned" if undo else "Pinned", pinned, as_json)


@app.command(epilog="Example: `evlog widen 3fa1`")
def widen(
    ids: Ids, undo: Undo = False, project: console.Project = None, as_json: console.Json = False
) -> None:
    """Make memories hold in every project. What an agent notes holds only in its own."""
    space = console.workspace(project)
    widened = memories.widen(space, ids, not undo)
    show_changed(space, "Narrowed" if undo else "Widened", widened, as_json)


@app.command(epilog="Example: `evlog supersede 3fa1 --by 77c0`")
def supersede(
    ids: Ids,
    by: Annotated[str, typer.Option(metavar="ID", help="The memory that replaces them.")],
    as_json: console.Json = False,
) -> None:
    """Take memories out of force in favour of another. They stay in history."""
    space = console.workspace()
    show_changed(space, "Superseded", memories.supersede(space, ids, by), as_json)


@app.command(epilog="Example: `evlog export --all > memories.jsonl`")
def export(
    everywhere: Everywhere = False, project: console.Project = None, as_json: console.Json = True
) -> None:
    """Print every memory that is not forgotten, as one JSON object a line, oldest first."""
    for memory in browse.export(console.workspace(project), everywhere):
        console.show_json(memory.to_json())
