"""What the readers of these clients' histories share. None of them writes to a history."""

import os
from collections import Counter
from collections.abc import Iterator

from evlog.eventlog import clock, encoding, events
from evlog.eventlog.errors import EvlogError
from evlog.hooks.capture.happenings import Happening
from evlog.hooks.clients import wire
from evlog.hooks.clients.common.numbering import Numbering
from evlog.hooks.clients.interface import History, Live
from evlog.projections.memory.rules.prompts import DISTILLER


class SessionReader(History):
    """Reads a file from its start. ``resume`` counts the happenings before its last prompt."""

    title = ""  # The client's, for errors.

    def __init__(self, path: str, live: Live | None = None) -> None:
        self.path, self.live = path, live
        self.launch = live.launch if live else ""
        self._time = 0

    def happenings(self) -> Iterator[Happening]:
        """Yield all that the file holds, counting each entry that is ``understood``."""
        raise NotImplementedError

    def __iter__(self) -> Iterator[Happening]:
        known = self.live.resume if self.live else 0
        for index, happening in enumerate(self.happenings()):
            if isinstance(happening.what, events.PromptSubmitted):
                if happening.what.text.startswith(DISTILLER):
                    return
                self.resume = index
            if index >= known:
                yield happening
        if not self.understood and not self.live and os.path.getsize(self.path):
            raise EvlogError(f"it is damaged, or is not a history of {self.title}")

    def lines(self, path: str) -> Iterator[wire.Object]:
        """Yield the objects of a file that has one on each line. Count the lines that have none."""
        with open(path, "rb") as file:
            for _, line in encoding.lines(file, "replace"):
                found = wire.objects(line.encode())
                if not found:
                    self.unreadable += 1
                yield from found

    def time(self, stamp: str) -> int:
        """Return the time of the next entry. Each is later than the one before, to keep order."""
        moment = moment_of(stamp) or self._time or int(os.path.getmtime(self.path) * clock.SECOND)
        self._time = max(moment, self._time + 1)
        return self._time


class NumberedReader(SessionReader):
    """The reader of a client whose hooks give no ids."""

    def __init__(self, path: str, live: Live | None = None) -> None:
        super().__init__(path, live)
        self.numbering = Numbering(live.session if live else "")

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
