"""Reading the log itself."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from watchfiles import watch

from evlog.cli.app.workspace import Workspace
from evlog.eventlog.record import Entry
from evlog.eventlog.storage import spool
from evlog.projections.memory import projects

Matcher = Callable[[Entry], bool]
_USUAL_COUNT = 20


def matcher(
    space: Workspace, *, types: Sequence[str] = (), session: str = "", in_project: bool = False
) -> Matcher:
    """Return a test for the records that the caller may read, whose type and session start so."""
    joins, prefixes = None, tuple(types) or ("",)
    if in_project:
        project = space.project
        with space.snapshot() as db:
            joins = projects.load(db)

    def matches(entry: Entry) -> bool:
        record = entry.record
        if not (record.type.startswith(prefixes) and record.session.startswith(session)):
            return False
        if joins and joins.project_of(record.project, record.time) != project:
            return False
        return space.may_read(record)

    return matches


def tail(
    space: Workspace,
    wanted: Matcher,
    *,
    count: int | None = None,
    start: int | None = None,
    follow: bool = False,
) -> Iterator[Entry]:
    """Yield the last records, or those from the cursor ``start``; with ``follow``, new ones too."""
    spool.drain(space.log)
    head = space.log.head()
    if start is None:
        yield from _last(space, head, _USUAL_COUNT if count is None else count, wanted)
    else:
        yield from islice(filter(wanted, _between(space, start, head)), count)
    if follow:
        yield from filter(wanted, _follow(space, head))


def _between(space: Workspace, start: int, end: int) -> Iterator[Entry]:
    while start < end:
        batch = space.log.batch(start)
        for cursor in batch.damaged:
            space.warn(f"the record at {cursor} is damaged; run `evlog verify`")
        yield from (entry for entry in batch.entries if entry.cursor < end)
        start = batch.end if batch.end < batch.head else end


def _last(space: Workspace, end: int, count: int, wanted: Matcher) -> list[Entry]:
    found: list[Entry] = []
    while end and len(found) < count:
        start = space.log.back(end, 5000 if found else max(count, 500))
        found[:0] = filter(wanted, _between(space, start, end))
        end = start
    return found[-count:] if count else []


def _follow(space: Workspace, cursor: int) -> Iterator[Entry]:
    """A change of a file is only a hint, so the head is also read on a timeout."""
    for changes in watch(
        space.home.log,
        watch_filter=None,
        step=4,
        debounce=20,
        rust_timeout=300,
        yield_on_timeout=True,
    ):
        if not changes:
            spool.drain(space.log)
        head = space.log.head()
        yield from _between(space, cursor, head)
        cursor = head
