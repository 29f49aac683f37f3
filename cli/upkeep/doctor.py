"""Each check of the doctor. None waits long, and one that raises is a finding like any other.

A client's own checks come from its adapter, through ``install.checks``.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import ParamSpec

from evlog.cli.app import distill, projects
from evlog.cli.app.workspace import Workspace
from evlog.cli.install import checks
from evlog.cli.text import count
from evlog.cli.upkeep import sqlite
from evlog.eventlog import clock, disk
from evlog.eventlog.errors import REPAIR, BusyError, DamagedError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.reactors.distiller import journal
from evlog.hooks.reactors.vault_edits import reactor
from evlog.hooks.worker import retries
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.memory import queries
from evlog.projections.runtime import registry, view
from evlog.projections.search import embed

_WAIT = 3.0
_LITTLE_ROOM = 50 << 20
_RECENT_DAYS = 7
_NOT_TRIED = warning("not tried", "see to the finding above first")
P = ParamSpec("P")


def examine(space: Workspace) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name and finding. What an ordinary command would catch up is caught up."""
    home = Home(space.home.path, tolerant=True)
    log = Log(home, _WAIT)
    yield from checks.examine(space)
    yield "settings", _attempt(_settings, space.home)
    database, lock = _attempt(_sqlite), _attempt(_lock, log)
    yield "sqlite", database
    yield "lock", lock
    store = _attempt(_log, log) if lock.state == "ok" else _NOT_TRIED
    yield "log", store
    has_log = lock.state == "ok" and store.state != "fault"
    yield "spool", _attempt(_spool, log, has_log)
    views = _attempt(_views, log) if has_log and database.state == "ok" else _NOT_TRIED
    yield "views", views
    yield "set aside", _attempt(_set_aside, home)
    yield "worker", _attempt(_worker, home)
    yield "projects", _attempt(_projects, home) if views.state == "ok" else _NOT_TRIED
    yield "vault", _attempt(_vault, home)
    yield "errors", _attempt(_errors, home)
    yield "model", _attempt(_model, home)
    yield "distiller", _attempt(_distiller, home)


def _attempt(check: Callable[P, Finding], *arguments: P.args, **options: P.kwargs) -> Finding:
    try:
        return check(*arguments, **options)
    except EvlogError as error:
        return fault(error.cause, error.step or "do that, then run `evlog doctor` again")
    except OSError as error:
        return fault(str(error), "check the path, permissions and free space")
    except sqlite3.Error as error:
        return fault(f"a view cannot be read ({error})", "run `evlog replay`")


def _settings(home: Home) -> Finding:
    return fine(f"valid; the vault is {home.vault}")


def _sqlite() -> Finding:
    sqlite.require()
    return fine(f"{sqlite3.sqlite_version}, with FTS5")


def _lock(log: Log) -> Finding:
    try:
        with log.locked():
            return fine("free")
    except BusyError:
        path = log.folder.lock
        return fault(
            f"a process has held the log for over {log.wait:g} s, so events go to the spool",
            f"unless a purge or verify is running, resume or end what `lsof {path}` names",
        )


def _log(log: Log) -> Finding:
    head, probe = log.head(), os.path.join(log.home.spool, f".probe{disk.DRAFT}")
    disk.write(probe, bytes(4096))
    disk.remove(probe)
    with log.folder.opened(write=True):
        room = shutil.disk_usage(log.home.log).free
    if room < _LITTLE_ROOM:
        return warning(f"its disk has only {room >> 20} MB free", "make room")
    if disk.names(folder := log.folder.damaged):
        return warning(f"a repair left files in {folder}", "delete them when all is well")
    return fine(f"{head:,} bytes, writable; `evlog verify` checks every record")


def _spool(log: Log, usable: bool) -> Finding:
    waiting = len(spool.waiting(log.home))
    if waiting and not usable:
        return warning(
            f"{count(waiting, 'event')} waiting", "repair the log, and they are taken in"
        )
    if waiting:
        spool.drain(log)
    if unreadable := spool.set_aside(log.home):
        return warning(
            f"{count(len(unreadable), 'event')} could not be read",
            f"`evlog import transcripts` may have them; then delete {log.home.spool}/*.damaged",
        )
    return fine(f"took in {count(waiting, 'waiting event')}" if waiting else "empty")


def _views(log: Log) -> Finding:
    home, head, lags = log.home, log.head(), []
    projectors = registry.prompt_views(home)
    for name in (projector.name for projector in projectors):
        lock = home.lock(f"view-{name}", _WAIT)
        if not lock.acquire():
            remedy = f"wait; if it stays so, end what `lsof {lock.path}` names"
            return warning(f"another process is building {name}", remedy)
        lock.release()
        lags.append(head - view.reached(home, name, ""))
    catch_up(Log(home), projectors)
    return fine(f"lagged by up to {max(lags):,} bytes, now current" if max(lags) > 0 else "current")


