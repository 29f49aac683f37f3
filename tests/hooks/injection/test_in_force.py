"""Wishes come first, the agent is asked about older notes, and the user sees what it retires."""

import json
import re
import shutil
from pathlib import Path

import pytest
from claude_rig import Turn
from client import converse
from play import load

from evlog.eventlog.log import Log
from evlog.eventlog.project import locate
from evlog.hooks.injection import prepared, session_start
from evlog.hooks.injection.occasion import Occasion
from evlog.hooks.injection.prompts import REQUEST_AFTER_CORRECTION
from evlog.projections.runtime import view

CACHED = "Fares are cached for one hour, to spare the tariff service."
UNCACHED = "Fares are never cached, because stale fares were charged."
QUESTION = "Older notes that it may affect"


def note(s, *texts, kind="decision"):
    """Play a turn that ends with noted lines, and let the worker run."""
    s.say("Go on with it", "Done.\n\n" + "\n".join(f"Noted ({kind}): {text}" for text in texts))
    s.work()
    return s


def started(session):
    s = session()
    s.start()
    return s


def short_id(evlog, text):
    return next(m["id"][:8] for m in evlog("export", "--all").lines if m["text"] == text)


def outside_the_frame(text):
    return re.sub(r"(?s)<evlog-memory>.*?</evlog-memory>", "", text)


def test_the_agent_is_asked_once_and_the_user_sees_what_it_retired(session, evlog):
    note(session(), CACHED)
    s, old = note(started(session), UNCACHED), short_id(evlog, CACHED)

    asked = s.prompt("ok")
    assert f"[{old}] {CACHED}" in outside_the_frame(asked) and len(asked.encode()) <= 220 * 4
    s.reply(f"Fine.\n\nNoted (over): {old}")
    s.work()

    assert s.prompt("thanks") == ""
    assert f"retired “{CACHED}”" in s.output["systemMessage"]
    assert f"evlog undo {old}" in s.output["systemMessage"]
    later = session()
    told = later.start()
    assert UNCACHED in told and CACHED not in told and "systemMessage" not in later.output


def test_an_ended_session_leaves_its_question_to_the_next_and_to_no_other(session):
    beside = started(session)
    beside.work()
    note(session(), CACHED)
    note(session(), UNCACHED).end()
    assert QUESTION not in beside.prompt("ok")
    following = started(session)
    assert QUESTION in following.say("ok", "Both hold.")
    following.work()
    assert QUESTION not in following.prompt("ok") + started(session).prompt("ok")


def test_notes_that_were_never_asked_about_get_their_turn(session):
    note(session(), CACHED)
    note(session(), UNCACHED)
    trees = ("alder", "birch", "cedar", "elm", "fir", "hazel")
    note(session(), *(f"Mind the {tree}." for tree in trees), kind="preference")
    s = started(session)
    assert sum(CACHED in s.prompt("ok") for _ in range(5)) == 1


def test_notes_of_one_reply_and_unrelated_notes_bring_no_question(session):
    note(session(), "The logo is teal, to match the ferries.")
    s = note(started(session), CACHED, "Fares are cached by route, not by rider.")
    assert s.prompt("ok") == ""


