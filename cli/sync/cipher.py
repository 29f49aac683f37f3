"""The encryption of the user's own remote. Only a process that syncs imports this module.

A sealed segment is a plain one cut into chunks of whole lines. Each chunk is compressed, encrypted
with AES-256-GCM and written as a line of Base64, so damage costs only the chunk that it touches.
The first line is the *lock*, which gives the salt and tells a wrong key from damage.
"""

import base64
import os
import re
import unicodedata
import zlib
from contextlib import suppress
from functools import cache
from itertools import accumulate, groupby
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from evlog.cli.sync import segment, state, upgrade
from evlog.cli.sync.attempts import WrongKeyError
from evlog.eventlog import disk, encoding
from evlog.eventlog.home import Home

_CHUNK = 64 << 10
_NONCE = 12
_OWN_KEY = re.compile(r"evlog-[a-z2-7]{32}")


class RemoteLock(msgspec.Struct, frozen=True):
    """All that can be read without the key."""

    evlog: Annotated[int, msgspec.Meta(ge=2, le=2)]  # An older evlog leaves such a file alone.
    salt: bytes
    plain: bool  # The remote was in use before it was encrypted, so plain segments count.
    check: bytes  # Nothing, encrypted together with `plain`.


def lock_in(data: bytes) -> RemoteLock | None:
    """Return the lock with which a file starts, if it does."""
    try:
        return msgspec.json.decode(b"".join(segment.lines_of(data)[:1]), type=RemoteLock)
    except (ValueError, RecursionError):
        return None


class Cipher:
    """Writes and reads the segments of one remote."""

    def __init__(self, lock: RemoteLock, key: str) -> None:
        self.lock = lock
        self.header = msgspec.json.encode(lock) + b"\n"
        self._aes = _derive(key, lock.salt)

    def fits(self) -> bool:
        """Say whether the key is the one that the lock was made with."""
        with suppress(InvalidTag, ValueError):
            return _decrypt(self._aes, self.lock.check, bytes([self.lock.plain])) == b""
        return False

    def seal(self, plain: bytes) -> bytes:
        """Return the sealed form of a segment."""
        lines, sealed = plain.splitlines(keepends=True), [self.header]
        ends = zip(accumulate(map(len, lines)), lines, strict=True)
        for _, chunk in groupby(ends, key=lambda pair: pair[0] // _CHUNK):
            packed = zlib.compress(b"".join(line for _, line in chunk))
            sealed.append(base64.b64encode(_encrypt(self._aes, packed)) + b"\n")
        return b"".join(sealed)

    def read(self, data: bytes) -> tuple[segment.Segment, bool]:
        """Return what can be read of a file, and whether it holds plain records."""
        chunks = []
        for line in segment.lines_of(data):
            if not line.startswith(b"{"):
                with suppress(InvalidTag, ValueError):
                    chunks.append(zlib.decompress(_decrypt(self._aes, base64.b64decode(line))))
        if chunks or lock_in(data):
            return segment.read(b"".join(chunks)), False
        return upgrade.read_plain(data, self.lock.plain)


def unlock(home: Home, lock: RemoteLock, remote: str) -> Cipher:
    """Return the cipher of a remote, or raise if this machine lacks its key."""
    given, kept = _given_key(), _kept_keys(home)
    for key in [given] if given else kept:
        if (cipher := Cipher(lock, key)).fits():
            _keep(home, key)
            return cipher
    cause = "this machine has no key"
    if given or kept:
        cause = f"the key in {'EVLOG_SYNC_KEY' if given else state.key_file(home)} is not its key"
    raise WrongKeyError(
        f"{remote} is encrypted, and {cause}; nothing was changed: set EVLOG_SYNC_KEY to the key "
        "of the machine that syncs there, which keeps it in ~/.evlog/sync.key, and run this again"
    )


def create(home: Home, *, plain: bool) -> Cipher:
    """Return the cipher for a remote that has no lock yet. A key is made if there is none."""
    key = _given_key() or next(iter(_kept_keys(home)), "")
    key = key or f"evlog-{base64.b32encode(os.urandom(20)).decode().lower()}"
    _keep(home, key)
    salt = os.urandom(16)
    check = _encrypt(_derive(key, salt), b"", bytes([plain]))
    return Cipher(RemoteLock(2, salt, plain, check), key)


def has_key(home: Home) -> bool:
    """Say whether this machine has any key."""
    return bool(_given_key() or _kept_keys(home))


def _given_key() -> str:
    return os.environ.get("EVLOG_SYNC_KEY", "").strip()


def _kept_keys(home: Home) -> list[str]:
    path = state.key_file(home)
    lines = encoding.decode(disk.read(path) or b"", path).split("\n")
    return [line.strip() for line in lines if line.strip()]


def _keep(home: Home, key: str) -> None:
    """Store a key that evlog made, so that it need be given only once."""
    kept = _kept_keys(home)
    if _OWN_KEY.fullmatch(key) and key not in kept:
        disk.write(state.key_file(home), "\n".join([key, *kept, ""]).encode(), durable=True)


@cache
def _derive(key: str, salt: bytes) -> AESGCM:
    """The key may be a phrase, so each guess at it is made to cost 32 MB and some time."""
    text = unicodedata.normalize("NFC", key).encode(errors="surrogateescape")
    return AESGCM(Scrypt(salt, length=32, n=1 << 15, r=8, p=1).derive(text))


def _encrypt(aes: AESGCM, data: bytes, beside: bytes = b"") -> bytes:
    nonce = os.urandom(_NONCE)
    return nonce + aes.encrypt(nonce, data, beside)


def _decrypt(aes: AESGCM, data: bytes, beside: bytes = b"") -> bytes:
    return aes.decrypt(data[:_NONCE], data[_NONCE:], beside)
