"""What only a file holds survives whatever evlog does to that file."""

import pytest
from play import files_holding
from vaults import plant, tree

SPAN = "<private>Door code quokka</private>"
SECRET = "ghp_" + "a1B2" * 9


def holders(desk, text=SPAN):
    assert not files_holding(desk.home.log, text.removeprefix("<private>")[:16])
    return [path for path, data in tree(desk.root).items() if text.encode() in data]


@pytest.mark.parametrize("command", ["update", "replay"])
def test_private_text_moves_with_a_note_whose_type_changes(desk, command):
    name, note = desk.remember("Sessions live in Postgres")
    desk.append(note, f"{SPAN} with {SECRET}\n")
    desk.update()
    desk.change(note, "type: decision", "type: task")
    desk.evlog(command)
    desk.evlog("done", name)
    task = desk.one("**/tasks/*.md")
    assert task.read_text().endswith(f"- [x] Sessions live in Postgres\n{SPAN} with {SECRET}\n")
    assert not note.exists() and len(holders(desk)) == 1 and desk.update() == []


@pytest.mark.parametrize("name", ["A first.md", "Z last.md", "daily/2020-01-02.md"])
def test_private_text_follows_a_rename_and_an_edit_made_elsewhere(desk, other, name):
    text = f"Call Anna {SPAN} about teh lease, with {SECRET} at hand.\nOther line.\n"
    plant(desk.root, {"Lease.md": text})
    other.take_records_of(desk)
    other.change(other.move(other.root / "Lease.md", name), "teh", "the")
    assert desk.take_records_of(other) == []
    assert desk.update() == []
    assert holders(desk) == [name]
    assert (desk.root / name).read_text() == text.replace("teh", "the")


def test_private_text_outlives_the_line_that_held_it(desk, other):
    note = plant(desk.root, {"Lease.md": f"Call {SPAN}\nUse {SECRET}\nRent\n"}) / "Lease.md"
    other.take_records_of(desk)
    plant(other.root, {"Lease.md": "Nothing of it is left\n"})
    desk.take_records_of(other)
    desk.append(note, "More\n")
    desk.update()
    assert holders(desk) == holders(desk, SECRET) == ["Lease.md"]
    assert desk.recall("left")[0].split() == ["Lease", "Nothing", "of", "it", "is", "left", "More"]


def test_private_text_goes_along_to_another_folder(desk, tmp_path):
    _, note = desk.remember("Sessions live in Postgres")
    desk.append(note, f"{SPAN}\n")
    desk.append(desk.one("daily/*.md"), f"Met Anna. {SPAN}\n")
    plant(desk.root, {"Mine.md": SPAN})
    desk.update()
    files = tree(desk.root)
    desk.evlog("config", "vault", tmp_path / "Notes")
    assert tree(desk.root) == files and len(holders(desk)) == 3


def test_private_text_in_the_trash_goes_only_with_a_purge_of_its_own_memory(desk):
    name, note = desk.remember("Sessions live in Postgres")
    unrelated, _ = desk.remember("Use dark colours")
    desk.append(note, f"{SPAN}\n")
    desk.evlog("forget", name)
    desk.evlog("purge", unrelated, "--yes")
    assert len(files_holding(desk.root / ".trash", SPAN)) == 1
    desk.evlog("purge", name, "--yes")
    assert files_holding(desk.home.path, SPAN) == []
