"""The projects in which the user's coding agents have worked."""

from evlog.eventlog.project import Place, locate
from evlog.hooks import clients


def worked_in() -> list[Place]:
    """Return the places, still on this disk, in which any client has had sessions."""
    return [locate(folder) for client in clients.every() for folder in client.worked_in()]
