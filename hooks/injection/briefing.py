"""The briefing: what a new context is told, saying nothing twice.

The user's wishes come first, as things to follow. The handoff and the summary follow as history,
each line as it stands in the checkout at hand. Whatever the client loads by itself is left out.
"""

import os
import sqlite3
from contextlib import suppress

from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.git import cache
from evlog.eventlog.log import Log
from evlog.eventlog.storage import spool
from evlog.hooks.injection import graph_view, handoff, prepared, questions
from evlog.hooks.injection.checkout import Checkout
from evlog.hooks.injection.occasion import Injection, Occasion, in_full, put_off, were_put_off
from evlog.hooks.injection.prepared import Prepared
from evlog.hooks.reactors import project_links
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.piece import words
from evlog.projections.runtime import view
from evlog.projections.summary import choice, entries
from evlog.projections.text import markers
from evlog.projections.text.lines import plain, tokens

BUDGET, _SUBAGENT_BYTES = 6800, 2400  # Bytes.
_RESERVE = 500  # Bytes that the wishes leave for pinned memories and decisions.
_WISH_LENGTHS = (600, 300, 160)  # Wishes are shortened before any is left out.
_MORE_BYTES = 70  # For the line that counts what was left out.
_SMALL_LAG = 600_000  # Bytes of log that a starting session applies by itself.
_SPOOLED_BYTES = 1000  # About the size of a record that waits in the spool.
_FOOTER = "evlog's `recall` tool finds more, and `done` closes a task.\n"


def at_start(log: Log, occasion: Occasion, *, compacted: bool) -> Injection:
    """Bring the view up to date if that is little work, and return the briefing."""
    try:
        if occasion.stored and not log.purge_due():
            project_links.follow(log, occasion.place)
            _apply_small_lag(log)
    except (EvlogError, OSError) as error:
        log.home.report("start", error)
    with graph_view.opened(log, occasion, outdated=True) as db:
        if db:
            notice = questions.retirements(db, occasion) if graph_view.is_current(log) else None
            return compose(db, occasion, compacted=compacted) + (notice or Injection())
    return Injection()


def at_subagent(log: Log, occasion: Occasion) -> Injection:
    """Return the wishes, and the decisions that there is room for."""
    with graph_view.opened(log, occasion, outdated=True) as db:
        if db:
            page = _Page(db, occasion, reads_loaded=False)  # Some get no instruction file.
            wished = page.wishes(_SUBAGENT_BYTES)
            room = _SUBAGENT_BYTES - entries.size(wished + entries.frame("\n"))
            return page.injection(wished, page.sections(("decision",) * 6, room))
    return Injection()


def prepare(log: Log, occasion: Occasion, stamps: cache.Stamps) -> None:
    """Leave the briefing for the next session here, unless it must show the user a notice.

    ``stamps`` are those of git's files, from before the repository was asked.
    """
    key = prepared.key(log, occasion)
    with graph_view.opened(log, occasion) as db:
        if db and not questions.retirements(db, occasion).notice:
            injection, checkout = compose(db, occasion), Checkout(occasion.home, occasion.place)
            project = queries.canonical(db, occasion.place.project)
            latest = queries.latest(db, project, "summary", 10)
            told = queries.shown(db, injection.told) + latest[:3]
            paths = {path for memory in told for path in (*memory.files, *checkout.homes(memory))}
            spoken_of = [checkout.path, *(os.path.join(occasion.place.root, p) for p in paths)]
            stamps |= cache.stamps(spoken_of)
            cursor, sessions = view.cursor_of(db), tuple(summary.session for summary in latest)
            prepared.save(log, occasion, Prepared(injection, key, cursor, stamps, sessions))


def compose(db: sqlite3.Connection, occasion: Occasion, *, compacted: bool = False) -> Injection:
    """Return the briefing, or nothing if there is nothing to tell. Nothing is recorded."""
    page = _Page(db, occasion)
    if compacted:
        stopped, quoted = handoff.after_compaction(db, page.checkout, occasion)
    else:
        stopped, quoted = handoff.briefing(db, page.checkout, occasion, page.file_words)
    if quoted and occasion.given.marks.issuperset(quoted):  # The session was resumed.
        stopped, quoted = "", []
    room = BUDGET - entries.size(entries.frame(stopped + _FOOTER)) - _MORE_BYTES
    wished = page.wishes(room - _RESERVE)
    page.reasons = dict.fromkeys(quoted, "Part of the latest work") | page.reasons
    page.said = stopped
    history = stopped + page.sections(choice.BRIEFING, room - entries.size(wished))
    return page.injection(wished, history and history + _FOOTER)


def wishes(db: sqlite3.Connection, occasion: Occasion) -> list[Memory]:
    """Return the preferences that the agent is to follow here, those said most often first."""
    return choice.wishes(db, queries.canonical(db, occasion.place.project), occasion.namespaces)


def habits(db: sqlite3.Connection, injection: Injection) -> list[Memory]:
    """Return the habits that a briefing tells, and those that it puts off."""
    named = queries.shown(db, (*injection.told, *were_put_off(injection.marks)))
    return [memory for memory in named if memory.is_habit]


def _apply_small_lag(log: Log) -> None:
    """Apply what the last session's worker has not, if that is little. It may have been killed.

    After an upgrade the view has the whole log to apply.
    """
    home = log.home
    cursor = view.reached(home, "graph", log.generation) if graph_view.is_current(log) else 0
    lag = log.head() - cursor + _SPOOLED_BYTES * len(spool.waiting(home))
    if lag <= _SMALL_LAG and not prepared.is_quiet(log, cursor):
        from evlog.projections.runtime import registry, runner

        with suppress(BusyError):  # The worker is doing it.
            runner.update(log, registry.built_in(home, "graph"), wait=0.5)


