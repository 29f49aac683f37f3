"""Guards, which stop the calls that a preference forbids."""

from typing import Annotated

import typer

from evlog.cli.app import guards
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.cli.commands.memories import show_changed
from evlog.cli.install import registration
from evlog.cli.text import count
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import name_of
from evlog.projections.memory.model import Memory

app = typer.Typer()

_STOPS_SHOWN = 3


@app.command(
    epilog="Example: `evlog guard 3f9a2c1b --command 'terraform apply*' --path 'migrations/*'`. "
    "A guard prevents slips. It is no sandbox: a script can still do what it forbids.",
)
def guard(
    name: Annotated[
        str, typer.Argument(metavar="ID", help="A preference. Without one, list the guards.")
    ] = "",
    commands: Annotated[
        list[str] | None,
        typer.Option("--command", metavar="PATTERN", help="Stop such commands. May be repeated."),
    ] = None,
    paths: Annotated[
        list[str] | None,
        typer.Option("--path", metavar="GLOB", help="Stop edits of such files. May be repeated."),
    ] = None,
    rule: Annotated[
        str, typer.Option(metavar="TEXT", help="In place of ID: store this preference first.")
    ] = "",
    off: Annotated[bool, typer.Option("--off", help="Lift the preference's guards.")] = False,
    everywhere: Annotated[bool, typer.Option("--all", help="List those of every project.")] = False,
    project: console.Project = None,
    as_json: console.Json = False,
) -> None:
    """Stop the commands or edits that a preference forbids, before they run."""
    space = console.workspace(project)
    if off and (commands or paths or rule or not name):
        raise EvlogError("--off takes an id and no pattern, and lifts all the guards that it has")
    if off:
        show_changed(space, "Lifted the guards of", guards.lift(space, [name]), as_json)
    elif commands or paths or rule:
        _show_added(guards.add(space, name, commands or (), paths or (), rule=rule), as_json)
        for problem in registration.enable_guards(space):
            console.warn(problem)
    else:
        _list(space, name, everywhere, as_json)


def _show_added(added: guards.AddedGuards, as_json: bool) -> None:
    if as_json:
        examples = [{"day": day, "call": call} for day, call in added.examples]
        past = {"count": added.count, "examples": examples}
        console.show_json(added.memory.to_json() | {"would_have_stopped": past})
        return
    _show_guards(added.memory)
    console.show(added.summary + (":" if added.count else "."))
    for day, call in added.examples:
        console.show(f"  {day} {call[:160]}")


def _list(space: Workspace, name: str, everywhere: bool, as_json: bool) -> None:
    found = guards.listed(space, name, everywhere=everywhere)
    if as_json:
        console.show_json([m.to_json() | {"stops": [s.to_json() for s in ss]} for m, ss in found])
        return
    for memory, stops in found:
        _show_guards(memory)
        console.show(f"  {count(len(stops), 'stop')}")
        for stop in stops[: None if name else _STOPS_SHOWN]:
            console.show(f"    {stop.to_json()['at'][:10]} {stop.call[:160]}")
    if not found:
        console.say("No guard holds here. `evlog guard ID --command PATTERN` adds one.")


def _show_guards(memory: Memory) -> None:
    typer.echo(console.memory_line(memory))
    for each in memory.guards:
        only = each.project or ("" if memory.general else memory.project)
        where = name_of(only) if only else "every project"
        console.show(f"  --{each.kind} {each.pattern}  (in {where})")
