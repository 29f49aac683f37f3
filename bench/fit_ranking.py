"""Fits the ranking's weights and the gate, and prints fitted and cross-validated figures.

    python bench/fit_ranking.py DATA [--write] [--cache FILE]

DATA holds one folder for each recall set. The signals come from the product's own code, and the
same data gives the same weights. `--write` replaces `projections/search/weights.py`.

The ranking is a softmax over each query's candidates, fitted on the sets alone. The gate is a
logistic regression. It also sees what the sets lack: stores of 1 to 300 memories drawn from them, a
made-up programmer's history, and prompts with much pasted text.
"""

import argparse
import json
import pickle
import random
import sqlite3
import tempfile
import tomllib
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from evlog.eventlog.home import Home
from evlog.projections.graph.projector import Graph
from evlog.projections.memory.model import Memory, age, encode
from evlog.projections.search import candidates, embed, gate, index, signals
from evlog.projections.search.dates import DAY
from evlog.projections.search.matrix import Matrix
from evlog.projections.search.query import Query
from evlog.projections.search.signals import Signals
from evlog.projections.search.similarity import Comparison
from evlog.projections.search.survey import Survey, survey
from evlog.projections.search.topic import abridge

ROOT = Path(__file__).resolve().parent.parent
NOW = 1_800_000_000_000_000  # Early 2027, for queries that have no time of their own.
FOLDS = 5
FALSE_RATE = 0.035  # On the worst set. The limit is 5%, and the rest is margin for other data.
SMALL_SIZES = (1, 5, 30, 300)
MADE_UP_SIZES = (1, 5, 30)

Array = NDArray[np.float64]


class Embeddings:
    """The model's vectors by text, kept between runs if there is a cache file."""

    def __init__(self, home: Home, cache: Path | None) -> None:
        embed.fetch(home, progress=True)
        self.embedder = embed.Embedder(home)
        self.known: dict[str, NDArray[np.float32]] = (
            pickle.loads(cache.read_bytes()) if cache and cache.exists() else {}
        )

    def __getitem__(self, text: str) -> NDArray[np.float32]:
        if text not in self.known:
            self.known[text] = self.embedder.embed(text)
        return self.known[text]


class Store:
    """Some memories with their index and vectors, all in memory."""

    def __init__(self, memories: list[Memory], embeddings: Embeddings) -> None:
        self.embeddings = embeddings
        self.db = sqlite3.connect(":memory:")
        self.db.executescript(Graph.schema)
        rows = [(n, m.id, encode(m)) for n, m in enumerate(memories, 1)]
        self.db.executemany("INSERT INTO memories(n, id, data) VALUES (?, ?, ?)", rows)
        index.update(self.db, [(n, None, m) for n, m in enumerate(memories, 1)])
        self.matrix = Matrix()
        self.matrix.put(
            [(m.id, m.project, "base", 0, m.time, embed.pack(embeddings[m.text])) for m in memories]
        )

    def compare(self, query: Query) -> Comparison | None:
        return self.matrix.compare(self.embeddings[abridge(query.text)], query)


@dataclass
class Case:
    """A query against a store. Without relevant memories it deserves silence."""

    group: str
    store: Store
    query: Query
    relevant: frozenset[str]
    fold: int


def read_set(folder: Path, embeddings: Embeddings) -> tuple[list[Memory], list[Case]]:
    def lines(name: str) -> list[dict[str, str]]:
        return [json.loads(line) for line in (folder / f"{name}.jsonl").read_bytes().splitlines()]

    def time(text: str) -> int:
        return int(datetime.fromisoformat(text).timestamp() * 1e6)

    memories = [
        Memory(
            id=f"{row['project']}/{row['ref']}",
            type="observation",
            text=row["text"],
            time=time(row["at"]),
            order=order,
            project=row["project"],
            session=row["session"],
            files=tuple(row.get("files", ())),
        )
        for order, row in enumerate(lines("memories"))
    ]
    store, cases = Store(memories, embeddings), []
    projects = sorted({memory.project for memory in memories})
    for name in ("queries", "negatives"):
        rows = sorted(lines(name), key=lambda row: row.get("at", ""))
        for place, row in enumerate(rows):
            query = Query(
                row["query"], row["project"], NOW, time(row["at"]) if "at" in row else None
            )
            relevant = frozenset(f"{row['project']}/{ref}" for ref in row.get("relevant", ()))
            # A fold holds whole projects if there are enough, or else a stretch of time.
            by_project = len(projects) >= FOLDS
            fold = projects.index(row["project"]) if by_project else place * FOLDS // len(rows)
            cases.append(Case(folder.name, store, query, relevant, fold % FOLDS))
    return memories, cases


