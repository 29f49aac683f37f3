"""Whether Claude Code would reach evlog: the registration, and one real event through it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from typing import Any

from evlog.cli.app.workspace import Workspace
from evlog.cli.install import entries, registration
from evlog.cli.upkeep.finding import Finding, fault, fine, warning
from evlog.eventlog import clock, disk
from evlog.eventlog.home import Home
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import paths as client
from evlog.hooks.clients.json_file import JsonFile
from evlog.hooks.respond import is_off
from evlog.projections.search import rank

_TESTED_CLIENT = (2, 1, 358)
_INIT = "run `evlog init`"


class Hookup:
    """The client's settings as they apply in the working directory."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.command = ""  # The hook to try, once the registration has been read.
        self.environment: dict[str, str] = {}

    def registration(self) -> Finding:
        """Check that hooks and the server are registered, by ``init`` or as a plugin."""
        place = self.space.place
        user, local = client.user_settings(), client.project_settings(place)
        shared = os.path.join(place.root, ".claude", "settings.json")
        files = {path: JsonFile(path).value for path in (user, shared, local)}  # The last wins.
        hooks = {
            event: {
                path: found[0]
                for path in (local, user)
                if (found := registration.our_hooks(wire.field(files[path], "hooks", event)))
            }
            for event in entries.EVENTS
        }
        if any(hooks.values()):
            finding = self._by_init(hooks, user)
        elif plugin := _plugin(list(files.values())):
            finding = self._as_plugin(plugin)
        else:
            return fault(f"no hook is registered in {user} or {local}", _INIT)
        switches = [path for path, value in files.items() if "disableAllHooks" in value]
        if switches and files[switches[-1]]["disableAllHooks"] is True:
            return fault(f"{switches[-1]} turns every hook off", "remove `disableAllHooks` there")
        if finding.state == "ok" and is_off():
            return warning("EVLOG_OFF is set, so sessions started here keep nothing", "unset it")
        return finding

    def _by_init(self, hooks: dict[str, dict[str, Any]], user: str) -> Finding:
        home = self.space.home
        if missing := [event for event, found in hooks.items() if not found]:
            return fault(f"no hook is registered for {', '.join(missing)}", _INIT)
        path, hook = next(iter(hooks["SessionStart"].items()))  # Always a command.
        command, ours = str(hook.get("command")), entries.hook_command(home)
        again = _INIT if path == user else "run `evlog init --scope project`"
        if path != user and command != ours:  # It may have come with a clone, so it is not run.
            return warning(f"the hooks in {path} are of another installation or store", again)
        self.command = command
        state = JsonFile(client.state_file()).value
        owners = (state, wire.field(state, "projects", self.space.place.main))
        if not any(entries.is_our_server(wire.field(o, "mcpServers", "evlog")) for o in owners):
            return fault(f"the MCP server is missing from {client.state_file()}", again)
        if command != ours:
            return warning(f"the hooks in {path} are of another installation or store", again)
        return fine(f"{len(hooks)} hooks in {path}, and the MCP server")

    def _as_plugin(self, name: str) -> Finding:
        listed = JsonFile(os.path.join(client.folder(), "plugins", "installed_plugins.json")).value
        for each in wire.items(listed, "plugins", name):
            root = wire.text(each, "installPath")
            hooks = JsonFile(os.path.join(root, ".plugin", "hooks.json")).value
            for group in wire.items(hooks, "hooks", "UserPromptSubmit"):
                self.command = "".join(wire.text(h, "command") for h in wire.items(group, "hooks"))
                self.environment = {"CLAUDE_PLUGIN_ROOT": root}
                return fine(f"the plugin {name}")
        return fault(f"the plugin {name} is not installed", f"run `claude plugin install {name}`")

    def round_trip(self) -> Finding:
        """Send a prompt through the registered command into a scratch store, and recall it."""
        if not self.command:
            return warning("not tried", "mend the registration first")
        if (shell := shutil.which("sh")) is None:
            return warning("not tried, as there is no `sh` on PATH", "run this in Git Bash")
        word = f"probe{os.urandom(4).hex()}"
        with tempfile.TemporaryDirectory(prefix="evlog-", ignore_cleanup_errors=True) as folder:
            scratch = Workspace(home=Home(os.path.join(folder, "home")), cwd=folder, agent="")
            payload = {"hook_event_name": "UserPromptSubmit", "session_id": word, "cwd": folder}
            payload["prompt"] = f"Check that the word {word} can be recalled"
            kept = {k: v for k, v in os.environ.items() if not k.startswith("EVLOG_")}
            kept |= {"EVLOG_HOME": scratch.home.path, "CLAUDE_PROJECT_DIR": folder}
            start = time.monotonic()
            try:
                hook = subprocess.run(
                    [shell, "-c", self.command.replace(" 2>/dev/null", "")],
                    input=json.dumps(payload).encode(),
                    capture_output=True,
                    cwd=folder,
                    env=kept | self.environment,
                    timeout=entries.TIMEOUT * 4,
                )
            except subprocess.TimeoutExpired:
                return fault("the hook command does not end", _INIT)
            took = time.monotonic() - start
            project = scratch.project
            with scratch.graph() as db:
                hits = rank.search(db, rank.Query(word, project, clock.now()), None)
            said = (hook.stderr or disk.read(scratch.home.errors) or b"").decode(errors="replace")
        if not any(word in hit.memory.text for hit in hits):
            cause = said.strip().rpartition("\n")[2][:200] or "it gave no reason"
            return fault(f"the hook command stored nothing: {cause}", _INIT)
        if hook.returncode or (hook.stdout.strip() and not wire.objects(hook.stdout)):
            return fault("the hook command fails or prints stray text", _INIT)
        return fine(f"an event went through in {took * 1000:.0f} ms, and was recalled")


def _plugin(settings: list[dict[str, Any]]) -> str:
    enabled: dict[str, Any] = {}
    for value in settings:
        enabled |= found if isinstance(found := value.get("enabledPlugins"), dict) else {}
    return next((name for name, on in enabled.items() if on and name.startswith("evlog@")), "")


def client_version() -> Finding:
    """Check that the client is as new as the one that evlog is tested with."""
    version = registration.client_version()
    if not version:
        return warning(
            "no `claude` on PATH gives its version", "install Claude Code, unless an editor has it"
        )
    shown, tested = (".".join(map(str, numbers)) for numbers in (version, _TESTED_CLIENT))
    if version < _TESTED_CLIENT:
        return warning(f"{shown} is older than {tested}, which was tested", "run `claude update`")
    return fine(f"Claude Code {shown}")
