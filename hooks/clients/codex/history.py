"""Codex's session files, in three formats.

The present one reports each finished item, under the ids that hooks give. The one before it has
events for messages, and the model's raw calls for tools. The first has raw items alone, without
times or a folder.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.git import remotes
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.codex import items
from evlog.hooks.clients.common import calls
from evlog.hooks.clients.common.reader import SessionReader
from evlog.hooks.clients.interface import Live

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_SUMMARY_PREAMBLE = "Another language model started to solve this problem"
_UNKNOWN_FOLDER = "codex"  # The project of a session that names neither a folder nor a remote.


class _Header(Struct, frozen=True):
    id: str = ""
    session_id: str = ""  # In a subagent's file, the session that it works for.
    cwd: str = ""
    source: Any = None
    git: Any = None
    history_mode: str = ""
    subagent_history_start_ordinal: int = 0


class _Line(Struct, frozen=True):
    type: str = ""
    timestamp: str = ""
    ordinal: int = 0
    payload: dict[str, Any] = {}


class _RawItem(Struct, frozen=True):
    """What the model sent or was sent."""

    type: str = ""
    role: str = ""
    content: Any = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    input: str = ""
    action: Any = None
    output: Any = None


class _Result(Struct, frozen=True):
    output: str
    status: int | None = None
    process: str = ""  # The id of a command that is still running.


class Reader(SessionReader):
    """One session's file, or one subagent's."""

    title = "Codex"

    def __init__(self, path: str, live: Live | None = None) -> None:
        super().__init__(path, live)
        self._header = _Header()
        self._where = Where()
        self._has_turn_ids = False
        self._said = ""  # Text that is the reply, unless the turn goes on.
        self._said_where = Where()
        self._calls: dict[str, _RawItem] = {}
        self._running: dict[str, tuple[_RawItem, str]] = {}

    def happenings(self) -> Iterator[Happening]:
        for value in self.lines(self.path):
            line = wire.convert(value, _Line)
            if not self._header.id:
                self._begin(line, value)
            elif not 0 < line.ordinal < self._header.subagent_history_start_ordinal:
                self._where = replace(self._where, time=self.time(line.timestamp))
                yield from self._read(line) if line.payload else self._first_format(value)
        if not self.live:
            yield from self._close(events.ReplyGiven)

    def _begin(self, line: _Line, value: wire.Object) -> None:
        if line.type == "session_meta":
            header = wire.convert(line.payload, _Header)
        elif not line.type and line.timestamp and "instructions" in value:
            header = wire.convert(value, _Header)
        else:
            return
        self._header = header
        self.understood += 1
        spawned = wire.field(header.source, "subagent")
        parent = wire.text(spawned, "thread_spawn", "parent_thread_id")
        remote = remotes.normalise(wire.text(header.git, "repository_url"))
        self._where = Where(
            session=header.session_id or parent or header.id,
            cwd=wire.label(header.cwd),
            launch=wire.label(header.cwd or remote or _UNKNOWN_FOLDER),
            subagent=header.id if spawned else "",
            time=self.time(line.timestamp),
            branch=wire.text(header.git, "branch"),
        )

    def _read(self, line: _Line) -> Iterator[Happening]:
        payload = line.payload
        kind = wire.text(payload, "type") if line.type == "event_msg" else line.type
        if kind in ("task_started", "turn_context", "item_completed"):
            self._follow(payload)
        if kind == "item_completed":
            yield from self._item(wire.convert(payload.get("item"), items.Item))
        elif kind == "task_complete":
            yield from self._close(events.ReplyGiven)
        elif kind == "turn_aborted":
            yield from self._close(events.RemarkMade)
        elif kind == "compacted":
            yield from self._compaction(wire.text(payload, "message"))
        elif self._header.history_mode == "paginated":
            return  # Its other lines repeat the items.
        elif kind == "user_message":
            yield from self._prompt(wire.text(payload, "message"))
        elif kind == "agent_message":
            yield from self._message(wire.text(payload, "message"), wire.text(payload, "phase"))
        elif kind == "exec_command_end":
            item = wire.convert(payload, items.Item)
            call_id = wire.text(payload, "call_id")
            yield from self._item(replace(item, type="CommandExecution", id=call_id))
        elif kind == "patch_apply_end":
            status = "completed" if payload.get("success") else "failed"
            item = replace(wire.convert(payload, items.Item), type="FileChange", status=status)
            yield from self._item(replace(item, id=wire.text(payload, "call_id")))
        elif kind == "response_item":
            yield from self._raw_call(wire.convert(payload, _RawItem))

    def _follow(self, payload: wire.Object) -> None:
        """Take over the turn and the folder that a line names."""
        if turn := wire.text(payload, "turn_id"):
            self._has_turn_ids = True
            self._where = replace(self._where, turn=turn)
        if cwd := wire.label(wire.text(payload, "cwd")):
            self._where = replace(self._where, cwd=cwd)

    def _first_format(self, value: wire.Object) -> Iterator[Happening]:
        item = wire.convert(value, _RawItem)
        text = _text(item.content)
        if item.role == "user":
            found = re.search(r"<cwd>(.*)</cwd>|Current working directory: (.*)", text[:2000])
            if found and text.startswith("<environment_context>"):
                cwd = wire.label(found[1] or found[2] or "")
                self._where = replace(self._where, cwd=cwd, launch=cwd or self._where.launch)
            yield from self._prompt(text)
        elif item.role == "assistant":
            yield from self._message(text, "")
        else:
            yield from self._raw_call(item)

    def _item(self, item: items.Item) -> Iterator[Happening]:
        if item.type == "UserMessage":
            yield from self._prompt(_text(item.content))
        elif item.type == "AgentMessage":
            yield from self._message(_text(item.content), item.phase)
        elif item.type == "CommandExecution" and item.status != "declined":
            yield from self._tool(items.command_calls(item, self._where.cwd), items.SHELL, item.id)
        elif item.type == "FileChange" and item.status != "declined":
            paths = [wire.text(change, "move_path") or old for old, change in item.changes.items()]
            made = calls.on_files("edit", paths, self._where.cwd, item.status == "failed")
            yield from self._tool(made, items.PATCH, item.id)

    def _prompt(self, message: str) -> Iterator[Happening]:
        text = items.typed(message)
        if not text or self._where.subagent:
            return
        yield from self._close(events.ReplyGiven)
        self.understood += 1
        if not self._has_turn_ids:
            self._where = replace(self._where, turn=f"{self._header.id}-{self.understood}")
        yield Happening(events.PromptSubmitted(text), self._where)

    def _message(self, text: str, phase: str) -> Iterator[Happening]:
        if not text.strip() or self._where.subagent:
            return
        yield from self._close(events.RemarkMade)
        self._said, self._said_where = text.strip(), self._where
        if phase:
            yield from self._close(
                events.RemarkMade if phase == "commentary" else events.ReplyGiven
            )

    def _close(self, kind: type[events.ReplyGiven | events.RemarkMade]) -> Iterator[Happening]:
        if self._said:
            yield Happening(kind(self._said), self._said_where)
        self._said = ""

    def _tool(self, made: list[calls.Call], name: str, call_id: str) -> Iterator[Happening]:
        yield from self._close(events.RemarkMade)
        call_id = call_id or f"{self._header.id} {self._where.time}"
        yield from calls.happenings(made, self._where, name, call_id)

    def _compaction(self, summary: str) -> Iterator[Happening]:
        if summary.startswith(_SUMMARY_PREAMBLE):
            summary = summary.partition("\n")[2]
        if summary.strip() and not self._where.subagent:
            yield Happening(events.CompactionFinished(summary.strip()), self._where)

    def _raw_call(self, item: _RawItem) -> Iterator[Happening]:
        """Pair a call with its output. A slow command's output comes in answer to later calls."""
        if item.type in ("function_call", "custom_tool_call", "local_shell_call"):
            self._calls[item.call_id] = item
        if not item.type.endswith("_call_output") or item.call_id not in self._calls:
            return
        call, result = self._calls.pop(item.call_id), _result(item.output)
        polled = wire.text(_arguments(call), "session_id")
        if call.name == "write_stdin" and polled in self._running:
            call, earlier = self._running.pop(polled)
            result = replace(result, output=earlier + result.output)
        if result.process:
            self._running[result.process] = (call, result.output)
        else:
            yield from self._finished_call(call, result)

    def _finished_call(self, call: _RawItem, result: _Result) -> Iterator[Happening]:
        arguments, cwd = _arguments(call), self._where.cwd
        command = items.command_line(arguments.get("cmd") or arguments.get("command"))
        if call.name == items.PATCH or command.startswith((items.PATCH, "applypatch")):
            paths = calls.patched_files(call.input or wire.text(arguments, "input") or command)
            failed = result.status != 0 and "Success. Updated" not in result.output
            made = calls.on_files("edit", paths, cwd, failed)
            yield from self._tool(made, items.PATCH, call.call_id)
        elif command and (call.name in _SHELLS or call.type == "local_shell_call"):
            unfinished = result.status is None  # It was refused or interrupted.
            cwd = wire.text(arguments, "workdir") or cwd
            run = ShellRun(command, result.output, result.status, unfinished=unfinished, cwd=cwd)
            yield from self._tool([run], items.SHELL, call.call_id)


def _text(content: Any) -> str:
    """Return a string, or the text of a list of parts, whose types vary with the version."""
    parts = [wire.text(part, "text") for part in wire.items(content)]
    return wire.text(content) or "\n".join(filter(None, parts))


def _arguments(call: _RawItem) -> wire.Object:
    if isinstance(call.action, dict):
        return call.action
    return next(iter(wire.objects(call.arguments.encode(errors="replace"))), {})


def _result(output: Any) -> _Result:
    """Read a tool's output: JSON with its status, or some lines about it and then `Output:`."""
    text = _text(output) or wire.text(output, "content")
    if text.startswith("{"):
        for value in wire.objects(text.encode(errors="replace")):
            status = wire.field(value, "metadata", "exit_code")
            if isinstance(status, int):
                return _Result(wire.text(value, "output"), status)
    head, found, body = text.partition("Output:\n")
    if not found:
        return _Result(text)
    exited = re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})$", head)
    running = re.search(r"(?m)^Process running with session ID (\w+)", head)
    return _Result(body, int(exited[1]) if exited else None, running[1] if running else "")