def _set_aside(home: Home) -> Finding:
    found: dict[int, str] = {}
    for name in disk.names(home.views):
        if db := view.open_view(home, name):
            with closing(db):
                found |= {at: f"{name}: {error}" for at, error in view.set_aside(db).items()}
    if not found:
        return fine("no events")
    if damaged := _damaged(Log(home, _WAIT), sorted(found)):
        return fault(f"{count(len(damaged), 'damaged record')}, from cursor {min(damaged)}", REPAIR)
    cursor = max(found)
    return warning(
        f"{count(len(found), 'event')}, the last at cursor {cursor} ({found[cursor]})",
        f"see it with `evlog tail --from {cursor}`; after an upgrade, run `evlog replay`",
    )


def _damaged(log: Log, cursors: list[int]) -> list[int]:
    """Return those of the cursors whose record fails its checksum."""
    try:
        sound = {entry.cursor for entry in log.at(cursors)}
    except DamagedError:
        return cursors
    except BusyError:
        return []  # The check of the lock reports that.
    return [cursor for cursor in cursors if cursor not in sound]


def _worker(home: Home) -> Finding:
    failures = retries.given_up(home)
    if not failures:
        return fine("no job was given up")
    last = failures[-1]
    return warning(
        f"{count(len(failures), 'job')} given up, the last in the step {last.step} "
        f"after {last.tries} tries: {last.error}",
        "remove the cause; the step is tried again with the next session",
    )


def _projects(home: Home) -> Finding:
    found = projects.suggestions(Workspace(home=home, passive=True))
    if not found:
        return fine("none is stranded or mixed with another")
    commands = " and ".join(f"`{each.command}`" for each in found)
    return warning(" ".join(each.reason for each in found), f"run {commands}")


def _vault(home: Home) -> Finding:
    problems = reactor.problems(home)
    if not problems:
        return fine("every edit was taken in")
    path, problem = next(iter(problems.items()))
    if len(problems) == 1:
        return warning(f"{path}: {problem}", "see to that, then run `evlog update`")
    detail = f"{len(problems):,} problems, such as {path}: {problem}"
    return warning(detail, "see to that; `evlog update` names the others")


def _errors(home: Home) -> Finding:
    since = clock.iso(clock.now() - _RECENT_DAYS * clock.DAY)
    recent = [line for line in home.reports() if line >= since]
    if not recent:
        return fine(f"none swallowed in {_RECENT_DAYS} days")
    return warning(
        f"{len(recent):,} swallowed in {_RECENT_DAYS} days, the last at {recent[-1]}",
        f"read {home.errors}, and delete it once the cause is gone",
    )


def _model(home: Home) -> Finding:
    if not embed.installed():
        return warning("recall goes by words alone", "install evlog with its `semantic` extra")
    if not embed.available(home):
        return warning("not fetched, so recall goes by words alone", "run `evlog update vectors`")
    try:
        embed.Embedder(home).embed("a test")
    except Exception as error:  # onnxruntime and tokenizers raise kinds of their own.
        return fault(f"it does not run ({str(error)[:120]})", "run `evlog update vectors`")
    return fine(f"{embed.MODEL} runs")


def _distiller(home: Home) -> Finding:
    known = journal.read(home)
    if not home.settings.distill.enabled:
        return _refusals(home, known) or fine("off")
    when = clock.local(known.last_success, clock.local_offset(known.last_success))
    success = f"last succeeded {when:%Y-%m-%d %H:%M}" if known.last_success else "no success yet"
    if failure := known.failure:
        detail, remedy = f"{success}; {failure.message}", "then run `evlog distill`"
        passes_by_itself = failure.kind in ("limit", journal.UNUSABLE)
        return warning(detail, remedy) if passes_by_itself else fault(detail, remedy)
    if known.parked:
        detail = f"{success}; {count(len(known.parked), 'item')} parked"
        return warning(detail, "run `evlog distill --retry`")
    return _refusals(home, known) or fine(success)


def _refusals(home: Home, known: journal.Journal) -> Finding | None:
    """Warn of the refused supersessions whose two memories are both still in force."""
    db = view.open_view(home, "graph") if known.refusals else None
    if db is None:
        return None
    with closing(db):
        ids = {name for refusal in known.refusals for name in (refusal.new, refusal.old)}
        active = {memory.id for memory in queries.shown(db, ids) if memory.status == "active"}
    refusals = [refusal for refusal in known.refusals if {refusal.new, refusal.old} <= active]
    if not refusals:
        return None
    detail = "; ".join(map(distill.refusal_line, refusals[-5:]))
    return warning(detail, distill.refusal_step(refusals[-1]))
