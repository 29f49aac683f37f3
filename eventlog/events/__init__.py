"""Every event type, under its permanent wire tag."""

# ruff: noqa: F403, F405

from evlog.eventlog.events.base import *
from evlog.eventlog.events.files import *
from evlog.eventlog.events.injection import *
from evlog.eventlog.events.memories import *
from evlog.eventlog.events.projects import *
from evlog.eventlog.events.session import *
from evlog.eventlog.events.store import *
from evlog.eventlog.events.tools import *

# The types that change no memory.
ROUTINE = frozenset(
    {
        SessionStarted.TAG,
        SessionEnded.TAG,
        SubagentStarted.TAG,
        SubagentStopped.TAG,
        CompactionStarted.TAG,
        ContextGiven.TAG,
    }
)
