"""A memory's links, and walks along them."""

import sqlite3

from msgspec import Struct

from evlog.cli.app.workspace import Workspace
from evlog.projections.memory import links
from evlog.projections.memory.links import Link
from evlog.projections.memory.model import Memory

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


def links_of(space: Workspace, memory: Memory) -> list[Link]:
    """Return a memory's links to others that the caller may see."""
    with space.snapshot() as db:
        return _visible(space, db, memory)


def verb(link: Link) -> str:
    """Return how a link reads from this end."""
    edge = link.edge if link.outgoing else _BACKWARDS.get(link.edge, link.edge)
    return link.hedge + edge.replace("_", " ")


def walk(space: Workspace, start: Memory, depth: int) -> Step:
    """Take every link of ``start``, and from there on only causes and replacements."""
    root, seen = Step(start), {start.id}
    frontier = [root]
    with space.snapshot() as db:
        for _ in range(depth):
            reached = []
            for step in frontier:
                for link in _visible(space, db, step.memory):
                    causal = link.edge in _CAUSAL
                    if link.other.id in seen or not (causal or step is root):
                        continue
                    if len(seen) == _MOST_NODES:
                        return root
                    seen.add(link.other.id)
                    step.steps.append(Step(link.other, link))
                    if causal:
                        reached.append(step.steps[-1])
            frontier = reached
    return root


def _visible(space: Workspace, db: sqlite3.Connection, memory: Memory) -> list[Link]:
    found = links.neighbours(db, memory)
    return [link for link in found if link.other.shown and space.may_read(link.other)]
