"""Codex's session files, in three formats.

The present one reports each finished item, under the ids that hooks give. The one before it has
events for messages, and the model's raw calls for tools. The first has raw items alone, without
times or a folder.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import clock, events
from evlog.eventlog.git import remotes
from evlog.hooks.capture.happenings import Happening, Where, fingerprint
from evlog.hooks.capture.shell import ShellRun
from evlog.hooks.clients import wire
from evlog.hooks.clients.codex import items, scripts
from evlog.hooks.clients.common import calls, prompts, tail
from evlog.hooks.clients.common.reader import COPIES, SessionReader, moment_of

_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_ITEM_TYPES = {"exec_command_end": "CommandExecution", "patch_apply_end": "FileChange"}
_TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # Such ids begin with their time.
_SUMMARY_PREAMBLE = "Another language model started to solve this problem"
_UNKNOWN_FOLDER = "codex"  # The project of a session that names neither a folder nor a remote.


class _Header(Struct, frozen=True):
    id: str = ""
    session_id: str = ""  # In a subagent's file, the session that it works for.
    cwd: str = ""
    source: Any = None
    git: Any = None
    history_mode: str = ""
    forked_from_id: str = ""
    history_base: Any = None  # The part of an earlier file that this one continues.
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


class _Output(Struct, frozen=True):
    output: str
    status: int | None = None
    process: str = ""  # The id of a command that is still running.


class Reader(SessionReader):
    """One session's file, or one subagent's."""

    def prepare(self) -> None:
        self._header = _Header()
        self._began = 0
        self._has_turn_ids = False
        self._turns: list[str] = []  # The keys of the prompts that a rollback can take back.
        self._ordinal = 0
        self._ordinals: dict[str, int] = {}  # Of the prompts' lines, by their keys.
        self._ran_command = False
        self._goal = self._title = ""
        self._calls: dict[str, _RawItem] = {}
        self._running: dict[str, tuple[_RawItem, str]] = {}

    def happenings(self) -> Iterator[Happening]:
        yield from self._conversation()
        self.require_understood()
        if not self.live:
            yield from self.finish()
        yield from self._reverted()
        index = os.path.join(self.client.own_folder(), "session_index.jsonl")
        names = tail.newest_first(index, self._header.id.encode(errors="replace"))
        yield from self.name(wire.text(next(names, None), "thread_name") or self._title)

    def _conversation(self) -> Iterator[Happening]:
        for value in self.lines(self.path):
            line = wire.convert(value, _Line)
            self._ordinal = line.ordinal
            if not self._header.id:
                self._begin(line, value)
            elif not 0 < line.ordinal < self._header.subagent_history_start_ordinal:
                self.tick(moment_of(line.timestamp))
                for happening in self._read(line) if line.payload else self._first_format(value):
                    if not self._is_copy(happening.where):
                        yield happening

    def _begin(self, line: _Line, value: wire.Object) -> None:
        if line.type == "session_meta":
            header = wire.convert(line.payload, _Header)
        elif not line.type and line.timestamp and "instructions" in value:
            header = wire.convert(value, _Header)
        else:
            return
        self._header = header
        self.understood += 1
        spawned = wire.field(header.source, "subagent") or wire.field(header.source, "internal")
        parent = wire.text(spawned, "thread_spawn", "parent_thread_id")
        remote = remotes.normalise(wire.text(header.git, "repository_url"))
        self.move(
            session=header.session_id or parent or header.id,
            cwd=wire.label(header.cwd),
            launch=wire.label(header.cwd or remote or _UNKNOWN_FOLDER),
            subagent=header.id if spawned else "",
            branch=wire.text(header.git, "branch"),
            remote=remote,
        )
        self.tick(moment_of(line.timestamp))
        self._began = self.where.time

    def _is_copy(self, where: Where) -> bool:
        """Say whether a turn came from another client, or from the thread that this one forks."""
        if where.turn.startswith("external-import-turn-"):
            return True
        if not self._header.forked_from_id or self._header.history_base:
            return False
        if _TIMED_ID.match(where.turn) and _TIMED_ID.match(self._header.id) and self._has_turn_ids:
            return where.turn[:13] < self._header.id[:13]
        return where.time - self._began < clock.SECOND  # Copies have the time of the fork.

    def _reverted(self) -> Iterator[Happening]:
        """A revert begins `rollout-TIME-ID_NEW.jsonl`, and drops the end of the earlier files."""
        end = wire.field(self._header.history_base, "end_ordinal_exclusive")
        own = f"{self._header.id}_"
        if not isinstance(end, int) or own not in self.path or (self.live and self.live.resume):
            return
        folder = os.path.dirname(os.path.abspath(self.path))
        for path in self.client.find_history(re.sub(r"(?:[/\\]\d+){3}$", "", folder)):  # Any day.
            if self._header.id in path and _segment(path) < _segment(self.path):
                earlier = Reader(self.client, path)
                list(earlier._conversation())
                yield from self.take_back(k for k, n in earlier._ordinals.items() if n >= end)

    def _read(self, line: _Line) -> Iterator[Happening]:
        payload = line.payload
        kind = wire.text(payload, "type") if line.type == "event_msg" else line.type
        if kind in ("task_started", "turn_context", "item_completed"):
            self._follow(payload)
        match kind:
            case "item_completed":
                yield from self._item(wire.convert(payload.get("item"), items.Item))
            case "task_complete" if not payload.get("error"):
                yield from self.answer()
            case "task_complete" | "error":
                yield from self.stop(" ".join(wire.strings(payload.get("error") or payload)))
            case "turn_aborted":
                yield from self.stop(kind)
            case "compacted":
                yield from self._compaction(wire.text(payload, "message"))
            case "thread_rolled_back":
                kept = max(len(self._turns) - wire.number(payload, "num_turns"), 0)
                yield from self.finish()
                yield from self.take_back(self._turns[kept:])
                del self._turns[kept:]
            case "thread_goal_updated":
                yield from self._set_goal(payload)
            case "thread_name_updated":
                self._title = wire.text(payload, "thread_name")
            case "response_item":
                yield from self._raw_call(wire.convert(payload, _RawItem))
            case _ if self._header.history_mode == "paginated":
                return  # Its other lines repeat the items.
            case "user_message":
                yield from self._prompt(wire.text(payload, "message"))
            case "agent_message":
                yield from self._message(wire.text(payload, "message"), wire.text(payload, "phase"))
            case "exec_command_end" | "patch_apply_end":
                item = replace(wire.convert(payload, items.Item), id=wire.text(payload, "call_id"))
                if kind == "patch_apply_end":
                    item = replace(item, status="completed" if payload.get("success") else "failed")
                yield from self._item(replace(item, type=_ITEM_TYPES[kind]))

    def _follow(self, payload: wire.Object) -> None:
        """Take over the turn and the folder that a line names."""
        if turn := wire.text(payload, "turn_id"):
            self._has_turn_ids = True
            self.move(turn=turn)
        if cwd := wire.label(wire.text(payload, "cwd")):
            self.move(cwd=cwd)

    def _set_goal(self, payload: wire.Object) -> Iterator[Happening]:
        """A goal that the user sets begins work as a prompt does. The agent sets one in a turn."""
        goal, before = wire.text(payload, "goal", "objective").strip(), self._goal
        self._goal = goal
        if goal not in ("", before) and not payload.get("turnId") and not self.where.subagent:
            created = wire.text(payload, "goal", "createdAt")
            key = f"goal {created} {fingerprint(goal, 400)}"
            self.is_unattended = False
            self._ordinals[key] = self._ordinal
            yield from self.ask(
                Happening(events.PromptSubmitted(goal), replace(self.where, turn=""), key=key)
            )

    def _first_format(self, value: wire.Object) -> Iterator[Happening]:
        item = wire.convert(value, _RawItem)
        text = _text(item.content)
        if item.role == "user":
            found = re.search(r"<cwd>(.*)</cwd>|Current working directory: (.*)", text[:2000])
            if found and text.startswith("<environment_context>"):
                cwd = wire.label(found[1] or found[2] or "")
                self.move(cwd=cwd, launch=cwd or self.where.launch)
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
        elif item.type == "Plan" and not self._is_copy(self.where):
            self.propose(item.text)
        elif item.type == "CommandExecution" and item.status != "declined":
            self._ran_command = True
            yield from self._tool(items.command_calls(item, self.where.cwd), items.SHELL, item.id)
        elif item.type == "FileChange" and item.status != "declined":
            paths = [wire.text(change, "move_path") or old for old, change in item.changes.items()]
            made = calls.on_files("edit", paths, self.where.cwd, item.status == "failed")
            yield from self._tool(made, items.PATCH, item.id)

    def _prompt(self, message: str) -> Iterator[Happening]:
        where = self.where
        if not self._has_turn_ids:
            where = replace(where, turn=f"{self._header.id}-{self.understood + 1}")
        prompt = items.prompt(self.client, message, where)
        if prompt is None:
            return
        if isinstance(prompt.what, events.QuestionsAnswered):
            self._turns.append("")
            yield prompt
            return
        self.understood += 1
        self.is_unattended = prompts.is_scheduled(message)
        if self._is_copy(where):
            self.left_out[COPIES] += 1
        self._turns.append("" if self._is_copy(where) else prompt.key)  # Its original stands.
        self._ordinals[prompt.key] = self._ordinal
        yield from self.ask(prompt, approves=message.startswith("Implement the plan"))

    def _message(self, text: str, phase: str) -> Iterator[Happening]:
        if not self._is_copy(self.where):
            yield from self.say(text)
        if phase:
            yield from self.go_on() if phase == "commentary" else self.answer()

    def _tool(self, made: list[calls.Call], name: str, call_id: str) -> Iterator[Happening]:
        yield from self.go_on()
        call_id = call_id or f"{self._header.id} {self.where.time}"
        yield from calls.happenings(made, self.where, name, call_id)

    def _compaction(self, summary: str) -> Iterator[Happening]:
        if summary.startswith(_SUMMARY_PREAMBLE):
            summary = summary.partition("\n")[2]
        if summary.strip() and not self.where.subagent:
            yield Happening(events.CompactionFinished(summary.strip()), self.where)

    def _raw_call(self, item: _RawItem) -> Iterator[Happening]:
        """Pair a call with its output. A slow command's output comes in answer to later calls."""
        if item.type in ("function_call", "custom_tool_call", "local_shell_call"):
            self._calls[item.call_id], self._ran_command = item, False
        if not item.type.endswith("_call_output") or item.call_id not in self._calls:
            return
        call, result = self._calls.pop(item.call_id), _result(item.output)
        yield from self._stated(call.name, _arguments(call), result.output)
        if call.name == "exec":
            yield from self._script(call, item.output)
        if self._header.history_mode == "paginated":
            return  # Its commands and patches are items.
        polled = wire.text(_arguments(call), "session_id")
        if call.name == "write_stdin" and polled in self._running:
            call, earlier = self._running.pop(polled)
            result = replace(result, output=earlier + result.output)
        if result.process:
            self._running[result.process] = (call, result.output)
        else:
            yield from self._finished_call(call, result)

    def _stated(self, tool: str, arguments: Any, output: str) -> Iterator[Happening]:
        if tool.startswith("send_message_to_user"):
            yield from self._message(wire.text(arguments, "message"), "")
        for what in items.statements(tool, arguments, output):
            yield calls.stated(what, self.where)

    def _script(self, script: _RawItem, output: Any) -> Iterator[Happening]:
        """Read the calls in a script. Its commands count only if nothing else has reported them."""
        made = scripts.tool_calls(script.input)
        printed = [wire.text(part, "text") for part in wire.items(output)][1:]
        ended = _text(output).startswith("Script completed")
        reported = self._ran_command or self._header.history_mode == "paginated"
        for index, (tool, arguments) in enumerate(made):
            text = printed[index] if len(printed) == len(made) else ""
            yield from self._stated(tool, arguments, text)
            if tool not in _SHELLS or reported:
                continue
            command = wire.text(arguments, "cmd") or wire.text(arguments, "command")
            if not command or not ended:
                self.left_out["scripted commands whose text or end is not known"] += 1
                continue
            result, cwd = _result(text), wire.text(arguments, "workdir")
            run = ShellRun(command, result.output, result.status, False, bool(result.process), cwd)
            yield from self.go_on()
            yield Happening(
                run, self.where, items.SHELL, f"{script.call_id} {index}", is_guessed=True
            )

    def _finished_call(self, call: _RawItem, result: _Output) -> Iterator[Happening]:
        arguments, cwd = _arguments(call), self.where.cwd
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


