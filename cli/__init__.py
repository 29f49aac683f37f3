"""What people and agents call: commands, the MCP server, the installer, importers and sync."""

import os

_PREFIX, _SUFFIX = "evlog_memory-", ".dist-info"


def version() -> str:
    """Return the version of evlog that is installed."""
    # A client waits for this, and `importlib.metadata` takes a quarter of the server's start.
    names = os.listdir(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
    beside = [name for name in names if name.startswith(_PREFIX) and name.endswith(_SUFFIX)]
    if len(beside) == 1:
        return beside[0].removeprefix(_PREFIX).removesuffix(_SUFFIX)
    from importlib import metadata

    return metadata.version("evlog-memory")
