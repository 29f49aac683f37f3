"""What the repository reactor finds out about notes, in the form in which the hooks read it."""

import os
import re
import sqlite3
from itertools import pairwise

from msgspec import Struct

from evlog.eventlog.git import cache, files
from evlog.eventlog.project import Place
from evlog.eventlog.record import make_id
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import Memory

NOTE_TYPES = ("decision", "lesson", "preference", "task", "context", "observation")
MOST_NOTES = 2000  # Of each type.


class Revert(Struct, frozen=True, array_like=True):
    """A commit that stands reverted."""

    commit: str  # Empty if the revert names only the subject.
    subject: str
    time: int  # When it was reverted.


class Survey(Struct, frozen=True):
    """What git said of one work tree, when its files were as ``stamps`` has them."""

    stamps: cache.Stamps = {}
    branch: str = ""
    head: str = ""
    gone: set[str] = set()
    reverts: list[Revert] = []
    merged: dict[str, bool | None] = {}  # None for a branch that git knows nothing of.
    tips: dict[str, str] = {}  # The commits at which those branches stood.
    merges: dict[str, int] = {}  # Up to when the head has the work of each of them.
    committed: int = 0  # When the head was made.


class Findings(Struct):
    """What is known of one repository. Deleting it costs only the time to ask again."""

    claims: dict[str, list[str]] = {}  # By `key_of` their note.
    homes: dict[str, str] = {}  # The file in which each claim was last seen.
    tips: dict[str, str] = {}  # Each branch's last known commit, kept for when it is deleted.
    surveys: dict[str, Survey] = {}  # By the top of the work tree.
    left: dict[str, dict[str, int]] = {}  # When work on a branch was left, by its commit then.
    unmerged: set[str] = set()  # As a main branch last found. It outlasts their commits.
    trunk: str = ""  # The main branch, which may have any name.


def notes_in_force(db: sqlite3.Connection, place: Place) -> list[Memory]:
    """Return what someone stated in the project, and could be wrong about now.

    That includes what is superseded, but still holds on the main branch.
    """
    project = queries.canonical(db, place.project)
    found = [m for kind in NOTE_TYPES for m in queries.latest(db, project, kind, MOST_NOTES, ())]
    found += [m for m in queries.replaced(db, project) if checks.reprieve(db, m)]
    return [m for m in found if not (m.is_plan or m.is_compaction or m.is_todo or m.general)]


def key_of(note: Memory) -> str:
    """Return what a note's claims are kept under. An edit gives it another key."""
    return make_id(note.id, note.text)


def holds(root: str, file: str, name: str) -> bool:
    """Say whether a file of the work tree is, or has in it, a path or an identifier."""
    if not name.isidentifier():
        return f"/{name}/" in f"/{file}/" and os.path.lexists(os.path.join(root, file))
    parts = files.content(root, file).split(name.encode())
    borders = (before[-1:] + after[:1] for before, after in pairwise(parts))
    return any(not re.search(rb"\w", border) for border in borders)
