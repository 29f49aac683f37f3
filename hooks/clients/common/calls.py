"""Tool calls as happenings. Of a file only the path is kept, never the contents."""

import os
from collections.abc import Sequence

from evlog.eventlog import events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun

Call = ShellRun | events.ToolUsed

_PATCH_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ")
_PATCH_MOVE = "*** Move to: "


def on_files(kind: str, paths: Sequence[str], cwd: str, failed: bool = False) -> list[Call]:
    """Return a ``read`` or an ``edit`` of each path, or one ``other`` call if there is none."""
    found: list[Call] = [
        events.ToolUsed(kind=kind, path=os.path.normpath(os.path.join(cwd, path)), failed=failed)
        for path in paths
        if path
    ]
    return found or other(failed)


def other(failed: bool = False) -> list[Call]:
    """Return a call that neither runs a command nor touches a file."""
    return [events.ToolUsed(kind="other", failed=failed)]


def patched_files(patch: str) -> list[str]:
    """Return the files that a `*** Begin Patch` text changes. A moved file has its new name."""
    paths: list[str] = []
    for line in patch.split("\n"):
        if line.startswith(_PATCH_HEADS):
            paths.append(line.partition(": ")[2].strip())
        elif line.startswith(_PATCH_MOVE) and paths:
            paths[-1] = line.removeprefix(_PATCH_MOVE).strip()
    return list(dict.fromkeys(paths))


def happenings(calls: list[Call], where: Where, tool: str, call_id: str) -> list[Happening]:
    """Return the happenings of one tool call. The second and later get a number after its id."""
    return [
        Happening(call, where, tool, f"{call_id} {index}" if call_id and index else call_id)
        for index, call in enumerate(calls)
    ]


def subject(calls: list[Call]) -> str:
    """Return what a tool call did, in words that are the same in a hook and in the history."""
    first = calls[0]
    if isinstance(first, ShellRun):
        # Not the whole command: it may hold a secret, and an id could confirm a guess at that.
        words = first.command.split() or [""]
        return f"shell {words[0].partition('=')[0][:20]} {sum(map(len, words))}"
    return f"{first.kind} {os.path.basename(first.path)}"
