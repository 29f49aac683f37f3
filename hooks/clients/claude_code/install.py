"""Adding evlog's entries to Claude Code's files, and taking them out. Nothing else is touched."""

import os
import sys

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.hooks.clients import commands, hook_groups, wire
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.claude_code import paths
from evlog.hooks.clients.commands import SERVER
from evlog.hooks.clients.interface import Setup
from evlog.hooks.clients.json_file import JsonFile

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop"),
    *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "SessionEnd"),
)
ALLOWED = tuple(f"mcp__{SERVER}__{tool}" for tool in commands.ALLOWED_TOOLS)

# The events that the resident server can take, each with the fields that it needs.
_COMMON = ("hook_event_name", "session_id", "prompt_id", "agent_id", "cwd")
_TOOL = (*_COMMON, "tool_name", "tool_use_id", "tool_input")
RESIDENT = {
    "UserPromptSubmit": (*_COMMON, "prompt"),
    "PostToolUse": (*_TOOL, "tool_response"),
    "PostToolUseFailure": (*_TOOL, "error", "is_interrupt"),
}


def hook(home: Home, event: str, resident: bool) -> wire.Object:
    """Return the hook for one event."""
    if resident and event in RESIDENT:
        fields = {name: f"${{{name}}}" for name in RESIDENT[event]}
        call = {"server": SERVER, "tool": commands.HOOK_TOOL, "input": fields}
        return {"type": "mcp_tool", **call, "timeout": commands.TIMEOUT}
    run: wire.Object = {"command": commands.hook_line(home)}
    if sys.platform == "win32":  # There may be no shell that can run that line.
        program, *arguments = commands.hook_arguments(home)
        run = {"command": program, "args": arguments}
    return {"type": "command", **run, "timeout": commands.TIMEOUT}


def server(home: Home) -> wire.Object:
    """Return the MCP server's entry."""
    program, *arguments = commands.server_arguments(home)
    return {"type": "stdio", "command": program, "args": arguments}


def install(setup: Setup, changes: Changes) -> list[str]:
    """Register the hooks and the server, and allow evlog's tools."""
    local = setup.scope == "project"
    settings = changes.json(paths.project_settings(setup.place) if local else paths.user_settings())
    state = changes.json(paths.state_file())
    owner = ("projects", paths.project_key(setup.place)) if local else ()
    servers = state.table(*owner, "mcpServers")
    if SERVER in servers and not commands.is_server(servers[SERVER]):
        raise EvlogError(
            f"{state.path} has another MCP server called evlog", "rename that one first"
        )
    kept = servers.get(SERVER, {})  # The user may have added `env` or `alwaysLoad`.
    servers[SERVER] = kept | server(setup.home)
    for event in EVENTS:
        hook_groups.put(settings, event, hook(setup.home, event, setup.resident))
    allowed = settings.array("permissions", "allow")
    allowed += [rule for rule in ALLOWED if rule not in allowed]
    lines = [
        f"It has {'resident' if setup.resident else 'command'} hooks and the MCP server.",
        f"It may use evlog's tools {', '.join(commands.ALLOWED_TOOLS)}; forget still asks you.",
    ]
    if local:
        changes.private.append(settings.path)
        if paths.in_bare_repository(setup.place):
            lines.append("These hooks run only in sessions that start at the top of this worktree.")
    return lines


def uninstall(setup: Setup, changes: Changes) -> None:
    """Remove the user's registration, this project's, or every one."""
    user, projects = setup.scope != "project", setup.scope != "user"
    settings = [paths.user_settings()] if user else []
    if projects:
        settings.append(paths.project_settings(setup.place))
    here = (paths.project_key(setup.place), setup.place.submodule or setup.place.main)
    for state in map(changes.json, paths.state_files()):
        known = state.value.get("projects")
        if not projects or not isinstance(known, dict):
            known = {}
        owners = [state.value] if user else []
        for root, project in known.items():
            if (user or root in here) and has_server(project):
                owners.append(project)
                settings += map(paths.local_settings, [root, *_worktrees(root)])
        for owner in filter(has_server, owners):
            del owner["mcpServers"][SERVER]
    for file in map(changes.json, settings):
        hook_groups.remove_all(file)
        _disallow(file)


def _worktrees(repository: str) -> list[str]:
    """Return the worktrees of a bare repository, each of which has settings of its own."""
    top = os.path.join(repository, "worktrees")
    links = {name: disk.read(os.path.join(top, name, "gitdir")) for name in disk.names(top)}
    return [
        os.path.dirname(os.path.normpath(os.path.join(top, name, os.fsdecode(link).strip())))
        for name, link in links.items()
        if link
    ]


def has_server(owner: wire.Object) -> bool:
    """Say whether the state file, or one project in it, lists evlog's server."""
    return commands.is_server(wire.field(owner, "mcpServers", SERVER))


def _disallow(settings: JsonFile) -> None:
    allowed = wire.field(settings.value, "permissions", "allow")
    if isinstance(allowed, list) and any(rule in ALLOWED for rule in allowed):
        allowed[:] = [rule for rule in allowed if rule not in ALLOWED]
        settings.prune("permissions", "allow")
