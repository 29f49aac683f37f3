"""The part of the index that one query may see. Every read of the index goes through it.

With `before`, later memories are neither returned, nor neighbours, nor counted in a word's rarity.
No result depends on a row number, which only tells the order of arrival.
"""

import sqlite3
from collections.abc import Collection, Iterable
from itertools import islice

import msgspec

from evlog.projections.graph import listing
from evlog.projections.memory import checks, queries
from evlog.projections.memory.model import Memory
from evlog.projections.search.index import Origin, collection_token
from evlog.projections.search.query import Query

_END_OF_TIME = (1 << 63) - 1
_LISTED = 5000  # The most memories that are listed for a file or a tag.
_NEWEST = "time DESC, ord DESC, id DESC"


class Document(msgspec.Struct, gc=False):
    """A memory as the index holds it. From `title` to `body` the fields are joined terms."""

    n: int
    previous: int | None  # Its neighbours in the session.
    following: int | None
    id: str
    session: str
    time: int
    order: int
    status: str
    origin: int
    branch: str
    recalls: int
    pinned: int
    files: int
    asks: int  # Whether it ends with a question, which the next memory may answer.
    title: str
    paths: str
    body: str
    traits: bytes  # One for each passage.
    ends: bytes


class Scope:
    """The collections of a query's project and of general memories, up to its `before`."""

    def __init__(self, db: sqlite3.Connection, query: Query) -> None:
        self.db, wanted = db, query.wanted
        self._is_prompt = query.unasked
        self.dated = query.before is not None
        self.end = _END_OF_TIME if query.before is None else query.before
        rows = db.execute(
            "SELECT collection, namespace, size, length FROM collections"
            " WHERE size > 0 AND (?1 IS NULL OR project = ?1 OR general AND ?2)",
            (wanted.project, wanted.general),
        )
        collections = [row for row in rows if not wanted.namespaces or row[1] in wanted.namespaces]
        self.collections = _listed(row[0] for row in collections)
        self.size: int = sum(row[2] for row in collections)
        self.length: int = sum(row[3] for row in collections)
        self._visible = f"+collection IN ({self.collections}) AND +time < {self.end:d}"
        # Naming the collections lets FTS5 skip other projects' postings, which pays if those are
        # most. `_visible` is what decides.
        (whole,) = db.execute("SELECT total(size) FROM collections").fetchone()
        tokens = " OR ".join(collection_token(row[0]) for row in collections)
        self._narrowed = f" AND ({tokens})" if 0 < self.size < whole * 0.3 else ""
        self._wanted, self._values = self._filters(query)
        self.is_filtered = bool(self._wanted)
        if self.dated:
            self.size, self.length = db.execute(
                f"SELECT count(*), coalesce(sum(length), 0) FROM extents WHERE {self._visible}"
            ).fetchone()

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many memories hold each term. Terms that none holds are left out."""
        rows = self.db.execute(
            f"SELECT term, sum(count) FROM frequencies WHERE term IN ({_marks(terms)})"
            f" AND collection IN ({self.collections}) GROUP BY term",
            list(terms),
        ).fetchall()
        if self.dated:
            count = (
                "SELECT count(*) FROM postings CROSS JOIN extents ON n = postings.rowid"
                f" WHERE postings MATCH ? AND {self._visible}"
            )
            rows = [(t, self.db.execute(count, (self._match([t]),)).fetchone()[0]) for t, _ in rows]
        return {term: count for term, count in rows if count}

    def matching(
        self,
        groups: list[tuple[list[str], float]],
        moment: int,
        period: tuple[int, int] | None,
        limit: int,
        newest: int = 0,
    ) -> list[int]:
        """The best memories by a rough score: the weights of the groups whose terms all occur.

        Shorter and newer memories, and those of `period`, count for more. With `newest`, only
        about so many of the newest memories are considered.
        """
        if not groups:
            return []
        since, first = self._newest(newest) if 0 < newest < self.size else (-_END_OF_TIME, 0)
        posting = "SELECT rowid AS n, ? AS weight FROM postings WHERE postings MATCH ?"
        postings = " UNION ALL ".join([f"{posting} AND rowid >= {first:d}"] * len(groups))
        # Whole numbers, because a sum of floats would depend on its order.
        values = [v for terms, weight in groups for v in (int(weight * 1000), self._match(terms))]
        rough = f"""
            SELECT n, time, total / (3.0 + length / ?)
                * (1 + 0.6 / (1 + max(? - time, 0) / 1.2e12) + (time >= ? AND time < ?)) AS score
            FROM (SELECT n, sum(weight) AS total FROM ({postings}) GROUP BY n)
            CROSS JOIN extents USING (n)
            WHERE {self._visible} AND +time >= {since:d} {self._wanted}"""
        mean = self.length / self.size + 1
        return self._best(rough, [mean, moment, *(period or (0, 0)), *values, *self._values], limit)

    def holding(
        self, groups: list[Collection[str]], limit: int, after: int = -_END_OF_TIME
    ) -> list[int]:
        """The last `limit` wanted memories that hold some term of each group, newest first."""
        eithers = [" OR ".join(f'"{term}"' for term in terms) or '""' for terms in groups]
        rows = self.db.execute(
            "SELECT time, tie, n FROM postings CROSS JOIN extents ON n = postings.rowid"
            f" WHERE postings MATCH ? AND {self._visible} AND +time > {after:d} {self._wanted}"
            " ORDER BY postings.rowid DESC LIMIT ?",
            [f"({') AND ('.join(eithers)}){self._narrowed}", *self._values, limit],
        )
        return [n for *_, n in sorted(rows, reverse=True)]

    def starting_with(self, start: str, limit: int) -> list[str]:
        """The most frequent of the terms that begin so."""
        rows = self.db.execute(
            f"SELECT term FROM frequencies WHERE collection IN ({self.collections})"
            " AND term >= ?1 AND term < ?1 || char(0x10FFFF)"
            " GROUP BY term ORDER BY sum(count) DESC, term LIMIT ?2",
            (start, limit),
        )
        return [term for (term,) in rows]

    def during(self, period: tuple[int, int], limit: int) -> list[int]:
        """The newest memories of a period."""
        rough = f"""
            SELECT n, time, time AS score FROM extents
            WHERE collection IN ({self.collections}) AND time >= ? AND time < ? {self._wanted}"""
        return self._best(rough, [period[0], min(period[1], self.end), *self._values], limit)

    def wanted(self, numbers: Iterable[int]) -> set[int]:
        """Those of the memories that pass the query's filters. The rest serve only as context."""
        if not self._wanted:
            return set(numbers)
        sql = f"SELECT n FROM extents WHERE n IN ({_listed(numbers)}) {self._wanted}"
        return {n for (n,) in self.db.execute(sql, self._values)}

    def numbers(self, ids: Collection[str]) -> list[int]:
        """The row numbers of memories, visible or not, in the same order."""
        sql = "SELECT n FROM json_each(?) AS asked CROSS JOIN memories AS m ON m.id = asked.value"
        return [n for (n,) in self.db.execute(sql, queries.listed(ids))]

    def documents(self, numbers: Iterable[int]) -> dict[int, Document]:
        """Those of the memories that are visible, whatever their type."""
        beside = (
            "SELECT n FROM documents WHERE collection = p.collection AND session = p.session"
            " AND p.session != '' AND (time, ord, id) {} (p.time, p.ord, p.id)"
        )
        rows = self.db.execute(f"""
            SELECT n, ({beside.format("<")} ORDER BY {_NEWEST} LIMIT 1),
                ({beside.format(">")} AND +time < {self.end:d} ORDER BY time, ord, id LIMIT 1),
                id, session, time, ord, status, origin, branch, recalls, pinned, files, asks,
                title, paths, body, traits, ends
            FROM documents AS p WHERE n IN ({_listed(numbers)}) AND {self._visible}""")
        documents = {row[0]: Document(*row) for row in rows}
        for document in documents.values():
            if self.dated and document.status == "superseded":
                document.status = self.memory(document.n).status
            elif self._is_prompt and document.status == "superseded":
                # No successor can bring a note that was only retired. The hook checks it again.
                note = self.memory(document.n)
                if not note.superseded_by and checks.reprieve(self.db, note):
                    document.status = "active"
        return documents

    def retired_notes(self, document: Document) -> list[Document]:
        """The notes of a memory's session that are no longer in force."""
        rows = self.db.execute(
            "SELECT d.n FROM documents AS own CROSS JOIN documents AS d USING (collection, session)"
            " WHERE own.n = ? AND session != '' AND d.status = 'superseded' AND d.origin = ?",
            (document.n, int(Origin.NOTE)),
        ).fetchall()
        found = self.documents(n for (n,) in rows).values() if rows else ()
        return [note for note in found if note.status == "superseded"]

    def memory(self, n: int) -> Memory:
        """The memory in a row. What would supersede it only later has not done so yet."""
        memory = next(queries.select(self.db, "n = ?", n))
        if self.dated and memory.superseded_by:
            successors = queries.shown(self.db, memory.superseded_by)
            if successors and all(successor.time >= self.end for successor in successors):
                return msgspec.structs.replace(memory, status=memory.own_status).with_standing(
                    superseded_by=(),
                    retired=False,
                    withdrawn=False,
                    ended_by=None,
                    endings=(),
                    causes=(),
                )
        return memory

    def _newest(self, count: int) -> tuple[int, int]:
        """When the newest memories begin, and their lowest row number, which only saves reading."""
        where = f"FROM extents WHERE collection IN ({self.collections}) AND time < {self.end:d}"
        nth = f"SELECT time {where} ORDER BY time DESC LIMIT 1 OFFSET ?"
        (since,) = self.db.execute(nth, (count - 1,)).fetchone()
        (first,) = self.db.execute(f"SELECT min(+n) {where} AND time >= ?", (since,)).fetchone()
        return since, first

    def _best(self, rough: str, values: list[object], limit: int) -> list[int]:
        """The first rows of `rough`."""
        ordered = f"{rough} ORDER BY score DESC, time DESC, tie LIMIT ?"
        return [row[0] for row in self.db.execute(ordered, [*values, limit])]

    def _match(self, terms: list[str]) -> str:
        return " AND ".join(f'"{term}"' for term in terms) + self._narrowed

    def _filters(self, query: Query) -> tuple[str, list[object]]:
        """Return SQL that keeps the wanted rows of `extents`, and the values to bind to it."""
        wanted, sql, values = query.wanted, "", list[object]()
        of_document = "AND (SELECT {} FROM documents WHERE n = extents.n) IN ({}) "
        columns = {"type": wanted.types, "client": [wanted.client], "status": [wanted.status]}
        for column, allowed in columns.items():
            if any(allowed):
                sql += of_document.format(column, _marks(allowed))
                values += allowed
        if query.of_note:
            sql += of_document.format("origin", f"{Origin.NOTE:d}, {Origin.STATED:d}")
        if wanted.since is not None:
            sql += f"AND +time >= {wanted.since:d} "
        if wanted.until is not None:
            sql += f"AND +time < {wanted.until:d} "
        if query.exclude:
            sql += f"AND +n NOT IN ({_listed(self.numbers(query.exclude))}) "
        if wanted.file or wanted.tags:
            ids = [memory.id for memory in islice(listing.memories(self.db, wanted), _LISTED)]
            sql += f"AND +n IN ({_listed(self.numbers(ids))}) "
        return sql, values


def _listed(numbers: Iterable[int]) -> str:
    return ",".join(map(str, numbers))


def _marks(values: Collection[str]) -> str:
    return ",".join("?" * len(values))
