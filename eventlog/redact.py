"""The one filter between outside text and the disk.

It removes ``<private>`` spans, evlog's own injections and secrets, and replaces lone surrogates.
Text is cut only afterwards, so no cut can hide a secret from its pattern.
"""

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

from evlog.eventlog.secrets.formats import FORMATS
from evlog.eventlog.secrets.markers import NAME_MARKERS
from evlog.eventlog.secrets.positions import HINTS, POSITIONS

START, END = "<!-- evlog:start -->", "<!-- evlog:end -->"
OPEN, CLOSE = "<evlog-memory>", "</evlog-memory>"
ASK_OPEN, ASK_CLOSE = "<evlog>", "</evlog>"
UNCHECKED = "[redacted:slow-pattern]"  # Stands for a text that a user's pattern took too long on.
DEFAULT_LIMIT = 2000
_MARGIN = 32_000  # Read this far past a limit, so that a secret across it is seen whole.
_MARKERS = {*NAME_MARKERS, *(marker for _, markers, _, _ in FORMATS for marker in markers)}
_MARKERS.update(marker for markers, _, _ in POSITIONS + HINTS for marker in markers)
_PRIVATE = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"
_CODE = r"```((?s:.*?))```|~~~((?s:.*?))~~~|``([^\n]{1,300}?)``|`([^`\n]+)`"
_QUOTES = ("''", '""', "‘’", "“”", "„“", "«»", "»«", "「」")
# A tag, or both with only marks and a joining word between them, and the two marks around that.
_ENCLOSED = (
    r"(?ai)(?<!\w)(\W)(?:<private>\W{0,9}(?:(?:and|or|to)\W{1,3})?</private>|</?private>)"
    r"\\?(\W)(?!\w)"
)
_SEED_GAPS = bytes.maketrans(b"0123456789.,:=()[]\"'`*-|", b" " * 24)
_SHORTEST = 7  # No shorter text holds both a secret and the sign of one.


def redact(text: str, patterns: tuple[str, ...] = (), limit: int = 0) -> str:
    """Return ``text`` fit to store, at most ``limit`` characters long unless that is 0."""
    text = _valid(text)
    if "<" in text:
        text = strip_spans(_without_spans(text, private_spans(text)), ASK_OPEN, ASK_CLOSE)
    text = _near_limit(text, limit)
    if present := _markers_in(text):
        text = _without_secrets(text, present)
    if _may_hold_seed(text):
        from evlog.eventlog.secrets import seeds

        text = _hide(text, seeds.spans(text), "seed-phrase")
    if patterns:
        from evlog.eventlog.secrets import custom

        for pattern in patterns:
            spans = custom.spans(pattern, text)
            if spans is None:
                return _cut(UNCHECKED, limit)
            text = _hide(text, spans, "custom")
    return _cut(text, limit)


def redact_for_id(text: str, limit: int) -> str:
    """Return the text from which a record's id is made. The result must never change."""
    from evlog.eventlog.secrets.upgrade import PATTERNS

    text = _valid(text)
    text = _near_limit(_without_spans(text, _paired(_private_tags(text), len(text))), limit)
    lower = text.lower()
    for name, markers, pattern in PATTERNS:
        if _has_any(lower, markers):
            text = _replace(pattern, name, text)
    return _cut(text, limit)


def scrub(value: Any, patterns: tuple[str, ...] = (), limit: int = 0) -> Any:
    """Redact every string in a tree of plain values."""
    if isinstance(value, str):
        return redact(value, patterns, limit)
    if isinstance(value, (list, tuple)):
        return [scrub(item, patterns, limit) for item in value]
    if isinstance(value, dict):
        return {
            scrub(key, patterns): scrub(_under(key, item), patterns, limit)
            for key, item in value.items()
        }
    return value


def _under(key: Any, item: Any) -> Any:
    """Hide a string that only its key shows to be a secret."""
    if not (isinstance(key, str) and isinstance(item, str) and _has_any(key.lower(), NAME_MARKERS)):
        return item
    from evlog.eventlog.secrets import named

    return "[redacted:assignment]" if named.is_secret(key, item) else item


def strip_spans(text: str, start: str, end: str) -> str:
    """Remove each span from ``start`` to ``end``. A ``start`` that is never closed stays."""
    kept, position = [], 0
    while (left := text.find(start, position)) >= 0 and (right := text.find(end, left)) >= 0:
        kept.append(text[position:left])
        position = right + len(end)
    return "".join(kept) + text[position:]


