"""A decision still holds where what ended it is not merged, or is reverted."""

import time
from pathlib import Path

import pytest
from machines import KEY, Machine, make_remote, objects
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


@pytest.fixture(params=["replaced", "over"])
def end(request, session, repo):
    """Has the agent end a note in a turn that commits."""

    def write(old):
        (s := session()).prompt("Try something else")
        s.edit("other.py")
        commit(repo, "other")
        s.report_commit("Work on other")
        replacement = f"Noted (decision, replaces {old}): Halls are listed as text."
        s.reply(f"Noted (over): {old}" if request.param == "over" else replacement)
        s.work()

    return write


@pytest.fixture
def told(session, repo):
    """Says which moments tell the older decision."""
    return lambda: [
        SVG in text
        for text in (
            session().start(),
            session().send("SubagentStart", agent_id="a"),
            session().tool("Read", {"file_path": str(repo / "chart.py")}),
            session().prompt("Why is the seating chart drawn as SVG for screen readers?"),
        )
    ]


def summary_line(home):
    [file] = Path(home.path, "summaries").rglob("CLAUDE.md")
    return next((line for line in file.read_text().split("\n") if SVG in line), "")


def test_an_ending_reaches_every_road_with_its_branch(note, end, told, repo, evlog, home, tmp_path):
    git(repo, "remote", "add", "origin", "git@example.invalid:acme/shop.git")
    commit(repo, "chart")
    old = note(f"{SVG} See chart.py.")
    evlog("sync", "--team", team := make_remote(tmp_path / "team.git"))
    evlog("share", old)

    def is_shared():
        evlog("sync")
        return SVG.encode() in objects(team, "HEAD")

    branch(repo, "canvas")
    end(old)
    assert not any(told()) and is_shared()
    assert "ended only on branch canvas" in summary_line(home)
    git(repo, "switch", "-q", "main")
    assert all(told())
    evlog("update")
    assert all(told()) and is_shared() and summary_line(home)
    git(repo, "merge", "-q", "canvas")
    assert not any(told())
    evlog("update")
    assert not (any(told()) or is_shared() or summary_line(home))
    assert evlog("verify").code == 0


def test_sharing_the_replacement_withdraws_the_older_share(note, repo, evlog, tmp_path):
    git(repo, "remote", "add", "origin", "git@example.invalid:acme/shop.git")
    evlog("sync", "--team", team := make_remote(tmp_path / "team.git"))
    evlog("share", old := note(SVG))
    branch(repo, "canvas")
    evlog("share", note(CANVAS, replaces=old))
    assert CANVAS.encode() in (shared := objects(team, "HEAD")) and SVG.encode() not in shared


@pytest.mark.parametrize("main", ["refs/heads/main", "refs/remotes/origin/main"])
def test_a_merge_is_seen_by_a_user_who_seldom_checks_out_main(note, end, repo, evlog, home, main):
    old = note(SVG)
    branch(repo, "canvas")
    end(old)
    for way in (["-c", "stacked"], ["main"], ["-c", "beside"]):
        git(repo, "switch", "-q", *way)
        evlog("update")
        assert summary_line(home)
    git(repo, "update-ref", main, "canvas")
    git(repo, "switch", "-qc", "next", main)
    evlog("update")
    assert not summary_line(home)


def test_a_revert_brings_the_older_decision_back(note, end, told, repo, evlog, home, session):
    commit(repo, "chart")
    end(note(f"{SVG} See chart.py."))
    for is_reverted in (True, False):
        git(repo, "revert", "--no-edit", "HEAD")
        evlog("update")
        assert told() == [is_reverted] * 4
        for text in (summary_line(home), session().start()):
            assert ("holds again" in text) == is_reverted


def test_retiring_a_replacement_brings_nothing_back(note, session, evlog):
    new = note(CANVAS, replaces=note(SVG))
    session().say("Take the chart out", f"Noted (over): {new}")
    evlog("update")
    assert "seating chart is drawn" not in session().start()


def test_it_is_over_once_this_branch_replaces_its_replacement(note, repo, session, evlog):
    old = note(SVG)
    branch(repo, "canvas")
    new = note(CANVAS, replaces=old)
    git(repo, "switch", "-q", "main")
    note(WEBGL, replaces=new)
    assert SVG not in session().start()


@pytest.mark.parametrize("first", ["over", "replaced", "same", "command"])
@pytest.mark.parametrize("second", ["over", "replaced", "same"])
def test_one_undo_brings_back_a_note_that_was_ended_twice(note, session, evlog, first, second):
    old, other = note(SVG), note("Halls are listed as text.")
    lines = {
        "over": f"Noted (over): {old}",
        "replaced": f"Noted (decision, replaces {old}): {CANVAS}",
        "same": f"Noted (same): {other} {old}",
    }
    evlog("pin", other)  # So that it is the one that stays.
    for way in (first, second):
        if way == "command":
            evlog("supersede", old, "--by", other)
        else:
            session().say(f"Look at {other} again", lines[way])
    assert evlog("show", old, "--json").json["status"] == "superseded"
    evlog("undo", old)
    assert evlog("show", old, "--json").json["status"] == "active"


def test_one_undo_overrules_a_line_and_a_rule(note, session, evlog):
    old = note("Use Postgres for the order reports.")
    note("Use MongoDB for the order reports.")
    assert evlog("show", old, "--json").json["status"] == "superseded"
    session().say("Tidy up", f"Noted (over): {old}")
    evlog("undo", old)
    assert evlog("show", old, "--json").json["status"] == "active"


