"""Which file carries a project's summary block. Private history must never be committed.

Each client offers the files that it loads, and the first that can be kept private is taken. If
none can, the block is written nowhere, and the briefing tells what it would have held.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress

from msgspec.structs import replace

from evlog.eventlog import clock, disk
from evlog.eventlog.events import SummaryPlaced
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place, is_within, locate
from evlog.eventlog.recorder import Recorder
from evlog.hooks import clients
from evlog.hooks.clients.interface import Client
from evlog.projections.memory import queries
from evlog.projections.memory.model import RULES_VERSION
from evlog.projections.runtime import view
from evlog.projections.summary import file, git


def placed(db: sqlite3.Connection, place: Place) -> list[SummaryPlaced]:
    """Return the files that carry the block for this work tree."""
    ours = queries.canonical(db, place.project)
    return [
        fact
        for project, fact in queries.facts(db, SummaryPlaced)
        if fact.active and project == ours and (fact.fixed or _is_in(fact, place.root))
    ]


def _is_in(fact: SummaryPlaced, root: str) -> bool:
    return fact.root == root if fact.root else is_within(fact.key, root)


def install(
    log: Log, db: sqlite3.Connection, place: Place, chosen: list[Client], named: str = ""
) -> list[str]:
    """Give each client a file for the block, and return the files. The next update writes them.

    The file ``named``, or one that was named before, comes first if it can be kept private.
    """
    before = placed(db, place)
    named = named or next((fact.key for fact in before if fact.fixed), "")
    wanted = [SummaryPlaced(named, fixed=True, root=place.root)]
    if named and _accepts(wanted[0]):
        disk.make_folder(os.path.dirname(named), 0o777)
    else:
        names = [client.name for client in chosen]
        others = [fact for fact in before if not fact.fixed and _client_of(fact) not in names]
        found = (_choose(place.root, client) for client in chosen)
        wanted = others + [fact for fact in found if fact]
    _change(log, db, place.project, before, wanted)
    return list(dict.fromkeys(fact.key for fact in wanted))


def uninstall(log: Log, db: sqlite3.Connection, fact: SummaryPlaced) -> None:
    """Take the block out of a file for good."""
    _change(log, db, "", [fact], [])


def exclude(path: str) -> None:
    """List another private file of evlog's making in ``.git/info/exclude``."""
    if versioned := git.find(path):
        versioned.exclude()


def review(log: Log, place: Place | None = None) -> bool:
    """Move each block whose file is no longer private. Say if the summary needs another update.

    Git is asked about the files of ``place``, by default the working directory's, and about any
    other that does not look as it was left.
    """
    if not view.has_version(log.home, "summary", RULES_VERSION):
        return False  # Its tables may differ. The update that rebuilds it reviews the files.
    db = view.open_view(log.home, "summary")
    if db is None:
        return False
    with closing(db):
        if not (facts := [pair for pair in queries.facts(db, SummaryPlaced) if pair[1].active]):
            return False
        here, changed = place.root if place else _working_directory(), False
        for project, fact in facts:
            try:
                changed |= _review(log, db, project, fact, here)
            except (OSError, UnicodeError) as error:
                log.home.report("summary", f"{fact.key}: {error}")
    return changed


def _review(log: Log, db: sqlite3.Connection, project: str, fact: SummaryPlaced, here: str) -> bool:
    whole = _completed(fact)
    if not os.path.isdir(file.root_of(whole)):
        return False
    root = whole.root or locate(os.path.dirname(whole.key)).root
    if whole == fact and not is_within(here, root) and file.looks_private(fact):
        return False
    better: SummaryPlaced | None = whole
    if not _accepts(whole):
        if not whole.root and queries.canonical(db, locate(root).project) != project:
            return False  # The user named a file outside the project.
        better = _choose(root, clients.get(_client_of(fact)))
    if better is None or better == fact:  # With nowhere to go, it is tried again next time.
        return False
    _change(log, db, project, [fact], [better])
    return True


def _working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def _client_of(fact: SummaryPlaced) -> str:
    return fact.client or clients.DEFAULT


def _completed(fact: SummaryPlaced) -> SummaryPlaced:
    """Add to a record of the first release, or of a moved folder, what its client says of it."""
    if fact.root or fact.fixed:
        return fact
    for client in clients.built_in():
        for offered in client.summary_files:
            if fact.key.endswith(os.sep + offered.path):
                root = fact.key.removesuffix(os.sep + offered.path)
                return replace(fact, root=root, client=client.name, hides=offered.hides)
    return fact


def _candidates(root: str, client: Client) -> Iterator[SummaryPlaced]:
    if root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(root)):
        return  # This folder is no project.
    for offered in client.summary_files:
        path = os.path.join(root, offered.path)
        yield SummaryPlaced(path, root=root, client=client.name, hides=offered.hides)


def _choose(root: str, client: Client) -> SummaryPlaced | None:
    return next(filter(_accepts, _candidates(root, client)), None)


def _accepts(fact: SummaryPlaced) -> bool:
    """Make a file ready for the block. If it may not have one, leave nothing of evlog's there."""
    with suppress(OSError):
        if file.make_private(fact):
            return True
        versioned = git.find(fact.key)
        if versioned and versioned.is_excluded():
            file.remove_block(fact.key)
            # Without evlog's entry, git can say whether the user ignores the file too.
            if file.make_private(fact):
                return True
            file.remove_block(fact.key)
    return False


def _change(
    log: Log,
    db: sqlite3.Connection,
    project: str,
    before: list[SummaryPlaced],
    wanted: list[SummaryPlaced],
) -> None:
    """Record that these files take the place of those, and take the block out of the old ones."""
    added = {fact.key: fact for fact in wanted}
    dropped = [fact.key for fact in before if fact.key not in added]
    facts = [SummaryPlaced(path, active=False) for path in dropped]
    facts += [fact for fact in added.values() if fact not in before]
    recorder = Recorder(log.home)
    records = [
        recorder.record(
            fact, project=project, time=clock.after(queries.fact_time(db, SummaryPlaced, fact.key))
        )
        for fact in facts
    ]
    with log.home.lock("view-summary", 60):  # Or a running worker could write it back.
        log.append(records)
        for path in dropped:
            file.remove_block(path)
