"""What memories make of one another: which are replaced, closed, or say the same as another.

`resolve` is pure. It is given whole groups, so the order of arrival cannot matter. Memories are in
one group if they share one of their `keys`, or if a reference joins them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

from msgspec.structs import replace

from evlog.eventlog import authority, clock
from evlog.eventlog.record import BASE, rank
from evlog.projections.memory.model import Cause, Hidden, Memory, Reference, Standing, age
from evlog.projections.memory.rules import habits, topics
from evlog.projections.text.lines import headline
from evlog.projections.text.merging import ancestors

TODO_LIFETIME = 7 * clock.DAY  # An item of the agent's to-do list is meant for its session.
TASK_LIFETIME = 90 * clock.DAY  # Work that an agent noted as put off.
PREFIX = 8  # The characters of an id that an agent is shown.
_WORDING, _HABIT = "wording:", "habit:"
_RETELLINGS = ("turn", "session", "plan", "compaction", "task-list", "habit")
_STATEMENTS = ("decision", "lesson", "preference", "context", "task")


def keys(memory: Memory) -> dict[str, str]:
    """Return the keys under which a memory meets others, each with its side.

    With no side it meets all that share the key, and otherwise only those on another side.
    """
    if memory.is_turn or memory.is_session:
        return {}
    scope = f"{memory.project} {memory.namespace} "
    if memory.is_habit:
        return {f"{_HABIT}{scope}{memory.recurrence.signature}": ""}
    found = {topic_key(memory, topic): side for topic, side in topics.of(memory).items()}
    text = memory.note.original or memory.text
    if _is_statement(memory) and len(text) <= topics.COMPARED:
        found[f"{_WORDING}{scope}{memory.type == 'task'} {topics.wording(text)}"] = ""
    return found


def topic_key(memory: Memory, topic: str) -> str:
    """Return the key of one of a memory's topics. Topics never cross projects or namespaces."""
    return f"{topic} {'' if memory.general else memory.project} {memory.namespace}"


def can_lapse(memory: Memory) -> bool:
    """Say whether the memory is an open task that nobody but an agent has touched."""
    is_open = memory.type == "task" and memory.own_status == "active"
    return is_open and memory.trust == "agent" and not (memory.standing.marked or memory.pinned)


def resolve(
    memories: Iterable[Memory], references: Iterable[Reference], present: Callable[[str], int]
) -> list[Memory]:
    """Return the memories with the status and standing that they leave one another.

    ``present`` gives the moment that a project has certainly reached. No clock is read.
    """
    group = _Group(sorted(map(_alone, memories), key=age))
    by_key: defaultdict[str, list[tuple[str, Memory]]] = defaultdict(list)
    for memory in group.memories.values():
        for key, side in keys(memory).items():
            by_key[key].append((side, memory))
    shared = {key: [memory for _, memory in each] for key, each in by_key.items()}

    for key, members in shared.items():
        if key.startswith((_WORDING, _HABIT)) or members[0].is_failure:
            group.hide_echoes(members)
    for key, members in shared.items():
        if key.startswith(topics.CHAIN):
            group.follow_repeats(members)
        elif key.startswith(_HABIT):
            group.count_habit(members)
        elif not key.startswith(_WORDING):
            group.compare_choices(by_key[key])
    group.follow_references(sorted(references, key=lambda each: (each.time, each.id, each.target)))
    group.find_successors()
    for memory in filter(can_lapse, group.memories.values()):
        lifetime = TODO_LIFETIME if memory.is_todo else TASK_LIFETIME
        if memory.time + lifetime < present(memory.project):
            group.ended.setdefault(memory.id, "done")
    for key, members in shared.items():
        if key.startswith(_WORDING):
            group.hide_restatements(members)
    return group.results()


def _is_statement(memory: Memory) -> bool:
    return memory.type in _STATEMENTS and not memory.is_compaction


def _alone(memory: Memory) -> Memory:
    """Return the memory as its own records and marks leave it."""
    was = memory.standing
    hidden = was.hidden if was.hidden in ("forgotten", "dropped") else ""
    standing = Standing(was.marked, was.guards, was.kept, was.recalls, hidden)
    memory = replace(memory, status=memory.own_status, standing=standing)
    return _worded(memory, [memory]) if memory.is_habit and was.said > 1 else memory


def _worded(habit: Memory, requests: list[Memory]) -> Memory:
    """Return a habit with the text that these requests give it, unless a person gave it one."""
    if habit.revisions:
        return habit
    text = habits.wording([each.recurrence.request for each in reversed(requests)])
    return habit if text == habit.text else replace(habit, text=text, title=headline(text))


