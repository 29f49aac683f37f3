"""Bringing memories in. Each command hands an importer's items to ``bring_in``."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any, cast

import msgspec
import typer
from typer.core import TyperGroup

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.projects import offer_merges
from evlog.cli.importers import auto_memory, claude_mem, driver, jsonl, plugins, stm2, transcripts
from evlog.cli.importers.folders import KnownProjects
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError
from evlog.hooks import clients
from evlog.projections.runtime.runner import Progress

Source = Annotated[str, typer.Argument(metavar="[PATH]", show_default=False)]
Into = Annotated[
    str, typer.Option("--project", metavar="NAME", help="Put everything in this project.")
]
EVENTS = ("event", "events")


class _Sources(TyperGroup):
    """The built-in importers, and those that other packages add."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*super().list_commands(ctx), *plugins.names()]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        built_in = super().get_command(ctx, cmd_name)
        if built_in is None and cmd_name in self.list_commands(ctx):
            return _plugin_command(cmd_name)
        return built_in


app = typer.Typer()
sources = typer.Typer(
    cls=_Sources,
    no_args_is_help=True,
    help="Bring in history or another tool's memories. Running it again adds only what is new.",
    epilog="Example: `evlog import jsonl memories.jsonl --dry-run`",
)
app.add_typer(sources, name="import")


def _workspace(project: str | None) -> Workspace:
    """An import may name a project that has no memories yet, so that gets no warning."""
    space = Workspace(project, warn=console.warn, command=console.command_line())
    if project and KnownProjects(space).excludes(space.project):
        raise EvlogError(f"{project} is excluded; name another project, or change `exclude`")
    return space


def bring_in(
    space: Workspace,
    read: Callable[[Progress], Iterable[driver.Found]],
    dry_run: bool = False,
    as_json: bool = False,
    *,
    gather: bool = False,
    noun: tuple[str, str] = ("memory", "memories"),
) -> None:
    """Import what ``read`` yields, and report it. ``read`` may say how far it has come.

    With ``gather``, everything goes to the workspace's project.
    """
    into = space.project if gather else ""
    with console.progress("Importing") as progress:
        report = driver.run(space, read(progress), into=into, dry_run=dry_run, progress=progress)
    if as_json:
        console.show_json(msgspec.to_builtins(report))
        return
    line = f"{'Would import' if dry_run else 'Imported'} {count(report.added, *noun)}"
    if known := report.read - report.added:
        line += f"; {known:,} {'was' if known == 1 else 'were'} known already"
    console.show(f"{line}.")
    for project, number in report.projects.items():
        console.show(f"{number:>9,}  {project or 'general'}")
    if not dry_run:
        offer_merges(space, ask=True, only=report.projects)


@sources.command(
    "jsonl", epilog="Example: `evlog export --all > all.jsonl`, `evlog import jsonl all.jsonl`"
)
def from_jsonl(
    path: Annotated[str, typer.Argument(metavar="[PATH]", help="A file, or - for stdin.")] = "-",
    dry_run: console.DryRun = False,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="The project of lines that name none.")
    ] = None,
    as_json: console.Json = False,
) -> None:
    """Import memories, one JSON object a line, as `export` writes them. Only `text` is needed."""
    if path == "-" and sys.stdin.isatty():
        raise EvlogError("there is nothing to read; give a file, or pipe lines in")
    space = _workspace(project)
    stdin = nullcontext(cast(io.BufferedReader, sys.stdin.buffer))
    with stdin if path == "-" else open(os.path.expanduser(path), "rb") as file:

        def read(progress: Progress) -> Iterable[driver.Found]:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            for item in jsonl.items(space, file, "stdin" if path == "-" else path):
                if size:
                    progress(file.tell(), size)
                yield item

        bring_in(space, read, dry_run, as_json)


@sources.command("transcripts", epilog="Example: `evlog import transcripts --dry-run`")
def from_transcripts(
    path: Source = "",
    client: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(clients.BUILT_IN)}.")
    ] = clients.DEFAULT,
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import a coding agent's sessions: a file, a folder, or by default all of its history."""
    space, files = _workspace(project), transcripts.find(path, client)
    read = partial(transcripts.records, space, files, client)
    bring_in(space, read, dry_run, as_json, gather=bool(project), noun=EVENTS)


@sources.command("claude-mem", epilog="Example: `evlog import claude-mem --dry-run`")
def from_claude_mem(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import claude-mem's database, by default ~/.claude-mem/claude-mem.db."""
    space = _workspace(project)
    found = claude_mem.items(space, claude_mem.find(path))
    bring_in(space, lambda _: found, dry_run, as_json, gather=bool(project))


@sources.command("stm2", epilog="Example: `evlog import stm2 ~/code/shop`")
def from_stm2(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import STM2's database, by default .stm/stm2.db in this project."""
    space = _workspace(project)
    found = stm2.items(space, stm2.find(space, path))
    bring_in(space, lambda _: found, dry_run, as_json, gather=bool(project))


@sources.command("auto-memory", epilog="Example: `evlog import auto-memory --dry-run`")
def from_auto_memory(
    path: Source = "",
    dry_run: console.DryRun = False,
    project: Into = "",
    as_json: console.Json = False,
) -> None:
    """Import the notes that Claude Code keeps for itself, by default those of every project."""
    space = _workspace(project)
    found = auto_memory.items(space, path, project and space.project)
    bring_in(space, lambda _: found, dry_run, as_json)


def _plugin_command(name: str) -> Any:
    """Return the command that runs an importer from another package."""
    single = typer.Typer(add_completion=False, rich_markup_mode=None)

    @single.command(name, help=f"Import sessions with the installed importer {name}.")
    def run(
        path: Annotated[str, typer.Argument(metavar="PATH", show_default=False)],
        dry_run: console.DryRun = False,
        project: Into = "",
        as_json: console.Json = False,
    ) -> None:
        space = _workspace(project)
        found = plugins.records(space, name, path)
        bring_in(space, lambda _: found, dry_run, as_json, gather=bool(project), noun=EVENTS)

    return typer.main.get_command(single)
