"""Searching."""

import io
import sys
from functools import cache
from typing import Annotated, Any, cast

import msgspec
import typer

from evlog.cli.app import memories
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.memories import PANEL, Types
from evlog.cli.importers import times
from evlog.eventlog import encoding
from evlog.eventlog.errors import EvlogError
from evlog.hooks.clients import wire
from evlog.hooks.injection import reminders
from evlog.projections.search import rank
from evlog.projections.search.dense import Vectors
from evlog.projections.search.query import Hit
from evlog.projections.search.snippet import tell

app = typer.Typer()


class _Line(msgspec.Struct):
    query: str
    project: str | None = None
    before: str | None = None


@app.command(
    rich_help_panel=PANEL,
    epilog='Example: `evlog recall "why sqlite" --explain`, or add `--before 2026-03-01`',
)
def recall(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="Any text.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1)] = 10,
    before: Annotated[str, typer.Option(metavar="TIME", help="Answer as of this time.")] = "",
    kinds: Types = None,
    lexical: Annotated[bool, typer.Option("--lexical", help="Use no vectors.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each signal's share.")] = False,
    everywhere: Annotated[bool, typer.Option("--all-projects", help="Search everywhere.")] = False,
    batch: Annotated[
        bool, typer.Option("--batch", help='Answer a {"query", "project", "before"} on each line.')
    ] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Find memories, best first."""
    if batch == bool(words):
        raise EvlogError('give either a query or --batch, as in `evlog recall "why sqlite"`')
    space = console.workspace(project)
    fields: dict[str, Any] = {"limit": limit, "types": memories.check_types(kinds or ())}
    fields["before"] = times.parse(before)[0] if before else None
    usual = None if everywhere else space.project
    vectors = None if lexical else Vectors.load(space.home)
    if batch:
        _batch(space, usual, fields, vectors, explain)
        return
    text = " ".join(words or ())
    hits = memories.recall(space, memories.query(space, text, usual, **fields), vectors)
    if as_json:
        console.show_json([_to_json(hit, explain) for hit in hits])
        return
    if not hits:
        console.say("Nothing found." + ("" if everywhere else " --all-projects searches further."))
    for hit in hits:
        where = f"[{hit.memory.project or 'general'}] " * everywhere
        typer.echo(console.memory_line(hit.memory, where + tell(hit.memory, text, 240)))
        if explain:
            shares = sorted(hit.signals.items(), key=lambda pair: -abs(pair[1]))
            terms = " ".join(
                f"{value:+.2f} {name}" for name, value in shares if abs(value) >= 0.005
            )
            verdict = "would be injected" if hit.injected else "not injected"
            console.show(f"{'':9}{hit.score:.2f} = {terms}; gate {hit.confidence:.0%}, {verdict}")


def _to_json(hit: Hit, explain: bool) -> dict[str, Any]:
    fields = hit.memory.to_json() | {"score": hit.score}
    return fields | {"signals": hit.signals, "confidence": hit.confidence} if explain else fields


def _batch(
    space: Workspace,
    usual: str | None,
    fields: dict[str, Any],
    vectors: Vectors | None,
    explain: bool,
) -> None:
    with space.graph() as db:
        resolve = cache(lambda name: space.resolve(db, name))
        for number, text in encoding.lines(cast(io.BufferedReader, sys.stdin.buffer), "replace"):
            try:
                if not (objects := wire.objects(text.encode())):
                    raise EvlogError("it is not a JSON object")
                line = msgspec.convert(objects[0], _Line)
                dated = {"before": times.parse(line.before)[0]} if line.before else {}
                project = resolve(line.project) if line.project else usual
            except (msgspec.ValidationError, EvlogError) as error:
                raise EvlogError(f'line {number}: {error}; a line is {{"query": "..."}}') from None
            hits = rank.search(
                db, memories.query(space, line.query, project, **fields | dated), vectors
            )
            heard = reminders.has_subject(line.query)
            console.show_json(
                [_to_json(h, explain) | {"injected": heard and h.injected} for h in hits]
            )
