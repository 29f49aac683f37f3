"""OpenCode's stored sessions, as the happenings that its plugin would have reported."""

from collections.abc import Iterator

from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.interface import History, Live
from evlog.hooks.clients.opencode import messages
from evlog.hooks.clients.opencode.storage import Message, Session, Storage

_MILLISECOND = clock.SECOND // 1000
_LATEST = 200_000_000_000_000  # Milliseconds. A later time is damage, and no date can hold it.


class Reader(History):
    """Every session in a file, or a live one. ``resume`` is the time of that one's last prompt."""

    def __init__(self, path: str, live: Live | None = None) -> None:
        self._storage, self._live = Storage(path), live

    def __iter__(self) -> Iterator[Happening]:
        if self._live and not self._live.session:
            return
        known = self._live.resume if self._live else 0
        for session in self._storage.sessions(self._live.session if self._live else ""):
            self.understood += 1
            for happening in _happenings(session):
                if isinstance(happening.what, events.PromptSubmitted):
                    self.resume = happening.where.time
                if happening.where.time >= known:
                    yield happening
        self.unreadable = self._storage.unreadable


def _happenings(session: Session) -> Iterator[Happening]:
    directory = wire.label(session.directory)
    subagent = "" if session.id == session.root else session.id
    where = Where(session.root, directory, directory, subagent=subagent)
    for message in session.messages:
        if not 0 < message.time.created < _LATEST or message.time.created < session.created:
            continue  # A fork begins with copies of older messages.
        if message.role == "user" and message.text.strip():
            where = replace(where, turn=message.id)
        time = message.time.created * _MILLISECOND
        for happening in _of_message(message, where):
            where = replace(where, time=max(time, where.time + 1))
            yield replace(happening, where=where)


def _of_message(message: Message, where: Where) -> Iterator[Happening]:
    text = "" if where.subagent else message.text.strip()
    if message.role == "user":
        yield from messages.prompt(text, where)
    elif message.role == "compaction":
        if text and not message.error:
            yield Happening(events.CompactionFinished(text), where)
    elif message.role == "assistant" and message.time.completed:
        if not (message.calls or message.error or message.finish == "tool-calls"):
            yield from messages.reply(text, message.id, where)
        elif text:
            yield Happening(events.RemarkMade(text), where, key=message.id)
    for call in message.calls:
        yield from messages.tool(call, where)
