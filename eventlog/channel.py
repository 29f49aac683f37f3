"""The local socket on which one running MCP server answers hooks and searches.

A connection carries one request and its replies. Only the user can open the socket, and it is
named after the installed code, so processes of two versions never meet. Windows has none.

A hook asks before it imports anything else, so this uses only what is built into Python.
"""

import _socket
import marshal
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A request is one of these, followed by its arguments.
HOOK, SEARCH, EMBED = "hook", "search", "embed"
_GREETING = b"\n"
_GREETING_WAIT = 0.25  # Seconds. A server that takes longer is stopped, or too busy to help.
# Connections wait in this queue while a server is stopped, as by Ctrl-Z in its client. Once the
# queue is full, each further one fails at once.
_BACKLOG = 8
_LONGEST_PATH = 100  # Bytes. A socket's address holds 104 on macOS, and 108 on Linux.


def _name() -> str:
    """Tell installations, users and containers apart, which may all share one home."""
    if sys.platform == "win32":
        return ""
    facts = (__file__, os.stat(__file__).st_mtime_ns, os.geteuid(), os.stat("/").st_dev)
    return f"{int.from_bytes(ascii(facts).encode()) % 0xFFFF_FFFF_FFC5:012x}"


NAME = _name()


def path(home: str) -> str:
    """Return the socket's path."""
    return os.path.join(home, "state", "sockets", NAME)


def ask(home: str, request: "tuple[Any, ...]", wait: float) -> "list[Any]":
    """Return the replies that a server sends within ``wait`` seconds: none if there is none."""
    if sys.platform == "win32":
        return []
    deadline, received = time.monotonic() + wait, bytearray()
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(min(wait, _GREETING_WAIT))
        _attach(connection, home, bind=False)
        if connection.recv(1) == _GREETING:
            connection.settimeout(wait)
            send(connection, request)
            connection.shutdown(_socket.SHUT_WR)
            _receive(connection, received, deadline)
    except OSError:
        pass
    finally:
        connection.close()
    return _messages(received)


def listen(listener: _socket.socket, home: str) -> None:
    """Make the socket. The caller has made its folder, and holds the right to answer."""
    os.chmod(os.path.dirname(path(home)), 0o700)
    _attach(listener, home, bind=True)
    os.chmod(path(home), 0o600)
    listener.listen(_BACKLOG)


def take_request(connection: _socket.socket, wait: float) -> "tuple[Any, ...]":
    """Return what a new connection asks, or nothing if the caller has given up."""
    received = bytearray()
    connection.sendall(_GREETING)
    _receive(connection, received, time.monotonic() + wait)
    connection.settimeout(wait)
    return next(iter(_messages(received)), ())


def send(connection: _socket.socket, message: "Any") -> None:
    """Send plain values. Raise OSError if the other side no longer listens."""
    data = marshal.dumps(message)
    connection.sendall(len(data).to_bytes(4) + data)


def _receive(connection: _socket.socket, received: bytearray, deadline: float) -> None:
    """Read to the end. At the deadline the sending is cut off, so what was sent is also read."""
    while True:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        try:
            piece = connection.recv(1 << 16)
        except TimeoutError:
            connection.shutdown(_socket.SHUT_RD)
            continue
        if not piece:
            return
        received += piece


def _messages(received: bytearray) -> "list[Any]":
    """Return the messages that arrived whole."""
    messages, start = [], 0
    while (end := start + 4 + int.from_bytes(received[start : start + 4])) <= len(received):
        messages.append(marshal.loads(received[start + 4 : end]))
        start = end
    return messages


def _attach(endpoint: _socket.socket, home: str, *, bind: bool) -> None:
    """Bind or connect. On Linux, a path that is too long is reached through its open folder."""
    attach, address = endpoint.bind if bind else endpoint.connect, path(home)
    if len(os.fsencode(address)) <= _LONGEST_PATH or sys.platform != "linux":
        attach(address)
        return
    folder = os.open(os.path.dirname(address), os.O_RDONLY | os.O_DIRECTORY)
    try:
        attach(f"/proc/self/fd/{folder}/{NAME}")
    finally:
        os.close(folder)
