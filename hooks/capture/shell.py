"""From a shell command's run, as any client reports it, to the event that is stored."""

from collections.abc import Callable

from msgspec import Struct

from evlog.eventlog import clock, events
from evlog.eventlog.project import Place
from evlog.hooks.capture import outputs


class ShellRun(Struct, frozen=True):
    """A command and what came of it."""

    command: str
    output: str = ""  # Without anything that the client added.
    status: int | None = None  # The exit status, if the client tells it.
    failed: bool = False  # The client marks it as failed, with or without a status.
    unfinished: bool = False  # It was interrupted, or goes on in the background.
    cwd: str = ""


def event_of(
    run: ShellRun, place: Place, time: int, redact: Callable[[str], str], *, live: bool
) -> events.ToolUsed:
    """Return the event, without its tool's name, turn or subagent.

    ``live`` says that the command has only just ended, so the repository still shows its effect.
    """
    command = outputs.without_documents(run.command)
    failed, output = run.failed or bool(run.status), ""
    if command and not run.unfinished:
        failed, output = outputs.judge(command, run.output, failed, redact)
        if live and outputs.is_quiet_commit(command, output):
            output = f"{_commit_line(place, command, failed, time)}\n{output}".strip()
    return events.ToolUsed(
        command=command, failed=failed, unfinished=run.unfinished, output=output, kind="shell"
    )


def _commit_line(place: Place, command: str, failed: bool, time: int) -> str:
    """Return the line that git would have printed, if it made a commit."""
    from evlog.hooks.capture.reflog import just_committed

    made = just_committed(place.root, command, failed, time / clock.SECOND)
    return f"[{place.branch or 'HEAD'} {made[0]}] {made[1]}" if made else ""