class _Page:
    """Keeps track of what the context holds, while lines are added to it."""

    def __init__(
        self, db: sqlite3.Connection, occasion: Occasion, *, reads_loaded: bool = True
    ) -> None:
        self.db, self.occasion = db, occasion
        self.project = queries.canonical(db, occasion.place.project)
        self.checkout = Checkout(occasion.home, occasion.place)
        self.file = occasion.loaded() if reads_loaded else ""
        before, block, after = markers.split(self.file)
        if block and entries.LABEL not in block:  # An earlier release's, which is being taken out.
            self.file = before + after
        self.file_words = f" {plain(self.file)} "
        self.said = ""  # The handoff, which may quote a memory as part of its turn.
        self.wished: dict[str, frozenset[str]] = {}  # The words of the wishes, by their turns.
        self.reasons: dict[str, str] = {}
        self.loaded: list[str] = []
        self.marks: list[str] = []

    def wishes(self, room: int) -> str:
        """Return the wishes under the line that says to follow them."""
        waiting = [wish for wish in wishes(self.db, self.occasion) if self._is_news(wish)]
        room -= entries.size(entries.instructions(entries.FOLLOW)) + 1
        for length in _WISH_LENGTHS:
            lines = [self._entry(wish, length, typed=False) for wish in waiting]
            if entries.size("".join(lines)) <= room:
                break
        else:
            while lines and entries.size("".join(lines)) > room - _MORE_BYTES:
                lines.pop()
        for wish, line in zip(waiting, lines, strict=False):
            self._note(wish, line, choice.reason("preference", wish))
        self.wished = {wish.parent: words(wish.text) for wish in waiting}
        body = "".join(lines) + entries.more(len(waiting) - len(lines), "preference")
        return body and entries.instructions(entries.FOLLOW + body)

    def sections(self, turns: tuple[str, ...], room: int) -> str:
        """Return the sections of the summary, which take a line each in the order of ``turns``."""
        place, namespaces = self.occasion.place, self.occasion.namespaces
        reader = self.occasion.session
        work = choice.work_at_hand(self.db, self.project, place.branch, namespaces, reader)
        offered = choice.candidates(self.db, self.project, work, self.checkout.reprieve, namespaces)
        waiting = {}
        for section, found in offered.items():
            best = self.checkout.with_those_holding(self.db, found[: 3 * turns.count(section)])
            best = list(filter(self._is_news, best))
            waiting[section] = sorted(best, key=lambda m: bool(self.checkout.gone(m)))
        habits = waiting["habit"][: turns.count("habit")]
        waiting["habit"] = [habit for habit in habits if choice.is_usual(self.db, habit)]
        self.marks += [put_off(habit.id) for habit in habits if habit not in waiting["habit"]]

        def line(section: str, memory: Memory) -> str:
            return self._entry(memory, choice.SECTIONS[section].length, section in choice.MIXED)

        text = ""
        for section, lines in choice.fill(waiting, turns, room, line).items():
            for memory, entry in lines:
                self._note(memory, entry, choice.reason(section, memory, work))
            text += f"### {choice.SECTIONS[section].title}\n{''.join(e for _, e in lines)}"
            if section == "task":
                held = {*self.reasons, *self.loaded, *self.occasion.given.marks}
                tasks = queries.open_tasks(self.db, self.project, namespaces)
                text += entries.more(sum(task.id not in held for task in tasks), "task")
        return text

    def injection(self, wished: str, history: str) -> Injection:
        """Return the finished page."""
        return Injection(
            "\n".join(filter(None, (wished, history and entries.frame(history)))),
            self.reasons,
            marks=tuple(self.marks),
            loaded=tuple(self.loaded),
            summary_tokens=tokens(markers.split(self.file)[1] or ""),
        )

    def _is_news(self, memory: Memory) -> bool:
        occasion = self.occasion
        if memory.id in self.reasons or memory.id in occasion.given.marks:
            return False
        wished = self.wished.get(memory.parent)
        if memory.source == "said" and wished and words(memory.text) <= wished:
            return False  # The agent noted it as a wish, and so it is told already.
        if memory.source == "answer" and memory.text in self.said:
            return False
        is_own = memory.session == occasion.session != "" and not occasion.subagent
        if is_own and memory.time > occasion.given.since:
            return False  # The context has lived through it.
        if memory.source == "auto-memory" and memory.client == occasion.client:
            return False  # The client lists its own notes.
        if not self.file or self.checkout.caveats(self.db, memory):
            return True
        if f" {plain(entries.gist(memory, 120))} " not in self.file_words:
            return True
        self.loaded.append(memory.id)
        if f" {plain(memory.text)} " in self.file_words:
            self.marks.append(in_full(memory.id))
        return False

    def _entry(self, memory: Memory, length: int, typed: bool) -> str:
        caveats = self.checkout.caveats(self.db, memory)
        line = entries.entry(memory, entries.gist(memory, length), caveats, typed=typed)
        # A subagent has little room, and notes nothing that would need an id.
        return line.rpartition(" ")[0] + "\n" if self.occasion.subagent else line

    def _note(self, memory: Memory, line: str, reason: str) -> None:
        self.reasons[memory.id] = reason
        if memory.text in line:
            self.marks.append(in_full(memory.id))
