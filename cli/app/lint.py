"""What has gone stale or contradicts itself, each with the change that mends it."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice

from msgspec import Struct

from evlog.cli.app import explanations, memories
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.hooks.injection import briefing, questions
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.reactors.repository_git import Git
from evlog.projections.graph import listing
from evlog.projections.memory import links, queries
from evlog.projections.memory.model import TYPES, Memory
from evlog.projections.memory.rules.topics import RIVAL_TECHNOLOGIES
from evlog.projections.search import english
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.terms import terms
from evlog.projections.text.lines import cut, plain

_NEWEST = 2000  # So many memories are looked at.
_STALE = 14 * clock.DAY
_GIT_SECONDS = 10.0
_KINDS = (
    *("conflict", "duplicate", "gone", "crowded", "unsettled"),
    *("stale-task", "deleted-files", "orphan"),
)
_PAIRS = {
    "conflict": "may not both hold",
    "duplicate": "say nearly the same",
    "unsettled": "are close; if one restates or ends the other, keep only one",
}
_NEGATIONS = frozenset({"not", "never", "no", "avoid", "don", "without"})
_NO_SUBJECT = frozenset(terms(f"{english.FILLER} {english.CHORES} {english.COMMON}"))
_HISTORY = ("episode", "summary", "milestone")  # What happened stays true.


class LintFinding(Struct, frozen=True):
    """One problem, with the memories that it concerns, and the command that would mend it."""

    kind: str
    ids: tuple[str, ...]
    message: str
    fix: str

    @property
    def other(self) -> str:
        """What the user keeps the first memory beside, to dismiss this."""
        return self.ids[1] if self.ids[1:] else self.kind

    def is_open(self, found: list[Memory]) -> bool:
        """Say whether the user has yet to dismiss this. ``found`` are its memories."""
        is_kept = self.other in found[0].standing.kept or self.ids[0] in found[-1].standing.kept
        return not is_kept


def lint(
    space: Workspace, namespace: str = "", meaning: Meaning | None = None, *, orphans: bool = True
) -> list[LintFinding]:
    """Check the project's newest memories in force. Return what is open, the worst kind first."""
    if namespace and space.readable and namespace not in space.readable:
        raise EvlogError(f"{space.agent} may not read {namespace}; use {space.namespace}")
    wanted = listing.Filter(
        project=space.project,
        namespaces=(namespace,) if namespace else space.readable,
        types=tuple(kind for kind in TYPES if kind not in _HISTORY),
        status="active",
    )
    occasion = explanations.occasion(space)
    told = explanations.briefing(space).told  # This also asks git what is gone.
    checkout = Checkout(space.home, occasion.place)
    with space.snapshot() as db:
        active = list(islice(listing.memories(db, wanted), _NEWEST))
        findings = list(_pairs(active))
        paired = {frozenset(finding.ids) for finding in findings}
        for old, new in questions.unsettled(db, space.project, meaning, _NEWEST):
            if wanted.admits(old) and {old.id, new.id} not in paired:
                findings.append(_pair("unsettled", old, new))
        for note in filter(wanted.admits, checkout.outdated(db)):
            problem = f"names what is no longer in the code: {', '.join(note.gone)}"
            findings.append(_single("gone", note, problem))
        for wish in filter(wanted.admits, briefing.wishes(db, occasion)):
            if wish.id not in told:
                findings.append(_single("crowded", wish, "does not fit the briefing; merge wishes"))
        named = {name for finding in findings for name in finding.ids}
        rest = [memory for memory in active if memory.id not in named]
        own = [memory for memory in rest if space.here and memory.project == wanted.project]
        lost = {finding.ids[0]: finding for finding in _without_files(checkout, own)}
        for memory in rest:
            finding = _stale(memory) or lost.get(memory.id)
            if orphans and not finding:
                finding = _orphan(db, memory)
            if finding:
                findings.append(finding)
        findings = [each for each in findings if each.is_open(queries.shown(db, each.ids))]
    return sorted(findings, key=lambda finding: _KINDS.index(finding.kind))


def _name(memory: Memory) -> str:
    return f'{memory.id[:8]} "{cut(memory.title, 70)}"'


def _single(kind: str, memory: Memory, problem: str, command: str = "forget") -> LintFinding:
    fix = f"evlog {command} {memory.id[:8]}"
    return LintFinding(kind, (memory.id,), f"{_name(memory)} {problem}", fix)


