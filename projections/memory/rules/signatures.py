"""The line that tells what went wrong, and a name for it that holds from one day to the next."""

import re

from evlog.eventlog.record import make_id

_TEST = (
    r"(?m)^(?:FAILED (?!\()|ERROR (?=\S+\.py)|\s*--- FAIL: |FAIL: |ERROR: (?=test)|not ok \d+ -? ?"
    r"|\s*[●✕✗×] (?!Test suite failed|Console$)"
    r"|test (?=\S+ \.\.\. FAILED)|rspec |\s*FAIL +(?=\S+ > ))(.+)"
)
# From the most specific to the least.
_CAUSES = (
    r"(?m)(?:^|^E\s+| - )((?:[\w.]+\.)?(?!Assertion)\w+(?:Error|Exception)\b:? .+)",
    r"(?m)^((?:panic|fatal|error(?:\[\w+\])?|Error|ERROR):.+|.*\berror(?: \w+)?: .+)",
    r"(?m)^(\S+\.\w+[:(]\d+[:,]\d+\)?:? .+)",
    r"(?mi)^(.*(?:not found|denied|refused|no such|cannot|could not|unable to|timed out).*)",
    r"(?mi)^(?!.*task failed)(.*(?:error|fail|exception).*)",
)
# A runner's verdict, which is the same for every fault.
_VERDICT = (
    r"(?i)task failed|^FAIL\b|^\W*\d+ (?:failed|errors?)\b|^make\S* \*\*\*|^exit (?:status|code)"
    r"|ELIFECYCLE|command failed with exit code|^found \d+ errors?"
    r"|could not compile|aborting due to|test suite failed|^\W*(?:build|compilation) fail"
)
# These tell of a slip in whatever code was run, so the same words elsewhere are another fault.
_GENERIC = (
    r"(?:[\w.]+\.)?(?:(?:Attribute|Index|Key|Type|Value|ZeroDivision|Range|NoMethod)Error"
    r"|(?:NullPointer|NullReference|IllegalArgument|IndexOutOfBounds)Exception)"
)


def failing_test(output: str) -> str:
    """Return the first failing test's name, if the output has one."""
    return next(iter(failing_tests(output)), "")


def failing_tests(output: str) -> list[str]:
    """Return the names of the failing tests."""
    lines = re.findall(_TEST, output)
    return list(dict.fromkeys(re.split(r" - | \(| \.\.\. | # ", n)[0].strip() for n in lines))


def cause(output: str) -> str:
    """Return the most telling line of a failure."""
    if test := failing_test(output):
        detail = re.search(_CAUSES[0], output) or re.search(
            r"(?m)(?:^FAILED \S+ - |^E\s+|^\s*\w+_test\.go:\d+: |^(?=Assertion))(.+)", output
        )
        return f"{test}: {detail[1].strip()}" if detail else test
    for pattern in _CAUSES:
        for match in re.finditer(pattern, output):
            if not re.search(_VERDICT, match[1].strip()):
                return match[1].strip()
    return output.strip().rpartition("\n")[2]


def signature(output: str) -> str:
    """Name a failure by its error, not by its line numbers, addresses or temporary paths."""
    test = failing_test(output)
    raised = re.search(_CAUSES[0], output)
    # An exception is the same fault in whichever test it shows; an assertion belongs to its test.
    line = (raised[1] if raised else test) if test else cause(output)
    if not test and re.search(_VERDICT, line):
        return ""
    if test and re.match(_GENERIC, line):
        line = f"{test.rpartition(':')[2]} {line}"
    line = re.sub(r"(?i)(error:? |status:? |code:? |http\S* )([45]\d\d)\b", r"\1_\2", line)
    line = re.sub(r"(?:/private)?/(?:tmp|var/folders)/[^\s'\":]*|\S*\\Temp\\\S*", "TMP", line[:300])
    line = re.sub(r"(?<![\w.~-])(?:[\w.~-]*[/\\])+", "", line)
    line = re.sub(r"\b0x[0-9a-fA-F]+|\b[0-9a-f-]{8,}\b|\b\d+(?:\.\d+)*(?:m?s)?\b", "", line)
    words = re.findall(r"\w+", line.lower())
    return make_id(*words[:14]) if len(words) > 1 or (words and test) else ""
