"""What the user, and not the agent, is told when a session starts. Usually nothing."""

from evlog.eventlog.home import Home


def notices(home: Home, stored: bool) -> list[str]:
    """Return one line for each thing that needs the user. ``stored``: the log took the event."""
    lines = []
    if not stored:
        lines.append("evlog could not write to its log and is keeping events aside: `evlog doctor`")
    if home.settings.distill.enabled:
        from evlog.hooks.reactors.distiller import journal

        lines += filter(None, [journal.warning(home)])
    if home.settings.sync.auto:
        from evlog.hooks.reactors import auto_sync

        lines += filter(None, [auto_sync.warning(home)])
    return lines
