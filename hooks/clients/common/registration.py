"""Adding evlog's hooks and server to a client's files, removing them, and checking them.

The entries go into the user's own files. A project's files are shared with its team, and the
entries hold this machine's paths. Nothing here marks a hook, a server or a folder as trusted.
"""

from collections.abc import Iterator

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.clients import commands, hook_groups, wire
from evlog.hooks.clients.changes import Changes
from evlog.hooks.clients.common.adapter import Adapter
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.clients.interface import Probe, Setup
from evlog.hooks.clients.json_file import JsonFile

Command = str | tuple[str, ...]  # A line for the shell, or a program and its arguments.


class Registration:
    """By default the hooks are in groups in one JSON file, and the server is in another."""

    events: tuple[str, ...] = ()
    prompt_event = ""
    servers_key = "mcpServers"
    next_steps: tuple[str, ...] = ()  # What `init` tells the user to do.

    def __init__(self, client: Adapter) -> None:
        self.client = client
        self.hooks_file = client.hooks_file()
        self.again = f"run `evlog init --client {client.name}`"

    def install(self, setup: Setup, changes: Changes) -> list[str]:
        """Add the entries, or bring them up to date where they stand."""
        if setup.scope != "user":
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
        self.put_hooks(setup.home, changes)
        self.put_server(setup.home, changes)
        return list(self.next_steps)

    def uninstall(self, setup: Setup, changes: Changes) -> None:
        """Remove the entries, and any file that held nothing else."""
        if setup.scope == "project":
            return
        if commands.is_server(self.server()):
            self.remove_server(changes)
        self.remove_hooks(changes)

    def check(self, home: Home, place: Place) -> Iterator[tuple[str, Finding]]:
        """Yield what ``doctor`` says of the entries."""
        yield "registration", self._registration(home)

    def probe(self, prompt: str, cwd: str) -> Probe | None:
        """Return how to send a prompt through the registered command."""
        command = self.command(self.prompt_event)
        payload = {"hook_event_name": self.prompt_event, "session_id": "doctor", "cwd": cwd}
        return Probe(command, payload | {"prompt": prompt}) if command else None

    def _registration(self, home: Home) -> Finding:
        registered = {event: self.command(event) for event in self.events}
        missing = [event for event, command in registered.items() if not command]
        if missing:
            return fault(f"{self.hooks_file} has no hook for {', '.join(missing)}", self.again)
        if not commands.is_server(self.server()):
            return fault(f"the MCP server is missing from {self.servers_file()}", self.again)
        if switch := self.turned_off():
            return fault(f"{switch} turns evlog's hooks off", "remove that setting")
        if not self.is_current(home):
            detail = f"the hooks in {self.hooks_file} are of another version, installation or store"
            return warning(detail, self.again)
        return fine(f"hooks in {self.hooks_file}, and the MCP server")

    # The hooks.

    def hook(self, line: str, event: str) -> wire.Object:
        """Return the entry for one event."""
        raise NotImplementedError

    def put_hooks(self, home: Home, changes: Changes) -> None:
        """Register a hook for each event."""
        line = commands.hook_line(home, self.client.name)
        for event in self.events:
            hook_groups.put(changes.json(self.hooks_file), event, self.hook(line, event))

    def remove_hooks(self, changes: Changes) -> None:
        """Remove every hook of evlog's."""
        hook_groups.remove_all(changes.json(self.hooks_file))
        changes.restore(self.hooks_file)

    def command(self, event: str) -> Command:
        """Return the command of evlog's hook for an event, or nothing."""
        hooks = hook_groups.ours(JsonFile(self.hooks_file).value, event)
        return wire.text(hooks[0], "command") if hooks else ""

    def is_current(self, home: Home) -> bool:
        """Say whether the hooks are the ones that ``install`` would write."""
        line = commands.hook_line(home, self.client.name)
        return all(self.command(event) == line for event in self.events)

    def turned_off(self) -> str:
        """Name the setting and the file that keep the hooks from running, if there is one."""
        return ""

    # The server.

    def servers_file(self) -> str:
        """Return the file that lists the user's MCP servers."""
        raise NotImplementedError

    def server_entry(self, arguments: list[str]) -> wire.Object:
        """Return the entry for a program and its arguments."""
        return {"command": arguments[0], "args": arguments[1:]}

    def server(self) -> object:
        """Return the entry of the server called evlog, or None."""
        return wire.field(JsonFile(self.servers_file()).value, self.servers_key, commands.SERVER)

    def put_server(self, home: Home, changes: Changes) -> None:
        """Register the server. Fields that the user has added to its entry stay."""
        entry = changes.json(self.servers_file()).table(self.servers_key, commands.SERVER)
        entry.update(self.server_entry(commands.server_arguments(home)))

    def remove_server(self, changes: Changes) -> None:
        """Remove the server's entry."""
        file = changes.json(self.servers_file())
        del file.table(self.servers_key)[commands.SERVER]
        file.prune(self.servers_key)
        changes.restore(file.path)
