"""A vault on a drive that comes and goes."""

import shutil

import pytest
from vaults import run_read_only, tree


@pytest.mark.parametrize("vault", ["usb/vault", "usb"])
def test_nothing_is_written_to_a_bare_mount_point_and_the_drive_catches_up(desk, tmp_path, vault):
    (drive := tmp_path / "usb").mkdir()
    desk.evlog("config", "vault", tmp_path / vault)
    task, todo = desk.remember("Rotate the certificate", "task")
    gone, note = desk.remember("Use the zebra font")
    drive.rename(away := tmp_path / "away")
    drive.mkdir()

    desk.evlog("done", task)
    desk.evlog("forget", gone)
    desk.evlog("remember", "Use dark colours")
    assert "mount its drive" in desk.evlog("replay").err
    assert list(drive.iterdir()) == []

    drive.rmdir()
    away.rename(drive)
    assert desk.update() == []
    assert "- [x]" in todo.read_text() and not note.exists() and desk.one("**/use-dark*.md")


def test_a_vault_that_was_deleted_comes_back_in_the_same_place_or_when_asked(desk, tmp_path):
    root = tmp_path / "Documents" / "Notes"
    desk.evlog("config", "vault", root)
    desk.remember("Use dark colours")
    files = tree(root)
    shutil.rmtree(root)
    desk.update()
    assert tree(root) == files
    shutil.rmtree(root.parent)
    assert f"evlog config vault {root}" in desk.evlog("update").err and not root.parent.exists()
    desk.evlog("config", "vault", root)
    assert tree(root) == files


@pytest.mark.parametrize("part", ["", "decisions"])
def test_what_cannot_be_written_is_reported_and_written_later(desk, part):
    name, note = desk.remember("Use the zebra font")
    run_read_only(desk.root / part, "forget", name)
    assert "cannot be written" in run_read_only(desk.root / part, "update").err
    assert note.exists() and bool(list(desk.root.glob("daily/*"))) == (not part)
    assert "cannot be written" not in desk.evlog("update").err
    assert not any(b"zebra" in data for data in tree(desk.root).values())
