"""The local socket on which a server answers searches. Only the user can open it.

A connection carries one query and its hits, as MessagePack. The socket is named after the installed
code, so processes of two versions never meet. Windows has no such socket.
"""

import _socket  # Importing `socket` would slow the prompt hook.
import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.home import Home
from evlog.eventlog.record import make_id
from evlog.projections.runtime import view
from evlog.projections.search.query import Hit, Query

if TYPE_CHECKING:
    from evlog.projections.search.similarity import Comparer

_NAME = "search-" + make_id(__file__, str(os.stat(__file__).st_mtime_ns))[:8]
_LONGEST_PATH = 100  # Bytes. A socket's address holds 104 on macOS, and 108 on Linux.
_PATIENCE = 2.0  # Seconds that the server waits for a caller who has stopped.


def ask(home: Home, query: Query, wait: float) -> list[Hit] | None:
    """Return the server's hits, or None if none answers within ``wait`` seconds."""
    if sys.platform == "win32" or wait <= 0:
        return None
    deadline = time.monotonic() + wait
    try:
        with closing(_socket.socket(_socket.AF_UNIX)) as connection, _address(home) as address:
            connection.settimeout(wait)
            connection.connect(address)
            connection.sendall(msgspec.msgpack.encode(query))
            connection.shutdown(_socket.SHUT_WR)
            return msgspec.msgpack.decode(_receive(connection, deadline), type=list[Hit])
    except (OSError, ValueError, OverflowError):
        return None


def claim(home: Home) -> AbstractContextManager[object] | None:
    """Take the right to answer, which ends with this process. Return None if another has it."""
    held = ExitStack()
    if sys.platform != "win32":
        lock = home.lock(_NAME, 0)
        if not lock.acquire():
            return None
        held.callback(lock.release)
    return held


def serve(home: Home, vectors: "Comparer") -> None:
    """Answer searches, one at a time, until the process ends. The caller holds the claim."""
    if sys.platform == "win32":
        return
    import socket

    path = home.state("sockets", _NAME)
    disk.make_folder(os.path.dirname(path))
    os.chmod(os.path.dirname(path), 0o700)
    disk.remove(path)
    with socket.socket(socket.AF_UNIX) as listener:
        with _address(home) as address:
            listener.bind(address)
        os.chmod(path, 0o600)
        disk.inherit_owner(path)
        listener.listen()
        while True:
            with listener.accept()[0] as connection, suppress(OSError):  # The caller gave up.
                request = _receive(connection, time.monotonic() + _PATIENCE)
                connection.sendall(_answer(home, request, vectors))


def _answer(home: Home, request: bytes, vectors: "Comparer") -> bytes:
    """Return the hits, or nothing, which leaves the caller to search by words."""
    from evlog.projections.search import rank

    try:
        query = msgspec.msgpack.decode(request, type=Query)
        if (db := view.open_view(home, "graph")) is None:
            return b""
        with closing(db):
            return msgspec.msgpack.encode(rank.search_here(db, query, vectors))
    except Exception as error:
        home.report("search socket", error)
        return b""


def _receive(connection: _socket.socket, deadline: float) -> bytes:
    pieces: list[bytes] = []
    while True:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        if not (piece := connection.recv(1 << 16)):
            return b"".join(pieces)
        pieces.append(piece)


@contextmanager
def _address(home: Home) -> Iterator[str]:
    """Give the socket's path. On Linux, one that is too long is reached through its open folder."""
    path = home.state("sockets", _NAME)
    if len(os.fsencode(path)) <= _LONGEST_PATH or sys.platform != "linux":
        yield path
        return
    folder = os.open(os.path.dirname(path), os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{_NAME}"
    finally:
        os.close(folder)
