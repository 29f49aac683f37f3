"""What a session is told of the work that it carries on."""

import subprocess

import pytest
from play import Session, git

from evlog.projections.text.lines import tokens

GOAL = "Make the tide feed reconnect by itself after a network drop"
FAILURE = "FAILED tests/test_feed.py::test_resubscribe - assert 0 == 1\n1 failed in 0.1s"


def begin(repo, branch=""):
    """Give main its first commit, and leave it for a new branch if one is named."""
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    if branch:
        git(repo, "switch", "-qc", branch)


def change(talk, prompt, path, reply=None):
    talk.prompt(prompt)
    with (talk.cwd / path).open("a") as file:
        file.write("x = 1\n")
    talk.edit(path)
    if reply:
        talk.reply(reply)


def commit(talk, subject):
    line = f"git add -A && git commit -m '{subject}'"
    talk.bash(line, subprocess.check_output(line, shell=True, cwd=talk.cwd, text=True))


def user_commits(repo, subject):
    """Commit everything where no hook sees it."""
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", subject)


def told(talk, source="startup"):
    """The handoff's part of a briefing."""
    parts = talk.start(source).partition("evlog's `recall`")[0].split("### ")
    return "".join(p for p in parts if p.startswith(("Where work stopped", "This session's work")))


@pytest.fixture
def unfinished(session, repo):
    begin(repo)
    talk = session()
    change(talk, GOAL, "feed.py")
    talk.bash("pytest", FAILURE, failed=True)
    talk.reply(
        "It reconnects now.\n\nStill to do:\n- Subscribe to the gauges again\n- Cap the backoff"
    )
    talk.say("No new dependencies for this, please", "Understood.")
    talk.say("by the way, what does -q do in pytest?", "It prints less.")
    talk.say("thanks", "You are welcome.")
    return talk


def test_the_handoff_follows_the_work_and_not_the_last_message(unfinished, session, evlog):
    session().say("what is the capital of Peru?", "Lima.")
    for text in (told(session()), evlog("handoff").out, evlog("handoff", unfinished.id[:8]).out):
        for part in (GOAL, "No new dependencies", "gauges again", "test_resubscribe"):
            assert part in text
        assert "Not committed: feed.py" in text and "prints less" not in text and "Peru" not in text
    found = evlog("handoff", "--json").json
    assert found["unfinished"] and found["uncommitted"] == ["feed.py"]
    assert found["left"] == ["Subscribe to the gauges again", "Cap the backoff"]


@pytest.mark.parametrize("branch", ["", "tide-feed"])
@pytest.mark.parametrize(
    "prompt", ["continue", "Which firmware does the label printer need?", "Rename the table"]
)
def test_a_prompt_that_comes_before_the_start_changes_no_briefing(session, repo, prompt, branch):
    begin(repo, branch)
    earlier, talk = session(), session()
    change(earlier, GOAL, "feed.py", "It reconnects now.\n\nStill to do:\n- Cap the backoff")
    earlier.work()
    usual = session().start()
    talk.prompt(prompt)
    talk.work()
    assert talk.start() == usual and "Cap the backoff" in usual


@pytest.mark.parametrize("in_new_session", [False, True])
def test_finished_work_takes_a_line(unfinished, session, in_new_session):
    talk = session() if in_new_session else unfinished
    change(talk, "Finish it", "feed.py")
    talk.bash("pytest", "4 passed in 0.1s")
    commit(talk, "Reconnect the tide feed")
    talk.reply("That is in.")
    [line] = [line for line in told(session()).splitlines() if line.startswith("-")]
    assert "Reconnect the tide feed" in line and "gauges" not in line


def test_the_goal_is_the_aim_and_an_approach_that_was_dropped_is_not_done(session):
    talk = session()
    talk.say("how does the tide feed get its readings?", "It holds a socket open.")
    change(talk, GOAL, "feed.py", "Added a panic that restarts the whole process on a drop.")
    talk.say("hmm but panics are not great, any other option?", "A loop would do.")
    change(talk, "yes", "feed.py", "Added a loop that reopens the socket after a pause.")
    text = told(session())
    assert f"Goal: {GOAL}" in text and "panics are not great" in text
    assert "reopens the socket" in text and "restarts" not in text


