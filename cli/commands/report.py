"""Writing a standup."""

from typing import Annotated

import msgspec
import typer

from evlog.cli.app import reports, times
from evlog.cli.app.reports import Item, ProjectReport, Report
from evlog.cli.commands import console
from evlog.eventlog import clock
from evlog.eventlog.project import name_of
from evlog.projections.rollups.work import TRUNKS

app = typer.Typer()
_MOST_OPEN = 8


@app.command(epilog='Examples: `evlog report`, `evlog report --since "last week" --all-projects`')
def report(
    since: Annotated[
        str, typer.Option(metavar="TIME", help="Such as monday. Default: the last working day.")
    ] = "",
    until: console.Until = "",
    everywhere: Annotated[bool, typer.Option("--all-projects", help="Of every project.")] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Write what was done, decided and left open, as Markdown that can be pasted."""
    result = reports.report(console.workspace(project), since, until, everywhere=everywhere)
    if as_json:
        span = {"since": clock.local_iso(result.since), "until": clock.local_iso(result.until)}
        console.show_json(msgspec.to_builtins(result) | span)
    elif result.projects:
        console.show("\n\n".join(_markdown(result, part) for part in result.projects))
    else:
        console.say(f"Nothing was recorded for {_days(result)}. An earlier --since may find more.")


def _days(result: Report) -> str:
    first, last = times.day_of(result.since), times.day_of(result.until - 1)
    return f"{first:%a} {first}" + ("" if last <= first else f" to {last:%a} {last}")


def _name(result: Report, project: str) -> str:
    """Return a project's short name, or its key if another in the report has the same."""
    namesakes = [part for part in result.projects if name_of(part.project) == name_of(project)]
    return project if len(namesakes) > 1 else name_of(project) or "General"


def _markdown(result: Report, part: ProjectReport) -> str:
    open_work = [f"- {item.text}" for item in part.open[:_MOST_OPEN]]
    if len(part.open) > _MOST_OPEN:
        open_work.append(f"- and {len(part.open) - _MOST_OPEN} more")
    sections = {
        "Done": _by_branch(part.done) or ["- No changes were recorded."],
        "Looked into": [f"- {subject}" for subject in part.looked_into],
        "Decided": [f"- {item.text}" for item in part.decided],
        "Learned": [f"- {item.text}" for item in part.learned],
        "Open": open_work,
    }
    blocks = [f"## {_name(result, part.project)}: {_days(result)}"]
    blocks += [f"### {title}\n" + "\n".join(lines) for title, lines in sections.items() if lines]
    return "\n\n".join(blocks)


def _by_branch(items: list[Item]) -> list[str]:
    """List what was done on the trunk, and then under each other branch what was done there."""
    branches: dict[str, list[str]] = {"": []}
    for item in items:
        line = f"- {item.text} ({item.ref[:7]})" if item.ref else f"- {item.text}"
        branches.setdefault("" if item.branch in TRUNKS else item.branch, []).append(line)
    lines = branches.pop("")
    for branch, own in branches.items():
        lines += [f"- On `{branch}`:", *(f"  {line}" for line in own)]
    return lines
