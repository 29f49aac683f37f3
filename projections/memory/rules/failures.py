"""Failed commands, each with what was done before the same command passed.

Most failures are slips, so they are *minor*: hidden, unless they come back in another session.
A failing test, a fault met three times, and one that took a command to mend are kept in view.
"""

from msgspec import Struct

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import commands, signatures
from evlog.projections.memory.rules.turns import EDITORS, Turn
from evlog.projections.text.lines import cut, prose


class _Failure(Struct):
    turn: Turn
    event: events.ToolUsed
    records: list[Record]
    edits: dict[str, None] = {}
    remedies: dict[str, None] = {}


def derive(turns: list[Turn]) -> list[Memory]:
    """Return an error for each distinct failure in a session."""
    found: list[Memory] = []
    unresolved: dict[str, _Failure] = {}
    for turn in turns:
        for record, event in turn.steps:
            if not isinstance(event, events.ToolUsed) or not (unresolved or event.failed):
                continue
            if event.tool in EDITORS and not event.failed:
                for failure in unresolved.values():
                    failure.edits[event.path] = None
            elif not event.command or event.unfinished or commands.kind_of(event.command) == "look":
                continue
            elif event.failed:
                if name := signatures.signature(event.output):
                    unresolved.setdefault(name, _Failure(turn, event, [])).records.append(record)
            else:
                for name, failure in list(unresolved.items()):
                    if _covers(event.command, failure.event):
                        del unresolved[name]
                        found += _memory(name, failure, turn, event.command)
                    elif _is_remedy(event.command):
                        failure.remedies[event.command] = None
    for name, failure in unresolved.items():
        found += _memory(name, failure, None, "")
    return found


def _covers(command: str, failed: events.ToolUsed) -> bool:
    """Say whether a command that passed ran what had failed, and no narrower part of it."""
    kind = commands.kind_of(failed.command)
    before = [call for call in commands.calls(failed.command) if call.kind == kind][-1]
    for call in commands.calls(command):
        if call.name == before.name:
            named = (
                t.removeprefix("./").rpartition("::")[2] for t in call.targets - before.targets
            )
            return all(target in failed.output or target in failed.command for target in named)
        if call.kind == kind == "test" and not call.targets and ":" not in before.name:
            return True
    return False


def _work(command: str) -> str:
    """Return a command without the pipe that only filters its output."""
    return command.partition("|")[0].replace("2>&1", "").strip()


def _is_remedy(command: str) -> bool:
    mending = ("install", "migrat", "generat", "setup", "clean", "deps")  # As targets of `make`.
    others = [
        call.name
        for call in commands.calls(command)
        if call.kind == "other" or any(word in call.name for word in mending)
    ]
    routine = ("git", "gh ", "curl", "python", "node", "go doc", "go list", "go env", "evlog")
    return any(not n.startswith(routine) and "fmt" not in n and "format" not in n for n in others)


def _memory(name: str, failure: _Failure, fixed_in: Turn | None, passed: str) -> list[Memory]:
    event = failure.event
    edits, remedies = list(failure.edits)[-5:], list(failure.remedies)[-2:]
    steps = [f"editing {', '.join(edits)}"] if edits else []
    steps += [f"running `{cut(remedy, 100)}`" for remedy in remedies]
    if fixed_in and not steps and _work(passed) != _work(event.command):
        steps = [f"running it as `{cut(passed, 120)}`"]
    if fixed_in and not steps:
        return []  # It passed with nothing done: there is no fix to remember.
    fix = f"Fixed by {' and '.join(steps)}." if fixed_in else ""
    if fixed_in and fixed_in.reply and (edits or remedies):
        fix += f" Claude then said: {prose(fixed_in.reply, 240)}"
    tests = signatures.failing_tests(event.output)
    kind = commands.kind_of(event.command)
    hard = len(failure.records) >= 3 or bool(fixed_in and remedies and not edits)
    cause = cut(signatures.cause(event.output), 200)
    text = f"`{cut(event.command, 120)}` failed: {cause}\n\n{fix or 'Not fixed in that session.'}"
    text += f"\n\nAlso failing: {', '.join(tests[1:])}" * (len(tests) > 1)
    return [
        failure.turn.memory(
            failure.records[0],
            "failure",
            "error",
            text,
            title=cut(cause, 110),
            tags=("test",) if kind == "test" else (),
            files=tuple(edits) if fixed_in else (),
            outcome=fix,
            signature=name,
            attempts=len(failure.records),
            minor=not (tests or hard or (kind == "test" and bool(edits) and "ssert" in cause)),
            records=tuple(record.id for record in failure.records),
        )
    ]
