"""A session's memories: an episode for each turn that had a subject, and what the rules find."""

from evlog.eventlog import events
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import commits, episodes, failures, prompts, statements, tasks
from evlog.projections.memory.rules.turns import Step, group

TAGS = (
    events.CompactionFinished.TAG,
    events.PlanApproved.TAG,
    events.PromptSubmitted.TAG,
    events.QuestionsAnswered.TAG,
    events.RemarkMade.TAG,
    events.ReplyGiven.TAG,
    events.TasksChanged.TAG,
    events.ToolUsed.TAG,
)


def derive(steps: list[Step]) -> list[Memory]:
    """Return the memories of one session, apart from its summary."""
    turns = group(steps)
    if turns and turns[0].prompt.text.startswith(prompts.DISTILLER):
        return []  # The transcript of a distiller command that keeps one.
    found: list[Memory] = []
    for turn in turns:
        stated = statements.derive(turn)
        found += episodes.derive(turn, stated) + stated
    found = statements.keep_last_compaction(found)
    return found + commits.derive(turns) + failures.derive(turns) + tasks.derive(turns)
