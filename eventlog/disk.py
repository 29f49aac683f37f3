"""File operations that leave either the old state or the new one, and locks that die with us."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from evlog.eventlog.errors import BusyError

DRAFT = ".evlog-tmp"  # Ends the name of a file that is being written.
_BINARY: int = getattr(os, "O_BINARY", 0)


def read(path: str) -> bytes | None:
    """Return the file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: str, data: bytes, *, durable: bool = False, mode: int = 0o600) -> None:
    """Replace the file in one step. With ``durable`` it also survives a power cut."""
    with writing(path, durable=durable, mode=mode) as file:
        file.write(data)


@contextmanager
def writing(path: str, *, durable: bool = False, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Give a file that takes the place of ``path`` once it is written whole."""
    folder = os.path.dirname(path)
    draft = os.path.join(folder, f".{os.urandom(6).hex()}{DRAFT}")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
    try:
        descriptor = os.open(draft, flags, mode)
    except FileNotFoundError:
        os.makedirs(folder, 0o700 if mode == 0o600 else 0o777, exist_ok=True)
        descriptor = os.open(draft, flags, mode)
    try:
        with open(descriptor, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise
    if durable:
        flush(folder)


def rewrite(path: str, data: bytes) -> None:
    """Replace a file that the user owns, keeping its permissions and any link that leads to it."""
    path = os.path.realpath(path)
    mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o644
    write(path, data, durable=True, mode=mode)


def flush(path: str) -> None:
    """Force a file, or a folder's entries, onto the disk."""
    if sys.platform == "win32" and os.path.isdir(path):
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: str) -> None:
    """Delete a file that may be gone already."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def remove_tree(path: str) -> None:
    """Delete a folder that may be gone already."""
    if os.path.isdir(path):
        import shutil

        for folder, _, files in os.walk(path) if sys.platform == "win32" else ():
            for name in files:  # Windows deletes no read-only file, and git's are.
                os.chmod(os.path.join(folder, name), 0o600)
        shutil.rmtree(path)


def names(folder: str) -> list[str]:
    """Return a folder's entries in order, without hidden ones; none if the folder is missing."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


class Lock:
    """An exclusive lock between processes and threads, waited for at most ``wait`` seconds."""

    def __init__(self, path: str, wait: float) -> None:
        self.path = path
        self.wait = wait
        self._descriptor = -1

    def acquire(self) -> bool:
        """Take the lock, or return False at the deadline."""
        # Read-only, so that a reader needs no write access and wakes no file watcher.
        flags = (os.O_RDWR if sys.platform == "win32" else os.O_RDONLY) | os.O_CREAT
        try:
            descriptor = os.open(self.path, flags, 0o600)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
            descriptor = os.open(self.path, flags, 0o600)
        deadline, pause = time.monotonic() + self.wait, 0.0005
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return False
            time.sleep(pause)
            pause = min(pause * 1.5, 0.005)
        self._descriptor = descriptor
        return True

    def release(self) -> None:
        """Let the lock go, if it is held."""
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def __enter__(self) -> "Lock":
        if not self.acquire():
            raise BusyError(
                f"another process has held {self.path} for over {self.wait:g} s; "
                "wait for it or end it, then try again"
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
