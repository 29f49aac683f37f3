"""The store's own affairs: permissions, the distiller's progress, and purges."""

from typing import ClassVar

from evlog.eventlog.events.base import Event, Fact, Id, Ids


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


class RecordsPurged(Event, frozen=True):
    """These records are erased, and so is all that the sessions and projects held until now."""

    TAG = "records.purged"
    ids: Ids = ()
    sessions: Ids = ()
    projects: Ids = ()