def _may_replace(new: Memory, old: Memory) -> bool:
    """External text never supersedes higher trust, nor an agent's own what others can read."""
    return (rank(new.trust) > 0 or rank(old.trust) == 0) and new.namespace in (BASE, old.namespace)


def _is_allowed(line: Reference, memory: Memory, successor: Memory | None) -> bool:
    """Say whether a noted line has cause enough to end a memory."""
    if memory.type in ("episode", "summary") or line.namespace not in (BASE, memory.namespace):
        return False
    if line.project != memory.project and not memory.general:
        return False
    kind = successor.type if successor else ""
    act = authority.retiring(memory.trust, memory.type, protected=memory.protected, successor=kind)
    cause = authority.PROMPTED if line.prompted else authority.UNASKED
    return authority.allows("agent", act, authority.NAMED if line.named else cause)


def _worth(memory: Memory) -> tuple[int, ...]:
    """Return the order in which one of several memories that say the same is kept in force."""
    is_wish = memory.type == "preference"
    return bool(memory.guards), memory.pinned, memory.general, rank(memory.trust), is_wish


class _Group:
    """Memories, oldest first, and what has been found about them so far. All keys are ids."""

    def __init__(self, memories: list[Memory]) -> None:
        self.memories = {memory.id: memory for memory in memories}
        self.hidden: dict[str, Hidden] = {m.id: m.standing.hidden for m in memories}
        # For each memory, those that directly replace it, with the reference that says so.
        self.above: defaultdict[str, dict[str, Reference | None]] = defaultdict(dict)
        self.successors: dict[str, list[str]] = {}
        self.below: dict[str, list[str]] = {}  # For each successor, those that it supersedes.
        self.ended: dict[str, str] = {}  # The status that others leave it.
        self.ended_by: dict[str, Reference] = {}
        self.endings: defaultdict[str, list[Reference]] = defaultdict(list)
        self.same_as: dict[str, str] = {}

    def hide_echoes(self, members: list[Memory]) -> None:
        """Hide what repeats a forgotten memory, unless it has a mark of its own.

        What the user says later counts again, and so does a failure that comes back.
        """
        until = max((max(m.marked, m.time) for m in members if m.forgotten), default=None)
        if until is None:
            return
        for memory in members:
            if memory.forgotten or memory.marked:
                continue
            earlier = memory.source in ("said", "answer", "failure") and memory.time <= until
            if earlier or memory.source in ("noted", "habit"):
                self.hidden[memory.id] = "echo"

    def _is_gone(self, memory: Memory) -> bool:
        """Say whether a memory replaces no other. A hidden failure still did happen."""
        hidden = self.hidden[memory.id]
        return hidden == "forgotten" or (hidden == "echo" and not memory.is_failure)

    def follow_repeats(self, members: list[Memory]) -> None:
        """Let each repeat replace the one before. Of orders in the same words, one stands."""

        def words(memory: Memory) -> str:
            return topics.wording(memory.text) if memory.source == "said" else memory.id

        standing = []
        for _, each in groupby((m for m in members if not self._is_gone(m)), words):
            run = list(each)
            kept = max(reversed(run), key=_worth)
            standing.append(kept)
            for memory in run:
                if memory is not kept and kept.id not in memory.standing.kept:
                    self._merge(memory, kept, None)
        for old, new in pairwise(standing):
            self._replace_by_rule(old, new)
        for gone in filter(self._is_gone, members):
            if later := next((m for m in standing if age(m) > age(gone)), None):
                self.above[gone.id][later.id] = None

    def compare_choices(self, members: list[tuple[str, Memory]]) -> None:
        """Let a later choice on a subject replace an earlier one."""
        for index, (side, old) in enumerate(members):
            for other_side, new in members[index + 1 :]:
                if side != other_side and topics.replaces(new, old):
                    self._replace_by_rule(old, new)

    def _replace_by_rule(self, old: Memory, new: Memory) -> None:
        """No rule overrules the user, who may have let both stand, or have pinned the older."""
        is_protected = old.protected and new.trust != "user" and _is_statement(old)
        if not is_protected and new.id not in old.standing.kept:
            self.above[old.id][new.id] = None
            self._note_ending(old, new, None)

    def _note_ending(self, old: Memory, new: Memory | None, reference: Reference | None) -> None:
        """Keep what ends a memory, or would if all else were undone."""
        ending = replace(reference or Reference("", "", "rule", 0), by=new.id if new else "")
        if ending not in self.endings[old.id]:
            self.endings[old.id].append(ending)

    def count_habit(self, members: list[Memory]) -> None:
        """Show one memory for a request that was made in enough sessions."""
        live = [memory for memory in members if not self._is_gone(memory)]
        if not live:
            return
        kept = max(live, key=lambda memory: bool(memory.marked))
        others = [memory for memory in live if memory is not kept]
        self.hidden |= dict.fromkeys((memory.id for memory in others), "repeat")
        self.same_as |= {memory.id: kept.id for memory in others}
        if len(live) < habits.SESSIONS and not kept.marked:
            self.hidden[kept.id] = "minor"
        self.memories[kept.id] = _worded(kept, live)

    def follow_references(self, references: list[Reference]) -> None:
        """Apply what was said of the memories, oldest first."""
        by_prefix = {name[:PREFIX]: memory for name, memory in self.memories.items()}

        def find(start: str) -> Memory | None:
            memory = self.memories.get(start) or by_prefix.get(start[:PREFIX])
            return memory if memory and memory.id.startswith(start) else None

        undone = {(each.id, each.target) for each in references if each.kind == "undone"}
        undone_lines = {name for name, _ in undone}
        for each in references:
            old, new = find(each.target), find(each.by) if each.by else None
            if old is None or old is new or each.kind == "undone":
                continue
            is_undone = (each.id, old.id) in undone or (each.id, self._kept_for(old).id) in undone
            if is_undone or (each.session and each.id in undone_lines):
                continue
            if each.kind == "reopened":
                self.ended.pop(old.id, None)
                self.ended_by.pop(old.id, None)
            elif each.kind == "same":
                self._follow_same(each, old, new)
            else:
                self._follow_end(each, old, new)

    def _follow_same(self, reference: Reference, old: Memory, new: Memory | None) -> None:
        if new is None or not (_is_statement(old) and _is_statement(new)):
            return
        lost, kept = self._kept_for(old), self._kept_for(new)
        if reference.session:  # The user chooses which stays. For an agent, the worthier does.
            kept, lost = sorted(sorted((lost, kept), key=age), key=_worth, reverse=True)
            if kept.project != reference.project and not kept.general:
                return
            loses_a_wish = lost.type == "preference" and kept.type != "preference"
            if loses_a_wish or not _is_allowed(reference, lost, kept):
                return
        elif lost.guards and not kept.guards:  # What says the same must go on being guarded.
            kept, lost = lost, kept
        has_ended = kept.status != "active" or kept.id in self.ended or self.above.get(kept.id)
        if lost is not kept and not has_ended:
            self._merge(lost, kept, reference)
        for merged in (memory for memory in (old, new) if memory.id in self.same_as):
            self._note_ending(merged, self._kept_for(merged), reference)

    def _follow_end(self, reference: Reference, named: Memory, new: Memory | None) -> None:
        old = self._kept_for(named)
        if named is not old:
            self._note_ending(named, new, reference)
        if reference.session and not _is_allowed(reference, old, new):
            return
        self._note_ending(old, new, reference)
        if reference.kind in ("done", "over") and old.type == "task":
            self.ended[old.id], self.ended_by[old.id] = "done", reference
        elif new and self._kept_for(new) is not old:
            self.above[old.id][new.id] = reference
        elif reference.kind == "over":
            self.ended[old.id], self.ended_by[old.id] = "superseded", reference

    def _merge(self, lost: Memory, kept: Memory, reference: Reference | None) -> None:
        if _may_replace(kept, lost):
            self.same_as[lost.id] = kept.id
            self.above[lost.id][kept.id] = reference
            self._note_ending(lost, kept, reference)
            if self._is_gone(kept) and not (lost.forgotten or lost.marked):
                self.hidden[lost.id] = "echo"

    def _kept_for(self, memory: Memory) -> Memory:
        """Return the memory that stands for this one and for all that say the same."""
        while memory.id in self.same_as:
            memory = self.memories[self.same_as[memory.id]]
        return memory

    def find_successors(self) -> None:
        """Work out what supersedes each memory. A forgotten one passes on what replaced it."""
        for name in list(self.above):
            old = self.memories[name]
            if self._is_gone(old):
                continue
            seen = {name}
            waiting: list[tuple[Memory, Reference | None]] = [(old, None)]
            found: dict[str, Reference | None] = {}
            while waiting:
                memory, first = waiting.pop()
                for new, reference in self._directly_above(memory):
                    if new.id not in seen:
                        seen.add(new.id)
                        if self._is_gone(new):
                            waiting.append((new, first or reference))
                        else:
                            found[new.id] = first or reference
            if found:
                self.successors[name] = sorted(found)
                for successor in found:
                    self.below.setdefault(successor, []).append(name)
                self.ended.setdefault(name, "superseded")
                if said := next(filter(None, map(found.get, sorted(found))), None):
                    self.ended_by.setdefault(name, said)

    def _directly_above(self, old: Memory) -> Iterable[tuple[Memory, Reference | None]]:
        for name, reference in sorted(self.above.get(old.id, {}).items()):
            new, back = self.memories[name], self.above.get(name, {})
            # Both cannot go. What was said beats a rule, and then the newer stays.
            loses = old.id in back and _may_replace(old, new)
            if loses and (bool(back[old.id]), age(old)) > (bool(reference), age(new)):
                continue
            if _may_replace(new, old):
                yield new, reference

    def hide_restatements(self, members: list[Memory]) -> None:
        """Hide a noted line that repeats the words of a memory that was then in force."""
        earlier: list[Memory] = []
        for memory in members:
            if self.hidden[memory.id] or memory.trust == "external":
                continue
            like = (m for m in earlier if m.type == "preference" or memory.type != "preference")
            covering = (other for other in like if self._held_at(other, memory.time))
            first = next(covering, None) if memory.source == "noted" else None
            if first and not memory.marked and self._kept_for(first) is not memory:
                self.hidden[memory.id] = "repeat"
                self.same_as.setdefault(memory.id, first.id)
                if first.id in self.ended:
                    self.ended.setdefault(memory.id, self.ended[first.id])
            else:
                earlier.append(memory)

    def _held_at(self, memory: Memory, time: int) -> bool:
        memory = self._kept_for(memory)
        if memory.status != "active":
            return memory.status == "done" and memory.marked > time
        if memory.id in self.ended_by and memory.id not in self.successors:
            return self.ended_by[memory.id].time > time
        successors = [self.memories[name] for name in self.successors.get(memory.id, ())]
        if successors:
            return all(new.time > time for new in successors)
        return memory.id not in self.ended

    def _is_withdrawn(self, memory: Memory) -> bool:
        if memory.source in _RETELLINGS:
            return False
        if self.hidden[memory.id] in ("forgotten", "echo"):
            return True
        kept = self._kept_for(memory)
        is_replaced = self.ended.get(kept.id) == "superseded" and kept.status == "active"
        was_reworded = memory.note.original not in ("", memory.text)
        return not (memory.is_commit or memory.is_failure) and (is_replaced or was_reworded)

    def _causes(self, memory: Memory) -> tuple[Cause, ...]:
        """Return the lines that retired a choice, its successors, and theirs in turn."""
        is_replaced = self.ended[memory.id] == "superseded" and memory.id not in self.same_as
        if not (is_replaced and memory.is_choice) or memory.source in _RETELLINGS:
            return ()
        lines = (each for each in self.endings[memory.id] if each.kind == "over" and not each.by)
        later = sorted(ancestors([memory.id], self.successors) - {memory.id})
        successors = (self.memories[name] for name in later)
        return (
            *(Cause(line.turn, line.branch, line.time) for line in lines),
            *(Cause(new.id, new.branch if new.is_choice else "", new.time) for new in successors),
        )

    def results(self) -> list[Memory]:
        """Return every memory as it now stands."""
        repeats: defaultdict[str, list[Memory]] = defaultdict(list)
        for name in self.same_as:
            repeats[self._kept_for(self.memories[name]).id].append(self.memories[name])
        found = []
        for name, memory in self.memories.items():
            hidden = self.hidden[name]
            is_news = memory.marked or memory.is_habit or (memory.is_failure and name in self.below)
            if memory.recurrence.minor and not (hidden or is_news):
                hidden = "minor"
            retired = memory.status == "active" and name in self.ended and not memory.forgotten
            again = repeats[name]
            status = self.ended[name] if retired else memory.status
            resolved = replace(memory, status=status).with_standing(
                hidden=hidden,
                retired=retired,
                withdrawn=self._is_withdrawn(memory),
                ended_by=self.ended_by.get(name) if retired else None,
                endings=tuple(self.endings[name]) if status != "active" else (),
                causes=self._causes(memory) if retired else (),
                supersedes=tuple(sorted(self.below.get(name, ()))),
                superseded_by=tuple(self.successors.get(name, ())),
                said=sum(each.recurrence.said for each in (memory, *again)),
                last_said=max((each.time for each in again), default=0),
            )
            found.append(resolved)
        return found
