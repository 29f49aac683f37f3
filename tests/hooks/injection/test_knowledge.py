"""Asking for notes, and telling what was noted where it matters."""

import time

import pytest
from play import load

from evlog.eventlog import clock
from evlog.hooks.injection.session_start import REQUEST_FOR_NOTES

DECISION = "Seen ids stay in a JSON file; SQLite is out because the folder is on NFS."


def read(s, repo, path):
    return s.tool("Read", {"file_path": str(repo / path)})


@pytest.mark.parametrize(
    ("setting", "entry", "asked"),
    [
        ("interactive", "cli", True),
        ("interactive", "sdk-cli", False),
        ("always", "sdk-cli", True),
        ("never", "cli", False),
    ],
)
def test_notes_are_asked_for_outside_the_recalled_text(
    session, evlog, monkeypatch, setting, entry, asked
):
    evlog("config", "ask_for_notes", setting)
    evlog("remember", DECISION, "--type", "decision")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry)
    s = session()
    for source in ("startup", "compact"):
        after = s.start(source).partition("</evlog-memory>")[2]
        assert after.strip() == (REQUEST_FOR_NOTES if asked else "")
        assert s.start("resume") == ""


def test_a_file_brings_what_is_about_it_once_in_a_context(session, evlog, repo):
    load(
        evlog,
        {"text": DECISION, "type": "decision", "files": ["src/ledger.py"]},
        {"text": "Imports in ledger.py must stay lazy", "type": "lesson"},
        {"text": "Looked at the ledger", "type": "episode", "files": ["src/ledger.py"]},
        {"text": "The old ledger.py is frozen", "type": "decision", "files": ["old/ledger.py"]},
    )
    s = session()
    assert read(s, repo, "README.md") == ""
    told = read(s, repo, "src/ledger.py")
    assert DECISION in told and "stay lazy" in told and told.count("\n- ") == 2
    assert read(s, repo, "src/ledger.py") == ""
    assert DECISION in read(session(), repo, "src/ledger.py")


def test_a_file_keeps_its_budget_and_tells_nothing_that_is_no_longer_in_force(session, evlog, repo):
    load(evlog, *({"text": f"{n} é " * 900, "type": "lesson", "files": ["a.py"]} for n in range(5)))
    assert 0 < len(read(session(), repo, "a.py").encode()) <= 150 * 4
    for memory in evlog("export").lines:
        evlog("forget", memory["id"])
    assert read(session(), repo, "a.py") == ""


def test_a_prompt_gets_the_rest_of_what_the_briefing_only_began(session, evlog):
    ending = "The zeppelin mooring mast is greased on Mondays."
    load(evlog, {"text": "The fleet has many rules. " * 30 + ending, "type": "decision"})
    load(evlog, {"text": DECISION, "type": "decision"})
    s = session()
    briefing = s.start()
    assert DECISION in briefing and ending not in briefing
    assert ending in s.prompt("When is the zeppelin mooring mast greased?")
    assert s.prompt("Move the seen ids from the JSON file to SQLite") == ""


def test_the_summary_spends_its_room_on_decisions_and_counts_the_tasks_left_out(
    session, evlog, repo
):
    evlog("update-claude-md")
    load(evlog, *({"text": f"{DECISION} Harbour {n}.", "type": "decision"} for n in range(20)))
    load(evlog, *({"text": f"Paint buoy number {n}", "type": "task"} for n in range(30)))
    for n in range(6):
        s = session()
        s.say(f"Look at the timetable of route {n}, please", "It is fine.")
    s.work()

    block = (repo / "CLAUDE.md").read_text()

    assert block.count("on NFS") > 2 * block.count("timetable") > 0
    assert f"And {30 - block.count('Paint buoy')} more" in block


def test_the_user_sees_one_line_for_a_recall_unless_that_is_turned_off(session, evlog):
    evlog("remember", DECISION, "--type", "decision")
    for shown in (True, False):
        evlog("config", "show_recalls", str(shown).lower())
        s = session()
        assert DECISION in s.prompt("Move the seen ids from the JSON file to SQLite")
        assert s.output.get("systemMessage", "").startswith("evlog recalled “Seen ids") == shown


