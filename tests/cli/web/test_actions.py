import re
from pathlib import Path

import pytest
from machines import Machine, make_remote
from play import files_holding, git, make_repo

from evlog.cli.app import browse, projects
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import shares


def state():
    """Every memory that is shown, with all of its fields."""
    space = Workspace()
    return browse.page(space, browse.make_filter(space, everywhere=True), 0).memories


def find(name):
    return Workspace().find(name, forgotten=True)


def notes(home):
    return {path: path.read_text() for path in Path(home.vault, "projects").rglob("*.md")}


@pytest.mark.parametrize(
    ("action", "fields", "check"),
    [
        ("pin", {}, lambda memory: memory.pinned),
        ("close", {}, lambda memory: memory.status == "done"),
        ("widen", {}, lambda memory: memory.general),
        ("forget", {}, lambda memory: memory.forgotten),
        ("keep-newest", {}, lambda memory: memory.status == "superseded"),
        ("supersede", {"text": "Drop the index"}, lambda memory: memory.status == "superseded"),
        ("edit", {"text": "One\r\ntwo", "tags": "db"}, lambda memory: memory.text == "One\ntwo"),
    ],
)
def test_undo_restores_every_field_and_note(ui, session, evlog, home, action, fields, check):
    work = session()
    work.say("Why is it slow?", "No index.\nNoted (task): Add an index on the order's date.")
    work.say("And the mail?", "It blocks.\nNoted (task): Send mail from a queue.")
    work.work()
    before, files = state(), notes(home)
    tasks = [memory.id for memory in reversed(before) if memory.type == "task"]
    change = ui.do(action, id=tasks, **fields)
    assert check(find(tasks[0])) and state() != before
    ui.do("undo", change=change)
    assert state() == before and notes(home) == files
    evlog("replay")
    assert state() == before
    assert ui.post("undo", change=change).status == 400


def test_a_typed_successor_takes_over_pin_files_and_scope(ui, remember, evlog, repo):
    (repo / "cart.py").touch()
    old = remember("Totals are summed in cart.py", "lesson", "--general")
    evlog("pin", old)
    ui.do("supersede", id=old, text="The database sums them")
    new = find(find(old).superseded_by[0])
    assert (new.pinned, new.general, new.files) == (True, True, ("cart.py",))
    evlog("undo", old)
    assert find(old).status == "active"


def test_forgetting_the_middle_of_three_versions_leaves_the_last(ui, remember, evlog, session):
    first = remember("Carts live in files")
    middle = remember("Carts live in Redis", "decision", "--supersedes", first)
    ui.do("supersede", id=middle, text="Carts live in Postgres")
    ui.do("forget", id=middle)
    assert re.findall(r"Carts live in (\w+)", session().start()) == ["Postgres"]
    assert "No longer in force" in ui.get(f"/memories/{first}")


def test_keeping_the_newest_does_not_drop_a_memory_that_counts_for_more(ui, remember, session):
    users = remember("Ship on Mondays")
    session().say("When do we ship?", "Noted (decision): Releases go out whenever tests pass.")
    agents = next(memory.id for memory in state() if memory.source == "noted")
    assert "more trusted" in ui.post("keep-newest", id=[users, agents]).text
    assert find(users).status == "active"


def test_a_click_during_a_replay_is_recorded_at_once_and_can_be_undone(ui, remember, home):
    first, second = remember("Ship on Mondays"), remember("Keep carts in Postgres")
    with home.lock("view-graph", 0):
        ui.do("pin", id=first)
        ui.do("undo", change=ui.do("forget", id=second))
        ui.do("undo", change=ui.do("supersede", id=second, text="Keep carts in Redis"))
    assert find(first).pinned and find(second).shown and find(second).status == "active"


def test_an_edit_that_fails_changes_nothing_and_gives_the_text_back(ui, remember):
    name = remember("First")
    answer = ui.post("edit", id=name, text="Second thoughts", type="nonsense")
    assert answer.status == 400 and "Second thoughts" in answer.text
    assert find(name).text == "First" and "Edited" not in ui.get(f"/memories/{name}")


def test_a_forget_at_the_terminal_is_undone_from_the_history(ui, remember, evlog):
    name = remember("Keep carts in Postgres")
    for _ in range(2):
        evlog("forget", name)
        mark = re.search(r'name="mark" value="(\w+)"', ui.get(f"/memories/{name}"))[1]
        ui.do("undo", mark=mark)
        assert "Postgres" in evlog("recall", "carts").out
        assert "undone already" in ui.post("undo", mark=mark).text