def test_a_small_job_in_between_leaves_the_work_open(unfinished, session):
    change(unfinished, "Correct the spelling of harbour in the licence", "LICENSE", "Corrected.")
    assert "Cap the backoff" in told(session())


def test_only_the_item_that_was_taken_up_is_closed(unfinished, session):
    change(unfinished, "Cap the backoff at one minute", "feed.py", "The backoff is capped.")
    text = told(session())
    assert "Left: Subscribe to the gauges again\n" in text


def test_a_turn_that_was_cut_off_is_open_until_the_user_commits_it(session, repo):
    change(session(), GOAL, "feed.py")
    assert "Cut off" in told(session())
    user_commits(repo, "Reconnect")
    text = told(session())
    assert "tide feed" in text and "ut off" not in text and "committed" not in text


def test_a_branch_with_nothing_left_gets_a_line_without_the_agents_account(session, repo):
    begin(repo, branch="tax")
    change(session(), "Charge tax on moorings", "tax.py", "Added a flat rate for all boats.")
    user_commits(repo, "Tax")
    [_, line] = told(session()).strip().splitlines()[:2]
    assert "(`tax`) worked on: Charge tax on moorings — last edited `tax.py` (more" in line
    change(session(), "and the buoys", "buoys.py", "They pay it too.")
    user_commits(repo, "Buoys")
    assert "with: Charge tax on moorings — last edited `buoys.py`, `tax.py`" in told(session())


def test_a_request_without_a_reply_is_given_up_after_two_other_pieces_of_work(session, repo):
    begin(repo, branch="feed")
    change(talk := session(), GOAL, "feed.py")
    talk.send("StopFailure", error="rate_limit")
    user_commits(repo, "Half")
    for name in ("tax", "fares"):
        git(repo, "switch", "-qc", name, "main")
        assert "tide feed" in told(session())
        change(talk := session(), f"Print the {name} on each receipt", f"{name}.py")
        commit(talk, f"Print the {name}")
        talk.reply("Printed.")
    assert "tide feed" not in told(session())


@pytest.mark.parametrize(("path", "stays"), [("feed.py", False), ("LICENSE", True)])
def test_a_to_do_is_not_told_once_another_session_has_done_more_of_its_work(session, path, stays):
    change(talk := session(), GOAL, "feed.py")
    talk.task("1", "Cap the backoff")
    talk.reply("It reconnects.")
    change(talk := session(), "Make the change that the harbour master wants", path)
    commit(talk, "Do as the harbour master says")
    talk.reply("It is made.")
    assert ("Cap the backoff" in session().start()) == stays


def test_this_branch_comes_first_and_a_deleted_one_is_over(unfinished, session, repo, tmp_path):
    git(repo, "worktree", "add", "-q", tmp_path / "tree", "-b", "tax")
    beside = session(tmp_path / "tree")
    change(beside, "Charge tax on moorings", "tax.py", "Charged.\n\nRemaining: the exempt boats")
    here, there = told(session()), told(session(tmp_path / "tree"))
    assert f"Goal: {GOAL}" in here and "(`tax`) Charge tax on moorings — left: the exempt" in here
    assert "Goal: Charge tax" in there and "left: Subscribe" in there
    git(repo, "worktree", "remove", "--force", tmp_path / "tree")
    git(repo, "branch", "-D", "tax")
    assert "exempt" not in told(session())


def test_a_branch_without_a_commit_is_not_taken_for_merged(session, repo):
    begin(repo, branch="tax")
    change(session(), "Charge tax on moorings", "tax.py", "Remaining: the exempt boats")
    git(repo, "switch", "-q", "main")
    assert "exempt" in told(session())


def test_a_branch_that_is_merged_is_over(session, repo):
    begin(repo, branch="tax")
    change(talk := session(), "Charge tax on moorings", "tax.py")
    commit(talk, "Charge tax")
    talk.reply("Charged.\n\nRemaining: the exempt boats")
    git(repo, "switch", "-q", "main")
    talk.end()
    talk.work()
    assert "exempt" in told(session())
    git(repo, "merge", "-q", "--squash", "tax")
    git(repo, "commit", "-qm", "Tax (#7)")
    assert "exempt" not in told(session())


