"""Adding evlog's hooks and server to a client's files, removing them, and checking them.

The entries go into the user's own files. A project's files are shared with its team, and the
entries hold this machine's paths. Nothing here marks a hook, a server or a folder as trusted.
"""

import os
import sys
from collections.abc import Iterator

from msgspec import Struct

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.clients import commands, hook_lists, wire
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.clients.interface import Client
from evlog.hooks.clients.json_file import JsonFile

Command = str | tuple[str, ...]  # A line for `sh`, or a program and its arguments.


class Setup(Struct, frozen=True):
    """What `init`, `uninstall` or `doctor` was asked for."""

    home: Home
    place: Place  # The project in which the command runs.
    scope: str = "user"  # user, project, or for `uninstall` also all.
    resident: bool = False  # Send frequent events to the MCP server, if the client can.


class Probe(Struct, frozen=True):
    """How `doctor` sends a prompt through the hook that is registered."""

    command: Command
    payload: wire.Object
    environment: dict[str, str] = {}


def of(client: Client, setup: Setup) -> "Registration":
    """Return a built-in client's entries."""
    if not client.package:
        raise EvlogError(
            f"evlog does not know the settings of {client.title or client.name}",
            f"have its hooks run `evlog-hook --client={client.name}`",
        )
    entries: Registration = client.module("install").Entries(client, setup)
    return entries


