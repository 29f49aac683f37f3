"""The names of days, ISO weeks and months: 2026-02-10, 2026-W07 and 2026-02."""

import re
from datetime import date, timedelta


def kind_of(period: str) -> str:
    """Return daily, weekly or monthly, which is also the folder of the period's note."""
    if "W" in period:
        return "weekly"
    return "daily" if len(period) == len("2026-02-10") else "monthly"


def path_of(period: str) -> str:
    """Return the period's note."""
    return f"{kind_of(period)}/{period}.md"


def week_of(day: str) -> str:
    """Return the week that holds a day."""
    year, week, _ = date.fromisoformat(day).isocalendar()
    return f"{year}-W{week:02d}"


def around(day: str) -> tuple[str, str]:
    """Return the week and the month that hold a day."""
    return week_of(day), day[:7]


def span(period: str) -> tuple[str, str] | None:
    """Return two texts between which the period's days sort, or None if it is no period."""
    if re.fullmatch(r"\d{4}-\d\d(?:-\d\d)?", period):
        return period, f"{period}-99"
    if not re.fullmatch(r"\d{4}-W\d\d", period):
        return None
    try:
        monday = date.fromisocalendar(int(period[:4]), int(period[6:]), 1)
        return monday.isoformat(), (monday + timedelta(6)).isoformat()
    except (ValueError, OverflowError):
        return None
