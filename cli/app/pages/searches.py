"""Searching while the words are still being typed, and trying a prompt. Neither is recorded."""

import re

from msgspec import Struct
from msgspec.structs import replace

from evlog.cli.app import browse, search
from evlog.cli.app.workspace import Workspace
from evlog.eventlog.project import Place
from evlog.hooks.injection import reminders
from evlog.hooks.injection.context import Context, Given
from evlog.hooks.injection.inject import Injection
from evlog.projections.graph import browsing, listing
from evlog.projections.graph.listing import Filter
from evlog.projections.search.meaning import Meaning
from evlog.projections.search.query import Hit
from evlog.projections.search.terms import terms

_HITS = 20
_CANDIDATES = 8


class Trial(Struct, frozen=True):
    """What a new session would be given for a prompt, and the best memories, given or not."""

    injection: Injection
    has_subject: bool
    hits: list[Hit]


def as_typed(
    space: Workspace, text: str, wanted: Filter, meaning: Meaning | None
) -> tuple[str, list[Hit]]:
    """Search, taking an unknown last word as unfinished. Return the text used, and the hits."""
    if last := re.search(r"(?<!\S)[^\W\d_]{2,40}\Z", text):
        with space.snapshot() as db:
            if not all(browsing.has_term(db, term) for term in terms(last[0])):
                text = f"{text} {browsing.completion(db, last[0].lower())}".rstrip()
    # Search has no filter for the status, and ranks what is closed low.
    limit = _HITS if wanted.status in ("", "active") else 10 * _HITS
    hits = search.recall(space, text, wanted, limit=limit, meaning=meaning)
    return text, [hit for hit in hits if wanted.status in ("", hit.memory.status)][:_HITS]


def clients(space: Workspace, wanted: Filter) -> list[str]:
    """Return the clients that have made memories in the filter's project."""
    with space.snapshot() as db:
        groups = listing.groups(db, Filter(project=wanted.project))
    return sorted({group.client for group in groups} - {""})


def try_prompt(space: Workspace, text: str) -> Trial:
    """Ask what the hook asks, for a session that has been told nothing yet."""
    place = replace(space.here or Place(space.project, ""), project=space.project)
    meaning = Meaning(space.home)  # As in a hook, only a running server has the model.
    asked = search.query(space, text, browse.make_filter(space), limit=_CANDIDATES)
    with space.snapshot() as db:
        context = Context(space.home, db, place, Given(space.home, ""))
        injection = reminders.for_prompt(context, text, meaning)
        hits = search.as_prompt(db, replace(asked, namespaces=context.namespaces), meaning)
    hits = [replace(hit, injected=hit.memory.id in injection.told) for hit in hits]
    return Trial(injection, reminders.has_subject(text), hits)
