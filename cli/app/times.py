"""Times as people say them in ``--since`` and ``--until``, in this machine's time zone.

Most name a stretch of time, such as a day. ``--since`` takes its start and ``--until`` its end, so
that giving both the same day selects that day.
"""

import re
from datetime import date, datetime, time, timedelta

from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError

Span = tuple[int, int]  # UTC microseconds: the start, and the first moment after the end.

_ADVICE = "write it as 2026-03-01, 2026-03-01T14:30, yesterday, last tuesday or 3 days ago"
_AGO = re.compile(
    r"(\d{1,5}|an?|one|two|three|four|five|six|seven|eight|nine|ten)[ .]?"
    r"(minute|min|hour|h|day|d|week|w|month|year|y)s?(?:[ .]ago)?"
)
# The words of which a day's name is made.
WORD = re.compile(
    r"in|on|of|last|this|today|yesterday|morning|week|month|\d+(?:st|nd|rd|th)?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?"
    r"|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SECONDS = {"minute": 60, "min": 60, "hour": 3600, "h": 3600}
_DAYS = {"day": 1, "d": 1, "week": 7, "w": 7}
_MONTHS = {"month": 1, "year": 12, "y": 12}


def span(text: str, now: int) -> Span:
    """Return the stretch of time that the text names. A moment is one that lasts no time."""
    phrase = " ".join(text.lower().split())
    try:
        found = _counted_back(phrase, now) or _calendar(phrase, now) or _in_words(phrase, now)
    except (ValueError, OverflowError, OSError):  # No calendar has that date.
        raise EvlogError(f"{text[:40]!r} is not a time; {_ADVICE}") from None
    if found:
        return found
    if not any(character.isdigit() for character in phrase):
        raise EvlogError(f"{text[:40]!r} is not a time; {_ADVICE}")
    from evlog.cli.importers import times

    moment = times.parse(text)[0]
    return moment, moment


def between(since: str, until: str, now: int) -> tuple[int | None, int | None]:
    """Return the start of ``since`` and the end of ``until``, or None for one that is empty."""
    start = span(since, now)[0] if since else None
    end = span(until, now)[1] if until else None
    if start is not None and end is not None and start >= end:
        raise EvlogError(f"{since!r} is not before {until!r}; swap them")
    return start, end


def named_in(text: str, now: int) -> Span | None:
    """Return the days that a question such as "what broke last Tuesday?" names, if any."""
    from evlog.projections.search import dates

    offset = clock.local_offset(now)
    period = dates.period(text, now, offset)
    if period is None:
        return None
    try:
        first, after = (clock.local(moment, offset).date() for moment in period)
        return midnight(first), midnight(after)  # Daylight saving may have changed since.
    except (OverflowError, ValueError):  # The calendar ends with the year 9999.
        return None


def day_of(moment: int) -> date:
    """Return the local day."""
    return clock.local(moment, clock.local_offset(moment)).date()


def midnight(day: date) -> int:
    """Return the moment at which a local day begins."""
    return clock.parse(datetime.combine(day, time()).isoformat())[0]


def last_working_day(now: int) -> date:
    """Return the latest day from Monday to Friday before today."""
    day = day_of(now) - timedelta(1)
    while day.weekday() > 4:
        day -= timedelta(1)
    return day


def _days(first: date, count: int = 1) -> Span:
    return midnight(first), midnight(first + timedelta(count))


def _month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)


def _counted_back(phrase: str, now: int) -> Span | None:
    """Read `3 days ago`, `an hour ago` or `2w`."""
    match = _AGO.fullmatch(phrase)
    if not match:
        return None
    number, unit = match.groups()
    if number.isdecimal():
        count = int(number)
    else:
        count = _NUMBERS.index(number) + 1 if number in _NUMBERS else 1
    if unit in _SECONDS:
        moment = now - count * _SECONDS[unit] * clock.SECOND
        return moment, moment
    today = day_of(now)
    if unit in _DAYS:
        return _days(today - timedelta(count * _DAYS[unit]))
    month = _month_start(today, -count * _MONTHS[unit])
    last_day = _month_start(month, 1) - timedelta(1)
    return _days(month.replace(day=min(today.day, last_day.day)))


def _calendar(phrase: str, now: int) -> Span | None:
    """Read `now`, a year, or a day, week or month as the vault names its notes."""
    if phrase == "now":
        return now, now
    if re.fullmatch(r"\d{4}-\d\d-\d\d", phrase):
        return _days(date.fromisoformat(phrase))
    if re.fullmatch(r"\d{4}-w\d\d", phrase):
        return _days(date.fromisocalendar(int(phrase[:4]), int(phrase[6:]), 1), 7)
    if re.fullmatch(r"\d{4}-\d\d", phrase):
        month = date.fromisoformat(f"{phrase}-01")
        return midnight(month), midnight(_month_start(month, 1))
    if phrase in ("this year", "last year"):
        year = day_of(now).year - (1 if phrase == "last year" else 0)
    elif re.fullmatch(r"\d{4}", phrase):
        year = int(phrase)
    else:
        return None
    return midnight(date(year, 1, 1)), midnight(date(year + 1, 1, 1))


def _in_words(phrase: str, now: int) -> Span | None:
    """Read `yesterday`, `tuesday`, `last week`, `march` or `14 March 2026`."""
    words = re.findall(r"[\w:]+", phrase)
    if len(words) > 3 or not all(map(WORD.fullmatch, words)):
        return None
    if phrase == day_of(now).strftime("%A").lower():
        return _days(day_of(now))
    return named_in(f"on {phrase}", now) or named_in(f"in {phrase}", now)
