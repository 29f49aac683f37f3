"""The pinned clients themselves, against the mock model. `.ci/clients` installs them."""

import json
import re
import sys
from contextlib import ExitStack

import client as claude
import pytest
from agents_model import edit, say, shell, tool, write
from agents_recordings import adapter_of, said, stored
from agents_rig import RIGS, editing
from claude_rig import Turn
from play import git

from evlog.eventlog import disk
from evlog.hooks import clients
from evlog.hooks.clients.model import ModelQuestion, Printed

DECISION = "Noted (decision): discounts are whole percentages, because the till cannot show less"
CHECK = "from cart import total\n\nif total(2000, 10) != 1800:\n    raise ValueError('bad total')\n"
WORK = (
    shell("python3 -B check.py"),
    edit("cart.py", "    return cents - off", "    return cents * (100 - off) // 100"),
    shell("python3 -B check.py"),
    shell('git commit -qam "Take a percentage off"'),
    say(f"The total is right now.\n\n{DECISION}"),
)


@pytest.fixture
def rig(tmp_path, repo, home, settled):
    """Start clients that share the test's home, store and repository."""
    (repo / "cart.py").write_text("def total(cents, off):\n    return cents - off\n")
    (repo / "check.py").write_text(CHECK)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Start")
    with ExitStack() as stack:

        def start(name):
            if reason := RIGS[name].missing():
                pytest.skip(reason)
            started = stack.enter_context(RIGS[name](tmp_path))
            started.env |= {"USER": "dev", "HF_HUB_OFFLINE": "1"}
            return started

        yield start
        settled()


def assert_ran(run):
    assert (run.returncode, run.unused) == (0, []), run.stderr


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("codex", "gemini"),
        ("gemini", "opencode"),
        ("opencode", "copilot"),
        ("copilot", "opencode2"),
        ("opencode2", "codex"),
    ],
)
def test_a_commit_a_failure_and_a_decision_reach_the_next_client(
    first, second, rig, evlog, session, home, settled
):
    writer, reader = rig(first), rig(second)
    evlog("init", "--yes", "--client", adapter_of(first), "--client", adapter_of(second))
    earlier = session()  # The briefing tells a session's first and last turn, but not its middle.
    earlier.say("Tidy the imports in the report module", "They are sorted now.")
    earlier.say("Which firmware does the label printer need?", "The label printer needs 4.2.7.")
    earlier.say("Rename the stock table to inventory", "It is renamed.")
    earlier.work()
    others = {record.id for record in stored()}

    assert_ran(writer.run("Ten percent off takes ten cents. Fix it.", WORK))
    settled()

    assert said("prompt.submitted")[3:] == ["Ten percent off takes ten cents. Fix it."]
    assert said("reply.given")[3:] == [f"The total is right now.\n\n{DECISION}"]
    calls = [record.data for record in stored("tool.used")]
    assert [call.get("status") for call in calls] == [1, None, 0, 0]
    assert calls[1]["path"] == "cart.py"
    assert calls[3]["commits"][0]["message"] == "Take a percentage off"
    assert {r.client for r in stored() if r.id not in others} == {adapter_of(first)}
    before = len(stored())
    evlog("import", "transcripts", "--client", adapter_of(first))
    assert len(stored()) == before

    broken = shell("git checkout -q HEAD~ cart.py && python3 -B check.py")
    variable = clients.get(adapter_of(second)).shell_variable
    marked = shell(f'test -n "${variable}" && echo marked-$((6 * 7))')
    run = reader.run(
        "Which firmware does the label printer need?", [broken, marked, say("It is broken again.")]
    )

    assert_ran(run)
    opening = run.requests[0].text
    assert "the till cannot show less" in opening and "Take a percentage off" in opening
    assert "Noted (decision): what and why" not in opening  # This is a scripted run.
    assert "This failed before" in run.requests[1].text
    assert "marked-42" in run.requests[2].text  # Commands run there are known as the agent's.
    offered = json.dumps(run.requests[2].body)
    assert re.search(r"evlog[-_.]recall|mcp__evlog", offered)
    settled()
    moments = [r.data["moment"] for r in stored("context.given") if r.client == adapter_of(second)]
    assert "prompt" in moments and "4.2.7" in opening
    assert not disk.read(home.errors)


def test_codex_and_claude_code_share_their_decisions(rig, evlog, repo, settled):
    codex = rig("codex")
    evlog("init", "--yes", "--client", "codex", "--client", "claude-code")
    assert_ran(codex.run("Ten percent off takes ten cents. Fix it.", WORK))
    settled()

    noted = "Noted (decision): refunds go back to the card, because cash is not tracked"
    requests, _ = claude.converse(repo, [Turn(noted)], "How do refunds work?")
    settled()
    run = codex.run("Carry on with the shop.", [say("Yes.")])

    assert "the till cannot show less" in requests[0].text
    assert "Take a percentage off" in requests[0].text
    assert "cash is not tracked" in run.requests[0].text


