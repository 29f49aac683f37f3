"""Real damage for a store: flipped bits, cut files, and processes killed between two steps."""

import itertools
import os
import sys
from pathlib import Path

import pytest

from evlog.eventlog import events
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def fill(home, count, size=0, label="Fact"):
    """Append memories a few at a time, as a log grows in use. Return their entries."""
    log, recorder = Log(home), Recorder(home)
    texts = (
        f"{label} number {n} is settled{' at length' * (size * (n % 7))}" for n in range(count)
    )
    records = [recorder.record(events.MemoryAdded(text), project="shop") for text in texts]
    return [entry for n in range(0, count, 10) for entry in log.append(records[n : n + 10])]


def log_file(home):
    return Path(home.log, Log(home).generation, "data.mdb")


def flip(path, position, bit=0):
    data = bytearray(path.read_bytes())
    data[position] ^= 1 << bit
    path.write_bytes(data)


def spoil(home, text):
    """Flip a bit in every copy of the text that the log's file holds."""
    path, text = log_file(home), text.encode()
    assert text in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(text, bytes([text[0] ^ 1]) + text[1:]))


def in_child(work):
    """Run `work` in a forked process, and return its status: negative for a signal."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def killed_before(step, work):
    """Run `work` in a child that is killed before its nth change to a folder. Say if it was."""
    steps = itertools.count()

    def audit(event, arguments):
        if event in ("os.rename", "os.remove", "os.rmdir") and next(steps) == step:
            os.kill(os.getpid(), 9)

    status = in_child(lambda: (sys.addaudithook(audit), work()))
    assert status in (0, -9)
    return status == -9
