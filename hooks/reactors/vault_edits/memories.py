"""An edit of the note that evlog wrote for one memory.

The note is compared with what it was edited from, never with the log's present state. That is the
manifest's text, if the note still names the same state, and otherwise the state that it names.
Only the differences become events, merged with whatever has happened to the memory since.
"""

from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.record import erased
from evlog.hooks.reactors.vault_edits import upgrade
from evlog.hooks.reactors.vault_edits.edits import Edits, File
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import marks
from evlog.projections.text import markdown, markers, merging, note_file
from evlog.projections.vault import memory_note
from evlog.projections.vault.manifest import FileRow, Page
from evlog.projections.vault.memory_note import NoteState, Reading, read, reading_of

_AHEAD = (
    "it holds an edit from another machine; run `evlog sync` on both, "
    "or delete its `written_from` line to take it in as it is"
)


def take(edits: Edits, file: File, row: FileRow, memory: Memory) -> None:
    """Record how the note differs from what it was edited from."""
    raw = note_file.text_of(file.data)
    text = edits.recorder.redact(raw)
    now, state = read(text, memory), memory_note.state_in(raw)
    # Another machine that shares the folder may know more. Its note then stands until we sync.
    ahead = bool(state and state.marked > memory.marked)
    if _follows_the_manifest(edits, file, row, raw):
        was = read(edits.recorder.redact(note_file.text_of(row.base or b"")), memory)
        parents = row.versions
    else:
        history = _History(edits, memory, raw)
        missing = set(state.revisions if state else ()) - history.revisions.keys()
        if missing and edits.log.purged(map(erased, missing)):
            was, parents, ahead = now, memory.revisions, False  # A purged edit must not return.
        elif missing and now.content == reading_of(memory).content:
            was, parents, ahead = history.guess(now)[0], memory.revisions, True
        elif missing and not edits.no_manifest:
            edits.leave(file.path, file.status, _AHEAD)
            return
        elif state and not missing:
            was, parents = history.at(state, now)
        else:
            was, parents = history.guess(now)

    if not now.body.strip():
        now = replace(now, body=was.body)  # An editor may be halfway through saving.
    parents = _revise(edits, file, memory, now, was, parents)
    # What broken front matter did not say counts as unset, so mending it undoes nothing.
    for before, after in ((was.ticked, now.ticked), (was.done, now.done)):
        if after is not None and after != bool(before):
            _change_status(edits, file.path, memory, after, now.superseded)
            break
    if now.pinned is not None and now.pinned not in (bool(was.pinned), memory.pinned):
        pin = events.MemoryPinned(memory.id, pinned=now.pinned)
        edits.mark(file.path, "pinned" if now.pinned else "unpinned", memory, pin)

    problem = markdown.problem(text)
    if not markdown.split_front_matter(text)[0] and memory_note.LAST_PROPERTY.search(text):
        problem = problem or "the front matter has no opening `---`"
    page = Page(text.encode(), f"memory:{memory.id}", memory.id, parents)
    edits.account(file, page, render=edits.no_manifest or not ahead, problem=problem)


def _change_status(edits: Edits, path: str, memory: Memory, ends: bool, superseded: bool) -> None:
    if ends and superseded and memory.status == "active" and memory.type != "task":
        edits.mark(path, f"retired “{memory.title}”", memory, events.MemorySuperseded(memory.id))
    elif not ends and memory.status == "superseded":
        for mark in marks.reviving(memory):
            edits.mark(path, f"brought back “{memory.title}”", memory, mark)
    else:
        edits.close_task(path, memory, ends)


def _follows_the_manifest(edits: Edits, file: File, row: FileRow, raw: str) -> bool:
    """Say whether the file is an edit of the text that the manifest has."""
    if row.base is None:
        return False
    if not memory_note.checksum_in(raw):  # The user replaced or broke the front matter.
        return True
    same_state = memory_note.state_in(raw) == memory_note.state_in(note_file.text_of(row.base))
    return same_state and not edits.may_be_old(file, row)


