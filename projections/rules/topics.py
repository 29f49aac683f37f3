"""When a newer memory replaces an older one with nobody saying so.

A wrong supersession hides a true decision, so these rules ask for near certainty: the same thing
said again, the same question answered again, or the same subject with another choice.
"""

import re
from functools import lru_cache

from msgspec import Struct

from evlog.eventlog.record import rank
from evlog.projections.memory import Memory, age
from evlog.projections.text import plain

CHAIN = "repeat:"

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
    from go going has have i in is it its let lets ll migrate migrated move moved now of on our pick
    picked prefer s shall should switch switched switching that the this to use used uses using we
    went will with""".split()  # noqa: SIM905
)
_REASON = r"(?i)[.;!]\s|\n| because | since | so that |, so |, as | — | - |\("
_NAME = r"(?:the |using )?([\w.+#-]+)"
_REJECTED = (
    rf"(?:instead of|rather than|in place of|no longer(?: use)?|stop(?:ped)? using|, not) {_NAME}"
    rf"|(?:replac(?:e|es|ed|ing)|drop(?:ped)?) {_NAME}|\bfrom {_NAME}(?= to )"
)


class _Choice(Struct, frozen=True):
    words: frozenset[str]  # What is affirmed.
    rejected: frozenset[str]
    option: str = ""  # The one word that could be swapped for another,
    family: str = ""  # and the kind of word that it is.


def chain(memory: Memory) -> str:
    """Return the topic shared by all repeats of this memory, or an empty string."""
    if memory.signature:
        return f"{CHAIN}error {memory.signature}"
    if memory.source == "answer":
        question = memory.text.partition(" → ")[0]
        return f"{CHAIN}question {plain(question)}" if len(_words(question)) >= 5 else ""
    if memory.source == "task-list" and not memory.minor:
        return f"{CHAIN}task {plain(memory.title)}"
    if memory.source in ("said", "plan"):
        return f"{CHAIN}{memory.type} {plain(memory.text)}"
    return ""


def of(memory: Memory) -> set[str]:
    """Return the topics under which the memory is filed."""
    found = {chain(memory)} - {""}
    if choice := _choice_of(memory):
        found |= {f"chose:{word}" for word in choice.words}
        found |= {f"rejected:{word}" for word in choice.rejected}
        if choice.option:
            found.add(f"frame:{' '.join(sorted(choice.words - {choice.option}))}")
    return found


def rivals(topic: str) -> list[str]:
    """Return the topics whose memories might replace, or be replaced by, one under ``topic``."""
    kind, _, word = topic.partition(":")
    return [{"chose": f"rejected:{word}", "rejected": f"chose:{word}"}.get(kind, topic)]


def replaces(new: Memory, old: Memory) -> bool:
    """Say whether ``new`` is a later, at least as trusted, different choice on one subject."""
    a, b = _choice_of(new), _choice_of(old)
    if not a or not b or new.type != old.type or age(new) <= age(old):
        return False
    if rank(new.trust) < rank(old.trust):
        return False
    if a.rejected & b.words:
        subject = b.words - a.rejected
        added = a.words - b.words
        return bool(subject & a.words) and (
            len(added) == 1 or (subject <= a.words and 0 < len(added) <= 2)
        )
    subject = a.words - {a.option}
    return (
        bool(a.option and b.option and subject)
        and a.option != b.option
        and subject == b.words - {b.option}
        and (
            a.family == b.family != ""
            or ("number" not in (a.family, b.family) and len(subject) > 1)
        )
    )


def _choice_of(memory: Memory) -> _Choice | None:
    if memory.type not in ("decision", "preference") or memory.source in ("plan", "answer"):
        return None
    return _choice(memory.text[:300])


@lru_cache(8192)
def _choice(text: str) -> _Choice | None:
    claim = re.split(_REASON, text.lstrip("# "), maxsplit=1)[0].lower()
    if re.search(r"\b(?:also|too|additionally|as well|alongside|both)\b", claim):
        return None
    rejected = _words(" ".join("".join(names) for names in re.findall(_REJECTED, claim)))
    claim = re.sub(_REJECTED, " ", claim)
    words = _words(claim) - rejected
    if not words or len(words) > 10 or re.search(r"\b(?:not|never|no|avoid)\b|n't", claim):
        return None
    if len(named := [word for word in words if word in _FAMILY]) == 1:
        return _Choice(words, rejected, named[0], _FAMILY[named[0]])
    if len(numbers := re.findall(r"\b(?:is|to|of|at|after) (\d[\d.]*\d|\d)\b", claim)) == 1:
        return _Choice(words, rejected, numbers[0], "number")
    used = re.search(r"\b(?:use|chose|to) ([\w+#-]+) (?:for|as)\b", claim)
    return _Choice(words, rejected, min(_words(used[1]), default="") if used else "")


def _words(text: str) -> frozenset[str]:
    found = re.findall(r"\d[\d.]*\d|[\w+#]+", text.lower().replace("postgresql", "postgres"))
    return frozenset(
        word if word in _FAMILY or len(word) < 5 else re.sub(r"(?:ing|age|ed|es|e|s)$", "", word)
        for word in found
        if word not in _FILLER
    )
