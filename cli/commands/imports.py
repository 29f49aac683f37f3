"""Bringing memories in. Each command hands an importer's records to ``bring_in``."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Annotated, cast

import msgspec
import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.projects import offer_merges
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.projections.runtime.runner import Progress

app = typer.Typer()
sources = typer.Typer(
    no_args_is_help=True,
    help="Bring in history or another tool's memories. Running it again adds only what is new.",
    epilog="Example: `evlog import jsonl memories.jsonl --dry-run`",
)
app.add_typer(sources, name="import", rich_help_panel="Moving in")


def bring_in(
    space: Workspace,
    read: Callable[[Progress], Iterable[Record]],
    dry_run: bool,
    as_json: bool,
    noun: tuple[str, str] = ("memory", "memories"),
) -> None:
    """Import what ``read`` yields, and report it. ``read`` may say how far it has come."""
    from evlog.cli.importers import driver

    with console.progress("Importing") as progress:
        report = driver.run(space, read(progress), dry_run=dry_run, progress=progress)
    if as_json:
        console.show_json(msgspec.to_builtins(report))
        return
    known = report.read - report.added
    console.show(
        f"{'Would import' if dry_run else 'Imported'} {console.count(report.added, *noun)}"
        + (f"; {known:,} {'was' if known == 1 else 'were'} known already." if known else ".")
    )
    for project, number in report.projects.items():
        console.show(f"{number:>9,}  {project or 'general'}")
    if not dry_run:
        offer_merges(space, ask=True, only=report.projects)


@sources.command(epilog="Example: `evlog export --all > all.jsonl`, `evlog import jsonl all.jsonl`")
def jsonl(
    path: Annotated[str, typer.Argument(metavar="[PATH]", help="A file, or - for stdin.")] = "-",
    dry_run: console.DryRun = False,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="The project of lines that name none.")
    ] = None,
    as_json: console.Json = False,
) -> None:
    """Import memories, one JSON object a line, as `export` writes them. Only `text` is needed."""
    from evlog.cli.importers import jsonl

    if path == "-" and sys.stdin.isatty():
        raise EvlogError("there is nothing to read; give a file, or pipe lines in")
    space = Workspace(project)
    stdin = nullcontext(cast(io.BufferedReader, sys.stdin.buffer))
    with stdin if path == "-" else open(os.path.expanduser(path), "rb") as file:

        def read(progress: Progress) -> Iterable[Record]:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            for record in jsonl.records(space, file, "stdin" if path == "-" else path):
                if size:
                    progress(file.tell(), size)
                yield record

        bring_in(space, read, dry_run, as_json)


Source = Annotated[str, typer.Argument(metavar="[PATH]", show_default=False)]
Into = Annotated[
    str, typer.Option("--project", metavar="NAME", help="Put everything in this project.")
]


@sources.command(epilog="Example: `evlog import transcripts --dry-run`")
def transcripts(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import Claude Code's transcripts: a file, a folder, or by default all of your history."""
    from evlog.cli.importers.transcripts import find, records

    space, files = Workspace(project), find(path)

    def read(progress: Progress) -> Iterable[Record]:
        return records(space, files, space.project if project else "", progress)

    bring_in(space, read, dry_run, as_json, ("event", "events"))


@sources.command("claude-mem", epilog="Example: `evlog import claude-mem --dry-run`")
def claude_mem(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import claude-mem's database, by default ~/.claude-mem/claude-mem.db."""
    from evlog.cli.importers.claude_mem import find, records

    space = Workspace()
    bring_in(space, lambda _: records(space, find(path), project), dry_run, as_json)


@sources.command(epilog="Example: `evlog import stm2 ~/code/shop`")
def stm2(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import STM2's database, by default .stm/stm2.db in this project."""
    from evlog.cli.importers.stm2 import find, records

    space = Workspace()
    bring_in(space, lambda _: records(space, find(space, path), project), dry_run, as_json)


@sources.command("auto-memory", epilog="Example: `evlog import auto-memory --dry-run`")
def auto_memory(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import the notes that Claude Code keeps for itself, by default those of every project."""
    from evlog.cli.importers.auto_memory import records

    space = Workspace()
    bring_in(space, lambda _: records(space, path, project), dry_run, as_json)
