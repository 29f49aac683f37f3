"""Hooks in the form that several clients share: ``{"hooks": {EVENT: [{"hooks": [HOOK]}]}}``."""

from typing import Any

from evlog.hooks.clients import commands, wire
from evlog.hooks.clients.json_file import JsonFile


def is_ours(hook: Any) -> bool:
    """Say whether a hook was written by `init`, of this or any other installation."""
    if not isinstance(hook, dict):
        return False
    resident = (hook.get("server"), hook.get("tool")) == (commands.SERVER, commands.HOOK_TOOL)
    return resident or commands.is_hook_line([hook.get("command"), hook.get("args")])


def ours(settings: Any, event: str) -> list[wire.Object]:
    """Return evlog's hooks for one event."""
    groups = wire.items(settings, "hooks", event)
    return [hook for group in groups for hook in wire.items(group, "hooks") if is_ours(hook)]


def put(file: JsonFile, event: str, hook: wire.Object) -> None:
    """Make this evlog's only hook for an event. An earlier one is replaced where it stands."""
    groups = file.array("hooks", event)
    if len(ours(file.value, event)) > 1:
        _remove(groups)
    for group in groups:
        if any(map(is_ours, wire.items(group, "hooks"))):
            group["hooks"] = [hook if is_ours(each) else each for each in group["hooks"]]
            if len(group["hooks"]) == 1 and group.get("matcher") == "":
                del group["matcher"]  # It means the same as none, but some clients refuse it.
            return
    groups.append({"hooks": [hook]})


def remove_all(file: JsonFile) -> None:
    """Remove evlog's hooks for every event, and whatever held nothing else."""
    hooks = file.value.get("hooks")
    if not isinstance(hooks, dict):
        return
    for event in list(hooks):
        if ours(file.value, event):
            _remove(file.array("hooks", event))
            file.prune("hooks", event)


def _remove(groups: list[Any]) -> None:
    for group in list(groups):
        if any(map(is_ours, wire.items(group, "hooks"))):
            group["hooks"] = [hook for hook in group["hooks"] if not is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
