"""From a model's findings to records. Code, not the model, decides what they may do.

A finding must cite a source that it was shown. It takes its project, namespace and time from
there, and is the user's only if it quotes words that the user wrote.
"""

import re
import sqlite3
from collections import Counter

from msgspec import Struct

from evlog.eventlog import authority, clock, events
from evlog.eventlog.record import Record, Trust, age, rank
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.distiller.answers import Proposal, Proposals
from evlog.hooks.reactors.distiller.journal import Refusal
from evlog.hooks.reactors.distiller.prompt import Prompt, similar
from evlog.hooks.reactors.distiller.sources import Material
from evlog.projections.memory import distilling, queries
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules import statements
from evlog.projections.search.terms import terms
from evlog.projections.text.lines import cut, plain

_FOR_EACH_TURN = 4  # Findings of one type.
_LONGEST = 1500  # Bytes in one field of a finding from turns.
_REPEATS = 0.75  # A finding repeats a text that has this share of its words.
_FILLER = frozenset(terms("user prefer want like always never use"))
_NEGATION = re.compile(r"(?i)\b(?:not?|never|cannot|dont)\b|n['’]t\b")
_ELISION = re.compile(r"\[?(?:\.\.\.|…)\]?")


class Judgement(Struct):
    """The records that an answer is entitled to, and the supersessions that it was refused."""

    records: list[Record] = []
    refusals: list[Refusal] = []


def judge(
    db: sqlite3.Connection, recorder: Recorder, request: Prompt, answer: Proposals, start: int = 0
) -> Judgement:
    """Return what comes of an answer. Its memories are numbered from ``start``."""
    results = Judgement()
    stated: set[tuple[str, ...]] = set()
    places: Counter[tuple[str, str]] = Counter()
    for finding in answer.memories:
        cited = _cited(request, finding.sources)
        if not cited:
            continue
        claim = _Claim(request, recorder, finding, cited)
        if not claim.text or claim.words in stated or _is_known(db, claim):
            continue
        if finding.type == "task" and _is_overtaken(db, request, claim.origin):
            continue
        slot = (claim.cited[-1].key, finding.type)
        places[slot] += 1
        if places[slot] > _FOR_EACH_TURN and claim.origin.is_turn:
            continue
        stated.add(claim.words)
        event = claim.event(start + len(results.records) + 1)
        record = _record(recorder, event, claim.cited, claim.trust, *slot, str(places[slot]))
        results.records.append(record)
        for old, reason in claim.refused:
            results.refusals.append(Refusal(clock.now(), record.id, old.id, reason))
        if newer := claim.reversed_by():
            mark = events.MemorySuperseded(target=record.id, by=newer.id, cites=(record.id,))
            results.records.append(_record(recorder, mark, claim.cited, "agent", record.id))
    for closing in answer.closed:
        cited, task = _cited(request, closing.sources), request.known.get(_label(closing.task))
        if not cited or task is None or task.type != "task":
            continue
        cause = authority.PROMPTED if any(s.own_words for s in cited) else authority.UNASKED
        if not _why_not_change(task, cited, cause):
            closed = events.TaskClosed(target=task.id, cites=_cites(cited))
            results.records.append(
                _record(recorder, closed, cited, "agent", cited[-1].key, task.id)
            )
    return results


def progress(recorder: Recorder, batch: list[Material]) -> list[Record]:
    """Return the records that mark these turns as read."""
    return [
        recorder.record(
            distilling.progress(source.memory),
            project=source.memory.project,
            session=source.memory.session,
            trust="agent",
            key=f"distilled {source.key}",
            namespace=source.memory.namespace,
            client=source.memory.client,
        )
        for source in batch
    ]


