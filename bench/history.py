"""A seeded, made-up history with the proportions of real Claude Code sessions.

    python bench/history.py HOME [--events N] [--seed S] [--project FOLDER]

A session has about 75 events and a turn about 15. The mix of tools, the lengths of prompts and
replies, and the shares of sessions with tasks, commits, plans and compactions follow the public
sessions of entireio/cli. Words follow Zipf's law, with an exponent at which the vocabulary grows
no more slowly than in those sessions. Ten events give about one memory.
"""

import argparse
import os
import random
from collections.abc import Iterator
from itertools import accumulate, islice
from math import log

import msgspec

from evlog.eventlog import clock, events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.project import locate
from evlog.eventlog.record import BASE, Record, make_id
from evlog.projections.runtime import registry, runner

PROJECTS = [f"example.com/acme/{n}" for n in ("shop", "api", "blog", "infra", "app", "docs")]
END = clock.parse("2026-12-01T00:00:00Z")[0]  # Every history ends about here.
_EVENTS_A_DAY = 600
_VOCABULARY = 60_000
_COMMON = """the to a is in and of it that for this we with not be on test when file are now so
    but error from if all session should can function code new by change only use check add before
    after call return value which does user data run path branch state config commit request each
    cache type list name message hook build update log fix case first one more same missing field
    client server query index token timeout retry parse handler empty default option""".split()  # noqa: SIM905
_TECHNOLOGIES = ("Postgres", "Redis", "SQLite", "Kafka", "Docker", "pytest", "React", "GraphQL")
_TOOLS = {"Bash": 30, "Read": 25, "Edit": 21, "Grep": 13, "Glob": 1, "WebFetch": 1}


