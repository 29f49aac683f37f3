"""evlog's entries in Claude Code's files: for the user, for one project, or as a plugin."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import Place
from evlog.hooks.clients import commands, hook_lists, wire
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.claude_code import paths
from evlog.hooks.clients.commands import SERVER
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.clients.interface import MARKER, Client, holds
from evlog.hooks.clients.json_file import JsonFile
from evlog.hooks.clients.registration import Probe, Registration, Setup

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
_TESTED = (2, 1, 358)


class Entries(Registration):
    """Hooks and permissions in `settings.json`, and the server in `.claude.json`."""

    events = EVENTS
    later_events = ("StopFailure",)
    guarded_tools = (
        "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit|mcp__.*(ash|hell|ommand|Edit|Write)"
    )

    def __init__(self, client: Client, setup: Setup) -> None:
        super().__init__(client, setup)
        self.again = "run `evlog init`"
        project = paths.project_settings(setup.place)
        self.local = setup.scope == "project" or (setup.scope == "all" and holds(project, MARKER))
        if self.local:
            self.hooks_file, self.again = project, "run `evlog init --scope project`"
            self.servers_key = ("projects", paths.project_key(setup.place), "mcpServers")

    def hook(self, event: str) -> wire.Object:
        if self.setup.resident and event in RESIDENT:
            fields = {name: f"${{{name}}}" for name in RESIDENT[event]}
            call = {"server": SERVER, "tool": commands.HOOK_TOOL, "input": fields}
            return {"type": "mcp_tool", **call, "timeout": commands.TIMEOUT}
        if sys.platform == "win32":  # A program with its arguments needs no shell.
            program, *words = commands.hook_arguments(self.home, guard=event == self.guard_event)
            return {
                "type": "command",
                "command": program,
                "args": words,
                "timeout": commands.TIMEOUT,
            }
        return super().hook(event)

    def servers_file(self) -> str:
        return paths.state_file()

    def server_entry(self) -> wire.Object:
        return {"type": "stdio", **super().server_entry()}

    def install(self, changes: Changes) -> list[str]:
        super().install(changes)
        allowed = changes.json(self.hooks_file).array("permissions", "allow")
        allowed += [rule for rule in ALLOWED if rule not in allowed]
        lines = [
            f"It has {'resident' if self.setup.resident else 'command'} hooks and the MCP server.",
            f"It may use evlog's tools {', '.join(commands.ALLOWED_TOOLS)}; forget still asks you.",
        ]
        if self.local:
            changes.private.append(self.hooks_file)
        if self.local and paths.in_bare_repository(self.setup.place):
            lines.append("These hooks run only in sessions that start at the top of this worktree.")
        return lines

    def uninstall(self, changes: Changes) -> None:
        """Remove the user's registration, this project's, or every one."""
        place = self.setup.place
        user, projects = self.setup.scope != "project", self.setup.scope != "user"
        settings = [paths.user_settings()] if user else []
        if projects:
            settings.append(paths.project_settings(place))
        here = (paths.project_key(place), place.submodule or place.main)
        for state in map(changes.json, paths.state_files()):
            known = state.value.get("projects")
            if not projects or not isinstance(known, dict):
                known = {}
            owners = [state.value] if user else []
            for root, project in known.items():
                if (user or root in here) and _has_server(project):
                    owners.append(project)
                    settings += map(paths.local_settings, [root, *_worktrees(root)])
            for owner in filter(_has_server, owners):
                del owner["mcpServers"][SERVER]
        for file in map(changes.json, settings):
            hook_lists.remove_all(file)
            allowed = wire.field(file.value, "permissions", "allow")
            if isinstance(allowed, list) and any(rule in ALLOWED for rule in allowed):
                allowed[:] = [rule for rule in allowed if rule not in ALLOWED]
                file.prune("permissions", "allow")

    def check(self) -> Iterator[tuple[str, Finding]]:
        yield from super().check()
        yield "client", _version()

    def registration(self) -> Finding:
        plugin = enabled_plugin(self.setup.place)
        if self._is_foreign():
            detail = f"the hooks in {self.hooks_file} are of another installation or store"
            return warning(detail, self.again)
        if not plugin or self.client.has_hooks(self.setup.place.root):
            return super().registration()
        if not _plugin_hook(plugin):
            remedy = f"run `claude plugin install {plugin}`"
            return fault(f"the plugin {plugin} is not installed", remedy)
        if switch := self.turned_off():
            return fault(switch, "remove that setting")
        return fine(f"the plugin {plugin}")

    def turned_off(self) -> str:
        for path, value in reversed(_settings(self.setup.place).items()):
            if "disableAllHooks" in value:
                is_off = value["disableAllHooks"] is True
                return f"`disableAllHooks` in {path} turns every hook off" if is_off else ""
        return ""

    def probe(self, prompt: str, cwd: str) -> Probe | None:
        payload, environment = self.prompt_payload(prompt, cwd), {"CLAUDE_PROJECT_DIR": cwd}
        if command := self.command():
            return None if self._is_foreign() else Probe(command, payload, environment)
        if found := _plugin_hook(enabled_plugin(self.setup.place)):
            return Probe(found[1], payload, environment | {"CLAUDE_PLUGIN_ROOT": found[0]})
        return None

    def _is_foreign(self) -> bool:
        """A project's settings may have come with a clone, so another command there is not run."""
        return self.local and not self.has_own_hook(self.events[0])


