"""Failed commands, each with what was done before a run of the same tests or checks passed.

Most failures are slips, so they are *minor*: hidden, unless they come back in another session.
Only the newest few stay open to a fix, so the work is linear in the length of a session.
"""

import posixpath
import re
from collections.abc import Iterable

from msgspec import Struct, field
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import Record
from evlog.projections.memory.model import Memory, Parts
from evlog.projections.memory.rules import commands, failure_causes, failure_reruns, signatures
from evlog.projections.memory.rules.commands import Call
from evlog.projections.memory.rules.signatures import Failure, raised
from evlog.projections.memory.rules.turns import Turn
from evlog.projections.text.lines import cut

_MOST_OPEN = 16
_MOST_TURNS = 3  # After so many prompts, a pass no longer shows what fixed a failure.
_MOST_FILES = 5
_FEW_FILES = 3
_TEST_FILE = r"(?i)(?:^|[/_.-])(?:tests?|specs?)[/_.-]|[a-z]Tests?\.\w+$"
_PROSE = (".md", ".mdx", ".rst", ".adoc")


class _Changes(Struct):
    """What was done that may have mended a failure."""

    files: dict[str, None] = {}
    remedies: dict[str, None] = {}


class _Open(Struct):
    """A failure that no passing run has followed yet."""

    failure: Failure
    turn: Turn
    folder: str
    records: list[Record]
    last_turn: int  # The number of the turn in which it last failed.
    expected: bool  # Its test had just been written.
    starts_turn: bool  # Its turn had edited nothing but tests,
    in_old_code: bool  # and neither had its session.
    starts_session: bool  # Not even a test had been edited.
    attempts: int = 1  # Runs with no change between them count as one.
    changes: _Changes = field(default_factory=_Changes)  # Since it first failed,
    latest: _Changes = field(default_factory=_Changes)  # and since it last did.
    remarks: list[str] = []
    is_followed: bool = False  # The turn that fixed it went on to edit more code.
    gone: bool = False  # A later run reported other faults, and not this one.
    doubtful: bool = False  # A run has passed that may have included it.


class _Fix(Struct, frozen=True):
    turn: Turn
    tests: tuple[str, ...]
    files: tuple[str, ...] = ()
    remedies: tuple[str, ...] = ()
    rerun: str = ""  # The changed command that passed, if nothing else was done.


def derive(turns: list[Turn]) -> list[Memory]:
    """Return an error for each distinct failure in a session."""
    session = _Session()
    for number, turn in enumerate(turns):
        session.begin(turn, number)
        for record, event in turn.steps:
            if isinstance(event, events.ToolUsed) and not event.unfinished:
                session.follow(record, event)
            elif isinstance(event, events.RemarkMade) and session.current:
                session.current.remarks.append(event.text)
    ended = [*session.ended, *((each, None) for each in session.open.values())]
    return _without_repeated_slips([m for each, fix in ended if (m := _memory(each, fix))])


def _without_repeated_slips(memories: list[Memory]) -> list[Memory]:
    """Keep one memory of a slip, since only its return in another session makes it news."""
    told = [memory for memory in memories if not memory.minor]
    slips: dict[str, Memory] = {}
    for memory in memories:
        if memory.minor and (memory.outcome or memory.signature not in slips):
            slips[memory.signature] = memory
    known = {memory.signature for memory in told}
    return told + [slip for slip in slips.values() if slip.signature not in known]


