"""Why a memory ranked where it did, in words."""

from collections import defaultdict

from evlog.projections.search.query import Hit

# The signals that each reason sums up.
_SIGNALS = {
    "Words in common": "words coverage rarest phrase passage nearby_words best_passage",
    "Its title": "title label",
    "Files named": "paths turn_paths open_files breadth",
    "Its session": "reply neighbours session opener",
    "Its date": "age turn_age date",
    "Stated to be kept": "durable correction",
    "Pinned or asked for": "pinned recalled",
    "Same branch": "branch",
    "Linked to a match": "linked",
    "No longer in force": "closed",
    "Its files are gone": "stale",
}
_REASONS = {signal: reason for reason, names in _SIGNALS.items() for signal in names.split()}
_LEAST = 0.05


def of(hit: Hit) -> list[tuple[str, float]]:
    """Return the reasons with their shares of the score, the largest first."""
    shares: defaultdict[str, float] = defaultdict(float)
    for signal, value in hit.signals.items():
        other = "Close in meaning" if "meaning" in signal else "Length and form"
        shares[_REASONS.get(signal, other)] += value
    found = [(reason, share) for reason, share in shares.items() if abs(share) >= _LEAST]
    return sorted(found, key=lambda pair: -pair[1])