def private_spans(text: str) -> list[tuple[int, int]]:
    """Return where each outermost private span starts and ends, tags included.

    An unclosed span runs to the end of the code that it was opened in, or else of the text.
    A tag that stands by itself in a code span or in quotes is only mentioned.
    """
    tags = _private_tags(text)
    if not any(tag[1] for tag in tags):  # `<private key>` is a placeholder.
        tags = [tag for tag in tags if "=" in tag[0] or len(tag[0][:-1].split()) == 1]
    tags = _unquoted(tags, text)
    if not tags or not ("`" in text or "~~~" in text):
        return _paired(tags, len(text))
    code = [match.span(match.lastindex or 0) for match in re.finditer(_CODE, text)]
    inside: dict[int, list[re.Match[str]]] = {}
    outside: list[re.Match[str]] = []
    unpaired: list[re.Match[str]] = []
    for tag in tags:
        place = bisect(code, (tag.start(), len(text))) - 1
        if place >= 0 and tag.end() <= code[place][1]:
            inside.setdefault(code[place][1], []).append(tag)
            unpaired += [] if tag[1] else [tag]
        else:
            # A stray backtick must not expose a span that was properly closed.
            was_open = bool(outside) and not outside[-1][1]
            outside += [*unpaired[-1:], tag] if tag[1] and not was_open else [tag]
            unpaired = []
    spans = _paired(outside, len(text))
    for end, own in inside.items():
        found = _paired(own, end)
        spans += [span for span in found if not re.fullmatch(_PRIVATE, text[slice(*span)].strip())]
    return _merged(spans)


def _private_tags(text: str) -> list[re.Match[str]]:
    return list(re.finditer(_PRIVATE, text)) if "<private" in text.lower() else []


def _unquoted(tags: list[re.Match[str]], text: str) -> list[re.Match[str]]:
    """Leave out the tags in quotes, unless a later tag closes one and so shows that it is meant."""
    if not tags:
        return tags
    quotes = [found for found in re.finditer(_ENCLOSED, text) if found[1] + found[2] in _QUOTES]
    quoted = {place: quote for quote in quotes for place in range(*quote.span())}
    plain = [tag for tag in tags if tag.start() not in quoted]
    opened = {quoted[tag.start()] for tag in tags if tag.start() in quoted and not tag[1]}
    closed = {quoted[tag.start()] for tag in tags if tag.start() in quoted and tag[1]}
    depths = accumulate(-1 if tag[1] else 1 for tag in plain)
    return tags if opened and (closed - opened or min(depths, default=0) < 0) else plain


def _paired(tags: list[re.Match[str]], end: int) -> list[tuple[int, int]]:
    spans, start, depth = [], 0, 0
    for tag in tags:
        if depth == 0:
            start = tag.start()
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth == 0:
            spans.append((start, tag.end()))
    if depth:
        spans.append((start, end))
    return spans


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _without_spans(text: str, private: list[tuple[int, int]]) -> str:
    """Return a text without these private spans, and without evlog's own history."""
    kept, position = [], 0
    for start, end in private:
        kept.append(text[position:start])
        position = end
    return strip_spans(strip_spans("".join(kept) + text[position:], OPEN, CLOSE), START, END)


def _valid(text: str) -> str:
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _near_limit(text: str, limit: int) -> str:
    if limit and len(text) > limit + _MARGIN:
        text = text[: limit + _MARGIN]
        text = text[: max(text.rfind(" "), text.rfind("\n"), limit)]
    return text


def _markers_in(text: str) -> set[str]:
    if len(text) < _SHORTEST:
        return set()
    lower = text.lower()
    return {marker for marker in _MARKERS if marker in lower}


def _may_hold_seed(text: str) -> bool:
    """Say whether twelve words in a row are like a seed phrase's. Only then is the list read."""
    run = 0
    for word in text.encode().lower().translate(_SEED_GAPS).split():
        is_like = 3 <= len(word) <= 8 and word not in (b"the", b"and", b"for")
        run = run + 1 if is_like and word.isalpha() else 0
        if run == 12:
            return True
    return False


def _without_secrets(text: str, present: set[str]) -> str:
    """Hide the secrets in a text that holds these markers. Only their patterns are compiled."""
    for name, markers, pattern, _ in FORMATS:
        if not present.isdisjoint(markers):
            text = _replace(pattern, name, text)
    for places, is_sure in ((POSITIONS, True), (HINTS, False)):
        for markers, pattern, _ in places:
            if not present.isdisjoint(markers):
                text = _replace_passwords(pattern, text, is_sure)
    if not (present := present.intersection(NAME_MARKERS)):
        return text
    from evlog.eventlog.secrets import named, tables

    if "\n" in text:
        text = _hide(text, tables.spans(text, present), "column")
    return _hide(text, named.spans(text, present), "assignment")


def _cut(text: str, limit: int) -> str:
    return text[: limit - 1] + "…" if limit and len(text) > limit else text


def _has_any(text: str, markers: tuple[str, ...]) -> bool:
    return any(marker in text for marker in markers)


def _replace(pattern: str, name: str, text: str) -> str:
    matches = re.finditer(pattern, text)
    return _hide(
        text, (m.span("secret" if m.groupdict().get("secret") else 0) for m in matches), name
    )


def _replace_passwords(pattern: str, text: str, is_sure: bool) -> str:
    """Hide what stands in a password's place, if it looks as secret as the place needs."""
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    from evlog.eventlog.secrets import values

    is_secret = values.grade if is_sure else values.is_unmistakable
    found = (match.span("secret") for match in matches if is_secret(match["secret"][:300]))
    return _hide(text, found, "password")


def _hide(text: str, spans: Iterable[tuple[int, int]], name: str) -> str:
    kept, position = [], 0
    for start, end in spans:
        if start < end:
            kept += [text[position:start], f"[redacted:{name}]"]
            position = end
    return "".join(kept) + text[position:]
