"""The few memories that bear on the work at hand: a text, a file, a change or a failure."""

import sqlite3
from collections.abc import Callable
from itertools import islice

from evlog.eventlog import clock, events
from evlog.eventlog.record import make_id
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.occasion import Injection, Occasion, in_full
from evlog.projections.graph import files, recent
from evlog.projections.graph.listing import Filter
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Hit, Query
from evlog.projections.summary import entries
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut, plain

_BYTES = 600  # At a file or a failure.
_HABIT_BYTES = 220
_FAILED_BEFORE = "This failed before. "


def for_file(db: sqlite3.Connection, occasion: Occasion, path: str) -> Injection:
    """Return the decisions, lessons and fixes about a file, the first time that it is opened."""
    mark = make_id("file", path)
    if mark in occasion.given.marks:
        return Injection()
    own = lived(db, occasion)
    about = files.about(db, queries.canonical(db, occasion.place.project), path)
    about = [m for m in about if m.namespace in occasion.namespaces and m.id not in own]
    if not about:
        return Injection()
    news = [memory for memory in about if not has_in_full(occasion, memory)]
    told = tell(db, occasion, news, _BYTES, entries.gist, f"It is about {path}", most=2)
    return told + Injection(marks=(mark,))


def for_change(
    db: sqlite3.Connection, occasion: Occasion, told: Injection, budget: int = _BYTES
) -> Injection:
    """Add to ``told`` the habits that the briefing put off, the most frequent first.

    Those that would take it over ``budget`` bytes wait for the next change.
    """
    waiting = occasion.given.waiting.difference(told.told)
    habits = [memory for memory in queries.shown(db, waiting) if memory.status == "active"]
    room, lines = budget - entries.size(told.text + entries.frame("\n")), {}
    for habit in sorted(habits, key=lambda m: (-m.said, m.id)):
        line = entries.entry(habit, entries.gist(habit, _HABIT_BYTES), typed=False)
        if entries.size(line) <= room:
            lines[habit.id] = line
            room -= entries.size(line)
    text = entries.frame("".join(lines.values())) if lines else ""
    ended = waiting - {habit.id for habit in habits}
    reasons = dict.fromkeys(lines, "A habit, told when a change begins")
    return told + Injection(text, reasons, (*ended, *map(in_full, lines)))


def for_failure(db: sqlite3.Connection, occasion: Occasion, run: events.ToolUsed) -> Injection:
    """Return the last fix of the same failure, or else what someone wrote down about it."""
    from evlog.projections.memory import fixes  # It loads the shell's rules.

    project = queries.canonical(db, occasion.place.project)
    fixed = fixes.find(db, project, occasion.namespaces, run)
    if fixed is None and (text := fixes.search_text(run)):
        hits = search(db, occasion, text, _BYTES, ("error", "lesson"))
        fixed = next((hit.memory for hit in hits if not hit.memory.is_failure), None)
    if fixed is None or has_in_full(occasion, fixed) or fixed.id in lived(db, occasion):
        return Injection()

    def words(memory: Memory, room: int) -> str:
        return _FAILED_BEFORE + entries.gist(memory, room - len(_FAILED_BEFORE))

    return tell(db, occasion, [fixed], _BYTES, words, "The same failure came back")


def search(
    db: sqlite3.Connection, occasion: Occasion, text: str, budget: int, types: tuple[str, ...] = ()
) -> list[Hit]:
    """Return what passes the gate, of all that this context did not live through."""
    place = occasion.place
    project = queries.canonical(db, place.project)
    query = Query(
        text,
        wanted=Filter(project=project, namespaces=occasion.namespaces, types=types),
        now=clock.now(),
        branch=place.branch,
        files=tuple(f for turn in recent.turns(db, occasion.session, 3) for f in turn.files),
        root=place.root,
        exclude=lived(db, occasion),
        room=budget - entries.size(entries.frame("")),
    )
    from evlog.projections.search import rank  # A file needs no search.

    return rank.for_prompt(db, query, occasion.meaning or Meaning(occasion.home))


def lived(db: sqlite3.Connection, occasion: Occasion) -> frozenset[str]:
    """Return the memories of what happened within this context."""
    return recent.ids_since(db, occasion.session, occasion.given.since)


def has_in_full(occasion: Occasion, memory: Memory) -> bool:
    """Say whether the context holds all of a memory already."""
    if in_full(memory.id) in occasion.given.marks:
        return True
    is_clients_own = memory.source == "auto-memory" and memory.client == occasion.client
    return is_clients_own and plain(memory.text) in plain(occasion.loaded())


def tell(
    db: sqlite3.Connection,
    occasion: Occasion,
    memories: list[Memory],
    budget: int,
    words: Callable[[Memory, int], str],
    reason: str,
    most: int | None = None,
) -> Injection:
    """Return the memories that hold here in ``budget`` bytes, and the line that tells the user so.

    ``words`` gives what to say of a memory in so many bytes. The room that a short entry leaves
    goes to the longer ones.
    """
    checkout = Checkout(occasion.home, occasion.place)
    holding = (m for m in memories if not m.standing.causes or checkout.reprieve(db, m))
    memories = list(islice(holding, most))
    if not memories:
        return Injection()
    both = checkout.with_those_holding(db, memories)
    memories = [m for m in both if m in memories or not has_in_full(occasion, m)]
    room, lines = budget - entries.size(entries.frame("")), {}
    for index, memory in enumerate(sorted(memories, key=lambda m: entries.size(words(m, budget)))):
        share, caveats = room // (len(memories) - index), checkout.caveats(db, memory)
        limit = max(share - entries.size(entries.entry(memory, "", caveats)), 20)
        line = entries.entry(memory, cut(words(memory, limit), limit), caveats)
        while entries.size(line) > share and limit > 20:  # Making it inert added some bytes.
            limit = max(limit - (entries.size(line) - share), limit // 2)
            line = entries.entry(memory, cut(words(memory, limit), limit), caveats)
        lines[memory.id] = line
        room -= entries.size(line)

    notice = ""
    if occasion.home.settings.show_recalls:
        more = f" and {len(memories) - 1} more" if len(memories) > 1 else ""
        title = cut(neutral(memories[0].title), 60)
        notice = f"evlog recalled “{title}” ({memories[0].day}){more}"
    names = [memory.id for memory in memories]
    text = entries.frame("".join(lines[name] for name in names))
    return Injection(text, dict.fromkeys(names, reason), tuple(map(in_full, names)), notice)
