"""A decision that was replaced only on an unmerged branch still holds on the others."""

import pytest
from play import Session, git

SVG = "The seating chart is drawn as SVG, for screen readers."
CANVAS = "The seating chart is drawn on a canvas, because SVG lags."
WEBGL = "The seating chart is drawn with WebGL, because some halls are huge."


def commit(repo, name, text="x = 1\n"):
    (repo / f"{name}.py").write_text(text)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", f"Work on {name}")


def branch(repo, name):
    git(repo, "switch", "-qc", name)
    commit(repo, name)


@pytest.fixture
def note(session, repo, evlog):
    """Has the agent note a text, and returns its id."""
    commit(repo, "start")

    def write(text, kind="decision", replaces=""):
        label, s = f"{kind}, replaces {replaces}" if replaces else kind, session()
        s.say("Look at the chart and the commit messages", f"Noted ({label}): {text}")
        s.work()
        return next(m["id"][:8] for m in evlog("export").lines if m["text"] == text)

    return write


@pytest.mark.parametrize("surveyed", [True, False])
def test_the_older_decision_is_told_at_every_moment(note, repo, session, evlog, surveyed):
    old = note(SVG)
    branch(repo, "canvas")
    note(CANVAS, replaces=old)
    assert SVG not in session().start()
    git(repo, "switch", "-q", "main")
    if surveyed:
        evlog("update")
    assert f"where {old} still holds" in evlog("recall", "seating chart").out
    for told in (session().start(), session().prompt("Is the seating chart drawn on a canvas?")):
        assert told.count(SVG) == 1 and "on branch canvas, not merged here" in told


def test_it_holds_behind_a_chain_and_two_branches(note, repo, session, evlog):
    old = note(SVG)
    branch(repo, "canvas")
    note(WEBGL, replaces=note(CANVAS, replaces=old))
    git(repo, "switch", "-q", "main")
    branch(repo, "tables")
    note("The seating chart is a plain table, which prints well.", replaces=old)
    git(repo, "switch", "-q", "main")
    evlog("update")
    told = session().start()
    assert told.count(SVG) == 1 and CANVAS not in told


@pytest.mark.parametrize("how", ["replaced", "over"])
def test_it_is_over_once_this_branch_ends_it_too(note, repo, session, evlog, how):
    old = note(SVG)
    branch(repo, "canvas")
    note(CANVAS, replaces=old)
    git(repo, "switch", "-q", "main")
    if how == "over":
        session().say("Take the chart out", f"Noted (over): {old}")
    else:
        note(WEBGL, replaces=old)
    evlog("update")
    assert SVG not in (told := session().start()) and "still holds" not in told


@pytest.mark.parametrize("kind", ["preference", "lesson"])
def test_a_corrected_wish_or_lesson_is_corrected_everywhere(note, repo, session, evlog, kind):
    old = note("Write commit messages in German.", kind)
    branch(repo, "canvas")
    note("Write commit messages in English.", kind, replaces=old)
    git(repo, "switch", "-q", "main")
    evlog("update")
    told = session().start()
    assert "in English" in told and "in German" not in told and "still holds" not in told


def test_a_squash_that_was_changed_in_review_brings_no_old_decision_back(
    note, repo, session, evlog
):
    old = note(SVG)
    git(repo, "switch", "-qc", "canvas")
    commit(repo, "chart", "canvas = 1\nzoom = 2\nseats = 3\n")
    note(CANVAS, replaces=old)
    git(repo, "switch", "-q", "main")
    commit(repo, "chart", "canvas = 1\nzoom = 2\nseats = 4\n")
    evlog("update")
    assert SVG not in (told := session().start()) and "not merged" not in told
    git(repo, "mv", "chart.py", "seating.py")
    git(repo, "commit", "-qm", "Rename")
    evlog("update")
    assert SVG not in session().start()


def test_a_note_of_an_unmerged_branch_is_asked_about_only_there(note, repo, session, evlog):
    note(SVG)
    branch(repo, "canvas")
    note(CANVAS)
    for name in ("main", "canvas"):
        git(repo, "switch", "-q", name)
        evlog("update")
        (s := session()).start()
        assert ("You noted" in s.prompt("ok")) == (name == "canvas")


def test_a_wish_is_asked_about_on_any_branch(note, repo, session, evlog):
    note("Write commit messages in German.", "preference")
    branch(repo, "canvas")
    note("Write commit messages in English.", "preference")
    git(repo, "switch", "-q", "main")
    evlog("update")
    (s := session()).start()
    assert "in German" in s.prompt("ok")


def test_a_decision_that_still_holds_is_asked_about_and_checked(note, repo, session, evlog):
    commit(repo, "chart", "def draw_svg(): ...\n")
    old = note(text := f"{SVG} See `draw_svg`.")
    branch(repo, "canvas")
    note(CANVAS, replaces=old)
    git(repo, "switch", "-q", "main")
    commit(repo, "chart", "def draw_gl(): ...\n")
    evlog("update")
    assert f"`draw_svg` is no longer in the code: {text}" in session().start()
    (s := session()).start()
    s.say("Make it fast", f"Noted (decision): {WEBGL}")
    s.work()
    assert f"[{old}]" in s.prompt("ok")
    s.reply(f"Noted (over): {old}")
    s.work()
    assert SVG not in session().start()


def test_another_work_tree_replaces_nothing_here_before_it_commits(note, repo, session, tmp_path):
    old = note(SVG)
    git(repo, "worktree", "add", "-qb", "canvas", str(tree := tmp_path / "tree"))
    (s := Session(tree)).say("Try a canvas", f"Noted (decision, replaces {old}): {CANVAS}")
    s.work()
    assert SVG in session().start()
