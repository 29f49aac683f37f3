"""A team remote: it is given the user's shares, and is trusted with nothing.

Nothing in it is appended as it stands. A teammate's memory is made anew as external text in one
project, a withdrawal forgets only the copy that its key belongs to, and all else is dropped. Such a
remote is small, so each sync reads it whole and keeps no copy.
"""

from collections.abc import Iterator

import msgspec

from evlog.cli.sync import attempts, segment, shares, state
from evlog.cli.sync.attempts import SIGN, TEAM, SyncResult
from evlog.cli.sync.git import File, Remote
from evlog.cli.sync.shares import Share, Withdrawal
from evlog.cli.text import count
from evlog.eventlog import disk
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, erased, make_id
from evlog.eventlog.recorder import Recorder

_SIGN_TEXT = b"This folder holds shared memories. Join with `evlog sync --team URL`.\n"


def exchange(
    log: Log,
    remote: Remote,
    known: state.SyncState,
    result: SyncResult,
    project: str,
    own: list[Share],
) -> None:
    """Sync, holding the lock. ``own`` are the user's shares, in every project."""
    known.shares |= {share.key: shares.digest(share.wire) for share in own}
    state.save(log.home, known)
    live = [share for share in own if share.live and share.project == project]
    ended, last = ended_keys(log, known, own), known.of(remote.url)
    named = {key: (shares.public_id(key), content) for key, content in known.shares.items()}

    def attempt() -> None:
        files = _read(remote, result)
        records = [record for found in files.values() for record in found]
        withdrawals = filter(None, map(_withdrawal, records))
        gone = {(shares.public_id(w.key), w.digest) for w in withdrawals}
        _receive(log, result, project, records, gone, set(named.values()))

        present = {(r.id, shares.digest(r)) for r in records}
        # A teammate may hold a share whose file has since been deleted.
        sent = {*last.sent, *last.withdrawn}
        ending = [key for key in sorted(ended) if named[key] in present or key in sent]
        new = [s.wire for s in live if s.key not in ended and named[s.key] not in present | gone]
        origin = log.home.origin
        new += [shares.withdrawal(k, named[k][1], origin) for k in ending if named[k] not in gone]
        dead = {f"{named[key][0]}.jsonl" for key in ending}
        stale = [path for path in files if path.rpartition("/")[2] in dead]
        sign = [] if remote.files(TEAM) else [(SIGN, _SIGN_TEXT)]
        remote.push([*sign, *_changes(new, stale, origin)])
        result.sent += len(new)
        given = {share.event.target for share in live}
        for share in own:
            if share.key in last.sent and share.successor and share.successor not in given:
                result.note(share.advice, remind=True)
        last.withdrawn = ending
        last.sent = [share.key for share in live if share.key not in ended]
        if stale:
            result.note_history(remote, "the team")

    try:
        disk.remove_tree(remote.folder)
        attempts.repeat(remote, TEAM, attempt)
    finally:
        disk.remove_tree(remote.folder)


def ended_keys(log: Log, known: state.SyncState, own: list[Share]) -> set[str]:
    """Return the keys of the shares that are not live, or were purged."""
    gone = log.purged(map(erased, known.shares))
    return gone | {share.key for share in own if not share.live}


def _read(remote: Remote, result: SyncResult) -> dict[str, list[Record]]:
    files = {}
    with remote.reading() as read:
        for path, blob in attempts.segments(remote.files(TEAM)).items():
            found = segment.read(read(blob))
            result.note_fault(path, found, "The next sync of whoever shared it repairs it.")
            files[path] = [line.record for line in found.lines if line.parts == 1]
    return files


def _withdrawal(record: Record) -> Withdrawal | None:
    if record.type != shares.WITHDRAWN:
        return None
    try:
        return msgspec.msgpack.decode(record.body, type=Withdrawal)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _receive(
    log: Log,
    result: SyncResult,
    project: str,
    records: list[Record],
    gone: set[tuple[str, str]],
    mine: set[tuple[str, str]],
) -> None:
    recorder = Recorder(log.home)
    memories, dropped = [], 0
    for record in records:
        if (record.id, shares.digest(record)) in gone or (record.id, shares.digest(record)) in mine:
            continue
        if memory := shares.admit(recorder, record, project):
            memories.append(memory)
        elif not _withdrawal(record):
            dropped += 1
    if dropped:
        result.note(
            f"{count(dropped, 'record')} in {result.remote} had no effect: "
            "a team remote may hold only shared memories and their withdrawals."
        )
    # The user's own share is here twice if it came by the team before it came from their machine.
    copies = log.find(make_id(shares.source_key(*name)) for name in sorted(gone | mine))
    endings = [shares.retract(e.record) for e in copies if e.record.origin == shares.SOURCE]
    result.received += len(log.append(memories + endings))


def _changes(new: list[Record], stale: list[str], origin: str) -> Iterator[File]:
    """One file for each record, so that a share can leave without touching another."""
    yield from ((path, None) for path in stale)
    for record in new:
        folder = record.origin if record.origin.isalnum() else origin
        for content in segment.write([record]):
            yield f"{TEAM}/{folder}/{record.id}.jsonl", content
