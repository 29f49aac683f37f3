"""Uses an installed evlog on Windows, in a scratch home. `.ci/windows` runs this under Wine."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from pathlib import Path

from evlog.eventlog import disk, events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder

EVLOG = [sys.executable, "-I", "-m", "evlog.cli.main"]
TEXT = "Prices → cents, 消費税 included"


def run(command, stdin=""):
    done = subprocess.run(command, input=stdin.encode(), capture_output=True, timeout=300)
    assert done.returncode == 0, done
    return done.stdout.decode("utf-8")


def evlog(*arguments):
    return run([*EVLOG, *map(str, arguments)])


def client_file(name):
    return json.loads(Path(os.environ["CLAUDE_CONFIG_DIR"], name).read_text("utf-8"))


def wait_for_the_worker():
    home, deadline = Home(), time.monotonic() + 200
    while True:
        with home.lock("worker", 200):
            if not disk.names(home.state("wake")):
                return
        assert time.monotonic() < deadline, "no worker takes the jobs"
        time.sleep(0.2)


def the_log_does_not_grow_with_each_write():
    log, recorder = Log(Home("many")), Recorder(Home("many"))
    for number in range(200):
        log.append([recorder.record(events.MemoryAdded(f"Number {number}"))])
    file = Path(log.home.log, log.generation, "data.mdb")
    assert file.stat().st_size <= 16 << 20, file.stat().st_size
    log.append([recorder.record(events.MemoryAdded("x " * 400_000)) for _ in range(30)])
    assert len(list(log.read())) == 230 and file.stat().st_size <= 64 << 20


def a_file_that_is_briefly_open_is_replaced():
    disk.write(path := os.path.abspath("open.txt"), b"old")
    with open(path, "rb") as holder:
        threading.Timer(0.5, holder.close).start()
        disk.rewrite(path, b"new")
    assert disk.read(path) == b"new"


def piped_output_is_utf_8():
    evlog("remember", TEXT, "--type", "decision")
    assert TEXT in evlog("recall", "prices cents")


def a_projects_key_has_forward_slashes():
    evlog("init", "--yes", "--scope", "project")
    assert list(client_file(".claude.json")["projects"]) == [Path.cwd().as_posix()]
    evlog("uninstall")


def the_installed_hook_needs_no_shell_and_wakes_the_worker():
    evlog("init", "--yes")
    hooks = client_file("settings.json")["hooks"]

    def send(event, **fields):
        hook = hooks[event][0]["hooks"][0]
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": os.getcwd(), **fields}
        return run([hook["command"], *hook["args"]], json.dumps(payload))

    assert "Noted (decision)" in send("SessionStart", source="startup")
    wait_for_the_worker()
    send("UserPromptSubmit", prompt="Why do the webhooks arrive twice?", prompt_id="p1")
    send("Stop", last_assistant_message="Noted (lesson): Stripe retries webhooks.", prompt_id="p1")
    wait_for_the_worker()
    evlog("remember", "Refunds go through the ledger service, never the gateway")
    question = "Do refunds go through the ledger service or the gateway?"
    assert "never the gateway" in send("UserPromptSubmit", prompt=question, prompt_id="p2")
    wait_for_the_worker()
    assert any(b"Stripe retries" in note.read_bytes() for note in Path(Home().vault).rglob("*.md"))


def the_server_answers():
    client = {"name": "smoke", "version": "1"}
    start = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    recall = {"name": "recall", "arguments": {"query": "prices cents"}}
    pipe = subprocess.PIPE
    with subprocess.Popen([*EVLOG, "mcp"], stdin=pipe, stdout=pipe) as server:
        for number, (method, params) in enumerate([("initialize", start), ("tools/call", recall)]):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            answer = json.loads(server.stdout.readline())
    assert TEXT in answer["result"]["content"][0]["text"], answer


def a_purge_leaves_no_byte():
    name = json.loads(evlog("remember", "The phrase is marmalade", "--json"))["id"]
    evlog("purge", name, "--yes")
    files = [path for path in Path(Home().path).rglob("*") if path.is_file()]
    assert [path for path in files if b"marmalade" in path.read_bytes()] == []


def the_upkeep_commands_work():
    evlog("backup", "backup.zip")
    for command in ("status", "replay", "verify", "doctor"):
        evlog(command)
    evlog("restore", "backup.zip", "--yes")
    assert not disk.read(Home().errors), disk.read(Home().errors)


CHECKS = [
    the_log_does_not_grow_with_each_write,
    a_file_that_is_briefly_open_is_replaced,
    piped_output_is_utf_8,
    a_projects_key_has_forward_slashes,
    the_installed_hook_needs_no_shell_and_wakes_the_worker,
    the_server_answers,
    a_purge_leaves_no_byte,
    the_upkeep_commands_work,
]


def main():
    assert sys.platform == "win32", "run this with a Windows Python"
    top = Path(tempfile.mkdtemp())
    for variable, name in (
        ("USERPROFILE", "user"),
        ("EVLOG_HOME", "store"),
        ("CLAUDE_CONFIG_DIR", "claude"),
    ):
        os.environ[variable] = str(top / name)
    os.environ["HF_HUB_OFFLINE"] = "1"
    for name in ("user", "my shop"):
        (top / name).mkdir()
    os.chdir(top / "my shop")
    failures = 0
    for check in CHECKS:
        try:
            check()
            print("ok    ", check.__name__)
        except Exception:
            failures += 1
            print("FAILED", check.__name__, ascii(traceback.format_exc()).replace("\\n", "\n"))
    sys.exit(failures)


if __name__ == "__main__":
    main()
