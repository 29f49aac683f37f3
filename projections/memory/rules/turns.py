"""A session's records, grouped by the prompt that they answer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.project import is_folder
from evlog.eventlog.record import Record, make_id
from evlog.projections.memory import upgrade
from evlog.projections.memory.model import Memory, Recurrence, Source, Standing
from evlog.projections.text.lines import headline, slug

Step = tuple[Record, events.Event]
_Event = TypeVar("_Event", bound=events.Event)

_NO_BRANCH = ("", "HEAD", "detached HEAD")


class Turn(Struct):
    """One prompt and all that followed it."""

    record: Record
    prompt: events.PromptSubmitted
    steps: list[Step]
    id: str  # Of its episode.
    reply: str = ""
    rewound: bool = False  # The user went back to before it.
    by_type: dict[type, list[Any]] = {}  # The steps, once `of` has been asked.

    def of(self, kind: type[_Event]) -> Sequence[tuple[Record, _Event]]:
        """Return the steps that have one type of event."""
        if not self.by_type:
            for step in self.steps:
                self.by_type.setdefault(type(step[1]), []).append(step)
        return self.by_type.get(kind, ())

    def prompts(self) -> list[tuple[Record, events.PromptSubmitted]]:
        """Return the prompt, and the messages that came while the agent was at work."""
        return [(self.record, self.prompt), *self.of(events.PromptSubmitted)]

    def files(self) -> tuple[str, ...]:
        """Return the files that were edited in the turn."""
        calls = self.of(events.ToolUsed)
        paths = [call.path for _, call in calls if call.kind == "edit" and not call.failed]
        return tuple(filter(None, dict.fromkeys(paths)))

    def branch(self) -> str:
        """Return the branch that has the turn's work. It is often made after the prompt."""
        replied = [e for r, e in self.of(events.ReplyGiven) if r.project == self.record.project]
        commits = [commit for _, call in self.of(events.ToolUsed) for commit in call.commits]
        named = [each.branch for each in replied] + [each.branch for each in commits]
        return next((n for n in reversed(named) if n not in _NO_BRANCH), self.prompt.branch)

    def memory(
        self,
        record: Record,
        source: Source,
        kind: str,
        text: str,
        *,
        part: str = "",
        dropped: bool = False,
        signature: str = "",
        attempts: int = 0,
        minor: bool = False,
        **fields: Any,
    ) -> Memory:
        """Return a memory that comes from ``record`` in this turn.

        Its id is made from the record, ``kind`` and ``part``, which is its place in the record.
        A rule that chooses between kinds must give the ``id`` itself (see ``ids``).
        """
        name = fields.pop("id", "") or make_id(record.id, kind + part)
        title = fields.pop("title", "") or headline(text)
        branch = self.branch() if source == "noted" else self.prompt.branch
        fields = {"trust": "agent", "branch": branch, "parent": self.id, **fields}
        fields.setdefault("records", (record.id,))
        if signature or minor:
            fields["recurrence"] = Recurrence(signature, attempts, minor)
        if dropped or minor:
            fields["standing"] = Standing(hidden="dropped" if dropped else "minor")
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
            **fields,
        )


def group(steps: list[Step]) -> list[Turn]:
    """Split steps, oldest first, into turns. Notifications and interjections start none."""
    turns: list[Turn] = []
    by_key: dict[str, Turn] = {}
    rewound: Counter[str] = Counter()
    for record, stored in _without_timers(steps):
        event = upgrade.as_today(record, stored, turns[-1].prompt.cwd if turns else "")
        key = getattr(event, "turn", "")
        if turns and isinstance(event, events.ToolUsed):  # By far the commonest.
            (by_key.get(key, turns[-1]) if key else turns[-1]).steps.append((record, event))
        elif isinstance(event, events.TurnsRewound):
            rewound.update(dict.fromkeys(event.prompts, -1 if event.restored else 1))
        elif isinstance(event, events.PromptSubmitted) and event.kind == "typed":
            if not (turns and _is_echo(turns[-1], record, event)):
                turns.append(_turn(record, event))
            by_key[key] = turns[-1]
        elif isinstance(event, (events.SessionTitled, events.NotesCompared)):
            continue
        elif turns:
            _add(by_key.get(key, turns[-1]) if key else turns[-1], record, event)
        elif not isinstance(event, (events.RemarkMade, events.TurnStopped)):
            # Those two may be recorded late, and must not change an id.
            turns.append(_turn(record, events.PromptSubmitted()))
            _add(turns[-1], record, event)
    for turn in turns:
        turn.rewound = rewound[turn.record.id] > 0
    _file_under_repositories(turns)
    return turns


def _without_timers(steps: list[Step]) -> list[Step]:
    """Leave out the turns that a timer began, apart from commits and the user's interjections."""
    prompts = (event for _, event in steps if isinstance(event, events.PromptSubmitted))
    timed = {prompt.turn for prompt in prompts if prompt.kind == "scheduled"} - {""}
    if not timed:
        return steps
    return [
        (record, event)
        for record, event in steps
        if getattr(event, "turn", "") not in timed
        or getattr(event, "commits", None)
        or getattr(event, "kind", "") in ("midturn", "correction")
    ]


def _turn(record: Record, prompt: events.PromptSubmitted) -> Turn:
    return Turn(record, prompt, [], make_id(record.id, "episode"))


def _add(turn: Turn, record: Record, event: events.Event) -> None:
    turn.steps.append((record, event))
    if isinstance(event, events.ReplyGiven) and event.text not in turn.reply:
        # A short last word, as after a notification, does not displace the real answer.
        short = len(event.text) * 3 < len(turn.reply)
        turn.reply = f"{turn.reply}\n\n{event.text}" if short else event.text


def _is_echo(turn: Turn, record: Record, prompt: events.PromptSubmitted) -> bool:
    """Clients that send no prompt id deliver a prompt twice: to the hook and in the transcript."""
    first = turn.prompt
    return (
        (prompt.text, prompt.pasted, prompt.plan) == (first.text, first.pasted, first.plan)
        and not (prompt.turn and first.turn)
        and not turn.steps
        and record.time - turn.record.time < 60 * clock.SECOND
    )


def _file_under_repositories(turns: list[Turn]) -> None:
    """Give a turn to the one other repository that it edited.

    In a session begun in a plain folder it is enough that the turn, or the session, went there.
    The first release's records stay where they are, because their summaries' ids depend on it.
    """
    if not turns or not turns[0].record.client:
        return
    start = turns[0].record.project
    in_folder = is_folder(start) and not turns[0].prompt.branch
    everywhere = {record.project for turn in turns for record, _ in turn.steps} - {start}
    for turn in turns if everywhere else []:
        calls = [(r.project, e.kind) for r, e in turn.steps if isinstance(e, events.ToolUsed)]
        projects = {project for project, kind in calls if kind == "edit"}
        if in_folder:
            projects = projects or {project for project, _ in calls} - {start} or everywhere
        if len(projects) != 1:
            continue
        [project] = projects
        if turn.record.project == start:
            turn.record = replace(turn.record, project=project)
        turn.steps = [
            (replace(record, project=project) if record.project == start else record, event)
            for record, event in turn.steps
        ]
