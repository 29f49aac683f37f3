"""A backup is the log at one cursor, and a restore takes nothing away."""

import shutil
import sys
import threading
from pathlib import Path

import pytest
from harm import fill, flip, spoil
from play import files_holding

from evlog.cli.upkeep import backup
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log


def test_a_lost_home_comes_back_cursor_for_cursor(repo, evlog, home, tmp_path):
    evlog("purge", fill(home, 12)[3].record.id, "--yes")
    evlog("config", "author", "Zoë")
    before = list(Log(home).read()), evlog("export", "--all").out, Log(home).head()
    file = Path(evlog("backup", f"{tmp_path}/my bäckups/").out.strip())
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
    shutil.rmtree(home.path)
    assert evlog("restore", file, "--dry-run", "--json").json["added"] == 12
    assert Log(home).head() == 0
    evlog("restore", file)
    assert (list(Log(home).read()), evlog("export", "--all").out, Log(home).head()) == before
    assert Home().settings.author == "Zoë"
    assert files_holding(home.vault, "number 11")


def test_a_backup_taken_beside_a_writer_is_a_prefix_of_the_log(home, tmp_path):
    fill(home, 50)
    writer = threading.Thread(target=fill, args=(home, 600))
    writer.start()
    files = [backup.write(Log(home), str(tmp_path / f"{n}.zip"))[0] for n in range(5)]
    writer.join()
    entries = list(Log(home).read())
    for file in files:
        copy = Log(Home(file + ".home"))
        with backup.opened(file) as saved:
            saved.restore(copy)
        assert list(copy.read()) == [entry for entry in entries if entry.cursor < copy.head()]
        assert copy.head() > entries[49].cursor


def test_a_restore_asks_and_keeps_newer_records_purges_and_settings(repo, evlog, home, tmp_path):
    entries = fill(home, 4)
    evlog("config", "author", "old")
    evlog("backup", tmp_path / "b.zip")
    evlog("config", "author", "new")
    evlog("purge", entries[0].record.id, "--yes")
    evlog("remember", "Newer")
    spoil(home, "number 2")
    evlog("verify", "--repair")
    assert "--yes" in evlog("restore", tmp_path / "b.zip", fails=True).err
    result = evlog("restore", tmp_path / "b.zip", "--yes", "--json")
    assert result.json["added"] == 1
    assert "config.toml was kept" in result.err
    assert Home().settings.author == "new"
    texts = sorted(memory["text"] for memory in evlog("export", "--all").lines)
    assert texts == [*(f"Fact number {n} is settled" for n in (1, 2, 3)), "Newer"]


def test_a_backup_overwrites_nothing_and_is_never_of_a_damaged_log(repo, evlog, home, tmp_path):
    fill(home, 4)
    (tmp_path / "mine.zip").write_text("mine")
    assert "exists already" in evlog("backup", tmp_path / "mine.zip", fails=True).err
    assert "inside the store" in evlog("backup", home.path, fails=True).err
    spoil(home, "number 2")
    assert "verify --repair" in evlog("backup", f"{tmp_path}/new/", fails=True).err
    assert list((tmp_path / "new").iterdir()) == []


@pytest.mark.parametrize("harm", ["flip", "cut", "empty", "text"])
def test_a_damaged_backup_restores_nothing(repo, evlog, home, tmp_path, harm):
    fill(home, 20)
    file = Path(evlog("backup", tmp_path).out.strip())
    shutil.rmtree(home.path)
    if harm == "flip":
        flip(file, 300)
    else:
        file.write_bytes({"cut": file.read_bytes()[:400], "empty": b"", "text": b"{}\n"}[harm])
    assert "not a whole evlog backup" in evlog("restore", file, fails=True).err
    assert Log(home).head() == 0
