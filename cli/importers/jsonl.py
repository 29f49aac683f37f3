"""Memories, one JSON object a line: what ``export`` writes, or anything with a ``text``."""

import io
import json
import os
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers import times
from evlog.cli.importers.driver import SourceItem
from evlog.cli.importers.folders import KnownProjects
from evlog.eventlog import authority, clock, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.events import GuardAdded, MemoryAdded, Parts
from evlog.eventlog.record import BASE, Record, Trust, erased, make_id, rank
from evlog.eventlog.recorder import namespace_of
from evlog.hooks.capture.records import paths_in
from evlog.projections.memory import projects, queries
from evlog.projections.memory.model import TYPES

MAX_LINE = 16_000_000  # Characters.
MAX_DEPTH = 100
_OWN_ID = re.compile(r"[0-9a-f]{20}")
_UNDECODED = re.compile("[\udc80-\udcff]")


class _GuardEntry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: str = ""
    path: str = ""
    project: str = ""


class _MemoryLine(msgspec.Struct, frozen=True):
    """The fields that are read. Others are ignored, and a null is as good as absent."""

    text: str
    id: str | int = ""
    ref: str | int = ""
    at: str | int | float = ""
    type: str = "observation"
    title: str = ""
    project: str | None = None
    session: str | int = ""
    tags: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    status: Literal["active", "done", "superseded"] = "active"
    source: str = "import"
    trust: Trust = "user"
    author: str = ""
    namespace: str = ""
    branch: str = ""
    general: bool | None = None
    pinned: bool = False
    supersedes: tuple[str | int, ...] = ()
    client: str = ""
    parts: Parts = Parts()
    said: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 1
    guards: tuple[_GuardEntry, ...] = ()


def items(space: Workspace, file: io.BufferedReader, name: str) -> Iterator[SourceItem | Record]:
    """Yield an item for each line, or raise an error that names the line."""
    reader = _LineReader(space)
    number = 0
    try:
        for order, (number, text) in enumerate(encoding.lines(file, "surrogateescape", MAX_LINE)):
            try:
                yield reader.item(_parse(text), order)
            except EvlogError as error:
                raise EvlogError(f"{name}, line {number}: {error}. Nothing was imported") from None
    except UnicodeDecodeError:
        raise EvlogError(f"{name}, after line {number}: broken text; save it as UTF-8") from None
    yield from reader.held_back()


def _parse(text: str) -> _MemoryLine:
    if not text.isascii() and _UNDECODED.search(text):
        raise EvlogError("this is not UTF-8 text; save the file as UTF-8")
    try:
        value = json.loads(text.lstrip("\ufeff"))  # Files that were joined keep their BOMs.
        deep = text.count("[") + text.count("{") > MAX_DEPTH and _too_deep(value)
    except RecursionError:
        deep = True
    except ValueError as error:
        cause = getattr(error, "msg", "a number is too long")
        raise EvlogError(f"this is not JSON ({cause}); write one object a line") from None
    if deep:
        raise EvlogError(f"it is nested more than {MAX_DEPTH} deep; flatten it")
    if not isinstance(value, dict) or not str(value.get("text") or "").strip():
        raise EvlogError('it has no text; write one object a line, such as {"text": "..."}')
    known = {key: value[key] for key in _MemoryLine.__struct_fields__ if value.get(key) is not None}
    if "\\ud" in text or "\\uD" in text:  # JavaScript writes half an emoji where it cuts one.
        data = json.dumps(known, ensure_ascii=False).encode("utf-16", "surrogatepass")
        known = json.loads(data.decode("utf-16", "replace"))
    try:
        line = msgspec.convert(known, _MemoryLine)
    except msgspec.ValidationError as error:
        raise EvlogError(f"{str(error).replace('$.', '')[:200]}; correct that field") from None
    if line.type.strip().lower() not in TYPES:
        raise EvlogError(f"{line.type[:40]!r} is not a type; use one of {', '.join(TYPES)}")
    if line.namespace not in ("", BASE, namespace_of(line.namespace.removeprefix("agent-"))):
        raise EvlogError(f"{line.namespace[:70]!r} is not a namespace; use base or agent-ID")
    return line


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        items = (i for v in level for i in (v.values() if isinstance(v, dict) else v))
        level = [item for item in items if isinstance(item, (dict, list))]
    return bool(level)


