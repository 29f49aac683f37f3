"""Kills evlog's processes at random moments, and counts what was lost.

    python bench/kills.py [--kills 1000] [--writers 16] [--rounds 50] [--seed 1] [--hooks]

First, writers store records as hooks do, beside two projectors and a purger, and any of them may be
killed. A writer that restarts sends its last unacknowledged record again. Then each long command is
killed `--rounds` times and run again, and must end as if it had never been killed.
The status is 1 if anything was lost, doubled or left behind, or if a hook failed or was slow.
"""

import argparse
import contextlib
import io
import itertools
import json
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from evlog.cli.main import main as evlog
from evlog.cli.upkeep import compare, verify
from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import spool
from evlog.hooks.clients import commands
from evlog.hooks.clients.claude_code.install import EVENTS
from evlog.hooks.reactors.erasure import carry_out
from evlog.hooks.worker.catch_up import catch_up
from evlog.projections.runtime import registry

Process = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn").Process
SECRET = "quokkaleak"


def holding_secret(home: Home) -> list[Path]:
    files = (path for path in Path(home.path).rglob("*") if path.is_file())
    return [path for path in files if SECRET in path.name or SECRET.encode() in path.read_bytes()]


def write(home: str, slot: int, receipts: Path) -> None:
    log, recorder = Log(Home(home), 0.3), Recorder(Home(home))
    with open(receipts / str(slot), "ab", buffering=0) as file:
        for number in itertools.count(file.tell()):  # One byte acknowledges one record.
            name = f"{slot} {number}"
            event = events.SubagentStopped(name, "x" * (number % 5 * 450))
            if number % 20 == 0:
                event = events.MemoryAdded(f"Writer {slot} got as far as {number}", ref=name)
            spool.deliver(log, recorder.record(event, key=name, project="bench"))
            file.write(b".")
            time.sleep(0.02)


def project(home: str) -> None:
    while True:
        catch_up(Log(Home(home)), registry.prompt_views(Home(home)))
        time.sleep(0.05)


def erase(home: str) -> None:
    log, recorder = Log(Home(home)), Recorder(Home(home))
    while True:
        leak = recorder.record(events.MemoryAdded(f"The {SECRET} must go"))
        log.append([leak, recorder.record(events.RecordsPurged((leak.id,)))])
        carry_out(log)
        time.sleep(2)


def kill_writers(folder: Path, writers: int, kills: int, rng: random.Random) -> bool:
    home, receipts = Home(str(folder / "kill_writers")), folder / "receipts"
    receipts.mkdir()
    assert home.origin
    jobs = [(write, (home.path, slot, receipts)) for slot in range(writers)]
    jobs += [(project, (home.path,)), (project, (home.path,)), (erase, (home.path,))]
    running = [Process(target=job, args=arguments, daemon=True) for job, arguments in jobs]
    crashes = killed = others = 0
    try:
        for process in running:
            process.start()
        while killed < kills:
            time.sleep(rng.uniform(0, 0.04))
            slot = rng.randrange(len(jobs))
            crashes += running[slot].exitcode is not None
            running[slot].kill()
            running[slot].join()
            running[slot] = Process(target=jobs[slot][0], args=jobs[slot][1], daemon=True)
            running[slot].start()
            killed, others = killed + (slot < writers), others + (slot >= writers)
    finally:
        crashes += sum(process.exitcode is not None for process in running)
        for process in running:
            process.kill()
        for process in running:
            process.join()

    log = Log(home)
    catch_up(log, registry.prompt_views(home))
    bodies = (entry.record.data for entry in log.read())
    stored = Counter(name for body in bodies if (name := body.get("kind") or body.get("ref")))
    sent = [f"{f.name} {n}" for f in receipts.iterdir() for n in range(f.stat().st_size)]
    lost = sum(name not in stored for name in sent)
    doubled = sum(count > 1 for count in stored.values())
    report, left = verify.check(log), holding_secret(home)
    sound = report.log_is_sound and not report.differing
    print(
        f"{writers} writers killed {killed} times, projectors and purger {others} times: "
        f"{len(sent)} acknowledged, {lost} lost, {doubled} doubled, {crashes} crashes, "
        f"{len(left)} files with purged text, {'sound' if sound else report}"
    )
    return bool(sent) and sound and not (lost or doubled or crashes or left)