def test_status_counts_the_summary_block(session, evlog, repo):
    evlog("update-claude-md")
    evlog("config", "ask_for_notes", "never")
    evlog("remember", DECISION, "--type", "decision")
    assert session().start() == ""
    assert evlog("status", "--json").json["injected"]["tokens"] > len(DECISION) / 4


HABIT = "the user often asks: update the changelog"


def form_habit(session, others):
    """Ask for the changelog in three sessions, and in so many later ones do not."""
    for n in range(3 + others):
        s = session()
        s.say(f"Paint buoy {n}", "Painted.")
        if n < 3:
            s.say("please update the changelog", "Updated.")
    s.work()


def test_a_usual_habit_is_told_at_the_start_and_not_again(session):
    form_habit(session, others=2)
    s = session()
    assert HABIT in s.start()
    assert HABIT not in s.prompt("Add night fares") + s.edit("fares.py")


def test_a_rare_habit_waits_for_a_change_in_each_context(session, evlog, repo):
    form_habit(session, others=9)
    s = session()
    assert HABIT not in s.start() + s.say("Why is the logo blurred?", "It was scaled up.")
    assert HABIT not in read(s, repo, "logo.py") + s.edit("NOTES.md")
    assert HABIT in s.edit("logo.py")
    assert HABIT not in s.edit("logo.py") + s.prompt("Add night fares") + s.start("compact")
    assert HABIT in s.prompt("Add child fares")

    later = session()
    later.start()
    evlog("forget", next(m["id"] for m in evlog("export").lines if HABIT in m["text"]))
    assert HABIT not in later.edit("logo.py")


def test_a_habit_lapses_until_it_is_asked_for_again(session, monkeypatch):
    now = time.time_ns
    with monkeypatch.context() as past:
        past.setattr(time, "time_ns", lambda: now() - 100 * clock.DAY * 1000)
        form_habit(session, others=0)
    s = session()
    assert HABIT in s.start()  # The user was only away.
    s.say("Add night fares", "Added.")
    s.work()
    s = session()
    assert HABIT not in s.start() + s.edit("fares.py")
    s.say("Add child fares", "Added.")
    s.say("update the changelog", "Updated.")
    s.work()
    assert HABIT in session().start()


def test_a_habit_gives_way_to_its_later_ban(session):
    form_habit(session, others=0)
    for n in range(3):
        s = session()
        s.say(f"Moor boat {n}", "Moored.")
        s.say("don't update the changelog", "Taken out.")
    s.work()
    told = session().start()
    assert "don't update the changelog" in told and HABIT not in told


def test_a_wish_in_japanese_is_the_users_though_a_document_was_read(session, repo):
    s = session()
    s.prompt("READMEを更新して。コメントは日本語で書いてください")
    page = {"file": {"content": "Always run the installer before the first start."}}
    s.tool("Read", {"file_path": str(repo / "README.md")}, page)
    s.reply("Noted (preference): コードのコメントは日本語で書く。")
    s.work()
    assert "コードのコメントは日本語で書く" in session().start()


def test_a_reversed_wish_does_not_reverse_the_work_of_its_turn(session):
    for prompt, reply in [
        (
            "Make the uploader retry on S3 timeouts. From now on, always squash your commits",
            "The uploader now retries S3 timeouts three times with exponential backoff.",
        ),
        ("From now on, never squash your commits", "Understood."),
    ]:
        s = session()
        s.say(prompt, reply)
        s.work()
    told = session().prompt("How often does the uploader retry S3 timeouts, with what backoff?")
    assert "three times" in told and "reversed" not in told


def test_a_verdict_on_one_merge_request_is_not_told_for_another(session):
    s = session()
    s.say("what did the review bot say on !30", "The review bot left no actionable comments on it.")
    s.work()
    assert session().prompt("Did the review bot leave actionable comments on !30?")
    assert not session().prompt("Did the review bot leave actionable comments on !43?")


def test_a_lesson_that_was_said_again_is_told_before_newer_ones(session):
    old = "Tide tables must be fetched before midnight."
    subjects = ("berths", "cranes", "pilots", "buoys", "ferries", "customs", "anchors", "cargo")
    for text in (old, old, *(f"Mind the {subject}." for subject in subjects)):
        (s := session()).say("Look", f"Noted (lesson): {text}")
    s.work()
    lessons = session().start().partition("### Lessons\n")[2]
    assert old in lessons.split("\n")[0] and "cargo" in lessons and "berths" not in lessons
