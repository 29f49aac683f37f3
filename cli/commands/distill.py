"""Asking the distiller by hand, and handing it a note."""

import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evlog.cli.app.memories import MAX_TEXT, remember
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog import clock, encoding, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.hooks.reactors.distiller import journal
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory

if TYPE_CHECKING:
    from evlog.hooks.reactors.distiller.run import Outcome

app = typer.Typer()
PANEL = "Memories"
_SHORT_NOTE = 200


@app.command(
    rich_help_panel=PANEL, epilog="Example: `evlog distill --all` after `evlog import transcripts`"
)
def distill(
    everything: Annotated[bool, typer.Option("--all", help="Take every project.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Also try what was parked.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print today's prompts; call no model.")
    ] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Have a model pick decisions, lessons and preferences out of sessions. It uses your quota."""
    from evlog.hooks.reactors.distiller import backlog, model, run
    from evlog.hooks.reactors.distiller.answers import CallError

    space = Workspace(project)
    space.require_user("run the distiller")
    chosen = None if everything else space.project
    with space.graph() as db:
        sessions = backlog.sessions(db, chosen, clock.now())
    if dry_run:
        prompts = list(islice(_prompts(space, sessions), space.home.settings.distill.daily_calls))
        console.show_json(prompts) if as_json else console.show("\n".join(prompts))
        size = sum(len(text.encode()) for text in prompts) // 1000
        console.say(f"{console.count(len(prompts), 'call')} would send {size:,} KB.")
        return

    outcome, before, failure = run.Outcome(), journal.read(space.home).total, None
    try:
        with run.alone(space.home, 1):
            if retry:
                with journal.edit(space.home) as book:
                    book.attempts.update(dict.fromkeys(book.parked, journal.ATTEMPTS - 1))
            _work(space, sessions, outcome)
    except model.CapError as error:
        console.say(f"Stopped: {error}.")
    except CallError as error:
        failure = error
    finally:
        space.refresh()
    _report(space, chosen, outcome, before, as_json, quietly=failure is not None)
    if failure:
        cause, _, step = str(failure).partition(";")
        said = f' (it said "{failure.printed}")' if failure.printed else ""
        raise EvlogError(f"{cause}{said};{step}")


def _prompts(space: Workspace, sessions: list[str]) -> Iterator[str]:
    from evlog.hooks.reactors.distiller import periods, prompt, run

    for batch in run.batches(space.log, sessions):
        with space.graph() as db:
            text = prompt.compose(db, batch).text
        yield text
    calls = space.home.settings.distill.daily_calls
    yield from map(periods.compose, run.undescribed(space.log, None, calls))


def _work(space: Workspace, sessions: list[str], outcome: "Outcome") -> None:
    from evlog.hooks.reactors.distiller import run

    settings, announced = space.home.settings.distill, False

    def may_call() -> bool:
        nonlocal announced
        if not announced:
            announced = True
            console.say(_price(space))
        return (
            space.home.settings.distill.enabled or not settings.enabled
        )  # Not switched off since.

    with console.progress("Distilling") as progress:
        place = {session: index for index, session in enumerate(sessions)}
        for batch in run.batches(space.log, sessions):
            if not may_call():
                return
            progress(place.get(batch[0].memory.session, 0), len(sessions))
            run.distil(space.log, batch, outcome)
        for periods in run.undescribed(space.log, None, settings.daily_calls + 1):
            if not may_call():
                return
            run.describe(space.log, periods, outcome)


def _price(space: Workspace) -> str:
    settings = space.home.settings.distill
    left = max(settings.daily_calls - journal.read(space.home).today.calls, 0)
    payer = "your API key or Claude quota" if settings.use_api_key else "your Claude quota"
    how = f"`claude --model {settings.model}`, on {payer}"
    how = f"`{os.path.basename(settings.command[0])}`" if settings.command else how
    off = "" if settings.enabled else "The distiller is off, and runs only because you asked. "
    return (
        f"{off}Prompts and replies go to {how}: at most {console.count(left, 'more call')} today."
    )


def _report(
    space: Workspace,
    project: str | None,
    outcome: "Outcome",
    before: journal.Spend,
    as_json: bool,
    quietly: bool,
) -> None:
    from evlog.hooks.reactors.distiller import backlog

    book = journal.read(space.home)
    calls, cost = book.total.calls - before.calls, book.total.cost - before.cost
    memories = _memories(space, outcome.records)
    closed = [r.data["target"] for r in outcome.records if r.type == events.TaskClosed.TAG]
    with space.graph() as db:
        waiting, everywhere = backlog.size(db, project), backlog.size(db, None)
    if as_json:
        console.show_json(
            {"turns": outcome.turns, "periods": outcome.periods, "waiting": waiting}
            | {"calls": calls, "cost": round(cost, 6), "closed": closed}
            | {"memories": [memory.to_json() for memory in memories]}
        )
    else:
        console.show_memories(memories)
    if outcome.turns or outcome.periods:
        console.say(
            f"Read {console.count(outcome.turns, 'turn')}: "
            f"{console.count(len(memories), 'new memory', 'new memories')}, "
            f"{console.count(len(closed), 'task')} closed, "
            f"{console.count(outcome.periods, 'rollup')} described. "
            f"{console.count(calls, 'call')}{f', ${cost:.4f} at list price' if cost else ''}."
        )
    if quietly:
        return
    if waiting:
        parked = "; `evlog distill --retry` takes those that are parked" if book.parked else ""
        console.say(f"Still waiting: {console.count(waiting, 'turn')}{parked}.")
    elif not calls:
        console.say("Nothing is waiting to be distilled" + ("." if project is None else " here."))
    if others := everywhere - waiting:
        console.say(f"Other projects have {console.count(others, 'turn')} waiting: add --all.")


def _memories(space: Workspace, records: list[Record]) -> list[Memory]:
    with space.graph() as db:
        return queries.shown(db, [record.id for record in records])


@app.command(
    rich_help_panel=PANEL,
    epilog='Examples: `evlog inject "Ask Kim about the VAT rate"`, `evlog inject -f meeting.md`',
)
def inject(
    text: Annotated[
        list[str] | None, typer.Argument(help="The note. Without it, or with -, read stdin.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Read the note from this file.")
    ] = None,
    split: Annotated[
        bool | None,
        typer.Option(
            "--distill/--verbatim",
            help="Have the model split it, or keep it whole. Default: a long note is split, "
            "if the distiller is on.",
            show_default=False,
        ),
    ] = None,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Keep a note. A long one is split into decisions, tasks and the like by the distiller."""
    space = Workspace(project)
    note = _keep(space, _note(" ".join(text or []), file))
    kept, long = [note], len(note.text) > _SHORT_NOTE or "\n\n" in note.text
    if split is None and long:
        split = space.home.settings.distill.enabled
    if note.status != "active":
        console.say("This note was injected before.")
    elif split:
        kept = _split(space, note)
    if as_json:
        console.show_json([memory.to_json() for memory in kept])
    else:
        console.show_memories(kept)


def _note(text: str, file: Path | None) -> str:
    if file is not None and text:
        raise EvlogError("give either text or --file, not both")
    name = "the note" if file is None else str(file)
    if file is not None:
        with file.open("rb") as source:
            data = source.read(MAX_TEXT + 1)
    elif text == "-" or not (text or sys.stdin.isatty()):
        data = sys.stdin.buffer.read(MAX_TEXT + 1)
    elif os.path.isfile(text):
        raise EvlogError(f"{text} is a file; add --file to inject what it holds")
    else:
        data = text.encode(errors="replace")
    if len(data) > MAX_TEXT:
        raise EvlogError(f"{name} is over 1 MB; inject the part that is worth keeping")
    if "\0" in (text := encoding.decode(data, name)):
        raise EvlogError(f"{name} is not text; inject plain text or Markdown")
    return text


def _keep(space: Workspace, text: str) -> Memory:
    """Append the note whole, unless it is here already, so that no failure after can lose it."""
    text = space.recorder.redact(text).strip()
    if not text:
        raise EvlogError("there is nothing to keep; give text, --file or stdin that is not private")
    where = "project = ? AND type = 'observation' AND shown AND namespace = ? AND instr(data, ?)"
    with space.graph() as db:
        for memory in queries.select(db, where, space.project, space.namespace, text.encode()):
            if memory.source == "inject" and memory.text == text:
                return memory
    return remember(space, text, "observation", source="inject")


def _split(space: Workspace, note: Memory) -> list[Memory]:
    from evlog.hooks.reactors.distiller import notes

    if not space.home.settings.distill.enabled:
        space.require_user("use the distiller while it is off")
        console.say(_price(space))
    try:
        records = notes.split(space.log, note)
    except EvlogError as error:
        console.say(f"The note is kept whole: {str(error).partition(';')[0]}.")
        return [note]
    space.write(*records)
    return _memories(space, records) or [note]