def run(*arguments: str) -> str:
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            evlog(list(arguments))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(errors.getvalue()) from None
    return output.getvalue()


def outcome(home: Home) -> tuple[object, ...]:
    notes = {path: path.read_bytes() for path in Path(home.vault).rglob("*.md")}
    held = bool(holding_secret(home))
    return run("export", "--all"), notes, held, compare.compare(Log(home))


def interrupt(folder: Path, rounds: int, rng: random.Random) -> bool:
    home, before, source = Home(str(folder / "store")), folder / "before", folder / "in.jsonl"
    os.environ["EVLOG_HOME"] = home.path
    lines = [
        {
            "text": f"Part {n} of {SECRET if n % 9 == 0 else 'the plan'}",
            "at": f"2026-03-0{n % 9 + 1}",
        }
        for n in range(40)
    ]
    source.write_text("".join(json.dumps(line | {"project": "bench"}) + "\n" for line in lines))
    run("update")
    good = True
    for command in (
        ("import", "jsonl", str(source)),
        ("update",),
        ("replay",),
        ("purge", "--matching", SECRET, "--yes"),
    ):
        if command == ("update",):
            shutil.rmtree(home.views)
        shutil.rmtree(before, ignore_errors=True)
        shutil.copytree(home.path, before)
        start = time.monotonic()
        run(*command)
        duration, expected = time.monotonic() - start, outcome(home)
        cut = wrong = 0
        for _ in range(rounds):
            shutil.rmtree(home.path)
            shutil.copytree(before, home.path)
            process = Process(target=run, args=command)
            process.start()
            time.sleep(rng.uniform(0, duration))
            process.kill()
            process.join()
            cut += process.exitcode != 0
            run(*command)
            wrong += outcome(home) != expected
        print(f"{command[0]}: {rounds} rounds, {cut} cut short, {wrong} ended differently")
        good &= not wrong
    return good


def is_json_or_nothing(output: bytes) -> bool:
    try:
        return isinstance(json.loads(output or b"{}"), dict)
    except ValueError:
        return False


def run_hooks(folder: Path) -> bool:
    home = Home(str(folder / "hindered"))
    os.environ["EVLOG_HOME"] = home.path
    run("remember", "Deploys happen on Tuesdays", "--project", str(folder))
    log, good = Log(home), True

    def slowest(trouble: str) -> bool:
        times, faulty = [], 0
        for event in EVENTS:
            payload = {"hook_event_name": event, "session_id": "bench", "cwd": str(folder)}
            data = json.dumps(payload | {"prompt": "When are deploys?"}).encode()
            start = time.monotonic()
            # The process itself: the installed shell line ends in `|| true`, and cannot fail.
            hook = subprocess.run(commands.hook_arguments(home), input=data, capture_output=True)
            times.append(time.monotonic() - start)
            if hook.returncode or hook.stderr or not is_json_or_nothing(hook.stdout):
                faulty += 1
        print(
            f"{trouble}: of {len(times)} hooks, {faulty} failed or printed stray text, "
            f"and the slowest took {max(times):.2f} s"
        )
        return max(times) < 1 and not faulty

    with home.lock("worker", 0):
        with log.locked():
            good &= slowest("log held")
        with home.lock("view-graph", 0):
            good &= slowest("view held")
        shutil.rmtree(home.views)
        good &= slowest("views missing")
        for trouble, size in (("log cut", 3 * 4096), ("log empty", 0)):
            os.truncate(Path(home.log, log.generation, "data.mdb"), size)
            good &= slowest(trouble)
    return good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("kills", 1000), ("writers", 16), ("rounds", 50), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument(
        "--hooks", action="store_true", help="also time hooks beside a damaged store"
    )
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder:
        results = [kill_writers(Path(folder), options.writers, options.kills, rng)]
        if options.rounds:
            results.append(interrupt(Path(folder), options.rounds, rng))
        if options.hooks:
            results.append(run_hooks(Path(folder)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
