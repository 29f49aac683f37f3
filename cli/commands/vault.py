"""Following the vault while someone works in it, and bringing another vault in."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer
import watchfiles

from evlog.cli.commands import console
from evlog.cli.importers.vault import report
from evlog.cli.importers.vault.mapping import parse
from evlog.cli.importers.vault.plan import Plan
from evlog.cli.importers.vault.source import Source
from evlog.cli.text import count
from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry
from evlog.projections.vault import folders

app = typer.Typer()
_DUE = ("add", "update")
_PAUSE = 3  # Seconds after which `watch` looks although nothing woke it.


@app.command(epilog="Example: `evlog watch`, beside Obsidian.")
def watch(as_json: console.Json = False) -> None:
    """Keep the views live: take in each edit of the vault, and show each new memory there."""
    space = console.workspace()
    projectors, failure = registry.prompt_views(space.home), ""
    space.log.head()  # Makes the log's folder, so that there is one to watch.
    with suppress(KeyboardInterrupt):
        for turn, edited in enumerate(_changes(space.home)):
            try:
                edits = catch_up(space.log, projectors, thorough=edited)
            except EvlogError as error:
                if not turn:
                    raise
                if str(error) != failure:  # It may pass, and the next change tries again.
                    console.warn(str(error))
                failure = str(error)
                continue
            failure = ""
            if not turn:
                console.say(f"Watching {space.home.vault}. Ctrl-C stops.")
            for path, change in edits:
                line = f"{time.strftime('%H:%M:%S')} {path}: {change}"
                console.answer(as_json, {"path": path, "change": change}, line)


def _changes(home: Home) -> Iterator[bool]:
    """Yield whenever the log or the vault may have changed: True if it was the vault."""
    while True:
        root = home.vault
        try:
            folders.require_folder(home)
        except folders.UnreachableError:  # Its drive may come back.
            yield True
            time.sleep(_PAUSE)
            continue
        disk.make_folder(root, 0o777)
        folder, inside = os.stat(root), os.path.join(os.path.realpath(root), "")
        yield True
        # An event is only a hint, so a timeout wakes us too. The first covers the gap until now.
        events = watchfiles.watch(
            inside,
            os.path.realpath(home.log),
            watch_filter=lambda _, path: f"{os.sep}.obsidian{os.sep}" not in path,
            rust_timeout=_PAUSE * 1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        with suppress(FileNotFoundError):
            for turn, changes in enumerate(events):
                if home.vault != root or not os.path.samestat(folder, os.stat(root)):
                    break  # The vault was moved or deleted, and its watch went with it.
                yield not turn or any(path.startswith(inside) for _, path in changes)


@app.command(
    epilog="Example: `evlog migrate ~/Notes --dry-run`. A mapping: "
    '`{"folders": {"Inbox": "captures"}, "tags": {"wip": "draft"}, '
    '"types": {"ADR": "decision"}, "projects": {"Work/Shop": "shop"}, "daily": true}`',
)
def migrate(
    vault: Annotated[str, typer.Argument(metavar="VAULT", help="The vault's top folder.")],
    mapping: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="JSON that remaps folders, tags, types, projects or daily notes; `-` reads stdin. "
            "Default: the last one used for this vault.",
        ),
    ] = None,
    yes: console.Yes = False,
    dry_run: console.DryRun = False,
    as_json: console.Json = False,
) -> None:
    """Copy an Obsidian or SuperBrain vault in, after showing a plan. The source is not touched."""
    space = console.workspace()
    space.require_user("migrate a vault")
    source, chosen = Source(vault, space.home, space.recorder), None
    if mapping is not None:
        data = sys.stdin.buffer.read() if mapping == "-" else disk.read(mapping)
        if data is None:
            raise EvlogError(
                f"there is no file {mapping[:200]}; give --mapping a file of JSON, or -"
            )
        chosen = parse(data, "the mapping" if mapping == "-" else mapping)
    with space.graph() as db:
        plan = Plan(space, db, source, chosen)
    shown = report.as_json(plan)
    due = sum(item.action in _DUE for item in plan.items)
    if not as_json:
        console.show(report.as_text(shown))
    elif due and not (yes or dry_run):
        console.say(report.as_text(shown))
    if not dry_run:
        if any(item.type and not item.project for item in plan.items if item.action in _DUE):
            space.require("widen")
        console.confirm("Migrate?", yes or not due)
        for records in plan.records():
            space.append(records)
        with console.progress("Migrating") as progress:
            space.refresh(progress)
        console.say(f"Migrated {count(due, 'file')}." if due else "Nothing has changed.")
    if as_json:
        console.show_json(shown | {"dry_run": dry_run})
