"""Drives the real Codex, Gemini CLI, OpenCode and Copilot CLI against the mock model.

    with Codex(tmp_path) as rig:
        run = rig.run("What changed?", [shell("git status"), say("Nothing.")])
    assert "What changed?" in run.requests[0].text

`.ci/clients` installs the pinned clients. PATH is never searched for one. A client gets a fresh
environment, a scratch home, a dummy key and no network but the mock. The file system is not
isolated: scripted commands really run, with the client's approvals and sandbox turned off.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, ClassVar, Self

import agents_network
from agents_model import Handler, Json, Request, Step, say, tool

# Read on import, before a test is given its scratch home.
_CACHE = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
INSTALLED = Path(os.environ.get("EVLOG_TEST_CLIENTS") or Path(_CACHE, "evlog-test-clients"))
NODE = shutil.which("node")

DUMMY_KEY = "dummy-key-for-the-mock-model"
UNSCRIPTED = "(unscripted reply)"
_URL = f"http://127.0.0.1:{agents_network.PORT}"


class RigError(RuntimeError):
    """The client could not be started or run to its end."""


@dataclass(frozen=True)
class Run:
    """What one client process did."""

    returncode: int
    stdout: str
    stderr: str
    requests: list[Request]  # Those that offered tools: the conversation itself.
    side_requests: list[Request]  # Those that offered none: titles, summaries, a summariser.
    unused: list[Step]


class Rig(ABC):
    """One client with a scratch home, a scratch repository and a mock model. Use it in ``with``.

    Several rigs may share one ``root``, and so one home and one project.
    The mock answers until the block ends, so a child that a hook detached can still reach it.
    """

    name: ClassVar[str]
    _installed: ClassVar[str]  # The program, below an npm prefix.

    @classmethod
    def program(cls) -> Path | None:
        """Return the pinned client, if it is installed."""
        found = sorted((INSTALLED / cls.name).glob(f"node_modules/{cls._installed}"))
        return found[0].resolve() if found else None

    @classmethod
    def missing(cls) -> str:
        """Say why the client cannot be run here, or return nothing."""
        if not NODE:
            return "the real clients need Node.js and npm; install them, then run .ci/clients"
        if not cls.program():
            return f"{cls.name} is not installed in {INSTALLED}; run .ci/clients"
        if not agents_network.prefix():
            return "the real clients run in a network namespace, and `unshare` cannot make one"
        return ""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).resolve()
        self.home, self.project = self.root / "user", self.root / "shop"
        self.received: list[Request] = []  # Every request so far.
        self.pending: list[Step] = []
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._threads: list[threading.Thread] = []
        for folder in (self.home, self.project, self.root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        folders = [str(Path(program).parent) for program in (sys.executable, NODE) if program]
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": os.pathsep.join([*folders, os.defpath]),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
        init = ["git", "init", "-q", "-b", "main"]
        if not (self.project / ".git").exists():
            subprocess.run(init, cwd=self.project, env=self.env, check=True)
        self._prepare()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        for thread in self._threads:
            thread.join()

    def run(
        self,
        prompt: str,
        steps: Iterable[Step] = (),
        *,
        resume: bool = False,
        args: Sequence[str] = (),
        **options: Any,
    ) -> Run:
        """Run one headless turn; ``resume`` continues the last session. See ``cli``."""
        return self.cli(self._headless(prompt, resume, list(args)), steps, **options)

    def cli(
        self,
        args: Sequence[str],
        steps: Iterable[Step] = (),
        *,
        stdin: str = "",
        timeout: float = 120,
        cwd: Path | None = None,
    ) -> Run:
        """Run the client with exactly ``args``."""
        self.pending, first = list(steps), len(self.received)
        # Files, not pipes: a child that outlives the client would hold a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = self.spawn(args, cwd=cwd, stdin=subprocess.PIPE, stdout=out, stderr=err)
            try:
                process.communicate(stdin.encode(), timeout)
            except subprocess.TimeoutExpired:
                raise RigError(f"still running after {timeout} s: {_text(err)[-2000:]}") from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            new = self.received[first:]
            main, side = [r for r in new if r.tools], [r for r in new if not r.tools]
            printed = _text(out), _text(err)
            return Run(process.returncode, *printed, main, side, list(self.pending))

    def spawn(
        self, args: Sequence[str], *, cwd: Path | None = None, **streams: int | IO[Any]
    ) -> subprocess.Popen[bytes]:
        """Start the isolated client in its own process group, for a terminal or a protocol."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                command = [*agents_network.prefix(), str(theirs.fileno()), str(self.program())]
                command += args
                options: Json = {"pass_fds": [theirs.fileno()], "start_new_session": True}
                options |= {"cwd": cwd or self.project, "env": self.env, **streams}
                process: subprocess.Popen[Any] = subprocess.Popen(command, **options)
            descriptors = socket.recv_fds(ours, 1, 1)[1]
        if not descriptors:
            raise RigError(f"namespace set-up exited with {process.wait()}")
        listener = socket.socket(fileno=descriptors[0])
        self._threads.append(threading.Thread(target=self._accept, args=(listener,), daemon=True))
        self._threads[-1].start()
        return process

    def answer(self, request: Request) -> Step:
        """Record ``request``, and return its answer in the client's own terms."""
        with self._lock:
            self.received.append(request)
            step = next((step for step in self.pending if step.accepts(request)), say(UNSCRIPTED))
            self.pending = [other for other in self.pending if other is not step]
        if step.kind in ("shell", "write", "edit"):
            return replace(self._native(step.kind, step.arguments, request), tokens=step.tokens)
        return step

    @abstractmethod
    def _prepare(self) -> None:
        """Point the client at the mock."""

    @abstractmethod
    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        """Return the arguments of one headless turn."""

    @abstractmethod
    def _native(self, kind: str, given: Json, request: Request) -> Step:
        """Turn a ``shell``, ``write`` or ``edit`` step into a call of the client's own tool."""

    def _accept(self, listener: socket.socket) -> None:
        with listener:
            while not self._closed.is_set():
                if select.select([listener], [], [], 0.1)[0]:
                    threading.Thread(target=self._talk, args=listener.accept(), daemon=True).start()

    def _talk(self, connection: socket.socket, address: Any) -> None:
        with connection, contextlib.suppress(ConnectionError):
            Handler(connection, address, self)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