class _Claim:
    """One finding, checked against its sources. Its ``text`` is empty if it may not be kept."""

    def __init__(
        self, request: Prompt, recorder: Recorder, finding: Proposal, cited: list[Material]
    ) -> None:
        self._recorder, self._finding = recorder, finding
        self._shown = list(request.sources.values())
        self._quoted = self._find_quote(cited)
        if self._quoted and self._quoted not in cited:
            cited = _oldest_first([*cited, self._quoted])
        self.cited = cited
        self.origin = cited[-1].memory
        self.trust: Trust = "user" if self._quoted else "agent"
        if _is_external(cited) or (not self._quoted and _retells_paste(finding.text, cited)):
            self.trust = "external"
        said_so = self._quoted and statements.says_everywhere(finding.quote)
        self._general = bool(said_so) and authority.allows(self.trust, "widen")
        self.text = self._statement()
        self.words = _words(self.text)
        self.replaced: list[Memory] = []
        self.refused: list[tuple[Memory, str]] = []
        for label in dict.fromkeys(map(_label, finding.supersedes)):
            if label not in request.known:
                continue
            old = request.known[label]
            if reason := self._why_not_replace(old):
                self.refused.append((old, reason))
            else:
                self.replaced.append(old)

    def _find_quote(self, cited: list[Material]) -> Material | None:
        """Return the source in which the user wrote the quote. Models often cite the next turn."""
        sessions = {source.memory.session for source in cited}
        nearby = [source for source in self._shown if source.memory.session in sessions]
        for source in (*cited, *nearby):
            if any(_quotes(self._finding.quote, said) for said in source.own_words):
                return source
        return None

    def _clean(self, text: str) -> str:
        text = self._recorder.redact(text).strip()  # Before the cut, which could split a secret.
        return cut(text, _LONGEST) if self.origin.is_turn else text

    def _statement(self) -> str:
        text, quote = self._clean(self._finding.text), self._finding.quote
        may_add = authority.allows(self.trust, authority.adding(self._finding.type))
        if not (plain(text) and may_add):
            return ""
        if self._finding.type != "preference":
            return text
        if self.trust != "user" or not (_subjects(text) & _subjects(quote) or _quotes(quote, text)):
            return ""
        # It will steer every session, so not one word of it may come from elsewhere.
        reworded = _subjects(text) - _subjects(quote) or _negations(text) != _negations(quote)
        return self._clean(quote) if reworded else text

    def _why_not_replace(self, old: Memory) -> str:
        """Return why this may not supersede ``old``, in a fixed phrase, or nothing if it may."""
        if self.trust == "external":
            return "this one comes from external text"
        if old.path:
            return "that one is a note that you wrote"
        if old.type == "preference" and self._finding.type != "preference":
            return "that one is a preference"
        is_prompted = self._quoted is not None and self._quote_concerns(old)
        cause = authority.PROMPTED if is_prompted else authority.UNASKED
        return _why_not_change(old, self.cited, cause)

    def _quote_concerns(self, old: Memory) -> bool:
        """Say whether the user's words, or what they answered, touch the subject at all.

        Otherwise a page that the agent retells could borrow any prompt to displace a memory.
        """
        assert self._quoted
        place = self._shown.index(self._quoted)
        texts = [*self._quoted.own_words]
        texts += [text for tag, text in self._quoted.passages if tag in ("question", "plan")]
        if place and self._shown[place - 1].memory.session == self._quoted.memory.session:
            texts += [text for _, text in self._shown[place - 1].passages]
        return bool(_subjects("\n".join(texts)) & _subjects(f"{self.text}\n{old.text}"))

    def reversed_by(self) -> Memory | None:
        """Return a later memory that this conflicts with. Later sessions are distilled first."""
        for old, _ in self.refused:
            if old.time > self.cited[-1].records[-1].time and rank(old.trust) >= rank(self.trust):
                return old
        return None

    def event(self, order: int) -> events.MemoryAdded:
        """Return the memory, with its reason and its rejected options."""
        finding, origin, text, title = self._finding, self.origin, self.text, ""
        if finding.type != "preference":
            title = self._clean(finding.title)
            if why := self._clean(finding.why):
                text += f"\n\nWhy: {why}"
            if options := list(filter(None, map(self._clean, finding.rejected[:8]))):
                text += "\n\nRejected:" + "".join(f"\n- {option}" for option in options)
        edited = dict.fromkeys(path for source in self.cited for path in source.memory.files)
        return events.MemoryAdded(
            text=text,
            type=finding.type,
            title=title,
            source="distill" if origin.is_turn else origin.source,
            files=tuple(path for path in edited if path.rpartition("/")[2] in text),
            general=self._general,
            order=order,
            supersedes=tuple(old.id for old in self.replaced),
            cites=_cites(self.cited),
            links=tuple(dict.fromkeys(("part_of", s.memory.id, 1.0) for s in self.cited)),
            tags=origin.tags,
            cwd=origin.cwd,
            branch=origin.branch,
        )


def _label(text: str) -> str:
    return text.strip().upper()


def _cited(request: Prompt, labels: tuple[str, ...]) -> list[Material]:
    """Return the sources that exist among those named."""
    named = set(map(_label, labels))
    return _oldest_first([source for label, source in request.sources.items() if label in named])


def _oldest_first(sources: list[Material]) -> list[Material]:
    return sorted(sources, key=lambda source: age(source.records[-1]))


