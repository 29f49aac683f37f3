"""Adds and removes evlog's entries, and nothing else. All files are read before any is written."""

import os
import re
import shutil
import subprocess
from typing import Any

from evlog.cli.install import entries
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place, locate
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import paths as client
from evlog.hooks.clients.json_file import BACKUP, JsonFile
from evlog.hooks.reactors import summary_file


def register(home: Home, place: Place | None, resident: bool) -> list[str]:
    """Register for one project, or with None for the user. Return the two files."""
    settings = JsonFile(client.project_settings(place) if place else client.user_settings())
    state = JsonFile(client.state_file())
    servers = state.table(*(("projects", place.main) if place else ()), "mcpServers")
    if entries.SERVER in servers and not entries.is_our_server(servers[entries.SERVER]):
        raise EvlogError(f"{state.path} has another MCP server called evlog; rename that one first")
    kept = servers.get(entries.SERVER, {})  # The user may have added `env` or `alwaysLoad`.
    servers[entries.SERVER] = kept | entries.server(home)
    hooks = settings.table("hooks")
    for event in entries.EVENTS:
        wanted = entries.hook(home, event, resident)
        if not isinstance(hooks.setdefault(event, []), list):
            raise EvlogError(f"`hooks.{event}` in {settings.path} is not a list; correct it first")
        if our_hooks(hooks[event]) != [wanted]:
            hooks[event] = [*_without_ours(hooks[event]), {"matcher": "", "hooks": [wanted]}]
    state.save()
    settings.save()
    for path in (settings.path, settings.path + BACKUP) if place else ():
        if place and os.path.exists(path):
            summary_file.keep_out_of_git(locate(place.main), path)
    return [settings.path, state.path]


def unregister(here: Place, user: bool, projects: bool) -> list[str]:
    """Remove the user's registration, this project's, or with both, all. Return the files."""
    state = JsonFile(client.state_file())
    known = wire.field(state.value, "projects")
    known = known if isinstance(known, dict) else {}
    roots = [root for root in known if user and wire.field(known[root], "mcpServers", "evlog")]
    roots = list(dict.fromkeys([here.main, *roots])) if projects else []
    paths = [client.user_settings()] * user + [client.project_settings(Place("", r)) for r in roots]
    files = [JsonFile(path) for path in paths]
    for owner in [state.value] * user + [known.get(root) for root in roots]:
        if entries.is_our_server(wire.field(owner, "mcpServers", entries.SERVER)):
            del owner["mcpServers"][entries.SERVER]  # type: ignore[index]
    for file in files:
        hooks = wire.field(file.value, "hooks")
        ours = [e for e in hooks if our_hooks(hooks[e])] if isinstance(hooks, dict) else []
        for event in ours:
            if not (rest := _without_ours(hooks[event])):
                del hooks[event]
            else:
                hooks[event] = rest
        if ours and not hooks:
            del file.value["hooks"]
    return [file.path for file in [*files, state] if file.save()]


def our_hooks(groups: Any) -> list[dict[str, Any]]:
    """Return evlog's hooks among one event's groups."""
    found = (hook for group in wire.items(groups) for hook in wire.items(group, "hooks"))
    return list(filter(entries.is_our_hook, found))


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        if not our_hooks([group]):
            kept.append(group)
        elif others := [hook for hook in group["hooks"] if not entries.is_our_hook(hook)]:
            kept.append(group | {"hooks": others})
    return kept


def client_version() -> tuple[int, ...]:
    """Return the version of the `claude` on PATH, or nothing if there is none that answers."""
    if (path := shutil.which("claude")) is None:
        return ()
    try:
        answer = subprocess.run(
            [path, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", answer.stdout)
    return tuple(map(int, found.groups())) if found else ()
