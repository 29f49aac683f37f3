"""What a failed command ran into, and a name for that which holds from one day to the next.

A failure is known by its test or its rule, and by the wording of its error. Only a fault of the
environment, such as a missing module or a refused connection, is the same wherever it shows.
"""

import posixpath
import re
from functools import lru_cache

from msgspec import Struct

from evlog.eventlog.events.tools import Fault, ToolUsed
from evlog.eventlog.record import make_id
from evlog.projections.shell import commands

_ENVIRONMENT = (
    r"(?i)No module named|ImportError|Cannot find (?:module|package)|cannot load such file"
    r"|command not found|: not found$|is not recognized as|ECONNREFUSED|connection refused"
    r"|EADDRINUSE|address already in use|no such table|relation \S+ does not exist"
    r"|OperationalError|cannot open shared object|ClassNotFoundException|NoClassDefFoundError"
    r"|Cannot connect to the Docker|missing go\.sum entry|no required module provides"
    r"|PendingMigrationError|externally-managed-environment|permission denied|EACCES"
)
# It passes by itself, so whatever was done before the next try did not mend it.
_TRANSIENT = (
    r"(?i)could not resolve (?:host|proxy)|no such host|name resolution|getaddrinfo|\bENOTFOUND"
    r"|EAI_AGAIN|ETIMEDOUT|ECONNRESET|E(?:NET|HOST)UNREACH|(?:network|host) is (?:unreachable|down)"
    r"|no route to host|connection (?:was )?(?:reset|closed|aborted|timed out)|socket hang up"
    r"|(?:i/o|handshake|gateway|connect(?:ion)?|read|network|operation) time(?:d )?-?out"
    r"|error connecting to|(?:failed|unable) to connect to (?!localhost|127\.)\S+\.\w"
    r"|remote end hung up|could not read from remote|early EOF|network (?:error|request)"
    r"|temporar(?:y|ily) (?:failure|unavailable)|service unavailable|bad gateway|too many requests"
    r"|rate limit|(?:HTTP|status|error)\D{0,12}\b(?:429|50[234])\b"
)
_RAISED = r"(?:[\w$]+(?:\.|::))*(\w+(?:Error|Exception))\b|(panic): "
_ABOUT_A_NAME = ("KeyError", "AttributeError", "NameError", "TypeError")
# Every failed test of a runner reads like this, so without the test's name it tells nothing.
_ANY_ASSERTION = r"(?i)\bassertion|\bexpected .* to \w"
# The command was not typed for the folder that it ran in, or a program that only looks complained.
_MISTYPED = (
    r"(?i)(?:^|: ?)(?:cd|ls|cat|grep|rg|head|tail|sed|find|wc|jq):|no matches found"
    r"|(?:lstat|stat|chdir) .*(?:no such file|directory not found)|can't open file"
    r"|file or directory not found|no Go files in|(?:go\.mod file|main module) not found"
    r"|does not contain main module|could not find `Cargo\.toml`|ENOENT.*package\.json"
    r"|no makefile found|No rule to make target|Missing script|no POM in this directory"
    r"|not a git repository|^(?:\(eval\)|\w*sh)\b.*(?:no such file|parse error|syntax error)"
)


class Failure(Struct, frozen=True):
    """A run that failed."""

    call: commands.Call  # The program in the command line that failed.
    faults: tuple[Fault, ...]  # At least one. The failure is known by the first.
    signature: str
    skipped: int = 0  # The tests that the run left out.

    @property
    def tests(self) -> tuple[str, ...]:
        """The tests that failed."""
        return tuple(fault.test for fault in self.faults if fault.test)

    @property
    def is_test(self) -> bool:
        """Whether a test failed: one that a runner names, or an assertion in a test script."""
        return bool(self.tests) or (self.call.kind == "test" and "ssert" in self.faults[0].error)

    @property
    def in_environment(self) -> bool:
        """Whether something that the code needs is missing, and the code itself may be right."""
        return _says(_ENVIRONMENT, self.faults[0].error)

    @property
    def in_network(self) -> bool:
        """Whether a test met a fault of the network, which may have passed by itself."""
        return _says(_TRANSIENT, self.faults[0].error)


def failure_of(run: ToolUsed) -> Failure | None:
    """Return what a run failed with, or None if its output names nothing to know it by."""
    if not run.failed or run.unfinished or not run.command:
        return None
    faults = run.faults or _read(run.output)
    if not faults:
        return None
    first = faults[0]
    call = _failed_call(commands.calls(run.command), first)
    if call is None:
        return None
    if not _is_named(first) and any(_says(each, first.error) for each in (_MISTYPED, _TRANSIENT)):
        return None
    words = _identity(first, call)
    return Failure(call, faults, make_id(*words), run.skipped) if words else None


