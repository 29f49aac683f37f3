"""The queries that the weights are fitted on, each against a store held in memory."""

import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
import zlib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from coding_set import fold, histories, microseconds, project_of, rows
from msgspec.structs import replace

from evlog.eventlog.home import Home
from evlog.projections.graph.projector import Graph
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age, encode
from evlog.projections.runtime import view
from evlog.projections.search import embed, embeddings, index
from evlog.projections.search.dates import DAY
from evlog.projections.search.matrix import Matrix
from evlog.projections.search.query import Query
from evlog.projections.search.topic import abridge

NOW = 1_800_000_000_000_000  # Early 2027, for queries that have no time of their own.
FOLDS = 5
CODING = "coding"
STRETCHES = (4, 16)  # Sessions in the smaller coding stores.
STATED_SIZES = (1, 5, 30)


class Embeddings(dict):
    """The model's vectors by text, kept between runs if there is a cache file."""

    def __init__(self, home, cache):
        embed.fetch(home, progress=True)
        self.embedder, self.cache = embed.Embedder(home), cache
        super().__init__(pickle.loads(cache.read_bytes()) if cache and cache.exists() else {})

    def __missing__(self, text):
        self[text] = self.embedder.embed(text)
        return self[text]

    def save(self):
        if self.cache:
            self.cache.write_bytes(pickle.dumps(dict(self)))


class Store:
    """Some memories with their index and vectors."""

    def __init__(self, memories, vectors):
        self.vectors = vectors
        self.memories = {memory.id: memory for memory in memories}
        self.db = sqlite3.connect(":memory:")
        self.db.executescript(Graph.schema)
        stored = [(n, m.id, encode(m)) for n, m in enumerate(memories, 1)]
        self.db.executemany("INSERT INTO memories(n, id, data) VALUES (?, ?, ?)", stored)
        index.update(self.db, [(n, None, m) for n, m in enumerate(memories, 1)])
        each = {m.id: [embed.pack(vectors[t]) for t in embeddings.texts_of(m)] for m in memories}
        self.matrix = Matrix(lambda ids: {name: b"".join(each[name]) for name in ids})
        self.matrix.put(
            [(m.id, m.project, "base", 0, m.time, embed.mean(each[m.id])) for m in memories]
        )

    def compare(self, query):
        return self.matrix.compare(self.vectors[abridge(query.text)], query)


@dataclass
class Case:
    """A query with the ids that answer it, or the keys of its answer. Else it deserves silence."""

    group: str
    store: Store
    query: Query
    fold: int
    relevant: frozenset = frozenset()
    answer: list | None = None

    @property
    def answerable(self):
        return bool(self.relevant or self.answer)


def fold_of(text):
    return zlib.crc32(text.encode()) % FOLDS


def recall_set(folder, vectors):
    """A set of single memories, whose queries name the relevant ones."""
    memories = [
        Memory(
            id=f"{row['project']}/{row['ref']}",
            type="observation",
            text=row["text"],
            time=microseconds(row["at"]),
            order=order,
            project=row["project"],
            session=row["session"],
            files=tuple(row.get("files", ())),
        )
        for order, row in enumerate(rows(folder / "memories.jsonl"))
    ]
    store, projects = Store(memories, vectors), sorted({memory.project for memory in memories})
    for name in ("queries", "negatives"):
        asked = sorted(rows(folder / f"{name}.jsonl"), key=lambda row: row.get("at", ""))
        for place, row in enumerate(asked):
            before = microseconds(row["at"]) if "at" in row else None
            relevant = frozenset(f"{row['project']}/{ref}" for ref in row.get("relevant", ()))
            # A fold holds whole projects if there are enough, or else a stretch of time.
            if len(projects) >= FOLDS:
                part = projects.index(row["project"]) % FOLDS
            else:
                part = place * FOLDS // len(asked)
            if relevant or place % 3 == 0:
                query = Query(row["query"], row["project"], NOW, before)
                yield Case(folder.name, store, query, part, relevant)


def imported(sessions):
    """Return the memories that evlog makes of these transcripts."""
    with tempfile.TemporaryDirectory() as scratch:
        home, source = Home(f"{scratch}/home"), Path(scratch, "transcripts")
        source.mkdir()
        for row in sessions:
            shutil.copy(row["path"], source)
        command = [sys.executable, "-m", "evlog.cli.main", "import", "transcripts", source]
        subprocess.run(
            [*command, "--project", project_of(sessions)],
            env={"HOME": scratch, "EVLOG_HOME": home.path},
            cwd=scratch,
            check=True,
            capture_output=True,
        )
        with closing(view.open_view(home, "graph")) as db:
            return sorted(queries.select(db, "shown"), key=age)


