"""A session's records, grouped by the prompt that they answer."""

from typing import Any

from msgspec import Struct

from evlog.eventlog import clock, events
from evlog.eventlog.record import Record, make_id
from evlog.projections.memory.model import Memory, Source
from evlog.projections.memory.rules import released
from evlog.projections.text.lines import headline, slug

Step = tuple[Record, events.Event]
EDITORS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})


class Turn(Struct):
    """One prompt and all that followed it."""

    record: Record
    prompt: events.PromptSubmitted
    steps: list[Step]
    reply: str = ""

    @property
    def id(self) -> str:
        """The id of the turn's episode."""
        return make_id(self.record.id, "episode")

    def files(self) -> tuple[str, ...]:
        """Return the files that were edited in the turn."""
        paths = (
            event.path
            for _, event in self.steps
            if isinstance(event, events.ToolUsed) and event.kind == "edit" and not event.failed
        )
        return tuple(path for path in dict.fromkeys(paths) if path)

    def memory(
        self, record: Record, source: Source, kind: str, text: str, *, part: str = "", **fields: Any
    ) -> Memory:
        """Return a memory that ``record`` bore in this turn. ``part`` tells apart its several."""
        name = make_id(record.id, kind + part)
        title = fields.pop("title", "") or headline(text)
        defaults: dict[str, Any] = {"records": (record.id,), "parent": self.id, "trust": "agent"}
        defaults["branch"] = self.prompt.branch
        return Memory(
            name,
            kind,
            text,
            record.time,
            record.offset,
            project=record.project,
            session=record.session,
            title=title,
            name=slug(title, name),
            source=source,
            author=record.author,
            namespace=record.namespace,
            cwd=self.prompt.cwd,
            client=record.made_by,
            **(defaults | fields),
        )


def group(steps: list[Step]) -> list[Turn]:
    """Split steps, oldest first, into turns. Notifications and interjections start none."""
    turns: list[Turn] = []
    by_key: dict[str, Turn] = {}
    for record, stored in steps:
        event = released.upgrade(record, stored)
        key = getattr(event, "turn", "")
        if isinstance(event, events.PromptSubmitted) and event.kind == "typed":
            if not (turns and _is_echo(turns[-1], record, event)):
                turns.append(Turn(record, event, []))
            by_key[key] = turns[-1]
            continue
        if not turns:
            turns.append(Turn(record, events.PromptSubmitted(), []))
        turn = (by_key.get(key) if key else None) or turns[-1]
        turn.steps.append((record, event))
        if isinstance(event, events.ReplyGiven) and event.text not in turn.reply:
            # A short last word, as after a notification, does not displace the real answer.
            short = len(event.text) * 3 < len(turn.reply)
            turn.reply = f"{turn.reply}\n\n{event.text}" if short else event.text
    return turns


def _is_echo(turn: Turn, record: Record, prompt: events.PromptSubmitted) -> bool:
    """Clients that send no prompt id deliver a prompt twice: to the hook and in the transcript."""
    return (
        (prompt.text, prompt.pasted, prompt.plan)
        == (turn.prompt.text, turn.prompt.pasted, turn.prompt.plan)
        and not (prompt.turn and turn.prompt.turn)
        and not turn.steps
        and record.time - turn.record.time < 60 * clock.SECOND
    )
