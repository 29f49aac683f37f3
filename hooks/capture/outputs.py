"""What is kept of a shell command: its words, whether it failed, and the lines that tell why."""

import re
from collections.abc import Callable

from evlog.eventlog.events import ToolUsed

_READ = 60_000  # Characters from each end of an output.
_WIDTH = 220
_HINTS = ("FAIL", "ail", "rror", "ERROR", "panic", "not ok", "issue")
# A run that exited 0, because it was piped, failed only if its output says so plainly.
_FAILED = (
    r"(?m)^(?:FAILED\b|FAIL\b|\s*--- FAIL|ERROR[ :]|not ok \d|panic: |Traceback \(most"
    r"|error(?:\[\w+\])?: |npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|\S+[:(]\d+\S{0,9} error\b"
    r"|(?:[\w.]+\.)?\w+Error: |\[[\w:]+\] ERROR|test result: FAILED)"
    r"|^[^\n]{0,40}?\b[1-9]\d{0,5} (?:failed|failing|failures?|errors?)\b(?!.{0,30}\b0 remaining)"
)
# From the most telling to the least.
_TELLING = (
    r"^(?:FAILED|ERROR|FAIL:|\s*--- FAIL|not ok|\s*[●✕✗×] |\s*FAIL +\S+ >|rspec |test .*FAILED$)",
    r"^(?:E  |panic|fatal|\s*\w+_test\.go:\d+: )|(?:Error|Exception)\b:|\berror(?:\[\w+\]| \w+)?:",
    r"^\S+\.\w+[:(]\d+[:,]\d+|(?i:not found|denied|refused|no such|cannot|could not|unable to)",
    r"(?i)error|fail|exception|conflict|timed out",
)
_COMMITTED = r"(?m)^\[[^\]\n]{1,200} [0-9a-f]{7,40}\] .*"
_NOT_COMMITTED = r"(?m)^(?:nothing (?:added )?to commit|no changes added|fatal:|error:|Abort).*"


def without_documents(command: str) -> str:
    """Drop the bodies of here-documents, which are file contents, but for a commit's message."""
    if "<<" not in command:
        return command
    kept, end, skipping = [], "", False
    for line in command.split("\n"):
        if end and line.strip() == end:
            end, skipping = "", False
        if not skipping:
            kept.append(line)
        if not end and (opened := re.search(r"(?<!<)<<-?[ \t]{0,4}['\"\\]?([A-Za-z_]\w*)", line)):
            end, skipping = opened[1], not re.search(r"\bgit\b.{0,200}\bcommit\b", line[:2000])
    return "\n".join(kept)


def judge(
    command: str, output: str, failed: bool, redact: Callable[[str], str]
) -> tuple[bool, str]:
    """Return whether the command failed, and the lines of its output that are worth keeping."""
    commits = "commit" in command and "git" in command
    if not (failed or commits or any(hint in output for hint in _HINTS)):
        return False, ""
    from evlog.projections.memory.rules import commands

    kind = commands.kind_of(command)
    if not (failed or commits or kind in ("test", "check") or (kind != "look" and "|" in command)):
        return False, ""
    output = redact(output)  # Before lines are picked, since a secret can span several.
    if len(output) > 2 * _READ:
        output = f"{output[:_READ]}\n{output[-_READ:]}"
    if "\x1b" in output:
        output = re.sub(r"\x1b\[[0-9;?]{0,40}[A-Za-z]", "", output)
    lines = [line.rstrip()[:_WIDTH] for line in output.splitlines() if line.strip()]
    output = "\n".join(lines)
    made = re.findall(_COMMITTED, output)[:3] if commits else []
    if kind in ("test", "check"):
        failed = failed or bool(re.search(_FAILED, output))
    elif kind == "other" and "|" in command:  # It may only be showing a log, so ask for more.
        failed = failed or bool(re.search(r"(?m)^(?:Traceback \(most|panic: |fatal: )", output))
    if failed:
        return True, "\n".join(made + _telling(lines, last_resort=kind != "look"))
    return False, "\n".join(made or (re.findall(_NOT_COMMITTED, output)[:1] if commits else []))


def is_quiet_commit(command: str, kept: str) -> bool:
    """Say whether a command may have made a commit, although its output tells of none."""
    if "commit" not in command or not re.search(r"\bgit (?:-c \S+ )*commit\b", command):
        return False
    return not (re.search(_COMMITTED, kept) or "to commit" in kept or "--dry-run" in command)


def _telling(lines: list[str], *, last_resort: bool) -> list[str]:
    lines = list(dict.fromkeys(line for line in lines if not line.startswith("Exit code ")))
    chosen: set[int] = set()
    room = ToolUsed.LIMITS["output"] - 150
    for pattern in _TELLING:
        if len(chosen) >= 2 and pattern in _TELLING[2:]:
            break
        matches = re.compile(pattern).search
        for index in [i for i, line in enumerate(lines) if i not in chosen and matches(line)][:3]:
            if len(lines[index]) < room:
                room -= len(lines[index]) + 1
                chosen.add(index)
    return [lines[index] for index in sorted(chosen)] or (lines[-1:] if last_resort else [])
