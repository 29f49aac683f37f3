"""The envelope around every event, and its stored form: a CRC-32, then a MessagePack array.

The format is permanent (docs/format.md). Fields may be added at the end, with defaults.
"""

import zlib
from _blake2 import blake2b  # What hashlib returns, without loading OpenSSL into every hook.
from typing import Any, Literal

import msgspec

from evlog.eventlog import clock
from evlog.eventlog.errors import DamagedError

Trust = Literal["user", "agent", "external"]
BASE = "base"
ERASED = "record.erased"
FIRST_CLIENT = "claude-code"


class Record(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One immutable fact. The body is a MessagePack map that only its type explains."""

    id: str
    origin: str
    author: str
    time: int
    offset: int
    project: str
    session: str
    namespace: str
    trust: str
    type: str
    version: int
    body: bytes
    client: str = ""  # The coding agent in whose session it was made, if any.

    @property
    def made_by(self) -> str:
        """The client. Records of a session that name none are from when there was only one."""
        return self.client or (FIRST_CLIENT if self.session else "")

    @property
    def at(self) -> str:
        """The time in ISO 8601, with the offset at which it was captured."""
        return clock.iso(self.time, self.offset)

    @property
    def data(self) -> dict[str, Any]:
        """The body as plain values."""
        return _decode_body(self.body)


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A record at its place in this machine's log."""

    cursor: int
    record: Record


_decode = msgspec.msgpack.Decoder(Record).decode
_decode_body = msgspec.msgpack.Decoder(dict[str, Any]).decode
_encode = msgspec.msgpack.Encoder().encode


def make_id(*key: str) -> str:
    """Return the id that always goes with ``key``: 20 hexadecimal digits."""
    return blake2b("\0".join(key).encode(errors="replace"), digest_size=10).hexdigest()


def age(record: Record) -> tuple[int, str]:
    """Return the key that orders records the same way on every machine."""
    return record.time, record.id


def rank(trust: str) -> int:
    """Order the kinds of trust. An unknown kind ranks lowest."""
    return 2 if trust == "user" else 1 if trust == "agent" else 0


def pack(record: Record) -> bytes:
    """Return the stored form. Without a client it is, byte for byte, what version 0.1 wrote."""
    data = _encode(record if record.client else msgspec.structs.astuple(record)[:-1])
    return zlib.crc32(data).to_bytes(4, "big") + data


def unpack(stored: bytes) -> Record:
    """Return the record, or raise DamagedError."""
    data = stored[4:]
    if zlib.crc32(data) != int.from_bytes(stored[:4], "big"):
        raise DamagedError("the checksum does not match")
    try:
        return _decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedError(f"not a record: {error}") from None


def erased(name: str) -> Record:
    """Return what takes a purged record's place: its id and nothing else."""
    return Record(name, "", "", 0, 0, "", "", "", "", ERASED, 1, b"\x80")
