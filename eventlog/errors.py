"""Failures that a person can act on. Each message is one line: the cause, then the next step."""

REPAIR = "run `evlog verify --repair`"  # The next step after a DamagedError.


class EvlogError(Exception):
    """A request that evlog cannot carry out."""


class BusyError(EvlogError):
    """Another process held a lock past the deadline."""


class DamagedError(EvlogError):
    """Stored bytes are not what was written."""
