"""The projects in which the user's coding agents have worked."""

from evlog.eventlog.project import Place, locate
from evlog.hooks import clients
from evlog.hooks.clients.claude_code.folders import origin
from evlog.hooks.clients.claude_code.paths import projects, slug

__all__ = ["origin", "projects", "slug", "worked_in"]


def worked_in() -> list[Place]:
    """Return the places, still on this disk, in which any client has had sessions."""
    return [locate(folder) for client in clients.every() for folder in client.worked_in()]
