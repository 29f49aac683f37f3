"""The model's command is confined, and never outlives its call."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from play import EVLOG, HOOK, until
from stub_model import answer, finding

from evlog.cli.app.workspace import Workspace
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.hooks import clients
from evlog.hooks.clients.claude_code import model as claude
from evlog.hooks.reactors import history
from evlog.hooks.reactors.distiller import journal

HANG = """
import signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if pid := os.fork():
    Path(folder, "draft").write_text(str(pid))
    Path(folder, "draft").rename(Path(folder, "grandchild"))
time.sleep(120)
"""


def is_gone(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as status:  # In a container, nobody may reap an orphan.
            return status.read().rpartition(") ")[2].startswith("Z")
    except ProcessLookupError:
        return True
    except FileNotFoundError:
        return False


def after(arguments, flag):
    return arguments[arguments.index(flag) + 1]


def test_billing_keys_are_withheld_unless_the_user_opted_in(
    stub, chat, evlog, repo, setting, monkeypatch
):
    keys = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"}
    for name in (*keys, "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, "dummy")
    (repo / ".env").write_text("ANTHROPIC_API_KEY=dummy\n")
    evlog("distill")
    call = stub.calls[0]
    assert keys.isdisjoint(call["environment"]) and "CLAUDE_CODE_OAUTH_TOKEN" in call["environment"]
    assert call["files"] == [] and not call["cwd"].startswith(str(repo))

    setting(use_api_key=True)
    chat.say("And the currency?", "Euros only.")
    evlog("distill")
    assert keys <= stub.calls[-1]["environment"].keys()


SETTINGS_FILES = [
    ".claude/settings.json",
    ".claude.json",
    ".claude/.config.json",
    ".claude/remote-settings.json",
    "managed/managed-settings.json",
    "managed/managed-settings.d/10-gateway.json",
]
GATEWAY = {"ANTHROPIC_BASE_URL": "https://gateway.invalid", "ANTHROPIC_AUTH_TOKEN": "dummy"}


@pytest.fixture
def give(monkeypatch):
    """Set variables in the environment, or in one of the client's settings files."""
    monkeypatch.setattr(claude, "MANAGED_FOLDER", str(Path.home() / "managed"))

    def give(place, variables):
        if place == "environment":
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
        else:
            (file := Path.home() / place).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps({"env": variables}), encoding="utf-8-sig")

    return give


@pytest.mark.parametrize("place", ["environment", ".claude/settings.json"])
@pytest.mark.parametrize("provider", ["BEDROCK", "MANTLE", "ANTHROPIC_AWS", "NOT_YET_INVENTED"])
def test_a_cloud_account_is_not_billed_unasked(stub, chat, evlog, give, place, provider):
    give(place, {f"CLAUDE_CODE_USE_{provider}": "1"})
    said = evlog("distill", fails=True).err
    assert provider in said and "distill.use_api_key" in said
    assert stub.calls == []


