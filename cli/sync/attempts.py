"""What both kinds of remote share: the folders, the result, and trying again after a lost race."""

import random
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import msgspec

from evlog.cli.sync.git import RejectedError, Remote
from evlog.cli.sync.segment import Segment
from evlog.eventlog.errors import EvlogError
from evlog.projections.runtime.runner import Progress

# Opens a progress bar. None may be open while git runs, as it would hide a password prompt.
ProgressBar = Callable[[str], AbstractContextManager[Progress | None]]

MACHINES, TEAM = "machines", "team"
# The first sync pushes one of these, so that the other kind of sync refuses the repository.
LOCK, SIGN = f"{MACHINES}/lock.json", f"{TEAM}/evlog.txt"
_ATTEMPTS = 8
_SEGMENT = re.compile(r"[\w-]+(?:/[\w-]+){2,3}\.jsonl", re.ASCII)
_OUR_FILE = re.compile(rf"{_SEGMENT.pattern}|{LOCK}|{SIGN}", re.ASCII)
_USUAL_FILES = re.compile(r"(?i)\.git\w+|(?:readme|licen[cs]e|copying)(?:\.\w+)?")
T = TypeVar("T")


class WrongRemoteError(EvlogError):
    """The repository is in use for something else."""


class WrongKeyError(WrongRemoteError):
    """The remote is encrypted, and this machine lacks its key."""


class SyncResult(msgspec.Struct):
    """What the sync with one remote did."""

    remote: str
    project: str | None = None  # Set for a team remote.
    sent: int = 0
    received: int = 0
    notes: list[str] = []
    reminders: list[str] = []  # The notes that an automatic sync must keep for a person.
    failure: EvlogError | None = None

    def note(self, message: str, *, remind: bool = False) -> None:
        """Tell the user something, once."""
        if message not in self.notes:
            self.notes.append(message)
            if remind:
                self.reminders.append(message)

    def note_fault(self, path: str, found: Segment, remedy: str) -> None:
        """Say what is wrong with a segment, if anything is."""
        if found.newer:
            self.note(f"{path} was written by a newer evlog; upgrade, and the next sync reads it.")
        elif found.damage:
            self.note(f"{path} is damaged: {found.damage}. The rest was taken in. {remedy}")

    def note_history(self, remote: Remote, readers: str) -> None:
        """Say that text has left the current files, and how to remove it from history too."""
        self.note(
            f"The text is gone from the current files of {remote.name}, but its git history "
            f"still holds it for {readers}. {rewriting(remote)}",
            remind=True,
        )


def rewriting(remote: Remote, *steps: str) -> str:
    """Return the instructions for dropping a remote's history, with these steps on the way."""
    commands = ["git checkout --orphan fresh", *steps]
    commands.append('git commit --allow-empty -m "Drop the history"')
    commands.append(f"git push --force origin fresh:{remote.branch}")
    return (
        "To rewrite that history, run these in a fresh clone of it:\n"
        + "".join(f"  {command}\n" for command in commands)
        + "The host may keep old commits until it collects them, so change any secret that "
        "was in the text."
    )


def no_progress(label: str) -> AbstractContextManager[None]:
    """Show no progress."""
    return nullcontext()


def segments(files: dict[str, str]) -> dict[str, str]:
    """Return those of the files that are segments, in order."""
    return {path: files[path] for path in sorted(files) if _SEGMENT.fullmatch(path)}


def repeat(remote: Remote, folder: str, exchange: Callable[[], T]) -> T:
    """Fetch and exchange, again whenever someone else pushed in between."""
    remote.fetch()
    attempt = 0
    while True:
        _check_use(remote, folder)
        attempt += 1
        tip = remote.tip
        try:
            return exchange()
        except RejectedError:
            time.sleep(random.uniform(0, 0.2 * attempt))
            remote.fetch()
            if remote.tip == tip or attempt == _ATTEMPTS:
                raise


def _check_use(remote: Remote, folder: str) -> None:
    """Keep private history out of a team's remote and out of a repository of code."""
    names = [name for name in remote.top() if not _USUAL_FILES.fullmatch(name)]
    if names == [folder] or not names:
        return
    ours = [name for name in (MACHINES, TEAM) if name in names]
    if ours == [folder] and any(map(_OUR_FILE.fullmatch, remote.files(folder))):
        return  # Someone has put other files beside ours.
    if names == [TEAM]:
        use = "is a team's remote (see `evlog sync --team`)"
    elif names == [MACHINES]:
        use = "holds someone's whole memory (see `evlog sync --remote`)"
    else:
        use = f"holds other files, such as {next(name for name in names if name != folder)[:60]}"
    raise WrongRemoteError(f"{remote.name} {use}; nothing was sent: give an empty repository")
