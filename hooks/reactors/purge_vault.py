"""The part of a purge that deletes files of the vault, and summary blocks.

The vault in use is cleaned by its manifest. One that is away cannot keep a manifest, which quotes
its notes. It gets a list of hashes instead, and is cleaned by what its files say once it is back.
A former vault in the home is cleaned in the same way. One elsewhere is the user's, and is left.
"""

import os
import re
import sqlite3
from contextlib import ExitStack, closing, suppress

from msgspec.structs import replace

from evlog.eventlog import disk, events, purges
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, erased, make_id
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.redact import START
from evlog.hooks.reactors.vault_edits import attachments, note_history, notes, scan
from evlog.projections.runtime import view
from evlog.projections.summary import file as summary
from evlog.projections.text import markers, note_file, private_text
from evlog.projections.vault import folders, memory_note, pages
from evlog.projections.vault import manifest as manifests
from evlog.projections.vault.layout import REMOVED, TRASH
from evlog.projections.vault.manifest import Manifest
from evlog.projections.vault.writer import remove_empty_folders

_FILE_EVENTS = (events.NoteSaved.TAG, events.AttachmentSaved.TAG)
_WAIT = 3600.0


def erase(log: Log) -> None:
    """Erase the records, and first the files that would be left behind with their text."""
    with manifests.lock(log.home, _WAIT), ExitStack() as stack:
        log.erase(_Eraser(log.home, stack).notice)


class _Eraser:
    """Sees each record before it is erased, and deletes the file that a person typed it in.

    An edit of such a file would bring the text back. The rebuild writes what remains of it.
    A file that only loses a phrase stays: the log keeps that phrase out of every edit.
    """

    def __init__(self, home: Home, stack: ExitStack) -> None:
        self._home = home
        self._showing: dict[str, str] = {}
        self._trashed: dict[str, list[str]] = {}
        self._absent = folders.former(home)
        self._manifest = stack.enter_context(manifests.opened(home))
        try:
            folders.require(home, written=self._manifest.has_files())
        except folders.UnreachableError:
            stack.close()
            folders.remember_as_away(home)
            self._absent.append(home.vault)
        else:
            rows = self._manifest.rows("parents != ''")
            self._showing = {name: row.path for row in rows for name in row.versions}
            for file in trash(home.vault):
                self._trashed.setdefault(_name_before_trash(file), []).append(file)
        for root in self._absent:
            disk.append(folders.pending_purge(home, root), b"")
            manifests.delete(home, root)

    def notice(self, record: Record, phrases: list[str]) -> None:
        """Delete what shows this record, or note it for a folder that is out of reach."""
        if record.type == events.SummaryPlaced.TAG and record.data.get("active", True):
            try:
                summary.remove_block(record.data["key"])
            except OSError as error:
                self._home.report("purge", error)
        if phrases:
            name = _name_before_trash(str(record.data.get("path")))
            for file in self._trashed.pop(name, ()):
                with suppress(OSError):  # The purge names what is left.
                    _cross_out(file, phrases)
            self._note_for_absent(phrases)
            return
        if record.id in self._showing:
            _drop(self._home, self._manifest, self._showing[record.id])
        if record.type not in _FILE_EVENTS:
            return
        body = record.data
        path, name = str(body.get("path")), _name_before_trash(str(body.get("path")))
        for file in self._trashed.pop(name, ()):
            _delete(self._home, file)
        content = body.get("digest")
        if record.type == events.NoteSaved.TAG:
            content = _words(f"{body.get('text', '')} {body.get('after', '')}")
        self._note_for_absent([make_id(path), make_id(path, str(content)), make_id(TRASH, name)])

    def _note_for_absent(self, hashes: list[str]) -> None:
        for root in self._absent:
            disk.append(folders.pending_purge(self._home, root), f"{' '.join(hashes)}\n".encode())


def _cross_out(file: str, phrases: list[str]) -> None:
    text, codec = note_file.decode(disk.read(file) or b"")
    if (rest := purges.crossed_out(text, phrases)) != text:
        disk.rewrite(file, note_file.NoteFile(rest, codec=codec).data)


def trash(root: str) -> list[str]:
    """Return the files in a vault's trash."""
    return disk.files(os.path.join(root, TRASH))


def _name_before_trash(path: str) -> str:
    """Return a file's name without what evlog or Obsidian adds to it in the trash."""
    added = rf"(?: \d+|(?:-[0-9a-f]{{6}})?{re.escape(REMOVED)})(?=\.\w+$)"
    return re.sub(added, "", os.path.basename(path))


def _words(text: str) -> str:
    return " ".join(text.split())


def clean(log: Log) -> None:
    """After the rebuild, delete the pages that a pending edit kept in place, and their trash."""
    home = log.home
    with suppress(folders.UnreachableError), manifests.held(home, _WAIT) as manifest:
        for owner in ("vault", "rollups"):
            if db := view.open_view(home, owner):
                with closing(db):
                    for path in manifest.paths("owner = ?", owner) - pages.paths(db):
                        _drop(home, manifest, path)
        _clean_trash(log, manifest.root, set())
        manifest.compact()
    for root in folders.former(home):
        if folders.is_in_home(home, root):
            _clean_without_manifest(log, root)


