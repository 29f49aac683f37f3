"""Registering evlog with clients, which changes all or nothing, and taking it out again."""

import os
import sqlite3
from contextlib import closing, suppress

from msgspec import Struct

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.upkeep import sqlite
from evlog.eventlog import disk, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import locate
from evlog.hooks import clients
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.interface import Client, Setup
from evlog.hooks.reactors import summary_file
from evlog.projections.memory import queries
from evlog.projections.runtime import view
from evlog.projections.summary.file import write_block


class Registered(Struct, frozen=True):
    """What ``register`` did."""

    lines: dict[str, list[str]]  # What each client has to say of it, by the client's title.
    summary: str  # The file that will carry the summary block, if any.


class Unregistered(Struct):
    """The files that ``unregister`` changed, and why it could not change others."""

    files: list[str] = []
    problems: list[str] = []


def register(
    space: Workspace, chosen: list[Client], scope: str, hooks: str = "", summary: str = ""
) -> Registered:
    """Register with each client and place the summary. After a failure all is as it was."""
    space.require_user("install evlog")
    sqlite.require()
    home = space.home
    summary = os.path.abspath(os.path.expanduser(summary)) if summary else ""
    if os.path.isdir(summary):
        raise EvlogError(f"{summary} is a folder; give --summary-file the name of a file")
    mode = hooks or home.settings.hooks
    setup, changes = Setup(home, space.place, scope, mode == "resident"), Changes()
    lines = {client.title: client.install(setup, changes) for client in chosen}
    config = disk.read(home.config)
    changes.apply()
    try:
        if mode != home.settings.hooks:
            configure.change(home, ("hooks",), mode)
        for path in changes.private_files():
            summary_file.keep_out_of_git(locate(os.path.dirname(path)), path)
        return Registered(lines, _place_summary(space, chosen, summary))
    except BaseException:
        changes.undo()
        with suppress(OSError):
            if config is None:
                disk.remove(home.config)
            else:
                disk.rewrite(home.config, config)
        raise


def _place_summary(space: Workspace, chosen: list[Client], named: str) -> str:
    if not named and not any(client.summary_files for client in chosen):
        return ""
    with space.graph() as db:
        placed = summary_file.placed(db, space.place)
    kept = next((fact.key for fact in placed if fact.fixed), "")
    path = named or kept or summary_file.choose(space.place)
    fixed = bool(named or kept)
    if placed != [events.SummaryPlaced(path, fixed=fixed)]:
        if named:
            disk.make_folder(os.path.dirname(named), 0o777)
        summary_file.move(space.log, space.place, [fact.key for fact in placed], path, fixed=fixed)
    return path


def unregister(space: Workspace, names: list[str], scope: str) -> Unregistered:
    """Take evlog out of the named clients, or of all. This needs no sound log."""
    space.require_user("uninstall evlog")
    done = Unregistered()
    leaving = [clients.get(name) for name in names] or list(clients.every())
    for client in leaving:
        changes = Changes()
        try:
            client.uninstall(Setup(space.home, space.place, scope), changes)
            done.files += changes.apply()
        except (EvlogError, OSError) as error:
            if names or is_registered(space, client):
                done.problems.append(str(error))
    staying = [c for c in clients.every() if c not in leaving and is_registered(space, c)]
    for fact in _summaries(space, everywhere=scope != "project"):
        if not any(_needs(client, fact) for client in staying):
            _remove_summary(space, fact.key, done)
    return done


def is_registered(space: Workspace, client: Client) -> bool:
    """Say whether evlog is registered with a client, or may be, in a file that cannot be read."""
    try:
        return client.is_installed(space.place)
    except (EvlogError, OSError):
        return True


def _needs(client: Client, summary: events.SummaryPlaced) -> bool:
    endings = tuple(os.sep + file.path for file in client.summary_files)
    return summary.fixed or summary.key.endswith(endings)


def _summaries(space: Workspace, *, everywhere: bool) -> list[events.SummaryPlaced]:
    """Return the files that carry a summary block, from the view as it stands if need be."""
    with suppress(EvlogError, OSError, sqlite3.Error), space.graph():
        pass
    db = view.open_view(space.home, "graph")
    if db is None:
        return []
    with closing(db):
        if everywhere:
            return [fact for _, fact in queries.facts(db, events.SummaryPlaced) if fact.active]
        return summary_file.placed(db, space.place)


def _remove_summary(space: Workspace, path: str, done: Unregistered) -> None:
    existed, place = os.path.exists(path), locate(os.path.dirname(path))
    try:
        try:
            summary_file.move(space.log, place, [path], "")
        except EvlogError:  # The log cannot take the event, but the block can still go.
            write_block(path, "")
    except (OSError, UnicodeError) as error:
        done.problems.append(f"the summary block is still in {path} ({error}); delete it there")
        return
    if existed:
        done.files.append(path)
