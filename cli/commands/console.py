"""The terminal: data to stdout, messages to stderr, and stored text that stays text."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from evlog.cli.app.workspace import Workspace
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import name_of
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime.runner import Progress
from evlog.projections.summary.overview import gist

SHORT_ID = 8

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done; do nothing.")]
Project = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="Act on this project, not the current one."),
]

_CONTROLS = dict.fromkeys(
    {*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)} - {9, 10},
    "\ufffd",
) | {13: ""}


def safe(text: str) -> str:
    """Return text that cannot steer a terminal."""
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def show(text: str = "") -> None:
    """Print data."""
    typer.echo(safe(text))


def say(message: str) -> None:
    """Print a message that is not data."""
    typer.echo(safe(message), err=True)


def workspace(project: str | None) -> Workspace:
    """Return the caller's workspace. Say if the project named is unknown: it may be mistyped."""
    space = Workspace(project)
    if project and not space.here:
        with space.graph() as db:
            known = queries.projects(db)
        if known and space.project not in known:
            from difflib import get_close_matches

            close = get_close_matches(project, {*known, *map(name_of, known)}, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            say(f"evlog: the project {project} has no memories yet{hint}")
    return space


def show_json(value: Any) -> None:
    """Print one JSON value on one line."""
    typer.echo(json.dumps(value))


def show_memories(memories: Iterable[Memory]) -> None:
    """Print a line for each memory."""
    for memory in memories:
        typer.echo(memory_line(memory))


def memory_line(memory: Memory, text: str = "") -> str:
    """Return a memory's id, day, type, gist and state, coloured for a terminal."""
    notes = [memory.status] * (memory.status != "active") + ["stale"] * memory.stale
    notes += ["pinned"] * memory.pinned + [f"from {memory.author}"] * (memory.trust == "external")
    return (
        f"{typer.style(safe(memory.id[:SHORT_ID]), fg='yellow')} {memory.day} "
        f"{typer.style(f'{memory.type:<11}', fg='cyan')} {safe(text or gist(memory, 160))}"
        + (typer.style(safe(f" ({', '.join(notes)})"), dim=True) if notes else "")
    )


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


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
def progress(label: str) -> Iterator[Progress]:
    """Show a progress bar, if stderr is a terminal. Call the result with (done, total)."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
