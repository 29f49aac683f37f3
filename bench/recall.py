"""Measures recall and the gate through evlog's own commands, beside the usual recipes.

    python bench/recall.py DATA [--lexical]

DATA holds one folder for each set, with `memories.jsonl`, `queries.jsonl` and `negatives.jsonl`.
Each set is imported into a scratch home. A query's text, project and time are all that any row of
the table is given.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime
from math import exp
from pathlib import Path
from statistics import fmean
from typing import Any

from evlog.eventlog.home import Home
from evlog.projections.memory.stored import decode
from evlog.projections.runtime import view
from evlog.projections.search import embed, english

Row = dict[str, Any]
Ranker = Callable[[Row], list[int]]  # From a query to places in the list of memories, best first.

FUSED, K, DECAY_DAYS = 20, 60, 90


def read(folder: Path, name: str) -> list[Row]:
    lines = (folder / f"{name}.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def day(row: Row) -> float:
    """The row's time in days. A query without one comes after every memory."""
    return datetime.fromisoformat(row["at"]).timestamp() / 86_400 if "at" in row else float("inf")


def evlog(home: Home, *arguments: str, stdin: str = "") -> str:
    done = subprocess.run(
        [sys.executable, "-c", "from evlog.cli.main import main; main()", *arguments],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env={k: v for k, v in os.environ.items() if not k.startswith("EVLOG_")}
        | {"EVLOG_HOME": home.path},
    )
    if done.returncode:
        sys.exit(f"evlog {' '.join(arguments)} failed: {done.stderr.strip()}")
    return done.stdout


def recall_at_10(queries: list[Row], answers: list[list[str]]) -> float:
    return fmean(
        len({*query["relevant"]} & {*refs[:10]}) / len({*query["relevant"]})
        for query, refs in zip(queries, answers, strict=True)
    )


def product(home: Home, queries: list[Row], negatives: list[Row], *flags: str) -> list[float]:
    """Recall@10, hits and false injections of `evlog recall --batch`."""
    asked = "".join(
        json.dumps({"query": row["query"], "project": row["project"], "before": row.get("at")})
        + "\n"
        for row in queries + negatives
    )
    printed = evlog(home, "recall", "--batch", "--limit", "10", *flags, stdin=asked)
    answers = [json.loads(line) for line in printed.strip().split("\n")]
    found, unwanted = answers[: len(queries)], answers[len(queries) :]
    return [
        recall_at_10(queries, [[memory["ref"] for memory in answer] for answer in found]),
        fmean(
            any(memory["injected"] and memory["ref"] in query["relevant"] for memory in answer)
            for query, answer in zip(queries, found, strict=True)
        ),
        fmean(any(memory["injected"] for memory in answer) for answer in unwanted),
    ]


def bm25(memories: list[Row]) -> Ranker:
    """SQLite's BM25 with Porter stems and no stop words, one index for each project."""
    indexes = {memory["project"]: sqlite3.connect(":memory:") for memory in memories}
    for db in indexes.values():
        db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, day UNINDEXED, tokenize=porter)")
    for place, memory in enumerate(memories):
        indexes[memory["project"]].execute(
            "INSERT INTO texts(rowid, text, day) VALUES (?, ?, ?)",
            (place, memory["text"], day(memory)),
        )
    stop = set(english.STOP.split())

    def rank(query: Row) -> list[int]:
        words = sorted(set(re.findall(r"[^\W_]+", query["query"].lower())) - stop)
        rows = indexes[query["project"]].execute(
            "SELECT rowid FROM texts WHERE texts MATCH ? AND day < ? ORDER BY rank LIMIT ?",
            (" OR ".join(f'"{word}"' for word in words) or '""', day(query), FUSED),
        )
        return [place for (place,) in rows]

    return rank


def cosine(memories: list[Row], home: Home) -> Ranker:
    """Plain cosine over the memories' vectors, as `evlog update vectors` stored them."""
    import numpy as np

    with closing(view.connect(view.current(home, "vectors"))) as db:
        rows = db.execute("SELECT data, vector FROM memories JOIN vectors USING (id)")
        stored = {(m.project, m.ref): vector for data, vector in rows if (m := decode(data))}
    vectors = np.array([np.frombuffer(stored[m["project"], m["ref"]], np.int8) for m in memories])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    projects, days = np.array([m["project"] for m in memories]), np.array([*map(day, memories)])
    embedder = embed.Embedder(home)

    def rank(query: Row) -> list[int]:
        order = np.argsort(-(units @ embedder.embed(query["query"])))
        visible = (projects == query["project"]) & (days < day(query))
        return list(order[visible[order]][:FUSED])

    return rank


def fuse(rankings: tuple[list[int], ...], factor: Callable[[int], float]) -> list[int]:
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({place: factor(place) / (K + n) for n, place in enumerate(ranking, 1)})
    return [place for place, _ in scores.most_common()]


def measure(folder: Path, home: Home, lexical: bool) -> Iterator[tuple[str, float]]:
    memories, queries, negatives = (read(folder, n) for n in ("memories", "queries", "negatives"))

    def recall(rankings: list[list[int]]) -> float:
        return recall_at_10(queries, [[memories[i]["ref"] for i in places] for places in rankings])

    evlog(home, "import", "jsonl", str(folder / "memories.jsonl"))
    by_words = [*map(bm25(memories), queries)]
    yield "Recall@10, BM25", recall(by_words)
    modes = {"without vectors": product(home, queries, negatives, "--lexical")}
    if not lexical:
        evlog(home, "update", "vectors")
        by_meaning = [*map(cosine(memories, home), queries)]
        both, newest = [*zip(by_words, by_meaning, strict=True)], max(map(day, memories))
        yield "Recall@10, MiniLM", recall(by_meaning)
        yield "Recall@10, rank fusion of the two", recall([fuse(p, lambda _: 1.0) for p in both])
        decay = [exp((day(memory) - newest) / DECAY_DAYS) for memory in memories].__getitem__
        yield "Recall@10, rank fusion with recency decay", recall([fuse(p, decay) for p in both])
        modes["with vectors"] = product(home, queries, negatives)
    for i, name in enumerate(("Recall@10", "Hits", "False injections")):
        for mode, figures in modes.items():
            yield f"{name}, evlog {mode}", figures[i]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--lexical", action="store_true", help="leave out what needs the model")
    arguments = parser.parse_args()
    folders = sorted(path.parent for path in arguments.data.glob("*/queries.jsonl"))
    if not folders:
        parser.error(f"no folder in {arguments.data} holds a queries.jsonl")
    columns = []
    for folder in folders:
        print(f"Measuring {folder.name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            columns.append(dict(measure(folder, Home(scratch), arguments.lexical)))
    print("| Per cent |", *(f"{folder.name} |" for folder in folders))
    print("|---" * (len(folders) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{100 * column[name]:.1f} |" for column in columns))


if __name__ == "__main__":
    main()
