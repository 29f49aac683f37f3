"""Writes the same made-up conversation in each client's format.

A writer has a method for each kind of knowledge that its client's history can hold.
"""

import json
import re
import sqlite3
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BEGAN = datetime(2026, 3, 10, 12, 15, tzinfo=UTC)


def new_id():
    return str(uuid.uuid4())


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def text_block(text):
    return [{"type": "text", "text": text}]


class Writer:
    def __init__(self, repo, began=BEGAN):
        self.cwd, self.began, self.now, self.id, self.lines = str(repo), began, began, new_id(), []
        self.begin()

    def begin(self):
        pass

    def stamp(self):
        self.now += timedelta(seconds=2)
        return self.now.isoformat()

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(compact(line) + "\n" for line in self.lines))

    def file(self, name, text):
        (path := Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def fork(self):
        """A later session that begins with this one's lines."""
        fork = type(self)(self.cwd, self.now + timedelta(days=2))
        fork.copy(self)
        return fork


class ClaudeCode(Writer):
    client = "claude-code"
    NOT_TYPED = ("<task-notification>{}</task-notification>", "Stop hook feedback:\n{}")
    path = property(lambda self: Path.home() / ".claude/projects/shop" / f"{self.id}.jsonl")

    def begin(self):
        self.last, self.turn, self.before_turn = None, "", None

    def add(self, kind, content, **more):
        line = {"type": kind, "uuid": new_id(), "parentUuid": self.last, "promptId": self.turn}
        line |= {"sessionId": self.id, "cwd": self.cwd, "timestamp": self.stamp()}
        self.lines.append(line | {"message": {"id": new_id(), "content": content}, **more})
        self.last = line["uuid"]

    def ask(self, text):
        self.turn, self.before_turn = new_id(), self.last
        self.add("user", text)

    def say(self, text):
        self.add("assistant", text_block(text))

    def call(self, name, given, result=None, text=""):
        self.add(
            "assistant", [{"type": "tool_use", "id": (n := new_id()), "name": name, "input": given}]
        )
        self.add("user", [{"tool_use_id": n, "content": text}], toolUseResult=result)

    def remark(self, text):
        self.say(text)
        self.call("Glob", {})

    def plan(self, text):
        self.call("ExitPlanMode", {"plan": text})

    def answer(self, question, chosen):
        self.call("AskUserQuestion", {}, {"answers": {question: chosen}})

    def todo(self, text):
        self.call("TodoWrite", {"todos": [{"content": text, "status": "pending"}]})

    def title(self, text):
        self.lines.append({"type": "ai-title", "aiTitle": text, "sessionId": self.id})

    def reply_by_tool(self, text):
        self.call("SendUserMessage", {"message": text})

    def long_output(self, command, output):
        saved = self.file("tool-results/a.txt", output)
        self.call("Bash", {"command": command}, {"stdout": "…", "persistedOutputPath": str(saved)})

    def reject(self, said):
        self.call("Edit", {}, text=f"The user doesn't want to proceed, the user said:\n{said}")
        self.lines[-1]["message"]["content"][0]["is_error"] = True

    def undo(self):
        self.last = self.before_turn

    def copy(self, other):
        self.lines = [line | {"sessionId": self.id} for line in other.lines]

    def interrupt(self):
        self.add("user", "[Request interrupted by user]")

    def limit(self):
        self.add(
            "assistant", text_block("Resets at 3pm"), isApiErrorMessage=True, error="rate_limit"
        )


class Codex(Writer):
    client = "codex"
    NOT_TYPED = (
        "\n# Files mentioned by the user:\n\n{}\n\n## My request:\nGo on",
        "<heartbeat>\n<instructions>{}</instructions>\n</heartbeat>",
        "Automation: Nightly\nAutomation ID: nightly\n\n{}",
        "Review the code changes against the base branch 'main'. {}",
    )
    COMMAND = (".codex/prompts/ship.md", "---\ndescription: Ship\n---\n{} Ship $ARGUMENTS.\n")
    path = property(
        lambda self: Path.home() / f".codex/sessions/2026/03/10/rollout-{self.id}.jsonl"
    )

    def timed_id(self):
        return str(uuid.UUID(f"{int(self.now.timestamp() * 1000):012x}7{uuid.uuid4().hex[:19]}"))

    def begin(self):
        self.id = self.timed_id()
        self.add("session_meta", id=self.id, cwd=self.cwd)

    def add(self, kind, **payload):
        line = {"timestamp": self.stamp(), "ordinal": len(self.lines), "type": kind}
        self.lines.append(line | {"payload": payload})

    def event(self, kind, **payload):
        self.add("event_msg", type=kind, **payload)

    def ask(self, text, turn=""):
        self.event("task_started", turn_id=turn or self.timed_id())
        self.event("user_message", message=text)

    def say(self, text):
        self.event("agent_message", message=text)
        self.event("task_complete")

    def call(self, name, given, output=""):
        call = {"name": name, "call_id": new_id()}
        if isinstance(given, str):
            self.add("response_item", type="custom_tool_call", input=given, **call)
        else:
            self.add("response_item", type="function_call", arguments=json.dumps(given), **call)
        self.add("response_item", type="function_call_output", output=output, **call)

    def script(self, source, *printed):
        self.call("exec", source, [{"text": text} for text in ("Script completed\n", *printed)])

    def remark(self, text):
        self.event("agent_message", message=text, phase="commentary")

    def plan(self, text):
        self.event("item_completed", item={"type": "Plan", "text": text})
        self.event("task_complete")
        self.ask("Implement the plan.")

    def answer(self, question, chosen):
        given = {"q": {"answers": ["None of the above", f"user_note: {chosen}"]}}
        secret = {"id": "q", "question": "Which is the password?", "isSecret": True}
        asked = {"questions": [{"id": "q", "question": question}, secret]}
        self.call("request_user_input", asked, json.dumps({"answers": given}))

    def todo(self, text):
        self.script(f"await tools.update_plan({{plan: [{{step: '{text}', status: 'pending'}},]}})")

    def title(self, text):
        self.file(".codex/session_index.jsonl", json.dumps({"id": self.id, "thread_name": text}))

    def reply_by_tool(self, text):
        self.call("send_message_to_user_async", {"message": text})

    def long_output(self, command, output):
        result = json.dumps({"exit_code": 0, "output": output[:500] + output[-500:]})
        self.script(f"text(await tools.exec_command({{cmd: `{command}`, workdir}}));", result)

    def undo(self):
        self.event("thread_rolled_back", num_turns=1)

    def copy(self, other):
        self.lines[0]["payload"]["forked_from_id"] = other.id
        self.lines += [line | {"timestamp": self.lines[0]["timestamp"]} for line in other.lines]

    def interrupt(self):
        self.event("turn_aborted", reason="interrupted")

    def limit(self):
        self.event("error", message="Try later.", codex_error_info="usage_limit_exceeded")

    def compress(self):
        self.path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(self.path.read_bytes()))
        self.path.unlink()


