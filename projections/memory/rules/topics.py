"""When a newer memory replaces an older one with nobody saying so.

A wrong supersession hides a true decision, so these rules ask for near certainty: the same thing
said again, the same question answered again, or the same subject with another choice.
"""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog.record import rank
from evlog.projections.memory.model import Memory, age
from evlog.projections.text.lines import plain

CHAIN = "repeat:"
COMPARED = 600  # The characters of a text that the rules compare. Every view keeps more than this.

# Options of which one excludes the others, for one purpose.
RIVAL_TECHNOLOGIES = (
    "postgres mysql mariadb sqlite mongodb dynamodb cassandra redis memcached valkey duckdb lmdb",
    "npm yarn pnpm bun",
    "pip poetry uv pipenv conda pdm",
    "jest vitest mocha",
    "pytest unittest",
    "react vue svelte angular",
    "django flask fastapi",
    "express fastify koa hono",
    "webpack vite rollup esbuild parcel",
    "rest graphql grpc",
    "kafka rabbitmq sqs nats",
    "aws gcp azure heroku vercel netlify",
    "json yaml toml xml msgpack protobuf",
    "prisma drizzle typeorm sequelize",
    "tabs spaces",
)
_FAMILY = {name: str(i) for i, names in enumerate(RIVAL_TECHNOLOGIES) for name in names.split()}
_FILLER = frozenset(
    """a adopt adopted all an and are as at be by choose chose chosen decide decided decision for
    from go going has have i in instead is it its let lets ll migrate migrated move moved now of on
    our pick picked prefer s shall should switch switched switching that the this to use used uses
    using we went will with""".split()  # noqa: SIM905
)
_REASON = r"[.;!]\s|\n| because | since | so that |, so |, as | — | - |\((?=(?:[^ )]+ ){3})"
_NAME = r"(?:the |using )?([\w.+#-]+)"
_CHANGE = r"\b(?:switch|mov(?:e|ing)|migrat|chang|now\b|instead\b)"
_REJECTED = (
    rf"(?:instead of|rather than|in place of|no longer(?: use)?|stop(?:ped)? using|, not) {_NAME}"
    rf"|replac(?:e|es|ed|ing) {_NAME}(?= (?:with|by) )|drop(?:ped)? {_NAME}(?= for |$)"
)
_LEFT = rf"\bfrom {_NAME}(?= to )"
# A technology is the choice only after such words. In "back up Redis" it is the subject.
_CHOSEN = (
    r"(?:\b(?:us(?:e|es|ed|ing)|cho(?:o?se|sen)|adopt\w*|pick\w*|prefer\w*|is|are|be)"
    r"|\bdecided on|\b(?:stor|keep|kept|put|host|deploy|mov|switch|migrat|buil|writ|indent|manag"
    r"|install|go|went|serv|live|cach|persist|sav)\w*\b.*\b(?:in|into|on|to|with|as))"
    r" (?:an? |the )?$"
)
_ADDITION = r"\b(?:also|too(?! \w)|additionally|as well|alongside|both|in addition|fall ?back)\b"
_DOUBT = r"\b(?:not|never|no|avoid|maybe|might|could|consider\w*|if|unless)\b|n['’]t|\?"
_POLARITY = r"(?i)^(?:always|never|don['’]t|do not) |\b(?:no longer|not|now) | any ?more\b"
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|daily|weekly|monthly)$"
_SCOPE = r"\b(only|staging|prod(?=uction|\b)|dev(?=elopment|\b)|local|test|ci\b)"


class _Choice(Struct, frozen=True):
    words: frozenset[str]  # What is affirmed,
    purpose: frozenset[str]  # and of that, what follows "for".
    rejected: frozenset[str]
    scope: frozenset[str]  # Limits such as "in staging", wherever in the text they stand.
    change: bool  # It says that something changes.
    compound: bool  # It may decide two things.
    option: str = ""  # The one word that could be swapped for another,
    family: str = ""  # and the kind of word that it is.


def chain(memory: Memory) -> str:
    """Return the topic shared by all repeats of this memory, or an empty string."""
    if memory.recurrence.signature:
        return f"{CHAIN}error {memory.recurrence.signature}"
    if memory.source == "answer":
        question = memory.parts.question
        return f"{CHAIN}question {plain(question)}" if len(words(question)) >= 5 else ""
    if memory.is_todo and not memory.recurrence.minor:
        return f"{CHAIN}task {plain(memory.title)}"
    if memory.is_plan and len(words(memory.title)) > 3:
        return f"{CHAIN}plan {plain(memory.title)}"
    if memory.source in ("said", "plan"):
        # An order and its reversal share a topic, so that the later one holds.
        text = re.sub(_POLARITY, "", memory.text[:COMPARED])
        return f"{CHAIN}{memory.type} {plain(text)}"
    return ""


