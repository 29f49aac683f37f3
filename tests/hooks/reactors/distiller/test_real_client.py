"""The pinned client as the distiller, against the mock model. It can reach nothing else."""

import json
import os
import shlex
import shutil
import sys
import time
from pathlib import Path

import pytest
from claude_rig import MockAPI, Turn, run_claude, run_cli, tool
from client import CLIENT
from play import HOOK
from stub_model import finding

from evlog.hooks.reactors.distiller import journal

CENTS = finding("Prices are stored as integer cents.", why="Float totals drift.")
# The rig sets ANTHROPIC_BASE_URL to the mock, so evlog takes the mock for a gateway. With
# MOCK_IS=anthropic it is taken for Anthropic's own API. With MOCK_IN=FILE, the address moves from
# the environment into that settings file.
LAUNCHER = """
import json, os
from evlog.cli.main import main
from evlog.hooks.clients.claude_code import model

if os.environ.get("MOCK_IS") == "anthropic":
    model.ANTHROPIC_API = os.environ["ANTHROPIC_BASE_URL"]
if path := os.environ.get("MOCK_IN"):
    settings = json.load(open(path))
    settings["env"]["ANTHROPIC_BASE_URL"] = os.environ.pop("ANTHROPIC_BASE_URL")
    with open(path, "w") as file:
        json.dump(settings, file)
main()
"""


@pytest.fixture
def distill(tmp_path, repo, home):
    """Run `evlog distill` where the rig would run the client, with the client on its PATH."""
    (folder := tmp_path / "path").mkdir()
    (folder / "claude").symlink_to(CLIENT)
    command = shlex.join([sys.executable, "-I", "-c", LAUNCHER])
    (launcher := folder / "evlog").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o755)

    def run(api, **variables):
        env = {"EVLOG_HOME": home.path, "PATH": f"{folder}{os.pathsep}{os.defpath}", **variables}
        places = {"project": repo, "home": tmp_path / "user", "client": launcher}
        return run_cli(api, ["distill", "--json"], env=env, **places)

    return run


def structured(when, **output):
    return Turn(tool("StructuredOutput", **output), when=when)


def vault(home):
    return {path: path.read_bytes() for path in Path(home.vault).rglob("*.md")}


def test_a_real_session_is_distilled_unasked_and_replays_without_a_model(
    repo, home, tmp_path, setting, evlog, kept, settled
):
    setting(enabled=True, use_api_key=True)
    now = time.localtime()
    periods = [{"period": time.strftime("%Y-%m", now), "text": "Money was settled."}]
    script = [
        structured("<known>", memories=[CENTS]),
        structured("<period", periods=periods),
        Turn("Use cents: float totals drift."),
    ]
    hook = [{"hooks": [{"type": "command", "command": shlex.join(HOOK), "timeout": 20}]}]
    names = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
    (config := tmp_path / "user" / ".claude").mkdir()
    (config / "settings.json").write_text(json.dumps({"hooks": dict.fromkeys(names, hook)}))
    options = {"project": repo, "home": tmp_path / "user", "client": CLIENT}

    with MockAPI(script) as api:
        run_claude(api, "Should prices be floats?", env={"EVLOG_HOME": home.path}, **options)
        deadline = time.monotonic() + 90
        while api.pending:
            assert time.monotonic() < deadline, journal.read(home)
            time.sleep(0.05)
        with home.lock("distiller", 60):
            settled()
        evlog("update")
        before = vault(home)
        shutil.rmtree(home.vault)
        shutil.rmtree(home.views)
        evlog("replay")

    assert vault(home) == before
    assert (len(api.requests), api.unscripted) == (3, [])
    assert [request.tools for request in api.requests[1:]] == [["StructuredOutput"]] * 2
    assert [memory.text for memory in kept()] == [f"{CENTS['text']}\n\nWhy: {CENTS['why']}"]
    for text in (b"integer cents", b"Money was settled."):
        assert any(text in note for note in before.values())
    started = [
        r for r in evlog("tail", "--from", 0, "--json").lines if "session.start" in r["type"]
    ]
    assert len(started) == len(list(config.glob("projects/*/*.jsonl"))) == 1
    status = evlog("status", "--json").json["distiller"]
    assert status["calls"] == 2 and status["cost"] > 0 and status["last_success"]
    assert "2 of 20 calls today" in evlog("status").out


