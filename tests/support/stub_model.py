"""A scripted stand-in for the model's command, which notes how it was called.

As a program it takes a folder, reads its next step from there, and acts it out.
"""

import json
import os
import sys
from pathlib import Path


class StubModel:
    """Installed as `claude` on PATH. Steps are used in order, and the last is repeated."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir()
        self.command = [sys.executable, "-IS", __file__, str(folder)]
        client = self.folder / "claude"
        words = " ".join(f"'{word}'" for word in self.command)
        client.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        client.chmod(0o755)
        self.will(answer())

    def will(self, *steps):
        """Each step has any of `out`, `err`, `status`, and Python `code` to run first."""
        (self.folder / "steps").write_text(json.dumps(steps))

    @property
    def calls(self):
        """Every call so far: its `arguments`, `environment`, `cwd`, `pid` and `prompt`."""
        path = self.folder / "calls"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def prompts(self):
        """The prompts about turns and notes, from their material on."""
        found = (call["prompt"].partition("<material>")[2] for call in self.calls)
        return [prompt for prompt in found if "<known>" in prompt]


def answer(*memories, **fields):
    """The step in which the client succeeds with these memories."""
    result = {"type": "result", "is_error": False, "total_cost_usd": 0.01}
    return {"out": json.dumps(result | {"structured_output": {"memories": memories, **fields}})}


def finding(text, kind="decision", sources=("S1",), **fields):
    return {"type": kind, "text": text, "sources": sources, **fields}


def _act(folder, *arguments):
    prompt = sys.stdin.buffer.read().decode()
    call = {"arguments": arguments, "environment": dict(os.environ), "cwd": os.getcwd()}
    call |= {"files": os.listdir(), "pid": os.getpid(), "prompt": prompt}
    with open(Path(folder, "calls"), "a") as calls:
        print(json.dumps(call), file=calls)
    if '<period id="' in prompt and not Path(folder, "fail-periods").exists():
        names = [part.partition('"')[0] for part in prompt.split('<period id="')[1:]]
        print(json.dumps([{"period": name, "text": f"The story of {name}."} for name in names]))
        return 0
    step, *rest = json.loads(Path(folder, "steps").read_text())
    Path(folder, "steps").write_text(json.dumps(rest or [step]))
    exec(step.get("code", ""))
    sys.stdout.buffer.write(step.get("out", "").encode())
    sys.stderr.write(step.get("err", ""))
    return step.get("status", 0)


if __name__ == "__main__":
    sys.exit(_act(*sys.argv[1:]))