@lru_cache(4096)  # Every view asks, and `resolve` asks again.
def wording(text: str) -> str:
    """Reduce a text to what its restatements share: its words in order, without articles."""
    return " ".join(word for word in plain(text).split() if word not in ("a", "an", "the"))


def of(memory: Memory) -> dict[str, str]:
    """Return the memory's topics, each with its side. Only those on different sides can clash."""
    repeated = chain(memory)
    found = {repeated: ""} if repeated else {}
    if choice := _choice_of(memory):
        found |= {f"word:{word}": "chosen" for word in choice.words}
        found |= {f"word:{word}": "rejected" for word in choice.rejected}
        subject = choice.words - {choice.option}
        if choice.option and subject:
            found[f"subject:{' '.join(sorted(subject))}"] = choice.option
    return found


def replaces(new: Memory, old: Memory) -> bool:
    """Say whether ``new`` is a later, at least as trusted, different choice on one subject."""
    a, b = _choice_of(new), _choice_of(old)
    if not a or not b or new.type != old.type or age(new) <= age(old):
        return False
    if rank(new.trust) < rank(old.trust) or a.scope != b.scope:
        return False
    if a.rejected & b.words:
        subject, added = b.words - a.rejected, a.words - b.words
        if not a.purpose <= b.words:
            return False
        if subject <= a.words:
            return len(added) <= (2 if subject else 1)
        return bool(subject & a.words) and len(added) == 1 and not b.compound
    subject = a.words - {a.option}
    return (
        bool(a.option and b.option and subject)
        and a.option != b.option
        and subject == b.words - {b.option}
        and (a.family == b.family != "" or (a.change and not (a.family and b.family)))
    )


def _choice_of(memory: Memory) -> _Choice | None:
    if memory.type == "context" and memory.source == "said":
        return _fact(memory.text[:300])
    if memory.type not in ("decision", "preference") or memory.source in ("plan", "answer"):
        return None
    return _choice(memory.text[:300])


@lru_cache(8192)
def _choice(text: str) -> _Choice | None:
    text = text.lstrip("# ").lower().replace("postgresql", "postgres")
    claim = re.split(_REASON, text, maxsplit=1)[0].rstrip(". ")
    change = bool(re.search(_CHANGE, claim))
    rejections = f"{_REJECTED}|{_LEFT}" if change else _REJECTED
    rejected = words(" ".join("".join(names) for names in re.findall(rejections, claim)))
    claim = re.sub(rejections, "", claim).replace("  ", " ")
    affirmed = words(claim) - rejected
    if not affirmed or len(affirmed) > 10 or re.search(_DOUBT, claim) or re.search(_ADDITION, text):
        return None
    purpose, scope = words(claim.partition(" for ")[2]), frozenset(re.findall(_SCOPE, text))
    return _Choice(affirmed, purpose, rejected, scope, change, " and " in claim, *_option(claim))


def _fact(text: str) -> _Choice | None:
    """Read a fact as the choice of its last word: a day, a number, a name."""
    choice = _choice(text)
    if choice is None or choice.option or len(choice.words) < 2:
        return choice
    stems = (min(words(word), default="") for word in reversed(text.split()))
    value = next((stem for stem in stems if stem in choice.words), "")
    family = "number" if value[:1].isdigit() else "day" if re.match(_DAY, value) else ""
    # "We support 3.11" leaves room for 3.12, but "deploys are on Tuesdays" for no other day.
    is_clear = len(choice.words) > 2 or (family == "day" and re.search(r" (?:is|are) on ", text))
    return replace(choice, option=value, family=family) if is_clear else choice


def _option(claim: str) -> tuple[str, str]:
    named = [word for word in words(claim) if word in _FAMILY]
    if len(named) == 1:
        before, _, after = claim.removeprefix("decision: ").partition(named[0])
        if re.search(_CHOSEN, before) or (not before and after.startswith(" for ")):
            return named[0], _FAMILY[named[0]]
    numbers = re.findall(r"\b(?:is|to|of|at|after) (\d[\d.]*\d|\d)\b", claim)
    if len(numbers) == 1:
        return numbers[0], "number"
    used = re.search(r"\b(?:use|chose|to) ([\w+#-]+) (?:for|as)\b", claim)
    return min(words(used[1]), default="") if used else "", ""


def words(text: str) -> frozenset[str]:
    """Return the stems of the words that carry a text's meaning."""
    found = re.findall(r"\d[\d.]*\d|[\w+#]+", text.lower().replace("postgresql", "postgres"))
    return frozenset(
        word if word in _FAMILY or len(word) < 5 else re.sub(r"(?:ing|age|ed|es|e|s)$", "", word)
        for word in found
        if word not in _FILLER
    )