class Gemini(Writer):
    client = "gemini"
    NOT_TYPED = (
        "I ran the following shell command:\n```sh\ncat a\n```\n\nThis produced:\n```\n{}\n```",
        "Here is the user's editor context as a JSON object. For you.\n```json\n{}\n```",
        "Background execution update:\n<background_output>\n{}\n</background_output>\n\nSay so.",
        "User has manually exited Plan Mode. {}",
    )
    COMMAND = (".gemini/commands/ship.toml", 'prompt = "{} Ship {{{{args}}}}."')
    path = property(lambda self: Path.home() / f".gemini/tmp/shop/chats/session-{self.id}.jsonl")

    def begin(self):
        self.file(".gemini/tmp/shop/.project_root", self.cwd)
        self.lines.append({"sessionId": self.id})

    def add(self, kind, text, **more):
        line = {"id": new_id(), "type": kind, "timestamp": self.stamp(), "content": text}
        self.lines.append(line | more)

    def ask(self, text):
        self.add("user", text)
        self.prompt = self.lines[-1]["id"]

    def say(self, text):
        self.add("gemini", text)

    def call(self, name, given, output="", text=""):
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"name": name, "args": given, "status": "success", "result": result}
        self.add("gemini", text, toolCalls=[call])

    def remark(self, text):
        self.call("glob", {}, text=text)

    def plan(self, text):
        stored = f"The approved implementation plan is stored at: {self.file('plan.md', text)}"
        self.call("exit_plan_mode", {}, f"Plan approved.\n\n{stored}\nRead and follow the plan.")

    def answer(self, question, chosen):
        output = json.dumps({"answers": {"0": chosen}})
        self.call("ask_user", {"questions": [{"question": question}]}, output)

    def todo(self, text):
        self.call("write_todos", {"todos": [{"description": text, "status": "pending"}]})

    def title(self, text):
        self.lines.append({"$set": {"summary": text}})

    def long_output(self, command, output):
        cut = (
            f"Output too large.\nOutput: {output[:500]}\n…\n{output[-500:]}\nProcess Group PGID: 1"
        )
        self.call("run_shell_command", {"command": command}, cut)

    def undo(self):
        self.lines.append({"$rewindTo": self.prompt})

    def copy(self, other):
        self.add("info", "Imported session", id="import-1")
        self.lines += other.lines[1:]

    def reject(self, said):
        self.call("exit_plan_mode", {}, f"Plan rejected. User feedback: {said}\n\nRevise it.")

    def interrupt(self):
        self.add("info", "Request cancelled.")

    def limit(self):
        self.add("error", "[API Error: You have exhausted your daily quota on this model.]")


