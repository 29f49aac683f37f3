"""What the checkout at hand says of a memory: its code is gone, reverted or on another branch.

The repository reactor asks git in the background, and leaves its findings in a file. Here they are
only checked against the work tree. Git is asked again only if they are out of date where it
matters, and a large work tree is never searched. Where nothing is known, a memory is told as it is.
"""

import os
import sqlite3
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from evlog.eventlog import clock, state
from evlog.eventlog.git import cache, files
from evlog.eventlog.home import Home
from evlog.eventlog.project import Place
from evlog.eventlog.record import make_id
from evlog.hooks.injection.findings import (
    MOST_NOTES,
    NOTE_TYPES,
    Findings,
    Revert,
    Survey,
    holds,
    key_of,
    notes_in_force,
)
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import Cause, Memory, age
from evlog.projections.memory.piece import TRUNKS

if TYPE_CHECKING:
    from evlog.hooks.reactors.repository_git import Git

_OF_A_BRANCH = ("decision", "task", "milestone", "episode", "summary")  # A lesson holds on any.
_SMALL_INDEX = 500_000  # Bytes of git's index: about 5,000 files.
_HOOK_SECONDS = 0.5
_RECENT = 7 * clock.DAY  # Of a large repository, a hook reads no older commits.


class Checkout:
    """One work tree, for the time of one hook or command."""

    def __init__(self, home: Home, place: Place) -> None:
        self.place = place
        self.path = home.state("repository", make_id(place.git))
        self._held: dict[str, bool] = {}

    def caveats(self, db: sqlite3.Connection, memory: Memory) -> list[str]:
        """Return what must be said with a memory for it to be true here."""
        found = ["what it settled was reversed since"] if self._was_reversed(db, memory) else []
        if reprieve := self.reprieve(db, memory):
            found.append(reprieve)
        merged = memory.general or not self.place.git or self._has_work_of(memory)
        if merged is False and (memory.type in _OF_A_BRANCH or self.gone(memory)):
            older = " and ".join(m.id[:8] for m in self._still_holding(db, memory)[:2])
            beside = f", where {older} still holds" if older else ""
            found.append(f"on branch {memory.branch[:60]}, not merged here{beside}")
        elif merged is None and memory.type in ("decision", "task"):
            found.append(f"from branch {memory.branch[:60]}")
        elif gone := self.gone(memory):
            found.append(checks.of_gone(gone))
        elif self._is_stale(memory):
            found.append("its files are gone")
        elif missing := self._unsearched(memory):
            found.append(f"`{missing[0]}` has moved or is gone")  # The worker will find out which.
        if self.place.git and self.tells_of_revert(db, memory):
            found.append(checks.of_revert(memory))
        return found

    def reprieve(self, db: sqlite3.Connection, note: Memory) -> str:
        """Say why a superseded note holds here all the same, or return nothing if it does not."""
        words = checks.reprieve(db, note, self.fate) if self.place.git else ""
        return words if words and not self.is_elsewhere(note) else ""

    def fate(self, db: sqlite3.Connection, note: Memory, cause: Cause) -> str:
        """Return what has become here of something that ended a note. In doubt, it counts."""
        merged = self.is_merged(cause.branch, cause.time)
        if merged is None and checks.fate(db, note, cause) == checks.UNMERGED:
            merged = self.is_merged_now(cause.branch, cause.time)
        if merged is None and self.is_surveyed and cause.branch not in self.findings.tips:
            check = checks.last(db, note)  # A machine that has the branch may know better.
            is_current = check.committed >= self.survey.committed
            merged = not (is_current and (cause.id, checks.UNMERGED) in check.causes)
        if merged is False:
            return checks.UNMERGED
        may_be_reverted = any(revert.time > cause.time for revert in self.survey.reverts)
        source = queries.get(db, cause.id) if may_be_reverted else None
        made = _commits_of(db, source) if source else []
        commits = [commit for commit in made if commit.status == "active"]  # Not amended since.
        is_reverted = commits and all(self.is_reverted(db, each, cause.time) for each in commits)
        return checks.REVERTED if is_reverted else checks.HERE

    def with_those_holding(self, db: sqlite3.Connection, memories: list[Memory]) -> list[Memory]:
        """Return the memories, each after the decisions that it has not replaced here."""
        both = (each for m in memories for each in (*self._still_holding(db, m), m))
        return list({memory.id: memory for memory in both}.values())

    def _still_holding(self, db: sqlite3.Connection, memory: Memory) -> list[Memory]:
        """Return the decisions that a memory has replaced, however distantly, but not here."""
        is_replacement = memory.supersedes and memory.is_choice
        if not (is_replacement and (self.is_elsewhere(memory) or self.tells_of_revert(db, memory))):
            return []
        found = []
        for old in queries.shown(db, memory.supersedes):
            if self.reprieve(db, old):
                found.append(old)
            elif age(old) < age(memory):
                found += self._still_holding(db, old)
        return found

    def _was_reversed(self, db: sqlite3.Connection, memory: Memory) -> bool:
        """Say whether a turn's note is superseded. The rest of its reply tells of the same."""
        where = "withdrawn AND session = ? AND +status = 'superseded' AND +type != 'preference'"
        ended = queries.select(db, where, memory.session) if memory.is_turn else ()
        return not all(self.reprieve(db, note) for note in ended if note.parent == memory.id)

    def is_elsewhere(self, memory: Memory) -> bool:
        """Say whether a memory is a decision or a task of a branch that is not merged here."""
        return memory.is_choice and self._has_work_of(memory) is False

    def _has_work_of(self, memory: Memory) -> bool | None:
        """Git is asked at once only for a replacement, since that decides which note holds."""
        merged = self.is_merged(memory.branch, memory.time)
        is_pressing = merged is None and memory.supersedes and memory.is_choice
        return self.is_merged_now(memory.branch, memory.time) if is_pressing else merged

    def is_merged_now(self, branch: str, until: int | None = None) -> bool | None:
        """Ask a small repository whether a branch is merged, and cache the answer."""
        seen = self.findings.tips.get(branch)
        is_asked = self.is_surveyed and seen is not None and self.survey.tips.get(branch) == seen
        tip = self.tip_of(branch) if self.place.git and self.is_small and not is_asked else None
        if tip == "" and branch in (self.survey.branch, *self.findings.unmerged):
            tip = seen  # It is deleted, and may have been given up.
        if not tip:
            return None

        def ask(_: list[str]) -> list[str] | None:
            reverted = {revert.commit for revert in self.survey.reverts}
            left = self.findings.left.get(branch, {})
            merged, time = self._branch_git.merged(tip, left, reverted)
            is_empty = merged and self._branch_git.has_no_commits(branch)
            if is_empty is None:
                return None  # Git failed or cannot say, which is not kept as an answer.
            return ["empty" if is_empty else "merged" if merged else str(time)]

        answer = self._answer("merge", branch, ask)
        if answer == "empty":  # Its changes may have come along, unless another work tree has them.
            return False if self.is_in_another_tree(branch) else None
        if answer is None:
            return None
        return answer == "merged" or (until is not None and until < int(answer))

    def tip_of(self, branch: str) -> str | None:
        """Return a branch's commit, an empty string if it is deleted, or None if git fails."""

        def ask(_: list[str]) -> list[str] | None:
            tip = self._branch_git.commit_of(f"refs/heads/{branch}")
            return None if tip is None else [tip]

        return self._answer("tip", branch, ask)

    def _answer(
        self, question: str, branch: str, ask: Callable[[list[str]], list[str] | None]
    ) -> str | None:
        """Return git's word on a branch, which is kept until that or this checkout moves."""
        refs = [os.path.join(self.place.git, r) for r in (f"refs/heads/{branch}", "packed-refs")]
        key = f"{question} of {branch} {self.place.root}"
        lines = cache.answer(key, [*refs, *self.stamps], ask)
        return lines[0] if lines else None

    def is_in_another_tree(self, branch: str) -> bool:
        """Say whether another work tree had a branch checked out when it was last surveyed."""
        others = (each for root, each in self.findings.surveys.items() if root != self.place.root)
        return any(survey.branch == branch for survey in others)

    def checked(self, memory: Memory) -> Memory:
        """Return the memory with the claims that are gone, and stale only on evidence."""
        return replace(memory, gone=self.gone(memory), stale=self._is_stale(memory))

    def _is_stale(self, memory: Memory) -> bool:
        """Search only sees that files are absent. Those of an import may never have been here."""
        return memory.stale and bool(memory.cwd) and self.is_ahead_of(memory)

    def is_ahead_of(self, memory: Memory) -> bool:
        """Say whether this checkout has had a memory's code, and so has lost what it lacks."""
        is_merged = self.is_merged(memory.branch, memory.time)
        return self._leads_on(self.place.branch, memory) and bool(is_merged)

    def outdated(self, db: sqlite3.Connection) -> list[Memory]:
        """Return the notes in force whose claims are gone for good, and not only from here."""
        found = []
        for note in map(self.checked, notes_in_force(db, self.place)):
            if note.gone and note.status == "active":
                check = checks.last(db, note)
                if self.is_ahead_of(note) or (check.gone and self._leads_on(check.branch, note)):
                    found.append(note)
        return found

    def gone(self, memory: Memory) -> tuple[str, ...]:
        """Return the paths and identifiers of a note that the repository held, and does not now."""
        if not (missing := self._missing(memory)):
            return ()
        known = self.survey.gone if self._is_branch_surveyed else set()
        if self.is_small and not (self.is_surveyed and known.issuperset(missing)):
            known = self._gone_now if self._gone_now is not None else known
        return tuple(name for name in missing if name in known)

    def homes(self, memory: Memory) -> list[str]:
        """Return the files in which a note's claims were last seen."""
        claims = self.findings.claims.get(key_of(memory), [])
        return [self.findings.homes.get(name, "") for name in claims]

    def is_merged(self, branch: str, until: int | None = None) -> bool | None:
        """Say whether a branch's work is in this checkout, or return None if that is not known.

        With ``until``, what was done on the branch after that time does not count.
        """
        if branch in ("HEAD", self.place.branch) or self.is_trunk(branch):
            return True
        precedes_merge = until is not None and until < self.survey.merges.get(branch, 0)
        if branch in self.findings.unmerged and branch not in self.findings.tips:
            return precedes_merge
        if not self._is_branch_surveyed:
            return None
        if precedes_merge:
            return True
        if self.survey.tips.get(branch) != self.findings.tips.get(branch):
            return None  # It has moved on in another work tree.
        merged = self.survey.merged.get(branch)
        return merged if self.is_surveyed or merged else None

    def is_trunk(self, branch: str) -> bool:
        """Say whether a branch is a main one, whose work counts in every checkout."""
        return branch in TRUNKS or branch == self.findings.trunk

    def _leads_on(self, branch: str, memory: Memory) -> bool:
        """Say whether a memory's work goes on in a branch. Another may be older, or a trial."""
        to_trunk = branch != "" and self.is_trunk(branch)
        from_trunk = memory.branch != "" and self.is_trunk(memory.branch)
        return branch == memory.branch or (to_trunk and not from_trunk)

    def is_reverted(self, db: sqlite3.Connection, commit: Memory, since: int = 0) -> bool:
        """Say whether a later commit took this one back. A squash gives it another hash."""

        def is_known(name: str) -> bool:
            known = queries.latest(db, commit.project, "milestone", MOST_NOTES, ())
            return any(other.ref and name.startswith(other.ref) for other in known)

        def takes_back(revert: Revert) -> bool:
            if commit.ref and revert.commit.startswith(commit.ref):
                return True
            has_title = revert.subject[:120] == commit.title
            return has_title and revert.time > commit.time and not is_known(revert.commit)

        return any(takes_back(revert) for revert in self._reverts if revert.time > since)

    def is_at_home(self, name: str) -> bool:
        """Say whether a claim is still in the file where it was last seen. This runs no git."""
        if name not in self._held:
            self._held[name] = holds(self.place.root, self.findings.homes.get(name, ""), name)
        return self._held[name]

    @cached_property
    def findings(self) -> Findings:
        """What the reactor has left."""
        return state.load(self.path, Findings, Findings())

    @cached_property
    def survey(self) -> Survey:
        """The last survey of this work tree."""
        return self.findings.surveys.get(self.place.root, Survey())

    @cached_property
    def stamps(self) -> cache.Stamps:
        """Those of git's index, and then of the files that change with the commit checked out."""
        return cache.stamps(files.head_files(self.place.root))

    @property
    def is_surveyed(self) -> bool:
        """Whether the last survey is up to date."""
        return self.survey.stamps == self.stamps

    @property
    def is_small(self) -> bool:
        """Whether git can search the work tree while someone waits."""
        index = next(iter(self.stamps.values()))
        return (index[2] if index else 0) < _SMALL_INDEX  # Its size.

    @property
    def _is_branch_surveyed(self) -> bool:
        """Whether the last survey is up to date, or is at least of the branch at hand."""
        return self.is_surveyed or self.survey.branch == self.place.branch != ""

    @cached_property
    def _branch_git(self) -> "Git":
        """All branches share its time, and take none from the other questions."""
        return self._git()

    def _git(self) -> "Git":
        from evlog.hooks.reactors.repository_git import Git  # Most hooks ask nothing.

        return Git(self.place.root, _HOOK_SECONDS, in_all=True)

    def _unsearched(self, memory: Memory) -> list[str]:
        """Return the missing claims that a hook has no time to look for."""
        missing = self._missing(memory)
        is_large = missing and not self.is_small
        return missing if is_large and not files.may_be_sparse(self.place.root) else []

    def _missing(self, memory: Memory) -> list[str]:
        """Return those of a note's claims that are not where they were last seen."""
        if not (self.place.git and self.findings.claims) or memory.type not in NOTE_TYPES:
            return []
        claims = self.findings.claims.get(key_of(memory), [])
        return [name for name in claims if not self.is_at_home(name)]

    @cached_property
    def _gone_now(self) -> set[str] | None:
        missing = [name for name in self.findings.homes if not self.is_at_home(name)]
        found = self._git().find(missing)
        return None if found is None else set(missing) - found.keys()

    @cached_property
    def _reverts(self) -> list[Revert]:
        known = self.survey.reverts if self._is_branch_surveyed else []
        only_staged = [*self.survey.stamps.values()][1:] == [*self.stamps.values()][1:]
        if self.is_surveyed or (only_staged and not self.is_small):
            return known
        since = 0 if self.is_small else clock.now() - _RECENT
        found = self._git().reverts(since)
        return known if found is None else found + [each for each in known if each.time <= since]

    def tells_of_revert(self, db: sqlite3.Connection, memory: Memory) -> bool:
        """Say whether a commit, or the turn or session that made one, has been taken back."""
        if memory.is_commit:
            return self.is_reverted(db, memory)
        if memory.type == "decision" and not self.survey.reverts:
            return False  # A start does not wait for git on the mere chance.
        since = memory.time if memory.type == "decision" else 0  # It may be why that was reverted.
        return any(self.is_reverted(db, commit, since) for commit in _commits_of(db, memory))


def _commits_of(db: sqlite3.Connection, memory: Memory) -> list[Memory]:
    """Return the commits that hold the work of a session, a turn or a turn's decision."""
    turn = memory.id if memory.is_turn else memory.parent
    if not (memory.is_session or memory.is_turn or (turn and memory.type == "decision")):
        return []
    where = "session = ? AND session != '' AND +type = 'milestone' AND shown"
    commits = [m for m in queries.select(db, where, memory.session) if m.is_commit]
    own = [c for c in commits if memory.is_session or c.parent == turn]
    later = (c for c in commits if c.time > memory.time and {*c.files} & {*memory.files})
    return own or sorted(later, key=age)[:1]  # The commit is often asked for in a later turn.