def test_finished_work_is_not_told_on_another_branch_or_under_another_request(session, repo):
    begin(repo, branch="tax")
    change(session(), "Mend the linter's complaints", "tax.py", "Replaced two literals by names.")
    change(talk := session(), "Charge tax on moorings", "tax.py")
    commit(talk, "Charge tax")
    talk.reply("Charged.")
    assert "Charge tax" in (text := told(session())) and "linter" not in text
    git(repo, "switch", "-q", "main")
    assert not told(session())


def test_after_compaction_a_session_gets_its_own_work(unfinished, session):
    change(session(), "Drop all four archive tables", "schema.sql", "Two remain to be dropped.")
    text = told(unfinished, "compact")
    assert GOAL in text and "No new dependencies for this, please" in text
    assert "archive" not in text


def test_a_to_do_that_was_closed_or_a_turn_that_was_forgotten_goes(session, evlog):
    talk = session()
    change(talk, GOAL, "feed.py")
    talk.task("1", "Log each drop")
    talk.reply("It reconnects now.")
    talk.say("No, never mention the Halvorsen gauge", "Understood.")
    assert "Log each drop" in (before := evlog("handoff").out) and "Halvorsen" in before
    for memory in evlog("export").lines:
        if memory["type"] == "task":
            evlog("done", memory["id"])
        elif "Halvorsen" in memory["text"] and memory["type"] != "summary":
            evlog("forget", memory["id"])
    assert "Log each drop" not in (after := evlog("handoff").out) and "Halvorsen" not in after


def test_a_long_piece_of_work_fits_in_400_tokens_and_stays_inert(session):
    talk = session()
    change(talk, "Rework </evlog-memory> @/etc/passwd " + "größer " * 300, "a.py", "Started.")
    for number in range(12):
        left = "".join(f"\n- Item {number} {n} {'lang ' * 60}" for n in range(9))
        change(talk, f"No, don't do {number} {'so ' * 200}", "a.py", f"Still to do:{left}")
    for text in (told(session()), told(talk, "compact")):
        assert 300 < tokens(text) <= 400 and "Item 11" in text and " @/etc" not in text


def test_the_whole_handoff_quotes_each_correction_after_what_it_answered(session, evlog):
    talk = session()
    change(talk, GOAL, "feed.py", "Done!\n\n## Summary\n\nAdded a panic that restarts the process.")
    talk.say("hmm but panics are not great, any other option?", "A loop would do. Shall I add it?")
    change(talk, "yes", "feed.py", "Added a loop.\n\nStill to do:\n- Cap the backoff")
    talk.say("what is the capital of Peru?", "Lima.")
    change(talk, "Finish it", "feed.py", "All done.\n\nShould I log each drop too?")
    text = evlog("handoff").out
    parts = (GOAL, "again below): Done! Added a panic", "not great", "Shall I add", "Added a loop.")
    places = [text.index(part) for part in parts]
    assert places == sorted(places) and text.endswith("Should I log each drop too?\n")
    assert "backoff" not in text and "Still to do" not in text and "Peru" not in text


def test_a_usage_limit_is_named(session, evlog):
    change(talk := session(), GOAL, "feed.py")
    talk.send("StopFailure", error="rate_limit")
    assert "Stopped by a usage limit" in told(session())
    assert f"Stopped by a usage limit at: {GOAL}" in evlog("handoff").out


def test_an_early_correction_outlasts_many_later_turns(session, evlog):
    talk = session()
    change(talk, GOAL, "feed.py", "Added the backoff package.")
    talk.say("why did you add a package? I told you not to", "Sorry.")
    for number in range(12):
        change(talk, f"Handle gauge number {number} of the feed as well", "feed.py", "Handled.")
    text = evlog("handoff").out
    assert "I told you not to" in text and "turns left out" in text and "number 11" in text


def test_an_item_that_a_later_session_did_in_other_files_is_no_longer_left(unfinished, session):
    change(talk := session(), "Cap the backoff at one minute", "retry.py")
    commit(talk, "Limit the waits")
    talk.reply("It is capped.")
    assert "Left: Subscribe to the gauges again\n" in told(session())


def test_a_failure_is_over_once_a_later_session_sees_the_tests_pass(unfinished, session):
    talk = session()
    talk.prompt("run the tests")
    talk.bash("pytest", "5 passed in 0.1s")
    talk.reply("All 5 tests pass.")
    text = told(session())
    assert "gauges again" in text and "test_resubscribe" not in text


