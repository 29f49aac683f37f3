"""The briefing: what a new context is told, in 1,200 tokens, saying nothing twice.

Whatever the client loads by itself is left out. No search runs here: the worker has prepared one
(`related.py`).
"""

import re

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.hooks.injection.context import Context, item, size, wrap
from evlog.hooks.injection.inject import Injection
from evlog.projections.graph import recent
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, agent_name
from evlog.projections.summary import overview
from evlog.projections.text import markers
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut, plain, tokens

BUDGET = 4800
_STOPPED, _PINNED, _RELATED = "Where work stopped", "Pinned", "Related"
_DECISIONS, _PREFERENCES, _TASKS = (
    overview.SECTIONS[t] for t in ("decision", "preference", "task")
)
_MORE_BYTES = 70  # For the line that counts the tasks left out, and its heading.


class _Page:
    """Sections that are filled in order of importance, and printed in a fixed order."""

    def __init__(self, context: Context, loaded: str, room: int) -> None:
        titles = (_STOPPED, _PINNED, *overview.SECTIONS.values(), _RELATED)
        self.sections: dict[str, list[str]] = {title: [] for title in titles}
        self.context = context
        self.known = set(context.given.ids)
        self.told: list[Memory] = []
        self.said = f" {plain(loaded)} "
        self.room = room

    def has(self, text: str) -> bool:
        return f" {plain(text)} " in self.said

    def put(self, title: str, line: str, memories: list[Memory]) -> None:
        cost = size(line) + (0 if self.sections[title] else size(f"### {title}\n"))
        if cost <= self.room:
            self.room -= cost
            self.sections[title].append(line)
            self.said += f"{plain(line)} "
            self.known.update(memory.id for memory in memories)
            self.told += memories

    def add(self, title: str, memories: list[Memory], limit: int, most: int) -> None:
        """Add lines of ``limit`` bytes for the memories that are news, until there are ``most``."""
        for memory in memories:
            if len(self.sections[title]) >= most:
                return
            if memory.id in self.known or self.context.is_clients_own(memory):
                continue
            gist = overview.gist(memory, limit)
            if not self.has(gist.removesuffix("…")):
                self.put(title, item(memory, gist, typed=title in (_PINNED, _RELATED)), [memory])


def compose(context: Context) -> Injection:
    """Return the briefing, or nothing if there is nothing to tell."""
    db, loaded = context.db, context.loaded()
    footer = f"Notes are in {cut(neutral(context.home.vault), 200)}. "
    footer += "The recall tool finds more, and done closes a task.\n"
    page = _Page(context, loaded, BUDGET - size(wrap(footer)) - _MORE_BYTES)
    waiting = overview.candidates(db, context.project, context.place.branch, context.namespaces)
    lines = overview.choose(db, waiting)
    in_file = [memory for line in lines if line.text in loaded for memory in line.memories]
    page.known.update(memory.id for memory in in_file)

    page.add(_PINNED, _pinned(context), 300, 40)
    for line in lines:
        first = line.memories[0]
        own = bool(context.session) and first.session == context.session
        # After compaction a session has lost what it settled and left open, so that is told again.
        compacted = context.given.since and line.section not in ("summary", "error")
        if first.id not in page.known and (compacted or not own):
            page.put(overview.SECTIONS[line.section], line.text, line.memories)
    page.add(_PREFERENCES, preferences(context), 200, 10)
    _where_work_stopped(context, page, [m.title for line in lines for m in line.memories])
    related = _related(context)
    page.add(_RELATED, related, 280, 3)
    page.add(_DECISIONS, [m for m in waiting["decision"] if not m.is_plan], 280, 10)
    page.add(_TASKS, waiting["task"], 150, 10)
    page.add(_RELATED, related, 280, 8)
    if page.sections[_TASKS]:
        left_out = sum(task.id not in page.known for task in waiting["task"])
        page.sections[_TASKS].append(overview.more_tasks(left_out))

    body = "".join(f"### {t}\n{''.join(texts)}" for t, texts in page.sections.items() if texts)
    whole = [m.id for m in (*page.told, *in_file) if len(m.text) < 400 and page.has(m.text)]
    return Injection(
        wrap(body + footer) if body else "",
        told=tuple(memory.id for memory in page.told),
        loaded=tuple(memory.id for memory in in_file),
        in_full=tuple(whole),
        summary_tokens=tokens(markers.split(loaded)[1] or ""),
    )


def preferences(context: Context) -> list[Memory]:
    """Return the preferences in force here, the user's own words first."""
    own = queries.latest(context.db, context.project, "preference", 20, context.namespaces)
    general = queries.everywhere(context.db, "preference", 20, context.namespaces)
    unique = {plain(m.text): m for m in [*own, *general] if m.trust != "external"}
    return sorted(unique.values(), key=lambda m: (not m.pinned, m.trust != "user", -m.time))


def prepared_path(home: Home, project: str) -> str:
    """Return the file in which the worker leaves the ids of a project's related memories."""
    return home.state("related", make_id(project))


def _pinned(context: Context) -> list[Memory]:
    return [
        memory
        for memory in recent.pinned(context.db)
        if (memory.general or memory.project == context.project)
        and memory.namespace in context.namespaces
    ]


def _where_work_stopped(context: Context, page: _Page, titles: list[str]) -> None:
    """Tell the last turn of the latest session, on this branch if there is one."""
    sessions = queries.latest(context.db, context.project, "summary", 5, context.namespaces)
    if not sessions or sessions[0].session == (context.session or None):
        return
    last = next((s for s in sessions if s.branch == context.place.branch), sessions[0])
    turn = next(iter(recent.turns(context.db, last.session, 1)), None)
    if turn is None or turn.id in page.known or turn.session == context.session:
        return
    told = [f" {plain(title)} " for title in titles if plain(title)]
    parts = []
    echoed = page.has(turn.title[:80].rpartition(" ")[0]) or turn.title[:40] in turn.outcome
    if not echoed and (asked := _without(turn.title, told)):
        parts.append(f"Last asked: {asked}")
    if answer := _without(turn.outcome, told):
        parts.append(f"{agent_name(turn.client)} said: {answer}")
    if not turn.outcome:
        parts.append(f"The session ended before {agent_name(turn.client)} replied.")
    if parts:
        page.put(_STOPPED, item(turn, " — ".join(parts), typed=False), [turn])


def _without(text: str, told: list[str]) -> str:
    """Return the sentences of a text that repeat none of the titles already told."""
    sentences = re.split(r"(?<=[.!?])\s+", text)
    return " ".join(s for s in sentences if not any(title in f" {plain(s)} " for title in told))


def _related(context: Context) -> list[Memory]:
    """Return what the worker found, and then the newest of what lasts."""
    db, project = context.db, context.project
    stored = disk.read(prepared_path(context.home, project)) or b""
    found = queries.shown(db, stored.decode(errors="replace").split())
    kinds = ("lesson", "context", "decision", "observation")
    newest = [m for kind in kinds for m in queries.latest(db, project, kind, 6, context.namespaces)]
    lessons = queries.everywhere(db, "lesson", 3, context.namespaces)
    lived = context.lived()
    return [
        memory
        for memory in [*found[:5], *newest, *found[5:], *lessons]
        if memory.status == "active"
        and memory.namespace in context.namespaces
        and not (memory.is_compaction or memory.inert)
        and (not memory.is_plan or memory in found)
        and memory.id not in lived
    ]
