"""The spool: redacted records that wait, one to a file, until the log can take them.

A hook spools first and appends second, so even a crash inside LMDB loses nothing. Ids make it
harmless for a record to be taken in twice.
"""

import os
from contextlib import suppress

from evlog.eventlog import disk
from evlog.eventlog.errors import DamagedError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Entry, Record, pack, unpack

_SUFFIX = ".record"
_DAMAGED = ".damaged"


def put(home: Home, record: Record) -> str:
    """Write the record to the spool and return its file."""
    path = os.path.join(home.spool, f"{record.time:020d}-{record.id}{_SUFFIX}")
    home.create()
    disk.write(path, pack(record))
    return path


def deliver(log: Log, record: Record) -> list[Entry] | None:
    """Store the record durably. Return what the log added, or None if it went to the spool."""
    try:
        path = put(log.home, record)
    except OSError:
        return log.append([record])  # A full disk may still have room in the log's free pages.
    try:
        added = log.append([record])
    except (EvlogError, OSError) as error:
        if os.path.exists(path):
            disk.flush(path)
            disk.flush(log.home.spool)
        log.home.report("spooled", error)
        return None
    disk.remove(path)
    return added


def waiting(home: Home) -> list[str]:
    """Return the spooled files, oldest first."""
    return [os.path.join(home.spool, n) for n in disk.names(home.spool) if n.endswith(_SUFFIX)]


def set_aside(home: Home) -> list[str]:
    """Return the spooled files that failed their checksum."""
    return [os.path.join(home.spool, n) for n in disk.names(home.spool) if n.endswith(_DAMAGED)]


def drain(log: Log) -> int:
    """Move spooled records into the log and return how many were new."""
    paths, added = waiting(log.home), 0
    for start in range(0, len(paths), 1000):
        records = {}
        for path in paths[start : start + 1000]:
            if (stored := disk.read(path)) is None:
                continue
            try:
                records[path] = unpack(stored)
            except DamagedError as error:
                with suppress(FileNotFoundError):  # Another process is draining too.
                    disk.replace(path, path + _DAMAGED)
                log.home.report("spool", f"{path} was set aside: {error}")
        added += len(log.append(records.values()))
        for path in records:
            disk.remove(path)
    return added
