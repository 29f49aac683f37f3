"""The commands that users of STM2 know, as thin names for what evlog does anyway."""

import os
import re
from typing import Annotated

import typer

from evlog.cli.app import browse, memories, views
from evlog.cli.commands import console
from evlog.cli.commands.memories import show_changed
from evlog.cli.commands.views import build
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.hooks.reactors import summary_file
from evlog.projections.vault.layout import INDEX

app = typer.Typer()

# What is ingested, to the memory's type, the start of its text, and its tag.
_EVENTS = {
    "edit": ("context", "File edited: ", "edit"),
    "commit": ("milestone", "Git commit: ", "git"),
    "test": ("milestone", "Test result: ", "test"),
    "fix": ("error", "Fix applied: ", "fix"),
} | {
    kind: (kind, "", kind)
    for kind in ("error", "decision", "task", "milestone", "context", "observation", "lesson")
}
_FAULT = r"(?:fail(?:s|ed|ing|ures?)?|error(?:s|ed)?)\b"
_FAILED = re.compile(rf"(?i)(?<![\w/.-]){_FAULT}(?![./]\w)")
_NONE_FAILED = re.compile(
    rf"(?i)\b(?:0|no|none|nothing|zero|without|not)(?: (?:tests?|new|any|more))* {_FAULT}"
    rf"(?: n?or {_FAULT})?|\b{_FAULT}(?: *[:=] *| )(?:0|none)\b(?![.,]\d| {_FAULT})"
)


@app.command(hidden=True, epilog='Example: `evlog ingest --type task --data "Add a cache"`')
def ingest(
    event: Annotated[str, typer.Option("--type", metavar="TYPE", help=", ".join(_EVENTS))],
    data: Annotated[str, typer.Option(metavar="TEXT")],
    output: Annotated[str, typer.Option(metavar="TEXT", help="What the command printed.")] = "",
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Store an event as a memory, like `remember`."""
    if event not in _EVENTS:
        raise EvlogError(f"{event[:40]!r} cannot be ingested; choose from {', '.join(_EVENTS)}")
    if not data.strip():
        raise EvlogError("there is nothing to ingest; give --data some text")
    space, (kind, start, tag) = console.workspace(project), _EVENTS[event]
    text = f"{start}{data}\n\n{space.recorder.redact(output)[:1000]}"
    if event == "test" and _FAILED.search(_NONE_FAILED.sub("", text)):
        kind = "error"
    memory = memories.remember(space, text, kind, tags=[tag], source="ingest")
    show_changed(space, "Ingested", [memory], as_json)


@app.command(hidden=True, epilog="Example: `evlog summarize-session --json`")
def summarize_session(project: console.Project = None, as_json: console.Json = False) -> None:
    """Show the latest session's summary, which is always kept current."""
    space = console.workspace(project)
    space.refresh()
    found = browse.latest(space, "summary", 1)
    if as_json:
        console.show_json(found[0].to_json() if found else None)
    elif found:
        console.show(found[0].text)
    else:
        console.say("No session has been captured in this project yet.")


@app.command(hidden=True, epilog="Example: `evlog update-claude-md`")
def update_claude_md() -> None:
    """Put this project's summary block into a file of the project, and keep it up to date."""
    path = views.place_summary(console.workspace())
    build(["summary"])
    console.say(f"The summary block is up to date in {path}. {summary_file.WARNING}")


@app.command(hidden=True, epilog="Example: `evlog update-index`")
def update_index() -> None:
    """Write the vault and its index.md, like `update vault`."""
    build(["vault"], rebuild=not os.path.exists(os.path.join(Home().vault, INDEX)))
    console.say("The index is up to date.")


@app.command(hidden=True, epilog="Example: `evlog orbit`")
def orbit() -> None:
    """Link the memories afresh, like `replay graph`."""
    build(["graph"], rebuild=True)
    console.say("The memories are linked afresh.")
