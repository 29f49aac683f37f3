"""The briefing: what a new context is told, in 1,200 tokens, saying nothing twice.

Whatever the client loads from a summary file is left out. No search runs here: the worker has
prepared one (`related.py`).
"""

import re

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.hooks.injection.context import Context, frame, item, size
from evlog.hooks.injection.inject import Injection
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.summary import overview
from evlog.projections.text import markers
from evlog.projections.text.lines import cut, neutral, plain, tokens

BUDGET = 4800


class _Page:
    """Sections that are filled in order of importance, and printed in the order of `TITLES`."""

    TITLES = ("Where work stopped", "Pinned", "Preferences", *overview.SECTIONS.values(), "Related")

    def __init__(self, context: Context, loaded: str, room: int) -> None:
        self.sections: dict[str, list[str]] = {title: [] for title in self.TITLES}
        self.known = set(context.given.ids)
        self.told: list[str] = []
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
            self.told += [memory.id for memory in memories]

    def add(self, title: str, memories: list[Memory], limit: int, most: int) -> None:
        for memory in memories:
            gist = overview.gist(memory, limit)
            fresh = memory.id not in self.known and not self.has(gist.removesuffix("…"))
            if fresh and len(self.sections[title]) < most:
                self.put(title, item(memory, gist, _link(memory)), [memory])


def compose(context: Context) -> Injection:
    """Return the briefing, or nothing if there is nothing to tell."""
    db, project = context.db, context.project
    loaded = context.loaded()
    footer = f"Notes are in {cut(neutral(context.home.vault), 200)}. "
    footer += "The recall tool finds more, and done closes a task.\n"
    page = _Page(context, loaded, BUDGET - size(frame(footer)))
    rows = overview.choose(db, project, context.place.branch, context.namespaces)
    in_file = [m.id for _, line, told in rows if line in loaded for m in told]
    page.known.update(in_file)

    pinned = queries.select(db, f"pinned AND shown AND status = 'active' {queries.NEWEST}")
    pinned_here = [m for m in pinned if m.general or m.project == project]
    page.add("Pinned", [m for m in pinned_here if m.namespace in context.namespaces], 300, 40)
    for kind, line, told in rows:
        if told[0].id not in page.known and told[0].session != (context.session or None):
            reference = {"decision": _link(told[0]), "error": f"({told[0].id[:8]})"}.get(kind, "")
            page.put(overview.SECTIONS[kind], f"{line[:-1]} {reference}".rstrip() + "\n", told)
        elif kind == "task" and told[0].id not in page.known and context.given.since:
            page.put(overview.SECTIONS[kind], line, told)  # Its own tasks, after compaction.
    _where_work_stopped(context, page, [m.title for _, _, told in rows for m in told])
    page.add("Preferences", preferences(context), 200, 10)
    page.add("Related", _related(context), 200, 8)

    body = "".join(f"### {t}\n{''.join(lines)}" for t, lines in page.sections.items() if lines)
    block = markers.split(loaded)[1] or ""
    return Injection(
        body and frame(body + footer),
        tuple(page.told),
        tuple(in_file),
        summary_tokens=tokens(block),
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


def _link(memory: Memory) -> str:
    return f"[[{cut(neutral(memory.name), 120)}]]" if memory.name else ""


def _where_work_stopped(context: Context, page: _Page, titles: list[str]) -> None:
    """Tell the last turn of the latest session, on this branch if there is one."""
    sessions = queries.latest(context.db, context.project, "summary", 5, context.namespaces)
    if not sessions or sessions[0].session == (context.session or None):
        return
    last = next((s for s in sessions if s.branch == context.place.branch), sessions[0])
    where = (
        f"session = ? AND session != '' AND +type = 'episode' AND shown {queries.NEWEST} LIMIT 1"
    )
    for turn in queries.select(context.db, where, last.session):
        if turn.id in page.known or turn.session == context.session:
            continue
        said = [f" {plain(title)} " for title in titles if plain(title)]

        def news(text: str, said: list[str] = said) -> str:
            sentences = re.split(r"(?<=[.!?])\s+", text)
            return " ".join(s for s in sentences if not any(t in f" {plain(s)} " for t in said))

        answer = news(turn.outcome)
        echoed = page.has(turn.title[:80].rpartition(" ")[0]) or turn.title[:40] in turn.outcome
        asked = "" if echoed else news(turn.title)
        parts = [f"Last asked: {asked}"] * bool(asked) + [f"Claude said: {answer}"] * bool(answer)
        parts += ["The session ended before Claude replied."] * (not turn.outcome)
        if parts:
            line = f"- {turn.day} {neutral(' — '.join(parts))} {_link(turn)}\n"
            page.put("Where work stopped", line, [turn])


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
        and memory.source != "compaction"
        and not memory.inert
        and (memory.source != "plan" or memory in found)
        and memory.id not in lived
    ]
