"""The MCP server. It keeps no file open between calls, so any number can run at once.

A client waits for the handshake and the list of tools, so all else is imported after those. The
server also takes hook events, from hook processes on a local socket and from its client through an
unlisted tool.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from evlog.cli import version
from evlog.cli.mcp import catalogue, protocol
from evlog.cli.mcp.protocol import ProtocolError
from evlog.eventlog import channel  # noqa: F401  Its name must be that of the code that runs.
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.hooks import clients
from evlog.hooks.clients.commands import HOOK_TOOL, SERVER
from evlog.hooks.clients.wire import Object

if TYPE_CHECKING:
    from evlog.cli.app.workspace import Workspace

_WARM_UP_DELAY = 0.3  # Seconds after the start. By then the client has had its answers.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class _Session:
    """One client's connection."""

    def __init__(self, agent: str, project: str | None, folder: str, output: BinaryIO) -> None:
        self.agent, self.project, self.folder = agent, project, folder
        self.home = Home(tolerant=True)
        self._starting, self._started = threading.Lock(), False
        instructions = catalogue.INSTRUCTIONS
        if agent:
            instructions += f" Remember in your namespace, agent-{agent}."
        methods: dict[str, Callable[[Object], Object]] = {
            "tools/list": lambda _: {"tools": catalogue.tool_list()},
            "tools/call": self.call_tool,
            "resources/list": lambda _: {"resources": catalogue.resource_list()},
            "resources/templates/list": lambda _: {"resourceTemplates": []},
            "resources/read": self.read_resource,
        }
        info = {"name": SERVER, "version": version()}
        self.server = protocol.Server(info, instructions, methods, _is_slow, output)

    @cached_property
    def client(self) -> str:
        """The coding agent that started the server, by its own word or else by its variables."""
        stated = self.server.client_name.lower()
        for name in clients.BUILT_IN:
            if name in stated:
                return name
        calling = clients.calling()
        return calling.name if calling else ""

    def workspace(self, warn: Callable[[str], None]) -> "Workspace":
        from evlog.cli.app.workspace import Workspace
        from evlog.cli.mcp.folders import working_folder

        return Workspace(
            self.project,
            home=self.home,
            cwd=working_folder(self.home, self.folder, self.client, self.server.roots),
            agent=self.agent,
            trust="agent",
            client=self.client,
            thorough=False,
            warn=warn,
        )

    def listen(self) -> None:
        """Begin, once, to answer other processes and to load the model for them."""
        with self._starting:
            if self._started:
                return
            self._started = True
            try:
                from evlog.cli.mcp import listener

                listener.start(self.home)
            except Exception as error:
                self.home.report("server", error)

    def call_tool(self, params: Object) -> Object:
        name, arguments = params.get("name"), params.get("arguments") or {}
        if not (isinstance(name, str) and isinstance(arguments, dict)):
            raise ProtocolError(protocol.INVALID_PARAMS, "give a tool's `name` and `arguments`")
        if name != HOOK_TOOL and name not in catalogue.TOOLS:
            unknown = f"there is no tool {name[:70]!r}; choose from {', '.join(catalogue.TOOLS)}"
            raise ProtocolError(protocol.INVALID_PARAMS, unknown)
        self.listen()  # Or an early search would load a model of its own.
        if name == HOOK_TOOL:
            from evlog.hooks import respond

            if sys.platform == "win32":  # No server listens there, so each holds its own model.
                from evlog.projections.search import meaning

                meaning.hold(self.home)
            text, failed = respond.answer(self.home, arguments, self.agent), False
        else:
            from evlog.cli.mcp import tools

            text, failed = tools.run(name, arguments, self.workspace)
            _glibc("malloc_trim", 0)  # Or it would keep what a large step freed all session long.
        return {"content": [{"type": "text", "text": text}], "isError": failed}

    def read_resource(self, params: Object) -> Object:
        from evlog.cli.mcp import tools

        uri = str(params.get("uri"))
        if uri not in catalogue.RESOURCES:
            unknown = f"there is no resource {uri}; use {' or '.join(catalogue.RESOURCES)}"
            raise ProtocolError(protocol.RESOURCE_NOT_FOUND, unknown)
        try:
            text = tools.read(uri, self.workspace(lambda warning: None))
        except EvlogError as error:
            raise ProtocolError(protocol.INTERNAL_ERROR, str(error)) from None
        return {"contents": [{"uri": uri, "mimeType": "text/markdown", "text": text}]}


def _is_slow(request: protocol.Request) -> bool:
    """A hook event is quick and must keep its order, so it is answered without a thread."""
    if request.method == "tools/call":
        return (request.params or {}).get("name") != HOOK_TOOL
    return request.method == "resources/read"


def _glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        if function := getattr(ctypes.CDLL(None), name, None):
            function(*arguments)


def _take_stdout() -> BinaryIO:
    """Keep stdout for the protocol. Whatever else prints, such as a plug-in, goes to stderr."""
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return output


def serve(agent: str | None, project: str | None, home: str = "", folder: str = "") -> None:
    """Answer requests until stdin closes. ``EVLOG_HOME`` takes precedence over ``home``."""
    if home and not os.environ.get("EVLOG_HOME"):
        os.environ["EVLOG_HOME"] = home
    if agent is None:
        agent = os.environ.get("EVLOG_AGENT", "")
    if agent:
        from evlog.eventlog.recorder import namespace_of

        namespace_of(agent)  # Raises if it is no valid name.
    _glibc("mallopt", _M_ARENA_MAX, 1)  # Or each thread would keep a heap of its own.
    # Left alone, both grow with the largest block ever freed, and the heap keeps 40 MB unused.
    _glibc("mallopt", _M_MMAP_THRESHOLD, 4_000_000)
    _glibc("mallopt", _M_TRIM_THRESHOLD, 8_000_000)
    session = _Session(agent, project, folder, _take_stdout())
    warm_up = threading.Timer(_WARM_UP_DELAY, session.listen)
    warm_up.daemon = True
    warm_up.start()
    with suppress(BrokenPipeError, KeyboardInterrupt):
        session.server.run(sys.stdin.buffer)
    os._exit(0)  # The model may still be loading, and nothing is left to write.
