"""The commit that a quiet command has just made, which only git's own log can tell."""

import os
import re

from evlog.eventlog.project import git_folder

_ENTRY = rb"(?m)^\w+ (\w{40,64}) [^\t\n]*> (\d+) [+-]\d{4}\tcommit(?: \([\w-]+\))?: (.*)"
_ANOTHER = r"\bcd |\bgit -C |\s-[aqsnv]*m\s*['\"]?\w"  # Another folder, or another message.
_NAMED_SECONDS, _UNNAMED_SECONDS = 900, 20


def just_committed(root: str, command: str, failed: bool, now: float) -> tuple[str, str] | None:
    """Return the hash and subject of the newest commit, if it is plainly this command's."""
    try:
        with open(os.path.join(git_folder(root), "logs", "HEAD"), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
            entries = re.findall(_ENTRY, file.read())
    except OSError:
        return None
    if not entries:
        return None
    name, time, line = entries[-1]
    subject, age = line.decode(errors="replace").strip(), now - int(time)
    if len(subject) > 3 and subject[:40] in command:
        ours = age < _NAMED_SECONDS
    else:  # The message came from a file or a variable, and the command stayed in this repository.
        ours = age < _UNNAMED_SECONDS and not failed and not re.search(_ANOTHER, command)
    return (name[:7].decode(), subject) if subject and ours else None
