"""Which file carries a project's summary block. Private history must never be committed."""

import os
import sqlite3
from contextlib import closing

from evlog.eventlog import disk, events
from evlog.eventlog.log import Log
from evlog.eventlog.project import Place
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.project_links import SUMMARY_FILES
from evlog.projections.memory import queries
from evlog.projections.runtime import view
from evlog.projections.summary.file import write_block


def placed(db: sqlite3.Connection, place: Place) -> list[events.SummaryPlaced]:
    """Return the files that carry the block for this work tree."""
    project, root = queries.canonical(db, place.project), os.path.join(place.root, "")
    facts = queries.facts(db, events.SummaryPlaced)
    return [
        f for p, f in facts if f.active and p == project and (f.fixed or f.key.startswith(root))
    ]


def choose(place: Place) -> str:
    """Return the file for the block, or nothing in a folder that is no project."""
    if place.root in (os.path.realpath(os.path.expanduser("~")), os.path.dirname(place.root)):
        return ""
    main, rule = (os.path.join(place.root, name) for name in SUMMARY_FILES)
    if not os.path.lexists(main):
        unsuitable = os.path.lexists(os.path.join(place.root, "AGENTS.md"))
    else:
        present = disk.read(main) or b""
        unsuitable = b"\0" in present  # UTF-16, which the client cannot read.
    return rule if unsuitable or _tracked(main) or _tracked(os.path.realpath(main)) else main


def _tracked(path: str) -> bool:
    import subprocess

    folder, name = os.path.split(path)
    command = ["git", "-C", folder, "ls-files", "--error-unmatch", "--", name]
    try:
        return not subprocess.run(command, capture_output=True, timeout=10, check=False).returncode
    except (OSError, subprocess.TimeoutExpired):
        return os.path.lexists(path) and os.path.lexists(os.path.join(folder, ".git"))


def move(log: Log, place: Place, old: list[str], new: str, *, fixed: bool = False) -> None:
    """Take the block out of the ``old`` files, and let the next update write it to ``new``."""
    old = [path for path in old if path != new]
    facts = [events.SummaryPlaced(path, active=False) for path in old]
    facts += [events.SummaryPlaced(new, fixed=fixed)] if new else []
    if new and not fixed and not os.path.lexists(new):
        keep_out_of_git(place, new)
    recorder = Recorder(log.home)
    with log.home.lock("view-summary", 60):  # Or a running worker could write it back.
        log.append(recorder.record(fact, project=place.project) for fact in facts)
        for path in filter(os.path.isfile, old):
            write_block(path, "")
            keep_out_of_git(place, path, undo=True)


def keep_out_of_git(place: Place, path: str, *, undo: bool = False) -> None:
    """List a file of ours in ``.git/info/exclude``, or take our line out again."""
    if not place.git:
        return
    file = os.path.join(place.git, "info", "exclude")
    entry = os.fsencode(f"# evlog\n/{place.relative(path)}\n")
    present = disk.read(file) or b""
    if undo and entry in present:
        disk.rewrite(file, present.replace(entry, b""))
    elif not undo and entry not in present:
        disk.rewrite(file, present + b"\n" * (present[-1:] not in b"\n") + entry)


def review(log: Log, place: Place) -> None:
    """Move the block if its CLAUDE.md has been committed, or an AGENTS.md has come, since init."""
    if (db := view.open_view(log.home, "graph")) is None:
        return
    with closing(db):
        chosen = [fact.key for fact in placed(db, place) if not fact.fixed]
    main = os.path.join(place.root, SUMMARY_FILES[0])
    if main in chosen and (better := choose(place)) not in ("", main):
        move(log, place, [main], better)
