"""Failures that a person can act on. Each message is one line: the cause, then the next step."""

REPAIR = "run `evlog verify --repair`"  # The next step after a DamagedError.


class EvlogError(Exception):
    """A request that evlog cannot carry out: its ``cause``, and the ``step`` to take next."""

    def __init__(self, cause: str, step: str = "") -> None:
        super().__init__(f"{cause}; {step}" if step else cause)
        self.cause = cause
        self.step = step


class BusyError(EvlogError):
    """Another process held a lock past the deadline."""


class DamagedError(EvlogError):
    """Stored bytes are not what was written."""
