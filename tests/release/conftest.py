"""These tests use only what is public, so that they outlast any rearrangement of the code."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "release-196a4d5"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A clone of the released store's project, as the working directory. It is never fetched."""
    path = tmp_path / "shop"
    subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
    monkeypatch.chdir(path)
    subprocess.run(["git", "remote", "add", "origin", "https://example.com/acme/shop"], check=True)
    return path


@pytest.fixture
def remote(tmp_path):
    """Unpack the release's `sync` or `team` remote."""

    def unpack(name):
        path = tmp_path / f"{name}.git"
        subprocess.run(
            ["git", "clone", "-q", "--bare", FIXTURE / f"{name}.bundle", path], check=True
        )
        return path

    return unpack


@pytest.fixture
def store(shop):
    """The released log, settings and vault, in the place of this test's store."""
    return Path(shutil.copytree(FIXTURE / "store", os.environ["EVLOG_HOME"]))
