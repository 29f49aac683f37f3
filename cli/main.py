"""The ``evlog`` command. A failure is one line on stderr and a non-zero status."""

import io
import os
import sqlite3
import sys
from importlib import import_module
from typing import Annotated

import typer

from evlog.cli import console
from evlog.eventlog.errors import EvlogError

# The modules of `evlog.cli.commands`, in the order of the help page.
_MODULES = [
    "setup",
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
        app(arguments, prog_name="evlog")
    except EvlogError as error:
        failure = str(error)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        failure = f"{where}{error.strerror or error}; check the path, permissions and free space"
    except sqlite3.Error as error:
        failure = f"a view cannot be read ({error}); run `evlog replay`"
    console.say(f"evlog: {' '.join(failure.split())}")
    sys.exit(1)


if __name__ == "__main__":
    main()
