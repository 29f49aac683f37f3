"""The text index, kept in the graph view's file and changed in its transaction.

What a search finds in it depends on the set of memories, never on their order of arrival.

Memories that share a project, a namespace and their generality form one *collection*. Counts are
kept by collection, so that a word's rarity is judged among the memories searched and no others.
FTS5 holds only the postings. Scores come from `documents`, which has a row for each memory with the
terms and traits of each of its passages.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable

from evlog.projections.memory.model import Memory
from evlog.projections.search import passages
from evlog.projections.search.terms import is_paired, terms

SCHEMA = """
CREATE TABLE collections(
    collection INTEGER PRIMARY KEY, project TEXT, namespace TEXT, general INTEGER,
    size INTEGER DEFAULT 0, length INTEGER DEFAULT 0, UNIQUE(project, namespace, general));
CREATE TABLE frequencies(
    collection INTEGER, term TEXT, count INTEGER, PRIMARY KEY(term, collection)) WITHOUT ROWID;
CREATE VIRTUAL TABLE postings USING fts5(
    terms, content='', detail=none, columnsize=0, tokenize='ascii');
-- Narrow, because a search reads a row for each posting.
CREATE TABLE extents(n INTEGER PRIMARY KEY, collection INTEGER, time INTEGER, length INTEGER);
CREATE INDEX extents_by_time ON extents(collection, time);
CREATE TABLE documents(
    n INTEGER PRIMARY KEY, id TEXT, collection INTEGER, session TEXT, time INTEGER, ord INTEGER,
    type TEXT, status TEXT, branch TEXT, recalls INTEGER, pinned INTEGER, files INTEGER,
    asking REAL, source TEXT, client TEXT, label TEXT, title TEXT, paths TEXT, body TEXT,
    traits BLOB);
CREATE INDEX documents_in_order ON documents(collection, session, time, ord, id);
"""

BREAK = "\n"  # Between the terms of one passage and of the next.
# A passage's traits are one byte: its role, two flags, and its number of reasons.
ROLE, CODE, QUESTION, REASONS_SHIFT = 0b111, 0b1000, 0b10000, 5

_MAX_FILES = 30
_TITLE_CHARACTERS = 200


def collection_token(collection: int) -> str:
    """The token under which a collection's memories are posted. No text yields it as a term."""
    return f"§{collection}"


def update(
    db: sqlite3.Connection, changes: Iterable[tuple[int, Memory | None, Memory | None]]
) -> None:
    """Follow memories that appeared, changed or went: each a row number, the old and the new."""
    ordered = sorted(changes, key=lambda change: change[0])  # FTS5 flushes when a rowid falls.
    _remove(db, [n for n, old, _ in ordered if old])
    _add(db, [(n, new) for n, _, new in ordered if new])


class _Tally:
    """What some memories add to their collections' counts."""

    def __init__(self) -> None:
        self.terms: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.lengths: defaultdict[int, list[int]] = defaultdict(list)

    def post(self, collection: int, body: list[str], paths: list[str]) -> str:
        """Count one memory, and return the text of its postings."""
        distinct = {*body, *paths}
        if not (text := " ".join(distinct)).isascii():
            # One character can be a whole word, and a whole query.
            distinct.update(*[t for t in distinct if not t.isascii() and is_paired(t)])
            text = " ".join(distinct)
        self.terms[collection].update(distinct)
        self.lengths[collection].append(len(body))
        return f"{collection_token(collection)} {text}"

    def store(self, db: sqlite3.Connection, sign: int) -> None:
        for collection, lengths in self.lengths.items():
            db.execute(
                "UPDATE collections SET size = size + ?, length = length + ? WHERE collection = ?",
                (sign * len(lengths), sign * sum(lengths), collection),
            )
            counts = sorted(self.terms[collection].items())
            db.executemany(
                "INSERT INTO frequencies VALUES (?, ?, ?)"
                " ON CONFLICT(term, collection) DO UPDATE SET count = count + excluded.count",
                [(collection, term, sign * count) for term, count in counts],
            )
            if sign < 0:
                db.executemany(
                    "DELETE FROM frequencies WHERE term = ? AND collection = ? AND count = 0",
                    [(term, collection) for term, _ in counts],
                )


