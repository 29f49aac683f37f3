"""What happens around the briefing: catching up a little before it, and asking for notes after."""

from contextlib import suppress

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.hooks.injection.context import Given
from evlog.hooks.injection.inject import Injection, Occasion
from evlog.hooks.reactors import project_links
from evlog.projections.memory.model import RULES_VERSION
from evlog.projections.runtime import view

REQUEST_FOR_NOTES = (
    "evlog keeps this project's memory. When a turn settles something that a later session will "
    "need and cannot see in the code, end your reply with a line for it that stands alone: "
    "`Noted (decision): what and why`, or `(lesson)`, `(preference)` for the user's standing wish "
    "or correction, `(task)` for work put off. Most turns need none. "
    "`Noted (decision, replaces ID): …` replaces a recalled one, and `Noted (done): ID` closes a "
    "task."
)
_SMALL_LAG = 600_000  # Bytes of log that a starting session applies by itself.
_SPOOLED_BYTES = 1000  # About the size of a record that waits in the spool.
_VIEW_WAIT = 0.5


def prepare(log: Log, occasion: Occasion, event: events.Event) -> None:
    """Note that the context is empty, unless it was resumed, and bring the views up to date."""
    given = Given(log.home, occasion.session)
    source = getattr(event, "source", "")
    try:
        if source == "compact" or (given.ids and source != "resume"):
            given.reset()
        if occasion.stored and not log.purge_due():
            project_links.follow(log, occasion.place)
            _apply_small_lag(log)
    except (EvlogError, OSError) as error:
        log.home.report("start", error)


def with_request_for_notes(home: Home, occasion: Occasion, injection: Injection) -> Injection:
    """Add the request after the recalled text, outside its tags, since it is an instruction."""
    setting = occasion.recorder.settings.ask_for_notes
    if setting == "never" or (setting == "interactive" and occasion.scripted):
        return injection
    if not Given(home, occasion.session).is_first("request for notes"):  # It was resumed.
        return injection
    return replace(injection, text=f"{injection.text}\n{REQUEST_FOR_NOTES}".lstrip())


def _apply_small_lag(log: Log) -> None:
    """Apply what the last session's worker has not, if that is little. It may have been killed.

    After an upgrade the views have the whole log to apply.
    """
    home, names = log.home, ("graph", "summary")
    outdated = not all(view.has_version(home, name, RULES_VERSION) for name in names)
    cursor = 0 if outdated else min(view.reached(home, name, log.generation) for name in names)
    lag = log.batch(cursor, 50)
    routine = all(entry.record.type in events.ROUTINE for entry in lag.entries)
    waiting = len(spool.waiting(home))
    if routine and lag.end == lag.head and not waiting:
        return
    if lag.head - cursor + _SPOOLED_BYTES * waiting > _SMALL_LAG:
        return

    from evlog.projections.runtime import registry, runner

    with suppress(BusyError):  # The worker is doing it.
        runner.update(log, registry.built_in(home, *names), wait=_VIEW_WAIT)