class _Session:
    """Follows a session's tool calls in order, and pairs each failure with its fix."""

    turn: Turn

    def __init__(self) -> None:
        self.open: dict[tuple[str, str], _Open] = {}  # By signature and folder, oldest first.
        self.ended: list[tuple[_Open, _Fix | None]] = []
        self.current: _Open | None = None  # The failure that the agent is looking at.
        self.number = 0
        self.edited_in_turn: set[str] = set()  # Names of files, without their folders.
        self.fixed_in_turn: list[_Open] = []
        self.has_edited = False
        self.code_edited_in: int | None = None  # The number of the last turn that did.
        self.stashed = False

    def begin(self, turn: Turn, number: int) -> None:
        self.turn, self.number = turn, number
        self.edited_in_turn, self.fixed_in_turn = set(), []

    def follow(self, record: Record, event: events.ToolUsed) -> None:
        if event.kind == "edit":
            if event.path and not event.failed:
                self._edited(event.path)
            return
        if not event.command or not (self.open or event.failed):
            return
        failure = signatures.failure_of(event)
        for call in commands.calls(event.command):
            if call.name == "git stash" and call.arguments[:1] not in (("list",), ("show",)):
                self.stashed = call.arguments[:1] not in (("pop",), ("apply",), ("drop",))
            folder = _folder(record, event, call)
            if call.kind == "look" or self.stashed or commands.is_absolute(folder):
                continue  # With the work stashed, or in another folder, it is not this code.
            if failure and call is failure.call:
                self._failed(record, failure, folder)
                break
            if not event.failed or failure:
                self._ran(call, folder, _has_passed(record, event, call))

    def _edited(self, path: str) -> None:
        self.edited_in_turn.add(posixpath.basename(path))
        self.has_edited = True
        if not re.search(_TEST_FILE, path):
            self.code_edited_in = self.number
        if not commands.is_absolute(path):
            while self.fixed_in_turn and not path.endswith(_PROSE):
                self.fixed_in_turn.pop().is_followed = True
            for each in self.open.values():
                if not each.gone:
                    each.changes.files[path] = each.latest.files[path] = None

    def _failed(self, record: Record, failure: Failure, folder: str) -> None:
        known = self.open.get((failure.signature, folder)) or self._with_same_test(failure, folder)
        for other in self.open.values():
            if other is not known and _is_gone(other, failure, folder):
                other.gone = True
        if known:
            known.records.append(record)
            if known.latest.files or known.latest.remedies:
                known.attempts += 1
                known.remarks = []  # They led to a change that did not help.
            if failure.tests[:1] == known.failure.tests[:1] and failure.faults[0].error:
                faults = (failure.faults[0], *known.failure.faults[1:])
                known.failure = replace(known.failure, faults=faults)
            known.last_turn, known.gone, known.doubtful = self.number, False, False
            known.latest = _Changes()
            self.current = known
            return
        self.current = self.open[failure.signature, folder] = _Open(
            failure,
            self.turn,
            folder,
            [record],
            self.number,
            expected=posixpath.basename(failure.faults[0].file) in self.edited_in_turn,
            starts_turn=self.code_edited_in != self.number,
            in_old_code=self.code_edited_in is None,
            starts_session=not self.has_edited,
        )
        if len(self.open) > _MOST_OPEN:
            oldest = self.open.pop(next(iter(self.open)))
            oldest.doubtful = True
            self.ended.append((oldest, None))

    def _with_same_test(self, failure: Failure, folder: str) -> _Open | None:
        """Return the open failure that this one continues, though it reads differently."""
        first = failure.faults[0]
        for each in self.open.values():
            before = each.failure.faults[0]
            if each.folder != folder or first.test not in each.failure.tests:
                continue
            if not (each.changes.files or each.changes.remedies):
                return each  # The same code was tested again, in part or in another order.
            if first.test == before.test and raised(first.error) == raised(before.error):
                return each
        return None

    def _ran(self, call: Call, folder: str, passed: bool) -> None:
        for key, each in list(self.open.items()):
            if not each.gone and failure_reruns.is_remedy(call, each.failure):
                each.changes.remedies[call.text] = each.latest.remedies[call.text] = None
            reaches = f"{each.folder}/".startswith(f"{folder}/".lstrip("/"))
            if passed and reaches and failure_reruns.reruns(call, each.failure):
                del self.open[key]
                each.doubtful = True  # If no fix is found, it must not be said to fail still.
                self.ended.append((each, self._fix(each, call)))
                self.fixed_in_turn.append(each)
                if each is self.current:
                    self.current = None
            elif call.name == each.failure.call.name or failure_reruns.may_rerun(
                call, each.failure
            ):
                each.doubtful = True

    def _fix(self, each: _Open, call: Call) -> _Fix | None:
        if self.number - each.last_turn > _MOST_TURNS:
            return None
        failure = each.failure
        tests = failure_reruns.tests_rerun(call, failure)
        # What was tried before the last failing run was not enough, and may have been no use.
        remedies = tuple(each.latest.remedies)[-2:]
        files = _related(each.changes.files, failure)
        if len(files) > _MOST_FILES:
            files = _related(each.latest.files, failure)
        if failure.in_environment and (remedies or call.wrappers != failure.call.wrappers):
            files = ()
        if len(files) > _MOST_FILES:
            return None
        if files or remedies:
            return _Fix(self.turn, tests, files, remedies)
        if call.wrappers != failure.call.wrappers or (
            not failure.faults[0].file and not tests and call.arguments != failure.call.arguments
        ):
            return _Fix(self.turn, tests, rerun=call.text)
        return None


def _folder(record: Record, event: events.ToolUsed, call: Call) -> str:
    """Return where a call ran. The event's folder already holds the line's leading `cd`."""
    first = next(c for c in commands.calls(event.command) if c.program != "cd" or c is call)
    if call.folder != first.folder:
        return commands.join(event.folder, call.folder)
    if not record.client and commands.is_temporary(call.folder):  # The first release kept none.
        return call.folder
    return event.folder


