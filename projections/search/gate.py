"""The gate: whether the best memories are good enough to be given to a prompt unasked.

A ranking is relative, since something always comes first. The gate asks in absolute terms how much
of the prompt the best passages explain. It never passes a trivial prompt, a closed memory, the same
text twice, or more than three memories.
"""

from math import exp, log, log1p

from evlog.projections.search import passage_signals, signals
from evlog.projections.search.measures import Measures, Scored
from evlog.projections.search.signals import Signals

MAX_INJECTED = 3
_MARGIN = 3.0  # How far below the best memory's score its companions may be.
_CLOSE_IN_MEANING = 0.35
_SAME = 0.6  # An earlier prompt that holds this share of a prompt's weight asked much the same.


def confidences(
    measures: Measures, scored: list[Scored], weights: Signals
) -> tuple[dict[int, float], set[int]]:
    """Return how sure the gate is of each memory that it considered, and those it lets through."""
    best = shortlist(measures, scored)
    if not best:
        return {}, set()
    total = odds(evidence(measures, scored, best), weights)
    sure = 1 / (1 + exp(-max(total, -30)))
    each = {one.n: sure * exp((one.score - best[0].score) / _MARGIN) for one in best}
    return each, set(each) if total >= 0 else set()


def odds(seen: Signals, weights: Signals) -> float:
    """Return the logarithm of the odds. The gate opens at zero."""
    return sum(weight * seen.get(name, 0.0) for name, weight in weights.items())


def shortlist(measures: Measures, scored: list[Scored]) -> list[Scored]:
    """Return what is injected if the gate opens. `scored` is in order, best first."""
    best: list[Scored] = []
    if measures.topic.trivial:
        return best
    for one in scored:
        if best and (len(best) == MAX_INJECTED or one.score < best[0].score - _MARGIN):
            break
        document = measures.found[one.n].document
        chosen = [measures.found[other.n].document for other in best]
        repeats = any(document.body == other.body for other in chosen)
        # A session's summary only retells its turns, and the briefing has the recent ones.
        retells = document.source == "session"
        if document.status != "active" or repeats or retells or not _bears(measures, one.n):
            continue
        if not best or _stands_alone(measures, one, best[0]):
            best.append(one)
    return best


def _bears(measures: Measures, n: int) -> bool:
    """Being recent, or merely next to a match, is not enough."""
    candidate, values = measures.found[n], measures.memories[n]
    return (
        bool(candidate.terms or candidate.paths or candidate.linked)
        or values["reply"] > 0
        or values["date"] == 1
        or measures.cosine(n) >= _CLOSE_IN_MEANING
    )


def _stands_alone(measures: Measures, one: Scored, first: Scored) -> bool:
    """Say whether a further memory is about the prompt, and not only near one that is."""
    own, firsts = (
        passage_signals.subjects_near(measures.found[each.n], each.best, measures.topic)
        for each in (one, first)
    )
    cosine = measures.cosine(one.n)
    return own >= min(firsts, 2) or cosine >= _CLOSE_IN_MEANING


def evidence(measures: Measures, scored: list[Scored], best: list[Scored]) -> Signals:
    """Return what the gate weighs. The best memories count by their share of the likelihood."""
    seen = {
        "bias": 1.0,
        # A longer prompt and a larger store both make a match by chance more likely.
        "prompt_length": log(measures.topic.mass or 1.0),
        "store": log(measures.scope.size + 30),
        "rivals": log(sum(exp(min(one.score - best[0].score, 0.0)) for one in scored)),
        # "Review this branch" has been asked often, and its old answers are of no use now.
        "routine": log(max(sum(map(_asked_the_same, measures.passages.values())), 1)),
    }
    likelihoods = [exp(one.score - best[0].score) for one in best]
    for one, likelihood in zip(best, likelihoods, strict=True):
        for name, value in _of_memory(measures, one).items():
            seen[name] = seen.get(name, 0.0) + value * likelihood / sum(likelihoods)
    return seen


def _of_memory(measures: Measures, one: Scored) -> Signals:
    candidate, whole = measures.found[one.n], measures.memories[one.n]
    durable = float(signals.is_durable(candidate.document))
    values = {
        "matches": log1p(passage_signals.subjects_near(candidate, one.best, measures.topic)),
        "phrase": whole["phrase"],
        "question": measures.passages[one.n][one.best]["question"],
        "date": float(whole["date"] == 1),
        "durable": durable,
    }
    if measures.cosines:
        cosine = measures.cosine(one.n)
        values |= {
            "meaning": whole["meaning"],
            "cosine": cosine,
            "durable_cosine": durable * cosine,
        }
    return values


def _asked_the_same(passages: dict[int, Signals]) -> bool:
    return any(each["prompt"] and each["nearby_words"] >= _SAME for each in passages.values())
