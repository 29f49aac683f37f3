"""Changing a note without losing what only its file holds: private spans and secrets.

The log has the note redacted, as ``base``. When the log's text becomes ``wanted``, the file gets
the same changes. A private span stays where it was. So does a secret, unless its place is gone:
then its line is kept at the end of the note, as a private span.
"""

import re

from msgspec.structs import replace

from evlog.eventlog import encoding
from evlog.eventlog.redact import private_spans, redact
from evlog.projections.text import markdown, markers, merging, note_file
from evlog.projections.text.note_file import NoteFile

# While texts are merged, a numbered placeholder stands for each span, so that none is ever split.
# No decoded text holds a lone surrogate.
_PLACEHOLDER = re.compile("\ud800([0-9]+)\ud800")
_WORD = re.compile(rf"(?s){_PLACEHOLDER.pattern}|\[redacted:[^\]\n]*\]|\w+|.")
_REDACTED = "[redacted:"
_CLOSE = "</private>"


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
    spans = _Spans()
    reaches_across = mine.after and _is_open(mine.before)
    if reaches_across or new.block is None:
        text = spans.hide(mine.before + mine.after)
        before, after = _merge(text, old.before + old.after, new.before + new.after), ""
    else:
        before = _merge(spans.hide(mine.before), old.before, new.before)
        after = _merge(spans.hide(mine.after), old.after, new.after)
    before, after = spans.show(before, last=new.block is None), spans.show(after, last=True)
    return NoteFile(before, new.block, after, mine.codec).data


def update_memory_note(present: bytes, base: bytes, wanted: bytes) -> bytes:
    """Return the new bytes of a memory's note, in its encoding and its spelling of properties."""
    if base == wanted:
        return present
    text, old, new = (note_file.text_of(data) for data in (present, base, wanted))
    spans = _Spans()
    mine = spans.hide(text)
    (my_head, my_body), (old_head, old_body), (new_head, new_body) = (
        markdown.split_front_matter(each) for each in (mine, old, new)
    )
    merged = _merge_properties(my_head, old_head, new_head) + _lines(my_body, old_body, new_body)
    merged = spans.show(merged + _left_out(mine, old, merged), last=True)
    return present if merged == text else encoding.encode_like(merged, present)


def spans_of(text: str) -> list[str]:
    """Return the private spans of a text, with their tags."""
    return [text[start:end] for start, end in private_spans(text)]


class _Spans:
    """Takes the private spans out of texts, and puts them back."""

    def __init__(self) -> None:
        self._spans: list[str] = []

    def hide(self, text: str) -> str:
        parts, position = [], 0
        for start, end in private_spans(text):
            parts += [text[position:start], f"\ud800{len(self._spans)}\ud800"]
            self._spans.append(text[start:end])
            position = end
        return "".join(parts) + text[position:]

    def show(self, text: str, *, last: bool) -> str:
        """Put them back. One that was left open is closed, unless it still ends the file."""

        def span(match: re.Match[str]) -> str:
            found = self._spans[int(match[1])]
            while _is_open(found) and not (last and match.end() == len(text)):
                found += _CLOSE
            return found

        return _PLACEHOLDER.sub(span, text)


def _is_open(text: str) -> bool:
    """Say whether a private span runs on past the end of the text."""
    return any(end > len(text) for _, end in private_spans(text + " "))


def _merge(mine: str, old: str, new: str) -> str:
    merged = _lines(mine, old, new)
    return merged + _left_out(mine, old, merged)


def _lines(mine: str, old: str, new: str) -> str:
    return "\n".join(merging.three_way(mine.split("\n"), old.split("\n"), new.split("\n"), _words))


def _words(mine: list[str], old: list[str], new: list[str]) -> list[str]:
    """Merge lines that both sides changed, word by word."""
    my_words, old_words, new_words = (
        [match[0] for match in _WORD.finditer("\n".join(lines))] for lines in (mine, old, new)
    )
    text = "".join(merging.three_way(my_words, old_words, new_words, _new_words_and_my_spans))
    if _exposes_a_secret(text, "\n".join(mine)):
        text = "\n".join(new)
    return text.split("\n") if text or new else []


def _new_words_and_my_spans(mine: list[str], old: list[str], new: list[str]) -> list[str]:
    return new + [word for word in mine if _PLACEHOLDER.fullmatch(word)]


def _exposes_a_secret(merged: str, mine: str) -> bool:
    """Say whether a secret has lost the name beside it, by which redaction knew it."""
    merged, mine = _PLACEHOLDER.sub("", merged), _PLACEHOLDER.sub("", mine)
    secrets = set(mine.split()) - set(redact(mine).split())
    return any(secret in redact(merged) for secret in secrets)


def _merge_properties(mine: str, old: str, new: str) -> str:
    """Return the new front matter, with my lines for each property whose value has not changed."""
    if old == new:
        return mine
    my_lines, old_lines = markdown.property_lines(mine), markdown.property_lines(old)
    merged = []
    for name, lines in markdown.property_lines(new).items():
        was = old_lines.get(name, "")
        unchanged = was == lines or (was and markdown.value_of(was) == markdown.value_of(lines))
        merged.append(my_lines.get(name, lines) if unchanged else lines)
    return f"---\n{''.join(merged)}---\n"


def _left_out(mine: str, old: str, merged: str) -> str:
    """Return the private spans and the lines with secrets that found no place in ``merged``."""
    spans = [match[0] for match in _PLACEHOLDER.finditer(mine) if match[0] not in merged]
    lines: list[str] = []
    if _REDACTED in old:
        from difflib import SequenceMatcher

        old_lines, my_lines = old.split("\n"), _PLACEHOLDER.sub("", mine).split("\n")
        changes = SequenceMatcher(None, old_lines, my_lines, autojunk=False).get_opcodes()
        kept = _PLACEHOLDER.sub("", merged)
        for _, start, end, my_start, my_end in changes:
            was, typed = "\n".join(old_lines[start:end]), my_lines[my_start:my_end]
            secrets = set(" ".join(typed).split()) - set(was.split())
            if _REDACTED in was and any(secret not in kept for secret in secrets):
                lines += typed
    if lines:
        spans.append("<private>\n" + "\n".join(lines) + f"\n{_CLOSE}")
    return "".join(spans)
