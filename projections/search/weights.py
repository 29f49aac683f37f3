"""Provisional weights, until `bench/fit_ranking.py --write` replaces them."""

LEXICAL = {
    "words": 4.0,
    "coverage": 2.0,
    "rarest": 0.5,
    "phrase": 1.0,
    "title": 1.0,
    "label": 1.0,
    "paths": 2.0,
    "reply": 2.0,
    "neighbours": 2.0,
    "session": 2.0,
    "opener": 0.5,
    "asking": -1.0,
    "length": 0.7,
    "breadth": -0.3,
    "age": -0.4,
    "date": 4.0,
}

WITH_VECTORS = LEXICAL | {"words": 2.5, "meaning": 6.0, "nearby_meaning": 2.0}

GATE_LEXICAL = {"bias": -3.0, "matches": 2.0, "coverage": 4.0, "unknown": -1.5, "rivals": -0.5}

GATE_WITH_VECTORS = GATE_LEXICAL | {"bias": -6.5, "closest": 6.0, "cosine": 4.0}
