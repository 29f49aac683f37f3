"""A made-up history, sent through the installed hook as Claude Code would send it."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import uuid
from typing import Any

import typer

from evlog.cli.commands import console
from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.hooks.clients.commands import MARKER
from evlog.hooks.worker import run as worker

_FAILURE = "FAILED tests/test_cart.py::test_discount - assert 1990 == 1800\n1 failed in 0.11s"


class _Session:
    def __init__(self, home: Home, project: str) -> None:
        self.home, self.project, self.id, self.turn = home, project, str(uuid.uuid4()), ""

    def send(self, event: str, **fields: Any) -> str:
        ids = {"session_id": self.id, "prompt_id": self.turn, "tool_use_id": uuid.uuid4().hex}
        payload = json.dumps({"hook_event_name": event, "cwd": self.project, **ids, **fields})
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("EVLOG", "CLAUDE"))}
        answer = subprocess.run(
            [sys.executable, "-EP", "-m", MARKER],
            input=payload.encode(),
            env=environment | {"EVLOG_HOME": self.home.path},
            stdout=subprocess.PIPE,
            check=False,
        ).stdout
        return str(
            json.loads(answer or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        )

    def prompt(self, text: str) -> str:
        self.turn = str(uuid.uuid4())
        console.show(f"  > {text}")
        return self.send("UserPromptSubmit", prompt=text)

    def tool(self, name: str, response: Any = None, **arguments: str) -> str:
        console.show(f"    {name}: {next(iter(arguments.values()))}")
        return self.send(
            "PostToolUse", tool_name=name, tool_input=arguments, tool_response=response
        )

    def bash(self, command: str, output: str) -> str:
        return self.tool("Bash", {"stdout": output}, command=command)

    def reply(self, text: str) -> None:
        console.show(textwrap.indent(text, "    "))
        self.send("Stop", last_assistant_message=text)

    def end(self) -> None:
        self.send("SessionEnd")
        worker.run(self.home)
        with self.home.lock("worker", 60):
            pass


def _told(text: str) -> None:
    for line in (text or "(nothing)").splitlines():
        typer.secho(f"    │ {console.safe(line)}", fg="green")


def play() -> None:
    """Show two days of work, and what Claude is told on the second."""
    with tempfile.TemporaryDirectory(prefix="evlog-demo-", ignore_cleanup_errors=True) as scratch:
        home, project = Home(os.path.join(scratch, "home")), os.path.join(scratch, "shop")
        disk.make_folder(project)
        disk.touch(os.path.join(project, "cart.py"))
        typer.secho("A session with Claude Code", bold=True)
        first = _Session(home, project)
        first.prompt("Why do the payment webhooks arrive twice?")
        first.reply("The provider retries webhooks after 5 s, so handlers must be idempotent.")
        first.prompt("Remember that I prefer small commits with plain subjects.")
        first.prompt("A 10% discount takes only 10 cents off the cart total. Fix it.")
        first.bash("pytest -q | tail", _FAILURE)
        first.tool("Edit", file_path="cart.py")
        first.bash("pytest -q", "1 passed in 0.09s")
        first.bash("git commit -qam 'Apply discounts as percentages'", "")
        first.tool("TaskCreate", {"task": {"id": "1"}}, subject="Reject discounts above 100")
        first.reply(
            "total() subtracted the discount as cents. It now multiplies.\n"
            "Noted (decision): Round discounts down to the cent, to match the payment provider."
        )
        first.end()

        typer.secho("\nThe next session starts. Claude is told, with no model call:", bold=True)
        second = _Session(home, project)
        _told(second.send("SessionStart", source="startup"))
        typer.secho("\nA prompt brings up what bears on it, and otherwise nothing:", bold=True)
        _told(second.prompt("Add a handler for the refund webhooks of the payment provider"))
        _told(second.prompt("Make the logo bigger"))
        typer.secho("\nThe old failure comes back:", bold=True)
        _told(second.bash("pytest -q | tail", _FAILURE.replace("1990", "2490")))
        second.end()
    console.show("\nThe scratch home is deleted. Run `evlog init` in a project to begin.")
