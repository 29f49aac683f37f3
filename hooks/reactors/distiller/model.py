"""One call to the model: counted before it is made, confined, and over by its deadline.

The command has no tools, no hooks, no project and no billing key. It cannot outlive this process.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from evlog.eventlog import clock, encoding
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.settings import DistillSettings
from evlog.hooks.reactors.distiller import answers, journal
from evlog.hooks.reactors.distiller.answers import A, CallError, Printed

_SYSTEM = "You keep the long-term memory of a programmer. Answer only through StructuredOutput."
_CONFINED = (
    *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--no-session-persistence", "--system-prompt", _SYSTEM, "--output-format", "json"),
)
_SET = {
    "EVLOG_OFF": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or an @path in a prompt would send that file.
    "CLAUDE_CODE_MAX_RETRIES": "2",
}
_OF_THE_SESSION = (
    *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_PLUGIN_"),
    *("CLAUDE_CODE_SESSION_", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT", "OLDPWD"),
)
_CLIENT_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_KEYS = (*_CLIENT_KEYS, "_API_KEY", "AWS_BEARER_TOKEN_BEDROCK")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_MOST_OUTPUT = 2_000_000


class CapError(EvlogError):
    """Today's calls or kilobytes are spent."""


def ask(home: Home, prompt: str, kind: type[A], subjects: Iterable[str] = ()) -> A:
    """Return the model's answer, or raise CapError or CallError. Hold the distiller's lock.

    ``subjects`` name what is asked about. Unusable answers count towards parking them.
    """
    settings, data = home.settings.distill, prompt.encode(errors="replace")
    printed = Printed(0, "")
    try:
        command = _command(settings, answers.schema(kind))
        _charge(home, settings, len(data))
        printed = _run(command, data, settings)
        answer = answers.read(printed, kind, may_be_silent=bool(settings.command))
    except CallError as error:
        _note(home, printed, subjects, error)
        error.printed = answers.last_words(printed)
        raise
    _note(home, printed, subjects, None)
    return answer


def _charge(home: Home, settings: DistillSettings, size: int) -> None:
    with journal.edit(home) as book:
        if not book.affords(settings, size):
            spent = "calls" if book.today.calls >= settings.daily_calls else "kilobytes"
            raise CapError(
                f"today's cap is reached; go on tomorrow, or raise distill.daily_{spent}"
            )
        for spend in (book.today, book.total):
            spend.calls += 1
            spend.bytes += size


def _note(home: Home, printed: Printed, subjects: Iterable[str], error: CallError | None) -> None:
    with journal.edit(home) as book:
        for spend in (book.today, book.total):
            spend.cost += answers.cost(printed)
        if error is None:
            book.last_success, book.failures = clock.now(), 0
            for name in subjects:
                book.attempts.pop(name, None)
            return
        book.last_failure = journal.Failure(clock.now(), error.kind, str(error))
        book.failures += 1
        for name in subjects if error.kind == journal.UNUSABLE else ():
            book.attempts[name] = book.attempts.get(name, 0) + 1


def _command(settings: DistillSettings, schema: str) -> list[str]:
    if settings.command:
        if not (program := shutil.which(os.path.expanduser(settings.command[0]))):
            raise CallError("missing", "distill.command was not found; give its full path")
        return [os.path.abspath(program), *settings.command[1:]]
    # Dropping these variables would send the work to a provider that the user did not choose.
    metered = any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _CLOUDS)
    if metered and not settings.use_api_key:
        raise CallError(
            "billing", "the client would bill a cloud account; set distill.use_api_key to allow it"
        )
    for place in ("claude", "~/.local/bin/claude", "~/.claude/local/claude"):
        if program := shutil.which(os.path.expanduser(place)):
            options = ["--model", settings.model, "--json-schema", schema]
            # The client's own settings can put a key back into its environment.
            blank = {} if settings.use_api_key else dict.fromkeys(_CLIENT_KEYS, "")
            options += ["--settings", json.dumps({"disableAllHooks": True, "env": blank})]
            return [os.path.abspath(program), *_CONFINED, *options]
    raise CallError("missing", "`claude` was not found; put it on PATH, or set distill.command")


def _environment(settings: DistillSettings, folder: str) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_OF_THE_SESSION)
        and (settings.use_api_key or not name.endswith(_KEYS))
    }
    return kept | _SET | {"PWD": folder}


def _run(command: list[str], prompt: bytes, settings: DistillSettings) -> Printed:
    # Nameless files, not pipes: a pipe stays open as long as any stray grandchild holds it.
    with (
        tempfile.TemporaryDirectory(prefix="evlog-distill-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as source,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        source.write(prompt)
        source.seek(0)
        try:
            child = subprocess.Popen(
                command,
                cwd=folder,
                env=_environment(settings, folder),
                stdin=source,
                stdout=out,
                stderr=err,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise CallError(
                "missing",
                f"the model's command cannot start ({error.strerror}); check that it runs",
            ) from None
        deadline = time.monotonic() + settings.timeout
        with _reaped(child):
            while child.poll() is None:
                if time.monotonic() > deadline:
                    raise CallError(
                        journal.UNUSABLE,
                        f"the model gave no answer in {settings.timeout} s; "
                        "raise distill.timeout, then `evlog distill --retry`",
                    )
                if sum(os.fstat(file.fileno()).st_size for file in (out, err)) > _MOST_OUTPUT:
                    raise answers.unusable("the model's answer did not end")
                time.sleep(0.02)
        return Printed(child.returncode, _text(out), _text(err))


@contextmanager
def _reaped(child: subprocess.Popen[bytes]) -> Iterator[None]:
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
    bom, codec = encoding.sniff(data)
    return data[len(bom) :].decode(codec, "replace")
