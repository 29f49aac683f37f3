"""Finds the memory that says how a failure was fixed when it happened before."""

import sqlite3

from evlog.eventlog.events import ToolUsed
from evlog.projections.memory import queries, supersession
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import signatures

_RECENT_ERRORS = 200


def find(
    db: sqlite3.Connection, project: str, namespaces: tuple[str, ...], run: ToolUsed
) -> Memory | None:
    """Return the newest memory that holds a fix for the failure of this run, if there is one."""
    failure = signatures.failure_of(run)
    if failure is None:
        return None
    probe = Memory("", "error", "", 0, project=project, signature=failure.signature)
    if fixed := supersession.last_fix(db, probe, namespaces):
        return fixed
    if not failure.tests or failure.in_environment:
        return None
    # A run is known by its first failing test. Either run may have had the other's further down.
    errors = {fault.test: fault.error for fault in failure.faults if fault.test}
    for memory in queries.latest(db, project, "error", _RECENT_ERRORS, namespaces):
        if memory.parts.fix and _shares_a_test(memory, errors):
            return memory
    return None


def search_text(run: ToolUsed) -> str:
    """Return the words by which to search for what a person wrote down about a run's failure."""
    failure = signatures.failure_of(run)
    return signatures.describe(failure.faults[0]) if failure else ""


def _shares_a_test(memory: Memory, errors: dict[str, str]) -> bool:
    """Say whether one of a memory's tests fails now, and not plainly for another reason."""
    known = memory.parts.error  # Of its first test. The others' errors are likely of its kind.
    for test in errors.keys() & memory.parts.tests:
        if test == memory.parts.tests[0]:
            is_alike = signatures.may_be_same(errors[test], known)
        else:
            error = errors[test]
            is_alike = not error or signatures.raised(error) == signatures.raised(known)
        if is_alike:
            return True
    return False
