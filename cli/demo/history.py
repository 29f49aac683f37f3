"""Some weeks of made-up work for ``evlog demo --ui``, played through the hooks' own code.

The sessions in ``history.toml`` are captured, redacted and answered as live ones are. They are only
dated back, and played in this process, which is far quicker than one process for each event.
"""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

import msgspec

from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, disk, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.hooks import respond
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients.interface import Client, Hook
from evlog.hooks.clients.wire import Object
from evlog.projections.graph import listing

_MINUTE = 60 * clock.SECOND


class _Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One tool call: a file that is read or edited, a command, or a commit."""

    read: str = ""
    edit: str = ""
    run: str = ""
    output: str = ""
    status: int = 0
    commit: str = ""


class _Turn(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """In ``reply``, ``<id of WORDS>`` stands for the id of the memory that starts so."""

    prompt: str
    reply: str
    steps: list[_Step] = []


class _Session(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    hours_ago: int
    client: str
    title: str
    turn: list[_Turn]
    project: str = "shop"


class _Script(msgspec.Struct, frozen=True):
    session: list[_Session]


class _Player(Client):
    """An adapter that reports what it is handed, in the name of a real client."""

    def __init__(self, home: Home, session: _Session, folder: str) -> None:
        self.name, self.home, self.folder = session.client, home, folder
        self.session, self.turn = str(uuid.uuid4()), ""
        self.time = clock.now() - session.hours_ago * 60 * _MINUTE
        self.hook: Hook | None = None

    def read(self, payload: Object, home: Home) -> Hook | None:
        return self.hook

    def render(self, hook: Hook, text: str, notice: str) -> str:
        return text

    def send(self, what: events.Event | ShellRun) -> None:
        self.time += _MINUTE
        where = Where(self.session, self.folder, turn=self.turn, time=self.time)
        self.hook = Hook("demo", where, (Happening(what, where),))
        respond.answer(self.home, {}, "", client=self)


@contextmanager
def scratch_store() -> Iterator[tuple[Home, str]]:
    """Yield a home that holds the history, and its main project's folder. Both are then deleted."""
    if respond.is_off():
        raise EvlogError("EVLOG_OFF turns the hooks off", "unset it to see the demo")
    with tempfile.TemporaryDirectory(prefix="evlog-demo-", ignore_cleanup_errors=True) as scratch:
        yield fill(scratch)


def fill(scratch: str) -> tuple[Home, str]:
    """Play the history into a new home in this folder."""
    home = Home(os.path.join(scratch, "home"))
    home.create()
    disk.write(home.config, b'author = "dev"\n')
    text = files(__package__).joinpath("history.toml").read_bytes()
    for session in msgspec.toml.decode(text, type=_Script).session:
        _play(home, session, _repository(scratch, session.project))
    folder = os.path.join(scratch, "shop")
    with _workspace(home, folder).graph():
        return home, folder


def _workspace(home: Home, folder: str) -> Workspace:
    return Workspace(home=home, cwd=folder, agent="", client="", passive=True)


def _repository(scratch: str, name: str) -> str:
    """Make as much of a git repository as gives a project its key and its branch."""
    folder = os.path.join(scratch, name)
    remote = f'[remote "origin"]\n\turl = https://example.com/{name}.git\n'
    disk.write(os.path.join(folder, ".git", "config"), remote.encode())
    disk.write(os.path.join(folder, ".git", "HEAD"), b"ref: refs/heads/main\n")
    return folder


def _play(home: Home, session: _Session, folder: str) -> None:
    player = _Player(home, session, folder)
    player.send(events.SessionStarted("startup"))
    for turn in session.turn:
        player.turn = str(uuid.uuid4())
        player.send(events.PromptSubmitted(turn.prompt))
        for step in turn.steps:
            player.send(_call(step, folder))
        reply = re.sub(r"<id of (.+?)>", lambda m: _id_of(home, folder, m[1]), turn.reply)
        player.send(events.ReplyGiven(reply.strip()))
    player.send(events.SessionTitled(session.title))


def _call(step: _Step, folder: str) -> events.ToolUsed | ShellRun:
    if step.run:
        return ShellRun(step.run, step.output, step.status)
    if step.commit:
        commit = events.Commit(step.commit, make_id(step.commit)[:7], "main")
        command = f'git commit -am "{step.commit}"'
        return events.ToolUsed(command=command, kind="shell", status=0, commits=(commit,))
    path = os.path.join(folder, step.read or step.edit)
    disk.make_folder(os.path.dirname(path))
    disk.touch(path)
    return events.ToolUsed(path=path, kind="read" if step.read else "edit")


def _id_of(home: Home, folder: str, start: str) -> str:
    with _workspace(home, folder).graph() as db:
        memories = listing.memories(db, listing.Filter(types=("decision", "task")))
        return next(memory.id[:8] for memory in memories if memory.text.startswith(start))