class History:
    """Makes records, and prompts in the same words. The first project is the busiest."""

    def __init__(self, seed: int = 0, project: str = "") -> None:
        self.seed, self.rng = seed, random.Random(seed)
        self.projects = [project or PROJECTS[0], *PROJECTS[1:]]
        syllables = [c + v for c in "bcdfghklmnprstvz" for v in ("a", "e", "i", "o", "u", "or")]
        rare = (self.rng.choices(syllables, k=2 + n // 9000 % 3) for n in range(_VOCABULARY))
        self.vocabulary = list(dict.fromkeys([*_COMMON, *map("".join, rare)]))
        self._zipf = list(accumulate((n + 12) ** -1.45 for n in range(len(self.vocabulary))))
        self._names = [f"{self.rare()}_{self.rare()}" for _ in range(30_000)]
        self._paths = [f"src/{self.rare()}/{name}.py" for name in self._names[::10]]
        self._episodes: list[str] = []
        self._faults = [self.words(4) for _ in range(2000)]

    def words(self, count: int) -> str:
        return " ".join(self.rng.choices(self.vocabulary, cum_weights=self._zipf, k=count))

    def rare(self) -> str:
        return self.vocabulary[int(len(_COMMON) * 200 ** self.rng.random())]

    def file(self) -> str:
        return self._favourite(self._paths)

    def name(self) -> str:
        return self._favourite(self._names)

    def _favourite(self, items: list[str]) -> str:
        return items[int(len(items) ** self.rng.random()) - 1]

    def _size(self, median: float, p99: float) -> int:
        return round(self.rng.lognormvariate(log(median), log(p99 / median) / 2.33))

    def text(self, characters: int) -> str:
        """Return sentences, some of which name a path, an identifier or a technology."""
        parts, rng = [], self.rng
        while characters > 0:
            sentence = self.words(min(rng.randint(6, 22), characters // 6 + 3)).capitalize()
            if (roll := rng.random()) < 0.15:
                sentence += f" in `{self._favourite(self._paths)}`"
            elif roll < 0.3:
                sentence += f" with `{self.name()}`"
            elif roll < 0.34:
                sentence += f" on {rng.choice(_TECHNOLOGIES)}"
            parts.append(sentence + rng.choice((". ", ". ", ".\n\n", ":\n- ")))
            characters -= len(parts[-1])
        return "".join(parts).rstrip(" \n:-")

    def prompt(self) -> str:
        if self.rng.random() < 0.12:
            return self.rng.choice(("yes", "commit", "go ahead", "run the tests"))
        return self.text(min(self._size(79, 1531), 8000))

    def command(self) -> str:
        path = self._favourite(self._paths)
        return self.rng.choice(
            (
                *("pytest -q 2>&1 | tail -15", "ruff format . && ruff check .", "git status"),
                f"pytest tests/test_{self.name()}.py -x 2>&1 | tail -{self.rng.randint(5, 60)}",
                f'grep -n "def {self.name()}\\|class {self.rare()}" {path} | head -20',
                f"git diff main..HEAD -- {path} | tail -60",
                f"cd /home/dev/{self.rare()} && python scripts/{self.name()}.py --{self.rare()}",
                f"gh api repos/acme/shop/pulls/{self.rng.randint(1, 9999)}/comments --jq .body",
            )
        )

    def _failure(self, turn: str, files: list[str]) -> Iterator[events.Event]:
        words = self._favourite(self._faults)
        command, fault = "ruff check .", events.Fault(rule="F821", error=words, file=files[0])
        if self.rng.random() < 0.15:
            command = "pytest -q 2>&1 | tail -15"
            fault = events.Fault(f"tests/test_app.py::test_{words.replace(' ', '_')}", "", "1 == 2")
        output = f"{fault.test or fault.file}: {fault.error}"
        yield _shell(turn, command, failed=True, output=output, faults=(fault,))
        yield events.ToolUsed("Edit", turn, path=self.rng.choice(files), kind="edit")
        yield _shell(turn, command, passed=True)

    def turn(self, cwd: str = "", branch: str = "main", tasks: int = 0) -> Iterator[events.Event]:
        """Yield one prompt, the work that answers it, and the reply."""
        rng, turn = self.rng, f"{self.rng.getrandbits(144):036x}"
        files = [self.file() for _ in range(4)]
        yield events.PromptSubmitted(self.prompt(), turn=turn, cwd=cwd, branch=branch)
        if rng.random() < 0.05:
            yield events.PlanApproved(f"# Plan: {self.words(6)}\n\n{self.text(3000)}", turn)
        if rng.random() < 0.01:
            yield events.QuestionsAnswered(((f"{self.words(9)}?", self.words(3)),), turn)
        for key in map(str, range(tasks)):
            item = events.TaskItem(key, self.words(6), self.text(50), "created")
            yield events.TasksChanged((item,), turn=turn)
        for tool in rng.choices(list(_TOOLS), list(_TOOLS.values()), k=self._size(8, 90)):
            if rng.random() < 0.1:
                yield events.RemarkMade(self.text(self._size(120, 900)), turn)
            if tool != "Bash":
                path = rng.choice(files) if tool in ("Read", "Edit") else ""
                yield events.ToolUsed(tool, turn, path=path, kind=tool.lower() if path else "other")
            elif rng.random() < 0.07:
                yield from self._failure(turn, files)
            else:
                yield _shell(turn, self.command())
        for key in map(str, range(tasks)):
            if rng.random() < 0.9:
                yield events.TasksChanged((events.TaskItem(key, status="completed"),), turn=turn)
        if rng.random() < 0.13:
            subject, body = self.words(7).capitalize(), self.text(220)
            command = f"git commit -m \"$(cat <<'EOF'\n{subject}\n\n{body}\nEOF\n)\""
            commit = events.Commit(f"{subject}\n\n{body}", f"{rng.getrandbits(28):07x}", branch)
            yield _shell(turn, command, commits=(commit,))
        reply = self.text(min(self._size(826, 4274), 9000))
        if rng.random() < 0.1:
            reply += f"\n\nNoted ({rng.choice(('decision', 'lesson'))}): {self.words(24)}."
        yield events.ReplyGiven(reply, turn)
        if rng.random() < 0.045:
            yield events.CompactionFinished(self.text(5500), turn)

    def session(self, cwd: str) -> Iterator[events.Event]:
        rng = self.rng
        branch = "main" if rng.random() < 0.4 else f"dev/{self.rare()}"
        yield events.SessionStarted("startup", cwd, branch)
        yield events.ContextGiven("start", self._pick(12), rng.randint(300, 1200))
        tasks = rng.randint(2, 5) if rng.random() < 0.34 else 0
        for number in range(max(1, self._size(3.3, 19))):
            yield from self.turn(cwd, branch, 0 if number else tasks)
        if rng.random() < 0.15:
            kind = rng.choice(("decision", "decision", "context", "lesson", "task"))
            choice = f"Use {rng.choice(_TECHNOLOGIES)} for {self.rare()} {self.words(1)}. "
            yield events.MemoryAdded(choice * (kind == "decision") + self.text(140), kind)
        if rng.random() < 0.2:
            yield events.MemoriesRecalled(self._pick(3))
        if rng.random() < 0.02:
            yield events.MemoryForgotten(*self._pick(1))
        yield events.SessionEnded("other")

    def _pick(self, count: int) -> tuple[str, ...]:
        return tuple(self.rng.choices(self._episodes or [""], k=count))

    def record(self, event: events.Event, project: str, session: str, time: int) -> Record:
        """Wrap an event. It holds no secret, so it can go round the recorder, which is slower."""
        name = f"{self.rng.getrandbits(80):020x}"
        trust = "user" if isinstance(event, (events.PromptSubmitted, events.Mark)) else "agent"
        if isinstance(event, events.PromptSubmitted):
            self._episodes.append(make_id(name, "episode"))
        client = "claude-code" if session else ""
        where = (time, 60, project, session, BASE, trust)
        return Record(name, "0123456789ab", "dev", *where, event.TAG, 1, _encode(event), client)

    def records(self, count: int) -> Iterator[Record]:
        """Yield ``count`` records, oldest first."""
        return islice(self._endless(END - count * clock.DAY // _EVENTS_A_DAY), count)

    def _endless(self, time: int) -> Iterator[Record]:
        pause = clock.DAY // _EVENTS_A_DAY - 33 * clock.SECOND  # What each event adds to a break.
        while True:
            [project] = self.rng.choices(self.projects, (12, 5, 3, 2, 1, 1))
            session, rest = f"{self.rng.getrandbits(144):036x}", 0
            for event in self.session(f"/home/dev/{project.rpartition('/')[2]}"):
                time, rest = time + self.rng.randint(1, 66 * clock.SECOND), rest + pause
                yield self.record(event, project, session, time)
            time += rest


def _shell(turn: str, command: str, **fields: object) -> events.ToolUsed:
    status = 1 if fields.get("failed") else 0
    return events.ToolUsed("Bash", turn, command=command, kind="shell", status=status, **fields)


_encode = msgspec.msgpack.Encoder().encode


def fill(home: Home, count: int, seed: int = 0, folder: str = "") -> History:
    """Append a history. With ``folder``, that is its busiest project, and carries the summary."""
    history = History(seed, locate(folder).project if folder else "")
    records, store = history.records(count), Log(home)
    while batch := list(islice(records, 10_000)):
        store.append(batch)
    if folder:
        placed = events.SummaryPlaced(os.path.join(locate(folder).root, "CLAUDE.md"))
        record = history.record(placed, history.projects[0], "", END)
        store.append([msgspec.structs.replace(record, id=make_id(placed.key))])
    return history


def build(home: Home, count: int, seed: int = 0, folder: str = "") -> History:
    """Append a history, and build every view but ``vectors``."""
    history = fill(home, count, seed, folder)
    runner.update(Log(home), registry.prompt_views(home))
    return history


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build a store from a made-up history.")
    parser.add_argument("home", help="a folder that does not exist yet")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--project", default="", metavar="FOLDER", help="the busiest project")
    options = parser.parse_args()
    if os.path.exists(Home(options.home).log):
        parser.error(f"{options.home} holds a log already; name a new folder")
    build(
        Home(options.home),
        options.events,
        options.seed,
        options.project and os.path.abspath(options.project),
    )
