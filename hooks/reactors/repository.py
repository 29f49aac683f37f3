"""Asks the repository about the notes in force, and leaves the answers for the hooks.

A note's *claims* are the paths and identifiers that it names and that the repository has held. So
a note about code that is not written yet has none. The answers differ from one checkout to the
next, so they are kept in a file. The log gets only what the summary and the vault must show.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import cache, partial
from time import monotonic

from msgspec.structs import replace

from evlog.eventlog import clock, disk, state
from evlog.eventlog.events import MemoryChecked
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place
from evlog.eventlog.recorder import Recorder
from evlog.hooks.injection import graph_view
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.findings import Findings, Revert, Survey, holds, key_of, notes_in_force
from evlog.hooks.reactors.repository_git import Git
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import Cause, Memory
from evlog.projections.memory.piece import TRUNKS
from evlog.projections.runtime import view

_SECONDS, _CLAIMING_SECONDS = 60.0, 10.0
_NOTES_AT_ONCE = 25  # Git's search grows with the number of names.
_SESSIONS, _COMMITS = 100, 200
_MOST_CLAIMS = 12
_PATH = (
    r"(?<![\w./~:@$<-])(?:\./)?"
    r"(\.?[\w-]+(?:/(?:\[+[\w.]+\]+[\w.]*|\([\w-]+\)|[\w.+-]+))+"  # Routes have brackets.
    r"|\.?[\w-]{2,}(?:\.[a-z][a-z\d]{0,9})+\b(?!\())"
)
# A word that no prose has: it has an underscore, or a capital after a small letter.
_IDENTIFIER = r"\b(?=\w*(?:[A-Za-z\d]_\w|[a-z][A-Z]))[A-Za-z_]\w{4,79}\b"
_PRODUCT = r"(?:Type|Java)Script|Git(?:Hub|Lab)|(?:Postgre|My)SQL|GraphQL|macOS|OpenAI|MongoDB"
_IN_CODE = r"`([A-Za-z_]\w{3,79})(?:`|\(|\.\w+\()"
_REMOVED = r"(?:remov|dropp|delet|renam|replac|retir)ed|no longer \w+|instead of|gone"
_METHOD = r"\w\.([A-Za-z_]\w{3,79})\("


def follow(log: Log, place: Place, *, thorough: bool = True) -> None:
    """Bring the findings up to date. Unless ``thorough``, only if the checkout has changed."""
    home = log.home
    lock = home.lock("repository", _SECONDS if thorough else 0)
    if place.git and os.path.isdir(place.root) and lock.acquire():
        try:
            checkout, source = Checkout(home, place), view.current(home, "graph")
            if thorough or not checkout.is_surveyed:
                _survey(checkout, *_subjects(log, place))
            if view.current(home, "graph") != source:  # A purge may have erased some of the names.
                disk.remove(checkout.path)
        finally:
            lock.release()


def record(log: Log, place: Place) -> bool:
    """Append the findings that differ from those in the log. Say whether there were any.

    Only the commits of a main branch count, since the files that show them serve every branch.
    """
    checkout, recorder = Checkout(log.home, place), Recorder(log.home)
    records = []  # A damaged view is reported, and ends the block.
    with graph_view.opened(log) as db:
        is_admitted = recorder.admits(place.project, clock.now(), place.root)
        if not (db and place.branch and checkout.is_surveyed and is_admitted):
            return False
        checks_of = _changed_checks if checkout.is_trunk(place.branch) else _merged_causes
        records = [
            recorder.record(
                check,
                project=place.project,
                time=clock.after(queries.fact_time(db, MemoryChecked, check.key)),
            )
            for check in checks_of(db, checkout)
        ]
    if records:
        log.append(records)
    return bool(records)


def _changed_checks(db: sqlite3.Connection, checkout: Checkout) -> Iterator[MemoryChecked]:
    """A check stands against a checkout that is behind it, or that lacks the memory's branch."""
    place, survey = checkout.place, checkout.survey
    project = queries.canonical(db, place.project)
    recorded = (fact for _, fact in queries.facts(db, MemoryChecked) if fact.gone or fact.reverted)
    memories = [m for m in queries.shown(db, (f.key for f in recorded)) if m.project == project]
    memories += queries.replaced(db, project)
    if survey.gone or survey.reverts:
        memories += notes_in_force(db, place)
    if survey.reverts:
        memories += queries.latest(db, project, "milestone", _COMMITS, ())
    git = Git(place.root, _SECONDS)
    still_committed = cache(lambda: git.find(sorted(survey.gone), survey.head))
    for memory in {memory.id: memory for memory in memories}.values():
        if checkout.is_merged(memory.branch, memory.time) is False:
            continue
        last, gone = checks.last(db, memory), checkout.gone(memory)
        causes = _fates(memory, partial(checkout.fate, db))
        check = replace(last, reverted=checkout.tells_of_revert(db, memory), causes=causes)
        if checks.with_gone(check, memory, gone) == last:
            continue
        if (held := still_committed()) is None:
            return  # Git failed, and is asked again next time.
        check = checks.with_gone(check, memory, [name for name in gone if name not in held])
        if check != last and survey.committed >= last.committed:
            yield replace(check, branch=place.branch, committed=survey.committed)


