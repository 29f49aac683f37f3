"""Times as other programs write them. One that could mean two moments is refused, not guessed."""

import re
from contextlib import suppress
from datetime import datetime

from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError

_ADVICE = "write it as 2026-03-01 or 2026-03-01T14:30:00Z"
_EARLIEST, _LATEST = 1e8, 1e11  # In seconds since 1970: from 1973 to the year 5138.


def parse(value: str | float) -> tuple[int, int]:
    """Return the moment and its offset. A time that names no zone is local."""
    text = str(value).strip()
    if re.fullmatch(r"[0-9]{9,19}(\.[0-9]*)?", text):
        for unit in (1, 10**3, 10**6, 10**9):
            if _EARLIEST <= float(text) / unit < _LATEST:
                moment = round(float(text) / unit * clock.SECOND)
                return moment, clock.local_offset(moment)
    with suppress(EvlogError):
        return clock.parse(text)
    readings = _readings(text) if len(text) < 100 and re.search(r"\d{4}", text) else set()
    if len(readings) > 1:
        raise EvlogError(f"{text!r} could mean more than one time; {_ADVICE}")
    return clock.parse(readings.pop() if readings else text)


def _readings(text: str) -> set[str]:
    """Read the text day first and month first, filling whatever it omits in two ways."""
    from dateutil import parser, tz

    def zone(name: str | None, seconds: int | None) -> tz.tzoffset | None:
        if name and seconds is None:
            raise EvlogError(f"{name} is not a certain time zone; {_ADVICE}")
        return None if seconds is None else tz.tzoffset(None, seconds)

    # People and JavaScript mean east of Greenwich by GMT+1, where POSIX means west.
    text = re.sub(r"(?:GMT|UTC)([+-][\d:]+)(?: \(.*\))?$", r" \1", text)
    year_first = text[:4].isdigit()
    try:
        return {
            parser.parse(
                text,
                default=filler,
                dayfirst=day_first and not year_first,
                tzinfos=zone,
            ).isoformat()
            for day_first, filler in ((False, datetime(2000, 1, 1)), (True, datetime(2004, 3, 3)))
        }
    except (ValueError, ArithmeticError):
        return set()