def small_stores(memories: list[Memory], cases: list[Case], rng: random.Random) -> Iterator[Case]:
    """The set's queries against a few of its memories, one of which is relevant."""
    negatives = [case for case in cases if not case.relevant]
    for size in SMALL_SIZES:
        for case in rng.sample([case for case in cases if case.relevant], 100):
            query = case.query
            pool = [m for m in memories if m.project == query.project and m.time < query.moment]
            chosen = [m for m in pool if m.id in case.relevant][:1]
            others = [m for m in pool if m.id not in case.relevant]
            chosen += rng.sample(others, min(size - 1, len(others)))
            store = Store(chosen, case.store.embeddings)
            yield Case(f"sampled, {size}", store, query, case.relevant, case.fold)
            for other in rng.sample([c for c in negatives if c.query.project == query.project], 2):
                foreign = replace(query, text=other.query.text)
                yield Case(f"sampled, {size}", store, foreign, frozenset(), case.fold)
            # Real prompts are about the project, and most have no answer in memory.
            held = {memory.id for memory in chosen}
            own = [c for c in cases if c.relevant and c.query.project == query.project]
            if unanswered := [c for c in own if held.isdisjoint(c.relevant)]:
                other = rng.choice(unanswered)
                asked = replace(query, text=other.query.text)
                yield Case(f"unanswered, {size}", store, asked, frozenset(), other.fold)


def long_prompts(cases: list[Case], rng: random.Random) -> Iterator[Case]:
    """Queries followed by pasted text that has nothing to do with the store."""
    negatives = [case for case in cases if not case.relevant]
    for case in rng.sample(cases, 200):
        pasted = [c.query.text for c in negatives if c.query.project == case.query.project]
        text = "\n\n".join([case.query.text, *rng.sample(pasted, rng.randint(3, 12))])
        yield Case("pasted", case.store, replace(case.query, text=text), case.relevant, case.fold)