def _remove(db: sqlite3.Connection, numbers: list[int]) -> None:
    tally, postings = _Tally(), []
    for n in numbers:
        # The stored terms, not the old text: a newer stemmer might cut that differently.
        where = "SELECT collection, body, paths FROM documents WHERE n = ?"
        for collection, body, paths in db.execute(where, (n,)):
            postings.append((n, tally.post(collection, body.split(), paths.split())))
    db.executemany("INSERT INTO postings(postings, rowid, terms) VALUES ('delete', ?, ?)", postings)
    for table in ("extents", "documents"):
        db.executemany(f"DELETE FROM {table} WHERE n = ?", [(n,) for n in numbers])
    tally.store(db, -1)


def _add(db: sqlite3.Connection, memories: list[tuple[int, Memory]]) -> None:
    keys = sorted({(m.project, m.namespace, m.general) for _, m in memories})
    collections = {key: _collection(db, key) for key in keys}
    tally, postings, extents, documents = _Tally(), [], [], []
    for n, m in memories:
        collection = collections[m.project, m.namespace, m.general]
        split = passages.split(m)
        each = [terms(passage.text) for passage in split]
        each[0] += terms(" ".join(m.tags))
        body = [term for found in each for term in found]
        paths = list(dict.fromkeys(terms(" ".join(m.files[:_MAX_FILES]))))
        title = m.text.lstrip()[:_TITLE_CHARACTERS].partition("\n")[0]
        fields = (terms(_label(title)), terms(title), paths)
        place = (n, m.id, collection, m.session, m.time, m.order)
        facts = (m.type, m.status, m.branch, m.recalls, m.pinned, len(m.files), _asking(m.text))
        text = (*map(" ".join, fields), BREAK.join(map(" ".join, each)), bytes(map(_traits, split)))
        documents.append((*place, *facts, m.source, m.client, *text))
        extents.append((n, collection, m.time, len(body)))
        postings.append((n, tally.post(collection, body, paths)))
    db.executemany(f"INSERT INTO documents VALUES ({','.join('?' * 20)})", documents)
    db.executemany("INSERT INTO extents VALUES (?, ?, ?, ?)", extents)
    db.executemany("INSERT INTO postings(rowid, terms) VALUES (?, ?)", postings)
    tally.store(db, 1)


def _collection(db: sqlite3.Connection, key: tuple[str, str, bool]) -> int:
    db.execute(
        "INSERT OR IGNORE INTO collections(project, namespace, general) VALUES (?, ?, ?)", key
    )
    where = "SELECT collection FROM collections WHERE project = ? AND namespace = ? AND general = ?"
    return int(db.execute(where, key).fetchone()[0])


def _traits(passage: passages.Passage) -> int:
    traits = passage.role | min(passage.reasons, 7) << REASONS_SHIFT
    if passage.code:
        traits |= CODE
    if passage.text.endswith(("?", "？")):
        traits |= QUESTION
    return traits


def _label(title: str) -> str:
    """What a line says it is about: `parser` in "parser: accept tabs"."""
    label, colon, _ = title[:40].partition(": ")
    return label if colon and label.count(" ") < 3 else ""


def _asking(text: str) -> float:
    """The share of the text that is questions, counting only those near its end."""
    asked = 0
    ending = f"{text[-400:]} ".replace("？", "? ").replace("?\n", "? ")
    for piece in ending.split("? ")[:-1]:
        asked += len(piece) - max(piece.rfind(end) for end in (". ", "! ", "\n", "。"))
    return asked / (len(text) + 1)
