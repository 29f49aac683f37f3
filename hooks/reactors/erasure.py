"""Carrying out a purge: its records leave the log, and then every copy of them leaves the disk.

Each step may be repeated, and a marker stands from before the first until after the last. So
whichever command or worker comes next finishes a purge that was killed, or that sync delivered.
A vault or a project that cannot be written holds up nothing else.
"""

import os
import time
from contextlib import closing, suppress

from evlog.eventlog import disk, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.hooks.reactors import auto_sync
from evlog.projections.memory import queries
from evlog.projections.runtime import registry, runner, view
from evlog.projections.vault import folders
from evlog.projections.vault import manifest as manifests

_WAIT = 3600.0
_ABANDONED = 2  # Seconds after which a half-written file has no living writer.
# The files and folders of bookkeeping that may quote a record.
_QUOTING = ("prepared", "guards", "repository", "scratch", "drafts")


def carry_out(log: Log) -> bool:
    """Finish every purge that has been appended. Return whether there was one."""
    home, due = log.home, log.purge_due()
    if not due and not os.path.exists(folders.pending_purge(home, home.vault)):
        return False
    from evlog.hooks.reactors import purge_vault

    with home.lock("purge", _WAIT):
        while log.purge_due():
            disk.write(log.folder.purging, b"", durable=True)
            spool.drain(log)
            if log.erase_due():
                purge_vault.erase(log)
            log.drop_leftovers()
            _drop_views(log)
            # Before the rebuild, so that whatever goes wrong in it can still be read afterwards.
            _clean_state(home)
            _rebuild(log)
            purge_vault.clean(log)
            _drop_drafts(home)
            disk.remove(log.folder.purging)
        purge_vault.clean_after_absence(log)
    return due


def _drop_views(log: Log) -> None:
    """Delete each view's files from before the erasing, even if its package has been removed."""
    for name in disk.names(log.home.views):
        folder = view.folder(log.home, name)
        if not os.path.isdir(folder):
            continue
        lock = log.home.lock(f"view-{name}", 0 if name == "vectors" else _WAIT)
        lock.acquire()  # Embedding may hold its lock for an hour, and can lose its file unharmed.
        try:
            for entry in os.scandir(folder):
                if entry.is_dir():
                    disk.remove_tree(entry.path)
                elif entry.name != "CURRENT" and not entry.name.startswith(log.generation):
                    disk.remove(entry.path)
        finally:
            lock.release()


def _clean_state(home: Home) -> None:
    """Delete the bookkeeping that may quote a record."""
    auto_sync.forget_local(home)
    disk.remove(home.errors)
    for name in _QUOTING:
        disk.remove_tree(home.state(name))
        disk.remove(home.state(name))
    for path in spool.set_aside(home):
        disk.remove(path)
    with manifests.lock(home, _WAIT):
        ours = os.path.basename(manifests.path_of(home, home.vault))
        for name in disk.names(home.state("manifests")):
            if not name.startswith(ours):  # Of a folder that used to be the vault.
                disk.remove(home.state("manifests", name))


def _rebuild(log: Log) -> None:
    from evlog.projections.search import embeddings
    from evlog.projections.search.projector import to_rebuild_with_others

    runner.update(log, registry.built_in(log.home, "graph"))
    embeddings.evict(log.home)
    others = registry.built_in(log.home, "summary", "vault", "rollups") + registry.added(log.home)
    try:
        runner.update(log, [*others, *to_rebuild_with_others(log.home)])
    except EvlogError as error:  # One view's fault must not hold up every command.
        log.home.report("purge", error)


def _drop_drafts(home: Home) -> None:
    """Delete the half-written files of processes that were killed."""
    paths = disk.files(home.log, home.state(), home.vault)
    if db := view.open_view(home, "graph"):
        with closing(db):
            for _, placed in queries.facts(db, events.SummaryPlaced):
                folder = os.path.dirname(os.path.realpath(placed.key))
                with suppress(OSError):
                    paths += [os.path.join(folder, name) for name in os.listdir(folder)]
    for path in paths:
        if path.endswith(disk.DRAFT):
            with suppress(OSError):
                # A living writer renames its draft in a moment; one that is still there is dead.
                while 0 <= time.time() - os.path.getmtime(path) < _ABANDONED:
                    time.sleep(0.02)
                os.unlink(path)
