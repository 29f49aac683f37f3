"""Time as evlog keeps it: UTC microseconds, beside the local offset in minutes."""

import time
from datetime import UTC, datetime, timedelta, timezone

from evlog.eventlog.errors import EvlogError

SECOND = 1_000_000
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    """Return the present moment."""
    return time.time_ns() // 1000


def after(moment: int) -> int:
    """Return the present, or the moment just after ``moment`` if the clock stands before that."""
    return max(now(), moment + 1)


def local_offset(moment: int) -> int:
    """Return this machine's distance from UTC at ``moment``."""
    return time.localtime(max(moment // SECOND, 86_400)).tm_gmtoff // 60


def local(moment: int, offset: int) -> datetime:
    """Return ``moment`` in the local time at which it was recorded."""
    return (_EPOCH + timedelta(microseconds=moment)).astimezone(timezone(timedelta(minutes=offset)))


def local_iso(moment: int) -> str:
    """Return ``iso`` in this machine's time zone."""
    return iso(moment, local_offset(moment))


def iso(moment: int, offset: int = 0) -> str:
    """Return ``moment`` in ISO 8601, with its offset."""
    return local(moment, offset).isoformat()


def day(moment: int, offset: int) -> str:
    """Return the local day, as YYYY-MM-DD."""
    return (_EPOCH + timedelta(microseconds=moment + offset * 60 * SECOND)).date().isoformat()


def parse(text: str) -> tuple[int, int]:
    """Read ISO 8601 into a moment and an offset. A time that names no zone is local."""
    try:
        value = datetime.fromisoformat(text.strip())
        if not 1900 < value.year < 9000:
            raise ValueError(text)
        value = value if value.tzinfo else value.astimezone()
    except (ValueError, OverflowError, OSError):
        raise EvlogError(
            f"{text[:40]!r} is not a time; write it as 2026-03-01 or 2026-03-01T14:30:00Z"
        ) from None
    offset = value.utcoffset() or timedelta()
    return (value - _EPOCH) // timedelta(microseconds=1), offset // timedelta(minutes=1)
