"""When memories reach the agent unasked, and the record of what it was given.

Every read and edit of a file comes here, so the modules that choose memories are imported only
once there may be something to tell.
"""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import spool
from evlog.projections.graph import files
from evlog.projections.runtime import view

if TYPE_CHECKING:
    from evlog.hooks.injection.context import Context
    from evlog.projections.search.meaning import Meaning

START, PROMPT, FILE, FAILURE, SUBAGENT = "start", "prompt", "file", "failure", "subagent"


class Occasion(Struct, frozen=True):
    """A record that a hook has just made, and the context in which it was made."""

    record: Record
    recorder: Recorder
    place: Place
    cwd: str
    session: str
    subagent: str = ""
    client: str = ""
    scripted: bool = False  # A program may parse the agent's replies.
    loaded: Callable[[], str] = str  # Gives the text that the client loads by itself here.
    stored: bool = True  # False if the log could not be had a moment ago.


class Injection(Struct, frozen=True):
    """Text for the agent, and one line that tells the user so."""

    text: str = ""
    told: tuple[str, ...] = ()  # The memories in the text.
    loaded: tuple[str, ...] = ()  # Those left out, because the client loads them from a file.
    in_full: tuple[str, ...] = ()  # Those of either kind that the agent now has all of.
    notice: str = ""
    summary_tokens: int = 0  # The size of the summary block that the client loads.


def tell(log: Log, occasion: Occasion, meaning: "Meaning | None" = None) -> Injection:
    """Return what the agent should be told now, which is usually nothing."""
    event = events.decode(occasion.record)
    moment = _moment_of(event)
    if event is None or not moment:
        return Injection()
    if moment == START:
        from evlog.hooks.injection import session_start

        session_start.prepare(log, occasion, event)
    injection = _recall(log, occasion, moment, event, meaning)
    if moment == START:
        injection = session_start.with_request_for_notes(log.home, occasion, injection)
    if injection.text or injection.loaded:
        _write_receipt(log, occasion, moment, injection)
    return injection


def _moment_of(event: events.Event | None) -> str:
    match event:
        case events.SessionStarted():
            return START
        case events.SubagentStarted():
            return SUBAGENT
        case events.PromptSubmitted() if event.text or event.plan:
            return PROMPT
        case events.ToolUsed(kind="read" | "edit", failed=False) if event.path:
            return FILE
        case events.ToolUsed(kind="shell", failed=True) if event.faults:
            return FAILURE
    return ""


def _recall(
    log: Log, occasion: Occasion, moment: str, event: events.Event, meaning: "Meaning | None"
) -> Injection:
    db = view.open_view(log.home, "graph")
    if db is None:
        return Injection()
    with closing(db):
        if moment == FILE and not files.has_memories(db, getattr(event, "path", "")):
            return Injection()
        if not _may_read(log, occasion):
            return Injection()

        from evlog.hooks.injection.context import Context, Given

        context = Context(
            log.home,
            db,
            occasion.place,
            Given(log.home, occasion.session, occasion.subagent),
            occasion.session,
            occasion.recorder.namespace,
            occasion.client,
            occasion.loaded,
        )
        injection = _choose(context, event, meaning)
    try:
        context.given.add([*injection.told, *injection.loaded], injection.in_full)
    except OSError as error:  # A full disk is no reason to keep the agent uninformed.
        log.home.report(moment, error)
    return injection


def _may_read(log: Log, occasion: Occasion) -> bool:
    """Say whether the graph view was built by this release, and holds nothing being erased."""
    from evlog.projections.memory.model import RULES_VERSION

    if not view.has_version(log.home, "graph", RULES_VERSION):
        return False  # The worker rebuilds it.
    with suppress(EvlogError, OSError):
        return not (occasion.stored and log.purge_due())
    return True


def _choose(context: "Context", event: events.Event, meaning: "Meaning | None") -> Injection:
    if isinstance(event, events.SessionStarted):
        from evlog.hooks.injection import briefing

        return briefing.compose(context)

    from evlog.hooks.injection import reminders

    if isinstance(event, events.PromptSubmitted):
        return reminders.for_prompt(context, event.text or event.plan, meaning)
    if isinstance(event, events.ToolUsed) and event.failed:
        return reminders.for_failure(context, event)
    if isinstance(event, events.ToolUsed):
        return reminders.for_file(context, event.path)
    return reminders.for_subagent(context)


def _write_receipt(log: Log, occasion: Occasion, moment: str, injection: Injection) -> None:
    from evlog.projections.text.lines import tokens

    asked = occasion.record
    event = events.ContextGiven(
        moment,
        injection.told,
        tokens(injection.text),
        asked.id,
        injection.loaded,
        injection.summary_tokens,
    )
    receipt = occasion.recorder.record(
        event,
        project=asked.project,
        session=asked.session,
        trust="agent",
        time=asked.time + 1,
        client=occasion.client,
    )
    try:
        if occasion.stored:
            spool.deliver(log, receipt)
        else:
            spool.put(log.home, receipt)
    except (EvlogError, OSError) as error:
        log.home.report(moment, error)
