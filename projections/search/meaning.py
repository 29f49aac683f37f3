"""Search by meaning, from whichever process holds the model."""

from evlog.eventlog.home import Home
from evlog.projections.search.similarity import Comparer

Meaning = Comparer


def connect(home: Home) -> Meaning | None:
    """Return what `rank.search` takes to search by meaning, or None if there is no model."""
    from evlog.projections.search.dense import Vectors

    return Vectors.load(home)


def offer(home: Home) -> None:
    """Load the model in the background, so that the first search does not wait for it."""
    from threading import Thread

    Thread(target=connect, args=(home,), daemon=True).start()