class OpenCode(Writer):
    client = "opencode"
    NOT_TYPED = (
        "{}\n\nBase directory for this skill: /skills/ship\nRelative paths in this skill are so.",
        'Read it.\n<file name="notes.md">\n{}\n</file>',
        "[search-mode]\n{}\n\n[analyze-mode]\nThink.\n\n---\n\nFind the cart",
        "{}\n<!-- OMO_INTERNAL_INITIATOR -->",
    )
    COMMAND = (".config/opencode/commands/ship.md", "{} Ship $ARGUMENTS.")
    path = property(lambda self: Path.home() / ".local/share/opencode/opencode.db")
    name, revert = "New session - 2026-03-10T12:15:00.000Z", None

    def add(self, role, *parts, **more):
        self.stamp()
        at = int(self.now.timestamp() * 1000)
        info = {"role": role, "time": {"created": at, "completed": at}, **more}
        self.lines.append((new_id(), at, info, parts))

    def ask(self, text):
        if self.revert:  # The next prompt deletes what was undone.
            self.lines, self.revert = self.lines[: self.asked], None
        self.asked = len(self.lines)
        self.add("user", *text_block(text))

    def say(self, text):
        self.add("assistant", *text_block(text), finish="stop")

    def call(self, name, given, output="", text="", **metadata):
        state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
        self.add("assistant", *text_block(text), {"tool": name, "callID": new_id(), "state": state})

    def remark(self, text):
        self.call("glob", {}, text=text)

    def plan(self, text):
        said = f"The plan at {self.file('plan.md', text)} has been approved, you can now edit."
        self.add("user", {"type": "text", "text": said, "synthetic": True})

    def answer(self, question, chosen):
        self.call("question", {"questions": [{"question": question}]}, answers=[[chosen]])

    def todo(self, text):
        self.call("todowrite", {"todos": [{"content": text, "status": "pending"}]})

    def title(self, text):
        self.name = text

    def long_output(self, command, output):
        saved = f"Full output saved to: {self.file('tool-output/a', output)}"
        self.call("bash", {"command": command}, f"{output[:500]}\n{saved}\nUse Grep.", exit=0)

    def reject(self, said):
        error = f"The user rejected permission to use this tool with the following feedback: {said}"
        self.add("assistant", {"tool": "edit", "state": {"status": "error", "error": error}})

    def undo(self):
        self.revert = json.dumps({"messageID": self.lines[self.asked][0]})

    def copy(self, other):
        self.lines = [(new_id(), *line[1:]) for line in other.lines]

    def interrupt(self):
        self.add("assistant", error={"name": "MessageAbortedError"})

    def limit(self):
        self.add("assistant", error={"name": "APIError", "data": {"message": "Rate limit hit"}})

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executescript(f"""
                CREATE TABLE IF NOT EXISTS session(id PRIMARY KEY, directory, title, revert,
                    time_created);
                CREATE TABLE IF NOT EXISTS message(id, session_id, time_created, data);
                CREATE TABLE IF NOT EXISTS part(id, message_id, session_id, data);
                DELETE FROM message WHERE session_id = '{self.id}';
                DELETE FROM part WHERE session_id = '{self.id}';""")
            row = (self.id, self.cwd, self.name, self.revert, int(self.began.timestamp() * 1000))
            db.execute("REPLACE INTO session VALUES(?,?,?,?,?)", row)
            for name, at, info, parts in self.lines:
                row = (name, self.id, at, json.dumps(info))
                db.execute("INSERT INTO message VALUES(?,?,?,?)", row)
                rows = [(n, name, self.id, json.dumps(part)) for n, part in enumerate(parts)]
                db.executemany("INSERT INTO part VALUES(?,?,?,?)", rows)


