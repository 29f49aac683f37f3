"""What earlier readings saw of a session, for clients that delete or restore undone turns."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from evlog.eventlog import clock, events
from evlog.hooks.capture.happenings import Happening, Where


class Seen(Struct):
    """A session's prompts by their keys. It holds no text."""

    as_of: int = 0  # When the history was last changed.
    times: dict[str, int] = {}
    changes: dict[str, int] = {}  # How often each was taken back or restored.

    def was_earlier(self, key: str, time: int) -> bool:
        """Say whether this key is that of a deleted prompt, which the user has sent again."""
        return self.times.get(key, time) < time - clock.SECOND

    def is_taken_back(self, key: str) -> bool:
        """Say whether a prompt was taken back, and has not been restored since."""
        return self.changes.get(key, 0) % 2 == 1

    def compare(self, asked: dict[str, int], standing: Collection[str]) -> None:
        """Take in a reading's prompts. Of all that were ever seen, only these still stand."""
        self.times |= asked
        for key in self.times:
            is_gone = key not in standing
            if is_gone != self.is_taken_back(key):
                self.changes[key] = self.changes.get(key, 0) + 1

    def rewinds(self, where: Where) -> Iterator[Happening]:
        """Yield every change again, since an earlier reading's may not have been stored."""
        for key, changes in self.changes.items():
            for number in range(changes):
                what = events.TurnsRewound((key,), restored=bool(number % 2))
                yield Happening(what, where, key=f"rewound {key} {number}" if number else "")
