"""The client's transcripts, old and new, read into the happenings that its hooks report.

They also hold what hooks never see: the agent's words between tool calls, corrections in rejected
calls, messages typed in mid-turn, titles and rewinds. Context that a hook gave is passed over.
"""

import os
import re
from collections import deque
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.hooks.capture.happenings import Happening, Where
from evlog.hooks.clients import wire
from evlog.hooks.clients.claude_code import lines, prompts, tools, upgrade
from evlog.hooks.clients.claude_code.lines import Block, Message, TranscriptLine
from evlog.hooks.clients.claude_code.rewinds import Rewinds
from evlog.hooks.clients.common.reader import SessionReader, moment_of

# Calls that never ran, for which no hook fires either.
_REFUSED = re.compile(
    r"<tool_use_error>|The user doesn't want|\[Request interrupted|Permission (?:to|for) "
    r"|Claude requested permission|This (?:Bash )?command (?:requires|contains)|PreToolUse"
)
_MESSAGE_TOOLS = ("SendUserMessage", "Brief")  # Through these the agent speaks to the user.
_COMMAND = re.compile(r"(?s)<command-(?:name|args)>(.*?)(?:</command-|\Z)")


class _Prompt(Struct, frozen=True):
    line: TranscriptLine
    position: int
    where: Where
    text: str


