"""Settings, pauses and agents' permissions."""

import json
import tomllib
from typing import Annotated, Any

import msgspec
import typer

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.recorder import namespace_of
from evlog.eventlog.settings import Pause, Settings

app = typer.Typer()
PANEL = "Set-up"
_OWN_COMMANDS = {"hooks": "init --hooks", "pauses": "pause", "sync.teams": "sync --help"}

Everywhere = Annotated[bool, typer.Option("--all", "--everywhere", help="In every project.")]
Agent = Annotated[str, typer.Argument(metavar="AGENT", help="As in EVLOG_AGENT.")]


def _flat(settings: Settings) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in msgspec.to_builtins(settings).items():
        table = isinstance(value, dict)
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if table else {name: value}
    return flat


@app.command(
    rich_help_panel=PANEL,
    epilog="Example: `evlog config distill.daily_calls 5`, `evlog config exclude '[\"secrets\"]'`",
)
def config(
    key: Annotated[
        str, typer.Argument(metavar="[KEY]", autocompletion=lambda: list(_flat(Settings())))
    ] = "",
    value: Annotated[str | None, typer.Argument(metavar="[VALUE]", help="As in TOML.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Go back to the default.")] = False,
    as_json: console.Json = False,
) -> None:
    """Show every setting, show one, or change one."""
    space, defaults = Workspace(), _flat(Settings())
    if (key or unset) and key not in defaults:
        raise EvlogError(f"there is no setting {key!r}; choose from {', '.join(defaults)}")
    if unset or value is not None:
        space.require_user("change settings")
        if key in _OWN_COMMANDS:
            raise EvlogError(f"{key} has its own command: `evlog {_OWN_COMMANDS[key]}`")
        if key == "vault":
            space.refresh()  # Edits in the old folder become events before it is left.
        parsed = None if value is None else _parse(value, defaults[key])
        configure.change(space.home, tuple(key.split(".")), parsed)
        if key == "vault":
            space.refresh()
    settings = _flat(space.home.settings)
    if as_json:
        console.show_json(settings[key] if key else settings)
        return
    for name in [key] if key else settings:
        console.show(f"{name} = {json.dumps(settings[name], ensure_ascii=False)}")


def _parse(value: str, default: Any) -> Any:
    if isinstance(default, str):
        return value
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return [value] if isinstance(default, (list, tuple)) else value


def _set_paused(project: str | None, everywhere: bool, paused: bool) -> None:
    space, now = Workspace(project), clock.now()
    space.require_user("pause or resume capture")
    key = "" if everywhere else space.place.project if space.here else space.project
    pauses = [
        p if paused or p.until or (key and p.project != key) else Pause(p.since, now, p.project)
        for p in space.home.settings.pauses
    ]
    lasting = {pause.project for pause in pauses if not pause.until}
    if not paused and "" in lasting:
        raise EvlogError("evlog is paused everywhere; run `evlog resume --all`")
    if paused and key not in lasting:
        pauses.append(Pause(now, 0, key))
    configure.change(space.home, ("pauses",), msgspec.to_builtins(pauses) or None)
    console.say(f"evlog is {'paused' if paused else 'on'} {f'in {key}' if key else 'everywhere'}.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog pause --all`")
def pause(everywhere: Everywhere = False, project: console.Project = None) -> None:
    """Capture and inject nothing until `resume`. No later import fills the gap."""
    _set_paused(project, everywhere, True)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog resume --all`")
def resume(everywhere: Everywhere = False, project: console.Project = None) -> None:
    """End a pause."""
    _set_paused(project, everywhere, False)


def _grant(agent: str, allowed: bool) -> None:
    space = Workspace()
    space.require_user("authorise or revoke agents")
    if not agent:
        raise EvlogError("name the agent, as in `evlog authorize reviewer`")
    namespace_of(agent)
    space.write(space.recorder.record(events.AgentAuthorized(agent, allowed)))
    console.say(f"The agent {agent} may {'now' if allowed else 'no longer'} write to base.")


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog authorize reviewer`")
def authorize(agent: Agent) -> None:
    """Let an agent write and forget in the base namespace."""
    _grant(agent, True)


@app.command(rich_help_panel=PANEL, epilog="Example: `evlog revoke reviewer`")
def revoke(agent: Agent) -> None:
    """Confine an agent to its own namespace again."""
    _grant(agent, False)
