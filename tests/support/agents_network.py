"""Starts a program in a network namespace that holds only a loopback device.

The mock model's listening socket is opened in there and handed back, so the mock is all that a
client, its hooks and their children can reach.
"""

import contextlib
import functools
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys

PORT = 8471  # Always free: every launch has a namespace of its own.


@functools.cache
def prefix():
    """The words that go before a socket's descriptor and a command. Empty if it cannot be done."""
    for flags in (["--net"], ["--map-root-user", "--net"]):
        with contextlib.suppress(OSError):
            unshare = shutil.which("unshare") or "unshare"
            words = (unshare, *flags, sys.executable, "-I", os.path.abspath(__file__))
            if subprocess.run(words, capture_output=True, check=False).returncode == 0:
                return words
    return ()


def _enter(arguments):
    """Inside the namespace: bring up loopback, send out a listener, and become the program."""
    import fcntl

    set_interface_flags, up = 0x8914, 0x1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    if not arguments:  # Only a probe.
        return
    with (
        socket.create_server(("127.0.0.1", PORT)) as listener,
        socket.socket(fileno=int(arguments[0])) as channel,
    ):
        socket.send_fds(channel, [b"."], [listener.fileno()])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these; exec would keep that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(arguments[1], list(arguments[1:]))


if __name__ == "__main__":
    _enter(sys.argv[1:])
