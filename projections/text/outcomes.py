"""The line of an agent's reply that says what it did, or what it looked into.

Replies open with "Done! All tests pass. Here's a summary of the changes:". The news comes later,
in a sentence, a heading or a list item. Only English is ranked: a reply in another language gives
its first full sentence.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from evlog.projections.text import scanner
from evlog.projections.text.lines import cut, without_bold

_READ = 4000  # Characters of a reply.
_MOST_LINES = 24
_DISCOUNT = 0.88  # What each line counts for, beside the one before it.
_MOST_WEIGHT = 9
_LONGEST = 170  # Bytes of a line.

_CLAUSE_END = re.compile(r"[,;:] | [-–—] | \(| (?:so|since|because|which|and) ")
_LIST_MARK = re.compile(r"^(?:[-*+>•]\s+|\d+[.)]\s+|[✅✓✔❌⚠️🎉]+\s*)+")
_LABEL = re.compile(
    r"(?i)^(?:the )?(?:summary|fix|solution|changes? made|changes?|result|what changed|after|now"
    r"|changed behaviou?r|new behaviou?r|done|perfect|great|also|additionally|finally)"
    r"\s*[:,!—-]\s+"
)
_SPEAKER = re.compile(r"^(?:I|We)(?:'ve|’ve| have)? (?:(?:also|now|just|successfully) )*")
_CHANGE_VERBS = frozenset(
    """added addressed adjusted aligned allowed applied built bumped cached capped centralised
    centralized changed cleaned combined completed configured connected consolidated converted
    corrected created cut decoupled deduplicated deleted deprecated disabled documented downgraded
    dropped eliminated enabled enforced expanded exported exposed extended extracted fixed flattened
    generated guarded handled hardened implemented improved increased inlined installed integrated
    introduced limited lowered made merged migrated modified moved normalised normalized optimised
    optimized patched pinned ported prevented raised rebuilt redesigned reduced refactored
    registered removed renamed reordered reorganised reorganized repaired replaced resolved restored
    restricted restructured reverted revised reworked rewrote set simplified sorted sped split
    standardised standardized stopped swapped switched tightened translated turned unified updated
    upgraded wired wrapped wrote""".split()  # noqa: SIM905
)
_CUES = _CHANGE_VERBS | {"now", "longer", "complete", "complete.", "fixed.", "implemented."}
_STATE = re.compile(r"(?i)\b(?:now|no longer)\b|\b(?:is|are|been) (?:complete|fixed|implemented)\b")
_CHORE = re.compile(r"(?i)\b(?:comments?|imports?|docstrings?|typos?|formatting|whitespace)\b")
_ENGLISH = re.compile(r"(?i)\b(?:the|is|are|and|to|of|that|with|for|no|not|all)\b")
# What refers to the conversation, or to the text around it, cannot be understood alone.
_NOT_ALONE = re.compile(
    r"(?i)^(?:it|its|this|that|these|those|they|here|let|now (?:I|it|let|we)|if|so|but|and|yes|no"
    r"|noted|before|previously|(?:the )?(?:problem|issue|bug|root cause)|note|usage|example)\b"
    r"|\b(?:you|your|I'll|let me|here's|here is|looks? like|as follows|the following)\b"
    r"|\b(?:that|which|to|by|with|from|including|covering):$"
    r"|\b(?:tests?|checks?|lint\w*|builds?)\b.{0,30}\b(?:pass\w*|clean|green|succeeds?)\b"
)
# Words that would fit the report of any change.
_GENERIC = frozenset(
    """a an the and or of to in on for with all both each one two three four five is are was were be
    been has have had i it as that this these what now new some few more other my from made done
    summary file files code test tests bug bugs problem problems feedback pr successfully correctly
    properly final key main overview analysis work works working everything comprehensive current
    behavior behaviour result results status root cause how why option options step steps next
    assessment recommendation recommendations critical important minor high low priority change
    changes changed fix fixes fixed issue issues update updates updated add added modified implement
    implemented implementation created removed addressed resolved complete completed refactored
    refactoring improved improvements applied requested review comment comments suggested
    suggestions commit commits committed pushed details findings found""".split()  # noqa: SIM905
)
_WORD = re.compile(r"`[^`]+`|\w(?:[\w./:'-]*\w)?")
_UNSPACED = r"[\u3040-\u30ff\u3400-\u9fff]"  # Slow to compile, and seldom needed.
_CODE_OR_ASIDE = re.compile(r"`[^`]*`|\([^()]*\)")
_LABELLED = re.compile(r"(?:\S+ ){0,2}\S+(?::| [-–—]) +(\w+)")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")


@lru_cache(1024)
def change(reply: str) -> str:
    """Return the line that best says what a turn changed, or nothing if none does."""
    best, best_score = "", 0.0
    english = len(list(islice(_ENGLISH.finditer(reply, 0, 400), 2))) > 1
    for place, line in enumerate(islice(_lines(reply), _MOST_LINES)):
        discount = _DISCOUNT**place
        if best_score >= _MOST_WEIGHT * discount:
            break
        if english and _CUES.isdisjoint(line.lower().split()):  # A quick test that most lines fail.
            continue
        line = _capitalised(_SPEAKER.sub("", _without_label(line.lstrip("# "))))
        score = weight(line) * discount
        if score > best_score:
            best, best_score = line, score
    return _finish(best) if best else ""


@lru_cache(1024)
def subject(reply: str) -> str:
    """Return the heading of a long answer, if that names what the answer is about."""
    if len(reply) < 800 or "# " not in reply[:_READ]:
        return ""
    heading = next((line for line in _lines(reply) if line.startswith("#")), "").lstrip("# ")
    heading = _LABEL.sub("", _LIST_MARK.sub("", heading))
    return _finish(heading) if specific_words(heading) >= 2 and "?" not in heading else ""


def weight(line: str) -> float:
    """Rate a line as a statement of change that a reader who saw nothing else can understand."""
    if line.partition(" ")[0].lower() in _CHANGE_VERBS:
        kind = 1.0
    elif _STATE.search(line) and not line.endswith(":"):
        kind = 0.5 if line.startswith("Now ") else 0.9  # The first often lacks its subject.
    elif line.endswith((".", "。")) and not _ENGLISH.search(line):
        kind = 0.15
    else:
        return 0.0
    specific = specific_words(line)
    if specific < 2 or line.endswith("?") or _NOT_ALONE.search(line):
        return 0.0
    plain_words = specific_words(_CODE_OR_ASIDE.sub("", line))
    if _CHORE.search(line) or line.count("`") > 4:
        kind *= 0.5
    return kind * (min(specific, 4) + min(plain_words, 5))


def _lines(reply: str) -> Iterator[str]:
    """Yield the headings, list items and sentences, without code blocks, tables or markup."""
    for kind, written in scanner.scan(reply[:_READ]):
        line = written.strip()
        if kind == "prose" and line and not line.startswith(("|", "---")):
            line = without_bold(line)
            line = _LINK.sub(r"\1", line) if "](" in line else line
            if line.startswith("#"):
                yield "# " + _LIST_MARK.sub("", line.lstrip("# "))
            else:
                yield from scanner.sentences(_LIST_MARK.sub("", line))


def _without_label(line: str) -> str:
    """Drop "Summary:" and its like, and any short label that stands before a verb of change."""
    line = _LABEL.sub("", line)
    labelled = _LABELLED.match(line)
    if labelled and labelled[1].lower() in _CHANGE_VERBS:
        return line[labelled.start(1) :]
    return line


def specific_words(line: str) -> int:
    """Count the words of a line that would not fit the report of just any change."""
    words = sum(not (word in _GENERIC or word.isdigit()) for word in _WORD.findall(line.lower()))
    return words if line.isascii() else words + len(re.findall(_UNSPACED, line)) // 3


def _capitalised(line: str) -> str:
    first = line.partition(" ")[0]
    return line[:1].upper() + line[1:] if first.isalpha() and first.islower() else line


def _finish(line: str) -> str:
    """Drop line numbers, which are soon wrong, and cut without leaving code unclosed."""
    line = re.sub(r"(?<=\.\w\w):\d+(?:-\d+)?|(?<=\.\w{3}):\d+(?:-\d+)?", "", line)
    line = re.sub(r"\s*\(lines? [\d, -]+\)", "", line)
    line = cut(line.rstrip(" .:;!"), _LONGEST)
    if line.endswith("…"):
        clauses = [end.start() for end in _CLAUSE_END.finditer(line, _LONGEST // 4)]
        whole = [at for at in clauses if line.count("`", 0, at) % 2 == 0]
        line = line[: whole[-1]] if whole else line
    if line.count("`") % 2:
        line = line.rpartition("`")[0].rstrip(" (") + "…"
    return line
