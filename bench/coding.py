"""Scores an installed evlog on real coding sessions, from outside.

    python bench/coding.py SET [--evlog PROGRAM] [--words] [--models DIR] [--details FILE]

Each history gets a store of its own. A silence prompt is sent when just the sessions that ended
before it are in, and questions are asked after all of them. Every call works on a fresh copy of the
store, so that none can affect another. As in a real session, `evlog mcp` runs beside the prompt
hook; with --words it does not.

DELIVERED  the answer is in one entry of the text that the prompt hook injects
FOUND      the answer is in one entry of the text that the MCP `recall` tool returns
NOISE      a silence prompt gets any injection
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import mean

from coding_set import conveys, histories, project_of, rows

from evlog.eventlog.home import Home
from evlog.projections.search import embed

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class User:
    """A scratch user, with no client on PATH."""

    def __init__(self, evlog, root, project, models):
        self.evlog, self.root, self.project, self.models = evlog, root, project, models
        self.home, self.copy = root / "store", root / "copy"
        self.home.mkdir(parents=True)
        (self.home / "models").symlink_to(models)
        self.env = {"HOME": str(root), "EVLOG_HOME": str(self.home), "PATH": "", "TZ": "UTC"}
        self.servers_files = set()
        self.run("init", "--yes")
        hooks = json.loads((root / ".claude/settings.json").read_text())["hooks"]
        self.hook = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]

    def run(self, *arguments):
        command = [self.evlog, *map(str, arguments)]
        subprocess.run(command, env=self.env, cwd=self.root, check=True, capture_output=True)

    def load(self, sessions):
        with tempfile.TemporaryDirectory() as folder:
            for order, row in enumerate(sessions):
                os.utime(shutil.copy(row["path"], folder), (1e9 + order,) * 2)
            self.run("import", "transcripts", folder, "--project", self.project)
        self.run("update", "vectors")

    def fresh(self):
        """Return the environment of an untouched copy of the store."""
        for path in self.copy.rglob("*"):
            if path not in self.servers_files and (path.is_symlink() or not path.is_dir()):
                path.unlink()
        left_out = shutil.ignore_patterns("vault", "models", "embeddings")
        shutil.copytree(self.home, self.copy, ignore=left_out, dirs_exist_ok=True)
        (self.copy / "models").symlink_to(self.models)
        return self.env | {"EVLOG_HOME": str(self.copy)}

    @contextmanager
    def server(self):
        """Start the server as a client would, and give a function that calls `recall`."""
        env, before = self.fresh(), set(self.copy.rglob("*"))
        command = [self.evlog, "mcp", "--project", self.project]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=env, cwd=self.root, **pipes) as server:

            def call(method, params):
                request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                server.stdin.write(json.dumps(request).encode() + b"\n")
                server.stdin.flush()
                return json.loads(server.stdout.readline())["result"]

            def recall(query):
                self.fresh()
                result = call("tools/call", {"name": "recall", "arguments": {"query": query}})
                return result["content"][0]["text"]

            call("initialize", HELLO)
            time.sleep(5)  # A person takes longer to type the first prompt.
            self.servers_files = set(self.copy.rglob("*")) - before
            yield recall
        self.servers_files = set()

    def inject(self, prompt):
        payload = {"session_id": str(uuid.uuid4()), "cwd": self.project, "prompt": prompt}
        payload["hook_event_name"] = "UserPromptSubmit"
        done = subprocess.run(
            ["/bin/sh", "-c", self.hook],
            input=json.dumps(payload).encode(),
            env=self.fresh(),
            cwd=self.root,
            capture_output=True,
        )
        answer = json.loads(done.stdout or "{}")
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def measure(user, sessions, questions, silence, words):
    """Add to each question and silence prompt what evlog said."""
    waiting = list(sessions)
    with nullcontext() if words else user.server():
        for row in sorted(silence, key=lambda row: row["at"]):
            ended = [s for s in waiting if s["end"] < row["at"] and s["session"] != row["session"]]
            if ended:
                user.load(ended)
                waiting = [s for s in waiting if s not in ended]
            row["injection"] = user.inject(row["prompt"])
        if waiting:
            user.load(waiting)
        for row in questions:
            row["injection"] = user.inject(row["query"])
    with user.server() as recall:
        for row in questions:
            row["recalled"] = recall(row["query"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("set", type=Path)
    parser.add_argument("--evlog", default=Path(sys.executable).with_name("evlog"))
    parser.add_argument("--words", action="store_true", help="run no server beside the hook")
    parser.add_argument("--models", type=Path, help="a copy of EVLOG_HOME/models")
    parser.add_argument("--details", type=Path, help="write every item with what evlog said")
    arguments = parser.parse_args()
    questions, silence = (rows(arguments.set / f"{n}.jsonl") for n in ("questions", "silence"))
    with tempfile.TemporaryDirectory(prefix="evlog-bench-", ignore_cleanup_errors=True) as scratch:
        if not arguments.models:
            embed.fetch(Home(scratch), progress=True)
        models = Path(arguments.models or Home(scratch).models).absolute()
        for name, sessions in histories(arguments.set).items():
            evlog = os.path.abspath(arguments.evlog)
            user = User(evlog, Path(scratch, name), project_of(sessions), models)
            asked, quiet = (
                [r for r in each if r["history"] == name] for each in (questions, silence)
            )
            measure(user, sessions, asked, quiet, arguments.words)
    if arguments.details:
        arguments.details.write_text("".join(json.dumps(r) + "\n" for r in questions + silence))
    figures = {
        "DELIVERED": mean(100 * conveys(row["injection"], row["answer"]) for row in questions),
        "NOISE": mean(100 * bool(row["injection"]) for row in silence),
        "FOUND": mean(100 * conveys(row["recalled"], row["answer"]) for row in questions),
        "tokens for a question": mean(len(row["injection"].encode()) / 4 for row in questions),
    }
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
