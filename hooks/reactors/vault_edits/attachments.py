"""Files other than notes, as records small enough for the log to move one at a time."""

from hashlib import blake2b

from evlog.eventlog import clock, events
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.projections.text import note_file

_PART = 1 << 20


def redacted(recorder: Recorder, data: bytes) -> bytes:
    """Return a file as the log may hold it. Text is redacted; a picture cannot be."""
    text, codec = note_file.decode(data)
    if "\0" in text or (codec == note_file.LEGACY and data.startswith((b"%PDF", b"\x89", b"\xff"))):
        return data
    return note_file.NoteFile(recorder.redact(text), codec=codec).data


def fingerprint(data: bytes) -> str:
    """Return the name of one version of a file."""
    return blake2b(data, digest_size=16).hexdigest()


def records(recorder: Recorder, path: str, data: bytes, key: str = "") -> list[Record]:
    """Return the records of a file that is already redacted. One ``key`` gives the same ids."""
    starts, name, time = range(0, len(data) or 1, _PART), fingerprint(data), clock.now()
    return [
        recorder.record(
            events.AttachmentSaved(path, name, part, len(starts), data[start : start + _PART]),
            key=key and f"{key} {part}",
            time=time,
        )
        for part, start in enumerate(starts)
    ]


def removal(recorder: Recorder, path: str) -> Record:
    """Return the record that takes a file out of the vault."""
    return recorder.record(events.AttachmentSaved(path, removed=True))
