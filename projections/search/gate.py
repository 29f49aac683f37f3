"""The gate: whether the best memories are good enough to be given to a prompt unasked.

Ranking is relative, since something always comes first. The gate asks in absolute terms how much of
the prompt the best memories explain, and how likely that is by chance in a store of this size.
"""

from math import exp, log, log1p

from evlog.projections.search.candidates import Candidate
from evlog.projections.search.scope import Scope
from evlog.projections.search.signals import Signals, around, matched
from evlog.projections.search.topic import Topic, is_telling

MAX_INJECTED = 5


def evidence(
    best: list[Candidate],
    found: dict[int, Candidate],
    topic: Topic,
    scope: Scope,
    cosines: dict[str, tuple[float, float]],
    scores: list[float],
) -> Signals:
    mass = topic.mass
    grown = scope.length / (scope.length + 3000)
    top = best[0]
    held = [matched(c, topic) for c in best]
    def window(c):
        ts = set(c.terms) | set(c.paths)
        for o, _ in around(c, found):
            ts |= o.terms.keys()
        return sum(topic.weights[t] for t in ts)
    win = max(map(window, best))
    bm = max(c.score for c in best)
    e = {
        "bias": 1.0,
        "grown": grown,
        "size": log(scope.length + 30),
        "mass": log1p(mass),
        "held0": log1p(held[0]),
        "held": log1p(max(held)),
        "heldlin": min(max(held), 6),
        "bm0": log1p(top.score),
        "bm": log1p(bm),
        "cov0": held[0] / mass,
        "cov": max(held) / mass,
        "win": log1p(win),
        "wincov": win / mass,
        "unknown": topic.unknown / mass,
        "unknown_g": topic.unknown / mass * grown,
        "unknown_n": log1p(topic.unknown) * grown,
        "label": float(not top.terms.keys().isdisjoint(top.passage.label.split())),
        "labels": sum(not c.terms.keys().isdisjoint(c.passage.label.split()) for c in best) / 5,
        "paths": log1p(sum(topic.early[t] for t in top.paths)),
        "count": log1p(sum(map(is_telling, top.terms))),
        "countm": log1p(max(sum(map(is_telling, c.terms)) for c in best)),
        "title": len(top.terms.keys() & top.passage.title.split()) / (top.passage.title.count(" ") + 2),
        "phrase": log1p(max(sum(w for (a, b), w in topic.pairs.items() if f" {a} {b} " in f" {c.passage.body} ") for c in best)),
        "early": log1p(max(sum(topic.early[t] for t in c.terms) for c in best)),
        "len": log1p(top.length),
        "score": scores[0] / 5,
        "margin": (scores[0] - scores[min(4, len(scores) - 1)]) / 5,
        "date": float(bool(topic.period and topic.period[0] <= top.passage.time < topic.period[1])),
        "echo": sum(min(w, 1) * (topic.frequencies[t] > 2) for t, w in topic.weights.items()) / mass,
        "fam": sum(log1p(topic.frequencies[t]) for t in topic.weights if is_telling(t)) / (mass + 1) / 4,
        "maxdf": max((topic.frequencies[t] / (scope.size + 30) for t in topic.weights if is_telling(t)), default=0),
    }
    if top.passage.id in cosines:
        cs = [cosines[c.passage.id] for c in best if c.passage.id in cosines]
        e |= {
            "c0": cs[0][0], "cm": max(c[0] for c in cs), "cc0": cs[0][1], "ccm": max(c[1] for c in cs),
            "call": max(c[0] for c in cosines.values()), "cmean": sum(c[0] for c in cs) / len(cs),
            "cm_g": max(c[0] for c in cs) * grown,
            "cdiff": sum(c[0] - c[1] for c in cs) / len(cs),
        }
    return e
