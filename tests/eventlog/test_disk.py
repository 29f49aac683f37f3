"""Files keep their mode and owner, and a file that is in use is waited for."""

import errno
import os
import stat

import pytest

from evlog.eventlog import disk

USER = 1234
as_root = pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="needs root")


def owners(folder):
    return {(path.lstat().st_uid, path.lstat().st_gid) for path in folder.rglob("*")}


@pytest.mark.parametrize("mode", [0o664, 0o600, 0o755, 0o666])
def test_a_replaced_file_keeps_its_mode_whatever_the_umask(tmp_path, mode):
    file = tmp_path / "CLAUDE.md"
    file.touch()
    file.chmod(mode)
    mask = os.umask(0o077)
    try:
        disk.rewrite(str(file), b"one")
        disk.write(str(file), b"two")
    finally:
        os.umask(mask)
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"two", mode)


@as_root
def test_what_root_makes_belongs_to_the_owner_of_its_folder(tmp_path):
    top = tmp_path / "theirs"
    top.mkdir()
    os.chown(top, USER, USER)
    disk.write(str(top / "a/b/written"), b"")
    disk.append(str(top / "c/appended"), b"x")
    disk.touch(str(top / "d/touched"))
    disk.make_folder(str(top / "e/f"))
    with disk.Lock(str(top / "g/lock"), 0):
        pass
    (top / "by a library/inner").mkdir(parents=True)
    (outside := tmp_path / "outside").touch()
    (top / "by a library/link").symlink_to(outside)
    disk.inherit_owner(str(top / "by a library"))
    assert owners(top) == {(USER, USER)}
    assert outside.stat().st_uid == 0


@as_root
def test_a_file_that_root_replaces_keeps_its_own_owner(tmp_path):
    (file := tmp_path / "settings.json").touch()
    os.chown(file, USER, USER + 1)
    disk.rewrite(str(file), b"{}")
    assert (file.stat().st_uid, file.stat().st_gid) == (USER, USER + 1)


def test_a_file_that_is_briefly_in_use_is_replaced(tmp_path, monkeypatch):
    real_replace, refusals = os.replace, [PermissionError()] * 3

    def replace_as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        real_replace(source, target)

    monkeypatch.setattr(disk, "_IN_USE_SECONDS", 30)
    monkeypatch.setattr(os, "replace", replace_as_on_windows)
    disk.write(str(tmp_path / "note.md"), b"new")
    assert (tmp_path / "note.md").read_bytes() == b"new"


def test_a_file_that_is_a_mount_point_is_written_in_place(tmp_path, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EBUSY, "Device or resource busy")

    (folder := tmp_path / "container").mkdir()
    (folder / "state.json").write_bytes(b"a longer text")
    monkeypatch.setattr(os, "replace", refuse)
    disk.rewrite(str(folder / "state.json"), b"short")
    assert [file.read_bytes() for file in folder.iterdir()] == [b"short"]