class Registration:
    """By default the hooks are in groups in one JSON file, and the server is in another."""

    events: tuple[str, ...] = ()
    later_events: tuple[str, ...] = ()  # A session is remembered without these.
    prompt_event = "UserPromptSubmit"
    guard_event = "PreToolUse"  # Its hook can refuse a call.
    guarded_tools = ""  # A matcher for the tools that run commands or write files.
    grouped = True
    windows_line = staticmethod(commands.plain_line)
    servers_name = ""  # The file of its MCP servers, in the client's own folder.
    servers_key: tuple[str, ...] = ("mcpServers",)
    next_steps: tuple[str, ...] = ()  # What `init` tells the user to do.

    def __init__(self, client: Client, setup: Setup) -> None:
        self.client, self.setup, self.home = client, setup, setup.home
        self.hooks_file = client.hooks_file()
        self.again = f"run `evlog init --client {client.name}`"
        self.all_events = (*self.events, *self.later_events, self.guard_event)

    def install(self, changes: Changes) -> list[str]:
        """Add the entries, or bring them up to date where they stand. Return lines for the user."""
        if self.setup.scope == "project" and self.hooks_file == self.client.hooks_file():
            raise EvlogError(
                f"{self.client.title} is set up for all of your projects at once; leave out "
                "--scope, and keep a project out with the `exclude` setting"
            )
        server = self.server()
        if server is not None and not commands.is_server(server):
            raise EvlogError(
                f"{self.servers_file()} has another MCP server called evlog",
                "rename that one first",
            )
        self.put_hooks(changes, self.all_events)
        self.put_server(changes)
        return list(self.next_steps)

    def uninstall(self, changes: Changes) -> None:
        """Remove the entries, and any file that held nothing else."""
        if self.setup.scope == "project":
            return
        if commands.is_server(self.server()):
            self.remove_server(changes)
        self.remove_hooks(changes)

    def check(self) -> Iterator[tuple[str, Finding]]:
        """Yield the name and the finding of each check, beginning with ``registration``."""
        yield "registration", self.registration()
        if trust := self.trust():
            yield "trust", trust

    def registration(self) -> Finding:
        """Check that the hooks and the server are there, turned on and up to date."""
        missing = [event for event in self.all_events if not self.registered(event)]
        lacking = f"{self.hooks_file} has no hook for {', '.join(missing)}"
        if set(missing) & set(self.events):
            return fault(lacking, self.again)
        if not commands.is_server(self.server()):
            return fault(f"the MCP server is missing from {self.servers_file()}", self.again)
        if switch := self.turned_off():
            return fault(switch, "remove that setting")
        if not self.is_current():
            detail = f"the hooks in {self.hooks_file} are of another version, installation or store"
            return warning(detail, self.again)
        if missing:
            return warning(lacking, self.again)
        return fine(f"hooks in {self.hooks_file}, and the MCP server")

    def probe(self, prompt: str, cwd: str) -> Probe | None:
        """Return how to submit a prompt in ``cwd`` through the registered command."""
        command = self.command()
        return Probe(command, self.prompt_payload(prompt, cwd)) if command else None

    def prompt_payload(self, prompt: str, cwd: str) -> wire.Object:
        """Return the least that the client sends with a prompt."""
        payload = {"hook_event_name": self.prompt_event, "session_id": "doctor", "cwd": cwd}
        return payload | {"prompt": prompt}

    # The hooks.

    def hook(self, event: str) -> wire.Object:
        """Return the hook for one event."""
        return {"type": "command", "command": self.line(event), "timeout": commands.TIMEOUT}

    def line(self, event: str) -> str:
        """Return the line for the shell in which the client runs hooks."""
        write = self.windows_line if sys.platform == "win32" else commands.hook_line
        return write(self.home, self.client.name, event == self.guard_event)

    def put_hooks(self, changes: Changes, events: tuple[str, ...]) -> None:
        """Register a hook for each of these events."""
        file = changes.json(self.hooks_file)
        if not self.grouped:
            file.value.setdefault("version", 1)
        for event in events:
            entry = {"matcher": self.guarded_tools} if event == self.guard_event else {}
            hook = {"hooks": [self.hook(event)]} if self.grouped else self.hook(event)
            hook_lists.put(file, event, entry | hook)

    def remove_hooks(self, changes: Changes) -> None:
        """Remove every hook of evlog's."""
        file = changes.json(self.hooks_file)
        hook_lists.remove_all(file)
        if file.changed and list(file.value) == ["version"] and not changes.had(file, "version"):
            file.value.clear()
        changes.restore(self.hooks_file)

    def registered(self, event: str) -> wire.Object:
        """Return evlog's hook for an event, or nothing."""
        return next(iter(hook_lists.ours(JsonFile(self.hooks_file).value, event)), {})

    def command(self) -> Command:
        """Return the command that the first event's hook runs, which is never a resident one."""
        hook = self.registered(self.events[0])
        line = (
            wire.text(hook, "command") or wire.text(hook, "powershell") or wire.text(hook, "bash")
        )
        if isinstance(hook.get("args"), list):
            return (line, *map(str, hook["args"]))
        if line and sys.platform == "win32":
            return ("powershell", "-NoProfile", "-Command", line)
        return line

    def is_current(self) -> bool:
        """Say whether the hooks are the ones that ``install`` would write.

        A resident hook names no installation, so it is never out of date.
        """
        hooks = {event: self.registered(event) for event in self.all_events}
        events = (event for event, hook in hooks.items() if hook and hook.get("type") != "mcp_tool")
        return all(map(self.has_own_hook, events))

    def has_own_hook(self, event: str) -> bool:
        """Say whether an event's hook is that of this installation and store."""
        hook, wanted = self.registered(event), self.hook(event)
        return all(hook.get(key) == wanted[key] for key in wanted if "timeout" not in key)

    def turned_off(self) -> str:
        """Say which setting in which file keeps the hooks from running, if any does."""
        return ""

    def obstacle(self) -> str:
        """Say why the client would not run the registered hooks here, and what to do."""
        if switch := self.turned_off():
            return switch
        trust = self.trust()
        return f"{trust.detail}; {trust.remedy}" if trust and trust.remedy else ""

    def trust(self) -> Finding | None:
        """Check that the user has trusted the hooks, if the client asks for that."""
        return None

    # The server.

    def servers_file(self) -> str:
        """Return the file that lists the user's MCP servers."""
        return os.path.join(self.client.own_folder(), self.servers_name)

    def server_entry(self) -> wire.Object:
        """Return the server's entry."""
        program, *arguments = commands.server_arguments(self.home)
        return {"command": program, "args": arguments}

    def server(self) -> object:
        """Return the entry of the server called evlog, or None."""
        return wire.field(JsonFile(self.servers_file()).value, *self.servers_key, commands.SERVER)

    def put_server(self, changes: Changes) -> None:
        """Register the server. Fields that the user has added to its entry stay."""
        entry = changes.json(self.servers_file()).table(*self.servers_key, commands.SERVER)
        entry.update(self.server_entry())

    def remove_server(self, changes: Changes) -> None:
        """Remove the server's entry."""
        file = changes.json(self.servers_file())
        del file.table(*self.servers_key)[commands.SERVER]
        file.prune(*self.servers_key)
        changes.restore(file.path)
