"""The user's own patterns, each under a time limit.

The standard library cannot stop a pattern that backtracks without end, and holds every thread up
meanwhile. The ``regex`` package reads the same syntax, and can.
"""

import regex

_SECONDS = 0.3  # For a text of ordinary length.
_SECONDS_AGAIN = 0.02  # Once a pattern has run out of time, so that an import still ends.
_CHARACTERS_A_SECOND = 1_000_000
_slow: set[str] = set()


def spans(pattern: str, text: str) -> list[tuple[int, int]] | None:
    """Return what a pattern's group ``secret``, or else all of it, matches. None if it is slow."""
    seconds = (_SECONDS_AGAIN if pattern in _slow else _SECONDS) + len(text) / _CHARACTERS_A_SECOND
    try:
        matches = list(regex.finditer(pattern, text, timeout=seconds))
    except (TimeoutError, MemoryError):
        _slow.add(pattern)
        return None
    return [match.span("secret" if match.groupdict().get("secret") else 0) for match in matches]