def _merged_causes(db: sqlite3.Connection, checkout: Checkout) -> Iterator[MemoryChecked]:
    """Some users never check out a main branch. For them, a later branch shows a merge."""
    place, findings = checkout.place, checkout.findings
    git = Git(place.root, _SECONDS)
    mains = cache(lambda: git.main_tips(findings.trunk))

    def fate(note: Memory, cause: Cause) -> str:
        if (known := checks.fate(db, note, cause)) != checks.UNMERGED:
            return known
        found = known if cause.branch == place.branch else checkout.fate(db, note, cause)
        tip = findings.tips.get(cause.branch)
        if found != known and mains():
            if not tip:  # Another machine may have it, and have seen the same main branch.
                return known if checks.last(db, note).committed >= max(mains().values()) else found
            left = findings.left.get(cause.branch, {})
            answers = (git.merged(tip, left, head=main) for main in mains())
            if all(merged is False and time <= cause.time for merged, time in answers):
                return known  # This branch is stacked on that one.
        return found

    for note in queries.replaced(db, queries.canonical(db, place.project)):
        last = checks.last(db, note)
        if checks.reprieve(db, note) and (causes := _fates(note, fate)) != last.causes:
            committed = max([last.committed, *mains().values()])
            yield replace(last, causes=causes, committed=committed)


def _fates(note: Memory, fate_of: Callable[[Memory, Cause], str]) -> tuple[tuple[str, str], ...]:
    """Return the fates of a note's causes. That a main branch has its own goes without saying."""
    fates = ((cause, fate_of(note, cause)) for cause in note.standing.causes)
    return tuple((c.id, fate) for c, fate in fates if fate != checks.HERE or c.branch not in TRUNKS)


def names_in(text: str) -> list[str]:
    """Return the words of a text that may be paths or identifiers."""
    text = re.sub(r"\w+://\S+", "", text[: checks.READ])
    patterns = (_IDENTIFIER, _IN_CODE, _METHOD, _PATH)
    found = [name for pattern in patterns for name in re.findall(pattern, text)]
    found = [name for name in found if not re.fullmatch(_PRODUCT, name)]
    return list(dict.fromkeys(name.rstrip(".") for name in found if name.isascii()))[:_MOST_CLAIMS]


def _subjects(log: Log, place: Place) -> tuple[list[Memory], set[str]]:
    """Return the notes in force, and the branches that those and the latest sessions depend on."""
    with graph_view.opened(log) as db:
        if db:
            project, notes = queries.canonical(db, place.project), notes_in_force(db, place)
            sessions = queries.latest(db, project, "summary", _SESSIONS, ())
            causes = (c for m in queries.replaced(db, project) for c in m.standing.causes)
            return notes, {m.branch for m in notes + sessions} | {c.branch for c in causes}
    return [], set()


def _survey(checkout: Checkout, notes: list[Memory], branches: set[str]) -> None:
    if not branches:
        return
    place, findings, last = checkout.place, checkout.findings, checkout.survey
    git, stamps = Git(place.root, _SECONDS), checkout.stamps
    head = last.head if checkout.is_surveyed else git.commit_of("HEAD")
    if head is None:
        return
    if not (checkout.is_surveyed and findings.trunk):
        findings.trunk = git.trunk(findings.trunk)
    branches = branches - {*TRUNKS, "HEAD", findings.trunk}
    reverts = git.reverts() if head and head != last.head else last.reverts
    if reverts is None:
        return  # The last survey stands, and git is asked again next time.
    merged, merges = _merged(git, checkout, branches, head, reverts) if head else ({}, {})
    gone = _update_claims(git, checkout, notes, has_commits=bool(head))
    committed = (head == last.head and last.committed) or git.time_of(head or "HEAD")
    surveys = {root: each for root, each in findings.surveys.items() if os.path.isdir(root)}
    surveys[place.root] = Survey(
        stamps, place.branch, head, gone, reverts, merged, findings.tips, merges, committed
    )
    findings.surveys = surveys
    if findings != state.load(checkout.path, Findings, None):  # A prepared briefing goes with it.
        state.save(checkout.path, findings)