def clean_after_absence(log: Log) -> None:
    """Clean the vault if it has missed a purge and is back."""
    home = log.home
    if os.path.exists(folders.pending_purge(home, home.vault)):
        with suppress(folders.UnreachableError), manifests.lock(home, _WAIT):
            folders.require_folder(home)
            manifests.delete(home, home.vault)
            _clean_without_manifest(log, home.vault)


def _clean_without_manifest(log: Log, root: str) -> None:
    """Delete what was purged, and all generated text, which the log can give again."""
    home, pending = log.home, folders.pending_purge(log.home, root)
    db = view.open_view(home, "graph")
    if db is None:
        return
    with closing(db):
        cleaner = _Cleaner(log, db, set((disk.read(pending) or b"").decode().split()))
    phrases = sorted(each for each in cleaner.hashes if "-" in each)
    for path, entry in [*scan.walk(root, ""), *scan.walk(os.path.join(root, TRASH), f"{TRASH}/")]:
        try:
            cleaner.clean(path, entry.path)
            if phrases and path.endswith((".md", ".canvas", ".base", ".svg")):
                _cross_out(entry.path, phrases)
        except OSError as error:
            home.report("purge", f"a file in {root} is left as it was ({error.strerror})")
    _clean_trash(log, root, cleaner.hashes)
    disk.remove(pending)


class _Cleaner:
    """Judges a file by what it says, and by the hashes of the purged notes and attachments."""

    def __init__(self, log: Log, db: sqlite3.Connection, hashes: set[str]) -> None:
        self.log, self.hashes, self.recorder = log, hashes, Recorder(log.home)
        self.kept_notes = {note.path for note in note_history.every_note(db) if note.shown}

    def clean(self, path: str, file: str) -> None:
        is_note = path.endswith(".md")
        if not is_note and make_id(path) not in self.hashes:
            return
        data = disk.read(file) or b""
        if not is_note:
            digest = attachments.fingerprint(attachments.redacted(self.recorder, data))
            if make_id(path, digest) in self.hashes:
                disk.remove(file)
            return
        parts = note_file.read(data)
        if self._was_purged(path, parts, note_file.text_of(data)) or _is_generated(parts):
            disk.remove(file)
        elif parts.block and _is_untouched(parts.block):
            empty = markers.with_checksum("", markers.written_from(parts.block))
            disk.rewrite(file, replace(parts, block=empty).data)

    def _was_purged(self, path: str, parts: note_file.NoteFile, text: str) -> bool:
        if make_id(path) in self.hashes:
            stored = notes.redacted(parts, self.recorder.redact)
            version = make_id(path, _words(f"{stored.before} {stored.after}"))
            if path not in self.kept_notes or version in self.hashes:
                return True
        return _shows_purged(self.log, text)


def _shows_purged(log: Log, text: str) -> bool:
    """Say whether a note names a memory or a version that was purged."""
    state = memory_note.state_in(text)
    names = [memory_note.id_in(text), *(state.revisions if state else ())]
    names += markers.written_from(markers.split(text)[1]) or ()
    return any(names) and bool(log.purged(erased(name) for name in names if name))


def _is_generated(parts: note_file.NoteFile) -> bool:
    """Say whether a note holds nothing that a person typed or ticked."""
    if parts.block is not None:
        return _is_untouched(parts.block) and not notes.has_own_text(parts, is_page=True)
    return memory_note.is_unedited(note_file.readable(parts.before, parts.codec))


def _is_untouched(block: str) -> bool:
    return markers.as_generated(block) == markers.without_checksum(block)


def _clean_trash(log: Log, root: str, hashes: set[str]) -> None:
    """Delete what was purged, and evlog's own notes, which may quote it. Private spans stay."""
    for file in trash(root):
        try:
            text = note_file.text_of(disk.read(file) or b"") if file.endswith(".md") else ""
            ours = os.path.splitext(file)[0].endswith(REMOVED)
            if make_id(TRASH, _name_before_trash(file)) in hashes or _shows_purged(log, text):
                disk.remove(file)
            elif ours or memory_note.id_in(text) or START in text:
                _keep_only_private(file, text)
        except OSError as error:
            log.home.report("purge", f"a file in {root} is left as it was ({error.strerror})")


def _keep_only_private(file: str, text: str) -> None:
    """Delete a file. Its private spans are nowhere else, so they stay in a file of their own."""
    if spans := private_text.spans_of(text):
        name = memory_note.id_in(text)
        head = f"---\nid: {name}\nchecksum:\n---\n" if name else ""  # For a purge of that memory.
        kept = head + "\n".join(spans) + "\n"
        target = os.path.join(os.path.dirname(file), f"private-{make_id(kept)[:8]}{REMOVED}.md")
        if target == file:
            return
        disk.write(target, kept.encode(), mode=0o666)
    disk.remove(file)


def _drop(home: Home, manifest: Manifest, path: str) -> None:
    """Delete a file, edited or not, in such a way that its going is no edit either."""
    _delete(home, manifest.file(path))
    manifest.drop(path)
    remove_empty_folders(manifest, path)


def _delete(home: Home, file: str) -> None:
    try:
        disk.remove(file)
    except OSError as error:
        home.report("purge", f"a file in {home.vault} could not be deleted ({error.strerror})")