def made_up(crowd: list[Memory], embeddings: Embeddings, rng: random.Random) -> Iterator[Case]:
    """A programmer's history in small stores, and then lost among the `crowd`."""
    history = tomllib.loads((ROOT / "tests/search/history.toml").read_text(encoding="utf-8"))
    prompts = {str(i): row["prompts"] for i, row in enumerate(history["memories"])}
    for size in MADE_UP_SIZES * 2:
        memories = [
            Memory(
                id=str(i),
                type=row["type"],
                text=row["text"],
                time=NOW - rng.randrange(size * DAY),
                project="made-up",
                session=str(rng.randrange(20)),
            )
            for i, row in enumerate(history["memories"])
        ]
        for memory in memories:
            others = rng.sample([m for m in memories if m is not memory], len(memories) - 1)
            # A subject that keeps coming up must not count for less.
            again = rng.choice([0, 0, min(size // 2, 8)])
            retold = [
                replace(other, id=f"{memory.id}/{i}", text=f"{memory.text} (step {i + 2})")
                for i, other in enumerate(others[:again])
            ]
            store = Store([memory, *retold, *others[again : size - 1]], embeddings)
            absent = [rng.choice(prompts[m.id]) for m in others[-3:]]
            silent = absent + rng.sample(history["unrelated"], 3)
            for text in prompts[memory.id] + silent:
                relevant = frozenset(() if text in silent else [m.id for m in (memory, *retold)])
                fold = zlib.crc32((memory.id if relevant else text).encode()) % FOLDS
                yield Case(f"made up, {size}", store, Query(text, "made-up", NOW), relevant, fold)
    crowd = [replace(m, project="made-up", time=NOW - crowd[-1].time + m.time) for m in crowd]
    store = Store(crowd + memories, embeddings)
    for name, texts in [*prompts.items(), ("", history["unrelated"])]:
        for text in texts:
            fold = zlib.crc32((name or text).encode()) % FOLDS
            relevant = frozenset([name] if name else ())
            yield Case("crowded", store, Query(text, "made-up", NOW), relevant, fold)


def newton(derivatives: Callable[[Array], tuple[Array, Array]], size: int, ridge: float) -> Array:
    """Minimise a convex loss, given its gradient and Hessian, with a penalty on large weights."""
    weights = np.zeros(size)
    for _ in range(100):
        gradient, hessian = derivatives(weights)
        step = np.linalg.solve(hessian + ridge * np.eye(size), gradient + ridge * weights)
        weights -= step / max(1.0, float(np.sqrt(step @ hessian @ step)) * 2)
        if abs(step).max() < 1e-5:
            break
    return weights


def shares(cases: list[Case]) -> Array:
    """Weights under which each set counts the same, and the derived cases somewhat less."""
    kinds = [(case.group.partition(",")[0], bool(case.relevant)) for case in cases]
    counts = {kind: kinds.count(kind) for kind in set(kinds)}
    worth = {"sampled": 0.5, "unanswered": 0.3, "crowded": 0.3, "pasted": 0.25}
    weights = np.array([worth.get(kind[0], 1.0) / counts[kind] for kind in kinds])
    return np.asarray(weights / weights.sum())


def fit_ranking(examples: list[tuple[Case, Survey]]) -> Signals:
    names = [n for n in next(iter(examples[0][1].measured.values())) if n not in signals.STATED]
    lists = []
    for (case, field), share in zip(examples, shares([c for c, _ in examples]), strict=True):
        x = np.array([[values[name] for name in names] for values in field.measured.values()])
        y = np.array([field.found[n].passage.id in case.relevant for n in field.measured])
        if y.any():
            lists.append((x, y * share / len(case.relevant)))

    def derivatives(weights: Array) -> tuple[Array, Array]:
        gradient, hessian = np.zeros(len(names)), np.zeros((len(names), len(names)))
        for x, y in lists:
            p = np.exp((scores := x @ weights) - scores.max())
            p /= p.sum()
            centred = x - p @ x
            gradient -= y @ centred
            hessian += y.sum() * (centred.T * p) @ centred
        return gradient, hessian

    return dict(zip(names, newton(derivatives, len(names), 2e-4).round(2).tolist(), strict=True))


@dataclass
class Outcome:
    """What a ranking made of a case."""

    case: Case
    recall: float
    evidence: Signals | None  # None if nothing could be injected.
    hit: bool  # If the gate opens.
    lines: int

    def odds(self, table: Signals) -> float:
        return gate.odds(self.evidence, table) if self.evidence else -99.0


def judge(case: Case, field: Survey | None, weights: Signals) -> Outcome:
    if not field:
        return Outcome(case, 0.0, None, False, 0)
    scores = field.scores(weights)
    first = {field.found[n].passage.id for n in list(scores)[:10]}
    best = gate.shortlist(field, scores)
    return Outcome(
        case,
        len(first & case.relevant) / max(len(case.relevant), 1),
        gate.evidence(field, scores, best) if best else None,
        any(candidate.passage.id in case.relevant for candidate in best),
        len(best),
    )


def fit_gate(outcomes: list[Outcome], sets: list[str]) -> Signals:
    """Fit the odds that speaking is right, then shift them until the gate opens at even odds."""
    usable = [(o, o.evidence) for o in outcomes if o.evidence and (o.hit or not o.case.relevant)]
    names = [name for name in usable[0][1] if name not in gate.STATED]
    x = np.array([[seen[name] for name in names] for _, seen in usable])
    y, share = np.array([o.hit for o, _ in usable]), shares([o.case for o, _ in usable])

    def derivatives(weights: Array) -> tuple[Array, Array]:
        p = 1 / (1 + np.exp(-x @ weights))
        return (share * (p - y)) @ x, (x.T * share * p * (1 - p)) @ x

    fitted = dict(zip(names, newton(derivatives, len(names), 3e-5).round(2).tolist(), strict=True))
    thresholds = []
    for name in sets:
        negatives = [o for o in outcomes if o.case.group == name and not o.case.relevant]
        odds = sorted((o.odds(fitted) for o in negatives), reverse=True)
        allowed = int(FALSE_RATE * len(negatives))
        thresholds.append((odds[allowed - 1] + odds[allowed]) / 2)
    return fitted | {"bias": round(fitted["bias"] - max(thresholds), 2)}


def report(title: str, results: list[tuple[Outcome, Signals]]) -> None:
    print(f"\n{title}\n\n| | Recall@10 | Hits | False | Lines |\n|---|---|---|---|---|")
    groups = defaultdict(list)
    for outcome, table in results:
        groups[outcome.case.group].append((outcome, outcome.odds(table) >= 0))
    for group, rows in groups.items():
        columns = (
            [100 * o.recall for o, _ in rows if o.case.relevant],
            [100 * (o.hit and spoke) for o, spoke in rows if o.case.relevant],
            [100 * spoke for o, spoke in rows if not o.case.relevant],
            [o.lines for o, spoke in rows if spoke],
        )
        print("|", group, "|", *(f"{np.mean(c):.1f} |" if c else "|" for c in columns))


def fit(cases: list[Case], sets: list[str], lexical: Signals | None) -> tuple[Signals, Signals]:
    """Fit and report one ranking and its gate: with vectors if the `lexical` weights are given."""
    surveyed = []
    for case in cases:
        field = survey(case.store.db, case.query, case.store if lexical else None, candidates.POOL)
        if field and field.cosines and lexical:
            field.add_meaning(lexical)
        surveyed.append((case, field))

    def train(held_out: int | None) -> tuple[Signals, Signals, list[Outcome]]:
        seen = [(c, f) for c, f in surveyed if c.fold != held_out and c.group in sets]
        ranking = fit_ranking([(c, f) for c, f in seen if c.relevant and f and f.measured])
        outcomes = [judge(case, field, ranking) for case, field in surveyed]
        odds = fit_gate([o for o in outcomes if o.case.fold != held_out], sets)
        return ranking, odds, outcomes

    title = "With vectors" if lexical else "Without vectors"
    ranking, odds, outcomes = train(None)
    report(f"{title}, fitted", [(outcome, odds) for outcome in outcomes])
    unseen = []
    for fold in range(FOLDS):
        _, fold_odds, outcomes = train(fold)
        unseen += [(outcome, fold_odds) for outcome in outcomes if outcome.case.fold == fold]
    report(f"{title}, cross-validated", unseen)
    return ranking, odds


def gather(data: Path, embeddings: Embeddings) -> tuple[list[Case], list[str]]:
    rng = random.Random(0)
    folders = sorted(path.parent for path in data.glob("*/queries.jsonl"))
    given, derived = [], []
    largest: list[Memory] = []
    for folder in folders:
        memories, cases = read_set(folder, embeddings)
        given += cases
        largest = max(largest, sorted(memories, key=age), key=len)
        derived += [*small_stores(memories, cases, rng), *long_prompts(cases, rng)]
    return [*given, *derived, *made_up(largest, embeddings, rng)], [
        folder.name for folder in folders
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the product's weights")
    parser.add_argument("--cache", type=Path, help="a file of your own that keeps the embeddings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        embeddings = Embeddings(Home(scratch), arguments.cache)
    cases, sets = gather(arguments.data, embeddings)
    lexical, lexical_gate = fit(cases, sets, None)
    hybrid, hybrid_gate = fit(cases, sets, lexical)
    if arguments.cache:
        arguments.cache.write_bytes(pickle.dumps(embeddings.known))
    tables = {
        "LEXICAL": lexical,
        "WITH_VECTORS": hybrid,
        "GATE_LEXICAL": lexical_gate,
        "GATE_WITH_VECTORS": hybrid_gate,
    }
    source = '"""The fitted weights. `bench/fit_ranking.py --write` writes this file."""\n'
    for name, table in tables.items():
        rows = "".join(f'    "{key}": {value},\n' for key, value in table.items())
        source += f"\n{name} = {{\n{rows}}}\n"
    if arguments.write:
        (ROOT / "projections/search/weights.py").write_text(source, encoding="utf-8")
    else:
        print(f"\n{source}")


if __name__ == "__main__":
    main()
