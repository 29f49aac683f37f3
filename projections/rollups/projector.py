"""The ``rollups`` view: daily, weekly and monthly notes, by the local day of each memory.

Weeks and months are made from their days' digests, so one new turn costs one day's reading.
"""

import re
import sqlite3
from collections import Counter
from datetime import date, timedelta
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.project import name_of
from evlog.eventlog.record import Entry, make_id
from evlog.projections.memory import queries
from evlog.projections.memory.ledger import RULES_VERSION, Change
from evlog.projections.memory.model import Memory
from evlog.projections.runtime.runner import Feed
from evlog.projections.search import english
from evlog.projections.text.lines import cut
from evlog.projections.text.markdown import escape, front_matter, inline, link
from evlog.projections.vault import layout
from evlog.projections.vault.manifest import Page
from evlog.projections.vault.pages import Pages

_LONG_PERIODS = ("summary", "decision", "lesson", "milestone")
_WORD = re.compile(r"(?<![\w/.'-])[^\W\d]\w{3,30}(?![\w/'])")
_NO_THEME = frozenset(
    f"{english.STOP} {english.FILLER} {english.CHORES} {english.COMMON} address claude branch plan"
    " feedback local summary".split()
)


class Item(msgspec.Struct, frozen=True, array_like=True):
    """One line of a rollup."""

    id: str
    type: str
    project: str
    name: str
    title: str
    done: bool
    when: str = ""  # The local day and time.
    outcome: str = ""  # Of a session: how its last turn of the day ended.


class Day(msgspec.Struct, frozen=True):
    """What a day holds, as far as its notes need it."""

    items: list[Item]
    words: dict[str, int]
    turns: int


class Rollups(Pages):
    """Notes for each day, ISO week and month on which something happened."""

    name = "rollups"
    version = RULES_VERSION
    schema: ClassVar[str] = f"""{Pages.schema}
        CREATE TABLE members(day TEXT, id TEXT, PRIMARY KEY(day, id)) WITHOUT ROWID;
        CREATE TABLE days(day TEXT PRIMARY KEY, digest BLOB);
    """

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        for entry in entries:
            if entry.record.type == events.PeriodDescribed.TAG:
                period = str(entry.record.data.get("key"))
                if _span(period):
                    self.touch(db, [(path_of(period), period)])

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        days: set[str] = set()
        for _, old, new in changes:
            if (some := new or old) and some.path:  # A person's note is no activity to report.
                self.follow_note(db, old, new)
                continue
            if old:
                db.execute("DELETE FROM members WHERE day = ? AND id = ?", (old.day, old.id))
            if new:
                db.execute("INSERT INTO members VALUES (?, ?)", (new.day, new.id))
            days.update(memory.day for memory in (old, new) if memory)
        db.executemany("REPLACE INTO days VALUES (?, NULL)", [(day,) for day in days])
        periods = {period for day in days for period in (day, week_of(day), day[:7])}
        self.touch(db, [(path_of(period), period) for period in periods])

    def render(self, db: sqlite3.Connection, path: str, source: str) -> Page | None:
        zone = None
        if source and (days := _days(db, source)):
            zone = _zone(source, days, describe(db, source)[2] if len(source) < 10 else "")
        head = front_matter({"type": path.partition("/")[0], "period": source})
        return self.framed(db, path, source, head, zone)


def week_of(day: str) -> str:
    """Return the ISO week of a day, as 2026-W07."""
    year, week, _ = date.fromisoformat(day).isocalendar()
    return f"{year}-W{week:02d}"


def path_of(period: str) -> str:
    """Return the note of a day, week or month."""
    folder = "daily" if len(period) == 10 else "weekly" if "W" in period else "monthly"
    return f"{folder}/{period}.md"


def periods(db: sqlite3.Connection) -> list[str]:
    """Return the weeks and months that hold something, newest first."""
    days = [row[0] for row in db.execute("SELECT DISTINCT day FROM members ORDER BY day DESC")]
    return list(dict.fromkeys(period for day in days for period in (week_of(day), day[:7])))


def describe(db: sqlite3.Connection, period: str) -> tuple[list[Item], str, str]:
    """Return what a period's prose is written from, the hash of that, and the prose if current.

    Prose for an earlier hash is not shown: it may retell something since forgotten.
    """
    items = _items(_days(db, period), _LONG_PERIODS)
    digest = make_id(*(f"{item.id} {item.title}" for item in items))
    fact = queries.fact(db, events.PeriodDescribed, period)
    return items, digest, fact.text if fact and fact.digest == digest else ""


def _span(period: str) -> tuple[str, str] | None:
    if re.fullmatch(r"\d{4}-W(?:0[1-9]|[1-4]\d|5[0-3])", period):
        monday = date.fromisocalendar(int(period[:4]), int(period[6:]), 1)
        return monday.isoformat(), (monday + timedelta(6)).isoformat()
    return (period, period + "-99") if re.fullmatch(r"\d{4}-\d\d(?:-\d\d)?", period) else None


