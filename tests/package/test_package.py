"""The package as users get it: built from a git URL, and run far from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from checkout import ROOT
from play import git, make_repo

FOLDERS = ("cli", "eventlog", "hooks", "projections")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def wheel(tmp_path):
    source = make_repo(tmp_path / "source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git(source, "add", "-A")
    git(source, "commit", "-qm", "Start")
    pip("wheel", "--no-build-isolation", "--wheel-dir", tmp_path, f"git+{source.as_uri()}")
    return next(tmp_path.glob("evlog_memory-*.whl"))


def pip(command, *arguments, python=sys.executable):
    start = [sys.executable, "-m", "pip", "--python", python, command]
    done = subprocess.run([*start, "--no-deps", "--no-index", *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="knows the POSIX layout of an environment")
def test_the_wheel_holds_every_file_and_runs_by_itself(wheel, tmp_path):
    files = (path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.is_file())
    wanted = {f"evlog/{path.relative_to(ROOT)}" for path in files if path.suffix != ".pyc"}
    assert {n for n in zipfile.ZipFile(wheel).namelist() if n.startswith("evlog/")} == wanted

    venv = tmp_path / "an environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip("install", wheel, python=venv / "bin" / "python")
    # The dependencies are borrowed from this environment. The wheel's own files come first.
    site = next(venv.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run = lambda *words: subprocess.check_output(words, text=True)  # noqa: E731

    where = run(venv / "bin" / "python", "-c", "import evlog.cli.api as a; print(a.__file__)")
    assert where.startswith(str(site))
    assert "This failed before" in run(venv / "bin" / "evlog", "demo")


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().strip().rpartition("\n")[2]
    assert "pytest" in command and f"\n{command}\n" in PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_commands_and_flags_exist(page, evlog, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert os.path.exists(page.parent / target), target
    shown = re.findall(r"`evlog ([a-z][^`]*)`", text)
    for code in re.findall(r"(?s)```sh\n(.*?)```", text):
        shown += re.findall(r"(?m)(?:^|bin/)evlog ([a-z][^#\n]*)", code)
    for line in shown:
        words = line.split()
        usage = evlog(*words[: 1 + (words[0] == "import" and line[7:8].isalpha())], "--help").out
        assert [flag for flag in re.findall(r"--[a-z-]+", line) if flag not in usage] == [], line
