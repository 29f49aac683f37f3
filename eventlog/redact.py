"""The one filter between outside text and the disk.

It removes ``<private>`` spans, evlog's own injections and secrets, and replaces lone surrogates.
Text is cut only afterwards, so no cut can hide a secret from its pattern.
"""

import re
from typing import Any

from evlog.eventlog.secrets import PATTERNS

START, END = "<!-- evlog:start -->", "<!-- evlog:end -->"
OPEN, CLOSE = "<evlog-memory>", "</evlog-memory>"
DEFAULT_LIMIT = 2000
_MARGIN = 32_000  # Read this far past a limit, so that a secret across it is seen whole.


def redact(text: str, patterns: tuple[str, ...] = (), limit: int = 0) -> str:
    """Return ``text`` fit to store, at most ``limit`` characters long unless that is 0."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "<" in text:
        text = strip_spans(strip_spans(_strip_private(text), OPEN, CLOSE), START, END)
    if limit and len(text) > limit + _MARGIN:
        text = text[: limit + _MARGIN]
        text = text[: max(text.rfind(" "), text.rfind("\n"), limit)]
    lower = text.lower()
    for name, markers, pattern, _ in PATTERNS:
        for marker in markers:
            if marker in lower:
                text = _replace(pattern, name, text)
                break
    for pattern in patterns:
        text = _replace(pattern, "custom", text)
    return text[: limit - 1] + "…" if limit and len(text) > limit else text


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
    if not (isinstance(key, str) and isinstance(item, str) and len(item) > 3):
        return item
    hidden = "[redacted:assignment]"
    return hidden if hidden in redact(f'{key[-40:]}: "{"x" * 8}"') else item


def strip_spans(text: str, start: str, end: str) -> str:
    """Remove each span from ``start`` to ``end``. A ``start`` that is never closed stays."""
    kept, position = [], 0
    while (left := text.find(start, position)) >= 0 and (right := text.find(end, left)) >= 0:
        kept.append(text[position:left])
        position = right + len(end)
    return "".join(kept) + text[position:]


def private_spans(text: str) -> list[tuple[int, int]]:
    """Return where each outermost private span starts and ends, tags included.

    An unclosed span runs to the end.
    """
    if "<private" not in text.lower():
        return []
    spans, start, depth = [], 0, 0
    for tag in re.finditer(r"(?i)<(/?)private(?:\s[^<>]{0,200})?>", text):
        if depth == 0:
            start = tag.start()
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth == 0:
            spans.append((start, tag.end()))
    if depth:
        spans.append((start, len(text)))
    return spans


def _strip_private(text: str) -> str:
    kept, position = [], 0
    for start, end in private_spans(text):
        kept.append(text[position:start])
        position = end
    return "".join(kept) + text[position:]


def _replace(pattern: str, name: str, text: str) -> str:
    def hide(match: re.Match[str]) -> str:
        group = "secret" if match.groupdict().get("secret") else 0
        if not match[group]:
            return ""
        before, after = (
            text[match.start() : match.start(group)],
            text[match.end(group) : match.end()],
        )
        return f"{before}[redacted:{name}]{after}"

    return re.sub(pattern, hide, text)


def redact_for_id(text: str, limit: int) -> str:
    """Return the text from which a record's id is made. The result must never change."""
    return redact(text, limit=limit)