def _pair(kind: str, old: Memory, new: Memory) -> LintFinding:
    """Propose to keep the newer one, unless the older counts for more."""
    lost, kept = (new, old) if kind == "duplicate" and memories.outweighs(old, new) else (old, new)
    message = f"{_name(old)} and the newer {_name(new)} {_PAIRS[kind]}"
    fix = f"evlog supersede {lost.id[:8]} --by {kept.id[:8]}"
    return LintFinding(kind, (old.id, new.id), message, fix)


def _stale(memory: Memory) -> LintFinding | None:
    """Report a task that has long been open."""
    idle = clock.now() - memory.time
    if memory.type == "task" and idle > _STALE:
        return _single("stale-task", memory, f"has been open for {idle // clock.DAY} days", "done")
    return None


def _without_files(checkout: Checkout, notes: list[Memory]) -> Iterator[LintFinding]:
    """Report notes whose files are all gone. A turn's scratch files were never their subject."""
    place = checkout.place
    deleted = cache(Git(place.root, _GIT_SECONDS).deleted)
    for note in filter(checkout.is_ahead_of, notes):
        if note.files and not any(os.path.lexists(os.path.join(place.root, f)) for f in note.files):
            were_seen = note.cwd and (note.source == "remember" or not place.git)
            if were_seen or deleted().intersection(note.files):
                problem = f"is about files that are gone: {', '.join(note.files[:3])}"
                yield _single("deleted-files", note, problem)


def _orphan(db: sqlite3.Connection, memory: Memory) -> LintFinding | None:
    is_wanted = memory.protected or memory.standing.recalls or memory.standing.kept or memory.path
    if is_wanted or memory.type == "preference" or links.neighbours(db, memory, 1):
        return None
    # A new memory has not had its chance to be asked for.
    command = "forget" if clock.now() - memory.time > _STALE else "pin"
    return _single("orphan", memory, "has no links and was never asked for", command)


def _pairs(active: list[Memory]) -> Iterator[LintFinding]:
    """Compare each memory with the newer ones of its type that share the most words."""
    holders: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
    words = [frozenset(terms(memory.text[:600])) for memory in active]
    for index, old in enumerate(active):
        shared: Counter[int] = Counter()
        for word in sorted(words[index]):
            shared.update(holders[old.namespace, old.type, word][-50:])
            holders[old.namespace, old.type, word].append(index)
        for other, _ in shared.most_common(5):
            if finding := _compare(old, active[other], words[index], words[other]):
                yield finding
                break


def _compare(old: Memory, new: Memory, a: frozenset[str], b: frozenset[str]) -> LintFinding | None:
    """Judge two memories of one type, whose terms are ``a`` and ``b``."""
    if old.type in ("decision", "preference") and _conflict(old, new, a, b):
        return _pair("conflict", old, new)
    if len(a & b) < 0.7 * len(a | b) or (old.type == "error" and _different_failures(old, new)):
        return None
    return _pair("duplicate", old, new)


def _different_failures(old: Memory, new: Memory) -> bool:
    """Failures of one runner read alike, so only a signature or the names in them can tell."""
    if old.recurrence.signature or new.recurrence.signature:
        return old.recurrence.signature != new.recurrence.signature
    a, b = ({word.strip(".,:;!?") for word in m.text[:600].split()} for m in (old, new))
    return any(word and not (word.isalpha() and word[1:] == word[1:].lower()) for word in a ^ b)


def _conflict(old: Memory, new: Memory, a: frozenset[str], b: frozenset[str]) -> bool:
    """Rival technologies for one subject, or nearly the same words negated or with new figures."""
    if old.is_plan or new.is_plan:
        return False
    x, y = (set(plain(m.text[:300]).replace("postgresql", "postgres").split()) for m in (old, new))
    families = (set(names.split()) for names in RIVAL_TECHNOLOGIES)
    rivals = any(family & (x - y) and family & (y - x) for family in families)
    negated = bool(x & _NEGATIONS) != bool(y & _NEGATIONS)
    figures = all(any(word[0].isdigit() for word in only) for only in (x - y, y - x))
    alike = len(a & b) >= 0.5 * len(a | b)
    same_subject = any(not term.isdigit() for term in (a & b) - _NO_SUBJECT)
    return (rivals and same_subject) or (alike and (negated or figures))
