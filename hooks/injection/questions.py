"""Asking the agent whether a new note restates or ends an older one, and telling the user.

No rule can tell whether two notes disagree. Search finds the nearest, and the agent judges. Each
pair is asked about once, and what stays unsettled is left to the user.
"""

import sqlite3
from typing import TYPE_CHECKING

from evlog.eventlog import clock
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.occasion import ASKED_FOR_NOTES, Injection, Occasion, shown_to_user
from evlog.projections.graph import receipts
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age
from evlog.projections.summary import entries
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut

if TYPE_CHECKING:
    from evlog.projections.search.meaning import Meaning

BYTES = 880
_HOW_TO_ANSWER = (
    "If an older note says the same, end your reply with `Noted (same): OLD NEW`. If it is now "
    "reversed or finished, `Noted (over): OLD`. If both hold, or you are unsure, write nothing.\n"
)
_TYPES = ("decision", "lesson", "preference", "task", "context")
_BACKLOG = "backlog"  # The mark of a context that has had its share of the older notes.
_NEWEST = 6
_NEW_AT_ONCE = 3
_REVIEWED = 200
_WORTH_REVIEW = 0.58  # Closeness. The user is asked about far fewer pairs than the agent.
_SHORTEST, _LONGEST = 95, 240  # Bytes of a quoted note.
_REMINDER = 50  # Bytes of a new note that the context still holds.
_NEWS = 30 * clock.DAY
_LISTED, _COUNTED = 4, 50
_VERBS = {"same": "merged", "done": "closed"}

Pair = tuple[Memory, Memory]  # The older note, and the newer.


def ask(db: sqlite3.Connection, occasion: Occasion, meaning: "Meaning") -> Injection:
    """Return the question on the notes that no agent has been asked about yet, if there is one."""
    new = [note for note in _newest(db, occasion) if _is_due(db, occasion, note)]
    marks: tuple[str, ...] = ()
    if not new and occasion.given.marks & {ASKED_FOR_NOTES, _BACKLOG} == {ASKED_FOR_NOTES}:
        # Imported notes were never asked about. Each session takes a few of those it was told.
        told = filter(_is_from_talk, queries.shown(db, occasion.given.marks))
        due = (note for note in told if note.status == "active" and _is_due(db, occasion, note))
        new, marks = sorted(due, key=age, reverse=True), (_BACKLOG,)
    here = Checkout(occasion.home, occasion.place)
    new = [note for note in new if not here.is_elsewhere(note)][:_NEW_AT_ONCE]
    if not new:
        return Injection(marks=marks)
    from evlog.projections.search import notes  # Few prompts follow a note.

    near = [(hit, note) for note in new for hit in notes.nearest(db, note, meaning)]
    near.sort(key=lambda each: -each[0].score)
    older = [(old, note) for hit, note in near for old in here.with_those_holding(db, [hit.memory])]
    waiting = [pair for pair in dict.fromkeys(older) if _may_settle(*pair)]
    pairs: list[Pair] = []
    for pair in waiting:
        if entries.size(_question([*pairs, pair], occasion, _SHORTEST)) <= BYTES:
            pairs.append(pair)
    # A note for which there was no room has its turn at the next prompt.
    put_off = {note.id for _, note in waiting} - {note.id for _, note in pairs}
    compared = tuple(note.id for note in new if note.id not in put_off)
    lengths = range(_LONGEST, _SHORTEST - 1, -5)
    texts = (_question(pairs, occasion, length) for length in lengths)
    ids = tuple(note.id for pair in pairs for note in pair)
    return Injection(
        next(text for text in texts if entries.size(text) <= BYTES) if pairs else "",
        dict.fromkeys(ids, "The agent was asked whether a newer note restates or ends an older"),
        marks=(*marks, *map(_mark, compared)),
        compared=compared,
        pairs=ids,
    )