@pytest.mark.parametrize("line", ["(over): {}", "(decision, replaces {}): Halls are listed."])
@pytest.mark.parametrize("goes_back", [False, True])
def test_a_note_belongs_to_the_branch_that_its_turn_made(
    note, repo, session, evlog, line, goes_back
):
    old = note(SVG)
    (s := session()).prompt("Try something else, on a branch")
    branch(repo, "canvas")
    if goes_back:
        s.report_commit("Work on canvas")
        git(repo, "switch", "-q", "main")
    s.reply(f"Noted {line.format(old)}")
    git(repo, "switch", "-q", "main")
    evlog("update")
    assert f"ended only on branch canvas: {SVG}" in session().start()


@pytest.mark.parametrize("how", ["squash", "rebase"])
def test_a_reverted_merge_brings_it_back_under_other_hashes(note, end, told, repo, evlog, how):
    commit(repo, "chart")
    old = note(f"{SVG} See chart.py.")
    branch(repo, "canvas")
    end(old)
    git(repo, "switch", "-q", "main")
    commit(repo, "meanwhile")
    if how == "squash":
        git(repo, "merge", "--squash", "canvas")
        git(repo, "commit", "-qm", "Draw on a canvas (#3)")
    else:
        git(repo, "rebase", "main", "canvas")
        git(repo, "switch", "-q", "main")
        git(repo, "merge", "--no-ff", "--no-edit", "canvas")
    git(repo, "branch", "-D", "canvas")
    for is_reverted in (False, True, False):
        evlog("update")
        assert told() == [is_reverted] * 4
        git(repo, "revert", "--no-edit", "-m1", "HEAD")


@pytest.mark.parametrize("has_remote", [False, True])
def test_the_main_branch_may_have_any_name(note, end, told, repo, evlog, home, has_remote):
    git(repo, "branch", "-m", "production")
    if has_remote:
        git(repo, "branch", "dev")
        git(repo, "update-ref", default := "refs/remotes/origin/production", "HEAD")
        git(repo, "symbolic-ref", "refs/remotes/origin/HEAD", default)
    branch(repo, "chart")
    old = note(f"{SVG} See chart.py.")
    git(repo, "switch", "-q", "production")
    git(repo, "merge", "chart")
    end(old)
    assert not summary_line(home)
    git(repo, "branch", "behind")
    commit(repo, "more")
    git(repo, "switch", "-q", "behind")
    evlog("update")
    assert not any(told())
    git(repo, "switch", "-q", "production")
    git(repo, "revert", "--no-edit", "HEAD^")
    evlog("update")
    assert "holds again" in summary_line(home)


def test_a_machine_that_lacks_the_branch_believes_the_one_that_has_it(
    note, end, repo, evlog, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("EVLOG_SYNC_KEY", KEY)
    git(repo, "remote", "add", "origin", origin := "git@example.invalid:acme/shop.git")
    old = note(SVG)
    git(tmp_path, "clone", "-q", repo, clone := tmp_path / "desk" / "shop")
    git(clone, "remote", "set-url", "origin", origin)
    branch(repo, "canvas")
    end(old)
    evlog("sync", "--remote", remote := make_remote(tmp_path / "own.git"), "--yes")
    monkeypatch.chdir(clone)
    (desk := Machine(evlog, tmp_path / "store2"))("sync", "--remote", remote, "--yes")
    desk("update")
    with desk.active():
        assert summary_line(desk.home) and SVG in Session(clone).start()
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2099-01-01T00:00:00")
    branch(clone, "beside")
    desk("update")
    assert summary_line(desk.home)
    git(clone, "switch", "-q", "main")
    commit(clone, "squash")  # This may be the branch's work.
    desk("update")
    assert not summary_line(desk.home)


def test_a_branch_that_goes_on_takes_no_ending_from_one_stacked_on_it(note, end, told, repo, evlog):
    commit(repo, "chart")
    old = note(f"{SVG} See chart.py.")
    branch(repo, "canvas")
    end(old)
    time.sleep(1)  # Git's times are whole seconds.
    branch(repo, "stacked")
    git(repo, "switch", "-q", "canvas")
    commit(repo, "fix")
    evlog("update")
    git(repo, "switch", "-q", "stacked")
    assert not any(told())
    evlog("update")
    assert not any(told())
    git(repo, "switch", "-q", "main")
    assert all(told())


def test_a_detached_head_is_no_branch(note, repo, session, home):
    old = note(SVG)
    git(repo, "switch", "-q", "--detach")
    (s := session()).prompt("Take the chart out")
    commit(repo, "out")
    s.bash("git commit -m Out", f"[detached HEAD {git(repo, 'rev-parse', 'HEAD')[:7]}] Out")
    s.reply(f"Noted (over): {old}")
    s.work()
    assert not summary_line(home)


def test_it_outlives_an_abandoned_branch(note, end, told, repo, evlog, home):
    commit(repo, "chart")
    old = note(f"{SVG} See chart.py.")
    branch(repo, "canvas")
    end(old)
    git(repo, "switch", "-q", "main")
    git(repo, "branch", "-D", "canvas")
    assert all(told())
    evlog("update")
    git(repo, "reflog", "expire", "--expire-unreachable=now", "--all")
    git(repo, "gc", "-q", "--prune=now")
    for name in ("later", "last"):
        commit(repo, name)
        evlog("update")
        assert all(told()) and summary_line(home)
    commit(repo, "unsurveyed")
    assert all(told())
