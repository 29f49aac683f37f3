"""What agents and the distiller have written down, for the user to keep or correct."""

from msgspec.structs import replace

from evlog.cli.app import browse
from evlog.cli.app.workspace import Workspace
from evlog.projections.memory.model import Memory

_STATEMENTS = ("decision", "lesson", "preference", "task", "context", "observation")
_WRITTEN = ("noted", "remember", "ingest", "distill", "auto-memory")
_PAGE = 25
_MOST_PAGES = 12  # At most so many pages are read to fill one, which bounds the cost.


def written(space: Workspace, after: str = "") -> browse.Page:
    """Return the project's statements in force that no person made, newest first."""
    wanted = replace(browse.make_filter(space, types=_STATEMENTS, status="active"), general=False)
    found: list[Memory] = []
    for _ in range(_MOST_PAGES):
        page = browse.page(space, wanted, _PAGE, after)
        found += [m for m in page.memories if m.trust == "agent" and m.source in _WRITTEN]
        after = page.next
        if len(found) >= _PAGE // 2 or not after:
            break
    return browse.Page(found, after)
