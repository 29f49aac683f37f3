"""OpenCode's stored sessions, as the happenings that its plugin would have reported."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile

from evlog.eventlog import clock, events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls
from evlog.hooks.clients.common.reader import COPIES, SessionReader
from evlog.hooks.clients.opencode import messages
from evlog.hooks.clients.opencode.storage import Storage

_MILLISECOND = clock.SECOND // 1000
_LATEST = 200_000_000_000_000  # Milliseconds. A later time is damage, and no date can hold it.
_UNTITLED = r"(?:New|Child) session - \d"


class Reader(SessionReader):
    """Every session in a file, or a live one."""

    def happenings(self) -> Iterator[Happening]:
        if self.live and not self.live.session:
            return
        storage = Storage(self.path)
        for info, found in storage.sessions(self.live.session if self.live else ""):
            self.understood += 1
            self.unreadable = storage.unreadable
            yield from self._session(info, found)

    def _session(self, info: wire.Object, found: list[wire.Object]) -> Iterator[Happening]:
        folder, root = wire.label(wire.text(info, "directory")), info["root"]
        subagent = "" if wire.text(info, "id") == root else wire.text(info, "id")
        main = wire.label(wire.text(info, "worktree")).rstrip("/")  # Without git it is `/`.
        launch = main if main and not os.path.isdir(folder) else folder  # A worktree was removed.
        self.where, self.asked = Where(root, folder, launch, subagent=subagent), {}
        kept_as = f"{root} {info.get('table')}"  # The two versions' copies may differ.
        self.load_seen(kept_as)
        self._found = found
        for message in found:
            created = wire.number(message, "time", "created")
            if max(wire.number(info, "time_created"), 1) <= created < _LATEST:
                self.tick(created * _MILLISECOND)
                yield from self._message(message)
            elif message.get("role") == "user":
                self.left_out[COPIES] += 1  # A fork begins with copies of older messages.
        if not re.match(_UNTITLED, wire.text(info, "title")):
            yield from self.name(wire.text(info, "title"))
        if subagent:
            return
        # `/undo` names the first message that it takes back. The next prompt deletes them.
        first = wire.text(wire.decoded(info.get("revert")), "messageID")
        names = [wire.text(message, "id") for message in found]
        undone = names[names.index(first) :] if first and first in names else []
        changed = max(wire.number(info, "time_updated") * _MILLISECOND, self.where.time)
        yield from self.settle(kept_as, changed, undone)

    def _message(self, message: wire.Object) -> Iterator[Happening]:
        name, parts, error = wire.text(message, "id"), message["parts"], message.get("error")
        said = [part for part in parts if not part.get("synthetic") and not part.get("ignored")]
        text = wire.content(said).strip()
        role = "compaction" if message.get("summary") is True else message.get("role")
        ended = [p for p in parts if wire.text(p, "state", "status") in ("completed", "error")]
        if role == "user" or (role == "synthetic" and text.startswith(messages.GOAL)):
            yield from self._user(name, text, parts)
        elif role == "compaction" and text and not error and not self.where.subagent:
            yield Happening(events.CompactionFinished(text), self.where)
        elif role == "assistant" and wire.number(message, "time", "completed"):
            yield from self.say(text, key=name)
            goes_on = ended or error or message.get("finish") == "tool-calls"
            yield from self.go_on() if goes_on else self.answer()
        for part in ended:
            self.tick()
            yield from messages.tool(_call(part), self.where)
        if role == "assistant" and error:
            self.tick()
            yield from self.stop(" ".join(wire.strings(error)[:2]))

    def _user(self, name: str, text: str, parts: list[wire.Object]) -> Iterator[Happening]:
        commands = [part["command"] for part in parts if wire.text(part, "command")]
        text = text or (f"/{commands[0]}" if commands else "")  # It is a subagent's task.
        if text:
            self.move(turn=name)
        if text and not self.where.subagent:
            yield from self.ask(messages.prompt(self.client, text, self.where))
        elif plan := re.match(r"The plan at (.*\.md) has been approved", wire.content(parts)):
            path = os.path.normpath(os.path.join(self.where.cwd, plan[1]))
            if path in self._edited_after(name):
                return  # The file no longer holds what was approved.
            for approved in calls.plan_in(path):
                yield Happening(approved, self.where, key=name)

    def _edited_after(self, name: str) -> set[str]:
        """Return the files that were changed in a later turn than a message's."""
        _, *rest = dropwhile(lambda message: wire.text(message, "id") != name, self._found)
        later = dropwhile(lambda message: message.get("role") != "user", rest)
        parts = (p for m in later for p in m["parts"] if wire.text(p, "state", "status"))
        return calls.edited(c for p in parts for c in messages.tool_calls(_call(p), self.where.cwd))


def _call(part: wire.Object) -> messages.ToolCall:
    """Return a finished call. In version 2, any text after the first says how it ended."""
    state = part["state"]
    error = " ".join(wire.strings(state.get("error"))[-1:]) or "error"
    fields = {
        "name": part.get("tool") or part.get("name"),
        "id": part.get("callID") or part.get("id"),
        "input": state.get("input"),
        "output": wire.text(state, "output") or wire.content(wire.items(state, "content")[:1]),
        "exit": wire.field(state, "metadata", "exit"),
        "answers": wire.field(state, "metadata", "answers") or [],
        "error": error if state["status"] == "error" else "",
    }
    return wire.convert(fields, messages.ToolCall)
