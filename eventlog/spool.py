"""The spool: redacted records that wait, one to a file, until the log can take them.

A hook spools first and appends second, so even a crash inside LMDB loses nothing. Ids make it
harmless for a record to be taken in twice.
"""

import os

from evlog.eventlog import disk
from evlog.eventlog.errors import DamagedError, EvlogError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, pack, unpack

_SUFFIX = ".record"


def put(home: Home, record: Record) -> str:
    """Write the record to the spool and return its file."""
    path = os.path.join(home.spool, f"{record.time:020d}-{record.id}{_SUFFIX}")
    home.create()
    disk.write(path, pack(record))
    return path


def deliver(log: Log, record: Record) -> bool:
    """Store the record durably: in the log if it can be had (True), else in the spool (False)."""
    try:
        path = put(log.home, record)
    except OSError:
        log.append([record])  # A full disk may still have room in the log's free pages.
        return True
    try:
        log.append([record])
    except (EvlogError, OSError) as error:
        if os.path.exists(path):
            disk.flush(path)
            disk.flush(log.home.spool)
        log.home.report("spooled", error)
        return False
    disk.remove(path)
    return True


def waiting(home: Home) -> list[str]:
    """Return the spooled files, oldest first."""
    return [os.path.join(home.spool, n) for n in disk.names(home.spool) if n.endswith(_SUFFIX)]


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
                os.replace(path, path + ".damaged")
                log.home.report("spool", f"{path} was set aside: {error}")
        added += len(log.append(records.values()))
        for path in records:
            disk.remove(path)
    return added
