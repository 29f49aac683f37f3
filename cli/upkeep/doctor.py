"""Each check of the doctor. None waits long, and one that raises is a finding like any other."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands.console import count
from evlog.cli.install import checks
from evlog.cli.upkeep.finding import Finding, fault, fine, warning
from evlog.eventlog import clock, disk
from evlog.eventlog.errors import REPAIR, BusyError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.hooks.reactors.distiller import journal
from evlog.hooks.reactors.vault_edits import reactor
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry, view
from evlog.projections.search import embed

_WAIT = 3.0
_LITTLE_ROOM = 50 << 20
_RECENT_DAYS = 7


def examine(space: Workspace) -> Iterator[tuple[str, Finding]]:
    """Yield each check's name and finding. What an ordinary command would catch up is caught up."""
    home = Home(space.home.path, tolerant=True)
    log, client = Log(home, _WAIT), checks.Hookup(space)
    yield "registration", _attempt(client.registration)
    yield "hook", _attempt(client.round_trip)
    yield "client", _attempt(checks.client_version)
    yield "settings", _attempt(lambda: fine(f"valid; the vault is {space.home.vault}"))
    yield "lock", (lock := _attempt(lambda: _lock(log)))
    untried = warning("not tried", "mend the fault above first")
    yield "log", (store := _attempt(lambda: _log(log)) if lock.state == "ok" else untried)
    usable = lock.state == "ok" and store.state != "fault"
    yield "spool", _attempt(lambda: _spool(log, usable))
    yield "views", _attempt(lambda: _views(log)) if usable else untried
    for name, check in (
        ("set aside", _set_aside),
        ("vault", _vault),
        ("errors", _errors),
        ("model", _model),
        ("distiller", _distiller),
    ):
        yield name, _attempt(partial(check, home))


def _attempt(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except EvlogError as error:
        cause, _, remedy = str(error).rpartition("; ")
        return fault(cause, remedy) if cause else fault(remedy, "mend that")
    except OSError as error:
        return fault(str(error), "check the path, permissions and free space")
    except sqlite3.Error as error:
        return fault(f"a view cannot be read ({error})", "run `evlog replay`")


def _lock(log: Log) -> Finding:
    try:
        with log.locked():
            return fine("free")
    except BusyError:
        path = os.path.join(log.home.log, "lock")
        return fault(
            f"a process has held the log for over {log.wait:g} s, so events go to the spool",
            f"unless a purge or verify is running, resume or end what `lsof {path}` names",
        )


def _log(log: Log) -> Finding:
    head, probe = log.head(), os.path.join(log.home.spool, f".probe{disk.DRAFT}")
    disk.write(probe, bytes(4096))
    disk.remove(probe)
    log.check_writable()
    room = shutil.disk_usage(log.home.log).free
    if room < _LITTLE_ROOM:
        return warning(f"its disk has only {room >> 20} MB free", "make room")
    if disk.names(log.damaged):
        return warning(f"a repair left files in {log.damaged}", "delete them when all is well")
    return fine(f"{head:,} bytes, writable; `evlog verify` checks every record")


def _spool(log: Log, usable: bool) -> Finding:
    waiting = len(spool.waiting(log.home))
    if waiting and not usable:
        return warning(f"{count(waiting, 'event')} waiting", "mend the log, and they are taken in")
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
        lags.append(head)
        if db := view.open_view(home, name):
            with closing(db):
                lags[-1] -= view.cursor_of(db)
    catch_up(Log(home), projectors)
    return fine(f"lagged by up to {max(lags):,} bytes, now current" if max(lags) > 0 else "current")


def _set_aside(home: Home) -> Finding:
    found: dict[int, str] = {}
    for name in disk.names(home.views):
        if db := view.open_view(home, name):
            with closing(db):
                rows = db.execute("SELECT cursor, error FROM set_aside")
                found |= {cursor: f"{name}: {error}" for cursor, error in rows}
    if not found:
        return fine("no events")
    if damaged := [cursor for cursor, error in found.items() if "checksum does not" in error]:
        return fault(f"{count(len(damaged), 'damaged record')}, from cursor {min(damaged)}", REPAIR)
    cursor = max(found)
    return warning(
        f"{count(len(found), 'event')}, the last at cursor {cursor} ({found[cursor]})",
        f"see it with `evlog tail --from {cursor}`; after an upgrade, run `evlog replay`",
    )


def _vault(home: Home) -> Finding:
    problems = reactor.problems(home)
    for path, problem in problems.items():
        detail = f"{count(len(problems), 'file')} not taken in whole, such as {path}: {problem}"
        return warning(detail, "mend the file; `evlog update` names more")
    return fine("every edit was taken in")


def _errors(home: Home) -> Finding:
    since = clock.iso(clock.now() - _RECENT_DAYS * clock.DAY)
    lines = (disk.read(home.errors) or b"").decode(errors="replace").splitlines()
    if not (recent := [line for line in lines if line >= since]):
        return fine(f"none swallowed in {_RECENT_DAYS} days")
    return warning(
        f"{len(recent):,} swallowed in {_RECENT_DAYS} days, the last at {recent[-1]}",
        f"read {home.errors}, and delete it once the cause is mended",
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
    if not home.settings.distill.enabled:
        return fine("off")
    known = journal.read(home)
    when = clock.local(known.last_success, clock.local_offset(known.last_success))
    success = f"last succeeded {when:%Y-%m-%d %H:%M}" if known.last_success else "no success yet"
    if failure := known.failure:
        passing = failure.kind in ("limit", journal.UNUSABLE)
        detail = f"{success}; {failure.message}"
        return (warning if passing else fault)(detail, "then run `evlog distill`")
    if known.parked:
        detail = f"{success}; {count(len(known.parked), 'item')} parked"
        return warning(detail, "run `evlog distill --retry`")
    return fine(success)
