"""A scripted model that speaks the wire formats of Codex, Gemini CLI, OpenCode and Copilot."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """One request to the model, in the client's own wire format."""

    path: str
    body: Json

    @property
    def text(self) -> str:
        """Every string that the model saw, apart from the top-level tool definitions."""
        return "\n".join(_strings({k: v for k, v in self.body.items() if k != "tools"}))

    @property
    def tools(self) -> list[str]:
        """Names of the tools on offer; ``namespace.name`` where Codex groups them."""
        extra = [item.get("tools", []) for item in self.body.get("input", [])]
        return list(_tool_names([self.body.get("tools") or [], *extra]))


def _strings(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list | dict):
        for item in node.values() if isinstance(node, dict) else node:
            yield from _strings(item)


def _tool_names(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _tool_names(item)
    elif node.get("type") == "namespace":
        yield from (f"{node['name']}.{name}" for name in _tool_names(node["tools"]))
    elif inner := [node[k] for k in ("functionDeclarations", "function", "custom") if k in node]:
        yield from _tool_names(inner)
    elif name := node.get("name") or node.get("type"):
        yield name


@dataclass(frozen=True)
class Step:
    """One answer of the model. Make it with ``say``, ``shell``, ``edit`` and so on.

    A request takes the first unused step that accepts it. By default a step accepts only requests
    that offer tools, so a client's side requests (titles, summaries) do not use up the script.
    """

    kind: str
    arguments: Json
    accepts: Callable[[Request], bool] = field(default=lambda request: bool(request.tools))
    tokens: int = 1000  # Reported as the prompt's size. A large number brings on compaction.

    def when(self, test: str | Callable[[Request], bool]) -> Step:
        """Answer only a request that holds this text, or passes this test; ``""`` takes any."""
        return replace(self, accepts=(lambda r: test in r.text) if isinstance(test, str) else test)


def say(text: str, tokens: int = 1000) -> Step:
    """Reply with ``text``, which ends the turn."""
    return Step("say", {"text": text}, tokens=tokens)


def shell(command: str) -> Step:
    """Run a command with the client's shell tool."""
    return Step("shell", {"command": command})


def write(path: str, content: str) -> Step:
    """Create a file, relative to the project."""
    return Step("write", {"path": path, "content": content})


def edit(path: str, old: str, new: str) -> Step:
    """Replace text in a file. Give whole lines, since Codex edits by patch."""
    return Step("edit", {"path": path, "old": old, "new": new})


def tool(name: str, arguments: Json | str) -> Step:
    """Call a tool by the client's own name for it. A string is input to a free-form tool."""
    return Step("tool", {"name": name, "input": arguments})


# The three wire formats. Each takes a ``say`` or ``tool`` step, and returns the events of a stream.


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _responses(step: Step) -> list[Json]:
    item: Json
    if step.kind == "say":
        content = [{"type": "output_text", "text": step.arguments["text"]}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
        item["phase"] = "final_answer"
    else:
        namespace, _, name = step.arguments["name"].rpartition(".")
        item = {"call_id": _id("call"), "name": name}
        item |= {"namespace": namespace} if namespace else {}
        if isinstance(given := step.arguments["input"], str):
            item |= {"type": "custom_tool_call", "input": given}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(given)}
    usage = {"input_tokens": step.tokens, "output_tokens": 50, "total_tokens": step.tokens + 50}
    response = {"id": _id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _generate_content(step: Step) -> list[Json]:
    given = step.arguments
    part: Json = given
    if step.kind == "tool":
        part = {"functionCall": {"name": given["name"], "args": given["input"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": step.tokens, "totalTokenCount": step.tokens + 50}
    return [{"candidates": [candidate], "usageMetadata": usage, "responseId": _id("resp")}]


def _chat(step: Step, stream: bool) -> list[Json]:
    given, message = step.arguments, {"role": "assistant"}
    if step.kind == "say":
        message["content"] = given["text"]
    else:
        call = {"name": given["name"], "arguments": json.dumps(given["input"])}
        message["tool_calls"] = [
            {"index": 0, "id": _id("call"), "type": "function", "function": call}
        ]
    choice = {"index": 0, "delta" if stream else "message": message}
    choice["finish_reason"] = "stop" if step.kind == "say" else "tool_calls"
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 50}
    usage["total_tokens"] = step.tokens + 50
    head = {"id": _id("chat"), "created": int(time.time()), "model": "mock-model"}
    head["object"] = "chat.completion.chunk" if stream else "chat.completion"
    return [{**head, "choices": [choice], "usage": usage}]


class Handler(BaseHTTPRequestHandler):
    """One connection. Its `server` is the rig, which chooses each answer."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        if path.endswith(":countTokens"):
            return self._send(200, json.dumps({"totalTokens": len(raw) // 4}))
        if not path.endswith(("/responses", "/chat/completions", "enerateContent")):
            return self._refuse()
        request = Request(path, json.loads(raw))
        step = self.server.answer(request)
        stream = bool(request.body.get("stream")) or path.endswith(":streamGenerateContent")
        if path.endswith("/responses"):
            frames = [f"event: {e['type']}\ndata: {json.dumps(e)}" for e in _responses(step)]
        else:
            chat = path.endswith("/chat/completions")
            events = _chat(step, stream) if chat else _generate_content(step)
            if not stream:
                return self._send(200, json.dumps(events[0]))
            frames = [f"data: {json.dumps(e)}" for e in events]
            if chat:
                frames.append("data: [DONE]")
        return self._send(200, "".join(f"{frame}\n\n" for frame in frames), "text/event-stream")

    def _refuse(self) -> None:
        self.close_connection = True
        self._send(404, "{}")

    do_GET = do_HEAD = do_CONNECT = _refuse

    def _send(self, status: int, body: str, content_type: str = "application/json") -> None:
        data = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep test output quiet."""
