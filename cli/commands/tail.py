"""Reading the log itself."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

import msgspec
import typer

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog.log import Log
from evlog.eventlog.project import name_of
from evlog.eventlog.record import Entry, Record
from evlog.eventlog.storage import spool
from evlog.projections.memory import queries
from evlog.projections.text.lines import cut

app = typer.Typer()
_COLOURS = {"prompt": "green", "reply": "blue", "memory": "magenta", "context": "yellow"}
_QUIET = ("turn", "cwd", "branch", "prompt", "cites", "data", "subagent", "loaded")


@app.command(
    rich_help_panel="Insight",
    epilog="Example: `evlog tail -f --type tool`, `evlog tail --from 0 --json`",
)
def tail(
    count: Annotated[int | None, typer.Option("-n", "--lines", min=0, help="Default: 20.")] = None,
    start: Annotated[int | None, typer.Option("--from", metavar="CURSOR", min=0)] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    kinds: Annotated[
        list[str] | None, typer.Option("--type", metavar="TYPE", help="Types that start so.")
    ] = None,
    session: Annotated[str, typer.Option(metavar="ID", help="Sessions whose id starts so.")] = "",
    project: Annotated[str, typer.Option(metavar="NAME", help="Default: every project.")] = "",
    as_json: console.Json = False,
) -> None:
    """Print the last records of the log, or all from a cursor on."""
    space, keys = Workspace(project), set[str]()
    if project:
        with space.graph() as db:
            known = [key for (key,) in db.execute("SELECT key FROM aliases")]
            keys = {space.project, *(k for k in known if queries.canonical(db, k) == space.project)}

    def wanted(entry: Entry) -> bool:
        record = entry.record
        return (
            record.type.startswith(tuple(kinds or [""]))
            and record.session.startswith(session)
            and (not keys or record.project in keys)
            and space.may_read(record)
        )

    log = space.log
    spool.drain(log)
    head = log.head()
    if start is None:
        entries = iter(_last(log, head, 20 if count is None else count, wanted))
    else:
        entries = islice(filter(wanted, _between(log, start, head)), count)
    for stream in (entries, filter(wanted, _follow(log, head)) if follow else ()):
        with suppress(KeyboardInterrupt):
            for entry in stream:
                console.show_json(to_json(entry)) if as_json else typer.echo(_line(entry.record))


def _between(log: Log, start: int, end: int) -> Iterator[Entry]:
    while start < end:
        batch = log.batch(start)
        for cursor in batch.damaged:
            console.say(f"evlog: the record at {cursor} is damaged; run `evlog verify`")
        yield from (entry for entry in batch.entries if entry.cursor < end)
        start = batch.end if batch.end < batch.head else end


def _last(log: Log, end: int, count: int, wanted: Callable[[Entry], bool]) -> list[Entry]:
    found: list[Entry] = []
    while end and len(found) < count:
        start = log.back(end, 5000 if found else max(count, 500))
        found[:0] = filter(wanted, _between(log, start, end))
        end = start
    return found[-count:] if count else []


def _follow(log: Log, cursor: int) -> Iterator[Entry]:
    """A wake-up is only a hint, so the head is also read on a timeout."""
    from watchfiles import watch

    for changes in watch(
        log.home.log,
        watch_filter=None,
        step=4,
        debounce=20,
        rust_timeout=300,
        yield_on_timeout=True,
    ):
        if not changes:
            spool.drain(log)
        head = log.head()
        yield from _between(log, cursor, head)
        cursor = head


def _body(record: Record) -> dict[str, Any]:
    try:
        return dict(msgspec.to_builtins(record.data))
    except (msgspec.DecodeError, TypeError):  # From a later version, or a third party.
        return {"bytes": msgspec.to_builtins(record.body)}


def to_json(entry: Entry) -> dict[str, Any]:
    """Return a record's public fields."""
    record = entry.record
    names = ("project", "session", "namespace", "trust", "author", "origin", "version")
    head = {"cursor": entry.cursor, "id": record.id, "type": record.type, "at": record.at}
    return head | {name: getattr(record, name) for name in names} | {"body": _body(record)}


def _line(record: Record) -> str:
    body = _body(record)
    colour = "red" if body.get("failed") else _COLOURS.get(record.type.partition(".")[0], "cyan")
    words = (
        key if value is True else value if isinstance(value, str) else f"{key}={value}"
        for key, value in body.items()
        if key not in _QUIET
    )
    where = (
        f"{record.at[:19].replace('T', ' ')} {name_of(record.project)} {record.session[:8] or '-'}"
    )
    return " ".join(
        (
            typer.style(console.safe(where), dim=True),
            typer.style(console.safe(f"{record.type:<17}"), fg=colour),
            console.safe(cut(" · ".join(words), 160)),
        )
    )
