"""The worker's process."""

import os
from contextlib import suppress

from evlog.eventlog.home import Home
from evlog.hooks.worker.run import run

if __name__ == "__main__":
    store = Home(tolerant=True)
    with suppress(OSError):
        os.chdir(os.path.abspath(os.sep))  # Hold none of the user's folders.
    try:
        run(store)
    except Exception as failure:
        store.report("worker", failure)
