"""When the distiller runs, what it may spend, and what a failure leaves behind."""

import json
import re
import shutil
from pathlib import Path

import pytest
from play import git
from stub_model import answer, finding

from evlog.cli.app import configure
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.hooks.reactors.distiller import journal, run, trigger
from evlog.hooks.worker.wake import Job

CENTS = finding("Prices are stored as integer cents.")
RECORDED = {
    case["case"]: {"out": json.dumps(case["stdout"]), "status": case["exit_status"]}
    for case in map(
        json.loads, Path(__file__).with_name("client-results.jsonl").read_text().splitlines()
    )
}
LOGIN = "Not logged in · Please run /login"
LIMIT = "You've hit your limit · resets 3pm"


def history(count, reply="Because of the cache."):
    """Append sessions as an import does: no hook has seen them."""
    space, start = Workspace(), clock.now() - 2 * clock.DAY
    space.append(
        space.recorder.record(
            event, project=space.project, session=f"old-{n}", time=start + n * 2 + i
        )
        for n in range(count)
        for i, event in enumerate(
            [events.PromptSubmitted(text=f"Why is page {n} slow?"), events.ReplyGiven(text=reply)]
        )
    )


def warning(session):
    talk = session()
    talk.start()
    return talk.output.get("systemMessage", "")


def test_a_fresh_install_calls_no_model(stub, chat, work, home, kept):
    Path(home.config).unlink()
    chat.send("PreCompact", trigger="auto")
    chat.end()
    assert not work()
    assert stub.calls == []
    assert len(kept("turn")) == 1


def test_by_hand_it_runs_while_off_and_says_what_that_costs(stub, chat, evlog, setting, home):
    setting(enabled=False)
    said = evlog("distill").err
    assert (
        "is off" in said
        and "Claude Code, on your quota" in said
        and "at most 20 more calls" in said
    )
    assert len(stub.prompts) == 1
    assert not home.settings.distill.enabled
    assert "Nothing is waiting" in evlog("distill").err


@pytest.mark.parametrize("event", ["PreCompact", "SessionEnd"])
def test_compaction_and_the_end_of_a_session_start_a_run(stub, chat, work, kept, home, event):
    stub.will(answer(CENTS))
    assert not work()
    chat.send(event)
    assert work()
    assert len(kept()) == 1
    assert journal.read(home).due == {}
    assert not work()


def test_stop_starts_a_run_only_past_the_threshold(stub, session, work, setting):
    setting(turns=3)
    talk, started = session(), []
    for turn in range(6):
        talk.say(f"Explain the module number {turn}", "It parses.")
        started.append(work())
    assert started == [False, False, True, False, False, True]


def test_a_session_that_was_killed_is_taken_up_at_a_later_start(stub, chat, session, work, later):
    work()
    later(4)
    session().start()
    assert work()
    assert len(stub.prompts) == 1


def test_the_turn_that_compaction_cut_is_distilled_once_it_has_ended(stub, chat, work):
    chat.prompt("Now migrate the orders table")
    chat.send("PreCompact", trigger="auto")
    work()
    chat.reply("Migrated.")
    chat.end()
    work()
    assert [("cents" in p, "migrate" in p) for p in stub.prompts] == [(True, False), (False, True)]


def test_imported_history_waits_to_be_asked_for(stub, chat, work, evlog):
    history(3)
    chat.end()
    work()
    assert "slow" not in stub.prompts[0]
    assert evlog("distill", "--json").json["turns"] == 3


def pages(prompt):
    return [int(number) for number in re.findall(r"Why is page (\d+) slow", prompt)]


def test_the_newest_sessions_go_first_and_each_call_reads_forwards(stub, repo, evlog):
    history(50)
    evlog("distill")
    assert list(map(pages, stub.prompts)) == [list(range(10, 50)), list(range(10))]


