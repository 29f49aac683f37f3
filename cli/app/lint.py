"""What has gone stale or contradicts itself, each with the command that mends it."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from evlog.cli.app import memories
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock
from evlog.projections.memory import links, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules.topics import RIVAL_TECHNOLOGIES
from evlog.projections.search.terms import terms
from evlog.projections.search.topic import is_telling
from evlog.projections.summary.overview import STALE_TASK
from evlog.projections.text.lines import cut, plain

NEWEST = 2000  # So many memories are looked at.
_KINDS = ("conflict", "duplicate", "stale-task", "deleted-files", "orphan")
_NEGATIONS = frozenset({"not", "never", "no", "avoid", "don", "without"})
_HISTORY = ("episode", "summary", "milestone")  # What happened stays true.


class Finding(Struct, frozen=True):
    """One problem."""

    kind: str
    ids: tuple[str, ...]
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}\n  {self.fix}"


def lint(space: Workspace, namespace: str = "") -> list[Finding]:
    """Check the project's memories in force, the worst kind of finding first."""
    with space.graph() as db:
        order = f"AND status = 'active' AND type NOT IN {_HISTORY} {queries.NEWEST}"
        found = memories.listed(space, db, False, order)
        active = list(islice((m for m in found if namespace in ("", m.namespace)), NEWEST))
        findings = list(_pairs(active))
        paired = {name for finding in findings for name in finding.ids}
        root = place.root if (place := space.here) else ""
        for memory in active:
            mine = root if memory.project == space.project else ""
            findings += _alone(db, memory, mine, memory.id in paired)
    return sorted(findings, key=lambda finding: _KINDS.index(finding.kind))


def _name(memory: Memory) -> str:
    return f'{memory.id[:8]} "{cut(memory.title, 70)}"'


def _alone(db: sqlite3.Connection, memory: Memory, root: str, paired: bool) -> list[Finding]:
    ids, short, idle = (memory.id,), memory.id[:8], clock.now() - memory.time
    if memory.type == "task" and idle > STALE_TASK:
        message = f"{_name(memory)} has been open for {idle // clock.DAY} days"
        return [Finding("stale-task", ids, message, f"evlog done {short}")]
    if (
        root
        and memory.files
        and not any(os.path.lexists(os.path.join(root, f)) for f in memory.files)
    ):
        message = f"{_name(memory)} is about files that are gone: {', '.join(memory.files[:3])}"
        return [Finding("deleted-files", ids, message, f"evlog forget {short}")]
    wanted = paired or memory.pinned or memory.recalls or memory.general or memory.path
    if not wanted and not links.neighbours(db, memory, 1):
        message = f"{_name(memory)} has no links and was never asked for"
        verb = "forget" if idle > STALE_TASK else "pin"  # A new one has not had its chance yet.
        return [Finding("orphan", ids, message, f"evlog {verb} {short}")]
    return []


def _pairs(active: list[Memory]) -> Iterator[Finding]:
    """Compare each memory with the newer ones of its type that share the most words."""
    holders: defaultdict[tuple[str, str, str], list[int]] = defaultdict(list)
    words = [frozenset(terms(memory.text[:600])) for memory in active]
    for index, old in enumerate(active):
        shared: Counter[int] = Counter()
        for word in sorted(words[index]):
            shared.update(holders[old.namespace, old.type, word][-50:])
            holders[old.namespace, old.type, word].append(index)
        for other, _ in shared.most_common(5):
            new, a, b = active[other], words[index], words[other]
            fix = f"evlog supersede {old.id[:8]} --by {new.id[:8]}"
            if old.type in ("decision", "preference") and _conflict(old, new, a, b):
                message = f"{_name(old)} and the newer {_name(new)} may not both hold"
                yield Finding("conflict", (old.id, new.id), message, fix)
            elif len(a & b) >= 0.7 * len(a | b):
                message = f"{_name(old)} says nearly the same as {_name(new)}"
                yield Finding("duplicate", (old.id, new.id), message, fix)
            else:
                continue
            break


def _conflict(old: Memory, new: Memory, a: frozenset[str], b: frozenset[str]) -> bool:
    """Rival technologies for one subject, or nearly the same words with one turned round."""
    if "plan" in (old.source, new.source):
        return False
    x, y = (set(plain(m.text[:300]).replace("postgresql", "postgres").split()) for m in (old, new))
    families = (set(names.split()) for names in RIVAL_TECHNOLOGIES)
    rivals = any(family & (x - y) and family & (y - x) for family in families)
    turned = bool(x & _NEGATIONS) != bool(y & _NEGATIONS)
    figures = all(any(word[0].isdigit() for word in only) for only in (x - y, y - x))
    alike = len(a & b) >= 0.5 * len(a | b)
    return (rivals and any(map(is_telling, a & b))) or (alike and (turned or figures))
