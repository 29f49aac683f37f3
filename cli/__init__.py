"""What people and agents call: commands, the MCP server, the installer, importers and sync."""


def version() -> str:
    """Return the version of evlog that is installed."""
    from importlib import metadata

    return metadata.version("evlog-memory")
