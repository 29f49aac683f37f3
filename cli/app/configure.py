"""Settings, pauses and agents' permissions. ``config.toml`` keeps its comments and layout."""

import os
import tomllib
from typing import Any

import msgspec

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, disk, encoding, events, settings_file
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.recorder import namespace_of
from evlog.eventlog.settings import Pause
from evlog.hooks.reactors.vault_edits import moving
from evlog.projections.memory import projects, queries

_OWN_COMMANDS = {"hooks": "init --hooks", "pauses": "pause", "sync.teams": "sync --help"}
_TUNING = ("ask_for_notes", "distill.model", "distill.turns", "distill.timeout")
_SWITCHES = ("auto_memory", "distill.enabled", "distill.use_api_key", "sync.auto")


def values(space: Workspace) -> dict[str, Any]:
    """Return each setting under its dotted key."""
    return settings_file.flatten(msgspec.to_builtins(space.home.settings))


def set_value(space: Workspace, key: str, text: str | None) -> None:
    """Change a setting to the value that ``text`` spells, or with None to its default."""
    space.require_user("change settings")
    settings_file.check_key(key)
    if key in _OWN_COMMANDS:
        raise EvlogError(f"{key} has its own command: `evlog {_OWN_COMMANDS[key]}`")
    value = None if text is None else _parse(text, settings_file.DEFAULTS[key])
    if not _is_harmless(key, values(space)[key], value):
        space.require("administer", f"evlog config {key} VALUE")
    if key != "vault":
        change(space.home, tuple(key.split(".")), value)
        return
    space.refresh()  # Edits in the old folder become events before it is left.
    former = space.home.vault
    change(space.home, (key,), value)
    moving.start_vault(space.home, former)
    space.refresh()


def _is_harmless(key: str, old: Any, new: Any) -> bool:
    """Say whether a change can neither store, send nor hide more than before."""
    if key in ("exclude", "redact"):
        return isinstance(new, list) and all(rule in new for rule in old)
    return key in _TUNING or (key in _SWITCHES and new is False)


def _parse(text: str, default: Any) -> Any:
    if isinstance(default, str):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if isinstance(default, (list, tuple)) and text.strip("/") in (".", ".."):
            return [os.path.abspath(text)]  # The settings hold in every folder.
        return [text] if isinstance(default, (list, tuple)) else text


def set_paused(space: Workspace, paused: bool, *, everywhere: bool = False) -> None:
    """Begin or end a pause in the caller's project, or in all."""
    space.require_user("pause or resume capture")
    if not paused:
        space.require("administer", "evlog resume")
    now = clock.now()
    keys = {""} if everywhere else _keys_of_project(space)
    pauses = list(space.home.settings.pauses)
    lasting = {pause.project for pause in pauses if not pause.until}
    if paused:
        pauses += [Pause(now, 0, key) for key in sorted(keys - lasting)]
    elif "" in lasting and not everywhere:
        raise EvlogError("evlog is paused everywhere; run `evlog resume --all`")
    else:
        for index, pause in enumerate(pauses):
            if not pause.until and (everywhere or pause.project in keys):
                pauses[index] = Pause(pause.since, now, pause.project)
    change(space.home, ("pauses",), msgspec.to_builtins(pauses) or None)


def _keys_of_project(space: Workspace) -> set[str]:
    """A hook knows only its folder's own key, so each key of a merged project is paused."""
    project = space.project
    with space.snapshot() as db:
        keys = set(projects.load(db).keys_of(project))
    return keys | {space.place.project} if space.here else keys


def authorize(space: Workspace, agent: str, allowed: bool) -> None:
    """Let an agent write to the base namespace, or no longer."""
    space.require("administer", f"evlog authorize {agent}")
    if not agent:
        raise EvlogError("name the agent, as in `evlog authorize reviewer`")
    namespace_of(agent)  # Raises if it is no valid name.
    with space.graph() as db:
        time = clock.after(queries.fact_time(db, events.AgentAuthorized, agent))
    space.write(space.recorder.record(events.AgentAuthorized(agent, allowed), time=time))


def change(home: Home, path: tuple[str, ...], value: Any) -> None:
    """Set one setting, or with None remove it. A value that is not valid changes nothing."""
    import tomlkit  # The MCP server imports this module, and never needs that one.
    from tomlkit.exceptions import TOMLKitError

    with home.lock("config", 10):
        present = disk.read(home.config) or b""
        try:
            table: Any = tomlkit.parse(encoding.decode(present, home.config))
        except TOMLKitError as error:
            raise EvlogError(f"{home.config}: {error}; correct that file") from None
        document = table
        for name in path[:-1]:
            table = table.setdefault(name, {})
        if value is None:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = value
        data = encoding.encode_like(tomlkit.dumps(document), present)
        try:
            settings_file.parse(data)
        except EvlogError as error:
            raise EvlogError(f"{'.'.join(path)} was not changed: {error}") from None
        if data != present:
            disk.rewrite(home.config, data)