def unsettled(
    db: sqlite3.Connection, project: str, meaning: "Meaning | None" = None, limit: int = 20
) -> list[Pair]:
    """Return the closest pairs of notes in force that were neither settled nor kept, closest first.

    An agent that was asked and wrote nothing may only have been unsure.
    """
    from evlog.projections.search import notes

    found = [m for kind in _TYPES for m in queries.latest(db, project, kind, _REVIEWED)]
    newest = sorted(filter(_is_stated, found), key=age, reverse=True)[:_REVIEWED]
    near = [(hit, note) for note in newest for hit in notes.nearest(db, note, meaning, limit=2)]
    near.sort(key=lambda each: -each[0].closeness)
    pairs = [(hit.memory, note) for hit, note in near if hit.closeness >= _WORTH_REVIEW]
    return [pair for pair in pairs if _may_settle(*pair)][:limit]


def retirements(db: sqlite3.Connection, occasion: Occasion) -> Injection:
    """Name, once, each memory that the agent has ended. Its own line shows only an id."""
    project = queries.canonical(db, occasion.place.project)
    ended = queries.retired_by_agent(db, project, _COUNTED)
    if not ended or occasion.scripted:
        return Injection()
    shown, since = shown_to_user(occasion.home).marks, clock.now() - _NEWS
    lines: dict[str, str] = {}
    for memory in ended:
        by = memory.ended_by
        if by and by.time > since and f"{memory.id}:{by.time}" not in shown:
            verb, title = _VERBS.get(by.kind, "retired"), cut(neutral(memory.title), 70)
            undo = f"`evlog undo {memory.id[:8]}`"
            lines[f"{memory.id}:{by.time}"] = f"evlog {verb} “{title}”. To undo: {undo}"
    listed = list(lines.values())[:_LISTED]
    if len(lines) > _LISTED:
        listed.append(f"And {len(lines) - _LISTED} more: see Review in `evlog ui`")
    return Injection(notice="\n".join(listed), noticed=tuple(lines))


def _newest(db: sqlite3.Connection, occasion: Occasion) -> list[Memory]:
    project, namespaces = queries.canonical(db, occasion.place.project), occasion.namespaces
    found = (m for kind in _TYPES for m in queries.latest(db, project, kind, _NEWEST, namespaces))
    return sorted(filter(_is_from_talk, found), key=age, reverse=True)[:_NEWEST]


def _is_from_talk(memory: Memory) -> bool:
    by_tool = memory.source == "remember" and memory.trust == "agent"
    return memory.type in _TYPES and (by_tool or memory.source in ("noted", "said"))


def _is_due(db: sqlite3.Connection, occasion: Occasion, note: Memory) -> bool:
    """A session beside this one is asked about its own notes, since it knows why it made them."""
    if _mark(note.id) in occasion.given.marks or receipts.was_compared(db, note.id):
        return False
    if note.session == occasion.session:
        return True
    began = receipts.began(db, occasion.session)
    is_beside = bool(note.session) and began is not None and note.time > began
    return ASKED_FOR_NOTES in occasion.given.marks and not is_beside


def _is_stated(memory: Memory) -> bool:
    derived = memory.is_plan or memory.is_compaction or memory.is_todo or memory.is_habit
    return not (derived or memory.path or memory.trust == "external")


def _may_settle(old: Memory, new: Memory) -> bool:
    """Notes of one reply were written to stand together, and so were two that the user has kept."""
    together = bool(new.parent) and old.parent == new.parent
    kept = old.id in new.standing.kept or new.id in old.standing.kept
    return _is_stated(old) and not (together or kept)


def _mark(name: str) -> str:
    return f"compared:{name}"


def _how_to_end(old: Memory, new: Memory) -> str:
    """The agent's answer would be refused, and both notes would go on being told."""
    command = f"`evlog supersede {old.id[:8]} --by {new.id[:8]}`"
    return f" (if it is over, ask the user to run {command})" if old.protected else ""


def _question(pairs: list[Pair], occasion: Occasion, length: int) -> str:
    def quoted(note: Memory, limit: int) -> str:
        return f"[{note.id[:8]}] {neutral(entries.gist(note, limit))}"

    lines = []
    for new in {new.id: new for _, new in pairs}.values():
        is_at_hand = new.session == occasion.session and new.time > occasion.given.since
        older = [old for old, other in pairs if other is new]
        lines.append(f"You noted: {quoted(new, _REMINDER if is_at_hand else 3 * length // 2)}\n")
        lines.append("Older notes that it may affect:\n")
        lines += [f"{quoted(old, length)}{_how_to_end(old, new)}\n" for old in older]
    return entries.instructions("".join(lines) + _HOW_TO_ANSWER)
