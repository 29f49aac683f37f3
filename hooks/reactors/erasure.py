"""Carrying out a purge: its records leave the log, and then every copy of them leaves the disk.

Each step may be repeated, and a marker stands from before the first until after the last. So
whichever command or worker comes next finishes a purge that was killed, or that sync delivered.
"""

import os
import re
import time
from contextlib import closing, suppress

from evlog.eventlog import disk, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.redact import START
from evlog.eventlog.storage import spool
from evlog.hooks.reactors import auto_sync
from evlog.projections.memory import queries
from evlog.projections.runtime import registry, runner, view
from evlog.projections.vault import manifest

_WAIT = 3600.0
_GENERATED = re.compile(rb"(?m)^id: ['\"]?[0-9a-f]{20}\b|" + re.escape(START.encode()))
_ABANDONED = 2  # Seconds after which a half-written file has no living writer.


def carry_out(log: Log) -> bool:
    """Finish every purge that has been appended. Return whether there was one."""
    if not log.purge_due():
        return False
    home = log.home
    with home.lock("purge", _WAIT):
        while log.purge_due():
            disk.write(log.purging, b"", durable=True)
            spool.drain(log)
            if log.erase_due():
                _erase(log)
            log.drop_leftovers()
            _drop_views(log)
            # Before the rebuild, so that whatever goes wrong in it can still be read afterwards.
            _clean_state(home)
            _rebuild(log)
            _clean_vault(home)
            _drop_drafts(home)
            disk.remove(log.purging)
    return True


def _erase(log: Log) -> None:
    """Erase the records, and first each file that a person typed one of them in.

    An edit of such a file would bring the text back. The rebuild writes what remains of it.
    """

    def notice(record: Record) -> None:
        if path := showing.get(record.id):
            _drop(files, path)
        if record.type in (events.NoteSaved.TAG, events.AttachmentSaved.TAG):
            for file in trashed.pop(_plain_name(str(record.data.get("path"))), ()):
                disk.remove(file)

    with manifest.opened(log.home) as files:
        rows = files.db.execute("SELECT path, parents FROM files").fetchall()
        showing = {name: path for path, parents in rows for name in parents.split()}
        trashed: dict[str, list[str]] = {}
        for file in trash(files.root):
            trashed.setdefault(_plain_name(file), []).append(file)
        log.erase(notice)


def _plain_name(path: str) -> str:
    """Return a file's name without the number that Obsidian gives a second one in the trash."""
    return re.sub(r" \d+(?=\.\w+$)", "", os.path.basename(path))


def _drop(files: manifest.Manifest, path: str) -> None:
    """Delete a file, edited or not, in such a way that its going is no edit either."""
    disk.remove(files.file(path))
    files.drop(path)
    for depth in range(path.count("/"), 0, -1):
        with suppress(OSError):
            os.rmdir(files.file("/".join(path.split("/")[:depth])))


def trash(vault: str) -> list[str]:
    """Return the files in a vault's trash."""
    top = os.path.join(vault, manifest.TRASH)
    return [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]


def _drop_views(log: Log) -> None:
    """Delete each view's files from before the erasing, even if its package has been removed."""
    for name in disk.names(log.home.views):
        folder = view.folder(log.home, name)
        lock = log.home.lock(f"view-{name}", 0 if name == "vectors" else _WAIT)
        lock.acquire()  # Embedding may hold its lock for an hour, and can lose its file unharmed.
        try:
            for entry in os.scandir(folder) if os.path.isdir(folder) else ():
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
    disk.remove_tree(home.state("scratch"))
    for path in spool.set_aside(home):
        disk.remove(path)
    with home.lock("mirror", _WAIT):
        ours = os.path.basename(manifest.manifest_path(home))
        for name in disk.names(home.state("manifests")):
            if not name.startswith(ours):  # Of a folder that used to be the vault.
                disk.remove(home.state("manifests", name))


def _rebuild(log: Log) -> None:
    runner.update(log, registry.built_in(log.home, "graph", "summary", "vault", "rollups"))
    try:
        runner.update(log, registry.added(log.home))
    except EvlogError as error:  # Another package's fault must not hold up every command.
        log.home.report("purge", error)


def _clean_vault(home: Home) -> None:
    """Delete the pages that a pending edit kept in place, and generated notes in the trash."""
    with manifest.opened(home) as files:
        for owner in ("vault", "rollups"):
            if db := view.open_view(home, owner):
                with closing(db):
                    pages = {path for (path,) in db.execute("SELECT path FROM pages")}
                for path in set(files.owned(owner)) - pages:
                    _drop(files, path)
        for file in trash(files.root):
            ours = os.path.splitext(file)[0].endswith(manifest.REMOVED)
            if ours or (file.endswith(".md") and _GENERATED.search(disk.read(file) or b"")):
                disk.remove(file)
        files.db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def _drop_drafts(home: Home) -> None:
    """Delete the half-written files of processes that were killed."""
    drafts = [
        os.path.join(folder, name)
        for top in (home.log, home.state(), home.vault)
        for folder, _, names in os.walk(top)
        for name in names
    ]
    if db := view.open_view(home, "summary"):
        with closing(db):
            for _, placed in queries.facts(db, events.SummaryPlaced):
                folder = os.path.dirname(os.path.realpath(placed.key))
                with suppress(OSError):
                    drafts += [os.path.join(folder, name) for name in os.listdir(folder)]
    for path in drafts:
        if path.endswith(disk.DRAFT):
            with suppress(FileNotFoundError):
                # A living writer renames its draft in a moment; one that is still there is dead.
                while 0 <= time.time() - os.path.getmtime(path) < _ABANDONED:
                    time.sleep(0.02)
                os.unlink(path)
