"""One file that holds the log as it stood at one cursor, and bringing that file back.

It is a ZIP archive of ``backup.json``, ``config.toml`` if there is one, and ``records``: for each
record its cursor (8 bytes), its size (4 bytes) and its stored form. The log only grows, so a backup
is consistent without holding any writer up. A restore only adds, so it can overwrite nothing.
"""

import os
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.errors import REPAIR, DamagedError, EvlogError
from evlog.eventlog.log import Log
from evlog.eventlog.project import is_within
from evlog.eventlog.record import ERASED, Record, pack, unpack

_FORMAT = 1
_ROW_HEADER = struct.Struct(">QI")


class Contents(msgspec.Struct, frozen=True):
    """``backup.json``."""

    format: int
    head: int
    records: int


def write(log: Log, path: str) -> tuple[str, Contents]:
    """Write a backup at ``path``, or in it if it is a folder. Return the file and its contents."""
    if os.path.isdir(path) or path.endswith(("/", os.sep)):
        path = os.path.join(path, time.strftime("evlog-%Y-%m-%d-%H%M%S.zip"))
    path = os.path.abspath(path)
    if os.path.lexists(path):
        raise EvlogError(f"{path} exists already; choose another name, or a folder")
    if is_within(os.path.realpath(path), os.path.realpath(log.home.path)):
        raise EvlogError("a backup inside the store would be lost with it; choose another place")
    with (
        disk.writing(path, durable=True) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open("records", "w", force_zip64=True) as stream:
            contents = _copy(log, stream)
        archive.writestr("backup.json", msgspec.json.encode(contents))
        if (config := disk.read(log.home.config)) is not None:
            archive.writestr("config.toml", config)
    return path, contents


def _copy(log: Log, stream: IO[bytes]) -> Contents:
    start, cursor, count = log.batch(0, 0), 0, 0
    while cursor < start.head:
        batch = log.batch(cursor)
        if batch.generation != start.generation:
            raise EvlogError("the log was rewritten meanwhile; run `evlog backup` again")
        if batch.damaged:
            raise DamagedError(f"record {batch.damaged[0]} is damaged; {REPAIR} first")
        rows = [(e.cursor, pack(e.record)) for e in batch.entries if e.cursor < start.head]
        stream.write(b"".join(_ROW_HEADER.pack(at, len(stored)) + stored for at, stored in rows))
        cursor = batch.end
        count += len(rows)
    return Contents(_FORMAT, start.head, count)


class Backup:
    """An open backup. Get one from ``opened``."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.contents = msgspec.json.decode(archive.read("backup.json"), type=Contents)
        self.config = archive.read("config.toml") if "config.toml" in archive.namelist() else None

    def rows(self) -> Iterator[tuple[int, bytes]]:
        """Yield each cursor with its stored record."""
        with self._archive.open("records") as stream:
            while header := stream.read(_ROW_HEADER.size):
                cursor, size = _ROW_HEADER.unpack(header)
                yield cursor, stream.read(size)

    def batches(self) -> Iterator[list[Record]]:
        """Yield the records that hold something."""
        records = (r for _, stored in self.rows() if (r := unpack(stored)).type != ERASED)
        while batch := list(islice(records, 5000)):
            yield batch

    def restore(self, log: Log) -> int:
        """Add what the log lacks, and return how many records that was.

        An empty log becomes the backup, cursor for cursor.
        """
        if log.fill_if_empty(self.rows(), self.contents.head):
            return sum(map(len, self.batches()))
        return sum(len(log.append(batch)) for batch in self.batches())


@contextmanager
def opened(path: str) -> Iterator[Backup]:
    """Open a backup, once every record in it has been checked."""
    with open(path, "rb") as file:
        try:
            backup = Backup(zipfile.ZipFile(file))
            if backup.contents.format != _FORMAT:
                raise EvlogError(f"{path} is from a newer evlog; upgrade, and restore it then")
            if sum(bool(unpack(stored)) for _, stored in backup.rows()) != backup.contents.records:
                raise DamagedError("records are missing")
        except (
            *(zipfile.BadZipFile, zlib.error, struct.error, DamagedError),
            *(KeyError, ValueError, EOFError, OSError, RuntimeError),
        ) as error:
            raise EvlogError(
                f"{path} is not a whole evlog backup ({error}); nothing was changed, try another"
            ) from None
        yield backup
