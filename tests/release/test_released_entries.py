"""What release 196a4d5 wrote into the client's files stays there, and has to go on working."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="runs a POSIX shell line")

HOOK = "{python} -EP -c 'from evlog.hooks.entry import main; main()' {home} 2>/dev/null || true"
PLUGIN_HOOK = 'sh "${{CLAUDE_PLUGIN_ROOT}}/.plugin/run" hook {event} 2>/dev/null || true'
SERVER = ["-EP", "-m", "evlog.cli.main", "mcp"]
EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop"),
    *("SubagentStart", "SubagentStop", "PreCompact", "PostCompact", "SessionEnd"),
)
COMMON = "hook_event_name session_id prompt_id agent_id cwd"
RESIDENT = {
    "UserPromptSubmit": f"{COMMON} prompt",
    "PostToolUse": f"{COMMON} tool_name tool_use_id tool_input tool_response",
    "PostToolUseFailure": f"{COMMON} tool_name tool_use_id tool_input error is_interrupt",
}
REQUIRED = object()
TOOLS = {
    "remember": {
        "content": ("string", REQUIRED),
        "type": ("string", "context"),
        "tags": ("array", []),
        "namespace": ("string", "base"),
        "supersedes": ("string", ""),
    },
    "recall": {
        "query": ("string", REQUIRED),
        "scope": ("string", "all"),
        "detail": ("boolean", False),
        "limit": ("integer", 10),
        "context_budget_tokens": ("integer", 2000),
    },
    "forget": {"node_id": ("string", REQUIRED)},
    "done": {"node_id": ("string", REQUIRED)},
    "status": {},
    "lint": {"namespace": ("string", "base")},
}
CHOICES = {
    ("remember", "type"): "context decision error lesson milestone observation preference task",
    ("recall", "scope"): "all base own",
}


def home_flag():
    return f"--home={os.environ['EVLOG_HOME']}"


def hook_line():
    return HOOK.format(python=shlex.quote(sys.executable), home=shlex.quote(home_flag()))


def without_home():
    return {name: value for name, value in os.environ.items() if name != "EVLOG_HOME"}


def stored(evlog, kind):
    return evlog("tail", "--type", kind, "--json").out


@pytest.fixture
def server(shop):
    """Send a request to a server that was started as the released entry starts it."""
    command, pipe = [sys.executable, *SERVER, home_flag()], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=without_home()) as process:

        def send(**message):
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()

        def request(method, **params):
            send(id=method, method=method, params=params)
            answers = map(json.loads, process.stdout)
            return next(answer for answer in answers if answer.get("id") == method)["result"]

        client = {"name": "test", "version": "1"}
        request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        yield request


@pytest.mark.parametrize("mode", ["command", "resident"])
def test_init_installs_the_released_entries(mode, shop, evlog):
    evlog("init", "--yes", "--hooks", mode)
    hooks = json.loads((Path.home() / ".claude" / "settings.json").read_text())["hooks"]
    for event in EVENTS:
        hook = {"type": "command", "command": hook_line()}
        if mode == "resident" and event in RESIDENT:
            given = {name: "${" + name + "}" for name in RESIDENT[event].split()}
            hook = {"type": "mcp_tool", "server": "evlog", "tool": "on_hook", "input": given}
        assert [group["hooks"] for group in hooks[event]] == [[hook | {"timeout": 5}]]
        assert not hooks[event][0].get("matcher")  # Empty or absent, it matches every tool.
    servers = json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]
    arguments = [*SERVER, home_flag()]
    assert servers["evlog"] == {"type": "stdio", "command": sys.executable, "args": arguments}


def test_the_plugin_keeps_its_hook_lines():
    root = Path(__file__).parents[2]
    plugin = json.loads((root / ".claude-plugin" / "plugin.json").read_text())
    hooks = json.loads((root / plugin["hooks"]).read_text())["hooks"]
    for event in EVENTS:
        assert hooks[event][0]["hooks"][0]["command"] == PLUGIN_HOOK.format(event=event)
    assert plugin["mcpServers"]["evlog"]["args"] == ["${CLAUDE_PLUGIN_ROOT}/.plugin/run", "mcp"]


@pytest.mark.parametrize("way", ["line", "program"])
def test_the_released_hook_stores_an_event(way, shop, evlog):
    program = shlex.join([str(Path(sys.executable).with_name("evlog-hook")), home_flag()])
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "make labels"}}
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(shop), **call}
    line = hook_line() if way == "line" else f"{program} --plugin"
    subprocess.run(
        ["sh", "-c", line], input=json.dumps(payload).encode(), env=without_home(), check=True
    )
    assert "make labels" in stored(evlog, "tool.used")


def test_the_released_resident_hook_stores_an_event(server, shop, evlog):
    given = dict.fromkeys(RESIDENT["PostToolUse"].split(), "")
    given |= {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(shop)}
    given |= {"tool_name": "Bash", "tool_use_id": "1", "tool_input": '{"command": "make labels"}'}
    assert not server("tools/call", name="on_hook", arguments=given).get("isError")
    assert "make labels" in stored(evlog, "tool.used")


def test_the_server_keeps_its_tools_and_resources(server):
    schemas = {tool["name"]: tool["inputSchema"] for tool in server("tools/list")["tools"]}
    for tool, arguments in TOOLS.items():
        for name, released in arguments.items():
            field = schemas[tool]["properties"][name]
            assert (field["type"], field.get("default", REQUIRED)) == released, (tool, name)
        required = {name for name, (_, default) in arguments.items() if default is REQUIRED}
        assert set(schemas[tool].get("required", ())) == required
    for (tool, name), choices in CHOICES.items():
        assert set(schemas[tool]["properties"][name]["enum"]) >= set(choices.split())
    listed = {resource["uri"] for resource in server("resources/list")["resources"]}
    for uri in ("evlog://index", "evlog://briefing"):
        assert uri in listed
        assert server("resources/read", uri=uri)["contents"][0]["text"]
