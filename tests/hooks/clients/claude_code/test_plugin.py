"""The MCP server and the plugin, in the real client."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest
from checkout import ROOT
from claude_rig import Turn, tool
from client import command, converse
from play import until

from evlog.eventlog.disk import Lock
from evlog.hooks.clients.claude_code import install

pytestmark = pytest.mark.usefixtures("settled")  # The real hooks detach workers.

FACT = "Refunds go through the ledger service, never straight to the bank"


@pytest.fixture
def marketplace(tmp_path):
    """The plugin's part of the repository."""
    for name in (".claude-plugin", ".plugin"):
        shutil.copytree(ROOT / name, tmp_path / "the market" / name)
    return tmp_path / "the market"


@pytest.fixture
def plugin(repo, marketplace):
    for arguments in (("marketplace", "add", marketplace), ("install", "evlog@evlog")):
        run = command(repo, "plugin", *arguments)
        assert run.returncode == 0, run.stdout + run.stderr


def remember_then_be_told(repo, name):
    script = [
        Turn(tool("ToolSearch", query=f"select:{name}")),
        Turn(tool(name, content=FACT, type="decision")),
        Turn("Noted."),
    ]
    requests, _ = converse(repo, script, "Keep that in mind")
    assert "Remembered decision" in requests[-1].new_text
    requests, _ = converse(repo, [Turn("Hello.")], "Good morning")
    assert requests[0].text.count(FACT) == 1


def test_what_claude_remembers_comes_back_unasked_through_init(repo, evlog):
    evlog("init", "--yes")
    remember_then_be_told(repo, "mcp__evlog__remember")


def test_what_claude_remembers_comes_back_through_the_plugin_and_outlives_it(repo, evlog, plugin):
    remember_then_be_told(repo, "mcp__plugin_evlog_evlog__remember")

    assert command(repo, "plugin", "uninstall", "evlog@evlog").returncode == 0
    assert evlog("list", "--type", "decision", "--json").json[0]["text"] == FACT


def test_the_plugin_beside_init_doubles_nothing(repo, evlog, plugin):
    evlog("init", "--yes")
    evlog("remember", "I like short answers", "--type", "preference")

    requests, _ = converse(repo, [Turn(tool("Bash", command="ls")), Turn("Empty.")], "List files")

    assert requests[0].text.count("I like short answers") == 1
    types = [line["type"] for line in evlog("tail", "--from", 0, "--json").lines]
    assert "tool.used" in types and len(types) == len(set(types))


def test_the_slash_commands_name_a_launcher_that_works(repo, evlog, plugin, marketplace):
    run = f'sh "{marketplace}/.plugin/run"'
    script = [Turn(tool("Bash", command=f"{run} inject - <<'E'\nVAT is $7%\nE")), Turn("Kept.")]
    prompts = ("/evlog:inject VAT is $7%", "/evlog:recall the VAT rate", "/evlog:migrate ~/notes")

    requests, _ = converse(repo, [*script, Turn("Found."), Turn("Moved.")], *prompts)

    inject, _, recall, migrate = (request.new_text.replace("//", "/") for request in requests)
    assert f"{run} inject" in inject and "the VAT rate" in recall and f"{run} migrate" in migrate
    assert [m["text"] for m in evlog("export").lines] == ["VAT is $7%"]


@pytest.mark.parametrize("manifest", ["marketplace.json", "plugin.json"])
def test_the_manifests_pass_strict_validation(repo, manifest):
    run = command(repo, "plugin", "validate", "--strict", ROOT / ".claude-plugin" / manifest)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_plugin_takes_the_same_events_as_init():
    hooks = json.loads((ROOT / ".plugin" / "hooks.json").read_text())["hooks"]
    entries = install.Entries
    assert hooks.keys() == {*entries.events, *entries.later_events, entries.guard_event}
    assert hooks[entries.guard_event][0]["matcher"] == entries.guarded_tools


@pytest.fixture
def market(tmp_path):
    """A copy of the repository, without an environment."""
    folder = tmp_path / "the market"
    for name in (".claude-plugin", ".plugin", "cli", "eventlog", "hooks", "projections"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def machine(tmp_path):
    """The variables of a machine that has Python, and no evlog, no uv and no package index."""
    (tmp_path / "python").mkdir()
    (tmp_path / "python" / "python3").symlink_to(os.path.realpath(sys.executable))
    (tmp_path / "wheels").mkdir()
    return {
        "PATH": f"{tmp_path / 'python'}{os.pathsep}{os.defpath}",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "wheels"),
    }


