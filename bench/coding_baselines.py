"""Plain retrieval on the coding set, within the same budgets as evlog.

    python bench/coding_baselines.py SET [--cache FILE]

The turns and plans that evlog imports are cut into passages of 60 words. `BM25` is FTS5 with Porter
stems, and `fused` is its reciprocal rank fusion with MiniLM. Both always speak. To compare them
with a gate, they are also silenced below the score that a quarter of the silence prompts pass.
"""

import argparse
import re
import sqlite3
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from coding_set import conveys, histories, microseconds, rows
from ranking_cases import Embeddings, imported

from evlog.eventlog.home import Home
from evlog.projections.search import english

WORDS, PROMPT_BYTES, RECALL_ENTRIES = 60, 2000, 10
STOP = set(english.STOP.split())


def passages(text):
    """Whole sentences or lines, up to `WORDS` words."""
    held = []
    for sentence in re.split(r"(?<=[.!?])\s+|\n", re.sub(r"[*`|]|#{2,}|-{3,}", "", text)):
        words = sentence.split()
        if held and len(held) + len(words) > WORDS:
            yield " ".join(held)
            held = []
        while len(words) > WORDS:
            yield " ".join(words[:WORDS])
            words = words[WORDS:]
        held += words
    if held:
        yield " ".join(held)


class Index:
    def __init__(self, embeddings):
        self.embeddings, self.texts, self.vectors = embeddings, [], []
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE VIRTUAL TABLE p USING fts5(text, tokenize='porter unicode61')")

    def add(self, text):
        for passage in passages(text):
            self.db.execute("INSERT INTO p(rowid, text) VALUES (?, ?)", (len(self.texts), passage))
            self.texts.append(passage)
            self.vectors.append(self.embeddings[passage])

    def search(self, query):
        """Return each system's top score and its passages."""
        words = [w for w in dict.fromkeys(re.findall(r"[^\W_]+", query.lower())) if w not in STOP]
        if not (words and self.texts):
            return {"BM25": (0, []), "fused": (0, [])}
        sql = "SELECT rowid, -rank FROM p WHERE p MATCH ? ORDER BY rank LIMIT 50"
        hits = dict(self.db.execute(sql, (" OR ".join(f'"{word}"' for word in words[:64]),)))
        cosines, votes = np.array(self.vectors) @ self.embeddings[query], Counter()
        for ranking in (hits, (-cosines).argsort()[:50].tolist()):
            votes.update({n: 1 / (61 + place) for place, n in enumerate(ranking)})
        return {
            "BM25": (max(hits.values(), default=0), [self.texts[n] for n in hits]),
            "fused": (cosines.max(), [self.texts[n] for n, _ in votes.most_common()]),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("set", type=Path)
    parser.add_argument("--cache", type=Path, help="a file of your own that keeps the embeddings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        embeddings = Embeddings(Home(scratch), arguments.cache)
    questions = rows(arguments.set / "questions.jsonl")
    silence = sorted(rows(arguments.set / "silence.jsonl"), key=lambda row: row["at"])
    for name, sessions in histories(arguments.set).items():
        index, ends = Index(embeddings), {s["session"]: microseconds(s["end"]) for s in sessions}
        waiting = [m for m in imported(sessions) if m.is_turn or m.is_plan]
        waiting.sort(key=lambda memory: ends.get(memory.session, 0), reverse=True)
        for row in (row for row in silence + questions if row["history"] == name):
            until = microseconds(row["at"]) if "at" in row else float("inf")
            while waiting and ends.get(waiting[-1].session, 0) < until:
                index.add(waiting.pop().text)
            row["results"] = index.search(row.get("query") or row["prompt"])
    embeddings.save()

    print("| Per cent | DELIVERED, always speaking | DELIVERED at NOISE 25 | FOUND |")
    for system in ("BM25", "fused"):
        threshold = np.quantile([row["results"][system][0] for row in silence], 0.75)
        outcomes = []
        for row in questions:
            top, texts = row["results"][system]
            entries = "".join(f"- 2026-01-01 {text}\n" for text in texts[:RECALL_ENTRIES])
            delivered = conveys(entries[: PROMPT_BYTES - 82], row["answer"])
            outcomes.append(
                (delivered, delivered and top > threshold, conveys(entries, row["answer"]))
            )
        print("|", system, "|", *(f"{100 * value:.1f} |" for value in np.mean(outcomes, axis=0)))


if __name__ == "__main__":
    main()