def _revise(
    edits: Edits, file: File, memory: Memory, now: Reading, was: Reading, parents: tuple[str, ...]
) -> tuple[str, ...]:
    """Record any change of content. Return the revisions that the file now shows."""
    present = reading_of(memory)
    if now.content == present.content:
        return memory.revisions
    if now.content == was.content or not memory.shown:
        return parents
    body, clashing = merging.merge_lines(now.body, was.body, present.body)
    wanted = Reading(
        now.body if clashing else body,
        present.type if now.type == was.type else now.type,
        present.tags if now.tags == was.tags else now.tags,
        present.properties if now.properties == was.properties else now.properties,
    )
    if wanted.content == present.content:
        return parents
    # Where the same lines were changed, both revisions stay, and the memory shows both texts.
    seen = parents if clashing else memory.revisions
    spellings = {markdown.valid_tag(tag): tag for tag in memory.tags}
    tags = tuple(spellings.get(tag, tag) for tag in wanted.tags)
    event = events.MemoryRevised(
        memory.id,
        text=wanted.body,
        tags=tags,
        type=wanted.type,
        properties=wanted.properties,
        parents=seen,
    )
    record = edits.mark(file.path, "edited", memory, event)
    return (record.id,) if wanted.body == now.body else parents


class _History:
    """Works out from the log what a note was edited from, where the manifest cannot say."""

    def __init__(self, edits: Edits, memory: Memory, raw: str) -> None:
        self.memory, self.raw = memory, raw
        self.revisions: dict[str, events.MemoryRevised] = {}
        for entry in edits.log.find(memory.records):
            event = events.decode(entry.record)
            if isinstance(event, events.MemoryRevised):
                self.revisions[entry.record.id] = event

    def at(self, state: NoteState, now: Reading) -> tuple[Reading, tuple[str, ...]]:
        """Return the note as it was written in that state, and the revisions that it showed."""
        body, parents = self._body(now.body, state.revisions)
        present = reading_of(self.memory)
        found = memory_note.fingerprints(now.type, now.tags, now.properties)
        # What differs from its fingerprint was edited, so the memory's present value gives way.
        was = Reading(
            body,
            now.type if found[0] == state.fingerprints[0] else present.type,
            now.tags if found[1] == state.fingerprints[1] else present.tags,
            now.properties if found[2] == state.fingerprints[2] else present.properties,
            ticked=state.closed,
            done=state.closed,
            pinned=state.pinned,
        )
        return was, parents

    def guess(self, now: Reading) -> tuple[Reading, tuple[str, ...]]:
        """Return the same for a note that names no state that the log has."""
        body, parents = self._body(now.body, ())
        edits = list(self.revisions.values())
        return upgrade.as_written(replace(now, body=body), self.memory, parents, edits), parents

    def _body(self, body: str, named: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
        """Return the body that this one was edited from, and its revisions.

        That is the one which the note names, or a later one: an editor that has not loaded the
        note again saves one edit after another under the same state.
        """
        if not named and self._is_generated(body):
            return body, ()
        parents = {name: event.parents for name, event in self.revisions.items()}
        texts = {name: event.text for name, event in self.revisions.items()}
        generated = memory_note.generated_body(self.memory)
        first = merging.merge_versions(named, parents, texts, generated)
        earlier = merging.ancestors(named, parents)
        bodies = {"": first}
        for name in reversed(self.revisions):
            if name not in earlier:
                bodies[name] = self.revisions[name].text
        name = merging.closest(body, bodies)
        return note_file.readable(bodies[name]), (name,) if name else named

    def _is_generated(self, body: str) -> bool:
        bodies = (body, read(self.raw, self.memory).body)
        return memory_note.checksum_in(self.raw) in map(markers.checksum, bodies)
