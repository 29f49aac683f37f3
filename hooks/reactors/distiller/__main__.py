"""The detached process in which the distiller runs by itself."""

import os
from contextlib import suppress

from evlog.eventlog.home import Home
from evlog.hooks.reactors.distiller import run

if __name__ == "__main__":
    home = Home(tolerant=True)
    with suppress(OSError):
        os.chdir(os.path.abspath(os.sep))  # Hold none of the user's folders.
    try:
        run.automatic(home)
    except Exception as error:
        home.report("distiller", error)
