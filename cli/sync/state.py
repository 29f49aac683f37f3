"""What this machine remembers between syncs. Losing any of it costs time, never a record.

``state/sync/`` holds the copies of remotes, and with them text. ``state/sync.json`` holds only
ids and numbers, so it outlives a purge.
"""

import os
import re

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id


class RemoteState(msgspec.Struct):
    """What is known of one remote."""

    announced: bool = False  # The user was told what goes there.
    synced: int = 0  # When the last sync ended well.
    error: str = ""  # Why the last one did not.
    reminder: str = ""  # What an automatic sync had to say about purged text.
    cursor: int = 0  # The remote had every record before this.
    sent: list[str] = []  # The shares that a team remote has.
    withdrawn: list[str] = []  # The shares that it had.


class State(msgspec.Struct):
    """Change it only under the lock ``sync``."""

    origin: str = ""
    inode: int = 0  # Of ``log/origin``. Moving a home keeps it, and copying does not.
    segments: int = 0  # The highest number that this installation has given a segment.
    shares: dict[str, str] = {}  # The digest of each share ever made, by its key.
    remotes: dict[str, RemoteState] = {}

    def of(self, url: str) -> RemoteState:
        """Return what is known of a remote."""
        return self.remotes.setdefault(make_id(url), RemoteState())


def load(home: Home) -> State:
    """Return the state, or a blank one if it is missing or damaged."""
    try:
        return msgspec.json.decode(disk.read(home.state("sync.json")) or b"", type=State)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return State()


def save(home: Home, state: State) -> None:
    """Store the state."""
    disk.write(home.state("sync.json"), msgspec.json.encode(state))


def copy_folder(home: Home, url: str) -> str:
    """Return where the local copy of a remote lies."""
    return home.state("sync", make_id(url)[:12])


def claim(home: Home, state: State, highest: int = 0) -> bool:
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
