"""What the agent is told at a prompt: passages, habits, a question on older notes, a request."""

import re
import sqlite3

from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.hooks import clients
from evlog.hooks.injection import graph_view, questions, reminders
from evlog.hooks.injection.occasion import ASKED_FOR_NOTES, Injection, Occasion
from evlog.projections.graph import recent
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules.prompts import is_correction, is_trivial
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Hit
from evlog.projections.summary import entries

REQUEST_AFTER_CORRECTION = entries.instructions(
    "If the user's message gives a wish or a fact that will hold beyond this task, end your reply "
    "with `Noted (preference): …` or `Noted (lesson): …`.\n"
)
_BYTES = 2000
_LOOKED_BACK = 40  # Records, of all sessions.
_STEPS = {
    step.TAG
    for step in (events.PromptSubmitted, events.ToolUsed, events.ReplyGiven, events.TurnStopped)
}
_ONLY_ASKS = (
    r"(?i)\W*(?:(?:can|could|would) you |please )*(?:what|why|where|which|who|how|explain|describe"
    r"|show|tell|list|summari[sz]e)\b"
)
# A pull request, an issue or a ticket. `UTF-8` and `SHA-256` are none.
_TICKET = (
    r"(?i:\b(?:PR|MR|GH|pull request|merge request|issue|ticket)s?(?: view| checks| diff)?[ #!-]*"
    r"|/(?:pull|issues|merge_requests)/|(?<!\w)[#!])"
    r"(\d{1,7})\b|\b((?!UTF|SHA|ISO|RFC|AES|GPT|CVE)[A-Z]{2,10}-\d{1,6})\b"
)
_VERDICTS = ("episode", "summary", "context", "observation")  # The other types outlast a ticket.


def at_prompt(log: Log, occasion: Occasion, prompt: events.PromptSubmitted) -> Injection:
    """Return all that goes with a prompt, usually nothing."""
    asks = occasion.asks_for_notes and prompt.is_users
    injection = Injection()
    with graph_view.opened(log, occasion) as db:
        if db:
            injection = passages(db, occasion, prompt.text or prompt.plan)
            injection += questions.retirements(db, occasion)
            if asks:
                injection += questions.ask(db, occasion, occasion.meaning or Meaning(log.home))
            if occasion.given.waiting and _sets_a_task(prompt, occasion.client):
                injection = reminders.for_change(db, occasion, injection, _BYTES + questions.BYTES)
    # The reminder is too short for an agent that has not had the request itself.
    if not asks or ASKED_FOR_NOTES not in occasion.given.marks:
        return injection
    corrects = prompt.kind == "correction" or is_correction(prompt.text)
    if corrects or (not is_trivial(prompt.text) and _was_interrupted(log, occasion)):
        injection += Injection(REQUEST_AFTER_CORRECTION)
    return injection


def has_subject(prompt: str, client: str = "") -> bool:
    """Say whether a prompt is worth a search: no mere assent, and no command of evlog's own."""
    own_commands = clients.get(client or clients.DEFAULT).own_commands
    return not (is_trivial(prompt) or prompt.startswith(own_commands))


def passages(db: sqlite3.Connection, occasion: Occasion, prompt: str) -> Injection:
    """Return the passages that bear on a prompt, usually none."""
    if not has_subject(prompt, occasion.client):
        return Injection()
    # Repeats are dropped after the gate, or asking twice would bring up the next best.
    hits = [
        hit
        for hit in reminders.search(db, occasion, prompt, _BYTES)
        if not (reminders.has_in_full(occasion, hit.memory) or _is_about_another(db, hit, prompt))
    ]
    texts = {hit.memory.id: hit.passage for hit in hits}

    def words(memory: Memory, room: int) -> str:
        return texts.get(memory.id) or entries.gist(memory, room)

    memories = [hit.memory for hit in hits]
    return reminders.tell(db, occasion, memories, _BYTES, words, "It bears on the prompt")


def _is_about_another(db: sqlite3.Connection, hit: Hit, prompt: str) -> bool:
    """Say whether the prompt names a pull request or a ticket, and the hit tells of another."""
    asked, memory = set(re.findall(_TICKET, prompt)), hit.memory
    if not asked or memory.type not in _VERDICTS:
        return False
    texts = [" ".join((memory.parts.prompt, memory.title, hit.passage, *memory.parts.commands))]
    if memory.is_turn:  # A follow-up leans on the turns before it.
        before = [turn for turn in recent.turns(db, memory.session, 50) if turn.time < memory.time]
        texts += [turn.parts.prompt for turn in before[:3]]
    named = next(filter(None, (re.findall(_TICKET, text) for text in texts)), None)
    return named is not None and asked.isdisjoint(named)


def _sets_a_task(prompt: events.PromptSubmitted, client: str) -> bool:
    """Say whether a prompt may lead to a change or a review, and is no mere question."""
    if not prompt.is_users:
        return False
    is_task = has_subject(prompt.text, client) and not re.match(_ONLY_ASKS, prompt.text)
    return is_task or bool(prompt.plan)


def _was_interrupted(log: Log, occasion: Occasion) -> bool:
    """Say whether the user stopped the agent before this prompt.

    Not every client reports that. It also shows in a tool call that no reply followed.
    """
    if not occasion.stored:
        return False
    latest = log.batch(log.back(log.head(), _LOOKED_BACK), _LOOKED_BACK).entries
    own = (entry.record for entry in latest if entry.record.session == occasion.session)
    # A subagent may go on working after the reply.
    steps = [r for r in own if r.type in _STEPS and not r.data.get("subagent")]
    if len(steps) < 2:
        return False
    before = sorted(steps, key=lambda record: record.time)[-2]
    if before.type == events.TurnStopped.TAG:
        return bool(before.data.get("reason") == "interrupted")
    return before.type == events.ToolUsed.TAG
