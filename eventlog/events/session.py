"""What happens in a session. ``turn`` is the client's id for the prompt being answered."""

from typing import ClassVar

import msgspec

from evlog.eventlog.events.base import Event, Id, Ids


class SessionStarted(Event, frozen=True):
    """The client began or resumed a context."""

    TAG = "session.started"
    source: str = ""
    cwd: str = ""
    branch: str = ""


class SessionEnded(Event, frozen=True):
    """The client closed a session, which may be resumed later."""

    TAG = "session.ended"
    reason: str = ""


class PromptSubmitted(Event, frozen=True):
    """The agent was given a message. ``text`` holds only what the user typed.

    ``kind`` is typed, midturn or correction. A message that nobody typed is a notification, or is
    scheduled if a timer sent it.
    """

    TAG = "prompt.submitted"
    LIMITS: ClassVar = {"text": 8000, "plan": 8000, "pasted": 4000}
    text: str = ""
    kind: str = "typed"
    turn: Id = ""
    cwd: str = ""
    branch: str = ""
    pasted: str = ""  # Text that the client marks as pasted into the message.
    plan: str = ""  # An approved plan that the client sends as a new context's first message.

    @property
    def is_users(self) -> bool:
        """Whether a person sent it."""
        return self.kind not in ("notification", "scheduled")


class TaskItem(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """One line of the client's task list. Empty fields are unchanged."""

    key: str = ""
    subject: str = ""
    description: str = ""
    status: str = ""


class TasksChanged(Event, frozen=True):
    """The task list changed. If ``whole``, the items replace the list."""

    TAG = "tasks.changed"
    items: tuple[TaskItem, ...] = ()
    whole: bool = False
    turn: Id = ""
    subagent: str = ""


class PlanApproved(Event, frozen=True):
    """The user accepted a plan."""

    TAG = "plan.approved"
    LIMITS: ClassVar = {"text": 8000}
    text: str = ""
    turn: Id = ""


class QuestionsAnswered(Event, frozen=True):
    """The user answered the agent's questions, given as (question, answer) pairs."""

    TAG = "questions.answered"
    answers: tuple[tuple[str, str], ...] = ()
    turn: Id = ""


class ReplyGiven(Event, frozen=True):
    """The agent ended a turn with this text."""

    TAG = "reply.given"
    LIMITS: ClassVar = {"text": 10000}
    text: str = ""
    turn: Id = ""
    branch: str = ""


class TurnStopped(Event, frozen=True):
    """A turn ended without a reply. ``reason`` is interrupted, limit or error."""

    TAG = "turn.stopped"
    reason: str = ""
    turn: Id = ""


class RemarkMade(Event, frozen=True):
    """The agent said this in the middle of a turn, between tool calls."""

    TAG = "remark.made"
    LIMITS: ClassVar = {"text": 4000}
    text: str = ""
    turn: Id = ""


class SessionTitled(Event, frozen=True):
    """The client named the session, or with ``by_user``, the user did."""

    TAG = "session.titled"
    text: str = ""
    by_user: bool = False


class TurnsRewound(Event, frozen=True):
    """The user went back to before these prompts, given by their records' ids.

    With ``restored`` the user has undone that, which cancels one such event.
    """

    TAG = "turns.rewound"
    prompts: Ids = ()
    restored: bool = False


class SubagentStarted(Event, frozen=True):
    """A subagent began."""

    TAG = "subagent.started"
    kind: str = ""


class SubagentStopped(Event, frozen=True):
    """A subagent ended with this report."""

    TAG = "subagent.stopped"
    kind: str = ""
    text: str = ""
    turn: Id = ""


class CompactionStarted(Event, frozen=True):
    """The client is about to summarise the context."""

    TAG = "compaction.started"
    trigger: str = ""


class CompactionFinished(Event, frozen=True):
    """The client replaced the context with this summary."""

    TAG = "compaction.finished"
    LIMITS: ClassVar = {"text": 16000}
    text: str = ""
    turn: Id = ""
