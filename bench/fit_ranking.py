"""Fits the ranking's weights and the gate, and prints cross-validated figures.

    python bench/fit_ranking.py DATA [--write] [--cache FILE]

DATA holds `coding/`, and the other sets under `recall/`. The signals come from the product's own
code, and the same data gives the same weights. `--write` replaces `projections/search/weights.py`.

The ranking is a softmax over the passages of each query's candidates. The gate is a logistic
regression. Each printed figure comes from weights and a threshold fitted without the query's fold.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from coding_set import fold, holds
from ranking_cases import CODING, FOLDS, Case, Embeddings, gather

from evlog.eventlog.home import Home
from evlog.projections.search import candidates, excerpts, gate, passages, rank, signals
from evlog.projections.search.measures import SHORTLIST, measure
from evlog.projections.search.query import PROMPT_ROOM

ROOT = Path(__file__).resolve().parent.parent
NOISE = 0.15  # Of the coding set's silence prompts. The limit is 25%; the rest is a margin.
CURVE = (5, 10, 15, 20, 25, 30, 50, 100)
# How much each kind of case counts. A kind that is not listed is one of the other sets.
RANKING_SHARES = {"stretch": 0.0, "stated": 0.0, "paraphrased": 0.0}
GATE_SHARES = {CODING: 1.0, "stretch": 1.0, "unanswered": 0.6, "stated": 1.5, "paraphrased": 0.3}


def newton(derivatives, size, ridge):
    """Minimise a convex loss, given its gradient and Hessian, with a penalty on large weights."""
    weights = np.zeros(size)
    for _ in range(40):
        gradient, hessian = derivatives(weights)
        step = np.linalg.solve(hessian + ridge * np.eye(size), gradient + ridge * weights)
        weights -= step / max(1.0, float(np.sqrt(step @ hessian @ step)))
        if abs(step).max() < 2e-3:
            break
    return weights


def shares(cases, worth, default):
    kinds = [(case.group.partition(",")[0], case.answerable) for case in cases]
    counts = Counter(kinds)
    weights = np.array([worth.get(kind[0], default) / counts[kind] for kind in kinds])
    return weights / weights.sum()


def measured(case, lexical):
    """Measure a case as search does, with vectors if the `lexical` weights are given."""
    measures = measure(case.store.db, case.query, case.store if lexical else None, candidates.POOL)
    if not measures or not measures.memories or (lexical and not measures.cosines):
        return None
    if lexical:
        measures.add_meaning(lexical)
    return measures


def labels(case, memory):
    """Return how far each passage answers: 1 alone, or a half together with the next or last."""
    texts = [passage.text for passage in passages.split(memory)]
    if not case.answer:
        return [float(memory.id in case.relevant)] * len(texts)
    texts, keys = list(map(fold, texts)), [list(map(fold, group)) for group in case.answer]
    has = np.array([[any(key in text for key in group) for group in keys] for text in texts])
    found = has.all(axis=1).astype(float)
    for place in np.flatnonzero((has[:-1] | has[1:]).all(axis=1) & (found[:-1] + found[1:] == 0)):
        found[place : place + 2] = 0.5
    return found


def example(case, measures):
    """Return the names of the fitted signals, and each passage's signals, fixed score and label."""
    measures.measure_passages(list(measures.memories))
    values, wanted = [], []
    for n, whole in measures.memories.items():
        memory = case.store.memories[measures.found[n].document.id]
        own = labels(case, memory) if case.answer or memory.id in case.relevant else None
        for place, passage in measures.passages[n].items():
            values.append(whole | passage)
            wanted.append(0.0 if own is None else own[place])
    measures.passages = {}
    names = [name for name in values[0] if name not in signals.STATED]
    fixed = [sum(w * row.get(name, 0) for name, w in signals.STATED.items()) for row in values]
    x = np.array([[row[name] for name in names] for row in values], np.float32)
    return names, x, np.array(fixed, np.float32), np.array(wanted, np.float32)


def fit_ranking(examples):
    examples = [(case, each) for case, each in examples if each[3].any()]
    names, worth = examples[0][1][0], shares([case for case, _ in examples], RANKING_SHARES, 1.0)

    def derivatives(weights):
        gradient, hessian = np.zeros(len(names)), np.zeros((len(names), len(names)))
        for (_, (_, x, fixed, wanted)), share in zip(examples, worth, strict=True):
            scores = x @ weights.astype(np.float32) + fixed
            p = np.exp(scores - scores.max())
            p /= p.sum()
            target = wanted * np.sqrt(p)  # Any passage that answers will do, so favour the likely.
            centred = x - p @ x
            gradient -= share * target @ centred / target.sum()
            hessian += share * (centred.T * p) @ centred
        return gradient, hessian

    return dict(zip(names, newton(derivatives, len(names), 4e-4).round(2).tolist(), strict=True))


@dataclass
class Outcome:
    """What a ranking made of a case."""

    case: Case
    found: float = 0.0  # Recall@10, or whether an entry of a recall holds the answer.
    hit: bool = False  # Whether the answer is injected, if the gate opens.
    evidence: dict | None = None  # None if nothing could be injected.

    def odds(self, table):
        return gate.odds(self.evidence, table) if self.evidence else -99.0


