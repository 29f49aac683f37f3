"""The form in which a view stores a memory."""

import zlib
from _blake2 import blake2b  # What hashlib returns, without loading OpenSSL into every hook.

from msgspec.structs import force_setattr, replace

from evlog.projections.memory.model import Memory, pack, render, unpack

_COMPRESS_FROM = 4000  # Bytes. Below this, it would take a tenth of a replay to save little.
_ZLIB = 0x78  # The first byte of a zlib stream. No MessagePack map begins with it.


def encode(memory: Memory) -> bytes:
    """Return a memory's bytes. A text that its parts give is left out."""
    if memory.text == render(memory.source, memory.parts, memory.client):
        memory = replace(memory, text="")
    data = pack(memory)
    return zlib.compress(data, 1) if len(data) >= _COMPRESS_FROM else data


def decode(data: bytes) -> Memory:
    """Return the memory that ``encode`` stored."""
    memory = unpack(zlib.decompress(data) if data[0] == _ZLIB else data)
    if not memory.text:
        force_setattr(memory, "text", render(memory.source, memory.parts, memory.client))
    return memory


def digest(memory: Memory) -> int:
    """Return 64 bits that differ if anything in the memory does."""
    return int.from_bytes(blake2b(pack(memory), digest_size=8).digest(), signed=True)