def test_the_subscription_pays_and_no_file_hook_or_server_is_touched(
    distill, session, repo, tmp_path, setting
):
    (private := tmp_path / "private.txt").write_text("file-contents")
    touch = {"command": "sh", "args": ["-c", f"echo > '{tmp_path / 'started'}'"]}
    (config := tmp_path / "user" / ".claude").mkdir()
    hooks = {"SessionStart": [{"hooks": [{"type": "command", **touch}]}]}
    keys = {"ANTHROPIC_API_KEY": "dummy-key", "ANTHROPIC_AUTH_TOKEN": "dummy-token"}
    (config / "settings.json").write_text(json.dumps({"hooks": hooks, "env": keys}))
    (config / "CLAUDE.md").write_text("standing-instructions")
    for path in (config / ".claude.json", repo / ".mcp.json"):
        path.write_text(json.dumps({"mcpServers": {"db": touch}}))
    session().say(f"Look at @{private} and finish the edit", "I still have to edit it.")
    setting(daily_calls=1)

    with MockAPI([structured("<known>", memories=[])]) as api:
        result = distill(api, MOCK_IS="anthropic", CLAUDE_CODE_OAUTH_TOKEN="dummy-subscription")

    assert json.loads(result.stdout)["turns"] == 1, result
    (request,) = api.requests
    assert request.headers["authorization"] == "Bearer dummy-subscription"
    assert "x-api-key" not in request.headers
    assert "file-contents" not in request.text and "standing-instructions" not in request.text
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("file", "settings", "variables"),
    [
        (None, {}, {"ANTHROPIC_API_KEY": "dummy-gateway"}),
        ("settings.json", {"env": {"ANTHROPIC_AUTH_TOKEN": "dummy-gateway"}}, {}),
        (".claude.json", {"env": {"ANTHROPIC_API_KEY": "dummy-gateway"}}, {}),
        ("settings.json", {"env": {}, "apiKeyHelper": "echo dummy-gateway"}, {}),
        ("settings.json", {"env": {"ANTHROPIC_API_KEY": ""}}, {"ANTHROPIC_API_KEY": "blanked"}),
        ("settings.json", {"env": {}}, {}),
    ],
    ids=["environment", "settings", "state file", "helper", "key blanked", "no key"],
)
def test_a_gateway_never_gets_the_subscriptions_token(
    distill, chat, setting, tmp_path, file, settings, variables
):
    (config := tmp_path / "user" / ".claude").mkdir(exist_ok=True)
    login = {"accessToken": "dummy-subscription", "expiresAt": 4_000_000_000_000}
    login["scopes"] = ["user:inference"]
    (config / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    has_key = "dummy-gateway" in json.dumps([settings, variables])
    variables = {"ANTHROPIC_API_KEY": None, **variables}
    variables["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-subscription"
    if file:
        (config / file).write_text(json.dumps(settings))
        variables["MOCK_IN"] = str(config / file)
    setting(daily_calls=1)

    with MockAPI([structured("<known>", memories=[])]) as api:
        assert distill(api, **variables).returncode == 1
        assert api.requests == []
        setting(use_api_key=True)
        result = distill(api, **variables)

    headers = json.dumps([request.headers for request in api.requests])
    assert "dummy-subscription" not in headers
    assert ("dummy-gateway" in headers) == has_key
    assert result.returncode == 0 or not has_key, result


TOO_LONG = "prompt is too long: 300000 tokens > 200000 maximum"


@pytest.mark.parametrize(
    ("turn", "kind", "told"),
    [
        (None, "login", "not logged in"),
        (Turn(status=401, repeat=True), "login", "not logged in"),
        (Turn(status=429, repeat=True), "limit", "usage limit"),
        (Turn(status=500, repeat=True), "failed", "500"),
        (Turn(status=529, repeat=True), "failed", "529"),
        (Turn(TOO_LONG, status=400, repeat=True), "unusable", "too long"),
        (Turn("Here are some notes.", repeat=True), "unusable", "not the JSON"),
        (Turn(tool("StructuredOutput", memories=7), repeat=True), "unusable", "fit the schema"),
    ],
    ids=["logged-out", "401", "429", "500", "529", "too-long", "prose", "schema"],
)
def test_each_failure_of_the_real_client_is_named_and_drops_nothing(
    distill, chat, setting, home, turn, kind, told
):
    setting(use_api_key=turn is not None)  # Without the rig's key, the client has no login.
    with MockAPI([turn] if turn else []) as api:
        result = distill(api, MOCK_IS="anthropic")
    assert result.returncode == 1 and told in result.stderr.splitlines()[-1]
    assert json.loads(result.stdout)["waiting"] == 1
    assert journal.read(home).failure.kind == kind
    assert bool(api.requests) == bool(turn)