class Copilot(Writer):
    client = "copilot"
    NOT_TYPED = (
        "<system_notification>\n{}\n</system_notification>",
        'The user explicitly invoked the "/ship" skill.\n<skill-context>{}</skill-context>',
        "[Scheduled prompt #2]\n{}",
    )
    path = property(lambda self: Path.home() / f".copilot/session-state/{self.id}/events.jsonl")

    def begin(self):
        self.add("session.start", sessionId=self.id, context={"cwd": self.cwd})

    def add(self, kind, **data):
        self.lines.append({"type": kind, "data": data, "timestamp": self.stamp()})

    def ask(self, text):
        self.asked = len(self.lines)
        self.add("user.message", content=text)

    def say(self, text):
        self.add("assistant.message", content=text)

    def call(self, name, given, result="", text=""):
        self.add(
            "assistant.message", content=text, toolRequests=[{"name": name, "arguments": given}]
        )
        self.add("tool.execution_start", toolCallId="a", toolName=name, arguments=given)
        self.add("tool.execution_complete", toolCallId="a", result={"content": result})

    def remark(self, text):
        self.call("glob", {}, text=text)

    def plan(self, text):
        self.call("exit_plan_mode", {"summary": text}, "Plan approved! Exited plan mode.")

    def answer(self, question, chosen):
        self.call("ask_user", {"question": question}, f"User selected: {chosen}")

    def todo(self, text):
        self.save()
        with closing(sqlite3.connect(self.path.with_name("session.db"))) as db, db:
            db.execute("CREATE TABLE todos AS SELECT ? AS title, 'pending' AS status", [text])

    def title(self, text):
        self.file(self.path.with_name("workspace.yaml"), f"name: {text}\nuser_named: false\n")

    def reply_by_tool(self, text):
        self.call("task_complete", {"summary": text}, text)

    def long_output(self, command, output):
        saved = f"Saved to: {self.file('1-copilot-tool-output-2.txt', output)}"
        result = f"Output too large. {saved}\n<shellId: 0 completed with exit code 0>"
        self.call("bash", {"command": command}, result)

    def reject(self, said):
        self.call("edit", {})
        message = f"The user rejected this tool call. User feedback: {said}"
        self.lines[-1]["data"]["error"] = {"code": "rejected", "message": message}

    def undo(self):
        del self.lines[self.asked :]

    def copy(self, other):
        self.lines += other.lines[1:]

    def interrupt(self):
        self.add("abort", reason="user_initiated")

    def limit(self):
        self.add("session.error", errorType="quota")


class Cursor(Writer):
    client = "cursor"
    NOT_TYPED = (
        "Briefly inform the user about the task result. {}",
        "--- Cursor Command: ship.md ---\n{}\n--- End Command ---",
        "[Previous conversation summary]: {}",
    )

    @property
    def path(self):
        slug = re.sub(r"[^A-Za-z0-9]+", "-", self.cwd).strip("-")
        return Path.home() / f".cursor/projects/{slug}/agent-transcripts/{self.id}/{self.id}.jsonl"

    def ask(self, text):
        local = self.now + timedelta(hours=1)
        when = f"<timestamp>{local:%A, %b %d, %Y, %I:%M %p} (UTC+1)</timestamp>"
        self.asked, self.now = len(self.lines), self.now + timedelta(minutes=1)
        content = text_block(f"{when}\n<user_query>\n{text}\n</user_query>")
        self.lines.append({"role": "user", "message": {"content": content}})

    def say(self, text, *calls):
        self.lines.append(
            {"role": "assistant", "message": {"content": [*text_block(text), *calls]}}
        )

    def call(self, name, given, text="[REDACTED]"):
        self.say(text, {"type": "tool_use", "name": name, "input": given})

    def remark(self, text):
        self.call("Glob", {}, text)

    def plan(self, text):
        self.call("CreatePlan", {"plan": text})
        self.ask("Offline\n\nImplement the plan as specified, it is attached. Do NOT edit it.")

    def todo(self, text):
        self.call("TodoWrite", {"todos": [{"id": "a", "content": text, "status": "pending"}]})

    def keep(self, key, value):
        """Write a row of the editor's database."""
        path = Path.home() / ".config/Cursor/User/globalStorage/state.vscdb"
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS cursorDiskKV(key TEXT UNIQUE, value BLOB)")
            db.execute("REPLACE INTO cursorDiskKV VALUES(?,?)", (key, json.dumps(value)))

    def answer(self, question, chosen):
        options = [{"id": "a", "label": "Nowhere"}, {"id": "b", "label": chosen}]
        asked = {"questions": [{"id": "q", "prompt": question, "options": options}]}
        result = {"answers": [{"questionId": "q", "selectedOptionIds": ["b"]}]}
        call = {"name": "ask_question", "params": json.dumps(asked), "result": json.dumps(result)}
        self.keep(f"bubbleId:{self.id}:{new_id()}", {"toolFormerData": call})
        self.call("AskQuestion", asked)

    def title(self, text):
        self.keep(f"composerData:{self.id}", {"name": text})

    def undo(self):
        del self.lines[self.asked :]

    def copy(self, other):
        self.lines = list(other.lines)

    def interrupt(self):
        self.lines.append({"type": "turn_ended", "status": "aborted"})

    def limit(self):
        self.lines.append({"type": "turn_ended", "status": "error", "error": "Usage limit"})


WRITERS = (ClaudeCode, Codex, Gemini, OpenCode, Copilot, Cursor)
