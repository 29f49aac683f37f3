"""The stretch of time that a query names, if it names one. Never raises, and reads no clock.

Understood: `2025-03-14`, `14 March 2025`, `March 14th`, `in March`, `March 2025`, `in 2025`,
`yesterday`, `last week`, `this month`, `3 days ago` and `on Tuesday`. Without a year, a date is the
latest such date that has begun.
"""

from datetime import date

DAY = 86_400_000_000

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], "sept" if number == 9 else name)
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6}
_LEADS = frozenset({"in", "during", "of", "last", "early", "mid", "late", "around"})

_Days = tuple[int, int]  # ordinals: the first day, and the day after the last


def period(text: str, now: int, offset: int = 0) -> tuple[int, int] | None:
    """The first period named in `text`, as UTC microseconds from its start up to its end."""
    shift = offset * 60_000_000
    words = ["", "", *(w.strip(".,;:!?()'\"").removesuffix("'s") for w in text.lower().split())]
    words += ["", ""]
    for i in range(2, len(words) - 2):
        try:
            today = date.fromordinal(_EPOCH + (now + shift) // DAY)
            days = _calendar(words[i - 2 : i + 3], today) or _relative(words[i - 2 : i + 1], today)
        except (ValueError, OverflowError):  # 31 February, and the like
            continue
        if days:
            return (days[0] - _EPOCH) * DAY - shift, (days[1] - _EPOCH) * DAY - shift
    return None


def _calendar(words: list[str], today: date) -> _Days | None:
    earlier, before, word, after, later = words
    if len(word) == 10 and word[4] == word[7] == "-":
        start = date.fromisoformat(word).toordinal()
        return start, start + 1
    if before in ("in", "during") and (year := _year(word)):
        return date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal()
    month = _MONTHS.get(word)
    if not month:
        return None
    day = _day(after) or _day(earlier if before == "of" else before)
    year = _year(after) or _year(later)
    if not year:
        # "Step 2 may fail" names no date.
        if not (day or before in _LEADS) or (word == "may" and _day(before) and earlier != "on"):
            return None
        year = today.year - ((month, day or 1) > (today.month, today.day))
    if day:
        start = date(year, month, day).toordinal()
        return start, start + 1
    return _month(year * 12 + month - 1)


def _relative(words: list[str], today: date) -> _Days | None:
    earlier, before, word = words
    now = today.toordinal()
    if word == "yesterday":
        return now - 1, now
    if word == "today" or (before == "this" and word == "morning"):
        return now, now + 1
    if word in _WEEKDAYS and before in ("on", "last"):
        start = now - 1 - (today.weekday() - 1 - _WEEKDAYS.index(word)) % 7
        return start, start + 1
    if word == "ago" and (unit := _UNITS.get(before.removesuffix("s"))):
        count = int(earlier) if earlier.isdecimal() and len(earlier) < 4 else _COUNTS.get(earlier)
        if count:
            middle = now - count * unit
            return middle - unit // 2, middle + unit // 2 + 1
    if before in ("this", "last"):
        back = int(before == "last")
        if word == "week":
            start = now - today.weekday() - 7 * back
            return start, start + 7
        if word == "month":
            return _month(today.year * 12 + today.month - 1 - back)
    return None


def _month(index: int) -> _Days:
    start, end = (date(i // 12, i % 12 + 1, 1).toordinal() for i in (index, index + 1))
    return start, end


def _day(word: str) -> int:
    digits = word[:-2] if word.endswith(("st", "nd", "rd", "th")) else word
    return int(digits) if digits.isdecimal() and len(digits) < 3 and int(digits) < 32 else 0


def _year(word: str) -> int:
    return int(word) if len(word) == 4 and word.isdecimal() and 1990 <= int(word) < 2100 else 0
