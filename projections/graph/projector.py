"""The ``graph`` view: memories, their full-text index and their links, in one transaction."""

import sqlite3

from evlog.eventlog.record import Entry
from evlog.projections.graph import files, listing, receipts, stops
from evlog.projections.memory import derivation, links
from evlog.projections.memory.ledger import Change, Ledger
from evlog.projections.memory.stored import encode
from evlog.projections.memory.version import RULES_VERSION
from evlog.projections.runtime.feed import Feed
from evlog.projections.search import index


class Graph(Ledger):
    """The view that every search and every injection reads."""

    name = "graph"
    version = RULES_VERSION
    schema = (
        Ledger.schema
        + links.SCHEMA
        + index.SCHEMA
        + receipts.SCHEMA
        + stops.SCHEMA
        + files.SCHEMA
        + listing.SCHEMA
    )
    whole_episodes = True
    counts_recalls = True

    @staticmethod
    def prepare(feed: Feed) -> None:
        for memory in derivation.prepare(feed):
            if memory.shown:
                feed.shared(memory.id, index.prepare, memory)
                feed.shared(memory.id, encode, memory)

    def apply_batch(self, db: sqlite3.Connection, entries: list[Entry], feed: Feed) -> None:
        super().apply_batch(db, entries, feed)
        receipts.index(db, entries)
        stops.index(db, entries)

    def changed(self, db: sqlite3.Connection, changes: list[Change]) -> None:
        for _, old, new in changes:
            links.index(db, old, new)
            files.index(db, old, new)
        index.update(db, changes, lambda memory: self.feed.shared(memory.id, index.prepare, memory))
        listing.index(db, changes)
