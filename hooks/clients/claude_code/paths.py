"""Where Claude Code keeps its files."""

import os

from evlog.eventlog.project import Place


def folder() -> str:
    """Return the client's own folder."""
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join("~", ".claude"))


def user_settings() -> str:
    """Return the settings that hold in every project."""
    return os.path.join(folder(), "settings.json")


def project_settings(place: Place) -> str:
    """Return a project's private settings, which also hold in its subfolders and worktrees."""
    return os.path.join(place.main, ".claude", "settings.local.json")


def state_file() -> str:
    """Return the file that lists the user's MCP servers."""
    return os.path.expanduser(
        os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~", ".claude.json")
    )
