"""Cursor's transcripts. They have no results of tools, so commands are not read."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from dateutil import parser
from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import clock, state
from evlog.eventlog.record import make_id
from evlog.hooks.capture.happenings import Happening, fingerprint
from evlog.hooks.clients import wire
from evlog.hooks.clients.common import calls, prompts, slugs, tail
from evlog.hooks.clients.common.reader import COPIES, NumberedReader
from evlog.hooks.clients.cursor import databases, messages

_UNKNOWN_FOLDER = "cursor"
_TIME = r"<timestamp>\w+, (\w+ \d+, \d{4}, \d+:\d\d\s?(?:[AP]M)?) \(UTC([+-][\d:]+)?\)"


class _Exchange(Struct):
    """A prompt, and the lines that follow it."""

    query: str = ""
    moment: int = 0
    lines: list[wire.Object] = []


class Reader(NumberedReader):
    """One conversation. Only prompts have a time, and in older files none has."""

    def happenings(self) -> Iterator[Happening]:
        path = Path(self.path).absolute()
        if path.suffix == ".txt":
            self.left_out["transcripts in Cursor's former text format"] += 1
            return
        top = next((parent for parent in path.parents if parent.name == "agent-transcripts"), None)
        slug = top.parent.name if top else _UNKNOWN_FOLDER
        folder = self.where.launch or next(slugs.folders(path.anchor, slug, _slug), slug)
        exchanges = self._exchanges()
        self.require_understood()
        if exchanges and _is_subagents(path, top, exchanges[0].query):
            self.left_out["transcripts of subagents"] += 1
            return
        began = next((each.moment for each in exchanges if each.moment), 0)
        cwd = folder if os.path.isabs(folder) else ""
        self.move(session=path.stem, cwd=cwd, launch=folder, time=began)
        self.has_times = bool(began)
        self.load_seen(path.stem)
        for exchange in exchanges[self._copies(exchanges, slug) :]:
            yield from self._exchange(exchange)
        if not self.live:
            yield from self.finish()
        yield from self.name(databases.title(self.client, path.stem))
        # If its beginning is gone, Cursor may have cut the file rather than the user gone back.
        if next(iter(self.seen.times), "") not in self.asked:
            self.seen.times = {}
        yield from self.settle(path.stem, self.changed_at())

    def _exchanges(self) -> list[_Exchange]:
        found: list[_Exchange] = []
        last = _Exchange()
        for line in self.lines(self.path):
            content = wire.field(line, "message", "content")
            if line.get("role") in ("user", "assistant") and content is not None:
                self.understood += 1
            if line.get("role") != "user":
                last.lines.append(line)
            elif query := _query(wire.content(content).strip()):
                moment = _moment(wire.content(content))
                # A compaction in the middle of a turn writes the turn's prompt again.
                goes_on = last.lines and _tool_calls(last.lines[-1])
                if not goes_on or (query, moment) != (last.query, last.moment):
                    last = _Exchange(query, moment)
                    found.append(last)
        return found

    def _copies(self, exchanges: list[_Exchange], project: str) -> int:
        """Count the first turns that another conversation has too. A fork has no other mark.

        A turn is known by its time and its words, and belongs to the first that is read with it.
        """
        if not self.home:
            return 0
        path = self.home.state("prompts", make_id("cursor", project))
        known: dict[str, str] = state.load(path, dict[str, str], {})
        owners, name, copies = dict(known), "", 0
        for each in exchanges:
            if not each.moment or not each.lines:
                break
            words = (fingerprint(text, 400) for text in (each.query, str(each.lines[0])))
            name = make_id(name, str(each.moment), *words)
            if owners.setdefault(name, self.where.session) != self.where.session:
                self.left_out[COPIES] += 1
                copies += 1
        if owners != known:
            state.save(path, owners)
        return copies

    def _exchange(self, exchange: _Exchange) -> Iterator[Happening]:
        query = exchange.query
        self.tick(exchange.moment)
        yield from self.ask_numbered(query, messages.prompt(query), messages.APPROVAL in query)
        asked = self.where.time
        if self.live and exchange.moment:
            # The prompt's time is cut to the minute, but a hook has stored it with its true one.
            self.tick(min(exchange.moment + 60 * clock.SECOND, self.changed_at()))
        for line in exchange.lines:
            self.tick()
            text = wire.content(wire.field(line, "message", "content"))
            if line.get("role") == "assistant":
                yield from self.say(text.replace("[REDACTED]", ""))  # That is hidden thinking.
            for name, given in _tool_calls(line):
                yield from self._tool(name, given)
            if line.get("type") == "turn_ended":
                cause = f"{wire.text(line, 'status')} {wire.text(line, 'error')}"
                is_cut_short = cause.startswith(("abort", "error"))
                yield from self.stop(cause) if is_cut_short else self.answer()
        self.move(time=asked + len(exchange.lines))  # Prompts' times must not vary.

    def _tool(self, name: str, given: object) -> Iterator[Happening]:
        yield from self.go_on()
        if name == "TodoWrite":
            todos = calls.tasks(wire.items(given, "todos"), "content", "id")
            yield calls.stated(replace(todos, whole=not wire.field(given, "merge")), self.where)
        elif name == "CreatePlan":
            self.propose(wire.text(given, "plan"))
        elif name == "AskQuestion":
            questions = wire.field(given, "questions")
            for answered in databases.answers(self.client, self.where.session, questions):
                yield calls.stated(answered, self.where)
        elif messages.FILE_TOOLS.get(name) == "edit":
            path = wire.text(given, "path") or wire.text(given, "file_path")
            for edit in calls.on_files("edit", [path], self.where.cwd):
                yield Happening(
                    edit, self.where, name, f"{self.where.turn} {path}", is_guessed=True
                )
        else:
            self.left_out["tool calls, whose results Cursor does not keep"] += 1


def _tool_calls(line: wire.Object) -> list[tuple[str, object]]:
    """Return each call's tool and arguments. Newer versions call some tools through another."""
    found = []
    for part in wire.items(line, "message", "content"):
        name, given = wire.text(part, "name"), part.get("input")
        if name == "CallDynamicTool":
            name, given = wire.text(given, "toolName"), wire.decoded(wire.field(given, "arguments"))
        if part.get("type") == "tool_use":
            found.append((name, given))
    return found