def _merged(
    git: Git, checkout: Checkout, branches: set[str], head: str, reverts: list[Revert]
) -> tuple[dict[str, bool | None], dict[str, int]]:
    """Say of each branch whether it is merged, and when any of it last was.

    An answer stands while neither side has moved.
    """
    if not branches:
        return {}, {}
    findings, last = checkout.findings, checkout.survey
    reverted = {revert.commit for revert in reverts}
    tips = findings.tips | (git.tips(findings.left) or {})
    findings.tips = {branch: tips[branch] for branch in branches & tips.keys()}
    findings.left = {branch: findings.left.get(branch, {}) for branch in findings.tips}
    merges = {branch: time for branch, time in git.merges().items() if branch in branches}
    merged: dict[str, bool | None] = {b: b in merges or None for b in branches - tips.keys()}
    has_grown = last.head == head or git.ask("merge-base", "--is-ancestor", last.head, head) == ""
    for branch, tip in [*findings.tips.items()]:
        is_unmoved = has_grown and last.tips.get(branch) == tip and branch in last.merged
        known = last.merged[branch] if is_unmoved else None
        stands = (known and reverts == last.reverts) or (known is False and last.head == head)
        if stands:
            merged[branch], time = known, last.merges.get(branch, 0)
        else:
            merged[branch], time = git.merged(tip, findings.left[branch], reverted)
        if time > merges.get(branch, 0):
            merges[branch] = time
        if merged[branch] and not stands and git.has_no_commits(branch):
            merged[branch] = False if checkout.is_in_another_tree(branch) else None
        elif merged[branch] is False and is_unmoved and known is None:
            merged[branch] = None  # Later work may have hidden the signs of a squash.
        elif merged[branch] is None and git.commit_of(f"{tip}^{{commit}}") == "":
            del findings.tips[branch]  # Git has pruned it.
    if checkout.is_trunk(checkout.place.branch):
        abandoned = (findings.unmerged & branches) - findings.tips.keys()
        findings.unmerged = abandoned | {branch for branch in merged if merged[branch] is False}
    return merged, merges


def _update_claims(
    git: Git, checkout: Checkout, notes: list[Memory], *, has_commits: bool
) -> set[str]:
    """Keep the claims of just these notes in the findings. Return those that are gone."""
    place, findings, last = checkout.place, checkout.findings, checkout.survey
    keyed = {key_of(note): note for note in notes}
    findings.claims = {key: names for key, names in findings.claims.items() if key in keyed}
    claimed = {name for names in findings.claims.values() for name in names}
    findings.homes = {name: findings.homes.get(name, "") for name in claimed}
    gone = {name for name in claimed if not checkout.is_at_home(name)}
    if checkout.is_small or not (checkout.is_surveyed and gone <= last.gone):
        moved = git.find(sorted(gone))
        findings.homes |= moved or {}
        gone = set() if moved is None else gone - moved.keys()

    new = [note for key, note in keyed.items() if key not in findings.claims]
    deadline = monotonic() + _CLAIMING_SECONDS
    for start in range(0, len(new), _NOTES_AT_ONCE):
        lost = _claim(git, findings, place, new[start : start + _NOTES_AT_ONCE], has_commits)
        gone |= lost or set()
        if lost is None or monotonic() > deadline:
            break  # The rest is left for the next time.
    return gone


def _claim(
    git: Git, findings: Findings, place: Place, notes: list[Memory], has_commits: bool
) -> set[str] | None:
    """Find the claims of new notes. Return those that are gone already, or None if git failed."""
    names = {note.id: names_in(note.text) for note in notes}
    homes: dict[str, str] = {}
    for note in notes:  # Most names are in the files that the note's turn edited.
        for name in names[note.id]:
            own = (file for file in note.files if not file.endswith(".md"))
            if file := next((f for f in own if holds(place.root, f, name)), None):
                homes[name] = file
    found = git.find(sorted({name for each in names.values() for name in each} - homes.keys()))
    if found is None:
        return None
    homes |= found
    lost: dict[str, str] = {}
    for note in notes:
        missing = [n for n in names[note.id] if n not in homes and not _says_removed(note, n)]
        tip = findings.tips.get(note.branch, "HEAD")
        commits = git.commits_around(note.time, tip) if missing and has_commits else None
        then: dict[str, str] = {}
        for commit in commits or ():
            then |= git.find(missing, commit) or {}
        held = [name for name in names[note.id] if name in homes | then]
        # `apiClient.get` names an identifier, but `retry_policy.py` only its file.
        stems = {name.rpartition("/")[2].partition(".")[0] for name in held if "." in name}
        findings.claims[key_of(note)] = [name for name in held if name not in stems]
        lost |= then
    findings.homes |= lost | homes
    return set(lost)


def _says_removed(note: Memory, name: str) -> bool:
    """Say whether a note itself tells that a name is gone, which is then no news against it."""
    named = rf"\S*{re.escape(name)}\S*"
    told = rf"(?i)\b(?:{_REMOVED}) (?:the )?{named}|{named} (?:was|is|has been) (?:{_REMOVED})"
    return bool(re.search(told, note.text[: checks.READ]))
