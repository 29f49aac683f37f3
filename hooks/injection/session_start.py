"""What a session is told when it starts, and after compaction.

With a prepared briefing, no view is opened and none of its modules is imported.
"""

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.redact import ASK_CLOSE, ASK_OPEN
from evlog.hooks.injection import prepared
from evlog.hooks.injection.occasion import ASKED_FOR_NOTES, Injection, Occasion

REQUEST_FOR_NOTES = (
    f"{ASK_OPEN}\n"
    "When a turn settles something that a later session will need and cannot see in the code, end "
    "your reply with a line that stands alone: `Noted (decision): what and why`, or `(lesson)`, "
    "`(preference)` for the user's standing wish, `(task)` for work put off. Most turns need none. "
    "`Noted (decision, replaces ID): …` replaces a recalled one; `Noted (done): ID` closes a task. "
    "If the user forbids a command or path, also call evlog's `guard` tool.\n"
    f"{ASK_CLOSE}"
)


def at_start(log: Log, occasion: Occasion, start: events.SessionStarted) -> Injection:
    """Return the briefing and the request for notes. A resumed context gets only what is new."""
    given, ready = occasion.given, None
    try:
        if start.source == "compact" or (given.marks and start.source != "resume"):
            given.reset()
        if occasion.stored and not given.since and start.source != "resume":
            ready = prepared.load(log, occasion)
    except (EvlogError, OSError) as error:
        log.home.report("start", error)
    if ready and occasion.session not in ready.sessions:
        injection = ready.injection
    else:
        from evlog.hooks.injection import briefing

        injection = briefing.at_start(log, occasion, compacted=start.source == "compact")
    if occasion.asks_for_notes and ASKED_FOR_NOTES not in given.marks:
        injection += Injection(REQUEST_FOR_NOTES, marks=(ASKED_FOR_NOTES,))
    return injection + Injection(notice=_problems(occasion))


def _problems(occasion: Occasion) -> str:
    """Return one line for each thing that needs the user."""
    home, settings, lines = occasion.home, occasion.home.settings, []
    if home.problem:
        lines.append(f"evlog: {home.problem}; correct that file")
    if not occasion.stored:
        lines.append("evlog could not write to its log and is keeping events aside: `evlog doctor`")
    if settings.distill.enabled:
        from evlog.hooks.reactors.distiller import journal

        lines.append(journal.warning(home))
    if settings.sync.auto:
        from evlog.hooks.reactors import auto_sync

        lines.append(auto_sync.warning(home))
    return "\n".join(filter(None, lines))
