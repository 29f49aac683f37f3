"""Where the vault reactor starts. If nothing has changed, it never waits and imports no more."""

import sqlite3
from contextlib import suppress

from evlog.eventlog.errors import BusyError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.hooks.reactors.vault_edits import scan
from evlog.projections.vault import folders
from evlog.projections.vault import manifest as manifests


def take_in(log: Log, *, thorough: bool, wait: float = 5.0) -> list[tuple[str, str]]:
    """Turn the vault's edits into events. Return each path, with what happened to it.

    If another process holds the vault for over ``wait`` seconds, the edits are left for later.
    Nothing writes over them meanwhile.
    """
    home = log.home
    try:
        folders.require(home)
        if folders.is_empty(home.vault) or not _has_changed(home, thorough):
            return []
        from evlog.hooks.reactors.vault_edits import classify

        with home.lock("edits", wait):
            return classify.run(log, wait)
    except (BusyError, folders.UnreachableError):
        return []
    except (OSError, sqlite3.Error) as error:  # A vault that is out of reach must not stop recall.
        home.report("vault", error)
        return []


def _has_changed(home: Home, thorough: bool) -> bool:
    with manifests.opened(home) as manifest:
        is_new = manifest.fact("scanned") is None
        if is_new or manifest.fact("history") != manifests.generation_of(home):
            return True
        if not (thorough or scan.is_due(manifest)):
            return False
        changes = scan.look(manifest)
        if changes.missing or not all(scan.is_as_written(manifest, p) for p in changes.changed):
            return True
        if changes.changed or scan.is_large(manifest, changes):
            with suppress(BusyError), manifests.lock(home, 0):
                scan.settle(manifest, changes)
        return False


def is_held_back(home: Home) -> bool:
    """Say whether a view has met an edit that it may not write over."""
    if not manifests.exists(home):
        return False
    with manifests.opened(home) as manifest:
        return manifest.has_blocked()


def problems(home: Home) -> dict[str, str]:
    """Return the files that could not be taken in or written, or the folder, with the reason."""
    found, written = {}, False
    if manifests.exists(home):
        with manifests.opened(home) as manifest:
            found, written = manifest.problems(), manifest.has_files()
    try:
        folders.require(home, written=written)
    except folders.UnreachableError as error:
        return {home.vault: str(error)}
    return found
