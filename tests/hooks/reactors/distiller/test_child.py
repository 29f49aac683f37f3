"""The model's command is confined, and never outlives its call."""

import json
import os
import signal
import subprocess
import time

import pytest
from play import EVLOG, HOOK
from stub_model import answer, finding

from evlog.cli.app.workspace import Workspace
from evlog.eventlog.recorder import Recorder
from evlog.hooks.clients.claude_code.history import Transcript
from evlog.hooks.reactors.distiller import journal

HANG = """
import signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if pid := os.fork():
    Path(folder, "draft").write_text(str(pid))
    Path(folder, "draft").rename(Path(folder, "grandchild"))
time.sleep(120)
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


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


def test_a_cloud_account_is_not_billed_unasked(stub, chat, evlog, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert "distill.use_api_key" in evlog("distill", fails=True).err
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
    setting(timeout=2)
    stub.will({"code": HANG})
    result = evlog("distill", "--json", fails=True)
    assert "no answer in 2 s" in result.err and result.json["waiting"] == 1
    with pytest.raises(ProcessLookupError):
        os.kill(stub.calls[0]["pid"], 0)
    until(lambda: is_gone(int((stub.folder / "grandchild").read_text())))


def test_an_answer_that_never_ends_is_cut_off(stub, chat, evlog):
    stub.will({"code": "while True: print('more ' * 1000)"})
    assert "did not end" in evlog("distill", fails=True).err


def test_a_killed_run_leaves_no_child_repeats_one_call_and_loses_nothing(
    stub, session, evlog, kept, home
):
    talk = session()
    for turn in range(10):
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
    assert [memory.text for memory in kept()] == ["Parsers come first.", "Then lexers."]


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
    Workspace().append(Transcript(Recorder(home), str(path)).records())
    assert [memory.session for memory in kept("turn") + kept("session")] == [chat.id] * 2


def test_another_command_gets_the_prompt_and_no_flags(stub, chat, evlog, setting, kept):
    setting(command=[*stub.command, "--local"])
    stub.will({"out": json.dumps([finding("Prices are cents.")])})
    evlog("distill")
    assert stub.calls[0]["arguments"] == ["--local"]
    assert stub.calls[0]["environment"]["EVLOG_OFF"] == "1"
    assert "memories" in json.loads(stub.calls[0]["prompt"].splitlines()[-1])["properties"]
    assert len(kept()) == 1