@pytest.mark.parametrize("name", ["gemini", "opencode", "opencode2"])
def test_a_client_works_as_before_once_evlog_is_deleted(name, rig, evlog, monkeypatch):
    client = rig(name)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(client.root / "gone" / "python"))
        evlog("init", "--yes", "--client", adapter_of(name))

    run = client.run("Multiply.", [shell("echo result-$((6 * 7))"), say("Done.")])

    assert_ran(run)
    assert len(run.requests) == 2 and "result-42" in run.requests[1].text


def test_copilot_records_once_beside_claude_codes_project_hooks(rig, evlog, repo, settled):
    copilot = rig("copilot")
    copilot.trust_project()
    evlog("init", "--yes", "--scope", "project")
    evlog("remember", "Invoices are numbered per year", "--type", "decision")
    alone = copilot.run("First prompt", [say("One.")])
    evlog("init", "--yes", "--client", "copilot")
    both = copilot.run("First prompt", [shell("echo hello"), say("Two.")])
    settled()

    assert {record.client for record in stored()} == {"copilot"}
    assert said("reply.given") == ["One.", "Two."]
    assert len(stored("session.started")) == 2 and len(stored("tool.used")) == 1
    assert "numbered per year" in alone.requests[0].text
    assert both.requests[0].text.count("numbered per year") == 1
    assert "evlog-recall" in both.requests[0].tools


def test_doctor_agrees_with_codex_about_trust(rig, evlog, settled):
    codex = rig("codex")
    codex.trust_hooks = False
    evlog("init", "--yes", "--client", "codex")

    assert_ran(codex.run("Before trust", [say("One.")]))
    assert not stored()
    assert "type /hooks" in evlog("doctor", fails=True).out

    codex.trust_listed_hooks()
    evlog("init", "--yes", "--client", "codex")
    assert_ran(codex.run("After trust", [say("Two.")]))
    settled()

    assert said("prompt.submitted") == ["After trust"]
    assert "you have trusted the hooks" in evlog("doctor").out


def ask(client, evlog, tmp_path):
    """Run the distiller's command, with a prompt that names a file."""
    evlog("init", "--yes", "--client", adapter_of(client.name))
    folder = tmp_path / "empty"
    folder.mkdir()
    (folder / "private.txt").write_text("the file's contents")
    prompt = "Summarise @private.txt please"
    model = clients.get(adapter_of(client.name)).model()
    call = model.call(
        ModelQuestion(prompt, "{}", "", True, str(folder), client.env | {"EVLOG_OFF": "1"})
    )
    client.env = call.environment
    run = client.cli(call.command[1:], [say('{"a": 1}').when("")], stdin=call.input, cwd=folder)
    return run, model.reply(Printed(run.returncode, run.stdout, run.stderr))


@pytest.mark.parametrize("name", ["gemini", "opencode", "copilot"])
def test_the_distillers_model_has_no_tools_and_reads_no_file(name, rig, evlog, tmp_path):
    run, reply = ask(rig(name), evlog, tmp_path)

    assert not reply.failed and json.loads(reply.text) == {"a": 1}, run.stderr
    assert not run.requests and len(run.side_requests) == 1
    assert "private.txt please" in run.side_requests[0].text
    assert "the file's contents" not in run.side_requests[0].text
    assert not stored()


def test_opencode_2_refuses_the_distillers_command(rig, evlog, tmp_path):
    run, reply = ask(rig("opencode2"), evlog, tmp_path)

    assert reply.failed and not run.requests and not run.side_requests


@pytest.mark.parametrize("name", RIGS)
def test_a_guarded_call_is_refused_and_the_next_one_runs(name, rig, evlog, repo, settled):
    client = rig(name)
    evlog("init", "--yes", "--client", adapter_of(name))
    rule = "Never touch the release stamp by hand"
    memory = evlog("remember", rule, "--type", "preference", "--json").json["id"]
    evlog("guard", memory, "--command", "touch released*", "--path", "stamps/*")
    steps = [shell("cd . && touch released"), write("stamps/new", "1"), shell("touch allowed")]

    run = client.run("Stamp it.", [*steps, say("I may not.")])
    settled()

    assert_ran(run)
    assert [(repo / file).exists() for file in ("released", "stamps/new", "allowed")] == [0, 0, 1]
    told = [request.text.count(rule) for request in run.requests]
    assert told[0] < told[1] < told[2] == told[3]
    assert len(stored("call.stopped")) == 2
    assert not [r for r in stored("tool.used") if r.data.get("failed") and r.data.get("command")]
    assert said("reply.given") == ["I may not."]


