"""Vectors as bytes, and their comparison with a query.

Everything in one project resembles everything else in it, so ranking measures angles from the mean
of the vectors in scope, which leaves what sets a memory apart. A row's vector never changes, so a
comparison stays valid while more vectors arrive.
"""

from collections.abc import Callable, Collection
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from evlog.projections.search.embed import DIMENSIONS
from evlog.projections.search.query import Query

# An id, its project, namespace, generality and time, and its vector unless that was removed.
Row = tuple[str, str, str, int, int, bytes | None]
Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
# Gives the stored vectors of each memory's passages, one after another.
PassageReader = Callable[[Collection[str]], dict[str, bytes]]

EXACT = 1500  # Rows that are compared in full. Among more, the signs of their values choose them.
# The mean of a few vectors is mostly those vectors, so it is shrunk as if this many more were zero.
_UNSEEN = 30
_HASHES = 1 << 16
_REMOVED = 0  # The collection of a row that holds nothing.


class Matrix:
    """A growing set of vectors. The caller keeps `put` and `compare` from running at once."""

    def __init__(self, read_passages: PassageReader) -> None:
        self.read_passages = read_passages
        self.size = 0
        # As Python's strings in a dictionary, the ids would take half as much as the vectors.
        self.ids = np.zeros(0, np.dtypes.StringDType())
        self._hashes = np.zeros(0, np.uint16)
        self.values = np.zeros((0, DIMENSIONS), np.int8)
        self._signs = np.zeros((0, DIMENSIONS // 64), np.uint64)
        self._times = np.zeros(0, np.int64)
        self._collection_of = np.zeros(0, np.intp)
        self._collections: dict[tuple[str, str, int], int] = {}
        self._sums: dict[int, NDArray[np.float64]] = {}  # Of each collection's unit vectors.

    def put(self, rows: list[Row]) -> None:
        """Add, replace or remove vectors. No id comes twice."""
        gone = list(self.rows([row[0] for row in rows]).values())
        self._count(np.array(gone, np.intp), -1)
        self._collection_of[gone] = _REMOVED
        rows = [row for row in rows if row[5]]
        start, end = self.size, self.size + len(rows)
        if end > len(self.values):
            self._grow(4 * end)  # Memory that is never written costs nothing.
        self.values[start:end] = _unpacked(b"".join(row[5] or b"" for row in rows))
        self._signs[start:end] = _bits(self.values[start:end] > 0)
        self._times[start:end] = [row[4] for row in rows]
        self._collection_of[start:end] = [
            self._collections.setdefault(row[1:4], len(self._collections) + 1) for row in rows
        ]
        self.ids[start:end] = [row[0] for row in rows]
        self._hashes[start:end] = [hash(row[0]) % _HASHES for row in rows]
        self.size = end
        self._count(np.arange(start, end), 1)

    def rows(self, ids: Collection[str]) -> dict[str, int]:
        """Return the row of each of these ids that has one."""
        wanted = np.zeros(_HASHES, bool)
        wanted[[hash(name) % _HASHES for name in ids]] = True
        size = self.size  # Read first, so that the arrays are at least as long.
        likely = np.flatnonzero(wanted.take(self._hashes[:size]))
        likely = likely[self._collection_of[likely] != _REMOVED]
        found = dict(zip(self.ids[likely].tolist(), likely.tolist(), strict=True))
        return {name: found[name] for name in ids if name in found}

    def compare(self, vector: Floats, query: Query) -> "Comparison | None":
        """Compare a unit vector with the vectors in the query's scope."""
        wanted = query.wanted
        collections = [
            collection
            for (project, namespace, general), collection in self._collections.items()
            if (general or wanted.project in (None, project))
            and (not wanted.namespaces or namespace in wanted.namespaces)
        ]
        in_scope = np.zeros(len(self._collections) + 1, bool)
        in_scope[collections] = True
        visible = in_scope[self._collection_of[: self.size]]
        total = np.sum([self._sums[collection] for collection in collections], axis=0)
        if query.before is not None:
            later = np.flatnonzero(visible & (self._times[: self.size] >= query.before))
            visible[later] = False
            for start in range(0, len(later), EXACT):
                total -= _units(self.values[later[start : start + EXACT]]).sum(axis=0)
        rows = np.flatnonzero(visible)
        if not len(rows):
            return None
        mean = (total / (len(rows) + _UNSEEN)).astype(np.float32)
        return Comparison(self, vector, mean, self._likeliest(rows, vector - mean))

    def _likeliest(self, rows: Rows, vector: Floats) -> Rows:
        """Return the rows whose signs agree most with the larger half of a vector's values."""
        if len(rows) <= EXACT:
            return rows
        signs, large = _bits(vector > 0), _bits(abs(vector) > np.median(abs(vector)))
        differences = np.zeros(self.size, np.uint8)
        for word, column in enumerate(self._signs[: self.size].T):
            differences += np.bitwise_count((column ^ signs[word]) & large[word])
        differences = differences[rows]
        most = np.searchsorted(np.bincount(differences).cumsum(), EXACT)
        return rows[differences <= most]

    def _count(self, rows: Rows, sign: int) -> None:
        units, collections = _units(self.values[rows]), self._collection_of[rows]
        for collection in set(collections.tolist()):
            total = units[collections == collection].sum(axis=0, dtype=np.float64)
            self._sums[collection] = self._sums.get(collection, 0.0) + sign * total

    def _grow(self, size: int) -> None:
        for name in ("ids", "_hashes", "values", "_signs", "_times", "_collection_of"):
            old = getattr(self, name)
            order: Literal["C", "F"] = "F" if old is self._signs else "C"  # As each is read.
            new = np.zeros((size, *old.shape[1:]), old.dtype, order)
            new[: self.size] = old[: self.size]
            setattr(self, name, new)


class Comparison:
    """One query's comparison with the vectors in its scope."""

    def __init__(self, matrix: Matrix, vector: Floats, mean: Floats, rows: Rows) -> None:
        self._matrix, self._vector, self._mean, self._rows = matrix, vector, mean, rows

    def nearest(self, count: int, least: float) -> list[str]:
        """The ids of the closest memories whose plain cosine is at least `least`."""
        plain, centred = self._cosines(self._matrix.values[self._rows])
        best = np.argsort(-centred)[: 2 * count]
        best = best[plain[best] >= least]
        ids = self._matrix.ids[self._rows[best]].tolist()
        ranked = sorted(zip((-centred[best]).tolist(), ids, strict=True))
        return [name for _, name in ranked[:count]]

    def cosines(self, ids: Collection[str]) -> dict[str, tuple[float, float]]:
        """For each memory that has a vector: its cosine, plain and about the mean."""
        rows = self._matrix.rows(ids)
        plain, centred = self._cosines(self._matrix.values[list(rows.values())])
        return dict(zip(rows, zip(plain.tolist(), centred.tolist(), strict=True), strict=True))

    def passage_cosines(self, ids: Collection[str]) -> dict[str, list[tuple[float, float]]]:
        """The same for each passage of the memories that have several."""
        stored = self._matrix.read_passages(ids)
        plain, centred = self._cosines(_unpacked(b"".join(stored.values())))
        pairs = zip(plain.tolist(), centred.tolist(), strict=True)
        return {name: list(islice(pairs, len(data) // DIMENSIONS)) for name, data in stored.items()}

    def _cosines(self, values: NDArray[np.int8]) -> tuple[Floats, Floats]:
        floats, mean = values.astype(np.float32), self._mean
        lengths = np.sqrt(np.einsum("ij,ij->i", floats, floats))
        # Not a matrix product, for which the linear algebra library would wake its threads.
        plain, to_mean = (np.einsum("ij,j->i", floats, v) / lengths for v in (self._vector, mean))
        products = plain - to_mean - mean @ self._vector + mean @ mean
        apart = np.sqrt(1 - 2 * to_mean + mean @ mean) * np.linalg.norm(self._vector - mean)
        return plain.round(4), (products / apart).round(4)


def _unpacked(data: bytes) -> NDArray[np.int8]:
    return np.frombuffer(data, np.int8).reshape(-1, DIMENSIONS)


def _units(values: NDArray[np.int8]) -> Floats:
    floats = values.astype(np.float32)
    return np.asarray(floats / np.linalg.norm(floats, axis=1, keepdims=True), np.float32)


def _bits(flags: NDArray[np.bool_]) -> NDArray[np.uint64]:
    return np.packbits(flags, axis=-1).view(np.uint64)