def test_a_switch_that_is_off_or_names_no_provider_stops_nothing(stub, chat, evlog, give):
    switches = {"CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}
    give("environment", switches | {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"})
    assert evlog("distill", "--json").json["turns"] == 1


@pytest.mark.parametrize("place", ["environment", *SETTINGS_FILES])
def test_a_gateway_is_used_only_with_consent_and_then_without_the_login(
    stub, chat, evlog, setting, give, place
):
    give("environment", {"CLAUDE_CODE_OAUTH_TOKEN": "dummy-subscription"})
    give(place, GATEWAY)
    assert "bill a gateway" in evlog("distill", fails=True).err
    assert stub.calls == []
    setting(use_api_key=True)
    evlog("distill")
    assert "--bare" in stub.calls[0]["arguments"]
    assert "dummy-subscription" not in json.dumps(stub.calls[0])


def test_settings_that_cannot_be_read_stop_the_call(stub, chat, evlog):
    (Path.home() / ".claude").mkdir(exist_ok=True)
    (Path.home() / ".claude/settings.json").write_text('{"env": {"ANTHROPIC_BASE_URL": ')
    assert "settings.json cannot be read" in evlog("distill", fails=True).err
    assert stub.calls == []


@pytest.mark.parametrize("names", [set(GATEWAY), {"ANTHROPIC_BASE_URL"}], ids=["key", "no key"])
def test_another_command_gets_a_gateways_address_only_with_its_key(
    stub, chat, evlog, setting, give, names
):
    give("environment", {name: GATEWAY[name] for name in names})
    setting(command=stub.command)
    evlog("distill")
    assert GATEWAY.keys() & stub.calls[0]["environment"].keys() == (
        names if len(names) == 2 else set()
    )


def test_a_client_that_cannot_distil_is_named(stub, chat, evlog, setting, monkeypatch):
    setting(client="nobody")
    assert "distill.client names no client" in evlog("distill", fails=True).err
    setting(client="claude-code")
    monkeypatch.setattr(type(clients.get()), "model", lambda self: None)
    assert "set distill.command" in evlog("distill", fails=True).err
    assert stub.calls == []


def test_the_child_gets_no_tools_no_mcp_servers_and_no_project(
    stub, session, evlog, repo, monkeypatch
):
    (repo / ".mcp.json").write_text('{"mcpServers": {"db": {"command": "db-server"}}}')
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    session().say("Fix the parser, then delete the old one", "The old one is still to be deleted.")
    evlog("distill")
    call = stub.calls[0]
    assert after(call["arguments"], "--tools") == ""
    assert {"--safe-mode", "--strict-mcp-config"} <= set(call["arguments"])
    assert "--mcp-config" not in call["arguments"]
    assert str(repo) not in json.dumps([call["cwd"], call["environment"], call["arguments"]])
    assert not os.path.exists(call["cwd"])


def test_a_child_that_runs_our_hooks_and_the_distiller_starts_nothing(stub, chat, evlog, home):
    payloads = [json.dumps(chat.payload(name)) for name in ("SessionStart", "Stop", "SessionEnd")]
    code = f"""
import subprocess
for payload in {payloads!r}:
    assert not subprocess.run({HOOK!r}, input=payload, text=True, capture_output=True).stdout
inner = subprocess.run({[*EVLOG, "distill", "--all"]!r}, text=True, capture_output=True)
assert "running already" in inner.stderr, inner
"""
    stub.will(answer() | {"code": code})
    before = [entry.record.type for entry in Workspace().log.read()]
    jobs = os.listdir(home.state("wake"))
    evlog("distill")
    added = [entry.record.type for entry in Workspace().log.read()][len(before) :]
    assert set(added) == {"turn.distilled", "period.described"}
    assert os.listdir(home.state("wake")) == jobs
    assert len(stub.prompts) == 1


def test_a_child_that_never_exits_is_killed_with_all_that_it_started(stub, chat, evlog, setting):
    setting(timeout=8)  # It must have started and forked by then.
    stub.will({"code": HANG})
    result = evlog("distill", "--json", fails=True)
    assert "no answer in 8 s" in result.err and result.json["waiting"] == 1
    with pytest.raises(ProcessLookupError):
        os.kill(stub.calls[0]["pid"], 0)
    until(lambda: is_gone(int((stub.folder / "grandchild").read_text())))


def test_an_answer_that_never_ends_is_cut_off(stub, chat, evlog):
    stub.will({"code": "while True: print('more ' * 1000)"})
    assert "did not end" in evlog("distill", fails=True).err


def test_a_killed_run_leaves_no_child_repeats_one_call_and_loses_nothing(
    stub, session, evlog, kept, home
):
    for talk in (session(), session()):
        for turn in range(5):
            talk.say(f"Explain the module number {turn}", "It parses. " * 400)
    stub.will(
        answer(finding("Parsers come first.")), {"code": HANG}, answer(finding("Then lexers."))
    )
    with subprocess.Popen([*EVLOG, "distill"], stderr=subprocess.DEVNULL) as process:
        until((stub.folder / "grandchild").exists)
        process.send_signal(signal.SIGKILL)
    until(lambda: is_gone(stub.calls[1]["pid"]))
    until(lambda: is_gone(int((stub.folder / "grandchild").read_text())))
    assert journal.read(home).today.calls == 2

    evlog("distill")
    assert len(stub.prompts) == 3 and stub.prompts[1] == stub.prompts[2]
    assert [memory.text for memory in kept()] == ["Then lexers.", "Parsers come first."]


def test_the_distillers_own_calls_never_become_sessions(stub, chat, evlog, home, kept, tmp_path):
    evlog("distill")
    assert "--no-session-persistence" in stub.calls[0]["arguments"]
    # A command of the user's own may keep a transcript all the same.
    texts = {"user": stub.calls[0]["prompt"], "assistant": json.dumps([finding("Cents. " * 90)])}
    lines = [
        {
            "type": who,
            "uuid": who,
            "sessionId": "child",
            "cwd": "/tmp",
            "message": {"content": text},
        }
        for who, text in texts.items()
    ]
    (path := tmp_path / "child.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    happenings = clients.get().history(str(path))
    Workspace().append(history.records(Log(home), Recorder(home), "claude-code", happenings))
    assert [memory.session for memory in kept("turn") + kept("session")] == [chat.id] * 2


def test_another_command_gets_the_prompt_and_no_flags(stub, chat, evlog, setting, kept):
    setting(command=[*stub.command, "--local"])
    stub.will({"out": json.dumps([finding("Prices are cents.")])})
    evlog("distill")
    assert stub.calls[0]["arguments"] == ["--local"]
    assert stub.calls[0]["environment"]["EVLOG_OFF"] == "1"
    assert "memories" in json.loads(stub.calls[0]["prompt"].splitlines()[-1])["properties"]
    assert len(kept()) == 1
