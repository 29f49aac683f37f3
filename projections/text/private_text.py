"""Changing a note without losing what only its file holds: private spans and secrets.

The log has the note redacted, as ``base``. When the log's text becomes ``wanted``, the file gets
the same changes. A private span stays beside the words that it stood by. So does a secret, unless
its place is gone: then its line is kept at the end of the note, as a private span.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec.structs import replace

from evlog.eventlog import encoding
from evlog.eventlog.redact import private_spans, redact
from evlog.projections.text import markdown, markers, merging, note_file
from evlog.projections.text.note_file import NoteFile

_WORD = re.compile(r"(?s)\[redacted:[^\]\n]*\]|\w+|.")
_REDACTED = "[redacted:"
_OPEN, _CLOSE = "<private>", "</private>"

_Merge = Callable[[str, str, str], str]


def update_exact(present: bytes, base: bytes, wanted: bytes) -> bytes:
    """Return the new bytes of a file whose text the log has exactly, apart from redaction."""
    if base == wanted:
        return present
    if present == base:
        return wanted
    mine, old, new = (note_file.read(data) for data in (present, base, wanted))
    if old.block is None and mine.block is not None:  # A copy of a page, all of it the user's.
        mine = NoteFile(markers.join(mine.before, mine.block, mine.after), codec=mine.codec)
    if replace(old, block=new.block) == new:
        return replace(mine, block=new.block).data
    if mine.codec != new.codec and not (new.before + new.after).isascii():
        mine, old, new = (note_file.as_utf_8(note) for note in (mine, old, new))
    reaches_across = mine.after and _is_open(mine.before)
    if reaches_across or new.block is None:
        mine, old, new = (_on_one_side(note) for note in (mine, old, new))
    before = _update(mine.before, old.before, new.before, _merge_lines)
    after = _update(mine.after, old.after, new.after, _merge_lines)
    if new.block is not None:
        before = _closed(before)
    return NoteFile(before, new.block, after, mine.codec).data


def update_memory_note(present: bytes, base: bytes, wanted: bytes) -> bytes:
    """Return the new bytes of a memory's note, in its encoding and its spelling of properties."""
    if base == wanted:
        return present
    mine, old, new = (note_file.text_of(data) for data in (present, base, wanted))
    merged = _update(mine, old, new, _merge_memory_note)
    return present if merged == mine else encoding.encode_like(merged, present)


def spans_of(text: str) -> list[str]:
    """Return the private spans of a text, with their tags."""
    return [text[start:end] for start, end in private_spans(text)]


def _on_one_side(note: NoteFile) -> NoteFile:
    return replace(note, before=note.before + note.after, after="")


def _update(mine: str, old: str, new: str, merge: _Merge) -> str:
    """Merge the texts without my private spans, and then put those back."""
    public, spans, position = "", [], 0
    for start, end in private_spans(mine):
        public += mine[position:start]
        spans.append((len(public), mine[start:end]))
        position = end
    public += mine[position:]
    merged = merge(public, old, new)
    if lines := _lost_secrets(public, old, merged):
        spans.append((len(public) + 1, "\n".join([_OPEN, *lines, _CLOSE])))
    if not spans:
        return merged
    places = _places([place for place, _ in spans], public, merged)
    result, position = "", 0
    for place, (_, span) in zip(places, spans, strict=True):
        result = _closed(result) + merged[position:place] + span
        position = place
    return _closed(result) + merged[position:] if merged[position:] else result


def _is_open(text: str) -> bool:
    """Say whether a private span runs on past the end of the text."""
    return any(end > len(text) for _, end in private_spans(text + " "))


def _closed(text: str) -> str:
    """Close a span that was left open, so that it does not hide what is added after it."""
    while _is_open(text):
        text += _CLOSE
    return text


def _places(places: list[int], text: str, changed: str) -> list[int]:
    """Return where each place in a text lies after a change. Their order stays."""
    words, new_words = _WORD.findall(text), _WORD.findall(changed)
    starts, new_starts = ([0, *accumulate(map(len, each))] for each in (words, new_words))
    kept = merging.matches(words, new_words)
    order, found = list(kept), [0]
    for place in places:
        word = bisect_right(starts, place) - 1
        starts_line = place == 0 or text[place - 1 : place] == "\n"
        if place > len(text):
            new_place = len(changed)
        elif word in kept and (starts_line or place > starts[word] or word - 1 not in kept):
            new_place = new_starts[kept[word]] + place - starts[word]
        elif earlier := bisect_right(order, word - 1):
            new_place = new_starts[kept[order[earlier - 1]] + 1]
        else:
            new_place = len(changed)
        found.append(max(new_place, found[-1]))
    return found[1:]


def _merge_lines(mine: str, old: str, new: str) -> str:
    if mine == old:
        return new
    lines = merging.three_way(mine.split("\n"), old.split("\n"), new.split("\n"), _merge_words)
    return "\n".join(lines)


def _merge_words(mine: list[str], old: list[str], new: list[str]) -> list[str]:
    """Merge lines that both sides changed. Where they changed the same words, the new ones win."""
    my_words, old_words, new_words = (_WORD.findall("\n".join(each)) for each in (mine, old, new))
    text = "".join(merging.three_way(my_words, old_words, new_words, lambda _, __, new: new))
    # A secret may have lost the name beside it, by which redaction knew it.
    secrets = set(" ".join(mine).split()) - set(redact("\n".join(mine)).split())
    if not new or any(secret in redact(text) for secret in secrets):
        return new
    return text.split("\n")


def _merge_memory_note(mine: str, old: str, new: str) -> str:
    my_head, my_body = markdown.split_front_matter(mine)
    old_head, old_body = markdown.split_front_matter(old)
    new_head, new_body = markdown.split_front_matter(new)
    head = my_head if old_head == new_head else _merge_properties(my_head, old_head, new_head)
    return head + _merge_lines(my_body, old_body, new_body)


def _merge_properties(mine: str, old: str, new: str) -> str:
    """Return the new front matter, with my lines for each property whose value has not changed."""
    my_lines, old_lines = markdown.property_lines(mine), markdown.property_lines(old)
    merged = []
    for name, lines in markdown.property_lines(new).items():
        was = old_lines.get(name, "")
        unchanged = was == lines or (was and markdown.value_of(was) == markdown.value_of(lines))
        merged.append(my_lines.get(name, lines) if unchanged else lines)
    return f"---\n{''.join(merged)}---\n"


def _lost_secrets(mine: str, old: str, merged: str) -> list[str]:
    """Return my lines whose secrets have found no place in ``merged``."""
    if _REDACTED not in old:
        return []
    from difflib import SequenceMatcher

    old_lines, my_lines, lost = old.split("\n"), mine.split("\n"), []
    for _, start, end, my_start, my_end in SequenceMatcher(None, old_lines, my_lines).get_opcodes():
        was, typed = "\n".join(old_lines[start:end]), my_lines[my_start:my_end]
        secrets = set(" ".join(typed).split()) - set(was.split())
        if _REDACTED in was and any(secret not in merged for secret in secrets):
            lost += typed
    return lost