def _days(db: sqlite3.Connection, period: str) -> dict[str, Day]:
    found = {}
    sql = "SELECT day, digest FROM days WHERE day BETWEEN ? AND ? ORDER BY day"
    for day, stored in db.execute(sql, _span(period) or ("", "")).fetchall():
        if stored is None:
            where = f"id IN (SELECT id FROM members WHERE day = ?) {queries.OLDEST}"
            stored = msgspec.msgpack.encode(_digest(list(queries.select(db, where, day))))
            db.execute("UPDATE days SET digest = ? WHERE day = ?", (stored, day))
        if (digest := msgspec.msgpack.decode(stored, type=Day)).items:
            found[day] = digest
    return found


def _digest(memories: list[Memory]) -> Day:
    items: dict[str, Item] = {}
    words: Counter[str] = Counter()
    memories = [m for m in memories if m.name]  # Not the turns of a forgotten session.
    for m in memories:
        if m.source == "compaction" or layout.is_redone(m):  # These only retell.
            continue
        kind = "summary" if m.source == "turn" else layout.heading_of(m)
        item = Item(m.id, kind, m.project, m.name, m.title, m.status != "active", m.at[:16])
        if m.source == "turn":  # A session that ran past midnight belongs to both days.
            item = items.get(m.name, item)
            item = replace(item, outcome=cut(m.outcome, 200) or item.outcome)
        elif first := items.get(m.name):
            item = replace(item, when=first.when, outcome=first.outcome)
        items[m.name] = item
        if m.source != "session":
            words.update({word for word in _WORD.findall(m.title) if _is_subject(word.lower())})
    top = dict(sorted(words.items(), key=lambda pair: (-pair[1], pair[0]))[:40])
    return Day(list(items.values()), top, sum(m.source == "turn" for m in memories))


def _is_subject(word: str) -> bool:
    stem = re.sub(r"(?:ing|ed|es|s)$", "", word)
    return not {word, word[:-1], stem, stem[:-1], f"{stem}e"} & _NO_THEME


def _themes(days: dict[str, Day], projects: list[str]) -> list[str]:
    """Return the words that recur in a period's titles, each as it was most often spelled."""
    spellings: Counter[str] = Counter()
    for day in days.values():
        spellings.update(day.words)
    sizes: Counter[str] = Counter()
    names: dict[str, str] = {}
    for word, size in sorted(spellings.items(), key=lambda pair: (-pair[1], pair[0])):
        sizes[names.setdefault(word.lower().removesuffix("s"), word)] += size
    own = {name_of(project).lower() for project in projects}
    return [word for word, size in sizes.most_common() if size > 1 and word.lower() not in own][:8]


def _items(days: dict[str, Day], kinds: tuple[str, ...]) -> list[Item]:
    unique = {item.name: item for day in days.values() for item in day.items if item.type in kinds}
    return list(unique.values())


def _zone(period: str, days: dict[str, Day], prose: str) -> str:
    daily = len(period) == 10
    items = _items(days, tuple(layout.HEADINGS))
    projects = sorted({item.project for item in items} - {""})
    themes = _themes(days, projects)
    sessions = sum(item.type == "summary" for item in items)
    text = f"# {period}\n\n" + (f"{escape(prose)}\n\n" if prose else "")
    if projects:
        names = (link(layout.project_name(project), name_of(project)) for project in projects)
        text += f"- Projects: {', '.join(names)}\n"
    if sessions:
        text += f"- Sessions: {sessions}; turns: {sum(day.turns for day in days.values())}\n"
    text += f"- Themes: {inline(', '.join(themes))}\n" if themes else ""
    # With their folders, since a vault that was moved in may have its own notes of these names.
    related = [week_of(period), period[:7]] if daily else list(days)
    links = (link(path_of(other).removesuffix(".md"), other) for other in related)
    text += f"- {'Part of' if daily else 'Days'}: {', '.join(links)}\n"
    for kind in layout.HEADINGS if daily else _LONG_PERIODS:
        chosen = sorted((item for item in items if item.type == kind), key=lambda item: item.when)
        limit = 200 if daily else 40
        text += f"\n## {layout.HEADINGS[kind]}\n\n" if chosen else ""
        for item in chosen[-limit:]:
            text += _line(item, daily, len(projects) > 1)
        text += f"- and {len(chosen) - limit} earlier\n" if len(chosen) > limit else ""
    return text


def _line(item: Item, daily: bool, with_project: bool) -> str:
    session = item.type == "summary"
    start = f"[{'x' if item.done else ' '}] " if item.type == "task" else ""
    start += f"{item.when[11:]} " if daily and session else "" if daily else f"{item.when[:10]} "
    notes = [inline(name_of(item.project))] * with_project
    notes += ["superseded"] * (item.done and item.type == "decision")
    line = f"- {start}{link(item.name, item.title)}" + (f" ({', '.join(notes)})" if notes else "")
    return line + (f"\n  - {inline(item.outcome)}\n" if daily and item.outcome else "\n")