def _cites(cited: list[Material]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(record.id for source in cited for record in source.records))


def _record(
    recorder: Recorder, event: events.Event, cited: list[Material], trust: Trust, *key: str
) -> Record:
    """Date a result when it was said, so that old history never outranks new."""
    memory, last = cited[-1].memory, cited[-1].records[-1]
    return recorder.record(
        event,
        project=memory.project,
        session=memory.session,
        trust=trust,
        key=" ".join(("distill", *key)),
        time=last.time,
        offset=last.offset,
        namespace=memory.namespace,
        author=memory.author,
        client=memory.client,
    )


def _is_external(cited: list[Material]) -> bool:
    return any(not rank(record.trust) for source in cited for record in source.records)


def _retells_paste(text: str, cited: list[Material]) -> bool:
    """Say whether a finding has most of its words from a paste, and not from the user."""
    parts = [source.memory.parts for source in cited]
    own = _subjects("\n".join(said for source in cited for said in source.own_words))
    pasted = _subjects("\n".join(f"{part.pasted}\n{part.prompt}" for part in parts)) - own
    words = _subjects(text)
    return any(source.own_words for source in cited) and len(words & pasted) > _REPEATS * len(words)


def _why_not_change(memory: Memory, cited: list[Material], cause: int) -> str:
    """Sources speak only for their own namespace, and only of what came before them."""
    if memory.namespace != cited[-1].memory.namespace:
        return "that one is in another namespace"
    if memory.time > cited[-1].records[-1].time:
        return "that one is newer"
    if _is_external(cited):
        return "this one comes from external text"
    act = authority.retiring(memory.trust, memory.type, protected=memory.protected)
    if authority.allows("agent", act, cause):
        return ""
    if memory.protected:
        return "that one is pinned, guarded or holds in every project"
    return "that one is yours, and this one is inferred"


def _quotes(quote: str, said: str) -> bool:
    """Say whether these words were said, apart from case, punctuation and marked omissions."""
    whole, pieces = plain(said), list(filter(None, map(plain, _ELISION.split(quote))))
    if not pieces or pieces == [whole]:
        return bool(pieces)
    if not quote.isascii():  # Not every script has spaces between its words.
        return all(piece in whole for piece in pieces)
    long_enough = any(" " in piece for piece in pieces)  # A single word is in any long prompt.
    return long_enough and all(f" {piece} " in f" {whole} " for piece in pieces)


def _subjects(text: str) -> set[str]:
    return set(terms(text)) - _FILLER


def _negations(text: str) -> int:
    return len(_NEGATION.findall(text))


def _words(text: str) -> tuple[str, ...]:
    """Return what restatements share. The words keep their order: "A over B" is not "B over A"."""
    first, *negated = _NEGATION.split(text)
    words = list(terms(first))
    for piece in negated:
        words += ["not", *terms(piece)]
    return tuple(words)


def _is_overtaken(db: sqlite3.Connection, request: Prompt, turn: Memory) -> bool:
    """Say whether a later day's session has been read already, and so can never close a task."""
    shown = {source.memory.session for source in request.sources.values()}
    return turn.is_turn and any(
        later.time - turn.time > clock.DAY and not distilling.waiting(db, later.session)
        for later in queries.latest(db, turn.project, "summary", 5, ())
        if later.session not in shown
    )


def _is_known(db: sqlite3.Connection, claim: _Claim) -> bool:
    """Say whether this is in force already, or came from these sessions before and was removed."""
    others = [m for m in similar(db, claim.text, claim.origin, 10) if m.status == "active"]
    for session in {source.memory.session for source in claim.cited}:
        others += distilling.beside_episodes(db, session)
    replaced = {old.id for old in claim.replaced}
    for other in others:
        if other.id == claim.origin.id or other.trust == "external":
            continue
        if other.status == "superseded" and not other.forgotten:
            continue
        if other.id in replaced:
            if plain(other.text) == plain(claim.event(0).text):
                return True
        elif _repeats(claim, other):
            return True
    return False


def _repeats(claim: _Claim, other: Memory) -> bool:
    """Say whether the other memory begins with the claim, or is its session's noted line for it."""
    theirs = _words(other.text)
    if claim.words and theirs[: len(claim.words)] == claim.words:
        return True
    if other.source != "noted" or other.session != claim.origin.session:
        return False
    mine = set(claim.words)
    if "not" in mine and "not" not in theirs:
        return False
    return bool(mine) and len(mine.intersection(theirs)) >= _REPEATS * len(mine)
