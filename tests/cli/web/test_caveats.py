"""Every page that shows a memory also shows what git says of it."""

import pytest
from play import git


def section(page, name):
    return page.partition(f'id="{name}"')[2].partition("</section>")[0]


@pytest.fixture
def work(session, repo):
    """A session that commits on a branch, and notes a decision and a task."""
    git(repo, "commit", "-q", "--allow-empty", "-m", "Start")
    git(repo, "switch", "-qc", "canvas")
    (s := session()).prompt("Draw the seating chart")
    (repo / "chart.py").write_text("def draw_seats(): ...\n")
    s.edit("chart.py")
    git(repo, "add", "-A")
    s.bash("git commit -m 'Draw on a canvas'", git(repo, "commit", "-m", "Draw on a canvas"))
    s.reply("Noted (decision): Seats are on a canvas.\nNoted (task): Make `draw_seats` zoom.")
    s.work()
    git(repo, "switch", "-q", "main")
    return s


def pages(ui, work):
    latest = section(ui.get("/"), "latest")
    turns = ui.get(f"/sessions/{work.id}").partition('id="turn-1"')[2]
    return latest, turns, ui.get("/sessions"), ui.get("/search"), ui.get("/search", q="canvas")


def test_work_of_an_unmerged_branch(ui, work, evlog):
    evlog("update")
    for page in (*pages(ui, work), section(ui.get("/"), "open")):
        assert "on branch canvas, not merged here" in page


def test_reverted_work(ui, work, evlog, repo):
    git(repo, "merge", "-q", "canvas")
    git(repo, "revert", "--no-edit", "HEAD")
    evlog("update")
    for page in pages(ui, work):
        assert "a commit of it was reverted" in page and "not merged" not in page
    assert "is no longer in the code" in section(ui.get("/"), "open")
