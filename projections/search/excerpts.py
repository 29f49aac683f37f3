"""What is shown of the memories that a search found: their chosen passages, on one line each."""

from collections.abc import Iterator

from evlog.projections.memory.model import Memory, agent_name
from evlog.projections.search.passages import ROLE, Passages, Role
from evlog.projections.search.scoring import Scoring, firsts
from evlog.projections.search.signals import Passage
from evlog.projections.text.lines import cut

_GAP, _NEXT_SPEAKER = " … ", " | "
_BYGONE = "(Written before the work) "
_LONGEST = 1200  # Bytes of one excerpt.
_SHORTEST = 80
_TITLE = 64
_SPEAKERS = {
    Role.TEXT: "",
    Role.PROMPT: "User: ",
    Role.CORRECTION: "User: ",
    Role.PASTED: "Pasted: ",
    Role.REMARK: "{}, mid-turn: ",
    Role.REPLY: "{}: ",
    Role.COMMANDS: "Ran: ",
}


class Excerpts:
    """Lines by row number, not yet neutralised. With `overhead` for each, they fit `room` bytes."""

    def __init__(self, scoring: Scoring, room: int, overhead: int = 0) -> None:
        self.taken: list[Passage] = []
        self.lines: dict[int, str] = {}
        self._scoring, self._room, self._overhead = scoring, room, overhead

    @property
    def is_full(self) -> bool:
        """Whether hardly any passage would fit."""
        return self._left(self.lines) < _SHORTEST

    def fits(self, passages: list[Passage]) -> bool:
        """Say whether there is room for these passages."""
        return self._with(passages) is not None

    def take(self, passages: list[Passage]) -> None:
        """Add all of these passages, or none if they do not fit."""
        self.taken, self.lines = self._with(passages) or (self.taken, self.lines)

    def take_cut(self, passage: Passage, limit: int) -> None:
        """Add the first passage of a memory, in at most `limit` bytes."""
        self.taken.append(passage)
        self.lines[passage.document.n] = cut(self._line(passage, [passage]), limit)

    def sequels(self, ranked: list[Passage]) -> Iterator[Passage]:
        """Yield what is worth the room that is left: the answer to a question, or what follows."""
        for best in firsts(self.taken):
            own = [passage for passage in ranked if passage.candidate is best.candidate]
            role = best.traits & ROLE
            if role == Role.PROMPT:
                yield from [p for p in own if p.traits & ROLE in (Role.REMARK, Role.REPLY)][:1]
            if not self.is_full:
                yield from [p for p in own if p.place == best.place + 1 and p.traits & ROLE == role]

    def _with(self, passages: list[Passage]) -> tuple[list[Passage], dict[int, str]] | None:
        taken = {(p.document.n, p.place): p for p in [*self.taken, *passages]}
        chosen = list(taken.values())
        new = chosen[len(self.taken) :]
        lines = self.lines | {passage.document.n: self._line(passage, chosen) for passage in new}
        fits = self._left(lines) >= 0 and all(_size(line) <= _LONGEST for line in lines.values())
        return (chosen, lines) if fits else None

    def _left(self, lines: dict[int, str]) -> int:
        return self._room - sum(_size(line) + self._overhead for line in lines.values())

    def _line(self, passage: Passage, taken: list[Passage]) -> str:
        document = passage.document
        places = sorted(each.place for each in taken if each.document.n == document.n)
        return _render(self._scoring.memory(document.n), self._scoring.texts(document), places)


def _render(memory: Memory, passages: Passages, places: list[int]) -> str:
    line = ""
    if places[0] > 0:  # A passage from the middle may not say what the memory is about.
        title = cut(memory.title or passages[0], _TITLE)
        line = f"On “{title}”," if memory.is_turn else f"{title.removesuffix('…')} …"
    speaker, last = Role.TEXT, places[0] - 1
    for place in places:
        role = passages.role(place)
        if place != last + 1:
            line += _GAP
        else:
            line += " " if speaker in (Role.TEXT, role) else _NEXT_SPEAKER
        if role != speaker:
            line += _SPEAKERS[role].format(agent_name(memory.client))
        if passages.is_bygone(place):
            line += _BYGONE
        line += passages[place]
        speaker, last = role, place
    return line.lstrip()


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
