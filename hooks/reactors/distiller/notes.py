"""Splitting a long note into typed memories. The note is in the log before the model is asked."""

from collections.abc import Iterator

from evlog.eventlog import events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder
from evlog.hooks.reactors.distiller import model, prompt, results, run, sources
from evlog.hooks.reactors.distiller.answers import Proposals
from evlog.hooks.reactors.distiller.sources import Material
from evlog.projections.memory.model import Memory
from evlog.projections.text import voice

_PIECE = 12_000  # Bytes. The answer is about as long as the piece.
_MOST_PIECES = 6


def split(log: Log, note: Memory) -> results.Judgement:
    """Return the records that take the note's place, or raise an EvlogError that says why not."""
    pieces = list(_pieces(note.text))
    if len(pieces) > _MOST_PIECES:
        raise EvlogError(
            "it is too long to split", f"inject at most {_MOST_PIECES * 10} KB at a time"
        )
    recorder, origin = Recorder(log.home), tuple(entry.record for entry in log.find([note.id]))
    made = results.Judgement()
    with run.alone(log.home, 10):
        for place, text in enumerate(pieces):
            own = (voice.own_words(text),) if note.trust == "user" else ()
            source = Material(note, f"{note.id} {place}", (("note", text),), own, origin)
            with run.snapshot(log) as db:
                request = prompt.compose(db, log.home, [source])
            answer = model.ask(log.home, request.text, Proposals)
            with run.snapshot(log) as db:
                if not sources.still_shown(db, [source]):
                    raise EvlogError("it was forgotten meanwhile")
                found = results.judge(db, recorder, request, answer, start=len(made.records))
            parts = [record for record in found.records if record.type == events.MemoryAdded.TAG]
            if not parts:
                raise EvlogError("the model found nothing to split off")
            made.records += found.records
            made.refusals += found.refusals
    superseded = events.MemorySuperseded(target=note.id, by=parts[0].id, cites=(note.id,))
    key = f"distill {note.id}"
    mark = recorder.record(
        superseded, project=note.project, trust="agent", key=key, namespace=note.namespace
    )
    made.records.append(mark)
    run.keep_refusals(log.home, made.refusals)
    return made


def _pieces(text: str) -> Iterator[str]:
    """Cut at a heading, paragraph, line or word, the first of those that lies near the limit."""
    while len(text.encode()) > _PIECE:
        head = text.encode()[:_PIECE].decode(errors="ignore")
        ends = (head.rfind(gap) for gap in ("\n#", "\n\n", "\n", " "))
        end = next((end for end in ends if end > len(head) * 5 // 6), len(head))
        yield text[:end].strip()
        text = text[end:]
    if text.strip():
        yield text.strip()
