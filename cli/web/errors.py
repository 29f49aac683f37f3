"""Turning a failure into a page that says what to do next."""

import sqlite3
import traceback

from starlette.responses import HTMLResponse

from evlog.cli.web import rendering
from evlog.eventlog.errors import BusyError, EvlogError


class NotFoundError(EvlogError):
    """An address names something that is not there."""


def page(error: Exception, **frame: object) -> HTMLResponse:
    """Return the page for a failure. ``frame`` holds the values for the navigation, if known."""
    if isinstance(error, NotFoundError):
        status, heading, advice = 404, "Nothing is here", str(error)
    elif isinstance(error, BusyError):
        status, heading, advice = 503, "The store is busy", str(error)
    elif isinstance(error, EvlogError):
        status, heading, advice = 400, "That did not work", str(error)
    else:
        status, heading = 500, "Something went wrong"
        if isinstance(error, sqlite3.Error):
            advice = f"a view cannot be read ({error}); run `evlog replay`"
        elif isinstance(error, OSError):
            advice = f"{error}; check the path, permissions and free space"
        else:
            traceback.print_exception(error)
            advice = f"unexpected {type(error).__name__}; see the terminal, and run `evlog doctor`"
    text = rendering.render(
        "message.html", heading=heading, advice=rendering.sentence(advice), **frame
    )
    return HTMLResponse(text, status)
