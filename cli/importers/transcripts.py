"""Claude Code's own history, which the client deletes after thirty days."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import Record
from evlog.hooks.clients.claude_code import paths as client
from evlog.hooks.clients.claude_code.history import Transcript
from evlog.projections.runtime.runner import Progress


def find(path: str = "") -> list[Path]:
    """Return the transcripts at a path, oldest first, so that a fork's copies come second."""
    root = Path(os.path.expanduser(path or os.path.join(client.folder(), "projects")))
    if path and not root.exists():
        raise EvlogError(f"{path} does not exist; give a transcript, or a folder that holds some")
    files = [f for f in root.rglob("*.jsonl") if f.is_file()] if root.is_dir() else [root]
    return sorted(filter(Path.exists, files), key=lambda file: (file.stat().st_mtime, file))


def records(
    space: Workspace, files: list[Path], project: str, progress: Progress
) -> Iterator[Record]:
    """Yield the files' records, in ``project`` if one is given. What is skipped is said."""
    done, total = 0, sum(file.stat().st_size for file in files)
    understood = 0
    for file in files:
        transcript = Transcript(space.recorder, str(file))
        try:
            for record in transcript.records():
                yield replace(record, project=project) if project else record
            done += file.stat().st_size
        except (FileNotFoundError, PermissionError) as error:
            console.say(f"evlog: skipped {file}: {error.strerror}")
        if transcript.unreadable:
            lines = console.count(transcript.unreadable, "line")
            console.say(f"evlog: {file}: skipped {lines} that could not be read as JSON")
        understood += transcript.understood
        progress(done, total)
    if len(files) == 1 and transcript.unreadable and not understood:
        raise EvlogError(f"{files[0]} is not a Claude Code transcript; see `evlog import --help`")
