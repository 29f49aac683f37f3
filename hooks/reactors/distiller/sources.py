"""What the model reads of a turn: what was said in it, shortened. No tool's input or output."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog import events
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, age
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors import project_folders
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory
from evlog.projections.text import scanner
from evlog.projections.text.voice import own_words

_USER_BYTES = {"user": 3000, "user-mid-turn": 1500, "question": 400, "answer": 600}
_OTHER_BYTES = {"pasted": 800, "plan": 4000, "mid-turn": 2400, "reply": 4500, "summary": 3000}
TAGS = (*_USER_BYTES, *_OTHER_BYTES, "note")
_LEAST_REMARK_BYTES = 200


class Material(Struct, frozen=True):
    """A turn or a piece of a note: what the model reads, and what its findings inherit."""

    memory: Memory  # The episode or the note.
    key: str  # Names this state of it.
    passages: tuple[tuple[str, str], ...]  # Each is one of ``TAGS``, and a text.
    own_words: tuple[str, ...]  # What the user wrote or chose, without what was pasted.
    records: tuple[Record, ...]  # Those that hold the passages, oldest first.
    plans: tuple[str, ...] = ()  # The memories from which it has its plans.

    @property
    def size(self) -> int:
        """About the bytes that it takes in a prompt."""
        return 100 + sum(len(text.encode()) + 2 * len(tag) + 6 for tag, text in self.passages)


def of_turns(log: Log, episodes: list[Memory], plans: list[Memory]) -> list[Material]:
    """Return a source for each of these episodes, with the plans that were approved in it."""
    names = (name for memory in (*episodes, *plans) for name in memory.records)
    stored = {entry.record.id: entry.record for entry in log.find(names)}
    found = []
    for episode in episodes:
        own_plans = [plan for plan in plans if plan.parent == episode.id]
        ids = {name for memory in (episode, *own_plans) for name in memory.records}
        records = sorted((stored[name] for name in ids if name in stored), key=age)
        if not records:
            continue
        spoken = [record for record in records if record.type != events.ToolUsed.TAG]
        source = Material(
            episode,
            f"{episode.id} {episode.records[-1]}",
            _passages(episode, own_plans),
            _own_words(episode, records),
            tuple(spoken or records[:1]),
            tuple(plan.id for plan in own_plans),
        )
        found.append(shortened(source, 1))
    return found


def _passages(episode: Memory, plans: list[Memory]) -> tuple[tuple[str, str], ...]:
    parts = episode.parts
    passages = [("user", parts.prompt), ("pasted", parts.pasted)]
    if not episode.has_parts:  # A person rewrote it.
        passages.append(("summary", episode.text))
    passages += [("plan", _without_code(plan.text)) for plan in plans]
    passages += [("mid-turn", _without_code(remark)) for remark in parts.remarks]
    for question, answer in parts.answers:
        passages += [("question", question), ("answer", answer)]
    passages += [("user-mid-turn", aside) for aside in parts.asides]
    passages.append(("reply", _without_code(parts.reply)))
    return tuple((tag, text) for tag, text in passages if text.strip())


def _own_words(episode: Memory, records: list[Record]) -> tuple[str, ...]:
    """Return what the user said. If a program gave the prompt, that is nothing."""
    parts = episode.parts
    prompts = [record for record in records if record.type == events.PromptSubmitted.TAG]
    if not any(record.trust == "user" for record in prompts):
        return ()
    typed = [own_words(text) for text in (parts.prompt, *parts.asides)]
    return (*typed, *(answer for _, answer in parts.answers))


def shortened(source: Material, divisor: int) -> Material:
    """Cut a turn's passages to their limits. ``divisor`` lowers those but the user's own."""
    remarks = sum(tag == "mid-turn" for tag, _ in source.passages)
    budget = _OTHER_BYTES["mid-turn"] // divisor  # The remarks share it.
    surplus = remarks - budget // _LEAST_REMARK_BYTES
    passages = []
    for tag, text in source.passages:
        if tag != "mid-turn":
            limit = _USER_BYTES.get(tag) or _OTHER_BYTES[tag] // divisor
        elif surplus > 0:  # The earliest go, as the later ones know more.
            surplus -= 1
            continue
        else:
            limit = max(budget // remarks, _LEAST_REMARK_BYTES)
        passages.append((tag, _abridge(text, limit)))
    return replace(source, passages=tuple(passages))


def _without_code(text: str) -> str:
    """Keep a command or a few lines. A longer listing is in the repository already."""
    blocks = groupby(scanner.scan(text), key=lambda pair: pair[0] == "code")
    texts = ((is_code, "\n".join(line for _, line in lines)) for is_code, lines in blocks)
    return "\n".join("[code]" if is_code and len(text) > 300 else text for is_code, text in texts)


def _abridge(text: str, limit: int) -> str:
    """Keep the start and the end, which hold requests and conclusions, in ``limit`` bytes."""
    text = re.sub(r"[A-Za-z0-9+/=_-]{200,}", "[data]", text)
    data = re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t]{4,}", "   ", text)).strip().encode()
    gap = b"\n[...]\n"
    if len(data) > limit:
        room = limit - len(gap)
        data = data[: room * 3 // 5] + gap + data[-(room * 2 // 5) :]
    return data.decode(errors="ignore")


def withheld(db: sqlite3.Connection, home: Home) -> Callable[[Memory], bool]:
    """Return what says that the model may not see a memory: it is from outside, or excluded.

    An imported memory has no folder, so ``exclude`` must name all those of its project.
    """
    excludes, roots = Recorder(home).excludes, dict[str, list[str]]()
    for seen in project_folders.known(home):
        roots.setdefault(queries.canonical(db, seen.project), []).append(seen.root)

    def is_withheld(memory: Memory) -> bool:
        folders = [memory.cwd] if memory.cwd else roots.get(memory.project, [""])
        return memory.trust == "external" or all(excludes(memory.project, f) for f in folders)

    return is_withheld


def still_shown(db: sqlite3.Connection, batch: Iterable[Material]) -> list[Material]:
    """Return the sources that have lost nothing to a forget or a purge since they were read."""
    kept = []
    for source in batch:
        ids = (source.memory.id, *source.plans)
        memories = queries.shown(db, ids)
        held = {name for memory in memories for name in memory.records}
        if len(memories) == len(ids) and all(record.id in held for record in source.records):
            kept.append(source)
    return kept
