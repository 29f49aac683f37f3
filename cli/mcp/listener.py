"""Answering hooks and searches, and embedding for the worker, on the local socket.

Of all the servers of one home, the one that holds the lock listens, and another takes over when it
exits. Each connection has a thread, so a slow request holds up no other.
"""

import os
import socket
import sys
import time
from contextlib import suppress
from functools import partial
from threading import Thread

from evlog.eventlog import channel, disk
from evlog.eventlog.home import Home
from evlog.hooks import clients, respond
from evlog.hooks.caller import Caller, surroundings
from evlog.projections.search import meaning

_RETRY = 2.0  # Seconds between looks at whether the lock is free.
_PATIENCE = 2.0  # Seconds that the server waits for a caller who has stopped.
# A thread that computes keeps the interpreter this long each time that another has asked the
# system for something. A hook asks some hundred times, which the usual 5 ms would make a second.
_SWITCH_INTERVAL = 0.0002


def start(home: Home) -> None:
    """From now on, answer whenever no other server does. If none does now, listen at once."""
    if sys.platform != "win32":
        sys.setswitchinterval(_SWITCH_INTERVAL)
        lock = home.lock(f"socket-{channel.NAME}", 0)
        Thread(target=_serve, args=(home, lock, _listen(home, lock)), daemon=True).start()


def _listen(home: Home, lock: disk.Lock) -> socket.socket | None:
    """Take the lock and make the socket, unless another server has them."""
    if not lock.acquire():
        return None
    try:
        path = channel.path(home.path)
        disk.make_folder(os.path.dirname(path))
        disk.remove(path)
        listener = socket.socket(socket.AF_UNIX)
        channel.listen(listener, home.path)
    except OSError:
        lock.release()
        raise
    return listener


def _serve(home: Home, lock: disk.Lock, listener: socket.socket | None) -> None:
    try:
        while listener is None:
            time.sleep(_RETRY)
            if os.path.isdir(home.path):  # A home that was deleted stays so.
                listener = _listen(home, lock)
        Thread(target=meaning.hold, args=(home,), daemon=True).start()
        with listener:
            while True:
                Thread(target=_answer, args=(home, listener.accept()[0]), daemon=True).start()
    except OSError as error:  # Hooks do their own work, until another server takes over.
        home.report("server's socket", error)
        lock.release()


def _answer(home: Home, connection: socket.socket) -> None:
    reply = partial(channel.send, connection)
    with connection, suppress(ConnectionError):  # The caller has given up.
        try:
            match channel.take_request(connection, _PATIENCE):
                case channel.SEARCH, query:
                    reply(meaning.answer(home, query))
                case channel.EMBED, texts:
                    if vectors := meaning.hold(home):
                        reply(vectors.embedder.packed(texts))
                case channel.HOOK, data, client, plugin, fields, around:
                    # Another package's adapter may read its own process's variables.
                    if around == surroundings() and client in ("", *clients.BUILT_IN):
                        reply(respond.handle(home, data, client, plugin, Caller(*fields), reply))
        except ConnectionError:
            raise
        except Exception as error:
            home.report("server's socket", error)
