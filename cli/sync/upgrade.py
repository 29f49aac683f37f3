"""What a remote needs that an earlier release filled with plain text."""

from evlog.cli.sync import attempts, segment
from evlog.cli.sync.git import Remote
from evlog.cli.sync.state import RemoteState

_UNSEALED = segment.Segment([], "it is not encrypted, so anyone may have written it")


def read_plain(data: bytes, counts: bool) -> tuple[segment.Segment, bool]:
    """Return what may be taken from a file that is not sealed, and whether it holds records.

    They count only on a remote that was in use before it was encrypted.
    """
    found = segment.read(data)
    if not found.lines:
        return found, False
    return (found if counts else _UNSEALED), True


def note_plain(remote: Remote, last: RemoteState, result: attempts.SyncResult, found: bool) -> None:
    """Keep whether the remote holds such text. While it does, say how to get it off."""
    is_news, last.plain = not last.plain, found
    if found:
        result.note(
            f"{remote.name} still holds, as plain text, what an older evlog sent there. Upgrade "
            "and sync all your machines. Then either give `evlog sync --remote` a new repository "
            "and delete this one, or empty this one and let `evlog sync` fill it again, "
            f"encrypted. {attempts.rewriting(remote, 'git rm -rfq .')}",
            remind=is_news,
        )
