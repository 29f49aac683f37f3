"""The four moments at which memories reach Claude unasked, and the record of what was given."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record
from evlog.eventlog.storage import spool
from evlog.hooks.capture.happenings import Scene
from evlog.hooks.injection import reminders
from evlog.hooks.injection.context import Context, Given, Injection
from evlog.projections.runtime import view
from evlog.projections.text.lines import tokens

if TYPE_CHECKING:
    from evlog.projections.search.similarity import Comparer

_SMALL_LAG = 600_000  # Bytes of log that a starting session applies by itself.
_VIEW_WAIT = 0.5


def tell(
    log: Log | None,
    home: Home,
    scene: Scene,
    moment: str,
    record: Record,
    vectors: "Comparer | None",
) -> str:
    """Return the text for Claude. ``log`` is None if it could not be had a moment ago."""
    body = record.data
    if moment == "prompt" and not reminders.has_subject(body["text"]):
        return ""
    with suppress(EvlogError, OSError):
        if log and log.purge_due():  # The views still hold what is being erased.
            return ""
    given = Given(home, scene.session, scene.subagent)
    if moment == "start":
        try:
            if body.get("source") == "compact" or (given.ids and body.get("source") != "resume"):
                given.reset()
            if log:
                _prepare(log, scene)
        except (EvlogError, OSError) as error:
            home.report("SessionStart", error)
    if (db := view.open_view(home, "graph")) is None:
        return ""
    with closing(db):
        namespace = scene.recorder.namespace
        context = Context(home, db, scene.place, scene.cwd, given, scene.session, namespace)
        injection = _choose(context, moment, body.get("text") or body.get("output", ""), vectors)
    try:
        if injection.told or injection.loaded:
            fixes = [reminders.FIX + name for name in injection.told if moment == "failure"]
            given.add([*injection.told, *injection.loaded, *fixes])
            spent = tokens(injection.text)
            event = events.ContextGiven(moment, injection.told, spent, record.id, injection.loaded)
            receipt = replace(scene, time=scene.time + 1).record(event)
            spool.deliver(log, receipt) if log else spool.put(home, receipt)
    except (EvlogError, OSError) as error:  # A full disk is no reason to keep Claude in the dark.
        home.report(moment, error)
    return injection.text


def _choose(context: Context, moment: str, text: str, vectors: "Comparer | None") -> Injection:
    if moment == "prompt":
        return reminders.for_prompt(context, text, vectors)
    if moment == "failure":
        return reminders.for_failure(context, text)
    if moment == "subagent":
        return reminders.for_subagent(context)
    from evlog.hooks.injection import briefing

    return briefing.compose(context)


def _prepare(log: Log, scene: Scene) -> None:
    """Apply what the last session's worker has not, if that is little. It may have been killed."""
    from evlog.hooks.reactors import project_links

    project_links.follow(log, scene.place)
    home = log.home
    cursor = min(view.reached(home, name, log.generation) for name in ("graph", "summary"))
    lag = log.batch(cursor, 50)
    quiet = lag.end == lag.head and all(e.record.type in events.ROUTINE for e in lag.entries)
    waiting = len(spool.waiting(home))
    if (quiet and not waiting) or lag.head - cursor + 1000 * waiting > _SMALL_LAG:
        return
    from evlog.projections.runtime import registry, runner

    projectors = registry.built_in(home, "graph", "summary")
    upgraded = any(f"-v{p.version}-" not in view.current(home, p.name) for p in projectors)
    if not upgraded or lag.head <= _SMALL_LAG:
        try:
            runner.update(log, projectors, wait=_VIEW_WAIT)
        except BusyError:
            return  # The worker is at it.
