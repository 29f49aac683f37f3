"""How a conversation is read from any client's history. Nothing here writes to a history."""

import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from evlog.eventlog import clock, encoding, events, state
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.project import is_within
from evlog.eventlog.record import make_id
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls, payloads, prompts
from evlog.hooks.clients.common.numbering import Numbering
from evlog.hooks.clients.common.seen import Seen
from evlog.hooks.clients.interface import Client, History, Live
from evlog.projections.memory.rules.prompts import DISTILLER

# What an import may leave out, as it tells the user.
COPIES = "turns that are copies of another session's"
NOT_TYPED = "messages that nobody typed"
OTHER_PROGRAMS = "sessions that a memory tool ran"
_LONGEST_LINE = 200_000_000  # Characters. Some histories are one line.


class SessionReader(History):
    """Reads a file from its start. ``resume`` is the time of its last prompt.

    A subclass moves ``where`` along, and reports what it finds through ``ask``, ``say`` and
    the like. These tell a reply from a remark, and an approved plan from a proposed one.
    """

    def __init__(
        self, client: Client, path: str, live: Live | None = None, home: Home | None = None
    ) -> None:
        super().__init__()
        self.client, self.path, self.live, self.home = client, path, live, home
        self.where = Where(launch=live.launch if live else "")
        self.asked: dict[str, int] = {}  # The time of each of the session's prompts, by its key.
        self.seen = Seen()
        self.is_unattended = False  # A timer began the turn, so its words are not the user's work.
        self._said: Happening | None = None  # It is the reply, unless the turn goes on.
        self._plan: Happening | None = None  # The next prompt approves it, or does not.
        self._questioned: Happening | None = None  # A plan that the user has only asked about.
        self.prepare()

    def prepare(self) -> None:
        """Set up a subclass's own state."""

    def happenings(self) -> Iterator[Happening]:
        """Yield all that the file holds, counting each entry that is ``understood``."""
        raise NotImplementedError

    def is_new(self, happening: Happening) -> bool:
        """Say whether an earlier reading may have missed this, and move ``resume`` along."""
        if isinstance(happening.what, events.PromptSubmitted):
            self.resume = happening.where.time
        is_rewind = isinstance(happening.what, events.TurnsRewound)  # It may be of any turn.
        return not self.live or is_rewind or happening.where.time >= self.live.resume

    def __iter__(self) -> Iterator[Happening]:
        foreign: set[str] = set()
        for happening in self.happenings():
            what, where = happening.what, happening.where
            if isinstance(what, events.PromptSubmitted) and where.session not in foreign:
                if what.text.startswith(DISTILLER) or prompts.is_observer(what.text, where.cwd):
                    foreign.add(where.session)
                    self.left_out[OTHER_PROGRAMS] += 1
                elif not what.is_users:
                    self.left_out[NOT_TYPED] += 1
            if where.session not in foreign and self.is_new(happening):
                yield happening

    def require_understood(self) -> None:
        """Refuse to import a file that has nothing of a conversation."""
        if not self.understood and not self.live and os.path.getsize(self.path):
            raise EvlogError(f"it is damaged, or is not a history of {self.client.title}")

    def lines(self, path: str) -> Iterator[wire.Object]:
        """Yield the objects of a file that has one on each line. Count the lines that have none."""
        for line in _lines(path):
            found = wire.objects(line.encode())
            if not found:
                self.unreadable += 1
            yield from found

    def move(self, **fields: Any) -> None:
        """Change where the next things happen."""
        self.where = replace(self.where, **fields)

    def tick(self, moment: int = 0) -> None:
        """Go on to the next entry. A clock can run backwards, and the entries cannot."""
        moment = moment or self.where.time or int(os.path.getmtime(self.path) * clock.SECOND)
        self.move(time=max(moment, self.where.time + 1))

    # The conversation.

    def ask(self, prompt: Happening, approves: bool = False) -> Iterator[Happening]:
        """Begin a turn. With ``approves``, the user accepts the plan that was proposed."""
        waiting = self._plan or self._questioned
        plan = waiting if approves else None
        self._questioned = waiting if not approves and "?" in _text(prompt) else None
        if plan:
            self._plan = None
        yield from self.finish()
        self.where = prompt.where
        self.asked[prompt.key] = prompt.where.time
        yield prompt
        if plan:
            self.tick()
            yield calls.stated(events.PlanApproved(_text(plan)), self.where)

    def say(self, text: str, key: str = "") -> Iterator[Happening]:
        """Take the agent's text. What follows shows whether it is the turn's reply."""
        if text.strip() and not self.where.subagent and not self.is_unattended:
            yield from self.go_on()
            self._said = Happening(events.RemarkMade(text.strip()), self.where, key=key)

    def propose(self, plan: str) -> None:
        """Take a plan that waits for the user's word."""
        if plan.strip() and not self.where.subagent:
            self._plan = Happening(events.ReplyGiven(plan.strip()), self.where)

    def go_on(self) -> Iterator[Happening]:
        """The agent goes on working, so its last text was a remark."""
        said, self._said = self._said, None
        if said:
            yield said

    def answer(self) -> Iterator[Happening]:
        """The agent is done, so its last text was the reply."""
        said, self._said = self._said, None
        if said:
            yield self.reply(_text(said), said)

    def reply(self, text: str, said: Happening) -> Happening:
        """Return a text as the reply, with the id that a hook gives it."""
        return replace(said, what=events.ReplyGiven(text))

    def finish(self) -> Iterator[Happening]:
        """The turn is over. A plan that was not approved is only something that the agent said."""
        yield from self.answer()
        plan, self._plan = self._plan, None
        if plan:
            yield plan

    def stop(self, cause: str) -> Iterator[Happening]:
        """The turn was cut short, for a cause in the client's words."""
        yield from self.go_on()
        if self.where.turn and not self.where.subagent:
            yield Happening(payloads.stopped(cause), self.where)

    def take_back(self, keys: Iterable[str]) -> Iterator[Happening]:
        """The user undid the turns of these prompts."""
        for key in filter(None, keys):
            yield Happening(events.TurnsRewound((key,)), self.where)

    def load_seen(self, name: str) -> None:
        """Begin a session whose client deletes undone turns. ``settle`` ends it."""
        if self.home:
            self.seen = state.load(self.home.state("prompts", make_id(name)), Seen, Seen())

    def settle(self, name: str, as_of: int, undone: Collection[str] = ()) -> Iterator[Happening]:
        """Take back the turns that are ``undone`` or gone, and restore those that are back."""
        if as_of < self.seen.as_of:
            return  # This is an older copy of the history.
        perhaps_there = self.seen.times if self.unreadable else {}
        there = {key for key in perhaps_there if not self.seen.is_taken_back(key)}
        self.seen.compare(self.asked, (there | self.asked.keys()) - set(undone))
        self.seen.as_of = as_of
        if self.home and self.seen.times:
            state.save(self.home.state("prompts", make_id(name)), self.seen)
        yield from self.seen.rewinds(self.where)

    def changed_at(self) -> int:
        """Return when the file was last changed. Of a copy, only its last entry tells."""
        path = os.path.abspath(self.path)
        is_own = self.live or any(is_within(path, top) for top in self.client.history_folders())
        return int(os.path.getmtime(path) * clock.SECOND) if is_own else self.where.time

    def name(self, title: str, by_user: bool = False) -> Iterator[Happening]:
        """The session has this title."""
        if title.strip() and self.asked and not self.where.subagent:
            yield Happening(events.SessionTitled(title.strip(), by_user), self.where)


