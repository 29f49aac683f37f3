"""The terminal: data to stdout, messages to stderr, and stored text that stays text."""

import json
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evlog.cli.app import browse
from evlog.cli.app.workspace import Workspace
from evlog.cli.text import safe as safe
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import name_of
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.summary.entries import gist

if TYPE_CHECKING:
    from evlog.projections.runtime.runner import Progress

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done; do nothing.")]
Project = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="Act on this project, not the current one."),
]
Id = Annotated[str, typer.Argument(metavar="ID", help="An id, its start, or a note's name.")]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="TYPE", help="Only this type.", autocompletion=lambda: TYPES),
]
Since = Annotated[
    str,
    typer.Option(metavar="TIME", help='From this time on: 2026-03-01, yesterday, "3 days ago".'),
]
Until = Annotated[str, typer.Option(metavar="TIME", help="Up to this time, or this day's end.")]
File = Annotated[str, typer.Option(metavar="PATH", help="Only what concerns this file or folder.")]
Client = Annotated[str, typer.Option(metavar="NAME", help="Only what this coding agent made.")]


def show(text: str = "") -> None:
    """Print data."""
    typer.echo(safe(text))


def say(message: str) -> None:
    """Print a message that is not data."""
    typer.echo(safe(message), err=True)


def warn(message: str) -> None:
    """Print a problem that does not stop the command."""
    say(f"evlog: {message}")


def command_line() -> str:
    """Return this command as a refusal hands it to the user, who should be asked before it acts."""
    return shlex.join(["evlog", *(word for word in sys.argv[1:] if word not in ("--yes", "-y"))])


def workspace(project: str | None = None) -> Workspace:
    """Return the caller's workspace. Say if the project named is unknown: it may be mistyped."""
    space = Workspace(project, warn=warn, command=command_line())
    if project and not space.here:
        known = browse.known_projects(space)
        if known and space.project not in known:
            from difflib import get_close_matches

            close = get_close_matches(project, {*known, *map(name_of, known)}, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            warn(f"the project {project} has no memories yet{hint}")
    return space


def show_json(value: Any) -> None:
    """Print one JSON value on one line."""
    typer.echo(json.dumps(value))


def answer(as_json: bool, value: Any, text: str) -> None:
    """Print a command's result as JSON, or else as text."""
    if as_json:
        show_json(value)
    else:
        show(text)


def show_memories(memories: Iterable[Memory], as_json: bool = False) -> None:
    """Print a line for each memory, or one JSON list."""
    if as_json:
        show_json([memory.to_json() for memory in memories])
        return
    for memory in memories:
        typer.echo(memory_line(memory))


def memory_line(memory: Memory, text: str = "", caveats: Iterable[str] = ()) -> str:
    """Return a memory's id, day, type, gist and state, coloured for a terminal."""
    notes = list(caveats)
    if memory.forgotten or memory.status != "active":
        notes.append("forgotten" if memory.forgotten else memory.status)
    if memory.pinned:
        notes.append("pinned")
    if memory.trust == "external":
        notes.append(f"from {memory.author}")
    if memory.client:
        notes.append(memory.client)
    return (
        f"{typer.style(safe(memory.id[:8]), fg='yellow')} {memory.day} "
        f"{typer.style(f'{memory.type:<11}', fg='cyan')} {safe(text or gist(memory, 160))}"
        + (typer.style(safe(f" ({', '.join(notes)})"), dim=True) if notes else "")
    )


def confirm(question: str, yes: bool) -> None:
    """Go on only if the user agrees, or has said ``--yes``."""
    if yes:
        return
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        raise EvlogError("nothing was done, as nobody answered; add --yes to go ahead") from None
    if not agreed:
        raise EvlogError("nothing was done")


@contextmanager
def progress(label: str) -> Iterator["Progress"]:
    """Show a progress bar, if stderr is a terminal. Call the result with (done, total)."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
