"""The ids of derived memories. Nothing here may ever change: people's marks refer to these ids.

An id comes from a record and a place in that record, and never from what a rule makes of the
words there. So a rule may change, and a mark still finds the same words.
"""

import re
from collections.abc import Iterator

from evlog.eventlog.record import Record, make_id

_SENTENCE = re.compile(r"\S(?:[^\n.!?。！？]|[.!?](?=\S))*+[.!?。！？]?")
# The first release numbered a prompt's statements by these patterns. Those ids stay.
_RELEASED_QUOTATION = re.compile(r"(?s)```.*?(?:```|\Z)|(?m:^\s*>[^\n]*)")
_RELEASED_STATEMENT = re.compile(
    r"(?im)(?:^|[.!;] +)(?:(?:and|also|please|oh|ok|btw),? +){0,2}"
    r"remember(?: this| for (?:later|next time|the future))?"
    r"(?: that |[:,] +| (?=to (?:always|never)))"
    r"((?:[^\n.!?]|[.!?](?=\S)){8,600}+)(?!\?)"
)
_RELEASED_HABIT = re.compile(
    r"(?i)\bI (?:don't )?(?:prefer|like|want|hate|always|never)|^(?:to )?(?:always|never)"
)


def of_line(record: Record, number: int) -> str:
    """Return the id of what a line of a reply or remark states."""
    return make_id(record.id, "line", str(number))


def of_sentences(record: Record) -> Iterator[tuple[str, str, bool]]:
    """Yield each sentence of a stored prompt, its id, and whether the first release gave that."""
    text = str(record.data.get("text", ""))
    released = _released_statements(record, text) if "emember" in text else []
    for match in _SENTENCE.finditer(text):
        sentence = match[0].strip()
        for index, (said, name) in enumerate(released):
            if said in sentence and "remember" in sentence.lower():
                del released[index]
                yield sentence, name, True
                break
        else:
            yield sentence, make_id(record.id, "sentence", str(match.start())), False
    for said, name in released:  # It ran across what is now the end of a sentence.
        yield said, name, True


def _released_statements(record: Record, text: str) -> list[tuple[str, str]]:
    found = []
    for index, match in enumerate(_RELEASED_STATEMENT.finditer(_RELEASED_QUOTATION.sub("", text))):
        said = match[1].strip().removeprefix("to ")
        kind = "preference" if _RELEASED_HABIT.search(said) else "context"
        found.append((said, make_id(record.id, f"{kind}{index}")))
    return found
