"""The former names of what is now in ``hooks.clients``."""

from evlog.hooks.clients.claude_code.install import EVENTS
from evlog.hooks.clients.commands import HOOK_TOOL, SERVER, TIMEOUT
from evlog.hooks.clients.commands import hook_line as hook_command

__all__ = ["EVENTS", "HOOK_TOOL", "SERVER", "TIMEOUT", "hook_command"]
