"""The gate: whether the best memories are good enough to be given to a prompt unasked.

A ranking is relative, since something always comes first. The gate asks in absolute terms how much
of the prompt the best memories explain, and how easily that happens by chance in such a store. It
never passes a trivial prompt, a closed memory, the same text twice, or more than five.
"""

from collections import Counter
from math import exp, log, log1p

from evlog.projections.search import weights
from evlog.projections.search.candidates import Candidate
from evlog.projections.search.signals import DURABLE, Signals, matched
from evlog.projections.search.survey import Survey
from evlog.projections.search.topic import is_telling

MAX_INJECTED = 5
# Set by judgement: what was stated in order to be remembered gets the benefit of the doubt.
STATED = {"durable": 1.0}

_MARGIN = 4.0  # How far below the best memory's score its companions may be.
_CLOSE_IN_MEANING = 0.35
_RIVALS = 40


def confidences(field: Survey, scores: dict[int, float]) -> tuple[dict[int, float], set[int]]:
    """Return how sure the gate is of each memory that it considered, and those it lets through."""
    best = shortlist(field, scores)
    if not best:
        return {}, set()
    seen = evidence(field, scores, best)
    # The best memory may have no vector yet, and then the others' say nothing about it.
    table = weights.GATE_WITH_VECTORS if "cosine" in seen else weights.GATE_LEXICAL
    total = odds(seen, table)
    sure, top = 1 / (1 + exp(-max(total, -30))), scores[best[0].passage.n]
    each = {c.passage.n: sure * exp((scores[c.passage.n] - top) / _MARGIN) for c in best}
    # A session's summary only retells the turn that is given beside it.
    told = {c.passage.session for c in best if c.passage.type == "episode"} - {""}
    new = (c.passage for c in best if c.passage.type != "summary" or c.passage.session not in told)
    return each, {passage.n for passage in new if total >= 0}


def odds(seen: Signals, table: Signals) -> float:
    """The logarithm of the odds. The gate opens at zero."""
    return sum(weight * seen.get(name, 0.0) for name, weight in (table | STATED).items())


def shortlist(field: Survey, scores: dict[int, float]) -> list[Candidate]:
    """What is injected if the gate opens. `scores` are in order, best first."""
    best: list[Candidate] = []
    if field.topic.trivial:
        return best
    for n, score in scores.items():
        if best and (len(best) == MAX_INJECTED or score < scores[best[0].passage.n] - _MARGIN):
            break
        passage = field.found[n].passage
        repeats = any(passage.body == other.passage.body for other in best)
        if passage.status == "active" and not repeats and _has_reason(field, n):
            best.append(field.found[n])
    return best


def _has_reason(field: Survey, n: int) -> bool:
    """Being recent, or merely next to a match, is not enough."""
    candidate, values = field.found[n], field.measured[n]
    return (
        bool(candidate.terms or candidate.paths or candidate.linked)
        or values["reply"] > 0
        or values["date"] == 1
        or field.cosines.get(candidate.passage.id, (0.0,))[0] >= _CLOSE_IN_MEANING
    )


def evidence(field: Survey, scores: dict[int, float], best: list[Candidate]) -> Signals:
    """What the gate weighs."""
    topic, top = field.topic, best[0]
    first = field.measured[top.passage.n]
    mass = topic.mass or 1.0
    recurring = (min(w, 1.0) for term, w in topic.weights.items() if topic.frequencies[term] > 2)
    staples = (topic.frequencies[term] for term in topic.weights if is_telling(term))
    seen = {
        "bias": 1.0,
        # For: the best memories hold much of the prompt, and hold it where it counts.
        "matches": log1p(max(sum(map(is_telling, c.terms)) for c in best)),
        "coverage": matched(top, topic) / mass,
        "title": log1p(max(_in_title(c, topic.weights) for c in best)),
        "labels": sum(field.measured[c.passage.n]["label"] for c in best) / MAX_INJECTED,
        "date": float(first["date"] == 1),
        "staple": max(staples, default=0) / (field.scope.size + 30),
        "durable": float(top.passage.type in DURABLE),
        # Against: the prompt speaks of things never seen here, or such a match is easy to come by.
        "unknown": (topic.unknown + _spent(field)) / mass,
        "recurring": sum(recurring) / mass,
        "rivals": _rivals(field, scores, top),
        "length": log1p(top.length),
        "store": log(field.scope.length + 30),
    }
    if top.passage.id in field.cosines:
        cosines = [field.cosines[c.passage.id][0] for c in best if c.passage.id in field.cosines]
        seen["closest"] = max(cosine for cosine, _ in field.cosines.values())
        seen["cosine"] = sum(cosines) / len(cosines)
    return seen


def _spent(field: Survey) -> float:
    """The weight of the terms that only excluded memories hold. The rest must do without it."""
    excluded = (c for n, c in field.found.items() if n not in field.measured)
    held = Counter(term for candidate in excluded for term in candidate.terms)
    topic = field.topic
    return sum(topic.weights[term] for term in held if held[term] >= topic.frequencies[term])


def _in_title(candidate: Candidate, worth: dict[str, float]) -> float:
    title = candidate.passage.title.split()
    return sum(worth[term] for term in candidate.terms if term in title)


def _rivals(field: Survey, scores: dict[int, float], top: Candidate) -> float:
    """How many other readings of the prompt score about as well, as a logarithm.

    Memories that match the same terms are one reading: they agree rather than compete.
    """
    readings = {frozenset(top.terms): 1.0}
    for n in list(scores)[:_RIVALS]:
        if (candidate := field.found[n]).passage.status == "active":
            share = exp(min(scores[n] - scores[top.passage.n], 0.0))
            readings.setdefault(frozenset(candidate.terms), share)
    return log(sum(readings.values()))
