"""`lint` advises forgetting a note only on evidence, since forgetting reaches every branch."""

import json

import pytest
from play import git

ROUNDING = "Rounding goes to the even cent"


def commit(repo, name="", text="def split_fare(): ...\n"):
    if name:
        (repo / name).write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-q", "--allow-empty", "-m", "Work")


def kinds(evlog):
    return {finding["kind"] for finding in evlog("lint", "--json").json} - {"orphan"}


@pytest.fixture
def note(session, repo):
    """Has the agent write a file and note a lesson in one turn."""
    commit(repo, "start.py", "")

    def write(text, file="fare.py"):
        (s := session()).prompt("Look at it")
        (repo / file).write_text("def split_fare(): ...\n")
        s.edit(file)
        s.reply(f"Noted (lesson): {text}.")
        s.work()

    return write


@pytest.fixture
def is_stale(evlog, session):
    def ask():
        [hit] = evlog("recall", "rounding", "--type", "lesson", "--json").json
        told = session().prompt("Does rounding go to the even cent?")
        assert ROUNDING in told
        for text in (told, evlog("recall", "rounding", "--type", "lesson").out):
            assert ("its files are gone" in text) == hit["stale"]
        return hit["stale"]

    return ask


@pytest.mark.parametrize("older", [("-c", "release"), ("-c", "develop"), ("--detach",)])
def test_an_older_checkout_proves_nothing(note, repo, evlog, is_stale, older):
    note(ROUNDING)
    note("Call `split_fare` before the tax is added")
    commit(repo)
    git(repo, "switch", "-q", *older, "HEAD~")
    assert not kinds(evlog) and not is_stale()

    git(repo, "switch", "-q", "main")
    (repo / "fare.py").unlink()
    commit(repo)
    assert kinds(evlog) == {"gone", "deleted-files"} and is_stale()
    evlog("update")
    git(repo, "switch", "-qc", "next")
    assert "gone" in kinds(evlog)


def test_the_files_of_an_unmerged_branch_are_not_gone(note, repo, evlog, is_stale):
    git(repo, "switch", "-qc", "fares")
    note(ROUNDING)
    commit(repo)
    git(repo, "switch", "-q", "main")
    assert not kinds(evlog) and not is_stale()


def test_a_path_that_never_existed_is_not_gone(repo, evlog, is_stale):
    commit(repo)
    line = {"text": ROUNDING, "type": "lesson", "files": ["never.py"]}
    evlog("import", "jsonl", stdin=json.dumps(line))
    assert not kinds(evlog) and not is_stale()


def test_a_lesson_outlives_a_scratch_file(note, repo, evlog):
    note(ROUNDING, "scratch.py")
    (repo / "scratch.py").unlink()
    assert not kinds(evlog)


def test_show_names_gone_code_once(note, repo, evlog):
    note("Call `split_fare` before the tax is added")
    commit(repo, "fare.py", "")
    [lesson] = evlog("list", "--type", "lesson", "--json").json
    assert lesson["gone"] == ["split_fare"]
    assert evlog("show", lesson["id"]).out.partition("\n\n")[0].count("split_fare") == 1


def test_close_notes_are_unsettled_until_one_is_ruled_on(repo, evlog):
    evlog("remember", "Fares are cached for an hour in the booking service", "--type", "decision")
    evlog("remember", "Cached fares in the booking service go out of date", "--type", "lesson")
    [finding] = [each for each in evlog("lint", "--json").json if each["kind"] != "orphan"]
    assert finding["kind"] == "unsettled"
    evlog(*finding["fix"].split()[1:])
    assert not kinds(evlog)
