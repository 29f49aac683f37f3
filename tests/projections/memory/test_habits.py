"""What the user says again: habits, and messages that correct the agent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.projections.memory.rules import habits, prompts


def keys(prompt):
    return [key for key, _ in habits.clauses(prompt)]


@pytest.mark.parametrize(
    "wordings",
    [
        ["please update the changelog", "ok, also add it to CHANGELOG.md and push"],
        ["Nice! Can we add a test for this?", "do we have tests for the parser?"],
        ["restart the dev server", "Now restart dev server, please"],
        ["don't add emojis", "Never add emojis again!"],
        ["`make ci` fails", "when running make ci I get these errors:\n" + "E: no tide\n" * 99],
        [
            "I wonder if we should update the docs",
            "Done?\n```\n" + "ok\n" * 200 + "```\nupdate docs",
        ],
        ["lint fails 😭", "linting is still failing"],
        ["running make ci fails", "make ci is failing"],
        ["mise run fmt", "please run `mise run fmt`"],
        ["have you run the tests?", "did you run tests"],
        ["simplify", "can you simplify the code?"],
        ["have you tested it?", "npm test"],
        ["you didn't run the tests", "test it please"],
        ["npm run build", "build it"],
        ["you forgot the changelog", "don't forget the changelog"],
        ["stop adding comments", "remove the comments"],
        ["check the product page", "please check the product page again"],
        ["stop adding emojis", "don't add emojis"],
        ["address the review comments", "can you take a look at the PR comments?"],
        ["open it in the browser", "ok, now open in browser"],
    ],
)
def test_wordings_of_one_request_share_a_key(wordings):
    one, other = map(keys, wordings)
    assert len(one) == 1 and one == other


@pytest.mark.parametrize(
    "prompt",
    [
        "force push it",
        "commit and push",
        "run the deploy script",
        "run the migrations on prod",
        "remove the old branch",
        "create a PR",
        "open a pull request",
        "npm publish",
        "npm run build:prod",
        "start the deployment",
        "stop the server",
        "did you just remove my comments?",
        "did you commit the .env file?",
        "no, start over",
        "rewrite it from scratch",
        "copy it to the server",
        "stop asking for permission",
        "stop doing that",
        "never mind",
        "don't know",
        "give me a minute",
        "npm run lint is clean",
        "preview looks good",
        "I'll restart the server and test it",
        "let's start implementing",
        "reply to the customer",
        "fix issue 2",
        "can you fix it?",
        "can you take a look?",
        "/ship",
        "keep going",
        "no print statements",
        "no type checks",
        "build works now",
        "lint passes",
        "don't worry about tests",
        "use a dict instead",
        "The reviewer wrote: add tests for the parser",
        "```\nupdate the changelog\n```",
    ],
)
def test_what_is_final_vague_or_pasted_is_no_request(prompt):
    assert keys(prompt) == []


def test_other_work_is_another_request():
    assert keys("add a button for refunds") != keys("add a button for tips")
    assert keys("use tabs instead of spaces") != keys("use spaces instead of tabs")
    assert keys("add comments") != keys("don't add comments")


def test_a_follow_up_in_three_sessions_is_one_habit(story):
    for session, again in enumerate(["update the changelog", "ok, update the changelog too"] * 2):
        assert bool(story.shown("habit")) == (session == 3)
        story.turn(str(session), "Add tests for the fares", "Added.")
        story.turn(str(session), again, "Updated.")
    told = [memory.text for memory in story.shown("habit")]
    assert told == ["After a change the user often asks: update the changelog"]


def test_a_chore_that_is_added_to_the_first_request_counts(story):
    for name in ("fares", "berths", "tides"):
        assert not story.shown("habit")
        story.turn(name, f"Round the {name} to whole numbers, and update the README", "Done.")
    [habit] = story.shown("habit")
    assert habit.text == "After a change the user often asks: update the README"


@given(
    st.lists(st.sampled_from([*"\n,.`'\"İ", "add", "tests", "can we", "don't", "lint", "fails"]))
)
def test_any_request_can_be_worded(words):
    for _, text in habits.clauses(" ".join(words)):
        assert habits.wording([text]).startswith("After a change")


@pytest.mark.parametrize(
    ("prompt", "corrects"),
    [
        ("I told you before, you have no docker here.", True),
        ("no, the services run on the host", True),
        ("Use pnpm, not npm", True),
        ("Looks fine, but don't mock the database", True),
        ("why did you change the lock file?", True),
        ("The answer is far too long", True),
        ("In this repo we write dates in UTC", True),
        ("Bitte keine Emojis", True),
        ("Waiting lists need a page of their own", False),
        ("Now add the refund endpoint", False),
        ("no", False),
        ("No problem, carry on with the export", False),
        ("It prints:\n```\nerror: do not call this directly\n```", False),
    ],
)
def test_a_correction_is_known_by_its_grammar(prompt, corrects):
    assert prompts.is_correction(prompt) == corrects