def coding(folder, vectors):
    """The coding set as it is scored, and again in stores of other sizes. Folds hold sessions.

    The set asks every question of a whole history, and sends silence prompts to its beginnings. So
    that the gate cannot tell them apart by the store's size, each is also put to a few sessions,
    and each question also to sessions that lack its answer.
    """
    for name, sessions in histories(folder).items():
        memories, project = imported(sessions), project_of(sessions)
        whole, end = Store(memories, vectors), microseconds(sessions[-1]["end"])
        order = [row["session"] for row in sessions]
        began = {memory.session: memory.time for memory in reversed(memories)}
        texts = [(memory, fold(memory.text)) for memory in memories]
        stretches = {
            (size, start // size): Store([m for m in memories if m.session in chosen], vectors)
            for size in STRETCHES
            for start in range(0, len(order), size)
            if (chosen := set(order[start : start + size]))
        }
        for row in rows(folder / "questions.jsonl"):
            if row["history"] != name:
                continue
            query, part = Query(row["query"], project, end + DAY), fold_of(row["session"])
            keys = [[fold(key) for key in group] for group in row["answer"]]
            holders = [m for m, t in texts if all(any(k in t for k in group) for group in keys)]
            yield Case(CODING, whole, query, part, answer=row["answer"])
            first = min(began.get(s, end) for s in [row["session"], *(m.session for m in holders)])
            yield Case("unanswered, earlier", whole, replace(query, before=first), part)
            for size in STRETCHES:
                place = order.index(row["session"]) // size
                own, other = stretches[size, place], stretches.get((size, place - 1))
                yield Case(
                    f"stretch, {size}", own, _soon_after(query, own), part, answer=row["answer"]
                )
                if other and not any(memory.id in other.memories for memory in holders):
                    yield Case(f"unanswered, {size}", other, _soon_after(query, other), part)
        for row in rows(folder / "silence.jsonl"):
            if row["history"] != name:
                continue
            time, part = microseconds(row["at"]), fold_of(row["session"])
            query = Query(row["prompt"], project, time, began.get(row["session"], time))
            yield Case(CODING, whole, query, part)
            for size in STRETCHES:
                place = sum(microseconds(each["end"]) < time for each in sessions) // size
                if store := stretches.get((size, place - 1)):
                    yield Case(f"stretch, {size}", store, query, part)


def _soon_after(query, store):
    return replace(query, now=max((m.time for m in store.memories.values()), default=0) + DAY)


def stated(vectors, turns):
    """Stated memories of a made-up programmer: in small stores, and among real `turns`."""
    rng = random.Random(0)
    history = tomllib.loads(Path(__file__).with_name("stated.toml").read_text(encoding="utf-8"))
    prompts = {str(i): row["prompts"] for i, row in enumerate(history["memories"])}

    def asked(size, store, memory):
        row = history["memories"][int(memory.id)]
        for kind, texts in (
            ("stated", row["prompts"]),
            ("paraphrased", row.get("paraphrases", ())),
        ):
            for text in texts:
                query = Query(text, "p", NOW)
                yield Case(
                    f"{kind}, {size}", store, query, fold_of(memory.id), frozenset([memory.id])
                )

    for size in STATED_SIZES:
        memories = [
            Memory(str(i), row["type"], row["text"], NOW - rng.randrange(size * DAY), project="p")
            for i, row in enumerate(history["memories"])
        ]
        for memory in memories:
            others = rng.sample([m for m in memories if m is not memory], len(memories) - 1)
            store, group = Store([memory, *others[: size - 1]], vectors), f"stated, {size}"
            yield from asked(size, store, memory)
            absent = [rng.choice(prompts[m.id]) for m in others[-3:]]
            for text in absent + rng.sample(history["unrelated"], 3):
                yield Case(group, store, Query(text, "p", NOW), fold_of(text))
    turns = [replace(m, project="p", time=NOW - turns[-1].time + m.time) for m in turns]
    store = Store(turns + memories, vectors)
    for memory in memories:
        yield from asked("among turns", store, memory)
    for text in history["unrelated"]:
        yield Case("stated, among turns", store, Query(text, "p", NOW), fold_of(text))


def gather(data, vectors):
    """Return every case. `data` holds `coding/`, and the other sets under `recall/`."""
    cases = list(coding(data / CODING, vectors))
    largest = max((case.store.memories for case in cases), key=len)
    cases += stated(vectors, list(largest.values()))
    for path in sorted(data.glob("recall/*/queries.jsonl")):
        cases += recall_set(path.parent, vectors)
    return cases
