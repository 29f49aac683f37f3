"""STM2's nodes and edges, from a project's ``.stm/stm2.db``."""

import os
from collections import defaultdict
from collections.abc import Iterator

from evlog.cli.app.workspace import Workspace
from evlog.cli.importers import database
from evlog.cli.importers.driver import SourceItem
from evlog.cli.importers.folders import KnownProjects
from evlog.eventlog.events import MemoryAdded
from evlog.eventlog.record import make_id
from evlog.hooks.capture.records import paths_in
from evlog.projections.memory.model import EDGES, TYPES

# STM2 points every edge from the newer node. These start from a node of the type given.
_STARTS = {"caused_by": "error", "depends_on": "task"}


def find(space: Workspace, path: str) -> str:
    """Return the database meant by a file, a folder, or nothing."""
    folders = [path] if path else [space.cwd, space.place.root]
    files = [
        os.path.join(f, *parts) for f in folders for parts in ([".stm", "stm2.db"], ["stm2.db"])
    ]
    return path if os.path.isfile(path) else next(filter(os.path.isfile, files), path or files[0])


def items(space: Workspace, path: str) -> Iterator[SourceItem]:
    """Yield an item for each node, in the project that holds the database."""
    root, folder = os.path.split(os.path.dirname(os.path.abspath(path)))
    root = root if folder == ".stm" else ""
    project = KnownProjects(space).key_of(root)
    with database.copied(path, "STM2", "nodes") as db:
        kinds = {node["id"]: node["type"] for node in database.rows(db, "nodes")}
        links: defaultdict[str, dict[tuple[str, str], float]] = defaultdict(dict)
        for row in database.rows(db, "edges"):
            start, end = row["from_node"], row["to_node"]
            if start in kinds and end in kinds:
                edge = row["edge_type"] if row["edge_type"] in EDGES else "related_to"
                if kinds[end] == _STARTS.get(edge) and kinds[start] != kinds[end]:
                    start, end = end, start
                weight = row["weight"] if isinstance(row["weight"], (int, float)) else 1
                links[start][edge, make_id(_key(end))] = float(weight)
        for order, node in enumerate(database.rows(db, "nodes")):
            text = str(node["content"] or node["summary"]).strip()
            if not text:
                continue
            time = database.created(node, "nodes")
            known = node["type"] in TYPES and not text.startswith("File edited: ")
            event = MemoryAdded(
                text=text,
                type=node["type"] if known else "observation",
                source="stm2",
                tags=database.strings(node["tags"]),
                ref=str(node["id"]),
                order=order,
                # `supersedes` too stays a link that hides nothing: STM2 draws it between any two
                # decisions that share a third of their words.
                links=tuple((*link, weight) for link, weight in links[node["id"]].items()),
            )
            record = space.recorder.record(
                event,
                project=project,
                trust="agent",
                key=_key(node["id"]),
                time=time,
                namespace=str(node["namespace"]),
            )
            yield SourceItem([record], project, paths_in(text), root, time)


def _key(node: str) -> str:
    return f"stm2 {node}"
