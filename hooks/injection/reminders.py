"""What Claude is told in the middle of work: at a prompt, a failure, and a subagent's start."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from evlog.eventlog import clock, events
from evlog.hooks.injection.context import Context, frame, item, size
from evlog.hooks.injection.inject import Injection
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import prompts
from evlog.projections.text.lines import cut, neutral

if TYPE_CHECKING:
    from evlog.projections.search.query import Hit
    from evlog.projections.search.similarity import Comparer

PROMPT_BYTES, FAILURE_BYTES, SUBAGENT_BYTES = 1200, 600, 1200
_LONGEST_LINE = 480


def has_subject(prompt: str) -> bool:
    """Say whether a prompt is worth a search: no assent, notification or command of ours."""
    return not (
        prompts.is_trivial(prompt) or prompts.is_from_client(prompt) or prompt[:7] == "/evlog:"
    )


def search(
    context: Context, text: str, vectors: "Comparer | None" = None, types: tuple[str, ...] = ()
) -> "list[Hit]":
    """Search as the prompt hook does: for what this context did not live through."""
    from evlog.projections.search import rank

    now = clock.now()
    query = rank.Query(
        text,
        context.project,
        now,
        namespaces=context.namespaces,
        types=types,
        branch=context.place.branch,
        files=_files_in_hand(context),
        root=context.place.root,
        exclude=context.lived(),
        offset=clock.local_offset(now),
    )
    return rank.search(context.db, query, vectors)


def _files_in_hand(context: Context) -> tuple[str, ...]:
    where = f"session = ? AND session != '' AND +type = 'episode' {queries.NEWEST} LIMIT 3"
    return tuple(f for m in queries.select(context.db, where, context.session) for f in m.files)


def for_prompt(context: Context, prompt: str, vectors: "Comparer | None" = None) -> Injection:
    """Return the memories that bear on a prompt, usually none."""
    if not has_subject(prompt):
        return Injection()
    from evlog.projections.search.snippet import tell

    # Repeats are dropped after the gate, or asking twice would bring up the next best.
    hits = search(context, prompt, vectors)
    memories = [h.memory for h in hits if h.injected and h.memory.id not in context.given.ids]
    return _share(memories, PROMPT_BYTES, lambda m, room: tell(m, prompt, room))


def for_failure(context: Context, run: events.ToolUsed) -> Injection:
    """Return the last fix of the same failure, or else what someone wrote down about it."""
    from evlog.projections.memory.rules import signatures
    from evlog.projections.memory.supersession import last_fix

    output = run.output
    if not (signature := signatures.signature(output)):
        return Injection()
    probe = Memory("", "error", "", 0, project=context.project, signature=signature)
    fixed = last_fix(context.db, probe, context.namespaces)
    if fixed is None:
        hits = search(context, signatures.cause(output), types=("error", "lesson"))
        written = (h.memory for h in hits if h.injected and not h.memory.signature)
        # A run is known by its first failing test, but may have had this one among the others.
        test = signatures.failing_test(output)
        others = (h.memory for h in hits if test and h.memory.outcome)
        beside = (m for m in others if test in m.text.partition("Also failing: ")[2].split(", "))
        fixed = next(beside, None) or next(written, None)
    # A briefing names the latest errors in a few words. The fix is wanted whole now, though once.
    if fixed is None or context.given.has_in_full(fixed.id) or fixed.id in context.lived():
        return Injection()

    def tell(memory: Memory, room: int) -> str:
        told = f"{cut(memory.title, 110)}. {memory.outcome}" if memory.outcome else memory.text
        return cut(f"This failed before. {told}", room)

    return _share([fixed], FAILURE_BYTES, tell)


def for_file(context: Context, path: str) -> Injection:
    """Return the decisions, lessons and fixes about a file."""
    from evlog.projections.graph import files
    from evlog.projections.summary.overview import gist

    found = files.about(context.db, context.project, path)
    found = [m for m in found if m.namespace in context.namespaces][:2]
    known = context.given.ids | context.lived()
    return _share([m for m in found if m.id not in known], FAILURE_BYTES, gist)


def for_subagent(context: Context) -> Injection:
    """Return the user's preferences and the decisions in force, briefly."""
    from evlog.hooks.injection.briefing import preferences
    from evlog.projections.summary.overview import gist

    decisions = queries.latest(context.db, context.project, "decision", 30, context.namespaces)
    decisions = sorted((d for d in decisions if d.source != "plan"), key=lambda d: not d.pinned)
    liked = preferences(context)
    chosen = liked[: max(4, 8 - len(decisions))]
    return _share([*chosen, *decisions][:8], SUBAGENT_BYTES, gist)


def _share(memories: list[Memory], budget: int, tell: Callable[[Memory, int], str]) -> Injection:
    """Fit all the memories into the budget. What a short one leaves goes to the longer."""
    room, lines = budget - size(frame("")), {}
    for index, memory in enumerate(sorted(memories, key=lambda m: len(m.text))):
        limit = min(room // (len(memories) - index), _LONGEST_LINE) - size(item(memory, ""))
        lines[memory.id] = item(memory, cut(neutral(tell(memory, limit)), limit))
        room -= size(lines[memory.id])
    if not lines:
        return Injection()
    return Injection(frame("".join(lines[m.id] for m in memories)), tuple(m.id for m in memories))
