"""What has replaced an approach that a passage describes.

A retired note of the same session shows it. Without notes only the words of a later memory can,
where it plainly says that something which the passage names was replaced or removed.
"""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from evlog.projections.search.candidates import Candidate
from evlog.projections.search.index import Origin
from evlog.projections.search.passages import BEFORE_PLAN, CODE, QUESTION, ROLE, Role
from evlog.projections.search.scope import Document
from evlog.projections.search.scoring import Scoring
from evlog.projections.search.signals import Passage
from evlog.projections.search.terms import BREAK, terms

_SAME_SUBJECT = 0.25  # Of a retired note's terms.
_NAMES, _RARE = 12, 0.03  # A passage is known by so many of its terms, each in so few memories.
_LISTED, _READ = 200, 8  # Of the later memories that hold such a term and a word of replacing.
_CHAIN = 3  # What replaced a thing may have been replaced in its turn.
_DONE = "replaced|removed|reverted|renamed|dropped|deleted|deprecated|switched|migrated|swapped"
_SIGNS = frozenset(terms(f"{_DONE} longer instead rid ripped moved"))
_THING = r"((?:[\w`'\"/.()-]+ ){0,3}?[\w`'\"/.()-]+)"
_START = r"(?:^|[.;:!,—-] |\b(?:and|also|then|I|we)(?:'ve| have)? )"
_GONE = (
    rf"{_START}(?:{_DONE}|got rid of|ripped out|replace|swap|rename)(?: out)?"
    r"|\b(?:by replacing|replaces|no longer (?:uses?|using|needs?|calls?))"
    rf"|{_START}(?:switch|migrat|mov)(?:ed|e)? (?:\S+ ){{0,5}}?(?:from|off)"
    r"|\b(?:now|us(?:e|es|ing)|switched) (?:\S+ ){1,7}?instead of"
)
_STATEMENT = (
    rf"(?i)(?:{_GONE}) (?!from |to ){_THING}"
    r"(?= (?:with|by|to|for|from|in|and|as|since|because|entirely|[→—-]) | \(|[.,;:]?$|[.,;:] )"
    rf"|(?:^|[.;:!] ){_THING} (?:is|are|was|were|ha(?:s|ve) been) (?:now )?"
    rf"(?:{_DONE}|no longer used)\b"
)
_QUALIFIERS = frozenset(terms("old unused legacy existing previous"))


class Replacements:
    """Finds them for the passages of one search, and reads no later memory twice."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring, self._scope = scoring, scoring.scope
        self._read: dict[int, list[tuple[Document, int, set[str]]]] = {}

    def of(self, old: Passage) -> list[Passage] | None:
        """Return what must be told with a passage, or None if it is over with no successor."""
        found = []
        is_work = old.document.origin > Origin.STATED
        for note in self._scope.retired_notes(old.document) if is_work else ():
            said = set(note.body.split())
            if len(said.intersection(old.terms)) >= max(_SAME_SUBJECT * len(said), 2):
                if not (successor := self._scoring.successor(note.n)):
                    return None
                found.append(_beside(old, successor.document, 0))
        if found:
            return found
        while len(found) < _CHAIN and (new := self._said_later(found[0] if found else old)):
            found.insert(0, new)
        return found

    def _said_later(self, old: Passage) -> Passage | None:
        """Return the newest passage that says that a thing which the old one names is gone."""
        scoring, scope, own = self._scoring, self._scope, set(old.terms)
        counts = scope.frequencies(own - _SIGNS)
        rare = sorted((n, t) for t, n in counts.items() if 1 < n <= max(_RARE * scope.size, 8))
        if not (names := {term for _, term in rare[:_NAMES]}):
            return None
        numbers = scope.holding([names, _SIGNS], _LISTED, after=old.document.time)[:_READ]
        if unread := set(numbers) - self._read.keys():
            self._read |= {n: list(_signed(each)) for n, each in scope.documents(unread).items()}
        for document, place, nearby in chain.from_iterable(map(self._read.__getitem__, numbers)):
            if names.isdisjoint(nearby):
                continue
            new = _beside(old, document, place)
            for things in _things_replaced(scoring, new):
                is_news = things <= own and things not in _things_replaced(scoring, old)
                if is_news and things & names and not scoring.memory(document.n).inert:
                    return new
        return None


def _signed(document: Document) -> Iterator[tuple[Document, int, set[str]]]:
    """Yield the passages that hold a word of replacing, each with the terms around those words."""
    if document.status != "active" or document.origin == Origin.RETELLING:
        return
    for place, text in enumerate(document.body.split(BREAK)):
        words, traits = text.split(), document.traits[place]
        if not (_SIGNS.isdisjoint(words) or traits & BEFORE_PLAN or traits & ROLE == Role.PASTED):
            around = (words[max(i - 3, 0) : i + 5] for i, w in enumerate(words) if w in _SIGNS)
            yield document, place, set(chain.from_iterable(around))


def _things_replaced(scoring: Scoring, passage: Passage) -> list[set[str]]:
    """Return the terms of each thing that a passage says was replaced."""
    if _SIGNS.isdisjoint(passage.terms) or passage.traits & (CODE | QUESTION):
        return []
    text = scoring.texts(passage.document)[passage.place]
    said = (match[1] or match[2] for match in re.finditer(_STATEMENT, text))
    # Of "the `load_rates` helper" the name alone counts.
    names = (thing.split("`")[1] if "`" in thing else thing for thing in said)
    found = [set(terms(name)) - _QUALIFIERS for name in names]
    return [things for things in found if things]


def _beside(old: Passage, document: Document, place: int) -> Passage:
    """Return a passage that is told for the sake of the old one, and so has its score."""
    words = document.body.split(BREAK)[place].split()
    return replace(old, candidate=Candidate(document, {}, [], 0.0), place=place, terms=words)
