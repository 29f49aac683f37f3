"""The one filter between outside text and the disk.

It removes ``<private>`` spans, evlog's own injections and secrets, and replaces lone surrogates.
Text is cut only afterwards, so no cut can hide a secret from its pattern.
"""

import re
from collections.abc import Iterable
from typing import Any

from evlog.eventlog.secrets.formats import FORMATS
from evlog.eventlog.secrets.positions import POSITIONS

START, END = "<!-- evlog:start -->", "<!-- evlog:end -->"
OPEN, CLOSE = "<evlog-memory>", "</evlog-memory>"
UNCHECKED = "[redacted:slow-pattern]"  # Stands for a text that a user's pattern took too long on.
DEFAULT_LIMIT = 2000
_MARGIN = 32_000  # Read this far past a limit, so that a secret across it is seen whole.
# One of these is in every name that says "secret". Without one, no name is looked at.
NAME_MARKERS = (
    *("pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "bearer", "jwt", "salt"),
    *("pepper", "sig", "_pat", "sessionid", "kennwort", "contraseña"),
    *("senha", "пароль", "密码", "密碼", "パスワード", "비밀번호"),
)


_MARKERS = frozenset(NAME_MARKERS).union(*(f[1] for f in FORMATS), *(p[0] for p in POSITIONS))
_SHORTEST = 7  # No shorter text holds both a secret and the sign of one.


def redact(text: str, patterns: tuple[str, ...] = (), limit: int = 0) -> str:
    """Return ``text`` fit to store, at most ``limit`` characters long unless that is 0."""
    text = _without_spans(text, limit)
    if present := _markers_in(text):
        text = _without_secrets(text, present)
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
    from evlog.eventlog.secrets.released import PATTERNS

    text = _without_spans(text, limit)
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


def _without_spans(text: str, limit: int) -> str:
    """Return valid text without private spans or injections, and not far over the limit."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if "<" in text:
        text = strip_spans(strip_spans(_strip_private(text), OPEN, CLOSE), START, END)
    if limit and len(text) > limit + _MARGIN:
        text = text[: limit + _MARGIN]
        text = text[: max(text.rfind(" "), text.rfind("\n"), limit)]
    return text


def _markers_in(text: str) -> set[str]:
    if len(text) < _SHORTEST:
        return set()
    lower = text.lower()
    return {marker for marker in _MARKERS if marker in lower}


def _without_secrets(text: str, present: set[str]) -> str:
    """Hide the secrets in a text that holds these markers. Only their patterns are compiled."""
    for name, markers, pattern, _ in FORMATS:
        if not present.isdisjoint(markers):
            text = _replace(pattern, name, text)
    for markers, pattern, _ in POSITIONS:
        if not present.isdisjoint(markers):
            text = _replace_passwords(pattern, text)
    if present.isdisjoint(NAME_MARKERS):
        return text
    from evlog.eventlog.secrets import named

    return _hide(text, named.spans(text, NAME_MARKERS), "assignment")


def _cut(text: str, limit: int) -> str:
    return text[: limit - 1] + "…" if limit and len(text) > limit else text


def _has_any(text: str, markers: tuple[str, ...]) -> bool:
    return any(marker in text for marker in markers)


def _replace(pattern: str, name: str, text: str) -> str:
    matches = re.finditer(pattern, text)
    return _hide(
        text, (m.span("secret" if m.groupdict().get("secret") else 0) for m in matches), name
    )


def _replace_passwords(pattern: str, text: str) -> str:
    """Hide what stands in a password's place, unless it is a variable or a placeholder."""
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    from evlog.eventlog.secrets import values

    found = (m.span("secret") for m in matches if values.grade(m["secret"][:300]) > values.NONE)
    return _hide(text, found, "password")


def _hide(text: str, spans: Iterable[tuple[int, int]], name: str) -> str:
    kept, position = [], 0
    for start, end in spans:
        if start < end:
            kept += [text[position:start], f"[redacted:{name}]"]
            position = end
    return "".join(kept) + text[position:]
