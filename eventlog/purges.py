"""Which records a purge covers: those that it names, and all that was made from them."""

from evlog.eventlog import events
from evlog.eventlog.record import Record

# These hold no memory's text, and erasing one would undo what the user has asked for. So a
# purge takes one only if it names the record by its id, and it never takes another purge.
LASTING = frozenset(
    {
        events.RecordsPurged.TAG,
        events.MemoryForgotten.TAG,
        events.SummaryPlaced.TAG,
        events.ProjectLinked.TAG,
        events.ProjectMoved.TAG,
        events.ProjectUnlinked.TAG,
        events.AgentAuthorized.TAG,
    }
)
_CITING = frozenset(
    tag for tag, kind in events.TYPES.items() if "cites" in kind.__struct_fields__
).difference(LASTING)
_REPEATING_THEIR_TARGET = (events.MemoryRevised, events.MemoryMoved)


def sources(record: Record) -> tuple[str, ...]:
    """Return the ids of the records and memories that this record's text was made from."""
    if record.type not in _CITING:
        return ()
    try:
        event = events.decode(record)
    except ValueError:
        return ()
    cites: tuple[str, ...] = getattr(event, "cites", ())
    return (*cites, event.target) if isinstance(event, _REPEATING_THEIR_TARGET) else cites


def descendants(gone: set[str], made_from: dict[str, tuple[str, ...]]) -> set[str]:
    """Return the ids in ``gone``, and all that was made from them, directly or not."""
    children: dict[str, list[str]] = {}
    for name, parents in made_from.items():
        for parent in parents:
            children.setdefault(parent, []).append(name)
    found, todo = set(gone), list(gone)
    while todo:
        for child in children.pop(todo.pop(), ()):
            found.add(child)
            todo.append(child)
    return found