def lend_packages(folder):
    """Write a wheel for each required package, which only points at the test's own copy."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for line in (*project["dependencies"], "setuptools"):
        name = re.match(r"[\w.-]+", line)[0]
        found = next(iter(metadata.distributions(name=name)), None)
        if found is None:  # This Python does not need it.
            continue
        version = found.version
        stem = f"{re.sub(r'[-.]', '_', name)}-{version}"
        with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{stem}.pth", "\n".join(p for p in sys.path if p.endswith("-packages")))
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", about)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
            if name == "setuptools":  # It finds its commands by these.
                points = found.read_text("entry_points.txt")
                wheel.writestr(f"{stem}.dist-info/entry_points.txt", points)


def hook(market, machine, data, *arguments):
    """Run the plugin's script as the client does, and return its message to the user."""
    environment = os.environ | machine | {"CLAUDE_PLUGIN_DATA": str(data)}
    run = ["sh", market / ".plugin" / "run", *arguments]
    done = subprocess.run(run, input=b"{}", env=environment, capture_output=True, check=True)
    return json.loads(done.stdout or "{}").get("systemMessage", "")


def finished(data, version):
    marker = data / "venv" / "plugin.json"
    until(
        lambda: (data / "failure").exists() or (marker.exists() and version in marker.read_text()),
        400,
    )
    with Lock(str(data / "lock"), 400):
        return not (data / "failure").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the installer in /proc")
def test_the_plugin_alone_gives_memory_heals_and_upgrades(repo, market, machine):
    lend_packages(machine["PIP_FIND_LINKS"])
    for arguments in (("marketplace", "add", market), ("install", "evlog@evlog")):
        assert command(repo, "plugin", *arguments).returncode == 0
    data = Path.home() / ".claude" / "plugins" / "data" / "evlog-evlog"
    reply = Turn("Done.\n\nNoted (decision): Refunds go through the ledger, because banks lag.")

    _, first = converse(repo, [reply], "How should refunds work here?", **machine)

    assert first.stdout.count("installing itself") and '"status":"failed"' not in first.stdout
    until(lambda: list(data.glob("build-*")), 400)
    for process in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(FileNotFoundError, ProcessLookupError):  # Another test's process has ended.
            if process.read_bytes().endswith(f"{data}\0build\0".encode()):
                os.killpg(int(process.parent.name), signal.SIGKILL)
    assert not (data / "venv").exists()

    for _ in range(3):  # Sessions that start together.
        assert "installing itself" in hook(market, machine, data, "install")
    assert finished(data, '"version"'), (data / "log").read_text()
    assert (data / "log").read_text().count("Successfully installed") == 1
    assert not list(data.glob("build-*")) and not (market / "build").exists()

    requests, later = converse(repo, [Turn("Hello.")], "Good morning", **machine)
    assert requests[0].text.count("Refunds go through the ledger") == 1
    assert "installing" not in later.stdout and "mcp__plugin_evlog_evlog__recall" in later.stdout

    for name in ("pyproject.toml", ".claude-plugin/plugin.json"):
        text = (market / name).read_text()
        (market / name).write_text(re.sub(r'(?m)^(\W*version\W+)[\d.]+"', r'\g<1>9.0.0"', text))
    assert "upgrading" in hook(market, machine, data, "install")
    assert finished(data, "9.0.0")
    evlog = Path.home() / ".local" / "bin" / "evlog"
    assert subprocess.check_output([evlog, "--version"], text=True).split()[-1] == "9.0.0"


def test_an_install_that_fails_gives_its_cause_once(market, machine, tmp_path):
    data = tmp_path / "data"
    hook(market, machine, data, "install")
    assert not finished(data, '"version"')
    said = [hook(market, machine, data, "hook", "UserPromptSubmit") for _ in range(2)]
    assert "No matching distribution found for setuptools" in said[0] and not said[1]


def test_an_evlog_that_is_there_is_used(market, machine, tmp_path):
    machine["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    assert not hook(market, machine, tmp_path / "data", "install")
    assert not (tmp_path / "data").exists()
