"""Recognises what other programs copy into a vault: conflict copies, and whole older folders."""

import os
import re
from contextlib import suppress

from evlog.eventlog import disk
from evlog.eventlog.redact import START
from evlog.hooks.reactors.vault_edits.edits import File, went_back
from evlog.projections.text import note_file
from evlog.projections.vault import memory_note
from evlog.projections.vault.layout import TRASH
from evlog.projections.vault.manifest import GONE, UNSETTLED, Manifest, Row, stamp

CONFLICT = "it is a sync conflict copy, and was not taken in; merge and delete it, or rename it"
# Syncthing; Dropbox, Nextcloud and Obsidian Sync; Dropbox again; ownCloud; Seafile.
_NAMED = re.compile(
    r"(?i)\.sync-conflict-\d{8}-\d{6}|\([^()]*conflicted copy[^()]*\)"
    r"|\([\w ]+ conflict(?: \(?\d+\)?)?\)|_conflict-\d{8}-\d{6}|\(SFConflict "
)
_NUMBERED = re.compile(r"(.+) (?:[2-9]|\([1-9]\))(\.md|\.canvas|\.base)")  # iCloud; Google Drive.
_SHARED_WORDS = 0.8
_SIGNS = 2  # An editor can make one file look like a copy, but seldom two.


def has_conflict_name(path: str) -> bool:
    """Say whether a file's name alone shows that it is a conflict copy."""
    return bool(_NAMED.search(path.rpartition("/")[2]))


def is_conflict_copy(manifest: Manifest, file: File) -> bool:
    """Say whether a new file is a conflict copy.

    People number their notes too, so a numbered one must repeat a note that was there before.
    """
    if has_conflict_name(file.path):
        return True
    numbered = _NUMBERED.fullmatch(file.path)
    if not numbered or not (original := disk.read(manifest.file(numbered[1] + numbered[2]))):
        return False
    text, row = note_file.text_of(file.data), manifest.row(numbered[1] + numbered[2])
    if memory_note.id_in(text) or START in text:
        return True
    ours, theirs = (set(re.findall(r"\w+", each)) for each in (text, note_file.text_of(original)))
    shared = len(ours & theirs) / (min(len(ours), len(theirs)) or 1)
    return bool(row.digest or row.id) and shared >= _SHARED_WORDS


def folder_was_replaced(manifest: Manifest, changed: list[str]) -> bool:
    """Say whether a copy has taken the place of the vault, or was poured over it."""
    signs = 0
    for path in changed:
        row = manifest.row(path)
        if row.digest and row.stamp not in ("", GONE) and not path.startswith(TRASH):
            with suppress(OSError):
                signs += _was_copied_in(manifest, row)
        if signs >= _SIGNS:
            return True
    return False


def _was_copied_in(manifest: Manifest, row: Row) -> bool:
    status = os.stat(manifest.file(row.path))
    if stamp(status) == row.stamp.removesuffix(UNSETTLED):
        return False
    data = disk.read(manifest.file(row.path)) or b""
    if went_back(status, row) or row.explains(data):
        return True
    now, was = (memory_note.state_in(note_file.text_of(each)) for each in (data, row.base or b""))
    return bool(now and was and now.marked < was.marked)
