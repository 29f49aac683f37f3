"""From what the client reports to records. Hooks and transcripts both come through here.

Each record's id is made from the client's own ids, so the same happening gets the same id whether
it is seen live, in a transcript, or in the copy that a forked session makes.
"""

import os
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.project import Place
from evlog.eventlog.record import Record, Trust
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.redact import redact
from evlog.hooks.capture import outputs, shell
from evlog.hooks.clients import wire

_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_TAIL_BYTES = 20_000


class Scene(Struct, frozen=True):
    """Where and when something happened, and who writes it down."""

    recorder: Recorder
    place: Place
    cwd: str
    session: str
    time: int
    turn: str = ""
    subagent: str = ""
    line: str = ""  # The id of a transcript's line, for clients that give prompts none.

    def record(self, event: events.Event, key: str = "", trust: Trust = "agent") -> Record:
        """Wrap an event. Without a key its id is random."""
        return self.recorder.record(
            event,
            project=self.place.project,
            session=self.session,
            trust=trust if self.recorder.namespace == "base" else "agent",
            key=key,
            time=self.time,
        )

    def key(self, kind: str, text: str) -> str:
        """Return the key of a text said in this turn."""
        return (turn := self.turn or self.line) and f"{kind} {turn} {_essence(text, 400)}"


def _essence(text: str, limit: int) -> str:
    """The same however the text was wrapped. Redacted, so that no id can confirm a guess."""
    return "".join(redact(text.strip(), limit=limit * 2).split())[:limit]


def prompt(scene: Scene, text: str, kind: str = "typed") -> Record:
    """Record what arrived in the user's seat. Of a notification only the fact is kept."""
    from evlog.projections.memory.rules import prompts

    text = prompts.typed(text)
    if prompts.is_from_client(text):
        text, kind = "", "notification"
    event = events.PromptSubmitted(text, kind, scene.turn, scene.cwd, scene.place.branch)
    return scene.record(event, scene.key("prompt", text), "user" if text else "agent")


def reply(scene: Scene, text: str) -> Record:
    """Record Claude's last words in a turn."""
    return scene.record(events.ReplyGiven(text.strip(), scene.turn), scene.key("reply", text))


def compaction(scene: Scene, text: str) -> Record:
    """Record a compaction's summary, as the model wrote it or as the transcript frames it."""
    if "<summary>" in text:
        text = text.partition("<summary>")[2].partition("</summary>")[0]
    elif text.startswith("This session is being continued"):
        text = re.split(r"(?m)^Summary:\s*", text, maxsplit=1)[-1]
        ending = r"\n(?:If you need specific details|(?:Please c|C)ontinue the conversation from"
        text = re.split(rf"{ending}|Recent messages are preserved)", text, maxsplit=1)[0]
    event = events.CompactionFinished(text.strip(), scene.turn)
    return scene.record(event, f"compaction {scene.place.project} {_essence(text, 8000)}")


def tool(
    scene: Scene, call: str, name: str, arguments: Any, response: Any, error: str | None
) -> Record | None:
    """Record a tool call, never its contents. Return None if it touched an excluded path."""
    path = wire.text(arguments, "file_path") or wire.text(arguments, "notebook_path")
    command = outputs.without_documents(wire.text(arguments, "command")) if name in _SHELLS else ""
    if scene.recorder.settings.exclude:
        words = re.findall(r"[^\s'\"=<>|;&]+", command[:2000])
        if not scene.recorder.admits(scene.place.project, scene.time, path, *words):
            return None
    event = None if error is not None else _statement(scene, name, arguments, response)
    if event is None:
        failed = error is not None
        unfinished = any(wire.field(response, key) for key in ("backgroundTaskId", "interrupted"))
        if command:
            failed = failed or (not unfinished and bool(wire.field(response, "hiddenRunFailure")))
            printed = _printed(response) if error is None else error
            given = wire.text(arguments, "command")
            run = shell.ShellRun(given, printed, None, failed, unfinished, scene.cwd)
            redactor = scene.recorder.redact
            event = shell.event_of(run, scene.place, scene.time, redactor, live=not scene.line)
        else:
            kind = "edit" if name in _EDITORS else "read" if name == "Read" else "other"
            path = path and scene.place.relative(path)
            event = events.ToolUsed(path=path, failed=failed, unfinished=unfinished, kind=kind)
        event = replace(event, tool=name, turn=scene.turn, subagent=scene.subagent)
    by_user = isinstance(event, (events.PlanApproved, events.QuestionsAnswered))
    return scene.record(event, call and f"tool {call}", "user" if by_user else "agent")


