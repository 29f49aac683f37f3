"""Copilot CLI's session files: one event on each line, a subagent's among the session's own."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.common.numbering import Numbering
from evlog.hooks.clients.common.reader import NumberedReader
from evlog.hooks.clients.copilot import tools
from evlog.hooks.clients.interface import Live

_UNKNOWN_FOLDER = "copilot"  # The project of an old session that names no folder.
_NEVER_RAN = ("denied", "rejected")
_POLLS = ("read_bash", "write_bash", "read_powershell", "write_powershell")


class _Data(Struct, frozen=True, rename="camel"):
    session_id: str = ""
    context: Any = None
    content: str = ""
    source: str = ""  # Of a message that the user did not type.
    tool_requests: Any = None
    tool_call_id: str = ""
    parent_tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    result: Any = None
    error: Any = None
    summary_content: str = ""


class _Line(Struct, frozen=True, rename="camel"):
    type: str = ""
    timestamp: str = ""
    agent_id: str = ""
    data: _Data = _Data()


class Reader(NumberedReader):
    """One session."""

    title = "Copilot CLI"

    def __init__(self, path: str, live: Live | None = None) -> None:
        super().__init__(path, live)
        self._started: dict[str, _Data] = {}
        self._running: dict[str, str] = {}  # The command in each shell that is still busy.

    def happenings(self) -> Iterator[Happening]:
        where = Where(launch=self.launch or _UNKNOWN_FOLDER)
        for value in self.lines(self.path):
            if wire.text(value, "type").startswith(("hook.", "model.")):
                continue
            line = wire.convert(value, _Line)
            if line.type == "session.start" and line.data.session_id and not where.session:
                self.understood += 1
                self.numbering = Numbering(line.data.session_id)
                where = replace(where, session=line.data.session_id)
            context = (
                value.get("data") if line.type == "session.context_changed" else line.data.context
            )
            if cwd := wire.label(wire.text(context, "cwd")):
                where = replace(where, cwd=cwd, launch=cwd, branch=wire.text(context, "branch"))
            if where.session:
                subagent = line.agent_id or line.data.parent_tool_call_id
                here = replace(where, time=self.time(line.timestamp), subagent=subagent)
                yield from self._read(line.type, line.data, here)

    def _read(self, kind: str, data: _Data, where: Where) -> Iterator[Happening]:
        text = "" if where.subagent else data.content.strip()
        if kind == "user.message" and text and data.source in ("", "user"):
            yield self.numbering.prompt(text, where)
        elif kind == "assistant.message" and text:
            if data.tool_requests:
                yield self.numbering.remark(text, where)
            else:
                yield self.numbering.reply(text, where)
        elif kind == "tool.execution_start":
            self._started[data.tool_call_id] = data
        elif kind == "tool.execution_complete" and data.tool_call_id in self._started:
            if wire.text(data.error, "code") not in _NEVER_RAN:
                yield from self._tool(self._started.pop(data.tool_call_id), data, where)
        elif kind == "session.compaction_complete" and data.summary_content and not where.subagent:
            yield Happening(events.CompactionFinished(data.summary_content.strip()), where)

    def _tool(self, call: _Data, end: _Data, where: Where) -> Iterator[Happening]:
        name, result = call.tool_name, wire.text(end.result, "content")
        made = tools.tool_calls(name, call.arguments, result, not end.success, where.cwd)
        yield from self.numbering.tool(made, where, name)
        # A slow command is left running, and a later call reads how it ended.
        if isinstance(made[0], ShellRun) and made[0].unfinished and "shellId: " in result:
            shell = result.rpartition("shellId: ")[2].partition(" ")[0]
            self._running[shell] = made[0].command
        shell = wire.text(call.arguments, "shellId")
        if name in _POLLS and shell in self._running:
            run = tools.shell_run(self._running[shell], result)
            if not run.unfinished:
                del self._running[shell]
                here = replace(where, turn=self.numbering.turn)
                yield Happening(run, here, name, f"{where.session} {call.tool_call_id}")
