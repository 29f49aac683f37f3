"""Walks through the graph, shown as a tree, as JSON or as Mermaid."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from evlog.cli.app.workspace import Workspace
from evlog.cli.commands import console
from evlog.projections.memory import links
from evlog.projections.memory.links import Link
from evlog.projections.memory.model import Memory
from evlog.projections.text.lines import cut

_BACKWARDS = {
    "caused_by": "caused",
    "depends_on": "needed by",
    "supersedes": "superseded by",
    "part_of": "has part",
    "led_to": "followed from",
    "summarizes": "summarized in",
}
_CAUSAL = ("caused_by", "depends_on", "supersedes", "led_to")
_MOST_NODES = 60


class Step(Struct):
    """A memory, the link that led to it, and where the walk went on."""

    memory: Memory
    link: Link | None = None
    steps: list["Step"] = []


def links_of(space: Workspace, db: sqlite3.Connection, memory: Memory) -> list[Link]:
    """Return the links to memories that the caller may see."""
    found = links.neighbours(db, memory)
    return [link for link in found if link.other.shown and space.may_read(link.other)]


def verb(link: Link) -> str:
    """Return how a link reads from this end."""
    return (link.edge if link.outgoing else _BACKWARDS.get(link.edge, link.edge)).replace("_", " ")


def to_json(link: Link) -> dict[str, Any]:
    """Return a link's public fields."""
    ends = {"outgoing": link.outgoing, "id": link.other.id, "title": link.other.title}
    return {"edge": link.edge, "weight": link.weight, **ends}


def walk(space: Workspace, start: Memory, depth: int) -> Step:
    """Take every link of ``start``, and from there on only causes and replacements."""
    root, seen = Step(start), {start.id}
    frontier = [root]
    with space.graph() as db:
        for level in range(depth):
            reached = []
            for step in frontier:
                for link in links_of(space, db, step.memory):
                    if link.other.id in seen or (level and link.edge not in _CAUSAL):
                        continue
                    if len(seen) < _MOST_NODES:
                        seen.add(link.other.id)
                        step.steps.append(Step(link.other, link))
                        reached += step.steps[-1:] if link.edge in _CAUSAL else []
            frontier = reached
    return root


def tree(step: Step, indent: str = "") -> Iterator[str]:
    """Yield the walk's lines."""
    if step.link is None:
        yield console.memory_line(step.memory)
    for child in step.steps:
        last = child is step.steps[-1]
        label = verb(child.link) if child.link else ""
        yield f"{indent}{'└─' if last else '├─'} {label}: {console.memory_line(child.memory)}"
        yield from tree(child, indent + ("   " if last else "│  "))


def tree_json(step: Step) -> dict[str, Any]:
    """Return the walk as nested memories."""
    edge = to_json(step.link) if step.link else {}
    return edge | step.memory.to_json() | {"links": [tree_json(child) for child in step.steps]}


def mermaid(step: Step) -> Iterator[str]:
    """Yield the walk as a flowchart. Only letters, digits and spaces stand as themselves."""
    if step.link is None:
        yield "flowchart LR"
    label = f"{step.memory.type} {step.memory.id[:8]}: {cut(step.memory.title, 70)}"
    escaped = "".join(c if c.isalnum() or c in " :.,/-" else f"#{ord(c)};" for c in label)
    yield f'  m{step.memory.id}["{escaped}"]'
    for child in step.steps:
        yield from mermaid(child)
        if child.link:
            tail, head = (step, child) if child.link.outgoing else (child, step)
            yield f"  m{tail.memory.id} -->|{child.link.edge}| m{head.memory.id}"