def _has_passed(record: Record, event: events.ToolUsed, call: Call) -> bool:
    if event.failed:
        return False
    if not record.client:  # The first release read a piped run's output, and kept only `failed`.
        return call.decides or "grep" not in event.command
    return call.decides or event.passed


def _is_gone(earlier: _Open, failure: Failure, folder: str) -> bool:
    """Say whether a run that failed shows that an earlier failure was mended."""
    before, now = earlier.failure, failure.faults[0]
    if earlier.gone or (folder, failure.call.name) != (earlier.folder, before.call.name):
        return False
    if not failure_reruns.reruns(failure.call, before):
        return False
    if before.tests:  # Code that does not compile says nothing of its tests.
        return bool(now.test) and before.tests[0] not in failure.tests
    return before.faults[0] not in failure.faults


def _related(paths: Iterable[str], failure: Failure) -> tuple[str, ...]:
    """Return the edited files that can have mended a failure."""
    named = {posixpath.basename(fault.file) for fault in failure.faults if not fault.test}
    reported = tuple(path for path in paths if posixpath.basename(path) in named)
    if reported and not failure.in_environment:
        return reported
    return tuple(path for path in paths if not path.endswith(_PROSE))


def _memory(each: _Open, fix: _Fix | None) -> Memory | None:
    failure, first = each.failure, each.failure.faults[0]
    if not (fix or failure.is_test or failure.in_environment):
        return None
    tests = fix.tests if fix else failure.tests
    cause = _cause(each, fix) if fix else ""
    remedy = _fix_sentence(fix) if fix else ""
    outcome = f"{cause} {remedy}".strip()
    headline = signatures.describe(first).rstrip(":")
    place = f" in {first.file}" if first.test and first.file not in first.test else ""
    paragraphs = [f"`{cut(failure.call.text, 120)}` failed{place}: {cut(headline, 260)}"]
    if outcome or not each.doubtful:
        paragraphs.append(outcome or "Not fixed in that session.")
    if tests[1:]:
        paragraphs.append(f"Also failing: {', '.join(tests[1:6])}")
    rules = tuple(dict.fromkeys(fault.rule for fault in failure.faults if fault.rule))
    return each.turn.memory(
        each.records[0],
        "failure",
        "error",
        "\n\n".join(paragraphs),
        title=cut(headline, 110),
        tags=("test",) if failure.call.kind == "test" else (),
        files=fix.files if fix else (),
        outcome=outcome,
        signature=failure.signature,
        attempts=each.attempts,
        minor=not _is_worth_telling(each, fix, cause),
        records=tuple(record.id for record in each.records),
        parts=Parts(
            commands=(cut(failure.call.text, 200),),
            tests=tests or rules,
            error=first.error,
            cause=cause,
            fix=remedy,
        ),
    )


def _is_worth_telling(each: _Open, fix: _Fix | None, cause: str) -> bool:
    failure = each.failure
    if fix is None:
        return failure.is_test and not each.doubtful and not each.gone
    if failure.in_environment or (fix.remedies and not fix.files and not failure.faults[0].file):
        return True
    if not failure.is_test:
        was_hard = each.attempts >= 3 and len(failure.faults) == 1
        return was_hard or (each.starts_session and bool(cause) and not failure.faults[0].rule)
    if cause:
        return True
    if len(fix.files) > _FEW_FILES:  # Without a cause, so many files say little.
        return False
    if each.starts_session:
        return True
    # The session broke a test and mended it. That is news only if the code was at fault.
    changed_code = bool(fix.remedies) or not all(re.search(_TEST_FILE, path) for path in fix.files)
    says_what = failure.faults[0].error[-1:] not in ("", ":")
    return changed_code and says_what and not each.expected


def _cause(each: _Open, fix: _Fix) -> str:
    is_short = len(fix.turn.reply) <= failure_causes.SHORT_REPLY
    came_first = each.in_old_code or (each.starts_turn and is_short)
    is_subject = came_first and not each.is_followed
    told = failure_causes.in_reply(fix.turn.reply, fix.tests, is_subject=is_subject)
    return told or failure_causes.among_remarks(each.remarks)


def _fix_sentence(fix: _Fix) -> str:
    steps = [f"editing {', '.join(fix.files)}"] if fix.files else []
    steps += [f"running `{cut(remedy, 100)}`" for remedy in fix.remedies]
    if fix.rerun:
        steps.append(f"running it as `{cut(fix.rerun, 120)}`")
    return f"Fixed by {' and '.join(steps)}."
