"""A mark outlives the rule behind its memory."""

import re

import pytest
from histories import update

from evlog.eventlog import events
from evlog.eventlog.record import make_id
from evlog.projections.memory.rules import answers, failures, statements

PROMPT = (
    "Mind that the fares are in cents. From now on use pnpm for installs. "
    "Remember that I prefer tabs to spaces."
)


def said(story):
    update(story.home, "graph", rebuild=True)
    return {memory.text: memory.id for memory in story.shown("said")}


def test_a_wider_pattern_moves_no_id_and_brings_back_nothing(story, monkeypatch):
    story.turn("s", PROMPT)
    before = said(story)
    story.add(events.MemoryForgotten(before["I prefer tabs to spaces"]))

    wider = statements._REMEMBER_FIRST.pattern.replace("remember", "(?:remember|mind)")
    monkeypatch.setattr(statements, "_REMEMBER_FIRST", re.compile(wider))
    monkeypatch.setattr(statements, "_HABIT", re.compile("cents"))  # Each gets another type.
    after = said(story)
    assert after.keys() == {"the fares are in cents", "use pnpm for installs"}
    assert after["use pnpm for installs"] == before["use pnpm for installs"]


def test_the_first_releases_ids_are_still_given(story):
    (prompt,) = story.turn("s", f"Remember that deploys are on Tuesdays. {PROMPT}", client="")
    found = said(story)
    assert found["deploys are on Tuesdays"] == make_id(prompt, "context0")
    assert found["I prefer tabs to spaces"] == make_id(prompt, "preference1")


FAILED = events.ToolUsed(
    command="pytest",
    kind="shell",
    failed=True,
    output="FAILED test_total",
    faults=(events.Fault(test="test_total", error="assert 1 == 2"),),
)
MARKS = {
    "pinned": events.MemoryPinned,
    "edited": lambda name: events.MemoryRevised(name, text="My own words"),
    "shared": lambda name: events.MemoryShared(name, text="As it read then"),
}


@pytest.mark.parametrize("late", [False, True], ids=["before", "synced-later"])
@pytest.mark.parametrize("how", MARKS)
def test_a_marked_memory_stays_when_the_rules_drop_it(story, monkeypatch, how, late):
    for session in ("marked", "unmarked"):
        asked = events.QuestionsAnswered((("Which queue?", "NATS"),))
        story.turn(session, f"From now on use {session} lockfiles", asked, FAILED)
    derived = [m for source in ("said", "answer", "failure") for m in story.shown(source)]
    chosen = {memory.id for memory in derived if memory.session == "marked"}
    assert (len(derived), len(chosen)) == (6, 3)

    monkeypatch.setattr(statements, "_STANDING_ORDERS", ())
    monkeypatch.setattr(answers, "_lasts", lambda *_: False)
    monkeypatch.setattr(failures, "derive", lambda _: [])
    if late:
        update(story.home, "graph", rebuild=True)
    for name in sorted(chosen):
        story.add(MARKS[how](name))
    update(story.home, "graph", rebuild=not late)

    kept = [m for source in ("said", "answer", "failure") for m in story.shown(source)]
    assert {memory.id for memory in kept} == chosen
    assert all(memory.title and memory.name for memory in kept)
    for memory, words in zip(kept, ("marked lockfiles", "NATS", "test_total"), strict=True):
        assert ("My own words" if how == "edited" else words) in memory.text
