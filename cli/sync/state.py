"""The remotes, and what this machine remembers of them. Losing that costs time, never a record.

``state/sync/`` holds the copies of remotes, and with them text. ``state/sync.json`` holds only
ids and numbers, so it outlives a purge.
"""

import os
import re
import sqlite3

import msgspec

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import address
from evlog.eventlog import disk, events
from evlog.eventlog import state as state_files
from evlog.eventlog.home import Home
from evlog.eventlog.record import ERASED, make_id
from evlog.projections.memory import projects

# An erased record adds nothing to its purge, and a summary file is a path on one machine.
LOCAL = frozenset({ERASED, events.SummaryPlaced.TAG})


class Position(msgspec.Struct, frozen=True):
    """The commit and the history of the log that last held the same, so that a sync reads less.

    When either was rewritten, by a purge, a restore, a repair or damage, a sync compares all.
    """

    commit: str = ""
    salt: bytes = b""  # Of the remote's lock.
    generation: str = ""
    last: tuple[int, str] = (0, "")  # The log's last record, by which a restored log is noticed.
    unread: dict[str, str] = {}  # Segments to read again, with their blobs.


class RemoteState(msgspec.Struct):
    """What is known of one remote."""

    announced: bool = False  # The user was told what goes there.
    synced: int = 0  # When the last sync ended well.
    error: str = ""  # Why the last one did not.
    reminder: str = ""  # What an automatic sync has kept for a person to read.
    plain: bool | None = None  # Whether it holds plain records, once that is known.
    cursor: int = 0  # The remote had every record before this.
    position: Position = Position()
    sent: list[str] = []  # The shares that a team remote has.
    withdrawn: list[str] = []  # The shares that it had.


class SyncState(msgspec.Struct):
    """Change it only under the lock ``sync``."""

    origin: str = ""
    inode: int = 0  # Of ``log/origin``. Moving a home keeps it, and copying does not.
    segments: int = 0  # The highest number that this installation has given a segment.
    shares: dict[str, str] = {}  # The digest of each share ever made, by its key.
    remotes: dict[str, RemoteState] = {}

    def of(self, url: str) -> RemoteState:
        """Return what is known of a remote."""
        return self.remotes.setdefault(make_id(url), RemoteState())


def load(home: Home) -> SyncState:
    """Return the state, or a blank one if it is missing or damaged."""
    return state_files.load(home.state("sync.json"), SyncState, SyncState())


def save(home: Home, state: SyncState) -> None:
    """Store the state."""
    state_files.save(home.state("sync.json"), state)


def key_file(home: Home) -> str:
    """Return the file of this machine's keys, one to a line. No backup or remote holds it."""
    return os.path.join(home.path, "sync.key")


def teams(home: Home, db: sqlite3.Connection) -> dict[str, str]:
    """Return each project's team remote, under the key by which the project goes now."""
    named = ((project, url) for project, url in home.settings.sync.teams.items() if url)
    return {projects.successor(db, key): address.absolute(url, home.path) for key, url in named}


def configured(space: Workspace) -> dict[str | None, str]:
    """Return the URL of each project's team remote, after the user's own, which is under None."""
    home, found = space.home, dict[str | None, str]()
    if home.settings.sync.remote:
        found[None] = address.absolute(home.settings.sync.remote, home.path)
    if home.settings.sync.teams:
        with space.snapshot() as db:
            found.update(teams(home, db).items())
    return found


def copy_folder(home: Home, url: str) -> str:
    """Return where the local copy of a remote lies."""
    return home.state("sync", make_id(url)[:12])


def claim(home: Home, state: SyncState, highest: int = 0) -> bool:
    """Make sure that no other home has this one's origin. Return whether it had to take a new one.

    ``highest`` is the last segment in the origin's folder on the remote. One that this home did
    not write reveals even a copy of the whole disk.
    """
    path = os.path.join(home.log, "origin")
    origin = home.origin
    known = state.origin == origin
    copied = (
        (known and state.inode != os.stat(path).st_ino)
        or highest > (state.segments if known else 0)
        or not re.fullmatch(r"[0-9a-f]{1,64}", origin)
    )
    if copied:
        disk.write(path, os.urandom(6).hex().encode(), durable=True)
    if copied or not known:
        state.origin, state.inode, state.segments = home.origin, os.stat(path).st_ino, 0
        save(home, state)
    return copied
