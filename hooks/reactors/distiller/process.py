"""Running the model's command. It is over by its deadline, and cannot outlive this process."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from evlog.hooks.clients.model import ModelCall, Printed
from evlog.hooks.reactors.distiller import answers, journal
from evlog.hooks.reactors.distiller.answers import CallError

_MOST_OUTPUT = 2_000_000


def run(call: ModelCall, folder: str, timeout: int) -> Printed:
    """Run the command in ``folder`` for at most ``timeout`` seconds."""
    # Nameless files, not pipes: a pipe stays open as long as any stray grandchild holds it.
    with (
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        source.write(call.input.encode(errors="replace"))
        source.seek(0)
        try:
            child = subprocess.Popen(
                call.command,
                cwd=folder,
                env=call.environment,
                stdin=source,
                stdout=out,
                stderr=err,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise CallError(
                "missing",
                f"the model's command cannot start ({error.strerror})",
                "check that it runs",
            ) from None
        deadline = time.monotonic() + timeout
        with _ended_afterwards(child):
            while child.poll() is None:
                if time.monotonic() > deadline:
                    raise CallError(
                        journal.UNUSABLE,
                        f"the model gave no answer in {timeout} s",
                        "raise distill.timeout, then `evlog distill --retry`",
                    )
                if sum(os.fstat(file.fileno()).st_size for file in (out, err)) > _MOST_OUTPUT:
                    raise answers.unusable("the model's answer did not end")
                time.sleep(0.02)
        return Printed(child.returncode, _text(out), _text(err))


@contextmanager
def _ended_afterwards(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """End the child and all that it started, however the block ends."""
    if sys.platform == "win32":
        try:
            yield
        finally:
            if child.poll() is None:
                subprocess.run(
                    ["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True
                )
            child.wait()
        return
    try:
        # Its input closes when the block ends, and also if this process is killed outright.
        with subprocess.Popen(
            ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$0"', str(child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ):
            yield
    finally:
        if child.poll() is None:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    data = file.read(_MOST_OUTPUT)
    return data.decode(json.detect_encoding(data), "replace")
