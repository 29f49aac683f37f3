"""Ids for the prompts, tool calls and replies of clients that give them none.

An id is made of the session, of what was said or done, and of how often the session has said or
done the same before. A history's reader counts as it goes, and hooks keep their count in a file,
so both arrive at the same id. A hook that is missed disturbs only the repeats of that one thing.
"""

import os
import time
from collections.abc import Callable

from msgspec.structs import replace

from evlog.eventlog import disk, events
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.hooks.capture.happenings import Happening, Where, fingerprint
from evlog.hooks.clients.common import calls

_KEPT_SECONDS = 35 * 86_400


class Numbering:
    """One session's count, as a history's reader keeps it."""

    def __init__(self, session: str) -> None:
        self.session = session
        self.turn = ""
        self.counts: dict[str, int] = {}
        self.counted: list[str] = []  # In order, once for each time.

    def prompt(self, text: str, where: Where) -> Happening:
        """Begin a turn."""
        self.turn = self._next_id(f"prompt {fingerprint(text, 400)}")
        return Happening(events.PromptSubmitted(text), self._in_turn(where), key=self.turn)

    def tool(self, made: list[calls.Call], where: Where, name: str) -> list[Happening]:
        """Return the happenings of a tool call."""
        call_id = self._next_id(calls.subject(made))
        return calls.happenings(made, self._in_turn(where), name, call_id)

    def reply(self, text: str, where: Where) -> Happening:
        """Return a reply. Its last line names it, since a hook may get more of the turn's text."""
        text = text.strip()
        last_line = text.rpartition("\n")[2]
        key = self._next_id(f"reply {fingerprint(last_line, 400)}")
        return Happening(events.ReplyGiven(text), self._in_turn(where), key=key)

    def remark(self, text: str, where: Where) -> Happening:
        """Return text from the middle of a turn. Only a history has it."""
        return Happening(events.RemarkMade(text.strip()), self._in_turn(where))

    def _in_turn(self, where: Where) -> Where:
        return replace(where, turn=self.turn)

    def _next_id(self, subject: str) -> str:
        digest = make_id(self.session, subject)
        return make_id(digest, str(self._count(digest)))

    def _count(self, digest: str) -> int:
        self.counted.append(digest)
        self.counts[digest] = self.counts.get(digest, 0) + 1
        return self.counts[digest]


class SavedNumbering(Numbering):
    """The count that a session's hooks share, with notes for its later hooks.

    ``stamp`` tells this payload from others, so that one delivered twice is counted once. The
    file is only appended to, and a later line for a name overrides an earlier one.
    """

    def __init__(self, home: Home, session: str, stamp: str) -> None:
        super().__init__(session)
        self._stamp = make_id(stamp) if stamp else os.urandom(10).hex()
        self._path = home.state("numbering", make_id(session))
        self._numbers: dict[tuple[str, str], int] = {}
        self.notes: dict[str, str] = {}
        for line in (disk.read(self._path) or b"").decode(errors="replace").splitlines():
            match line.split():
                case ["count", digest, number, seen_at] if number.isdecimal():
                    self.counts[digest] = max(int(number), self.counts.get(digest, 0))
                    self._numbers[digest, seen_at] = int(number)
                case ["note", name, *value]:
                    self.notes[name] = "".join(value)
        self.turn = self.notes.get("turn", "")

    def note(self, name: str, value: str) -> None:
        """Leave one word for later hooks. An empty value takes it back."""
        if self.notes.get(name, "") != value:
            self.notes[name] = value
            self._append(f"note {name} {value}\n")

    def start(self) -> None:
        """Begin or resume the session, which may have gone on without hooks meanwhile."""
        self.note("caught-up", "")
        folder = os.path.dirname(self._path)
        for name in disk.names(folder):
            try:
                if time.time() - os.path.getmtime(os.path.join(folder, name)) > _KEPT_SECONDS:
                    disk.remove(os.path.join(folder, name))
            except OSError:
                continue  # Another session's start has removed it.

    def catch_up(self, counted_by_history: Callable[[], dict[str, int]]) -> None:
        """Once after each start, take over the history's count wherever it is ahead."""
        if self.notes.get("caught-up"):
            return
        self.note("caught-up", "yes")
        counts = counted_by_history()
        ahead = {digest: n for digest, n in counts.items() if n > self.counts.get(digest, 0)}
        self.counts |= ahead
        self._append("".join(f"count {digest} {n} history\n" for digest, n in ahead.items()))

    def prompt(self, text: str, where: Where) -> Happening:
        happening = super().prompt(text, where)
        self.note("turn", self.turn)
        return happening

    def _count(self, digest: str) -> int:
        if (digest, self._stamp) in self._numbers:
            return self._numbers[digest, self._stamp]
        number = super()._count(digest)
        self._append(f"count {digest} {number} {self._stamp}\n")
        return number

    def _append(self, lines: str) -> None:
        try:
            disk.append(self._path, lines.encode())
        except OSError:
            return  # The agent is still told what is known. Storing the record reports the disk.
