"""The coding set: real sessions, questions on them, and prompts that deserve silence.

A set is a folder with `sessions.jsonl`, `questions.jsonl`, `silence.jsonl` and `transcripts/`.
A history is one developer's work on one project. An answer is groups of literal keys, and a text
holds it if it has one key of every group.
"""

import json
import re
from datetime import datetime
from pathlib import Path

_PLAIN = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]


def microseconds(text):
    return int(datetime.fromisoformat(text).timestamp() * 1e6)


def histories(folder):
    """Return each history's sessions, in the order in which they ended."""
    found = {}
    for row in sorted(rows(folder / "sessions.jsonl"), key=lambda row: row["end"]):
        project = re.sub(r"[^A-Za-z0-9]", "-", row["project"])
        path = folder / "transcripts" / "projects" / project / f"{row['session']}.jsonl"
        found.setdefault(row["history"], []).append(row | {"path": path})
    return found


def project_of(sessions):
    return min((row["project"] for row in sessions), key=len).partition("/.worktrees/")[0]


def fold(text):
    """Lower case, without Markdown marks, with one kind of quote and dash, and single spaces."""
    return " ".join(re.sub(r"[`*_#|\\]", "", text.lower()).translate(_PLAIN).split())


def holds(text, answer):
    text = fold(text)
    return all(any(fold(key) in text for key in group) for group in answer)


def conveys(text, answer):
    """The keys must meet in one entry of a list, and not by chance across several."""
    return any(holds(entry, answer) for entry in re.split(r"(?m)^- ", text))
