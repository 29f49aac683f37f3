"""Seeing what evlog holds, what it tells Claude, and why."""

from typing import Annotated

import msgspec
import typer

from evlog.cli.commands import console
from evlog.cli.commands.memories import Id
from evlog.projections.text.lines import cut, tokens

app = typer.Typer()
PANEL = "Insight"


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog status --json`")
def status(project: console.Project = None, as_json: console.Json = False) -> None:
    """Show counts, activity, each view's lag and the tokens injected."""
    from evlog.cli.app import status

    report = status.gather(console.workspace(project))
    console.show_json(report) if as_json else console.show("\n".join(status.lines(report)))


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog briefing --project shop`")
def briefing(project: console.Project = None, as_json: console.Json = False) -> None:
    """Show what a new session would know: the briefing, with the summary block's content."""
    from evlog.cli.app import memories

    injection = memories.briefing(console.workspace(project))
    if as_json:
        text = injection.text
        console.show_json({"text": text, "tokens": tokens(text), "memories": injection.told})
    elif injection.text:
        console.show(injection.text)
    else:
        console.say("There is nothing to tell about this project yet.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog why`, `evlog why 3fa1`")
def why(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="A memory.")] = None,
    session: Annotated[str, typer.Option(metavar="ID", help="Default: the latest.")] = "",
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Show what a session was given, or why a memory was left out."""
    from evlog.cli.app import explanations

    report = explanations.explain(console.workspace(project), session, name)
    if as_json:
        console.show_json(report)
        return
    console.show(f"Session {report['session']}" if report["session"] else "No session yet.")
    if name:
        console.show("\n".join(report["reasons"]))
        return
    for given in report["given"]:
        asked = f' "{cut(given["prompt"], 70)}"' if given["prompt"] else ""
        console.show(f"{given['at'][11:19]} {given['moment']}{asked}: {given['tokens']} tokens")
        for memory in given["memories"]:
            console.show(f"  {memory['id'][:8]} {memory['type']:<11} {memory['title']}")
    if not report["given"]:
        console.show("It was given nothing.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog trace 3fa1 --mermaid`")
def trace(
    name: Id,
    depth: Annotated[int, typer.Option(min=1, max=50, help="How many links to follow.")] = 4,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a flowchart.")] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Walk the graph from a memory: what caused it, what it led to, what replaced it."""
    from evlog.cli.app import graph_walks

    space = console.workspace(project)
    root = graph_walks.walk(space, space.find(name), depth)
    if as_json:
        console.show_json(graph_walks.tree_json(root))
    else:
        typer.echo("\n".join(graph_walks.mermaid(root) if mermaid else graph_walks.tree(root)))


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog lint`, then run the commands it gives.")
def lint(project: console.Project = None, as_json: console.Json = False) -> None:
    """Find conflicts, near-duplicates, stale tasks, memories of deleted files, and orphans."""
    from evlog.cli.app import lint

    findings = lint.lint(console.workspace(project))
    if as_json:
        console.show_json(msgspec.to_builtins(findings))
    else:
        console.show("\n".join(map(str, findings)) or "Nothing to mend.")