def test_a_scripted_run_is_asked_nothing(session, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    note(session(), CACHED)
    s = note(started(session), UNCACHED)
    assert "Noted (" not in s.prompt("No, I told you not to do that")


def test_many_near_notes_keep_the_questions_budget(session):
    for n in range(6):
        note(
            session(), f"Fares of zone {'ÅÉÎÕÜß'[n]} are cached, " + "since tariffs are slow " * 20
        )
    s = note(started(session), *(f"Fares of {x} are not cached, tariffs are fast" for x in "XYZ"))
    asked = [s.prompt("ok") for _ in range(3)]
    assert QUESTION in asked[0] and all(len(text.encode()) <= 220 * 4 for text in asked)


def test_every_wish_is_told_as_one_to_follow_in_each_new_context(session):
    wishes = [f"Keep the {chr(97 + n) * 4} module free of globals." for n in range(24)]
    for n in range(3):
        s = note(session(), *wishes[n::3], kind="preference")
    for told in (session().start(), s.start("compact"), s.send("SubagentStart", agent_id="a")):
        assert "Follow them" in told and all(wish in outside_the_frame(told) for wish in wishes)


def test_wishes_that_do_not_fit_are_counted_and_the_most_said_is_kept(session, evlog):
    for _ in range(2):
        note(session(), "Never squash commits.", kind="preference")
    load(
        evlog,
        *({"text": f"Wish {n}: " + "be brief " * 30, "type": "preference"} for n in range(90)),
    )
    told = session().start().removesuffix(session_start.REQUEST_FOR_NOTES)
    assert "Never squash" in told and f"And {90 - told.count(' Wish ')} more" in told
    assert len(told.encode()) <= 1700 * 4


def test_a_fact_that_is_stated_with_another_value_is_replaced(session):
    for day in ("Tuesdays", "Thursdays"):
        session().say(f"Remember that deploys are on {day}", "I will.")
    assert "Thursdays" in (told := session().start()) and "Tuesdays" not in told


def test_two_short_facts_may_both_hold(session):
    for version in ("3.11", "3.12"):
        session().say(f"Remember that we support {version}", "I will.")
    assert "3.11" in (told := session().start()) and "3.12" in told


def test_a_wish_that_the_agent_notes_in_its_own_words_is_told_once(session):
    session().say("From now on use bun instead of pnpm.", "Noted (preference): Use bun, not pnpm.")
    assert session().start().count("pnpm") == 1


def test_a_habit_is_found_in_imported_history_and_can_be_pinned(session, evlog, repo, tmp_path):
    (folder := tmp_path / "history").mkdir()
    for day, fares in enumerate(("night", "child", "group"), 1):
        talk = [f"Add {fares} fares", "Added.", "please update the changelog", "Updated."]
        lines = [
            {"type": role, "message": {"role": role, "content": text}, "uuid": f"{fares}-{n}"}
            | {"sessionId": fares, "cwd": str(repo), "timestamp": f"2024-03-0{day}T10:0{n}:00Z"}
            for n, (role, text) in enumerate(zip(["user", "assistant"] * 2, talk, strict=True))
        ]
        (folder / f"{fares}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    evlog("import", "transcripts", folder)
    assert "often asks: update the changelog" in session().start()
    session().say("Round the fares to whole numbers", "They are rounded.")  # Years later.
    assert "often asks" not in session().start()
    [habit] = evlog("list", "--type", "observation", "--json").json
    evlog("pin", habit["id"])
    assert "often asks: update the changelog" in session().start()


def test_a_decision_that_was_said_again_outlasts_newer_ones(session):
    for _ in range(2):
        note(session(), CACHED)
    note(session(), *(f"Quay {chr(97 + n) * 4} gets its own gangway." for n in range(20)))
    assert CACHED in session().start()


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize(
    ("at_work", "prompt", "asked"),
    [
        (False, "I told you before, the services run on the host", True),
        (False, "Now add the refund endpoint", False),
        (True, "Use the staging database for that", True),
        (True, "continue", False),
    ],
)
def test_a_correction_or_an_interruption_asks_for_a_note(session, at_work, prompt, asked, applied):
    s = started(session)
    s.prompt("Start the services")
    s.edit("compose.yml")
    if not at_work:
        s.reply("They are up.")
    if applied:
        s.work()
    assert s.prompt(prompt) == (REQUEST_AFTER_CORRECTION if asked else "")
    assert len(REQUEST_AFTER_CORRECTION.encode()) <= 50 * 4


@pytest.mark.parametrize(("cause", "asked"), [("Request aborted", True), ("rate_limit", False)])
def test_a_stopped_turn_asks_for_a_note_only_if_the_user_stopped_it(session, cause, asked):
    s = started(session)
    s.prompt("Start the services")
    if not asked:
        s.edit("compose.yml")
    s.send("StopFailure", error=cause)
    s.work()
    assert (REQUEST_AFTER_CORRECTION in s.prompt("Use the staging database for that")) == asked


@pytest.mark.parametrize("follow_up", [False, True])
@pytest.mark.parametrize(
    ("ticket", "told"),
    [("PR #30", True), ("pr30", True), ("it", True), ("PR #43", False), ("FARE-7", False)],
)
def test_a_verdict_is_told_only_for_its_own_pull_request(session, ticket, told, follow_up):
    first = session()
    if follow_up:
        first.say("Check out https://example.com/ferry/pull/30", "It is checked out.")
    verdict = "The review bot left no actionable comments on the tariff importer, so it may merge."
    which = "" if follow_up else " in PR #30"
    first.say(f"What did the review bot say on the tariff importer{which}?", verdict)
    first.work()
    asked = f"What did the review bot say on the tariff importer in {ticket}?"
    assert ("no actionable" in session().prompt(asked)) == told


def test_the_log_holds_the_text_as_it_was_given(session, evlog):
    note(session(), CACHED)
    told = session().start()
    assert evlog("tail", "-n", 1, "--type", "context", "--json").json["body"]["text"] == told


def test_an_outdated_view_still_briefs_whatever_the_logs_size(session, evlog, home):
    load(evlog, *({"text": f"Log {n}: " + "all as usual. " * 800} for n in range(70)))
    evlog("remember", "Never deploy on Fridays", "--type", "preference")
    path = Path(view.current(home, "graph"))
    older = path.with_name(re.sub(r"-v\d+-", "-v0-", path.name))
    shutil.move(path, older)
    path.with_name("CURRENT").write_text(older.name)

    assert "Never deploy on Fridays" in session().start()
    assert view.current(home, "graph") == str(older)


def test_a_prepared_briefing_is_the_same_and_ends_with_any_change(session, evlog, home, repo):
    note(session(), CACHED)
    log, occasion = Log(home), Occasion(home, locate(str(repo)), client="claude-code")
    ready = prepared.load(log, occasion).injection.text
    assert CACHED in ready and ready == evlog("briefing").out.strip()
    assert session().start().startswith(ready) and prepared.load(log, occasion)

    evlog("forget", short_id(evlog, CACHED))

    assert CACHED not in session().start()


def test_the_whole_round_in_the_real_client(repo, evlog):
    evlog("init", "--yes")
    evlog("config", "ask_for_notes", "always")
    for text in (CACHED, UNCACHED):
        converse(repo, [Turn(f"Done.\n\nNoted (decision): {text}")], "Change the kiosk")
    old = short_id(evlog, CACHED)

    asked, _ = converse(repo, [Turn(f"Fine.\n\nNoted (over): {old}")], "ok")
    later, _ = converse(repo, [Turn("Hello.")], "Good morning")

    assert QUESTION in asked[0].text and f"[{old}] {CACHED}" in asked[0].text
    first = later[0].text
    assert (first.count("### Key Decisions"), first.count(UNCACHED)) == (1, 1)
    assert "one hour" not in first and QUESTION not in first
    assert [path.name for path in repo.iterdir()] == [".git"]


@pytest.mark.parametrize("form", ["{old} {new}", "{old} → {new}", "{old} ({new} holds now)"])
def test_an_answer_that_names_the_newer_note_too_retires_only_the_older(session, evlog, form):
    note(session(), CACHED)
    s = note(started(session), UNCACHED)
    names = form.format(old=short_id(evlog, CACHED), new=short_id(evlog, UNCACHED))
    s.say("ok", f"Noted (over): {names}")
    told = session().start()
    assert UNCACHED in told and CACHED not in told


def test_a_wish_that_the_user_and_the_agent_both_state_is_told_once_as_a_wish(session):
    wish = "Ask before adding dependencies."
    session().say("Remember, ask me before adding dependencies", f"Noted (preference): {wish}")
    told = session().start()
    assert wish in outside_the_frame(told) and "context:" not in told


def test_the_question_says_how_to_end_a_wish_that_the_agent_may_not(session, evlog):
    evlog("remember", german := "Always write commit messages in German", "--type", "preference")
    s, english = started(session), "Write commit messages in English, not German."
    s.say("Stop writing commit messages in German", f"Noted (preference): {english}")
    s.work()
    command = f"evlog supersede {short_id(evlog, german)} --by {short_id(evlog, english)}"
    assert command in s.prompt("ok")
    assert command in evlog("lint", "--json").out


def test_a_habit_is_not_told_beside_a_wish_about_the_same(session):
    for work in ("Add night fares", "Add child fares", "Add group fares"):
        (s := session()).say(work, "Added.")
        s.say("update the changelog", "Updated.")
    assert "often asks" in session().start()
    session().say("From now on, never update the changelog", "Understood.")
    assert "often asks" not in session().start()


def test_no_turn_tells_a_retired_decision_as_if_it_held(session, evlog):
    reply = "The tariff lookup goes through Redis, with the prefix `fare:`.\n\nNoted (decision): "
    session().say("Speed up the tariff lookup", reply + CACHED)
    evlog("remember", "Prices are read afresh", "--supersedes", short_id(evlog, CACHED))
    assert "reversed since" in session().prompt("Which Redis prefix does the tariff lookup use?")


def test_a_forgotten_decision_leaves_its_sessions_plan(session, evlog):
    s, plan = session(), {"plan": f"# Fares\n\n## Approach\n{CACHED}\n\n## Steps\n1. Edit fare.py"}
    s.prompt("Plan the fares")
    s.tool("ExitPlanMode", plan, plan)
    s.reply(f"Noted (decision): {CACHED}")
    evlog("forget", short_id(evlog, CACHED))
    assert "Edit fare.py" in (kept := evlog("export").out) and "one hour" not in kept


def test_recall_marks_a_plans_account_of_how_things_were(session, evlog):
    text = "# Keychain\n\n## Context\n\nKeys are only read from the environment.\n\n## Steps\n1. Go"
    s = session()
    s.prompt("Plan it")
    s.tool("ExitPlanMode", {}, {"plan": text})
    s.reply("Planned.")
    assert "(Written before the work)" in evlog("recall", "keys from the environment").out