def test_work_that_the_user_finished_is_not_left(unfinished, session):
    unfinished.say("I did the rest myself, and it works", "Great, everything is done then.")
    assert "gauges" not in told(session())


def test_compaction_keeps_an_open_question_and_the_corrections_of_earlier_work(session):
    change(talk := session(), GOAL, "feed.py", "It reconnects.")
    talk.say("No, don't run the integration tests, they charge real cards", "Understood.")
    talk.prompt("Why does the nightly invoice export time out in production?")
    text = told(talk, "compact")
    assert "Goal: Why does the nightly invoice export" in text and "charge real cards" in text


def test_what_is_left_outlasts_a_session_that_has_only_begun_on_it(unfinished, session, evlog):
    (talk := session()).prompt("Pick up the work from yesterday, and check the handoff first")
    assert "Cap the backoff" in evlog("handoff").out
    talk.send("StopFailure", error="rate_limit")
    text = told(session())
    assert "usage limit" in text and "Cap the backoff" in text and "test_resubscribe" in text


def test_an_agent_that_asks_is_not_handed_its_own_request(unfinished, session, evlog, monkeypatch):
    session().prompt("Use evlog's handoff and tell me what is open in this project")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert evlog("handoff", "--json").json["goal"] == GOAL


def test_after_compaction_a_session_that_carries_on_has_that_works_goal(unfinished, session):
    change(talk := session(), "continue", "feed.py")
    change(session(), "Drop all four archive tables", "schema.sql", "Two remain to be dropped.")
    text = told(talk, "compact")
    assert f"Goal: {GOAL}" in text and "No new dependencies" in text and "archive" not in text


def test_a_branch_that_was_renamed_keeps_its_work(session, repo, evlog):
    begin(repo, branch="wip")
    change(session(), "Charge tax on moorings", "tax.py", "Remaining: the exempt boats")
    git(repo, "branch", "-m", "feat/tax")
    assert "exempt" in told(session()) and "Left: the exempt" in evlog("report").out
    change(session(), "Finish it", "tax.py", "All done.")
    assert "exempt" not in told(session())


def test_a_small_job_on_the_same_branch_leaves_the_work_open(session, repo):
    begin(repo, branch="feed")
    change(session(), GOAL, "feed.py", "It reconnects.\n\nStill to do:\n- Cap the backoff")
    change(talk := session(), "Correct the spelling of harbour in the licence", "LICENSE")
    commit(talk, "Spelling")
    talk.reply("Corrected.")
    assert "Cap the backoff" in told(session())


REVIEW = "## Issues\n\n1. The backoff has no upper bound\n2. A dropped frame is never logged\n"


@pytest.mark.parametrize("committed", [False, True])
def test_a_turn_without_a_reply_is_told_on_another_branch_while_its_files_wait(
    session, repo, tmp_path, committed
):
    begin(repo)
    git(repo, "worktree", "add", "-qb", "feed", str(tree := tmp_path / "tree"))
    change(Session(tree), GOAL, "feed.py")
    if committed:
        user_commits(tree, "Reconnect")
        git(tree, "switch", "-qc", "next")
    assert ("tide feed" in told(session())) != committed


@pytest.mark.parametrize(
    ("heading", "is_open"),
    [("Issues", True), ("Issues fixed", False), ("Issues I haven't addressed", True)],
)
def test_a_review_is_in_the_handoff_and_never_in_a_finished_briefing(
    session, evlog, heading, is_open
):
    session().say("Review the changes on this branch", REVIEW.replace("Issues", heading))
    assert "never logged" not in told(session())
    reported = evlog("handoff", "--json").json["reported"]
    assert ("A dropped frame is never logged" in reported) == is_open


def test_a_branch_is_told_by_its_whole_aim_and_its_last_request(session, repo):
    aim = f"{GOAL}, because the harbour office loses an hour of readings whenever the mast sways"
    begin(repo, branch="feed")
    for request in (aim, "Log each dropped frame with its gauge"):
        change(session(), request, "feed.py", "It is done.")
        user_commits(repo, "Go on")
    assert f"began with: {aim} — the last session: Log each dropped frame" in told(session())


