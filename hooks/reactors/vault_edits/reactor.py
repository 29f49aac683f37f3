"""The reactor's door. When nothing has changed it takes no lock and loads no more code."""

import os
import sqlite3

from evlog.eventlog.errors import BusyError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.hooks.reactors.vault_edits import scan
from evlog.projections.vault import manifest

_WAIT = 5.0  # A replay may hold the vault for minutes. An edit can wait: nothing overwrites it.


def take_in(log: Log, *, thorough: bool) -> list[tuple[str, str]]:
    """Turn the vault's edits into events. Return each path, with what happened to it."""
    home = log.home
    try:
        if manifest.is_empty(home.vault):
            return []
        with manifest.connected(home) as files:
            if files.fact("history") == manifest.history_of(home):
                if not (thorough or scan.is_due(files)):
                    return []
                changes = scan.look(files)
                if not (changes.changed or changes.missing):
                    scan.done(files, changes)
                    return []
        from evlog.hooks.reactors.vault_edits import classify

        with home.lock("edits", _WAIT):
            return classify.run(log, _WAIT)
    except BusyError:
        return []
    except (OSError, sqlite3.Error) as error:  # A vault that is out of reach must not stop recall.
        home.report("vault", error)
        return []


def is_held_back(home: Home) -> bool:
    """Say whether a view has met an edit that it may not write over."""
    return bool(_select(home, "SELECT path, 1 FROM files WHERE blocked LIMIT 1"))


def problems(home: Home) -> dict[str, str]:
    """Return the files that could not be taken in whole, each with the reason."""
    sql = "SELECT path, problem FROM files WHERE problem != '' ORDER BY path"
    return _select(home, sql)


def _select(home: Home, sql: str) -> dict[str, str]:
    if not os.path.exists(manifest.manifest_path(home)):
        return {}
    with manifest.connected(home) as files:
        return dict(files.db.execute(sql))