def test_a_session_is_not_split_between_calls(stub, session, evlog):
    for name, turns in (("alpha", 3), ("beta", 24), ("gamma", 5), ("delta", 4)):
        talk = session()
        for turn in range(turns):
            talk.say(f"Explain {name} number {turn}", "It parses. " * 400)
    evlog("distill")
    names = [re.findall(r"Explain (\w+) number", prompt) for prompt in stub.prompts]
    assert names == [["delta"] * 4, ["gamma"] * 5, ["beta"] * 24, ["alpha"] * 3]


def test_since_and_session_choose_what_is_read(stub, chat, evlog):
    history(12)
    assert evlog("distill", "--since", "yesterday", "--json").json["turns"] == 1
    assert evlog("distill", "--session", "old-1", "--json").json["turns"] == 1
    assert list(map(pages, stub.prompts)) == [[], [1]] and len(stub.calls) == 2
    assert evlog("distill", "--session", chat.id[:8], "--json").json["calls"] == 0
    assert "several sessions" in evlog("distill", "--session", "old", fails=True).err
    assert "no session" in evlog("distill", "--session", "new", fails=True).err
    assert "not a time" in evlog("distill", "--since", "soon", fails=True).err


def test_after_sync_nothing_is_distilled_twice(
    stub, chat, work, evlog, home, tmp_path, monkeypatch, kept
):
    stub.will(answer(CENTS))
    evlog("distill")
    chat.say("And the currency?", "Euros only.")
    other = Home(str(tmp_path / "laptop"))
    Log(other).append(entry.record for entry in Log(home).read())
    shutil.copy(home.config, other.config)
    monkeypatch.setenv("EVLOG_HOME", other.path)

    trigger.follow(other, [Job("end", chat.id)])
    run.automatic(other)
    assert len(stub.prompts) == 1  # The turn that is left belongs to the first machine.
    evlog("distill")
    assert "Euros" in stub.prompts[1] and "floats" not in stub.prompts[1]
    assert len(kept()) == 1


def test_two_machines_that_distil_one_turn_give_it_the_same_ids(
    stub, chat, evlog, home, tmp_path, monkeypatch
):
    stub.will(answer(CENTS))
    shutil.copytree(home.path, tmp_path / "laptop")
    here = evlog("distill", "--json").json["memories"]
    monkeypatch.setenv("EVLOG_HOME", str(tmp_path / "laptop"))
    assert evlog("distill", "--json").json["memories"] == here != []


def test_five_hundred_waiting_sessions_stop_at_the_daily_cap(
    stub, repo, evlog, setting, home, later
):
    history(500)
    setting(daily_calls=3)
    first = evlog("distill", "--json")
    assert "raise distill.daily_calls" in first.err
    assert first.json["turns"] + first.json["waiting"] == 500
    shutil.rmtree(home.views)
    evlog("distill")
    assert len(stub.calls) == 3
    spend = journal.to_json(home)
    assert (spend["calls_today"], spend["cost_today"]) == (3, 0.03)
    later(24)
    evlog("distill")
    assert len(set(stub.prompts)) == len(stub.calls) == journal.to_json(home)["calls"] == 6


def test_the_days_input_is_capped_too(stub, repo, evlog, setting):
    history(40, "A long explanation. " * 200)
    setting(daily_kilobytes=80)
    assert "raise distill.daily_kilobytes" in evlog("distill").err
    assert 40_000 < sum(len(call["prompt"].encode()) for call in stub.calls) <= 80_000


def test_switching_it_off_stops_a_run_under_way(stub, session, work, evlog, home, setting):
    talk = session()
    setting(command=stub.command)  # Its calls are small, so this session takes several.
    for turn in range(45):
        talk.say(f"Explain the module number {turn}", "It parses. " * 400)
    stub.will(answer() | {"code": f"open({home.config!r}, 'w').close()"})
    assert work()
    assert len(stub.calls) == 1
    setting(enabled=True, command=stub.command)
    assert evlog("distill", "--json").json["waiting"] > 0
    assert len(stub.calls) == 2