def _printed(response: Any) -> str:
    if not isinstance(response, dict):
        return wire.content(response)
    parts = [wire.text(response, "stdout"), wire.text(response, "stderr")]
    # The client cuts a long output after its beginning, and a test run's verdict is at the end.
    if (whole := wire.text(response, "persistedOutputPath")) and os.path.isfile(whole):
        try:
            with open(whole, "rb") as file:
                file.seek(max(os.path.getsize(whole) - _TAIL_BYTES, 0))
                parts.append(file.read(_TAIL_BYTES).decode(errors="replace").partition("\n")[2])
        except OSError:
            pass
    return "\n".join(parts)


def _statement(scene: Scene, name: str, arguments: Any, response: Any) -> events.Event | None:
    """Return the event of a tool through which plans, answers or tasks are stated."""
    if name in ("ExitPlanMode", "exit_plan_mode"):
        plan = wire.text(response, "plan") or wire.text(arguments, "plan")
        return events.PlanApproved(plan.strip(), scene.turn)
    if name == "AskUserQuestion":
        answers = wire.field(response, "answers") or wire.field(arguments, "answers")
        pairs = [(q, wire.text(answers, q)) for q in answers] if isinstance(answers, dict) else []
        return events.QuestionsAnswered(tuple(pairs[:20]), scene.turn)
    subject, description = wire.text(arguments, "subject"), wire.text(arguments, "description")
    if name == "TaskCreate":
        said = re.match(r"Task #(\w+)", wire.content(response))
        key = wire.text(response, "task", "id") or (said[1] if said else "")
        tasks = [events.TaskItem(key, subject, description, "created")]
    elif name == "TaskUpdate" and wire.field(response, "success") is not False:
        key, status = wire.text(arguments, "taskId"), wire.text(arguments, "status")
        tasks = [events.TaskItem(key, subject, description, status)]
    elif name == "TodoWrite":
        tasks = [
            events.TaskItem("", wire.text(todo, "content"), "", wire.text(todo, "status"))
            for todo in wire.items(arguments, "todos")[:100]
        ]
    else:
        return None
    return events.TasksChanged(tuple(tasks), name == "TodoWrite", scene.turn, scene.subagent)


def hook(scene: Scene, name: str, payload: wire.Object) -> Record | None:
    """Return the record of a hook's payload, or None if there is nothing to keep."""
    said = wire.text(payload, "last_assistant_message")
    event: events.Event
    match name:
        case "PostToolUse" | "PostToolUseFailure":
            error = wire.text(payload, "error") if name == "PostToolUseFailure" else None
            stopped = payload.get("is_interrupt") in (True, "true")
            response = {"interrupted": True} if stopped else payload.get("tool_response")
            call, used = wire.text(payload, "tool_use_id"), wire.text(payload, "tool_name")
            return tool(scene, call, used, payload.get("tool_input"), response, error)
        case "UserPromptSubmit":
            return prompt(scene, wire.text(payload, "prompt"))
        case "Stop":
            return reply(scene, said)
        case "PostCompact":
            return compaction(scene, wire.text(payload, "compact_summary"))
        case "SessionStart":
            source = wire.text(payload, "source")
            event = events.SessionStarted(source, scene.cwd, scene.place.branch)
        case "SessionEnd":
            event = events.SessionEnded(wire.text(payload, "reason"))
        case "PreCompact":
            event = events.CompactionStarted(wire.text(payload, "trigger"))
        case "SubagentStart":
            event = events.SubagentStarted(wire.text(payload, "agent_type"))
        case "SubagentStop":
            kind = wire.text(payload, "agent_type")  # Compaction is a subagent without one.
            event = events.SubagentStopped(kind, said if kind else "", scene.turn)
        case _:
            return None
    return scene.record(event, scene.subagent and f"{name} {scene.subagent} {scene.turn}")
