"""Days, weeks and months as people name them, in a question or alone, in this machine's time zone.

Without a year, a date is the latest such date that has begun. Nothing here reads the clock.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from msgspec import Struct

from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError

Span = tuple[int, int]  # UTC microseconds: the start, and the first moment after the end.

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NUMBERS = (
    *("one", "two", "three", "four", "five", "six"),
    *("seven", "eight", "nine", "ten", "eleven", "twelve"),
)
_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3}
_COUNTS |= {word: count for count, word in enumerate(_NUMBERS, 1)}
_SECONDS = {"minute": 60, "min": 60, "hour": 3600, "h": 3600}
_DAYS = {"day": 1, "d": 1, "week": 7, "w": 7, "month": 30, "year": 365, "y": 365}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?P<weekday>mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,5}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))})"
_UNIT = rf"(?P<unit>{'|'.join((*_SECONDS, *_DAYS))})s?"
_LEAD = r"(?:(?:on|in|during|from) )?"
# Few prompts name a time, and the others are spared compiling the grammar.
_HINT = rf"\d{{4}}|day\b|\b(?:ago|last|past|this (?:week|month|year|morning|night)|{_MONTH})\b"


class Period(Struct, frozen=True):
    """The time that a text names."""

    start: int
    end: int
    words: str  # Those that name it.
    rest: str  # The text without them.


def find(text: str, now: int) -> Period | None:
    """Return the time that a text such as "what broke last Tuesday?" names, if any."""
    if not re.search(_HINT, text.lower()):
        return None
    for pattern, reader in _IN_A_TEXT:
        for match in re.finditer(rf"(?i)(?<![\w/.-]){_LEAD}(?:{pattern})(?![\w/]|[.-]\w)", text):
            with suppress(*_NO_SUCH_DATE):
                start, end = reader(_fields(match), now)
                if reader is _ago:  # In a question, "two weeks ago" is no exact day.
                    start, end = _around(start, end, match["unit"].lower())
                return Period(start, end, match[0], text[: match.start()] + text[match.end() :])
    return None


def read(phrase: str, now: int) -> Span | None:
    """Return the time that a whole phrase names. A moment is a span that lasts no time."""
    for pattern, reader in (*_IN_A_TEXT, *_ALONE):
        if match := re.fullmatch(rf"(?i){_LEAD}(?:{pattern})", " ".join(phrase.split())):
            with suppress(*_NO_SUCH_DATE):
                return reader(_fields(match), now)
    return None


def day_of(moment: int) -> date:
    """Return the local day."""
    return clock.local(moment, clock.local_offset(moment)).date()


def midnight(day: date) -> int:
    """Return the moment at which a local day begins."""
    return clock.parse(datetime.combine(day, time()).isoformat())[0]


_Fields = dict[str, str]
_NO_SUCH_DATE = (ValueError, OverflowError, OSError, EvlogError)


def _fields(match: re.Match[str]) -> _Fields:
    return {name: value.lower() for name, value in match.groupdict().items() if value}


def _days(first: date, count: int = 1) -> Span:
    return midnight(first), midnight(first + timedelta(count))


def _month_start(day: date, months_later: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months_later, 12)
    return date(year, month + 1, 1)


def _months(first: date, count: int = 1) -> Span:
    return midnight(first), midnight(_month_start(first, count))


def _calendar(fields: _Fields, now: int) -> Span:
    if "week" in fields:
        return _days(date.fromisocalendar(int(fields["year"]), int(fields["week"]), 1), 7)
    if "month" not in fields:
        return _months(date(int(fields["year"]), 1, 1), 12)
    name, today = fields["month"], day_of(now)
    month = int(name) if name.isdecimal() else _MONTHS.index(name[:3]) + 1
    day = int(fields.get("day", 1))
    year = int(fields.get("year", today.year - ((month, day) > (today.month, today.day))))
    return _days(date(year, month, day)) if "day" in fields else _months(date(year, month, 1))


def _ago(fields: _Fields, now: int) -> Span:
    count, unit = _COUNTS.get(fields["count"]) or int(fields["count"]), fields["unit"]
    if unit in _SECONDS:
        moment = now - count * _SECONDS[unit] * clock.SECOND
        return moment, moment
    today = day_of(now)
    if _DAYS[unit] <= 7:
        return _days(today - timedelta(count * _DAYS[unit]))
    month = _month_start(today, -count * (1 if unit == "month" else 12))
    last_day = _month_start(month, 1) - timedelta(1)
    return _days(month.replace(day=min(today.day, last_day.day)))


def _around(start: int, end: int, unit: str) -> Span:
    if unit in _SECONDS:
        return start - 3600 * clock.SECOND, end + 3600 * clock.SECOND
    slack = _DAYS[unit] // 2
    return _days(day_of(start) - timedelta(slack), 2 * slack + 1)


def _past(fields: _Fields, now: int) -> Span:
    return _ago({"count": "1"} | fields, now)[0], _days(day_of(now))[1]


def _this_or_last(fields: _Fields, now: int) -> Span:
    today, back, unit = day_of(now), int("last" in fields), fields.get("unit")
    if unit == "week":
        return _days(today - timedelta(today.weekday() + 7 * back), 7)
    if unit == "month":
        return _months(_month_start(today, -back))
    if unit == "year":
        return _months(date(today.year - back, 1, 1), 12)
    return _days(today - timedelta(back))


def _weekday(fields: _Fields, now: int) -> Span:
    today = day_of(now)
    back = (today.weekday() - _WEEKDAYS.index(fields["weekday"][:3])) % 7
    return _days(today - timedelta(back or 7 * ("last" in fields)))


_Grammar = tuple[tuple[str, Callable[[_Fields, int], Span]], ...]
_IN_A_TEXT: _Grammar = (
    (r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)", _calendar),
    (r"(?P<year>\d{4})-w(?P<week>\d\d)", _calendar),
    # "Step 2 may fail" names no date.
    (rf"(?:the )?(?!(?<!on )\d+ may(?! \d|$)){_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _calendar),
    (rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH},? {_YEAR}", _calendar),
    (rf"(?:in|during|of|last|early|mid|late|around)[ -]{_MONTH}", _calendar),
    (rf"(?:in|during) {_YEAR}", _calendar),
    (rf"{_COUNT}[ .]?{_UNIT}[ .]ago", _ago),
    (rf"(?:the )?(?:last|past) {_COUNT} {_UNIT}", _past),
    (r"(?:the )?past (?P<unit>hour|day|week|month|year)", _past),
    (r"(?:this|(?P<last>last)) (?:(?P<unit>week|month|year)|morning|night)", _this_or_last),
    (r"today|(?P<last>yesterday)", _this_or_last),
    (rf"(?P<last>on|last) {_WEEKDAY}", _weekday),
)
# Within a text, these more often mean something else.
_ALONE: _Grammar = (
    (r"now", lambda _, now: (now, now)),
    (r"(?P<year>\d{4})(?:-(?P<month>\d\d))?", _calendar),
    (_MONTH, _calendar),
    (_WEEKDAY, _weekday),
    (rf"{_COUNT}[ .]?{_UNIT}", _ago),
)