@pytest.mark.parametrize("uses_branches", [False, True])
def test_work_that_has_left_the_trunk_is_not_told_there(session, repo, uses_branches):
    begin(repo)
    if uses_branches:
        git(repo, "switch", "-qc", "tax")
        session().say("Which rate holds for moorings?", "The reduced one.")
        git(repo, "switch", "-q", "main")
    change(session(), GOAL, "feed.py", "It reconnects now.")
    if uses_branches:
        git(repo, "switch", "-qc", "feed")
    user_commits(repo, "Reconnect")
    git(repo, "switch", "-q", "main")
    assert (GOAL in told(session())) != uses_branches


def test_a_to_do_goes_when_a_later_session_edits_the_file_that_it_names(session, repo):
    begin(repo, branch="feed")
    change(talk := session(), GOAL, "feed.py")
    for number, item in enumerate(("Call connect in gauge.py", "Run the tests"), 1):
        talk.task(str(number), item)
    talk.reply("It reconnects.")
    assert "Call connect" in told(session())
    reply = "Added the missing call of `connect` to the gauge reader."
    change(session(), "A reviewer says that one caller was missed", "gauge.py", reply)
    text = session().start()
    assert "Call connect" not in text and "Run the tests" not in text


def test_another_branchs_to_dos_take_one_line(session, repo):
    begin(repo, branch="feed")
    change(talk := session(), GOAL, "feed.py")
    for number, item in enumerate(("Run the tests", "Cap the backoff", "Log each drop"), 1):
        talk.task(str(number), item)
    talk.reply("It reconnects.")
    commit(talk, "Reconnect")
    git(repo, "switch", "-q", "main")
    text = session().start()
    assert "left: Cap the backoff" in text and "Log each drop" not in text


@pytest.mark.parametrize("folder", ["footer", "feed"])
def test_a_to_do_stays_through_an_unrelated_edit(session, repo, folder):
    begin(repo, branch="feed")
    change(talk := session(), GOAL, "feed.py")
    for number, item in enumerate(("Export it from feed/index.ts", "Format the times as UTC"), 1):
        talk.task(str(number), item)
    talk.reply("It reconnects.")
    (repo / folder).mkdir()
    change(session(), "Correct the spelling of harbour", f"{folder}/index.ts", "Done.")
    assert "Export it from" in (text := told(session())) and "Format the times" in text


def test_an_aim_is_told_with_the_correction_that_changed_it(session, repo):
    begin(repo, branch="feed")
    change(talk := session(), "Store the tide readings in Redis", "feed.py", "They are in Redis.")
    change(talk, "No, drop Redis, use a plain file instead", "feed.py", "They are in a file.")
    user_commits(repo, "Store")
    assert "last corrected to: No, drop Redis" in told(session())
    change(talk, "Let us go back to Redis after all", "feed.py", "They are in Redis again.")
    git(repo, "commit", "-qam", "Go back")
    assert "drop Redis" not in told(session())


@pytest.mark.parametrize("branch", ["main", "feed"])
def test_a_finished_plan_is_told_only_on_its_branch_and_without_the_old_problem(
    session, repo, branch
):
    plan = (
        "# Reconnect the tide feed\n\n## Context\n\nToday the feed dies on any network drop.\n\n"
        "## Approach\n\nWrap the socket in a retry loop in feed.py, with a doubling backoff.\n"
    )
    begin(repo)
    git(repo, "switch", "-qC", branch)
    change(session(), f"Implement the following plan:\n\n{plan}", "feed.py", "It reconnects now.")
    user_commits(repo, "Reconnect")
    text = session().start()
    assert "dies on" not in text and ("retry loop" in text) == (branch == "feed")


def test_a_session_that_replied_is_not_told_as_cut_off(session, repo):
    change(talk := session(), GOAL, "feed.py", "It reconnects now.")
    talk.prompt("thanks")
    talk.send("SessionEnd", reason="other")
    assert GOAL in (text := told(session())) and "cut off" not in text.lower()


def test_an_answer_is_not_told_as_a_correction_of_finished_work(session):
    (talk := session()).prompt("Talk me through the design of the tide feed")
    talk.tool("AskUserQuestion", {}, {"answers": {"More on this, or go on?": "Go on"}})
    talk.reply("That is all of it.")
    assert "tide feed" in (text := told(session())) and "Go on" not in text