class _LineReader:
    """Turns the lines of one file into records."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.known = KnownProjects(space)
        self.now = clock.now()
        self.texts: dict[str, str] = {}  # For each id given out, a digest of its text.
        self.replaced: set[str] = set()
        self.waiting: list[tuple[Record, MemoryAdded]] = []  # The superseded memories.
        self.marks: list[Record] = []
        with space.graph() as db:
            joins = projects.load(db)
        keys = joins.aliases.keys() | joins.moves.keys()
        own = self.known.key_of("")
        self.former = sorted(key for key in keys - {own} if own in joins.destinations(key))

    def item(self, line: _MemoryLine, order: int) -> SourceItem:
        record, named = self.record(line, order), line.project or ""
        records = self._admitted(record, list(self.guards(line, record)))
        paths = (*line.files, *paths_in(" ".join(line.parts.commands)))
        folder = self.known.locate(named).root if os.path.isabs(named) else ""
        return SourceItem(records, record.project, paths, folder)

    def _admitted(self, record: Record, guards: list[Record]) -> Iterator[Record]:
        """A line that is kept out never gets here, so it replaces and guards nothing."""
        event = msgspec.msgpack.decode(record.body, type=MemoryAdded)
        self.replaced.update(event.supersedes)
        self.marks += guards
        if event.status == "superseded":
            self.waiting.append((record, event))
        else:
            yield record

    def held_back(self) -> Iterator[Record]:
        """Yield what had to wait for the last line."""
        for record, event in self.waiting:
            # Where its successor came too, let that say so: forgetting it then restores this one.
            event = replace(event, status="active") if record.id in self.replaced else event
            yield replace(record, body=msgspec.msgpack.encode(event))
        yield from self.marks

    def record(self, line: _MemoryLine, order: int) -> Record:
        time, offset = times.parse(line.at) if line.at != "" else (self.now, None)
        kind, own = line.type.strip().lower(), _OWN_ID.fullmatch(str(line.id))
        trust = line.trust if rank(line.trust) < rank(self.space.trust) else self.space.trust
        general = line.general
        if general is None:  # As with `remember`, unless the line says where it holds.
            general = kind == "preference" and not line.project and authority.allows(trust, "widen")
        project = "" if general and line.project == "" else self.known.key_of(line.project or "")
        # The project as written: what a short name resolves to may change between two imports.
        scope = line.project or project
        digest = make_id(line.text, "" if line.at == "" else str(time))
        key = str(line.id) or str(line.ref) or digest
        if not (line.project or own):
            for old in self.former:  # It may have come in under an earlier key of this project.
                if not self.space.log.unknown([erased(make_id("jsonl", old, key))]):
                    scope = old
        name = make_id("jsonl", scope, key)
        if self.texts.setdefault(name, digest) != digest:  # Two memories may cite one ticket.
            name = make_id(name, digest)
        event = MemoryAdded(
            text=line.text,
            type=kind,
            title=line.title,
            source=line.source,
            tags=line.tags,
            files=line.files,
            ref=str(line.ref if own or line.ref != "" else line.id),
            status=line.status,
            general=general,
            pinned=line.pinned,
            order=order,
            branch=line.branch,
            supersedes=tuple(_id(scope, old) for old in line.supersedes),
            parts=line.parts,
            said=line.said,
        )
        agent = self.space.agent  # An agent cannot borrow the user's name.
        record = self.space.recorder.record(
            event,
            project=project,
            session=str(line.session),
            trust=trust,
            time=time,
            offset=offset,
            namespace=line.namespace,
            author="" if agent else line.author,
            client=line.client,
        )
        return replace(record, id=str(line.id) if own else name)

    def guards(self, line: _MemoryLine, memory: Record) -> Iterator[Record]:
        """Yield a line's guards, unless its memory is here and may have had them lifted."""
        space = self.space
        if not line.guards or memory.trust == "external":
            return
        if line.type.strip().lower() != "preference" and memory.id != line.id:
            raise EvlogError("only a preference can have a guard; correct its type")
        with space.graph() as db:
            if (known := queries.get(db, memory.id)) and known.marked:
                return
        for place, entry in enumerate(line.guards):
            commands = (entry.command,) if entry.command else ()
            paths = (entry.path,) if entry.path else ()
            if not (commands or paths) or not all(map(_names_something, commands + paths)):
                raise EvlogError("a guard is empty or matches everything; name a command or a path")
            # An agent's guard holds in its own project alone.
            project = entry.project if space.trust == "user" else space.project
            event = GuardAdded(
                memory.id, commands=commands, paths=paths, project=project, cites=(memory.id,)
            )
            record = space.recorder.record(
                event,
                project=memory.project,
                trust=space.trust,
                time=memory.time + place,  # Guards are listed by their times.
                namespace=line.namespace,
            )
            yield replace(record, id=make_id(memory.id, "guard", str(place)))


def _names_something(pattern: str) -> bool:
    return any(map(str.isalnum, re.sub(r"\[[^]]+\]", "", pattern)))


def _id(project: str, key: str | int) -> str:
    """Return the id that goes with a source's key. evlog's own ids are kept."""
    return str(key) if _OWN_ID.fullmatch(str(key)) else make_id("jsonl", project, str(key))
