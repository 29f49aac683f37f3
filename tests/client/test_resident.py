"""The resident path in the real client: no event is lost, and the user sees no error."""

import os
from pathlib import Path

import pytest
from claude_rig import Turn, tool
from client import CLIENT, converse

# The server is the client's child that has `mcp` among its arguments.
KILL = (
    "for p in $(cat /proc/$CLAUDE_PID/task/*/children); do"
    " grep -qzx mcp /proc/$p/cmdline && kill -9 $p && echo killed-$((6*7)); done; true"
)


@pytest.fixture
def talk(repo, evlog, settled):
    """Run a session. Return the model's requests, and the logged prompts and commands."""
    evlog("init", "--yes", "--hooks", "resident")

    def run(script, *prompts):
        requests, done = converse(repo, script, *prompts, args=["--include-hook-events"])
        answers = [event for event in done.events if event.get("subtype") == "hook_response"]
        assert any(event["hook_event"] == "PostToolUse" for event in answers)
        assert [event for event in answers if event["outcome"] != "success"] == []
        for transcript in Path.home().glob(".claude/projects/**/*.jsonl"):
            assert "hook_non_blocking_error" not in transcript.read_text()
        settled()
        lines = evlog("tail", "--from", 0, "--type", "prompt", "--type", "tool", "--json").lines
        logged = [line["body"].get("text") or line["body"].get("command") for line in lines]
        return requests, sorted(filter(None, logged))

    return run


def test_parallel_calls_a_subagent_and_clear(talk):
    first = [f"echo parallel {n}" for n in range(5)] + ["false"]
    review = {"description": "Review", "prompt": "Look at it.", "subagent_type": "general-purpose"}
    script = [
        Turn(*(tool("Bash", command=command) for command in first)),
        Turn(tool("Agent", run_in_background=False, **review)),
        Turn(tool("Bash", command="echo inside 1"), tool("Bash", command="echo inside 2")),
        Turn("It looks fine."),
        Turn("Done."),
        Turn(tool("Bash", command="echo after")),
        Turn("Done again."),
    ]
    prompts = ["Check the cart \U0001f6d2 for ${cwd}", "Check the till"]

    _, logged = talk(script, prompts[0], "/clear", prompts[1])

    assert logged == sorted([*prompts, *first, "echo inside 1", "echo inside 2", "echo after"])


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="finds the server through /proc")
def test_a_server_killed_in_the_middle_of_a_session(talk):
    commands = ["echo before", KILL, "echo after", "echo later"]
    calls = [Turn(tool("Bash", command=command)) for command in commands]
    prompts = ["Check the cart", "Check the till"]

    requests, logged = talk([*calls[:3], Turn("Done."), calls[3], Turn("Done.")], *prompts)

    assert "killed-42" in requests[2].new_text
    assert logged == sorted([*prompts, *commands])


def test_init_chooses_it_for_a_client_that_has_it_and_keeps_the_users_choice(evlog, tmp_path):
    def resident(*flags):
        evlog("init", "--yes", *flags)
        return "mcp_tool" in (Path.home() / ".claude" / "settings.json").read_text()

    assert not resident()
    (tmp_path / "bin").mkdir(exist_ok=True)
    (client := tmp_path / "bin" / "claude").write_text("#!/bin/sh\necho '2.0.14 (Claude Code)'")
    client.chmod(0o755)
    assert not resident()
    client.unlink()
    client.symlink_to(CLIENT)
    assert resident()
    assert not resident("--hooks", "command") and not resident()
