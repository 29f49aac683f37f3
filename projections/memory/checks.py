"""What git last said of a memory on the main branch, for the views, which cannot ask it."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from evlog.eventlog.events import MemoryChecked
from evlog.eventlog.record import Entry
from evlog.projections.memory import queries
from evlog.projections.memory.model import Cause, Memory
from evlog.projections.memory.piece import TRUNKS

READ = 2000  # The characters of a note in which names are looked for.
HERE, UNMERGED, REVERTED = "here", "unmerged", "reverted"  # The fates of a cause in a checkout.


def with_gone(check: MemoryChecked, memory: Memory, gone: Sequence[str]) -> MemoryChecked:
    """Return the check, saying that just these names of its memory are gone."""
    spans = tuple((start := memory.text.find(name), start + len(name)) for name in gone)
    return replace(check, gone=spans, checksum=_checksum(memory) if gone else 0)


def last(db: sqlite3.Connection, memory: Memory) -> MemoryChecked:
    """Return the newest check of a memory, without its names if it has been reworded since."""
    check = queries.fact(db, MemoryChecked, memory.id) or MemoryChecked(memory.id)
    is_outdated = check.gone and check.checksum != _checksum(memory)
    return replace(check, gone=(), checksum=0) if is_outdated else check


def _checksum(memory: Memory) -> int:
    """It is too short to confirm a guess at a purged text."""
    return zlib.crc32(memory.text[:READ].encode(errors="replace")) & 0xFFFF


def fate(db: sqlite3.Connection, note: Memory, cause: Cause) -> str:
    """Return a cause's fate on the main branch. Until git says, another branch is unmerged."""
    presumed = HERE if cause.branch in (*TRUNKS, note.branch) else UNMERGED
    return dict(last(db, note).causes).get(cause.id, presumed)


def reprieve(
    db: sqlite3.Connection,
    note: Memory,
    fate_of: Callable[[sqlite3.Connection, Memory, Cause], str] = fate,
) -> str:
    """Say why a superseded note holds all the same, or return nothing if it does not."""
    words = ""
    for cause in note.standing.causes:
        found = fate_of(db, note, cause)
        if found == HERE:
            return ""
        if found == UNMERGED:
            words = f"ended only on branch {cause.branch[:60]}"
        words = words or "holds again, as what ended it was reverted"
    return words


def caveats(db: sqlite3.Connection, memory: Memory) -> list[str]:
    """Return what must be said with a memory, where no checkout is at hand."""
    check = last(db, memory)
    names = [memory.text[start:end] for start, end in check.gone]
    gone = f"{of_gone(names)} on {check.branch}" if names else ""
    reverted = of_revert(memory) if check.reverted else ""
    return list(filter(None, (reprieve(db, memory), gone, reverted)))


def of_gone(names: Sequence[str]) -> str:
    """Return the words for names that the code has lost."""
    listed = " and ".join(f"`{name}`" for name in names[:2])
    return f"{listed} {'are' if names[1:] else 'is'} no longer in the code"


def of_revert(memory: Memory) -> str:
    """Return the words for a commit that was reverted, or for a memory that tells of one."""
    return "reverted since" if memory.is_commit else "a commit of it was reverted"


def among(db: sqlite3.Connection, entries: Iterable[Entry]) -> list[Memory]:
    """Return the memories that these records have checked."""
    records = (entry.record for entry in entries if entry.record.type == MemoryChecked.TAG)
    return queries.shown(db, {str(record.data.get("key")) for record in records})
