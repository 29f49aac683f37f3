"""Typed links between memories, through what they both name.

Links are worked out when asked for, from an index of entities. So they cost a replay little, and
cannot depend on the order in which records arrived.
"""

import re
import sqlite3
import zlib
from collections import defaultdict

from msgspec import Struct

from evlog.projections.memory import queries
from evlog.projections.memory.model import EDGES, Memory, age

SCHEMA = """
CREATE TABLE entities(key INTEGER, time INTEGER, id TEXT, PRIMARY KEY(key, time, id)) WITHOUT ROWID;
CREATE TABLE stated_links(target TEXT, id TEXT, PRIMARY KEY(target, id)) WITHOUT ROWID;
"""
_NEAREST = 8  # For each entity, this many memories on either side in time.
_WEIGHTS = {"ticket": 0.9, "path": 0.6, "name": 0.6, "technology": 0.4}
_TECHNOLOGIES = frozenset(
    """angular ansible aws azure bazel cassandra celery cmake cors django docker duckdb dynamodb
    elasticsearch esbuild eslint fastapi firebase flask gcp gradle graphql grpc helm jest jwt kafka
    kotlin kubernetes lmdb mariadb maven memcached mongodb mypy mysql nextjs nginx npm numpy oauth
    openssl pandas playwright pnpm postgres prisma protobuf pydantic pytest pytorch rabbitmq react
    redis ruff rust sqlalchemy sqlite sqs stripe supabase svelte tailwind terraform typescript vite
    vitest vue webpack websocket yarn""".split()  # noqa: SIM905
)
_NOT_TICKETS = ("UTF-", "SHA-", "ISO-", "AES-", "GPT-")


class Link(Struct, frozen=True):
    """An edge between a memory and ``other``. If ``outgoing``, read: memory *edge* other."""

    edge: str
    other: Memory
    weight: float
    outgoing: bool
    guessed: bool = False  # Nobody stated it. The two only name the same things.

    @property
    def hedge(self) -> str:
        """The word to put before the edge's name, if that claims more than is known."""
        return "perhaps " if self.guessed and self.edge != "related_to" else ""


def entities(memory: Memory) -> dict[str, str]:
    """Return the paths, identifiers, technologies and tickets that a memory names, with kinds."""
    if memory.is_turn or memory.is_session:
        return {}  # These hang together by session, and would link to everything.
    found = {path.rpartition("/")[2].lower(): "path" for path in memory.files[:8]}
    for word in re.findall(r"[#\w][\w./-]{1,120}", memory.text[:1200]):
        word = word.rstrip("./-")
        lower = word.lower().replace("postgresql", "postgres")
        if lower in _TECHNOLOGIES:
            found[lower] = "technology"
        elif word.isalpha() and (word.islower() or word.istitle() or word.isupper()):
            continue
        elif re.fullmatch(r"#\d+|[A-Z]{2,10}-\d+", word) and not word.startswith(_NOT_TICKETS):
            found[lower] = "ticket"
        elif re.search(r"\w\w\.[a-z]{1,4}$", word):
            found[lower.rpartition("/")[2]] = "path"
        elif re.search(r"[a-z][A-Z]|[A-Za-z]_[A-Za-z]", word) and len(word) > 5:
            found[lower.rpartition(".")[2]] = "name"
        if len(found) >= 16:
            break
    return found


def _key(memory: Memory, entity: str) -> int:
    return zlib.crc32(memory.project.encode()) << 31 ^ zlib.crc32(entity.encode())


def index(db: sqlite3.Connection, old: Memory | None, new: Memory | None) -> None:
    """Follow one memory's change in the entity index."""
    if old:
        rows = [(_key(old, entity), old.time, old.id) for entity in entities(old)]
        db.executemany("DELETE FROM entities WHERE key = ? AND time = ? AND id = ?", rows)
        pairs = [(name, old.id) for _, name, _ in old.links]
        db.executemany("DELETE FROM stated_links WHERE target = ? AND id = ?", pairs)
    if new:
        rows = [(_key(new, entity), new.time, new.id) for entity in entities(new)]
        db.executemany("INSERT OR IGNORE INTO entities VALUES (?, ?, ?)", rows)
        pairs = [(name, new.id) for _, name, _ in new.links]
        db.executemany("INSERT OR IGNORE INTO stated_links VALUES (?, ?)", pairs)


def neighbours(db: sqlite3.Connection, memory: Memory, limit: int = 12) -> list[Link]:
    """Return a memory's certain links, and its ``limit`` strongest inferred ones."""
    certain = _certain(db, memory)
    taken = {link.other.id for link in certain} | {memory.id}
    doubt: defaultdict[str, float] = defaultdict(lambda: 1.0)
    for entity, kind in entities(memory).items():
        for side in ("<= ? ORDER BY time DESC, id DESC", "> ? ORDER BY time, id"):
            sql = f"SELECT id FROM entities WHERE key = ? AND time {side} LIMIT {_NEAREST}"
            for (name,) in db.execute(sql, (_key(memory, entity), memory.time)):
                doubt[name] *= 1 - _WEIGHTS[kind]
    best = sorted(doubt.keys() - taken, key=lambda name: (round(doubt[name], 6), name))
    inferred = []
    for other in queries.shown(db, best[: limit * 3]):
        forward, backward = _edge(memory, other), _edge(other, memory)
        edge = forward or backward or "related_to"
        inferred.append(Link(edge, other, round(1 - doubt[other.id], 2), not backward, True))
    inferred.sort(key=lambda link: (link.edge == "related_to", -link.weight, link.other.id))
    return certain + inferred[:limit]


def _edge(a: Memory, b: Memory) -> str:
    if a.type == "error" and b.type == "decision" and age(b) < age(a):
        return "caused_by"
    if a.type == "task" and b.type in ("context", "decision"):
        return "depends_on"
    if a.type in ("decision", "task", "error") and b.type in ("milestone", "lesson"):
        return "led_to" if age(a) < age(b) else ""
    return ""


def _certain(db: sqlite3.Connection, memory: Memory) -> list[Link]:
    named = [("supersedes", name, 1.0, True) for name in memory.supersedes]
    named += [("supersedes", name, 1.0, False) for name in memory.superseded_by]
    named += [(edge, name, weight, True) for edge, name, weight in memory.links if edge in EDGES]
    if memory.parent:
        named.append(("part_of", memory.parent, 1.0, True))
    found = [Link(e, m, w, out) for e, name, w, out in named for m in queries.shown(db, [name])]
    where = f"id IN (SELECT id FROM stated_links WHERE target = ?) {queries.OLDEST}"
    for other in queries.select(db, where, memory.id):
        stated = [(e, w) for e, name, w in other.links if name == memory.id and e in EDGES]
        found += [Link(edge, other, weight, False) for edge, weight in stated]
    if memory.session:
        if memory.is_session:
            kinds = "1"
        elif memory.is_turn:
            kinds = "type != 'episode'"
        else:
            kinds = "type = 'summary'"
        where = f"session = ? AND +project = ? AND +{kinds} AND shown AND id != ? {queries.OLDEST}"
        for other in queries.select(
            db, f"{where} LIMIT 60", memory.session, memory.project, memory.id
        ):
            if memory.is_session or other.is_session:
                found.append(Link("summarizes", other, 1.0, memory.is_session))
            elif other.parent == memory.id:
                found.append(Link("part_of", other, 1.0, False))
    return list({(link.edge, link.other.id): link for link in found}.values())