class Reader(SessionReader):
    """One file. Its ``resume`` is the byte offset of the last prompt."""

    def prepare(self) -> None:
        self.resume = self.live.resume if self.live else 0
        self._turn = ""
        self._former_keys = upgrade.FormerKeys()
        self._line_types: dict[str, str] = {}  # By each line's uuid.
        self._calls: dict[str, Block] = {}
        self._queue: deque[tuple[Where, str]] = deque()
        self._message = Message()  # That of the agent's latest text.
        self._text = ""  # All of that message's text so far, while it is pending.
        self._command: _Prompt | None = None  # A built-in command that the agent may yet answer.
        self._titles: list[TranscriptLine] = []
        self._rewinds = Rewinds()

    def is_new(self, happening: Happening) -> bool:
        return True  # The reading begins at ``resume``.

    def happenings(self) -> Iterator[Happening]:
        start = self.resume
        for position, line in lines.read(self.path, start):
            if line is None:
                self.unreadable += 1
            elif self._line_types.get(line.uuid) != line.type:  # The client may repeat a line.
                yield from self._read(line, position)
        if not self.live or self._message.stop_reason == "end_turn":
            yield from self._end_turn()
        yield from self._titled()
        yield from self._rewound(start)

    def _read(self, line: TranscriptLine, position: int) -> Iterator[Happening]:
        if line.uuid:
            self._line_types[line.uuid] = line.type
            self._rewinds.add_line(line)
        if line.wakeup_source and line.prompt_id:  # Its hook cannot tell it from a typed one.
            yield from self._end_turn()
            self._turn = line.prompt_id
            yield Happening(events.PromptSubmitted("", "scheduled"), self._advance(line))
        if line.is_meta and not line.is_compact_summary:
            return
        if line.type in ("custom-title", "ai-title", "summary"):
            self._titles.append(line)
        elif line.type == "queue-operation":
            yield from self._queued(line)
        elif line.attachment.type == "queued_command":
            queued = line.attachment
            where = self._advance(line)
            if queued.origin.kind in ("", "human") and not queued.is_meta:
                yield from self._mid_turn(where, wire.content(queued.prompt))
        elif line.attachment.type == "file":  # The user named it with `@`, so no tool has read it.
            named, content = {"file_path": line.attachment.filename}, line.attachment.content
            yield tools.call(self._advance(line), line.uuid, "Read", named, content, None)
        elif line.type == "assistant" and line.message.content is not None:
            self.understood += 1
            yield from self._assistant(line, self._advance(line))
        elif line.type == "user" and line.message.content is not None:
            self.understood += 1
            yield from self._user(line, self._advance(line), position)

    def _advance(self, line: TranscriptLine) -> Where:
        """Return where a line was written. What it does not say is as in the line before."""
        last = self.where
        self.tick(moment_of(line.timestamp))
        time = self.where.time
        session = line.session_id or os.path.basename(self.path).rpartition(".")[0]
        cwd, branch = wire.label(line.cwd) or last.cwd, line.git_branch or last.branch
        self.where = Where(
            session=session,
            cwd=cwd,
            launch=last.launch or cwd,
            turn=self._turn,
            subagent=(line.agent_id or "subagent") if line.is_sidechain else "",
            time=time,
            branch="" if branch == "HEAD" else branch,
            line=line.uuid or f"{session} {time}",
        )
        return self.where

    def _user(self, line: TranscriptLine, where: Where, position: int) -> Iterator[Happening]:
        results = [block for block in line.message.blocks if block.tool_use_id]
        text = line.message.text
        if results:
            where = replace(where, turn=where.turn or line.prompt_id)
            for block in results:  # The line's own fields describe a result only if it has one.
                yield from self._result(
                    block, line if len(results) == 1 else TranscriptLine(), where
                )
        elif where.subagent or not text.strip():
            return
        elif line.is_compact_summary:
            yield from self._end_turn()
            self._command = None
            yield prompts.compaction(where, text)
        elif text.startswith(prompts.INTERRUPTED):
            yield from self.stop("interrupted")
        elif text.startswith("<command-name>"):
            self._command = _Prompt(line, position, where, " ".join(_COMMAND.findall(text)))
        elif not text.startswith(("<local-", "<bash-")):
            if text.startswith("<command-"):  # A custom command, which hooks get unexpanded.
                text = " ".join(_COMMAND.findall(text))
            if text.strip():
                yield from self._begin_turn(_Prompt(line, position, where, text))
                self._former_keys.turn = self._turn

    def _begin_turn(self, prompt: _Prompt) -> Iterator[Happening]:
        yield from self._end_turn()
        line = prompt.line
        self._command = None
        self._turn = line.turn_prompt_id or line.prompt_id
        self.resume = prompt.position
        where = replace(prompt.where, turn=self._turn)
        human = line.origin.kind in ("", "human") and line.prompt_source != "system"
        happening = prompts.prompt(where, prompt.text, human=human)
        self._rewinds.begin_turn(line, where)
        if not line.forked_from:  # A fork cannot take back what its original said.
            self._rewinds.add_prompt(happening.key)
        yield happening

    def _assistant(self, line: TranscriptLine, where: Where) -> Iterator[Happening]:
        message = line.message
        calls = [block for block in message.blocks if block.type == "tool_use"]
        self._calls.update((call.id, call) for call in calls)
        copied = line.request_session_id not in ("", where.session) and not where.turn
        made_up = line.is_api_error_message or message.model == "<synthetic>"
        if line.is_api_error_message:
            yield from self.stop(f"{line.error} {message.text}")
        if where.subagent or copied or made_up:
            return
        if self._command:
            yield from self._begin_turn(self._command)
            self.move(turn=self._turn)
        text = message.text.strip()
        if text and self._said and self._message.id == message.id:
            # The blocks of one message are one text, and some clients write a block twice.
            text = self._text if text in self._text else f"{self._text}\n{text}"
            self._said = None
        if text:
            yield from self._go_on()
            yield from self.say(text)
            self._message, self._text = message, text
        for call in calls:
            yield from self._go_on()
            if call.name in _MESSAGE_TOOLS:
                yield from self.say(wire.text(call.input, "message"))
                self._message = Message()

    def _go_on(self) -> Iterator[Happening]:
        """The agent goes on. A hook can make it do so after its reply, which stays a reply."""
        return self.answer() if self._message.stop_reason == "end_turn" else self.go_on()

    def _end_turn(self) -> Iterator[Happening]:
        return self.go_on() if self._message.stop_reason == "tool_use" else self.answer()

    def reply(self, text: str, said: Happening) -> Happening:
        return self._former_keys.added(super().reply(text, said), "reply", text, self._turn)

    def _result(self, block: Block, line: TranscriptLine, where: Where) -> Iterator[Happening]:
        call = self._calls.pop(block.tool_use_id, None)
        if call is None:
            return
        text = wire.content(block.content)
        if block.is_error and (line.tool_denial_kind or _REFUSED.match(text)):
            said = text.partition("the user said:")[2].partition("\n\nNote: The user's next")[0]
            if not said and line.holds_persons_words:
                said = text
            yield from self._within_turn(where, said, "correction")
            return
        response = line.tool_use_result if isinstance(line.tool_use_result, dict) else text
        error = text if block.is_error else None
        yield tools.call(where, call.id, call.name, call.input, response, error)

    def _queued(self, line: TranscriptLine) -> Iterator[Happening]:
        """A queued message becomes the next prompt (dequeue), or joins this turn (remove)."""
        if line.operation == "enqueue":
            self._queue.append((self._advance(line), wire.content(line.content)))
        elif line.operation == "popAll":
            self._queue.clear()
        elif self._queue:
            where, text = self._queue.popleft()
            if line.operation == "remove":
                yield from self._mid_turn(where, wire.content(line.content) or text)

    def _mid_turn(self, where: Where, text: str) -> Iterator[Happening]:
        start = text.lstrip()
        from_client = start.startswith(("<", "{")) and not start.startswith("<pasted_content")
        if not from_client and not where.subagent:
            # A client may note one message both in its queue and as an attachment.
            yield from self._within_turn(replace(where, line=where.session), text, "midturn")

    def _within_turn(self, where: Where, text: str, kind: str) -> Iterator[Happening]:
        happening = prompts.prompt(where, text, kind)
        if isinstance(happening.what, events.PromptSubmitted) and happening.what.kind == kind:
            self._rewinds.add_prompt(happening.key)
            yield self._former_keys.added(happening, "prompt", text, self._turn)

    def _titled(self) -> Iterator[Happening]:
        """Yield the user's latest title and the client's. A summary may be of another session."""
        titles = {}
        for line in self._titles:
            summary = line.summary if line.leaf_uuid in self._line_types else ""
            text = (line.custom_title or line.ai_title or summary).strip()
            if text and line.session_id in ("", self.where.session):
                titles[bool(line.custom_title)] = text
        if self.where.session:
            for by_user, text in titles.items():
                yield Happening(events.SessionTitled(text, by_user), self.where)

    def _rewound(self, start: int) -> Iterator[Happening]:
        if self.live and start and self._rewinds.disconnected:  # Its parent is before the start.
            whole = Reader(self.client, self.path, replace(self.live, resume=0))
            yield from (each for each in whole if isinstance(each.what, events.TurnsRewound))
        else:
            yield from self._rewinds.found
