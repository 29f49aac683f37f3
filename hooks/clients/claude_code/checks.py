"""Whether Claude Code would reach evlog from a folder, for `doctor`."""

import os
import re
import shutil
import subprocess

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.hooks.clients import hook_groups, wire
from evlog.hooks.clients.claude_code import install, paths
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.clients.interface import Probe
from evlog.hooks.clients.json_file import JsonFile

_Command = str | tuple[str, ...]
_TESTED = (2, 1, 358)
_INIT = "run `evlog init`"


def registration(home: Home, place: Place) -> Finding:
    """Check that the hooks and the server are registered, by ``init`` or as a plugin."""
    settings = _settings(place)
    registered = {event: _hook(place, settings, event) for event in install.EVENTS}
    missing = [event for event, (path, _) in registered.items() if not path]
    if len(missing) < len(registered):
        if missing:
            return fault(f"no hook is registered for {', '.join(missing)}", _INIT)
        finding = _by_init(home, place, *registered["SessionStart"])
    elif plugin := enabled_plugin(place):
        if not _plugin_hook(plugin):
            remedy = f"run `claude plugin install {plugin}`"
            return fault(f"the plugin {plugin} is not installed", remedy)
        finding = fine(f"the plugin {plugin}")
    else:
        files = f"{paths.user_settings()} or {paths.project_settings(place)}"
        return fault(f"no hook is registered in {files}", _INIT)
    switches = [path for path, value in settings.items() if "disableAllHooks" in value]
    if switches and settings[switches[-1]]["disableAllHooks"] is True:
        return fault(f"{switches[-1]} turns every hook off", "remove `disableAllHooks` there")
    return finding


def _by_init(home: Home, place: Place, path: str, command: _Command) -> Finding:
    for_user = path == paths.user_settings()
    again = _INIT if for_user else "run `evlog init --scope project`"
    foreign = warning(f"the hooks in {path} are of another installation or store", again)
    ours = command == _own_command(home)
    if not ours and not for_user:
        return foreign
    state = JsonFile(paths.state_file()).value
    owners = (state, wire.field(state, "projects", paths.project_key(place)))
    if not any(map(install.has_server, owners)):
        return fault(f"the MCP server is missing from {paths.state_file()}", again)
    return fine(f"{len(install.EVENTS)} hooks in {path}, and the MCP server") if ours else foreign


def probe(home: Home, place: Place, prompt: str, cwd: str) -> Probe | None:
    """Return how to send a prompt through the registered command."""
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "doctor", "cwd": cwd}
    payload["prompt"] = prompt
    environment = {"CLAUDE_PROJECT_DIR": cwd}
    path, command = _hook(place, _settings(place), "SessionStart")  # This one is never resident.
    if path:
        # A project's settings may have come with a clone, so another command there is not run.
        trusted = path == paths.user_settings() or command == _own_command(home)
        return Probe(command, payload, environment) if trusted else None
    if found := _plugin_hook(enabled_plugin(place)):
        return Probe(found[1], payload, environment | {"CLAUDE_PLUGIN_ROOT": found[0]})
    return None


def enabled_plugin(place: Place) -> str:
    """Return the full name of evlog's plugin, if it is enabled here."""
    enabled: wire.Object = {}
    try:
        settings = _settings(place)
    except EvlogError:
        return ""
    for value in settings.values():
        if isinstance(value.get("enabledPlugins"), dict):
            enabled |= value["enabledPlugins"]
    return next((name for name, on in enabled.items() if on and name.startswith("evlog@")), "")


def version() -> Finding:
    """Check that the client is as new as the one that evlog is tested with."""
    found = _version()
    if not found:
        return warning(
            "no `claude` on PATH gives its version", "install Claude Code, unless an editor has it"
        )
    shown, tested = (".".join(map(str, numbers)) for numbers in (found, _TESTED))
    if found < _TESTED:
        return warning(f"{shown} is older than {tested}, which was tested", "run `claude update`")
    return fine(f"Claude Code {shown}")


def _settings(place: Place) -> dict[str, wire.Object]:
    """Return the settings by their files. A later file overrides an earlier one."""
    files = (paths.user_settings(), paths.shared_settings(place), paths.project_settings(place))
    return {path: JsonFile(path).value for path in files}


def _hook(place: Place, settings: dict[str, wire.Object], event: str) -> tuple[str, _Command]:
    """Return the file that has evlog's hook for an event, and the hook's command."""
    for path in (paths.project_settings(place), paths.user_settings()):
        for hook in hook_groups.ours(settings[path], event):
            return path, _command(hook)
    return "", ""


def _command(hook: wire.Object) -> _Command:
    program, arguments = wire.text(hook, "command"), hook.get("args")
    return (program, *map(str, arguments)) if isinstance(arguments, list) else program


def _own_command(home: Home) -> _Command:
    return _command(install.hook(home, "SessionStart", resident=False))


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


def _version() -> tuple[int, ...]:
    path = shutil.which("claude")
    if path is None:
        return ()
    try:
        answer = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return ()
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", answer.stdout)
    return tuple(map(int, found.groups())) if found else ()
