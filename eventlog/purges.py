"""What a purge does to a record: it takes all of it, or overwrites a part.

It takes the records that it names, and all that was made from them. Overwriting keeps a record's
size, lines and character offsets, and with them its cursor and the ids of its other memories.
Doing it twice changes nothing, so every machine reaches the same bytes in any order.
"""

import os
import re
from _blake2 import blake2b  # What hashlib returns, without loading OpenSSL into every hook.
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec

from evlog.eventlog import events
from evlog.eventlog.events.files import note_id
from evlog.eventlog.events.store import Cut
from evlog.eventlog.record import Record, make_id

# These hold no memory's text, and erasing one would undo what the user has asked for. So a
# purge takes one only if it names the record by its id, and it never takes another purge.
LASTING = frozenset(
    {
        events.RecordsPurged.TAG,
        events.MemoryForgotten.TAG,
        events.SummaryPlaced.TAG,
        events.ProjectLinked.TAG,
        events.ProjectMoved.TAG,
        events.ProjectUnlinked.TAG,
        events.AgentAuthorized.TAG,
    }
)
_CITING = frozenset(
    tag for tag, kind in events.TYPES.items() if "cites" in kind.__struct_fields__
).difference(LASTING)
_REPEATING_THEIR_TARGET = (events.MemoryRevised, events.MemoryMoved, events.GuardAdded)
_WITH_SUBJECTS = frozenset(
    kind.TAG
    for kind in (
        *(events.NoteSaved, events.AttachmentSaved, events.ContextGiven, events.CompactionFinished),
        *(events.MemoryAdded, events.MemoryRevised, events.MemoryMoved),
    )
)
_WORDS = ("text", "after", "title", "tags", "properties", "parts", "path", "ref", "data")
# What stands for a character of one to four bytes: nothing to see, or a sign that a phrase went.
_BLANKS, _CROSSES = " \u00a0\u2003\U0001d159", "x\u00d7\u2715\U0001d5d1"


def _event(record: Record, tags: frozenset[str]) -> events.Event | None:
    with suppress(ValueError):
        return events.decode(record) if record.type in tags else None
    return None


def sources(record: Record) -> tuple[str, ...]:
    """Return the ids of the records and memories that this record's text was made from."""
    event = _event(record, _CITING)
    if isinstance(event, events.CallStopped):
        return (event.memory,)
    cites: tuple[str, ...] = getattr(event, "cites", ())
    return (*cites, event.target) if isinstance(event, _REPEATING_THEIR_TARGET) else cites


def subjects(record: Record) -> tuple[str, ...]:
    """Return the ids of the memories, or of the attachment, whose wording this record holds."""
    match _event(record, _WITH_SUBJECTS):
        case events.NoteSaved() as note:
            return (note_id(note.name),)
        case events.AttachmentSaved() as attachment:
            return (make_id(attachment.path),)
        case events.ContextGiven() as context:
            return context.memories + context.loaded
        case events.Mark() as mark:
            return (mark.target,)
        case events.MemoryAdded() as added:
            return (record.id, *added.supersedes)
        case events.CompactionFinished():
            return (record.session,)
    return ()


def descendants(gone: set[str], made_from: dict[str, tuple[str, ...]]) -> set[str]:
    """Return the ids in ``gone``, and all that was made from them, directly or not."""
    children: dict[str, list[str]] = {}
    for name, parents in made_from.items():
        for parent in parents:
            children.setdefault(parent, []).append(name)
    found, todo = set(gone), list(gone)
    while todo:
        for child in children.pop(todo.pop(), ()):
            found.add(child)
            todo.append(child)
    return found


def rewritten(record: Record, fields: Iterable[str], change: Callable[[str], str]) -> Record:
    """Return the record with each text under these fields changed, in their order."""

    def walk(value: Any) -> Any:
        if isinstance(value, bytes):
            with suppress(UnicodeDecodeError):
                return change(value.decode()).encode()
        if isinstance(value, dict):
            return {key: walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        return change(value) if isinstance(value, str) else value

    body = record.data
    new = body | {name: walk(body[name]) for name in fields if name in body}
    if new == body:
        return record
    return msgspec.structs.replace(record, body=msgspec.msgpack.encode(new))


def blanked(text: str) -> str:
    """Return white space in place of a text."""
    return _filled(text, _BLANKS)


def _filled(text: str, fillers: str) -> str:
    return "".join(c if c in "\r\n" else fillers[len(c.encode()) - 1] for c in text)


def after_cut(record: Record, cut: Cut) -> Record:
    """Return the record with that part blank."""
    numbers = count()

    def change(text: str) -> str:
        if len(record.body) != cut.size:  # This machine made its own version, with other offsets.
            return blanked(text)
        if next(numbers) != cut.number:
            return text
        return text[: cut.start] + blanked(text[cut.start : cut.end]) + text[cut.end :]

    return rewritten(record, [cut.field], change)


def folded(text: str) -> str:
    """Return what two spellings of a phrase share, whatever their case and wrapping."""
    return " ".join(text.replace("\u0130", "I").lower().split())


def pattern(phrase: str) -> re.Pattern[str]:
    """Return the expression that finds each spelling of a folded phrase."""
    return re.compile(r"\s+".join(map(re.escape, phrase.split())), re.IGNORECASE)


def fingerprint(phrase: str) -> str:
    """Return a folded phrase's size and salted hash, by which it is known if it comes back."""
    data, salt = phrase.encode(errors="replace"), os.urandom(8)
    return f"{len(data)}-{salt.hex()}-{blake2b(data, digest_size=8, salt=salt).hexdigest()}"


def phrase_in(text: str, fingerprint: str) -> str:
    """Return the folded phrase that has this fingerprint, if the text holds it."""
    size, salt, digest = fingerprint.split("-")
    data, seed, length = folded(text).encode(errors="replace"), bytes.fromhex(salt), int(size)
    for start in range(len(data) - length + 1):
        window = data[start : start + length]
        if blake2b(window, digest_size=8, salt=seed).hexdigest() == digest:
            return window.decode()
    return ""


def crossed_out(text: str, fingerprints: Iterable[str]) -> str:
    """Return the text with crosses in place of the phrases that have these fingerprints."""
    for each in fingerprints:
        if phrase := phrase_in(text, each):
            text = pattern(phrase).sub(lambda match: _filled(match[0], _CROSSES), text)
    return text


def without_phrases(record: Record, fingerprints: list[str]) -> Record:
    """Return the record with those phrases crossed out of its wording."""
    return rewritten(record, _WORDS, lambda text: crossed_out(text, fingerprints))