class NumberedReader(SessionReader):
    """The reader of a client whose hooks give no ids."""

    has_times = True  # False if the times are the file's, and so differ at each reading.

    def prepare(self) -> None:
        self.numbering = Numbering()

    def ask_numbered(
        self, text: str, what: events.PromptSubmitted, approves: bool = False
    ) -> Iterator[Happening]:
        """Begin the turn of a message with this text, of which the user typed ``what``."""
        yield from self.answer()  # It is counted before the prompt, as by hooks.
        prompt = self.numbering.prompt(text, what, self.where)
        while self.has_times and self.seen.was_earlier(prompt.key, self.where.time):
            prompt = self.numbering.prompt(text, what, self.where)  # Hooks counted that one too.
        yield from self.ask(prompt, approves)

    def reply(self, text: str, said: Happening) -> Happening:
        return self.numbering.reply(text, said.where)

    def counts_before(self, stamp: str) -> dict[str, int]:
        """Return what the history had counted by the time of a hook's payload."""
        moment, earlier = moment_of(stamp), 0
        try:
            for happening in self.happenings():
                if happening.where.time >= moment:
                    break
                earlier = len(self.numbering.counted)
        except (EvlogError, OSError):
            return {}
        return Counter(self.numbering.counted[:earlier])


def moment_of(stamp: str) -> int:
    """Return the moment of an ISO 8601 time, or 0 if it is none."""
    try:
        return clock.parse(stamp)[0]
    except EvlogError:
        return 0


def open_database(path: str) -> sqlite3.Connection:
    """Open a client's database so that no file is made or changed."""
    # Opening a database whose log is gone would make that log again, unless it is immutable.
    mode = "" if os.path.exists(f"{path}-wal") else "&immutable=1"
    db = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro{mode}", uri=True)
    db.row_factory = sqlite3.Row
    db.text_factory = lambda data: data.decode(errors="replace")
    return db


def _text(said: Happening) -> str:
    return str(getattr(said.what, "text", ""))


def _lines(path: str) -> Iterator[str]:
    if not path.endswith(".zst"):
        with open(path, "rb") as file:
            yield from (line for _, line in encoding.lines(file, "replace", _LONGEST_LINE))
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.open(path, "rt", encoding="utf-8", errors="replace") as text:
            yield from filter(str.strip, text)
    except (zstd.ZstdError, EOFError) as error:
        raise EvlogError(f"it cannot be decompressed ({error})") from None