def describe(fault: Fault) -> str:
    """Return a fault in one line: its test or its rule and file, and then its error."""
    name = fault.test or " ".join(filter(None, (fault.file, fault.rule)))
    return ": ".join(filter(None, (name, fault.error)))


def raised(error: str) -> str:
    """Return the type of the exception in an error line, unless it is a failed assertion."""
    match = re.match(_RAISED, error)
    name = (match[1] or match[2]) if match else ""
    return "" if "Assert" in name else name


def may_be_same(one: str, other: str) -> bool:
    """Say whether two errors of one test can be the same, though either is missing or cut short."""
    shorter, longer = sorted((_wording(one), _wording(other)), key=len)
    return not (one and other) or (raised(one) == raised(other) and longer.startswith(shorter))


def _wording(error: str) -> str:
    """Return how an error begins, without the values that it quotes."""
    before_values = re.split(r"[\[{<]|(?i:\b(?:got|received|actual|but was)\b)", error)[0]
    words = _constant_words(re.sub(r"'[^']*'?|\"[^\"]*\"?", "", before_values))[:5]
    if raised(error) in _ABOUT_A_NAME:
        words += re.findall(r"'([A-Za-z_]+)'(?:\)| is not defined)?$", error)
    return " ".join(words)


def _read(output: str) -> tuple[Fault, ...]:
    """Return the faults in the lines that a record from before ``ToolUsed.faults`` kept."""
    if not output:
        return ()
    from evlog.projections.shell import runner_output

    report = runner_output.read(output)
    return report.faults or ((Fault(error=report.error),) if report.error else ())


@lru_cache(256)  # The patterns are slow, and an error is asked about at every later run.
def _says(pattern: str, error: str) -> bool:
    return re.search(pattern, error) is not None


def _is_named(fault: Fault) -> bool:
    return bool(fault.test or fault.rule or fault.file)


def _failed_call(calls: tuple[commands.Call, ...], fault: Fault) -> commands.Call | None:
    """Return the likeliest source of a fault among the programs of one command line."""
    if not _is_named(fault):
        for call in reversed(calls):
            mention = rf"(?:^|: ){re.escape(call.program)}(?::|$)"
            if call.kind != "look" and re.search(mention, fault.error):
                return call
    is_lint = fault.rule and not fault.test
    kinds = ("check", "test", "other") if is_lint else ("test", "check", "other")
    for kind in kinds:
        if found := [call for call in calls if call.kind == kind]:
            return found[-1]
    return None


def _identity(fault: Fault, call: commands.Call) -> list[str]:
    """Return the words that two failures share if they are the same."""
    if _says(_ENVIRONMENT, fault.error):
        return _constant_words(
            re.sub(r" from '.*|^(?:/\S+/)?\w*sh: (?:line )?\d*", "", fault.error)
        )
    if fault.test:
        status = re.search(r"\b[45]\d\d\b", fault.error) if raised(fault.error) else None
        return [fault.test, raised(fault.error), status[0] if status else "", _wording(fault.error)]
    error = _constant_words(fault.error)
    if _is_named(fault):
        return [fault.rule, posixpath.basename(fault.file.replace("\\", "/")), *error]
    if not call.is_script and re.search(_ANY_ASSERTION, fault.error):
        return []
    return [call.name, *error] if len(error) > 1 or re.match(_RAISED, fault.error) else []


def _constant_words(error: str) -> list[str]:
    """Return an error's words, without line numbers, addresses, times or folders."""
    line = re.sub(r"(?i)(error:? |status:? |code:? |http\S* )([45]\d\d)\b", r"\1_\2", error[:300])
    line = re.sub(r"(?:/private)?/(?:tmp|var/folders)/[^\s'\":]*|\S*\\Temp\\\S*", "TMP", line)
    if re.search(r"(?i)refused|in use", line):  # The port says which service it is.
        line = re.sub(r"(:|port )(\d{2,5})\b", r" port_\2", line)
    line = re.sub(r"(?<![\w.~@/-])(?:\w:|\.{0,2})[/\\](?:[\w.~-]+[/\\])*", "", line)
    line = re.sub(r"\b0x[0-9a-fA-F]+|\b[0-9a-f-]{8,}\b|\b\d+(?:\.\d+)*(?:m?s)?\b", "", line)
    return re.findall(r"\w+", line.lower())[:24]