def _is_subagents(path: Path, top: Path | None, query: str) -> bool:
    """Say whether another conversation of the project gave this text to a subagent."""
    others = (each for each in top.rglob("*.jsonl") if each != path) if top else ()
    is_task = (query in _tasks(str(each), each.stat().st_size) for each in others)
    return path.parent.name == "subagents" or any(is_task)


@lru_cache(maxsize=4096)
def _tasks(path: str, size: int) -> frozenset[str]:
    """Return the tasks that a transcript of this size gives to subagents."""
    lines = tail.newest_first(path, b'"tool_use"')
    made = (call for line in lines for call in _tool_calls(line))
    given = (arguments for name, arguments in made if name in ("Task", "Subagent"))
    return frozenset(wire.text(arguments, "prompt").strip() for arguments in given)


def _query(text: str) -> str:
    if "<user_query>" in text:
        return text.partition("<user_query>")[2].rpartition("</user_query>")[0].strip()
    text = prompts.without_added(text, "timestamp")
    return "" if text.startswith("<") else text


def _moment(text: str) -> int:
    """Return the time in `<timestamp>Tuesday, Mar 10, 2026, 1:15 PM (UTC+1)</timestamp>`, or 0."""
    found = re.search(_TIME, text.partition("<user_query>")[0])
    try:
        moment = parser.parse(f"{found[1]} {found[2] or 'Z'}").timestamp() if found else 0
    except (ValueError, OverflowError):
        return 0
    return int(moment) * clock.SECOND


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
