"""Plays the client's part: sends hook payloads, and returns what Claude would be given."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.hooks.caller import is_off, this_process
from evlog.hooks.respond import handle
from evlog.hooks.worker import wake

EVLOG = [sys.executable, "-I", "-m", "evlog.cli.main"]
HOOK = [sys.executable, "-I", "-m", "evlog.hooks.entry"]


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def git(cwd, *arguments):
    command = ["git", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def make_repo(path, remote=""):
    path.mkdir(parents=True)
    git(path, "init", "-q", "-b", "main", "--template=")
    if remote:
        git(path, "remote", "add", "origin", remote)
    return path


def files_holding(folder, text):
    """The files under a folder whose name or bytes hold the text."""
    return [
        path
        for path in Path(folder).rglob("*")
        if text in path.name or (path.is_file() and text.encode() in path.read_bytes())
    ]


def load(evlog, *memories):
    """Import memories, each given as its fields."""
    evlog("import", "jsonl", "-", stdin="".join(json.dumps(m) + "\n" for m in memories))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def _has_worker(home):
    """Say whether a worker's process is running, where the system shows that."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_worker = b"\0evlog.hooks.worker\0" in (folder / "cmdline").read_bytes()
            if is_worker and f"={home.path}\0".encode() in (folder / "environ").read_bytes():
                return True
    return False


def respond(data, name="", *, plugin=False):
    """Do what the hook does, in this process. Return its output."""
    home, outputs = Home(tolerant=True), []
    if not is_off() and handle(home, data, name, plugin, this_process(), outputs.append):
        wake.detach(home)
    return "".join(outputs)


def wait_for_worker(home, seconds=90):
    deadline = time.monotonic() + seconds
    while True:
        with home.lock("worker", seconds):
            is_done = not disk.names(home.state("wake"))
        if is_done and not _has_worker(home):  # Its last steps hold no lock.
            return
        assert time.monotonic() < deadline, "jobs are waiting, and no worker takes them"
        time.sleep(0.05)


class Session:
    """One client session. Each method returns the context that its hook gave, or ''."""

    def __init__(self, cwd, id="", transcript=""):
        self.cwd, self.id, self.transcript = Path(cwd), id or str(uuid.uuid4()), str(transcript)
        self.turn = ""
        self.output = {}

    def payload(self, event, **fields):
        common = {"session_id": self.id, "cwd": str(self.cwd), "prompt_id": self.turn}
        return {"hook_event_name": event, "transcript_path": self.transcript, **common, **fields}

    def send(self, event, **fields):
        answer = respond(json.dumps(self.payload(event, **fields)).encode())
        self.output = json.loads(answer or "{}")
        return self.output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        return self.send("UserPromptSubmit", prompt=text)

    def tool(self, name, arguments, response=None, error=None):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": uuid.uuid4().hex}
        if error is not None:
            return self.send("PostToolUseFailure", error=error, **call)
        return self.send("PostToolUse", tool_response=response or {}, **call)

    def bash(self, command, output="", failed=False):
        error = f"Exit code 1\n{output}" if failed else None
        return self.tool("Bash", {"command": command}, {"stdout": output}, error)

    def report_commit(self, subject):
        """Report the call that made the commit which is checked out."""
        branch = git(self.cwd, "branch", "--show-current").strip()
        short = git(self.cwd, "rev-parse", "--short", "HEAD").strip()
        return self.bash(f"git commit -m '{subject}'", f"[{branch} {short}] {subject}")

    def edit(self, path):
        return self.tool("Edit", {"file_path": str(self.cwd / path)})

    def task(self, key, subject):
        return self.tool("TaskCreate", {"subject": subject}, {"task": {"id": key}})

    def reply(self, text):
        return self.send("Stop", last_assistant_message=text)

    def say(self, prompt, reply):
        """A whole turn."""
        context = self.prompt(prompt)
        self.reply(reply)
        return context

    def end(self):
        return self.send("SessionEnd", reason="other")

    def work(self):
        """Do what the detached worker would."""
        from evlog.hooks.worker import run as worker

        worker.run(Home(tolerant=True))
