"""The queries that the weights are fitted on, each against a store held in memory.

A gate must not score by a prompt's style or a store's size. So each question of the coding set is
also asked with its answer's sessions left out, where it deserves silence, and both are asked again
of a short stretch of sessions, soon after it.
"""

import json
import pickle
import random
import sqlite3
import subprocess
import sys
import tempfile
import tomllib
import zlib
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from coding_set import fold, histories, microseconds, project_of, rows

from evlog.eventlog.clock import DAY
from evlog.eventlog.home import Home
from evlog.projections.graph.listing import Filter
from evlog.projections.graph.projector import Graph
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age
from evlog.projections.memory.stored import encode
from evlog.projections.runtime import view
from evlog.projections.search import embed, embeddings, index
from evlog.projections.search.matrix import Matrix
from evlog.projections.search.query import Query
from evlog.projections.search.topic import abridge

NOW = 1_800_000_000_000_000  # Early 2027, for queries that have no time of their own.
FOLDS = 5
STRETCH = 16  # Sessions.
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
    """Some memories, of which any set can be put into the index and the vectors."""

    def __init__(self, memories, vectors):
        self.memories, self.vectors = dict(enumerate(memories, 1)), vectors
        self.db = sqlite3.connect(":memory:")
        self.db.executescript(Graph.schema)
        stored = [(n, m.id, encode(m)) for n, m in self.memories.items()]
        self.db.executemany("INSERT INTO memories(n, id, data) VALUES (?, ?, ?)", stored)
        self.prepared = {m.id: index.prepare(m) for m in memories}
        each = {m.id: [embed.pack(vectors[t]) for t in embeddings.texts_of(m)] for m in memories}
        self.means = {name: embed.mean(packed) for name, packed in each.items()}
        self.matrix = Matrix(lambda ids: {name: b"".join(each[name]) for name in ids})
        self.shown = frozenset()

    def where(self, wanted):
        return frozenset(n for n, memory in self.memories.items() if wanted(memory))

    def show(self, numbers):
        gone = [(n, self.memories[n], None) for n in self.shown - numbers]
        new = [(n, None, self.memories[n]) for n in numbers - self.shown]
        index.update(self.db, gone + new, lambda memory: self.prepared[memory.id])
        self.matrix.put([(m.id, "", "", 0, 0, None) for _, m, _ in gone])
        self.matrix.put([(m.id, m.project, "base", 0, m.time, self.means[m.id]) for *_, m in new])
        self.shown = numbers

    def compare(self, query):
        return lambda: self.matrix.compare(self.vectors[abridge(query.text)], query)


@dataclass
class Case:
    """A query with the ids that answer it, or the keys of its answer. Else it deserves silence."""

    group: str
    store: Store
    shown: frozenset
    query: Query
    fold: int
    relevant: frozenset = frozenset()
    answer: list | None = None

    @property
    def answerable(self):
        return bool(self.relevant or self.answer)


def ask(text, project, now):
    return Query(text, Filter(project=project), now)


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
            now = microseconds(row["at"]) if "at" in row else NOW
            relevant = frozenset(f"{row['project']}/{ref}" for ref in row.get("relevant", ()))
            # A fold holds whole projects if there are enough, or else a stretch of time.
            if len(projects) >= FOLDS:
                part = projects.index(row["project"]) % FOLDS
            else:
                part = place * FOLDS // len(asked)
            shown = store.where(lambda memory, now=now: memory.time < now)
            query = ask(row["query"], row["project"], now)
            yield Case(folder.name, store, shown, query, part, relevant)


def with_notes(transcript, noted):
    """Add noted lines to the replies whose uuids they name."""
    lines = transcript.split("\n")
    for row in noted:
        for place, line in enumerate(lines):
            if row["uuid"] in line and (record := json.loads(line)).get("uuid") == row["uuid"]:
                texts = [block for block in record["message"]["content"] if "text" in block]
                texts[-1]["text"] += "\n\n" + "\n".join(row["lines"])
                lines[place] = json.dumps(record)
    return "\n".join(lines)