TODO = "Backfill the previews"
ORDER = "From now on, always deploy on Fridays."
TODO_CALLS = {
    "codex": tool(
        "functions.exec",
        f"await tools.update_plan({{plan: [{{step: '{TODO}', status: 'pending'}}]}})",
    ),
    "gemini": tool("write_todos", {"todos": [{"description": TODO, "status": "pending"}]}),
    "opencode": tool(
        "todowrite", {"todos": [{"content": TODO, "status": "pending", "priority": "high"}]}
    ),
    "copilot": tool(
        "sql",
        {"description": "Plan", "query": f"INSERT INTO todos (id, title) VALUES (1, '{TODO}')"},
    ),
}
TODO_CALLS["opencode2"] = TODO_CALLS["opencode"]


@pytest.mark.parametrize("name", TODO_CALLS)
def test_a_to_do_and_the_end_of_a_long_output_are_kept_once(name, rig, evlog, settled):
    client = rig(name)
    if name == "opencode2":
        with editing(client.home / ".config/opencode/opencode.json") as settings:
            settings["experimental"] = {"todo": True}
    evlog("init", "--yes", "--client", adapter_of(name))
    # On a busy machine, OpenCode drops the output that it has not read when the command exits.
    linger = "import atexit, time; atexit.register(time.sleep, 1)"
    fail = "print('noise\\n' * 20000, flush=True); raise KeyError('vat')"
    long = shell(f'python3 -c "{linger}; {fail}" 2>&1')
    args = ["-m", "gemini-2.5-pro"] if name == "gemini" else []  # Newer models get no such tool.

    assert_ran(client.run("Add previews.", [TODO_CALLS[name], long, say("Half done.")], args=args))
    settled()
    evlog("import", "transcripts", "--client", adapter_of(name))

    assert [r.data["items"][0]["subject"] for r in stored("tasks.changed")] == [TODO]
    (failed,) = (r.data for r in stored("tool.used") if r.data.get("failed"))
    assert "KeyError: 'vat'" in failed["output"]


@pytest.mark.parametrize("name", ["gemini", "opencode", "opencode2"])
def test_a_template_or_a_file_is_not_kept_as_typed(name, rig, evlog, repo, settled):
    client = rig(name)
    evlog("init", "--yes", "--client", adapter_of(name))
    file, text, prompt, args = {
        "gemini": (
            ".gemini/commands/ship.toml",
            f'prompt = "{ORDER} {{{{args}}}}"',
            "/ship it",
            [],
        ),
        "opencode": (".opencode/commands/ship.md", ORDER, "it", ["--command", "ship"]),
        "opencode2": ("notes.md", ORDER, "Ship it", ["--file", "notes.md", "--title", "t"]),
    }[name]
    disk.write(str(repo / file), text.encode())

    run = client.run(prompt, [say("Shipped.")], args=args)
    settled()

    assert ORDER in run.requests[0].text
    assert said("prompt.submitted") == ["Ship it" if name == "opencode2" else "/ship it"]


@pytest.mark.parametrize("name", ["opencode", "opencode2"])
def test_a_fork_doubles_nothing(name, rig, evlog, settled):
    client = rig(name)
    evlog("init", "--yes", "--client", "opencode")

    assert_ran(client.run("Why is it slow?", [say("It sorts.")]))
    assert_ran(client.run("Add paging then", [say("Added.")], resume=True, args=["--fork"]))
    settled()
    evlog("import", "transcripts", "--client", "opencode")

    assert said("prompt.submitted") == ["Why is it slow?", "Add paging then"]
    assert said("reply.given") == ["It sorts.", "Added."] and not stored("turns.rewound")


def test_copilots_autopilot_replies_through_a_tool(rig, evlog, settled):
    copilot = rig("copilot")
    evlog("init", "--yes", "--client", "copilot")
    steps = [say("I will look."), tool("task_complete", {"summary": "It sorts in Python."})]

    assert_ran(copilot.run("Why is it slow?", steps, args=["--autopilot"]))
    settled()

    assert list(filter(None, said("prompt.submitted"))) == ["Why is it slow?"]
    assert said("reply.given") == ["I will look.", "It sorts in Python."]


def test_a_scripted_codex_is_remembered_even_without_a_history(rig, evlog, settled):
    codex = rig("codex")
    evlog("init", "--yes", "--client", "codex")

    assert_ran(codex.run("Why is it slow?", [say("It sorts.")], args=["--ephemeral"]))
    settled()

    assert said("reply.given") == ["It sorts."]