def _segment(path: str) -> str:
    """Return the id of a thread's file, which grows with time. Its first file has none."""
    return os.path.basename(path).partition("_")[2]


def _text(content: Any) -> str:
    """Return a string, or the text of a list of parts, whose types vary with the version."""
    parts = [wire.text(part, "text") for part in wire.items(content)]
    return wire.text(content) or "\n".join(filter(None, parts))


def _arguments(call: _RawItem) -> wire.Object:
    if isinstance(call.action, dict):
        return call.action
    return next(iter(wire.objects(call.arguments.encode(errors="replace"))), {})


def _result(output: Any) -> _Output:
    """Read a tool's output: JSON with its status, or some lines about it and then `Output:`."""
    text = _text(output) or wire.text(output, "content")
    if text.startswith("{"):
        for value in wire.objects(text.encode(errors="replace")):
            status = wire.field(value.get("metadata", value), "exit_code")
            if isinstance(status, int):
                return _Output(wire.text(value, "output"), status)
            if "wall_time_seconds" in value:
                return _Output(wire.text(value, "output"), None, wire.text(value, "session_id"))
    head, found, body = text.partition("Output:\n")
    if not found:
        return _Output(text)
    exited = re.search(r"(?m)^(?:Process exited with code|Exit code:) (-?\d{1,10})$", head)
    running = re.search(r"(?m)^Process running with session ID (\w+)", head)
    return _Output(body, int(exited[1]) if exited else None, running[1] if running else "")