def imported(sessions, noted=()):
    """Return the memories that evlog makes of these transcripts."""
    with tempfile.TemporaryDirectory() as scratch:
        home, source = Home(f"{scratch}/home"), Path(scratch, "transcripts")
        source.mkdir()
        for row in sessions:
            own = [each for each in noted if each["session"] == row["session"]]
            text = with_notes(row["path"].read_text("utf-8"), own)
            (source / row["path"].name).write_text(text, "utf-8")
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


def coding(folder, name, sessions, store):
    """The cases of one developer's history. Folds hold sessions."""
    project, order = project_of(sessions), [row["session"] for row in sessions]
    ends = [microseconds(row["end"]) for row in sessions]
    texts = [(memory.session, fold(memory.text)) for memory in store.memories.values()]

    def of(chosen):
        return store.where(lambda memory: memory.session in chosen)

    for row in rows(folder / "questions.jsonl"):
        if row["history"] != name:
            continue
        part, keys = fold_of(row["session"]), [list(map(fold, group)) for group in row["answer"]]
        holders = {s for s, text in texts if all(any(k in text for k in g) for g in keys)}
        holders.add(row["session"])
        last = min(order.index(row["session"]) + 3 * fold_of(row["query"]), len(order) - 1)
        for group, chosen, end in (
            ("coding", set(order), ends[-1]),
            ("stretch", set(order[: last + 1][-STRETCH:]), ends[last]),
        ):
            query = ask(row["query"], project, end + DAY)
            yield Case(group, store, of(chosen), query, part, answer=row["answer"])
            yield Case(f"{group}, answer left out", store, of(chosen - holders), query, part)
    for row in rows(folder / "silence.jsonl"):
        if row["history"] == name:
            time = microseconds(row["at"])
            ended = {s for s, end in zip(order, ends, strict=True) if end < time} - {row["session"]}
            query = ask(row["prompt"], project, time)
            yield Case("coding", store, of(ended), query, fold_of(row["session"]))


def coding_with_notes(folder, name, sessions, vectors):
    """The same sessions with model-written notes in the replies. A note may give the answer too."""
    store = Store(imported(sessions, rows(folder / "noted.jsonl")), vectors)
    notes = {row["question"]: row["notes"] for row in rows(folder / "answers.jsonl")}
    answering = {row["query"]: notes.get(row["id"], ()) for row in rows(folder / "questions.jsonl")}
    for case in coding(folder, name, sessions, store):
        if case.group == "coding":
            relevant = frozenset(answering.get(case.query.text, ()))
            yield replace(case, group="coding with notes", relevant=relevant)


def stated(vectors):
    """The notes of a made-up programmer, in small stores."""
    rng = random.Random(0)
    history = tomllib.loads(Path(__file__).with_name("stated.toml").read_text(encoding="utf-8"))
    notes = dict(enumerate(history["memories"], 1))
    memories = [
        Memory(str(n), row["type"], row["text"], NOW - rng.randrange(30 * DAY), project="p")
        for n, row in notes.items()
    ]
    store = Store(memories, vectors)
    for size in STATED_SIZES:
        for n, row in notes.items():
            others = rng.sample([other for other in notes if other != n], len(notes) - 1)
            shown, own = frozenset([n, *others[: size - 1]]), frozenset([str(n)])
            absent = [rng.choice(notes[other]["prompts"]) for other in others[-2:]]
            for group, texts, relevant in (
                ("notes", row["prompts"], own),
                ("paraphrases", row.get("paraphrases", ()), own),
                ("notes", absent + rng.sample(history["unrelated"], 2), frozenset()),
            ):
                for text in texts:
                    query = ask(text, "p", NOW)
                    yield Case(f"{group}, among {size}", store, shown, query, n % FOLDS, relevant)


def gather(data, vectors):
    """Return every case. `data` holds `coding/`, and the other sets under `recall/`."""
    cases = list(stated(vectors))
    for name, sessions in histories(data / "coding").items():
        cases += coding(data / "coding", name, sessions, Store(imported(sessions), vectors))
        cases += coding_with_notes(data / "coding", name, sessions, vectors)
    for path in sorted(data.glob("recall/*/queries.jsonl")):
        cases += recall_set(path.parent, vectors)
    # Cases that see much the same memories follow each other, so the index changes little.
    return sorted(cases, key=lambda case: (case.group, not case.answerable, case.query.now))
