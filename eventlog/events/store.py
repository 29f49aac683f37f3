"""The store's own affairs: permissions, what reactors have found, and purges."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from evlog.eventlog.events.base import UNREDACTED, Event, Fact, Id, Ids


class AgentAuthorized(Fact, frozen=True):
    """The agent ``key`` may write to ``base``, or with ``allowed`` false, no longer."""

    TAG = "agent.authorized"
    allowed: bool = True


class PeriodDescribed(Fact, frozen=True):
    """Prose for the week or month ``key``, written when its content hashed to ``digest``."""

    TAG = "period.described"
    LIMITS: ClassVar = {"text": 4000}
    digest: Id = ""
    text: str = ""
    cites: Ids = ()


class TurnDistilled(Fact, frozen=True):
    """A model has read the episode ``key``, when the last of its records was ``digest``."""

    TAG = "turn.distilled"
    digest: Id = ""


class MemoryChecked(Fact, frozen=True):
    """What git said of the memory ``key``, when it was last asked about a main branch.

    It holds none of the memory's text, so a purge has none to look for here.
    """

    TAG = "memory.checked"
    gone: tuple[tuple[int, int], ...] = ()  # Where the names that the code has lost start and end,
    checksum: int = 0  # in the memory's text when that had this checksum.
    reverted: bool = False
    branch: str = ""
    committed: int = 0  # When that branch's newest commit was made.
    causes: tuple[tuple[str, str], ...] = ()  # Each note or turn that ended it, with its fate.


class Cut(Struct, frozen=True, array_like=True, gc=False):
    """The characters from ``start`` up to ``end`` of the text with that number under ``field``."""

    record: str
    size: int  # Of the record's body.
    field: str
    number: int
    start: int
    end: int


Cuts = Annotated[tuple[Cut, ...], UNREDACTED]


class RecordsPurged(Event, frozen=True):
    """These records are erased, and so is all that the sessions and projects held until now."""

    TAG = "records.purged"
    ids: Ids = ()
    sessions: Ids = ()
    projects: Ids = ()
    notes: Ids = ()  # Erased whole, so that an edit made elsewhere goes too.
    cuts: Cuts = ()  # These parts of records are blank.
    # The fingerprint of a phrase that is crossed out of every version of the `holders`.
    phrase: Annotated[Id, Meta(pattern=r"^(\d{1,9}(-[0-9a-f]{16}){2})?$")] = ""
    holders: Ids = ()
    quoted: Ids = ()  # The text that agents were given with these memories until now is blank.
