"""Wording that commands, MCP tools and the web page share. Nothing here prints."""

import os
import sqlite3
from collections.abc import Collection

from evlog.eventlog.errors import EvlogError

_CONTROLS = dict.fromkeys(
    {*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)} - {9, 10},
    "\ufffd",
) | {13: ""}


def safe(text: str) -> str:
    """Return text that cannot steer a terminal."""
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Collection[object], most: int) -> str:
    """Return the first items with commas between them, and say how many more there are."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, list(items)[:most])) + more


def advice(error: Exception) -> str | None:
    """Return a failure's cause and the next step, or None if it is a fault of ours."""
    if isinstance(error, OSError):
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return f"{where}{error.strerror or error}; check the path, permissions and free space"
    if isinstance(error, sqlite3.Error):
        return f"a view cannot be read ({error}); run `evlog replay`"
    return str(error) if isinstance(error, EvlogError) else None
