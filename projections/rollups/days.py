"""The digest of a day: all that its note, and those of its week and month, are written from."""

from msgspec import Struct

from evlog.projections.memory.model import Memory
from evlog.projections.rollups import work
from evlog.projections.vault import layout


class Item(Struct, frozen=True, array_like=True):
    """A memory that has a note of its own. ``type`` is its key in `layout.HEADINGS`."""

    id: str
    type: str
    project: str
    name: str
    title: str
    done: bool
    day: str
    of_work: bool  # Whether its session's work tells it already.
    tags: tuple[str, ...]


class Day(Struct, frozen=True, array_like=True):
    """A day's sessions and its other memories, oldest first."""

    sessions: list[work.Work]
    items: list[Item]


def digest(memories: list[Memory]) -> Day:
    """Return the digest of a day's memories, which come oldest first."""
    items = []
    for memory in memories:
        if memory.is_turn or not memory.name:
            continue
        if memory.type == "milestone" and not work.is_achievement(memory):
            continue
        of_work = memory.is_session or (memory.type == "milestone" and bool(memory.session))
        items.append(
            Item(
                id=memory.id,
                type=layout.heading_of(memory),
                project=memory.project,
                name=memory.name,
                title=memory.title,
                done=memory.status != "active",
                day=memory.day,
                of_work=of_work,
                tags=memory.tags,
            )
        )
    return Day(work.sessions(memories), items)
