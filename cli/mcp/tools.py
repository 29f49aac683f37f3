"""The MCP tools. Each is its own arguments, so the schema and the check cannot drift apart.

Every description is sent to the model, so they are short.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from evlog.cli.app import graph_walks, lint, memories, status
from evlog.cli.app.workspace import Workspace
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import BASE
from evlog.hooks.injection.context import frame, item, size
from evlog.projections.memory import queries
from evlog.projections.memory.model import TYPES
from evlog.projections.search.similarity import Comparer
from evlog.projections.search.snippet import snippet, tell
from evlog.projections.summary.overview import gist
from evlog.projections.text.lines import cut, neutral

NodeId = Annotated[str, Meta(description="A memory's id or its first characters")]
Kind = Literal[
    "decision", "context", "error", "task", "milestone", "observation", "lesson", "preference"
]
_SHORTEST_LINE = 60
_FINDINGS = 30


class Tool(Struct, frozen=True, forbid_unknown_fields=True):
    """A call. The class's docstring is the tool's description."""

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        """Return the text for the model, or raise EvlogError."""
        raise NotImplementedError


class Remember(Tool, frozen=True):
    """Store what later sessions will need: a decision and why, a lesson, a task, a preference."""

    content: str
    type: Kind = "context"
    tags: tuple[str, ...] = ()
    namespace: str = BASE
    supersedes: Annotated[str, Meta(description="Id of a memory that this replaces")] = ""

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        memory = memories.remember(
            space,
            self.content,
            self.type,
            tags=self.tags,
            supersedes=[self.supersedes] if self.supersedes else [],
            namespace=self.namespace,
            trust="agent",
        )
        replaced = f" It supersedes {', '.join(memory.supersedes)}." if memory.supersedes else ""
        return f"Remembered {memory.type} {memory.id}.{replaced}"


class Recall(Tool, frozen=True):
    """Search this project's past sessions, decisions, fixes and tasks, or open an id."""

    query: str
    scope: Literal["all", "own", "base"] = "all"
    detail: Annotated[bool, Meta(description="Whole texts, with links")] = False
    limit: Annotated[int, Meta(ge=1)] = 10
    context_budget_tokens: Annotated[int, Meta(ge=1)] = 2000

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        if not self.query.strip():
            raise EvlogError("`query` is empty; say what to look for")
        namespaces = {"own": (space.namespace,), "base": (BASE,)}.get(self.scope, space.readable)
        limit, budget = min(self.limit, 200), 4 * self.context_budget_tokens
        asked = memories.query(space, self.query, space.project, limit=limit, namespaces=namespaces)
        found = [hit.memory for hit in memories.recall(space, asked, vectors)]
        if not found:
            return "No memory matches."
        room, lines = budget - size(frame("")), ""
        with space.graph() as db:
            for index, memory in enumerate(found):
                state = f", {memory.status}" * (memory.status != "active")
                reference = f"({memory.id}{state})"
                share = max(room // min(len(found) - index, 3), 300) if self.detail else 400
                limit = min(share, room) - size(item(memory, "", reference))
                if limit < _SHORTEST_LINE // (1 if lines else 3):
                    break
                text = (
                    snippet(memory.text, self.query, limit)  # With its code and its commands.
                    if self.detail
                    else tell(memory, self.query, limit)
                )
                text = cut(neutral(text), limit)
                block = item(memory, text, reference)
                for link in graph_walks.links_of(space, db, memory)[:6] if self.detail else ():
                    title = neutral(cut(link.other.title, 80))
                    line = (
                        f"  {link.edge} {'→' if link.outgoing else '←'} {title} ({link.other.id})\n"
                    )
                    block += line if size(block + line) <= room else ""
                room, lines = room - size(block), lines + block
        if not lines:
            raise EvlogError("`context_budget_tokens` is too small for one memory; give 50 or more")
        return frame(lines)


class Forget(Tool, frozen=True):
    """Hide a wrong or unwanted memory for good."""

    node_id: NodeId

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        return f"Forgot {memories.forget(space, self.node_id).id}."


class Done(Tool, frozen=True):
    """Close a task that is finished or dropped."""

    node_id: NodeId

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        return f"Closed {memories.close(space, self.node_id).id}."


class Status(Tool, frozen=True):
    """Counts, activity and health of the memory."""

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        return "\n".join(status.lines(status.gather(space)))


class Lint(Tool, frozen=True):
    """Find stale tasks, duplicates, conflicts and orphans."""

    namespace: str = BASE

    def run(self, space: Workspace, vectors: Comparer | None) -> str:
        if space.readable and self.namespace not in space.readable:
            raise EvlogError(f"{space.agent} may not read {self.namespace}; use {space.namespace}")
        findings = lint.lint(space, self.namespace)
        lines = [f"- {f.kind}: {neutral(f.message)}. Mend: `{f.fix}`\n" for f in findings]
        lines[_FINDINGS:] = [f"And {len(lines) - _FINDINGS} more.\n"] * (len(lines) > _FINDINGS)
        return frame("".join(lines)) if lines else "Nothing to mend."


TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Remember, Recall, Forget, Done, Status, Lint)
}


def schema(tool: type[Tool]) -> dict[str, Any]:
    """Return a tool's input schema."""
    whole = msgspec.json.schema(tool)["$defs"][tool.__name__]
    for field in whole["properties"].values():
        if "enum" in field:
            field["type"] = "string"
    return {key: whole[key] for key in ("type", "properties", "required") if key in whole}


def call(name: str, arguments: dict[str, Any], space: Workspace, vectors: Comparer | None) -> str:
    """Check the arguments and run a tool."""
    if name not in TOOLS:
        raise EvlogError(f"there is no tool {name!r}; choose from {', '.join(TOOLS)}")
    given = {key: value for key, value in arguments.items() if value is not None}
    try:
        tool = msgspec.convert(given, TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        fields = schema(TOOLS[name])["properties"]
        hint = next(
            (f["enum"] for key, f in fields.items() if "enum" in f and f"$.{key}" in str(error)),
            fields,
        )
        raise EvlogError(f"bad argument: {error}; expected: {', '.join(hint) or 'none'}") from None
    return tool.run(space, vectors)


def index(space: Workspace) -> str:
    """Return the newest memories in force, by type."""
    with space.graph() as db:
        found = {k: queries.latest(db, space.project, k, 15, space.readable) for k in TYPES[:-1]}
    sections = (
        f"### {kind}\n{''.join(item(memory, gist(memory, 160)) for memory in newest)}"
        for kind, newest in found.items()
        if newest
    )
    return frame("".join(sections) or "No memories yet.\n")
