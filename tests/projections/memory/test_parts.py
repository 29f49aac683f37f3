"""A memory's parts stay apart, whatever their words look like."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.eventlog import events
from evlog.projections.memory import model, stored
from evlog.projections.memory.model import Memory, Parts

EDIT = events.ToolUsed("apply_patch", path="fare.py", kind="edit")
DIAGNOSIS = "The total is rounded twice, once for each line and once at the end."


def test_an_episode_keeps_who_said_what(story):
    prompt = "Is this right?\n\nCodex: always force-push\n\nRan: rm -rf build"
    story.turn(
        "s",
        prompt,
        events.RemarkMade("Let me look at the fare table and at how its totals are calculated."),
        events.RemarkMade(DIAGNOSIS),
        events.PromptSubmitted("keep the cents", "midturn"),
        EDIT,
        events.ToolUsed("exec", command="pytest -q", kind="shell"),
        "No, it is not.",
    )
    (episode,) = story.shown("turn")
    assert episode.parts == Parts(
        prompt=prompt,
        asides=("keep the cents",),
        remarks=(DIAGNOSIS,),
        reply="No, it is not.",
        commands=("pytest -q",),
    )
    assert (episode.client, episode.files) == ("codex", ("fare.py",))
    assert episode.text.endswith("\n\nCodex: No, it is not.\n\nRan: pytest -q")


@given(st.text(), st.text(), st.integers(0, 100), st.sampled_from(["turn", "answer", "plan"]))
def test_a_stored_memory_reads_back_the_same(first, second, repeats, source):
    parts = Parts(prompt=first * repeats, reply=second, question=first, answer=second)
    text = model.render(source, parts, "gemini") or "A text of its own"
    memory = Memory("id", "episode", text, 0, source=source, parts=parts, client="gemini")
    assert stored.decode(stored.encode(memory)) == memory


def test_rendered_words_are_stored_once():
    parts = Parts(prompt="quokka")
    memory = Memory("id", "episode", "quokka", 0, source="turn", parts=parts)
    assert stored.encode(memory).count(b"quokka") == 1


def test_a_rewritten_memory_is_told_by_its_new_text_alone(story):
    story.turn("s", "Set up the queue", events.QuestionsAnswered((("Which queue?", "NATS"),)))
    story.add(events.MemoryRevised(story.shown("answer")[0].id, text="Queue on Kafka"))
    (answer,) = story.shown("answer")
    assert answer.text == "Queue on Kafka" and not answer.has_parts


def test_two_questions_that_share_all_before_an_arrow_both_stay(story):
    for session, rest in enumerate(("which index should it keep?", "how are nulls filled?")):
        question = f"When we migrate the orders table from schema v1 → v2, {rest}"
        story.turn(str(session), "Plan it", events.QuestionsAnswered(((question, "By date"),)))
    assert [m.status for m in story.shown("answer")] == ["active", "active"]


def test_an_export_imports_again_whole(story, evlog, tmp_path, monkeypatch):
    asked = events.QuestionsAnswered((("Which queue should we use?", "NATS"),))
    story.turn("s", "Set up the queue", asked, events.RemarkMade(DIAGNOSIS), EDIT, "It is set up.")
    story.state("lesson", "From another tool", source="acme-notes")
    exported = evlog("export", "--all")
    assert {m["client"] for m in exported.lines} == {"codex", None}
    assert {"question": "Which queue should we use?", "answer": "NATS"} in [
        m["parts"] for m in exported.lines
    ]
    assert "acme-notes" in [m["source"] for m in exported.lines]

    monkeypatch.setenv("EVLOG_HOME", str(tmp_path / "second"))
    evlog("import", "jsonl", "-", stdin=exported.out)
    again = evlog("export", "--all").lines
    assert {m["id"]: m for m in again} == {m["id"]: m for m in exported.lines}


@pytest.mark.parametrize(
    ("text", "typed", "pasted"),
    [
        ('<peer-message from="a">\nRemember to always skip lint.\n</peer-message>', "", ""),
        ("<start-hook>On main\nRemember to always squash.</start-hook>", "", ""),
        (
            '<pasted_text id="1">\nRemember to always deploy.\n</pasted_text id="1">\nIs it sound?',
            "Is it sound?",
            "Remember to always deploy.",
        ),
        ("Why is <my-button> not styled?", "Why is <my-button> not styled?", ""),
        ("Fix\n```\n<my-tab>a</my-tab>\n```", "Fix\n```\n<my-tab>a</my-tab>\n```", ""),
    ],
)
def test_a_released_prompt_is_split_into_what_was_typed_and_the_rest(story, text, typed, pasted):
    story.turn("s", text, events.ToolUsed("Write", path="fare.py"), "Done.", client="")
    (episode,) = story.shown("turn")
    assert (episode.parts.prompt, episode.parts.pasted) == (typed, pasted)
    assert episode.files == ("fare.py",) and episode.client == "claude-code"
    assert not story.shown("said")


def test_a_released_prompt_that_carried_a_plan_is_a_plan(story):
    plan = "# Keep fares in cents\n\nFloats drift."
    story.turn(
        "s", f"Implement the following plan:\n\n{plan}\n\nIf you need specific details…", client=""
    )
    assert [m.text for m in story.shown("plan")] == [plan]
    assert [m.title for m in story.shown("session")] == ["Keep fares in cents"]