def test_edits_are_undone_newest_first(ui, remember):
    name = remember("First")
    second, third = (ui.do("edit", id=name, text=text) for text in ("Second", "Third"))
    assert "edited since" in ui.post("undo", change=second).text
    for change, text in ((third, "Second"), (second, "First")):
        ui.do("undo", change=change)
        assert find(name).text == text


def test_an_edit_made_meanwhile_is_not_lost(ui, remember):
    name = remember("First")
    for text in ("From one tab", "From another"):
        ui.do("edit", id=name, text=text, seen="")
    assert "From one tab" in find(name).text and "From another" in find(name).text


def test_a_purge_erases_an_edit_that_was_undone(ui, remember, evlog, home):
    name = remember("First")
    ui.do("undo", change=ui.do("edit", id=name, text="Xylophone"))
    evlog("purge", name, "--yes")
    assert not files_holding(home.path, "Xylophone")
    assert "First" not in ui.get("/review/changes")


def test_a_change_to_several_is_made_to_all_or_none(ui, remember):
    ids = [remember("Send mail from a queue", "task"), remember("Keep carts in Postgres")]
    before = state()
    for action, fields, reason in [
        ("close", {"id": ids}, "only a task can be closed"),
        ("forget", {"id": [*ids, "ffffffff"]}, "No memory has the id"),
        ("forget", {}, "No memory is selected"),
        ("edit", {"id": ids[0], "text": " "}, "the text is empty"),
        ("supersede", {"id": ids[0]}, "write what holds now"),
        ("share", {"id": ids}, "has no team remote"),
        ("undo", {"mark": "ffffffff"}, "not in the log"),
    ]:
        answer = ui.post(action, **fields)
        assert answer.status == 400 and reason in answer.text
    assert state() == before


def test_sharing_and_withdrawing_can_be_undone(ui, remember, evlog, session, repo, tmp_path):
    git(repo, "remote", "add", "origin", "https://example.com/shop.git")
    evlog("sync", "--team", make_remote(tmp_path / "team"))
    name = remember("Keep carts in Postgres")
    session().say("Why are the carts slow to load?", "They have no index.")

    def shared():
        return [memory.id for memory in shares.given(Workspace())]

    turn = next(memory.id for memory in state() if memory.is_turn)
    assert "never shared" in ui.post("share", id=[name, turn]).text and not shared()
    ui.do("undo", change=ui.do("share", id=name))
    assert not shared()
    ui.do("share", id=name)
    change = ui.do("unshare", id=name)
    assert not shared()
    ui.do("undo", change=change)
    assert shared() == [name] and "Withdraw share" in ui.get(f"/memories/{name}")


def test_a_teammate_follows_a_share_from_the_page(ui, remember, evlog, repo, tmp_path):
    git(repo, "remote", "add", "origin", "https://example.com/shop.git")
    teammate, remote = Machine(evlog, tmp_path / "other", "other"), make_remote(tmp_path / "team")
    for run in (evlog, teammate):
        run("sync", "--team", remote)

    def teammate_has_it():
        evlog("sync")
        teammate("sync")
        return "Postgres" in teammate("list").out

    name = remember("Keep carts in Postgres")
    ui.do("share", id=name)
    assert teammate_has_it()
    change = ui.do("forget", id=name)
    assert not teammate_has_it()
    ui.do("undo", change=change)
    assert teammate_has_it()
    ui.do("edit", id=name, text="Keep carts in Redis")
    assert "the team has an earlier text" in ui.get(f"/memories/{name}")
    ui.do("unshare", id=name)
    assert not teammate_has_it()


def test_projects_are_merged_and_split_and_both_can_be_undone(ui, remember, tmp_path):
    other = str(make_repo(tmp_path / "store-front"))
    remember("Keep carts in Postgres")
    remember("Load images lazily", "decision", "--project", other)

    def sizes():
        return sorted(project.memories for project in projects.listing(Workspace()))

    ui.do("undo", change=ui.do("merge", source=other, into="shop"))
    assert sizes() == [1, 1]
    ui.do("merge", source=other, into="shop")
    assert sizes() == [2] and "Split off" in ui.get("/projects")
    change = ui.do("split", source=other)
    assert sizes() == [1, 1]
    ui.do("undo", change=change)
    assert sizes() == [2]


def test_the_merge_of_a_folder_that_is_gone_is_offered(ui, remember, evlog):
    remember("Prices are cents")
    evlog("import", "jsonl", stdin='{"text": "Ship on Mondays", "project": "/gone/shop"}')
    page = ui.get("/projects")
    assert "The folder /gone/shop is gone" in page and ">Merge them<" in page
    assert 'name="source" value="/gone/shop"><input type="hidden" name="into" value="' in page
