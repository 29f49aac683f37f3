"""What the agent is told during its work: at a prompt, a file, a failure and a subagent's start."""

from collections.abc import Callable

from evlog.eventlog import clock, events
from evlog.hooks import clients
from evlog.hooks.injection.context import Context, item, size, wrap
from evlog.hooks.injection.inject import Injection
from evlog.projections.graph import files, recent
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import prompts
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Hit, Query
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut

PROMPT_BYTES, FILE_BYTES, FAILURE_BYTES, SUBAGENT_BYTES = 2000, 600, 600, 1200


def has_subject(prompt: str, client: str = clients.DEFAULT) -> bool:
    """Say whether a prompt is worth a search: no mere assent, and no command of evlog's own."""
    return not (prompts.is_trivial(prompt) or prompt.startswith(clients.get(client).own_commands))


def for_prompt(context: Context, prompt: str, meaning: Meaning | None = None) -> Injection:
    """Return the passages that bear on a prompt, usually none."""
    if not has_subject(prompt, context.client or clients.DEFAULT):
        return Injection()
    # Repeats are dropped after the gate, or asking twice would bring up the next best.
    hits = [h for h in _search(context, prompt, meaning) if not context.has_in_full(h.memory)]
    passages = {hit.memory.id: hit.passage for hit in hits}
    memories = [hit.memory for hit in hits]
    return _fit(context, memories, PROMPT_BYTES, lambda memory, _: passages[memory.id])


def for_file(context: Context, path: str) -> Injection:
    """Return the decisions, lessons and fixes about a file, the first time that it is opened."""
    about = files.about(context.db, context.project, path)
    lived = context.lived()
    about = [m for m in about if m.namespace in context.namespaces and m.id not in lived]
    if not about or not context.given.is_first(f"file {path}"):
        return Injection()
    return _fit(context, [m for m in about if not context.has_in_full(m)][:2], FILE_BYTES, _gist)


def for_failure(context: Context, run: events.ToolUsed) -> Injection:
    """Return the last fix of the same failure, or else what someone wrote down about it."""
    from evlog.projections.memory import fixes

    fixed = fixes.find(context.db, context.project, context.namespaces, run)
    if fixed is None and (text := fixes.search_text(run)):
        hits = _search(context, text, None, ("error", "lesson"))
        fixed = next((hit.memory for hit in hits if not hit.memory.is_failure), None)
    if fixed is None or context.given.has_in_full(fixed.id) or fixed.id in context.lived():
        return Injection()
    lead = "This failed before. "
    return _fit(context, [fixed], FAILURE_BYTES, lambda m, room: lead + _gist(m, room - len(lead)))


def for_subagent(context: Context) -> Injection:
    """Return the user's preferences and the decisions in force, briefly."""
    from evlog.hooks.injection.briefing import preferences

    decisions = queries.latest(context.db, context.project, "decision", 30, context.namespaces)
    decisions = sorted((d for d in decisions if not d.is_plan), key=lambda d: not d.pinned)
    chosen = [*preferences(context)[: max(3, 6 - len(decisions))], *decisions][:6]
    return Injection(*_lines(chosen, SUBAGENT_BYTES, _gist))


def _search(
    context: Context, text: str, meaning: Meaning | None, types: tuple[str, ...] = ()
) -> list[Hit]:
    """Return what passes the gate, of all that this context did not live through."""
    now = clock.now()
    query = Query(
        text,
        context.project,
        now,
        namespaces=context.namespaces,
        types=types,
        branch=context.place.branch,
        files=tuple(f for turn in recent.turns(context.db, context.session, 3) for f in turn.files),
        root=context.place.root,
        exclude=context.lived(),
        offset=clock.local_offset(now),
        unasked=True,
    )
    hits = (meaning or Meaning(context.home)).search(context.db, query)
    if hits is None:
        from evlog.projections.search import rank  # Not needed while a server answers.

        hits = rank.search(context.db, query)
    return hits


def _gist(memory: Memory, limit: int) -> str:
    from evlog.projections.summary.overview import gist

    return gist(memory, limit)


def _fit(
    context: Context, memories: list[Memory], budget: int, tell: Callable[[Memory, int], str]
) -> Injection:
    """Return these memories within ``budget`` bytes, and the line that tells the user so."""
    text, told = _lines(memories, budget, tell)
    notice = ""
    if memories and context.home.settings.show_recalls:
        more = f" and {len(memories) - 1} more" if len(memories) > 1 else ""
        title = cut(neutral(memories[0].title), 60)
        notice = f"evlog recalled “{title}” ({memories[0].day}){more}"
    return Injection(text, told, in_full=told, notice=notice)


def _lines(
    memories: list[Memory], budget: int, tell: Callable[[Memory, int], str]
) -> tuple[str, tuple[str, ...]]:
    """Return the text and the ids. The room that a short entry leaves goes to the longer ones."""
    if not memories:
        return "", ()
    room, lines = budget - size(wrap("")), {}
    for index, memory in enumerate(sorted(memories, key=lambda m: size(tell(m, budget)))):
        share = room // (len(memories) - index)
        limit = share - size(item(memory, ""))
        line = item(memory, cut(tell(memory, limit), limit))
        while size(line) > share and limit > 20:  # Making it inert added some bytes.
            limit = max(limit - (size(line) - share), limit // 2)
            line = item(memory, cut(tell(memory, limit), limit))
        lines[memory.id] = line
        room -= size(line)
    return wrap("".join(lines[m.id] for m in memories)), tuple(m.id for m in memories)
