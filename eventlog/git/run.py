"""Starts git so that it works on the repository that is named, and on no other."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

# Inside one of git's own hooks these are set, and would point a command at that repository.
_LOCATIONS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE", "SHALLOW_FILE"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH"),
    )
)
# A question starts no file monitor, takes no lock from the user's git, and fetches nothing.
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "--no-optional-locks")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1"}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


def ask(
    folder: str, *arguments: str, seconds: float = 2.0, given: str = "", program: str = "git"
) -> str | None:
    """Return what git prints in a folder, or None if it fails, is slow or is missing."""
    status, output = call(folder, *arguments, seconds=seconds, given=given, program=program)
    return output if status == 0 else None


def call(
    folder: str, *arguments: str, seconds: float = 2.0, given: str = "", program: str = "git"
) -> tuple[int | None, str]:
    """Return the exit status and the output. The status is None if git is slow or missing.

    ``given`` is its input. Another ``program``, such as jj, gets none of git's options.
    """
    from subprocess import TimeoutExpired

    command = [program, *(_OPTIONS if program == "git" else ()), *arguments]
    try:
        with started(command, folder=folder, variables=_OFFLINE) as process:
            output, _ = process.communicate(given.encode(errors="replace"), seconds)
    except (OSError, ValueError, TimeoutExpired):
        return None, ""
    return process.returncode, output.decode(errors="replace")


@contextmanager
def started(
    command: Sequence[str],
    *,
    folder: str | None = None,
    variables: dict[str, str] | None = None,
    errors: IO[bytes] | None = None,
    attended: bool = False,
) -> Iterator["Popen[bytes]"]:
    """Give the running command, with pipes for its input and output. It ends with the block.

    Unless ``attended``, it can ask the user for nothing, and all that it started ends with it.
    """
    import signal
    import subprocess  # Most hooks find their answers in the cache.

    own = {name: value for name, value in os.environ.items() if name not in _LOCATIONS}
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=own | (variables or {}) | ({} if attended else _NO_PROMPTS),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=errors or subprocess.DEVNULL,
        start_new_session=not attended,  # Without a terminal, ssh cannot ask either.
        creationflags=0 if attended else getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            if sys.platform == "win32" or attended:
                process.terminate()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        with suppress(OSError), process:
            pass  # Leaving the block closes its pipes and waits.