def judge(case, measures, weights):
    if not measures:
        return Outcome(case)
    shortlist = measures.order(weights)[:SHORTLIST]
    measures.measure_passages(shortlist)
    scored = measures.scores(shortlist, weights)
    best = gate.shortlist(measures, scored)
    outcome = Outcome(case, evidence=gate.evidence(measures, scored, best) if best else None)

    def answered(chosen, room):
        memories = [case.store.memories[measures.found[one.n].document.id] for one in chosen]
        if not case.answer:
            return len(case.relevant & {m.id for m in memories}) / len(case.relevant)
        found = [(memory, one.passages) for memory, one in zip(memories, chosen, strict=True)]
        return float(any(holds(line, case.answer) for line in excerpts.write(found, room)))

    if case.answerable:
        outcome.found = answered(scored[:10], 10 * rank.ROOM_FOR_EACH)
        outcome.hit = answered(best, PROMPT_ROOM) > 0
    measures.passages = {}
    return outcome


def fit_gate(outcomes):
    """Fit the odds that speaking is right, then shift them so that `NOISE` passes at even odds."""
    usable = [o for o in outcomes if o.evidence and (o.hit or not o.case.answerable)]
    names = list(usable[0].evidence)
    x = np.array([[o.evidence[name] for name in names] for o in usable])
    y, share = np.array([o.hit for o in usable]), shares([o.case for o in usable], GATE_SHARES, 0.4)

    def derivatives(weights):
        p = 1 / (1 + np.exp(-x @ weights))
        return (share * (p - y)) @ x, (x.T * share * p * (1 - p)) @ x

    fitted = dict(zip(names, newton(derivatives, len(names), 3e-4).round(2).tolist(), strict=True))
    silence = [o.odds(fitted) for o in outcomes if o.case.group == CODING and not o.case.answerable]
    return fitted | {"bias": round(fitted["bias"] - float(np.quantile(silence, 1 - NOISE)), 2)}


def report(title, results):
    print(f"\n{title}\n\n| Per cent | Found | Delivered | Noise |\n|---|---|---|---|")
    groups = defaultdict(list)
    for outcome, odds in results:
        groups[outcome.case.group].append((outcome, odds))
    for group, each in sorted(groups.items()):
        columns = (
            [o.found for o, _ in each if o.case.answerable],
            [o.hit and odds >= 0 for o, odds in each if o.case.answerable],
            [odds >= 0 for o, odds in each if not o.case.answerable],
        )
        print("|", group, "|", *(f"{100 * np.mean(c):.1f} |" if c else "|" for c in columns))
    silence = [odds for o, odds in groups[CODING] if not o.case.answerable]
    asked = [(o, odds) for o, odds in groups[CODING] if o.case.answerable]
    levels = [np.quantile(silence, 1 - noise / 100) for noise in CURVE]
    curve = [np.mean([o.hit and odds > level for o, odds in asked]) for level in levels]
    print("\n| Noise |", *(f"{noise} |" for noise in CURVE))
    print("| Delivered |", *(f"{100 * value:.0f} |" for value in curve))


def fit(cases, lexical):
    """Fit and report one ranking and its gate: with vectors if the `lexical` weights are given."""
    if not lexical:  # Words alone can find these only by accident.
        cases = [case for case in cases if not case.group.startswith("paraphrased")]
    pairs = [(case, measured(case, lexical)) for case in cases]
    examples = [
        (case, example(case, measures))
        for case, measures in pairs
        if measures and case.answerable and RANKING_SHARES.get(case.group.partition(",")[0], 1)
    ]
    rankings = [fit_ranking([e for e in examples if e[0].fold != part]) for part in range(FOLDS)]
    outcomes = [judge(case, measures, rankings[case.fold]) for case, measures in pairs]
    gates = [fit_gate([o for o in outcomes if o.case.fold != part]) for part in range(FOLDS)]
    title = "By words and meaning" if lexical else "By words"
    report(title, [(outcome, outcome.odds(gates[outcome.case.fold])) for outcome in outcomes])
    return fit_ranking(examples), fit_gate(outcomes)


def source_of(tables):
    source = '"""The fitted weights. `bench/fit_ranking.py --write` writes this file."""\n'
    for name, table in tables.items():
        lines = "".join(f'    "{key}": {value},\n' for key, value in table.items())
        source += f"\n{name} = {{\n{lines}}}\n"
    return source


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the product's weights")
    parser.add_argument("--cache", type=Path, help="a file of your own that keeps the embeddings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        vectors = Embeddings(Home(scratch), arguments.cache)
    cases = gather(arguments.data, vectors)
    vectors.save()
    tables = {}
    tables["RANK_BY_WORDS"], tables["GATE_BY_WORDS"] = fit(cases, None)
    tables["RANK_BY_MEANING"], tables["GATE_BY_MEANING"] = fit(cases, tables["RANK_BY_WORDS"])
    vectors.save()
    if arguments.write:
        (ROOT / "projections/search/weights.py").write_text(source_of(tables), encoding="utf-8")
    else:
        print(f"\n{source_of(tables)}")


if __name__ == "__main__":
    main()