def enabled_plugin(place: Place) -> str:
    """Return the full name of evlog's plugin, if it is enabled here."""
    enabled: wire.Object = {}
    with suppress(EvlogError):
        for value in _settings(place).values():
            if isinstance(value.get("enabledPlugins"), dict):
                enabled |= value["enabledPlugins"]
    return next((name for name, on in enabled.items() if on and name.startswith("evlog@")), "")


def _settings(place: Place) -> dict[str, wire.Object]:
    """Return the settings by their files. A later file overrides an earlier one."""
    files = (paths.user_settings(), paths.shared_settings(place), paths.project_settings(place))
    return {path: JsonFile(path).value for path in files}


def _has_server(owner: wire.Object) -> bool:
    """Say whether the state file, or one project in it, lists evlog's server."""
    return commands.is_server(wire.field(owner, "mcpServers", SERVER))


def _worktrees(repository: str) -> list[str]:
    """Return the worktrees of a bare repository, each of which has settings of its own."""
    top = os.path.join(repository, "worktrees")
    links = {name: disk.read(os.path.join(top, name, "gitdir")) for name in disk.names(top)}
    return [
        os.path.dirname(os.path.normpath(os.path.join(top, name, os.fsdecode(link).strip())))
        for name, link in links.items()
        if link
    ]


def _plugin_hook(name: str) -> tuple[str, str] | None:
    """Return the folder of the installed plugin, and its command for a prompt."""
    listed = JsonFile(os.path.join(paths.folder(), "plugins", "installed_plugins.json")).value
    for each in wire.items(listed, "plugins", name):
        root = wire.text(each, "installPath")
        hooks = JsonFile(os.path.join(root, ".plugin", "hooks.json")).value
        for group in wire.items(hooks, "hooks", "UserPromptSubmit"):
            for hook in wire.items(group, "hooks"):
                return root, wire.text(hook, "command")
    return None


def _version() -> Finding:
    """Check that the client is as new as the one that evlog is tested with."""
    found = None
    with suppress(OSError, subprocess.TimeoutExpired):
        command = [shutil.which("claude") or "claude", "--version"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
        found = re.search(rb"(\d+)\.(\d+)\.(\d+)", done.stdout)
    if not found:
        remedy = "install Claude Code, unless an editor has it"
        return warning("no `claude` on PATH gives its version", remedy)
    shown, tested = found[0].decode(), ".".join(map(str, _TESTED))
    if tuple(map(int, found.groups())) < _TESTED:
        return warning(f"{shown} is older than {tested}, which was tested", "run `claude update`")
    return fine(f"Claude Code {shown}")