@pytest.mark.parametrize("out", ["", "[]", "{}", '```json\n{"memories": []}\n```'])
def test_nothing_to_record_is_a_success(stub, chat, work, setting, evlog, home, out):
    setting(command=stub.command)
    stub.will({"out": out})
    chat.end()
    work()
    evlog("distill")
    assert len(stub.prompts) == 1
    assert journal.read(home).last_failure is None


def test_bad_answers_are_tried_again_after_a_pause_and_then_parked(
    stub, chat, session, work, later, evlog, kept, home
):
    stub.will({"out": "Here are some thoughts."})
    chat.end()
    tries = []
    for minutes in (0, 4, 2, 9, 2, 600, 600):
        later(minutes / 60)
        warned = warning(session)
        work()
        tries.append(len(stub.calls))
    assert tries == [1, 1, 2, 2, 3, 3, 3]
    assert "evlog distill --retry" in warned
    assert len(journal.read(home).parked) == 1

    stub.will(answer(CENTS))
    assert "--retry" in evlog("distill").err
    assert kept() == []
    evlog("distill", "--retry")
    assert len(kept()) == 1
    assert (journal.read(home).parked, warning(session)) == (set(), "")


def test_a_batch_that_is_too_long_is_halved(stub, repo, evlog):
    history(8, "A long explanation. " * 150)
    stub.will(RECORDED["prompt_too_long"], answer())
    assert "too long" in evlog("distill", fails=True).err
    assert evlog("distill", "--json").json["turns"] == 8
    assert [prompt.count("<turn ") for prompt in stub.prompts] == [8, 4, 4]


@pytest.mark.parametrize(
    ("step", "told"),
    [
        ({"out": LOGIN}, "/login"),
        ({"out": LOGIN, "status": 1}, "/login"),
        ({"err": LOGIN}, "/login"),
        ({"out": LIMIT}, "limit"),
        ({"out": LIMIT, "status": 1}, "limit"),
        ({"err": "error: unknown option '--safe-mode'", "status": 1}, "claude update"),
        ({"status": 139}, "139"),
        (RECORDED["not_logged_in"], "/login"),
        (RECORDED["http_401"], "/login"),
        (RECORDED["http_429"], "limit"),
        (RECORDED["http_500"], "500"),
        (RECORDED["http_529"], "529"),
    ],
)
def test_a_logged_out_or_limited_client_drops_no_work_and_the_user_is_told(
    stub, chat, session, work, later, kept, home, step, told
):
    stub.will(step)
    chat.end()
    for _ in range(journal.ATTEMPTS):
        assert work()
        later(30 * 24)
        line = warning(session)
        assert told in line and "\n" not in line
    assert journal.read(home).last_success == 0

    stub.will(answer(CENTS))
    work()
    assert len(kept()) == 1
    assert warning(session) == ""
    assert journal.to_json(home)["last_success"]


@pytest.mark.parametrize(
    ("case", "told", "cost"),
    [
        ("prose_instead_of_schema", "not the JSON", 0.00025),
        ("schema_violations", "did not fit the schema", 0.000625),
        ("over_budget", "budget", 0.010025),
        ("success", "not the JSON", 0.000125),  # These two answer to another schema.
        ("max_turns_1", "not the JSON", 0.000125),
    ],
)
def test_an_unusable_result_is_paid_for_and_moves_no_progress(
    stub, chat, evlog, home, case, told, cost
):
    stub.will(RECORDED[case])
    result = evlog("distill", "--json", fails=True)
    assert told in result.err.splitlines()[-1]
    assert (result.json["waiting"], result.json["cost"]) == (1, cost)
    assert list(journal.read(home).attempts.values()) == [1]


def test_a_missing_client_costs_no_call(chat, evlog, home):
    assert "`claude` was not found" in evlog("distill", fails=True).err
    assert journal.read(home).total.calls == 0


