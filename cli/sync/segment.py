"""Segments: records as JSON Lines, each line with its own checksum.

The format is permanent (docs/format.md). A record comes back byte for byte, whatever its type,
and damage costs only the lines that it touches.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from evlog.eventlog.record import Record

FORMAT = 1
_FULL = 4_000_000  # A segment is closed before it would pass this size.
_PART = 2_000_000  # A larger body is spread over several lines.
_CHECKSUM = b',"crc":"%08x"}'
_CHECKSUM_SIZE = len(_CHECKSUM % 0)

_Id = Annotated[str, Meta(min_length=1, max_length=120)]  # LMDB's keys hold 511 bytes.
_Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_UNREADABLE = (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError)


class _SegmentHeader(Struct):
    evlog: int
    lines: int = 0


class _WireRecord(Struct, omit_defaults=True, gc=False):
    id: _Id
    origin: str
    author: str
    time: _Integer
    offset: _Integer
    project: str
    session: str
    namespace: str
    trust: str
    type: str
    version: _Integer
    body: dict[str, Any] | None = None
    packed: bytes = b""
    part: int = 0
    parts: int = 1
    client: str = ""


class SegmentLine(Struct, frozen=True, gc=False):
    """A sound line. If ``parts`` is over 1, the record holds only one part of its body."""

    text: bytes
    record: Record
    part: int
    parts: int


class Segment(Struct, frozen=True):
    """The sound lines of a file, and what is wrong with the rest."""

    lines: list[SegmentLine]
    damage: str = ""
    newer: bool = False  # Its format is not known here, so it must be left as it is.


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_WireRecord).decode


def write(records: Iterable[Record]) -> Iterator[bytes]:
    """Yield the segments that hold the records."""
    lines: list[bytes] = []
    size = 0
    for record in records:
        for line in _lines(record):
            if lines and size + len(line) > _FULL:
                yield join(lines)
                lines, size = [], 0
            lines.append(line)
            size += len(line) + 1
    if lines:
        yield join(lines)


def join(lines: list[bytes]) -> bytes:
    """Return the segment made of these lines."""
    return b"\n".join([_encode(_SegmentHeader(FORMAT, len(lines))), *lines, b""])


def _lines(record: Record) -> list[bytes]:
    *envelope, body, client = msgspec.structs.astuple(record)
    texts = []
    if len(body) <= _PART:
        with suppress(*_UNREADABLE):
            text = _encode(_WireRecord(*envelope, body=record.data, client=client))  # type: ignore[misc]
            if len(text) <= _FULL and _record(_decode(text)) == record:
                texts = [text]
    if not texts:  # JSON would change this body, as it does bytes, or it is too large.
        parts = [body[start : start + _PART] for start in range(0, len(body) or 1, _PART)]
        line = _WireRecord(*envelope, parts=len(parts), client=client)  # type: ignore[misc]
        texts = [_encode(replace(line, packed=part, part=n)) for n, part in enumerate(parts)]
    return [text[:-1] + _CHECKSUM % zlib.crc32(text[:-1]) for text in texts]


def _record(line: _WireRecord) -> Record:
    body = line.packed if line.body is None else msgspec.msgpack.encode(line.body)
    return Record(*msgspec.structs.astuple(line)[:11], body, line.client)  # type: ignore[call-arg]


def lines_of(data: bytes) -> list[bytes]:
    """Return a file's lines that are not blank, however an editor has saved it."""
    if (codec := json.detect_encoding(data)) != "utf-8":
        data = data.decode(codec, "replace").encode()
    return [text for line in data.splitlines() if (text := line.strip())]


def read(data: bytes) -> Segment:
    """Return what can be read of a segment. This never raises."""
    texts = lines_of(data)
    try:
        header = msgspec.json.decode(texts[0] if texts else b"", type=_SegmentHeader)
    except _UNREADABLE:
        return Segment(list(filter(None, map(_line, texts))), "its first line cannot be read")
    if header.evlog > FORMAT:
        return Segment([], newer=True)
    lines = list(filter(None, map(_line, texts[1:])))
    expected = max(header.lines, len(texts) - 1)
    if len(lines) < expected:
        return Segment(lines, f"{expected - len(lines):,} of its {expected:,} lines cannot be read")
    return Segment(lines)


def _line(text: bytes) -> SegmentLine | None:
    if text[-_CHECKSUM_SIZE:] != _CHECKSUM % zlib.crc32(text[:-_CHECKSUM_SIZE]):
        return None
    try:
        line = _decode(text)
        record = _record(line)
    except _UNREADABLE:
        return None
    return SegmentLine(text, record, line.part, line.parts) if 0 <= line.part < line.parts else None


class Assembly:
    """Gathers the parts of large records, which may lie in several segments."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[Record, int], dict[int, bytes]] = {}

    def records(self, lines: Iterable[SegmentLine]) -> Iterator[Record]:
        """Yield the records that are whole once these lines are added."""
        for line in lines:
            if line.parts == 1:
                yield line.record
                continue
            key = (replace(line.record, body=b""), line.parts)
            parts = self._waiting.setdefault(key, {})
            parts[line.part] = line.record.body
            if len(parts) == line.parts:
                del self._waiting[key]
                body = b"".join(parts[n] for n in range(line.parts))
                yield replace(line.record, body=body)
