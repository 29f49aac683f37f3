"""Running the distiller by hand, and keeping a note that it may split."""

from collections.abc import Callable, Iterator
from itertools import islice

from msgspec import Struct, field

from evlog.cli.app import times
from evlog.cli.app.memories import remember
from evlog.cli.app.workspace import Workspace
from evlog.cli.text import count
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record, rank
from evlog.hooks.reactors.distiller import journal, model, notes, periods, prompt, run
from evlog.hooks.reactors.distiller.answers import CallError
from evlog.projections.memory import distilling, queries
from evlog.projections.memory.model import Memory
from evlog.projections.runtime.runner import Progress

Tell = Callable[[str], None]  # Gives the user a message at once.
_SHORT_NOTE = 200  # Characters.


class Selection(Struct, frozen=True):
    """The sessions to distil, newest first."""

    project: str | None  # None for every project.
    sessions: list[str]
    with_periods: bool  # Whether weeks and months get their prose too.


class DistillReport(run.Distilled):
    """What a run by hand did, what it left, and what ended it early."""

    calls: int = 0
    cost: float = 0.0
    memories: list[Memory] = field(default_factory=list)
    waiting: int = 0
    waiting_elsewhere: int = 0
    has_parked: bool = False
    capped: model.CapError | None = None
    failure: CallError | None = None

    @property
    def closed(self) -> list[str]:
        """The ids of the tasks that it closed."""
        return [r.data["target"] for r in self.records if r.type == events.TaskClosed.TAG]


def select(space: Workspace, *, everything: bool, since: str = "", session: str = "") -> Selection:
    """Return the waiting sessions of this project or of all, or the one whose id starts so."""
    space.require_user("run the distiller")
    now = clock.now()
    start = times.span(since, now)[0] if since else 0
    project = None if everything or session else space.project
    with space.graph() as db:
        waiting = distilling.sessions(db, project, now, start)
        if not session:
            return Selection(project, waiting, with_periods=not since)
        named = distilling.sessions_starting(db, session.strip())
    if session in named:
        named = [session]
    if not named:
        raise EvlogError(f"no session's id starts with {session[:40]}", "`evlog show ID` gives it")
    if len(named) > 1:
        cause = f"several sessions start with {session} ({', '.join(named)})"
        raise EvlogError(cause, "give more of the id")
    return Selection(None, [name for name in named if name in waiting], with_periods=False)


def prompts(space: Workspace, selection: Selection) -> list[str]:
    """Return the prompts of one day's calls, without making any."""
    calls = space.home.settings.distill.daily_calls

    def every_prompt() -> Iterator[str]:
        for batch in run.batches(space.log, selection.sessions):
            with space.graph() as db:
                text = prompt.compose(db, space.home, batch).text
            yield text
        if selection.with_periods:
            yield from map(periods.compose, run.undescribed(space.log, None, calls))

    return list(islice(every_prompt(), max(calls, 0)))


def distil(
    space: Workspace, selection: Selection, tell: Tell, progress: Progress, *, retry: bool = False
) -> DistillReport:
    """Distil until all is read, a call fails or the day's cap is reached."""
    if not space.home.settings.distill.enabled:
        space.require("administer")
    report, before = DistillReport(), journal.read(space.home).total
    try:
        with run.alone(space.home, 1):
            if retry:
                with journal.edit(space.home) as state:
                    state.attempts.update(dict.fromkeys(state.parked, journal.ATTEMPTS - 1))
            _make_calls(space, selection, report, tell, progress)
    except model.CapError as error:
        report.capped = error
    except CallError as error:
        report.failure = error
    finally:
        space.refresh()
    after = journal.read(space.home)
    report.calls, report.cost = after.total.calls - before.calls, after.total.cost - before.cost
    report.memories, report.has_parked = _memories(space, report.records), bool(after.parked)
    with space.graph() as db:
        report.waiting = distilling.count_unread(db, selection.project)
        report.waiting_elsewhere = distilling.count_unread(db, None) - report.waiting
    return report


def _make_calls(
    space: Workspace, selection: Selection, outcome: run.Distilled, tell: Tell, progress: Progress
) -> None:
    settings, sessions = space.home.settings.distill, selection.sessions
    announced = False

    def may_call() -> bool:
        nonlocal announced
        if not announced:
            announced = True
            tell(_price(space))
        switched_off = settings.enabled and not space.home.settings.distill.enabled
        return not switched_off

    place = {session: index for index, session in enumerate(sessions)}
    for batch in run.batches(space.log, sessions):
        if not may_call():
            return
        progress(place.get(batch[-1].memory.session, 0), len(sessions))
        run.distil(space.log, batch, outcome)
    if selection.with_periods:
        for undescribed in run.undescribed(space.log, None, settings.daily_calls + 1):
            if not may_call():
                return
            run.describe(space.log, undescribed, outcome)


def _price(space: Workspace) -> str:
    """Say where the sessions go, and who pays."""
    settings = space.home.settings.distill
    left = max(settings.daily_calls - journal.read(space.home).today.calls, 0)
    where, _ = model.choose(settings)
    if not settings.command:
        if name := model.chosen_model(settings):
            where += f" ({name})"
        where += ", on your API key or quota" if settings.use_api_key else ", on your quota"
    off = "" if settings.enabled else "The distiller is off, and runs only because you asked. "
    return f"{off}Prompts and replies go to {where}: at most {count(left, 'more call')} today."


def _memories(space: Workspace, records: list[Record]) -> list[Memory]:
    with space.graph() as db:
        return queries.shown(db, [record.id for record in records])


def refusal_line(refusal: journal.Refusal) -> str:
    """Say which supersession was not allowed, and why."""
    return f"{refusal.new[:8]} was not allowed to replace {refusal.old[:8]}: {refusal.reason}"


def refusal_step(refusal: journal.Refusal) -> str:
    """Say how the user can make a refused supersession themselves."""
    return f"if it should, run `evlog supersede {refusal.old[:8]} --by {refusal.new[:8]}`"


def inject(space: Workspace, text: str, split: bool | None, tell: Tell) -> list[Memory]:
    """Keep a note. Return it, or the memories that the model split it into.

    Unless ``split`` says otherwise, a long note is split if the distiller is on.
    """
    note = _keep(space, text)
    enabled = space.home.settings.distill.enabled
    if split is None:
        split = enabled and (len(note.text) > _SHORT_NOTE or "\n\n" in note.text)
    if note.status != "active":
        tell("This note was injected before.")
        return [note]
    if not split:
        return [note]
    if not enabled:
        space.require("administer")
    try:
        if not enabled:
            tell(_price(space))
        made = notes.split(space.log, note)
    except EvlogError as error:
        tell(f"The note is kept whole: {error.cause}.")
        return [note]
    space.write(*made.records)
    for refusal in made.refusals:
        tell(f"{refusal_line(refusal)}; {refusal_step(refusal)}.")
    return _memories(space, made.records) or [note]


def _keep(space: Workspace, text: str) -> Memory:
    """Append the note whole, unless it is here already, so that no later failure can lose it."""
    text = space.recorder.redact(text).strip()
    if not text:
        raise EvlogError("there is nothing to keep; give text, --file or stdin that is not private")
    project = space.project
    with space.graph() as db:
        for memory in distilling.injected(db, project, space.namespace, text):
            if rank(memory.trust) >= rank(space.trust):
                return memory
    return remember(space, text, "observation", source="inject")
