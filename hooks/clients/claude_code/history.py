"""The client's transcripts, old and new, read into the records that the hooks would have made.

They also hold what hooks never see: corrections in rejected calls and messages typed mid-turn.
Injected context is in `attachment` lines, which are passed over.
"""

import io
import os
import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from evlog.eventlog import clock, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import locate
from evlog.eventlog.record import Record
from evlog.eventlog.recorder import Recorder
from evlog.hooks.capture import happenings as capture
from evlog.hooks.capture.happenings import Scene
from evlog.hooks.clients import wire
from evlog.projections.memory.rules import prompts

_WANTED = (b'"user"', b'"assistant"', b'"queue-operation"', b'"queued_command"')
# Calls that never ran, for which no hook fires either.
_REFUSED = re.compile(
    r"<tool_use_error>|The user doesn't want|\[Request interrupted|Permission (?:to|for) "
    r"|Claude requested permission|This (?:Bash )?command (?:requires|contains)|PreToolUse"
)


class Transcript:
    """One file, read from a byte offset. Reading again from ``resume`` misses nothing."""

    def __init__(self, recorder: Recorder, path: str, start: int = 0, launch: str = "") -> None:
        self.recorder, self.path, self.resume, self.launch = recorder, path, start, launch
        self.understood = self.unreadable = 0
        self._locate = lru_cache(64)(locate)
        self._time = 0
        self._turn = self._cwd = self._branch = ""
        self._calls: dict[str, wire.Object] = {}
        self._queue: deque[tuple[Scene, str]] = deque()
        self._reply: tuple[Scene, wire.Object, str] | None = None

    def records(self, *, live: bool = False) -> Iterator[Record]:
        """Yield the records. In a ``live`` file, the last text may not be the turn's last."""
        for position, line in self._lines():
            if wire.content(wire.field(line, "message", "content")).startswith(prompts.DISTILLER):
                return
            if line.get("isCompactSummary") or not line.get("isMeta"):
                yield from filter(self._admitted, filter(None, self._read(line, position)))
        if self._reply and (not live or self._reply[1].get("stop_reason") == "end_turn"):
            yield from filter(self._admitted, self._close_turn())

    def _admitted(self, record: Record) -> bool:
        return self.recorder.admits(record.project, record.time, self._cwd)

    def _lines(self) -> Iterator[tuple[int, wire.Object]]:
        with open(self.path, "rb") as file:
            codec = encoding.sniff(file.peek(64))[1]
            source: io.BufferedIOBase = file
            if codec != "utf-8":
                source = io.BytesIO(file.read().decode(codec, "replace").encode())
            position = source.seek(self.resume)
            for data in source:
                if any(mark in data for mark in _WANTED):
                    found = wire.objects(data)
                    self.unreadable += not found
                    yield from ((position, line) for line in found)
                elif data.strip() and not data.rstrip().endswith(b"}"):
                    self.unreadable += 1
                position += len(data)

    def _scene(self, line: wire.Object) -> Scene:
        try:
            moment = clock.parse(wire.text(line, "timestamp"))[0]
        except EvlogError:
            moment = self._time or int(os.path.getmtime(self.path) * clock.SECOND)
        self._time = max(moment, self._time + 1)  # Time can run backwards; the lines cannot.
        self._cwd = wire.text(line, "cwd") or self._cwd
        self._branch = wire.text(line, "gitBranch") or self._branch
        self.launch = self.launch or self._cwd
        place = self._locate(self._cwd, self.launch) if self.launch else self._locate(os.getcwd())
        session = wire.text(line, "sessionId") or os.path.basename(self.path).rpartition(".")[0]
        return Scene(
            self.recorder,
            replace(place, branch=self._branch if self._branch != "HEAD" else ""),
            self._cwd,
            session,
            self._time,
            self._turn,
            (wire.text(line, "agentId") or "subagent") if line.get("isSidechain") else "",
            wire.text(line, "uuid") or f"{session} {self._time}",
        )

    def _read(self, line: wire.Object, position: int) -> Iterator[Record | None]:
        kind = line.get("type")
        if kind == "queue-operation":
            yield from self._queued(line)
        elif wire.field(line, "attachment", "type") == "queued_command":
            yield self._aside(self._scene(line), wire.content(line["attachment"].get("prompt")))
        elif kind in ("user", "assistant") and isinstance(message := line.get("message"), dict):
            self.understood += 1
            scene = self._scene(line)
            if kind == "assistant":
                self._assistant(scene, line, message)
            elif results := [b for b in wire.items(message, "content") if "tool_use_id" in b]:
                scene = replace(scene, turn=scene.turn or wire.text(line, "promptId"))
                about = line if len(results) == 1 else {}
                yield from (self._result(scene, block, about) for block in results)
            elif not scene.subagent:
                yield from self._user(scene, line, wire.content(message.get("content")), position)

    def _user(self, scene: Scene, line: wire.Object, text: str, position: int) -> Iterator[Record]:
        if line.get("isCompactSummary"):
            yield from self._close_turn()
            yield capture.compaction(scene, text)
            return
        if text.startswith("<command-message>"):  # A custom command, which hooks get unexpanded.
            parts = re.findall(r"(?s)<command-(?:name|args)>(.*?)(?:</command-|\Z)", text)
            text = " ".join(parts)
        if text.startswith("[Request interrupted"):
            self._reply = None
        if not text.strip() or text.startswith(("<command-", "<local-", "<bash-", "[Request int")):
            return
        yield from self._close_turn()
        self._turn = wire.text(line, "turnPromptId") or wire.text(line, "promptId")
        self.resume = position
        yield capture.prompt(replace(scene, turn=self._turn), text)

    def _assistant(self, scene: Scene, line: wire.Object, message: wire.Object) -> None:
        calls = [b for b in wire.items(message, "content") if b.get("type") == "tool_use"]
        self._calls.update((wire.text(call, "id"), call) for call in calls)
        copied = wire.text(line, "requestSessionId") not in ("", scene.session) and not scene.turn
        made_up = line.get("isApiErrorMessage") or message.get("model") == "<synthetic>"
        if scene.subagent or copied or made_up:
            return
        if calls:
            self._reply = None
        elif text := wire.content(message.get("content")).strip():
            if self._reply and self._reply[1].get("id") == message.get("id"):
                said = self._reply[2]  # Some clients write a block twice.
                text = said if text in said else f"{said}\n{text}"
            self._reply = (scene, message, text)

    def _close_turn(self) -> Iterator[Record]:
        if self._reply and self._reply[1].get("stop_reason") != "tool_use":
            yield capture.reply(self._reply[0], self._reply[2])
        self._reply = None

    def _result(self, scene: Scene, block: wire.Object, line: wire.Object) -> Record | None:
        name, text = wire.text(block, "tool_use_id"), wire.content(block.get("content"))
        if (call := self._calls.pop(name, None)) is None:
            return None
        if block.get("is_error") and (line.get("toolDenialKind") or _REFUSED.match(text)):
            said = text.partition("the user said:")[2].partition("\n\nNote: The user's next")[0]
            said = said or (text if line.get("holdsPersonsWords") else "")
            return capture.prompt(scene, said, "correction") if said.strip() else None
        whole = line.get("toolUseResult")
        response = whole if isinstance(whole, dict) else text
        error = text if block.get("is_error") else None
        return capture.tool(
            scene, name, wire.text(call, "name"), call.get("input"), response, error
        )

    def _queued(self, line: wire.Object) -> Iterator[Record | None]:
        """A queued message becomes the next prompt (dequeue), or joins this turn (remove)."""
        operation = line.get("operation")
        if operation == "enqueue":
            self._queue.append((self._scene(line), wire.content(line.get("content"))))
        elif operation == "popAll":
            self._queue.clear()
        elif self._queue:
            scene, text = self._queue.popleft()
            if operation == "remove":
                yield self._aside(scene, wire.content(line.get("content")) or text)

    def _aside(self, scene: Scene, text: str) -> Record | None:
        if not text.strip() or text.lstrip().startswith(("<", "{")) or scene.subagent:
            return None
        # A client may note one message both in its queue and as an attachment.
        return capture.prompt(replace(scene, line=scene.session), text, "midturn")
