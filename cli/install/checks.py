"""Whether each client would reach evlog: its own checks, and one real event through its hook."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator

from evlog.cli.app.workspace import Workspace
from evlog.cli.install.registration import is_registered
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.hooks import clients
from evlog.hooks.caller import is_off
from evlog.hooks.clients import commands, registration, wire
from evlog.hooks.clients.finding import Finding, fault, fine, warning
from evlog.hooks.clients.interface import Client


def examine(space: Workspace) -> Iterator[tuple[str, Finding]]:
    """Yield the named findings of every client that evlog is registered with.

    The default client's are called registration, hook and client. Another's begin with its name.
    """
    registered = [client for client in clients.built_in() if is_registered(space, client)]
    for client in registered or [clients.get()]:
        prefix = "" if client.name == clients.DEFAULT else f"{client.name} "
        for name, finding in _findings(space, client):
            yield prefix + name, finding


def _findings(space: Workspace, client: Client) -> Iterator[tuple[str, Finding]]:
    try:
        entries = registration.of(client, registration.Setup(space.home, space.place, "all"))
        for name, finding in entries.check():
            if name != "registration":
                yield name, finding
                continue
            if finding.state == "ok" and is_off():
                finding = warning("EVLOG_OFF is set, so sessions here keep nothing", "unset it")
            yield name, finding
            if tried := _round_trip(entries):
                yield "hook", tried
            elif finding.state != "ok":
                yield "hook", warning("not tried", "mend the registration first")
    except EvlogError as error:
        yield "registration", fault(error.cause, error.step or "mend that")
    except OSError as error:
        yield "registration", fault(str(error), "check the path and its permissions")


def _round_trip(entries: registration.Registration) -> Finding | None:
    """Send a prompt through the registered command into a scratch store, and look for it there."""
    word, again = f"probe{os.urandom(4).hex()}", entries.again
    with tempfile.TemporaryDirectory(prefix="evlog-", ignore_cleanup_errors=True) as folder:
        probe = entries.probe(f"Check that {word} is stored", folder)
        if probe is None:
            return None
        command = probe.command
        if isinstance(command, str):
            shell = shutil.which("sh")
            if shell is None:
                return warning("not tried, as there is no `sh` on PATH", "run this in Git Bash")
            command = (shell, "-c", command.replace(" 2>/dev/null", ""))
        scratch = Home(os.path.join(folder, "home"))
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("EVLOG_")}
        start = time.monotonic()
        try:
            hook = subprocess.run(
                command,
                input=json.dumps(probe.payload).encode(),
                capture_output=True,
                cwd=folder,
                env=inherited | probe.environment | {"EVLOG_HOME": scratch.path},
                timeout=commands.TIMEOUT * 4,
            )
        except subprocess.TimeoutExpired:
            return fault("the hook command does not end", again)
        except OSError as error:
            return fault(f"the hook command cannot be started ({error.strerror})", again)
        took = time.monotonic() - start
        stored = any(word.encode() in entry.record.body for entry in Log(scratch).read())
        said = hook.stderr.decode(errors="replace") or "\n".join(scratch.reports())
    if not stored:
        cause = said.strip().rpartition("\n")[2][:200] or "it gave no reason"
        return fault(f"the hook command stored nothing: {cause}", again)
    if hook.returncode or (hook.stdout.strip() and not wire.objects(hook.stdout)):
        return fault("the hook command fails or prints stray text", again)
    return fine(f"an event went through in {took * 1000:.0f} ms, and was stored")
