"""Searching."""

import io
import sys
from functools import cache
from typing import Annotated, Any, cast

import msgspec
import typer
from msgspec.structs import replace

from evlog.cli.app import browse, search, times
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog import clock, encoding
from evlog.eventlog.errors import EvlogError
from evlog.projections.graph.listing import Filter
from evlog.projections.search import meaning
from evlog.projections.search.query import Hit
from evlog.projections.text import dates

app = typer.Typer()
_LONGEST_LINE = 16_000_000


class _Question(msgspec.Struct):
    """One question of a batch."""

    query: str
    project: str | None = None
    before: str | None = None


@app.command(
    epilog='Examples: `evlog recall "why sqlite" --file db.py`, `evlog recall last tuesday`'
)
def recall(
    words: Annotated[list[str] | None, typer.Argument(metavar="QUERY", help="Any text.")] = None,
    kinds: console.Types = None,
    since: console.Since = "",
    until: console.Until = "",
    file: console.File = "",
    client: console.Client = "",
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", metavar="N", min=1, help="Default: 10.")
    ] = None,
    before: Annotated[str, typer.Option(metavar="TIME", help="Answer as of this time.")] = "",
    lexical: Annotated[bool, typer.Option("--lexical", help="Search by words alone.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each signal's share.")] = False,
    everywhere: Annotated[bool, typer.Option("--all-projects", help="Search everywhere.")] = False,
    batch: Annotated[
        bool, typer.Option("--batch", help='Answer a {"query", "project", "before"} on each line.')
    ] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Find memories, best first. A query that only names a time gives that time's sessions."""
    filtered = any((kinds, since, until, file, client))
    if (batch and words) or not (batch or words or filtered):
        raise EvlogError('give either a query or --batch, as in `evlog recall "why sqlite"`')
    space = console.workspace(project)
    wanted = browse.make_filter(
        space,
        everywhere=everywhere,
        types=kinds or (),
        client=client,
        since=since,
        until=until,
        file=file,
    )
    moment = _moment(before)
    by_meaning = None if lexical else meaning.connect(space.home)
    if batch:
        _batch(space, wanted, limit or search.DEFAULT_LIMIT, moment, by_meaning, explain)
        return
    text = " ".join(words or ())
    hits = search.recall(space, text, wanted, limit=limit, before=moment, meaning=by_meaning)
    if as_json:
        console.show_json([_to_json(hit, explain) for hit in _checked(space, hits)])
    elif hits:
        caveats = browse.caveats(space, [hit.memory for hit in hits])
        for hit in hits:
            _show(hit, caveats[hit.memory.id], everywhere, explain)
    else:
        console.say("Nothing found." + ("" if everywhere else " --all-projects searches further."))
    period = dates.find(text, moment or clock.now())
    if period and not any(period.start <= hit.memory.time < period.end for hit in hits):
        first, last = dates.day_of(period.start), dates.day_of(period.end - 1)
        days = f"{first} to {last}" if first < last else first
        console.say(f'Nothing that matches is from "{period.words}", read as {days}.')
    if text.strip() and not before:
        search.record_recall(space, hits)


def _moment(text: str | None) -> int | None:
    return times.span(text, clock.now())[0] if text else None


def _show(hit: Hit, caveats: list[str], with_project: bool, explain: bool) -> None:
    where = f"[{hit.memory.project or 'general'}] " if with_project else ""
    typer.echo(f"- {console.memory_line(hit.memory, where + hit.passage, caveats)}")
    if explain:
        shares = sorted(hit.signals.items(), key=lambda pair: -abs(pair[1]))
        terms = " ".join(f"{value:+.2f} {name}" for name, value in shares if abs(value) >= 0.005)
        verdict = "would be injected" if hit.injected else "not injected"
        console.show(f"  {hit.score:.2f} = {terms}; gate {hit.confidence:.0%}, {verdict}")


def _checked(space: Workspace, hits: list[Hit]) -> list[Hit]:
    memories = browse.checked(space, (hit.memory for hit in hits))
    return [replace(hit, memory=memory) for hit, memory in zip(hits, memories, strict=True)]


def _to_json(hit: Hit, explain: bool) -> dict[str, Any]:
    fields = hit.memory.to_json() | {"score": hit.score, "passage": hit.passage}
    return fields | {"signals": hit.signals, "confidence": hit.confidence} if explain else fields


def _batch(
    space: Workspace,
    usual: Filter,
    limit: int,
    before: int | None,
    by_meaning: meaning.Meaning | None,
    explain: bool,
) -> None:
    with space.snapshot() as db:
        resolve = cache(lambda name: space.resolve(db, name))
        source = cast(io.BufferedReader, sys.stdin.buffer)
        for number, text in encoding.lines(source, "replace", _LONGEST_LINE):
            try:
                line = _read_line(text)
                moment = _moment(line.before) if line.before else before
                wanted = replace(usual, project=resolve(line.project)) if line.project else usual
            except (msgspec.ValidationError, EvlogError) as error:
                raise EvlogError(f'line {number}: {error}; a line is {{"query": "..."}}') from None
            asked = search.query(space, line.query, wanted, limit=limit, before=moment)
            hits = _checked(space, search.as_prompt(db, asked, by_meaning))
            console.show_json([_to_json(hit, explain) | {"injected": hit.injected} for hit in hits])


def _read_line(text: str) -> _Question:
    from evlog.hooks.clients import wire

    objects = wire.objects(text.encode())
    if not objects:
        raise EvlogError("it is not a JSON object")
    return msgspec.convert(objects[0], _Question)
