"""The ``evlog`` command. A failure is one line on stderr and a non-zero status."""

import io
import os
import sqlite3
import sys
from importlib import import_module
from typing import Annotated

import typer

from evlog.cli.commands import console
from evlog.eventlog.errors import EvlogError

# The modules of `evlog.cli.commands`, in the order of the help page.
_MODULES = [
    "setup",
    "ui",
    "serve",
    "projects",
    "settings",
    "memories",
    "recall",
    "distill",
    "insight",
    "tail",
    "imports",
    "views",
    "vault",
    "upkeep",
    "sync",
    "stm2",
]

app = typer.Typer(
    name="evlog",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with `evlog demo`, then `evlog init`. `evlog COMMAND --help` gives examples.",
)
for _name in _MODULES:
    app.add_typer(import_module(f"evlog.cli.commands.{_name}").app)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.show(f"evlog {version('evlog-memory')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Memory for Claude Code: one event log, no daemon, no API key."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        sys.exit(app(arguments, prog_name="evlog", standalone_mode=False) or 0)
    except Exception as error:
        if (failure := _describe(error)) is None:
            if os.environ.get("EVLOG_DEBUG"):
                raise
            failure = f"unexpected {type(error).__name__}: {error}; EVLOG_DEBUG=1 shows where"
        if failure:
            console.say(f"evlog: {' '.join(failure.split())}")
        sys.exit(getattr(error, "exit_code", 1))


def _describe(error: Exception) -> str | None:
    """Return the cause and the next step, or None if the error is a fault of ours."""
    if isinstance(error, EvlogError):
        return str(error)
    if isinstance(error, OSError):
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        return f"{where}{error.strerror or error}; check the path, permissions and free space"
    if isinstance(error, sqlite3.Error):
        return f"a view cannot be read ({error}); run `evlog replay`"
    if isinstance(error, typer.Abort):
        return "nothing more was done"
    if usage := getattr(error, "format_message", None):  # Empty if help was printed instead.
        command = getattr(getattr(error, "ctx", None), "command_path", "evlog")
        return usage() and f"{usage().rstrip('.')}; see `{command} --help`"
    return None


if __name__ == "__main__":
    main()