def test_a_damaged_journal_loses_no_progress(stub, chat, evlog, home):
    evlog("distill")
    Path(home.state("distiller.json")).write_bytes(b'{"day": \xff')
    assert evlog("distill", "--json").json["calls"] == 0


def test_rollups_get_prose_once_for_each_content(stub, chat, evlog, home, state):
    def week():
        return next(Path(home.vault, "weekly").iterdir()).read_text()

    assert evlog("distill", "--json").json["periods"] == 2
    assert "The story of" in week()
    assert "Should prices be floats" in stub.calls[-1]["prompt"]
    evlog("replay")
    assert evlog("distill", "--json").json["calls"] == 0

    decision = state("Receipts are sent by post")
    evlog("update")
    assert "The story of" not in week()
    assert evlog("distill", "--json").json["calls"] == 1
    space = Workspace()
    space.append([space.recorder.record(events.MemoryForgotten(target=decision))])
    evlog("distill")
    assert "The story of" in week()
    assert evlog("distill", "--json").json["calls"] == 0


def test_a_period_that_the_model_leaves_out_is_not_asked_for_again(stub, chat, evlog):
    (stub.folder / "fail-periods").touch()
    stub.will({"out": "[]"})
    assert [evlog("distill", "--json").json["calls"] for _ in range(2)] == [2, 0]


def test_automatic_prose_leaves_half_of_the_calls_for_sessions(stub, session, work, setting):
    setting(daily_calls=6)
    for number in range(3):
        talk = session()
        talk.say(f"Explain the module number {number}", "It parses.")
        talk.end()
        work()
    assert ["<period" in call["prompt"] for call in stub.calls] == [False, True, False, False]


def test_a_project_that_was_excluded_is_not_sent(stub, chat, evlog, home):
    configure.change(home, ("exclude",), ["shop"])
    evlog("distill", "--all")
    assert stub.calls == []


def test_a_folder_that_was_excluded_is_not_sent_in_a_rollup(stub, repo, session, evlog, home):
    git(repo, "remote", "add", "origin", "git@example.com:acme/storefront.git")
    session().say("Should prices be floats?", "No.\n\nDecision: Prices are integer cents.")
    evlog("remember", "Receipts are sent by post", "--type", "decision")
    assert "<period" in evlog("distill", "--all", "--dry-run").out
    configure.change(home, ("exclude",), [str(repo)])
    assert evlog("distill", "--all", "--dry-run", "--json").json == []


def test_an_imported_memory_is_excluded_by_its_projects_folder(stub, repo, state, evlog, home):
    git(repo, "remote", "add", "origin", "git@example.com:acme/storefront.git")
    state("Receipts are sent by post")
    assert "by post" in evlog("distill", "--all", "--dry-run").out
    configure.change(home, ("exclude",), [str(repo)])
    assert evlog("distill", "--all", "--dry-run", "--json").json == []


def test_what_is_excluded_crowds_nothing_out_of_a_rollup(stub, repo, state, evlog, home):
    for number in range(45):
        state(f"Pay grade {number} is frozen", cwd=str(repo / "hr"))
    kept = ["Receipts are sent by post", "Prices are integer cents"]
    for text in kept:
        state(text)
    configure.change(home, ("exclude",), ["hr"])
    sent = evlog("distill", "--all", "--dry-run").out
    assert all(text in sent for text in kept) and "Pay grade" not in sent


def test_a_memory_from_an_excluded_folder_is_not_sent_as_related(stub, chat, state, evlog, home):
    state("Ana's bonus is paid in cents", "preference", cwd="/srv/hr", general=True)
    assert "Ana's bonus" in evlog("distill", "--dry-run").out
    configure.change(home, ("exclude",), ["hr"])
    sent = evlog("distill", "--dry-run").out
    assert "floats or cents" in sent and "Ana's bonus" not in sent
