"""The time that evlog adds to a turn in the real client, whose model is a mock that never waits."""

import statistics
import time
from itertools import pairwise

from claude_rig import MockAPI, Turn, run_claude, tool
from client import CLIENT

TURNS, CALLS, SESSIONS = 12, 5, 4


def session(site):
    """Return the seconds until the first request, and those of each later turn."""
    stamps, prompts, script = [], [], []
    for turn in range(TURNS):
        prompts.append(f"{site.prompt()['prompt']} (turn {turn})")
        for call in range(CALLS):
            (path := site.project / f"{turn}-{call}.txt").write_text(site.history.text(1400))
            noted = lambda _, first=not call: not (first and stamps.append(time.monotonic()))  # noqa: E731
            script.append(Turn(tool("Read", file_path=str(path)), when=noted))
        script.append(Turn(site.history.text(800)))
    start = time.monotonic()
    with MockAPI(script) as api:
        where = {"project": site.project, "home": site.folder, "client": CLIENT}
        run = run_claude(api, *prompts, env={"EVLOG_HOME": site.home.path}, **where)
    assert run.returncode == 0 and len(stamps) == TURNS, run.stderr
    site.wait_for_workers()
    return stamps[0] - start, [later - earlier for earlier, later in pairwise(stamps)]


def test_time_added_to_a_turn(large, row):
    large.env |= {"HF_HUB_OFFLINE": "1", "CLAUDE_CONFIG_DIR": str(large.folder / ".claude")}
    starts, turns = ({mode: [] for mode in ("", "command", "resident")} for _ in range(2))
    for _ in range(SESSIONS):
        for mode in turns:
            large.evlog(*(("init", "--yes", "--hooks", mode) if mode else ("uninstall",)))
            first, later = session(large)
            starts[mode].append(first)
            turns[mode] += later
    for what, times in ((f"a turn of {CALLS} tool calls", turns), ("launch", starts)):
        without = statistics.median(times.pop("")) * 1000
        for mode, each in times.items():
            added = statistics.median(each) * 1000 - without
            name = f"Real client: added to {what}, {mode} hooks"
            row(name, added, "ms", detail=f"{without:.0f} ms without evlog")
