"""What one of the doctor's checks found. Only a fault stops memory from working."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    """A state, what was seen, and unless all is well, what to do."""

    state: Literal["ok", "warning", "fault"]
    detail: str
    remedy: str | None = None


def fine(detail: str) -> Finding:
    """Nothing to do."""
    return Finding("ok", detail)


def warning(detail: str, remedy: str) -> Finding:
    """Worth knowing."""
    return Finding("warning", detail, remedy)


def fault(detail: str, remedy: str) -> Finding:
    """Something is being lost or held back."""
    return Finding("fault", detail, remedy)