@contextlib.contextmanager
def editing(path: Path) -> Iterator[Json]:
    """Change a JSON settings file, which need not exist yet."""
    settings = json.loads(path.read_text()) if path.exists() else {}
    yield settings
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings, indent=2))


class Codex(Rig):
    """OpenAI Codex CLI. Set ``trust_hooks`` to False to see what a user gets before review."""

    name = "codex"
    _installed = "@openai/codex-*/vendor/*/bin/codex"
    trust_hooks = True

    def trust_listed_hooks(self) -> None:
        """Do what the user's review does: store the hash that Codex itself gives for each hook."""
        messages = [
            {
                "id": 1,
                "method": "initialize",
                "params": {"clientInfo": {"name": "t", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.spawn(["app-server"], **pipes) as server:
            server.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            server.stdin.flush()
            answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
        with open(self.home / ".codex/config.toml", "a") as config:
            for hook in answer["result"]["data"][0]["hooks"]:
                config.write(f'\n[hooks.state."{hook["key"]}"]\n')
                config.write(f'trusted_hash = "{hook["currentHash"]}"\n')

    def _prepare(self) -> None:
        self.env["MOCK_API_KEY"] = DUMMY_KEY
        config = self.home / ".codex/config.toml"
        config.parent.mkdir(exist_ok=True)
        if not config.exists():
            config.write_text(
                'model_provider = "mock"\nsandbox_mode = "danger-full-access"\n'
                'approval_policy = "never"\n'
                "check_for_update_on_startup = false\n\n[analytics]\nenabled = false\n\n"
                f'[model_providers.mock]\nname = "mock"\nbase_url = "{_URL}/v1"\n'
                'env_key = "MOCK_API_KEY"\nrequest_max_retries = 0\nstream_max_retries = 0\n'
            )

    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        trust = ["--dangerously-bypass-hook-trust"] if self.trust_hooks else []
        again = ["resume", "--last"] if resume else []
        return ["exec", "--json", *trust, *extra, *again, prompt]

    def _native(self, kind: str, given: Json, request: Request) -> Step:
        def marked(mark: str, key: str) -> str:
            return "".join(f"{mark}{line}\n" for line in given[key].splitlines())

        argument: Json | str
        if kind == "shell":
            name, argument = "exec_command", {"cmd": given["command"]}
        else:
            if kind == "write":
                body = f"Add File: {given['path']}\n{marked('+', 'content')}"
            else:
                body = f"Update File: {given['path']}\n@@\n{marked('-', 'old')}{marked('+', 'new')}"
            name, argument = "apply_patch", f"*** Begin Patch\n*** {body}*** End Patch\n"
        offered = {full.rpartition(".")[2]: full for full in request.tools}
        if name not in offered and "exec" in offered:  # Code mode: tools are called from a script.
            return tool(offered["exec"], f"text(await tools.{name}({json.dumps(argument)}));")
        return tool(offered.get(name, name), argument)


class Gemini(Rig):
    """Gemini CLI. It needs Node 20 or later on this process's PATH."""

    name = "gemini"
    _installed = "@google/gemini-cli/bundle/gemini.js"

    def _prepare(self) -> None:
        self.env |= {"GEMINI_API_KEY": DUMMY_KEY, "GOOGLE_GEMINI_BASE_URL": _URL}
        with editing(self.home / ".gemini/settings.json") as settings:
            settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
            settings["privacy"] = {"usageStatisticsEnabled": False}
            settings["general"] = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
            settings["model"] = {"name": "flash"}  # The default, `auto`, first asks a router model.
        with editing(self.home / ".gemini/trustedFolders.json") as folders:
            folders[str(self.project)] = "TRUST_FOLDER"

    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        again = ["--resume", "latest"] if resume else []
        return ["--approval-mode=yolo", "-o", "stream-json", *again, *extra, "-p", prompt]

    def _native(self, kind: str, given: Json, request: Request) -> Step:
        if kind == "shell":
            return tool("run_shell_command", given)
        if kind == "write":
            return tool("write_file", {"file_path": given["path"], "content": given["content"]})
        change = {"old_string": given["old"], "new_string": given["new"]}
        return tool("replace", {"file_path": given["path"], "instruction": "Edit it.", **change})


class OpenCode(Rig):
    """OpenCode 1."""

    name = "opencode"
    _installed = "opencode-*-*/bin/opencode"

    def _prepare(self) -> None:
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.env["npm_config_offline"] = "true"  # Or any plugin makes it wait 70 s for a download.
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{_URL}/v1", "apiKey": DUMMY_KEY},
            "models": {"mock-model": {"limit": {"context": 200_000, "output": 8000}}},
        }
        with editing(self.home / ".config/opencode/opencode.json") as settings:
            settings |= {"provider": {"mock": provider}, "enabled_providers": ["mock"]}
            settings["model"] = "mock/mock-model"

    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        again = ["--continue"] if resume else []
        return ["run", "--format", "json", "--auto", *again, *extra, prompt]

    def _native(self, kind: str, given: Json, request: Request) -> Step:
        if kind == "shell":
            return tool("bash", {**given, "description": "Run a command"})
        path = str(self.project / given["path"])
        if kind == "write":
            return tool("write", {"filePath": path, "content": given["content"]})
        change = {"oldString": given["old"], "newString": given["new"]}
        return tool("edit", {"filePath": path, **change})


class OpenCode2(OpenCode):
    """OpenCode 2, which has other tools and another plugin interface."""

    name = "opencode2"
    _installed = "@opencode/cli-*/bin/opencode"

    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        return super()._headless(prompt, resume, ["--standalone", *extra])  # No shared service.

    def _native(self, kind: str, given: Json, request: Request) -> Step:
        if kind != "edit":
            return tool(kind, given)
        change = {"oldString": given["old"], "newString": given["new"]}
        return tool("edit", {"path": given["path"], **change})


class Copilot(Rig):
    """GitHub Copilot CLI, with its own-provider settings and no GitHub login."""

    name = "copilot"
    _installed = "@github/copilot-*/copilot"

    def trust_project(self) -> None:
        """Do what the user's answer at the first start in a folder does."""
        with editing(self.home / ".copilot/config.json") as settings:
            settings["trustedFolders"] = [str(self.project)]

    def _prepare(self) -> None:
        self.env |= {
            "COPILOT_PROVIDER_BASE_URL": f"{_URL}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "mock-model",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def _headless(self, prompt: str, resume: bool, extra: list[str]) -> list[str]:
        again = ["--continue"] if resume else []
        return ["--allow-all-tools", "-s", *again, *extra, "-p", prompt]

    def _native(self, kind: str, given: Json, request: Request) -> Step:
        if kind == "shell":
            return tool("bash", {**given, "description": "Run a command"})
        path = str(self.project / given["path"])
        if kind == "write":
            return tool("create", {"path": path, "file_text": given["content"]})
        return tool("edit", {"path": path, "old_str": given["old"], "new_str": given["new"]})


RIGS = {rig.name: rig for rig in (Codex, Gemini, OpenCode, OpenCode2, Copilot)}
