"""File operations that leave either the old state or the new one, and locks that die with us.

A file that is replaced keeps its mode and owner. When root makes a file or folder, as it does in a
container over a user's home, that gets the owner of the folder which holds it. So every file and
folder is made through this module, and what a library makes is passed to ``inherit_owner``.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from evlog.eventlog.errors import BusyError

DRAFT = ".evlog-tmp"  # Ends the name of a file that is being written.
_BINARY: int = getattr(os, "O_BINARY", 0)
_PRIVATE_FILE, _PRIVATE_FOLDER = 0o600, 0o700
# Windows cannot replace or delete a file that an editor, indexer or virus scanner has open.
_IN_USE_SECONDS = 2.0 if sys.platform == "win32" else 0.0


def read(path: str) -> bytes | None:
    """Return the file's bytes, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except PermissionError:
        if sys.platform == "win32" and os.path.isdir(path):
            return None
        raise


def write(path: str, data: bytes, *, durable: bool = False, mode: int = _PRIVATE_FILE) -> None:
    """Replace the file in one step. With ``durable`` it also survives a power cut.

    ``mode`` is for a new file, and the umask applies to it. Missing folders are made.
    """
    with writing(path, durable=durable, mode=mode) as file:
        file.write(data)


@contextmanager
def writing(path: str, *, durable: bool = False, mode: int = _PRIVATE_FILE) -> Iterator[BinaryIO]:
    """Give a file that takes the place of ``path`` once it is written whole."""
    folder = os.path.dirname(path)
    draft = os.path.join(folder, f".{os.urandom(6).hex()}{DRAFT}")
    descriptor = _open(draft, os.O_WRONLY | os.O_EXCL, mode)
    try:
        with open(descriptor, "wb") as file:
            _copy_permissions(path, descriptor)
            yield file
            if durable:
                file.flush()
                _sync(descriptor)
        replace(draft, path)
    except BaseException:
        remove(draft)
        raise
    if durable:
        flush(folder)


def rewrite(path: str, data: bytes) -> None:
    """Replace a file that the user owns, keeping any link that leads to it."""
    path = os.path.realpath(path)
    try:
        write(path, data, durable=True, mode=0o666)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        # A single file that is mounted into a container can only be written in place.
        with open(path, "r+b") as file:
            file.write(data)
            file.truncate()
            file.flush()
            _sync(file.fileno())


def append(path: str, data: bytes) -> int:
    """Add to the end of a private file, which is made if it is missing. Return its new size."""
    with open(_open(path, os.O_WRONLY | os.O_APPEND, _PRIVATE_FILE), "ab") as file:
        file.write(data)
        return file.tell()


def touch(path: str) -> None:
    """Make an empty private file unless there is one. Call it before SQLite makes a database.

    SQLite gives its journal files the database's mode and owner.
    """
    if not os.path.exists(path):  # Closing a database that is open would drop SQLite's locks.
        os.close(_open(path, os.O_WRONLY, _PRIVATE_FILE))


def make_folder(path: str, mode: int = _PRIVATE_FOLDER) -> None:
    """Make a folder, and those above it, unless it is there. Give 0o777 for the user's folders."""
    if os.path.isdir(path):
        return
    path = os.path.abspath(path)
    parent = os.path.dirname(path)
    if parent != path and not os.path.exists(parent):
        make_folder(parent, mode)
    try:
        os.mkdir(path, mode)
    except FileExistsError:
        if not os.path.isdir(path):
            raise
    inherit_owner(path)


def inherit_owner(path: str) -> None:
    """As root, give a new file, or a new folder and all in it, to the owner of its folder."""
    if sys.platform != "win32" and (owner := _folder_owner(path)):
        paths = [path]
        if not os.path.islink(path):
            for folder, folders, files in os.walk(path):
                paths += [os.path.join(folder, name) for name in folders + files]
        for each in paths:
            with suppress(OSError):  # Some file systems have no owners, or refuse root.
                os.chown(each, *owner, follow_symlinks=False)


def _folder_owner(path: str) -> tuple[int, int] | None:
    """Return the user and group of the folder that holds ``path``, if we are root and it is not."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return None
    try:
        folder = os.stat(os.path.dirname(os.path.abspath(path)))
    except OSError:
        return None
    return (folder.st_uid, folder.st_gid) if folder.st_uid != 0 else None


def _open(path: str, flags: int, mode: int) -> int:
    """Open a file, making it and its folders if they are missing."""
    flags |= os.O_CREAT | _BINARY
    try:
        descriptor = os.open(path, flags, mode)
    except FileNotFoundError:
        make_folder(os.path.dirname(path), _PRIVATE_FOLDER if mode == _PRIVATE_FILE else 0o777)
        descriptor = os.open(path, flags, mode)
    if (owner := _folder_owner(path)) and os.fstat(descriptor).st_uid == 0:
        with suppress(OSError):  # By name, so that nothing is given away through a link.
            os.chown(path, *owner, follow_symlinks=False)
    return descriptor


def _copy_permissions(path: str, descriptor: int) -> None:
    """Give an open file the owner, group and mode of ``path``, as far as we are allowed to."""
    if sys.platform == "win32":
        return
    try:
        old = os.stat(path)
    except OSError:
        return
    with suppress(OSError):
        os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, old.st_mode & 0o777)


def replace(source: str, target: str) -> None:
    """Rename a file or folder, in place of any file of that name."""
    _when_not_in_use(lambda: os.replace(source, target))


def _when_not_in_use(action: Callable[[], None]) -> None:
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            action()
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.02)


def flush(path: str) -> None:
    """Force a file, or a folder's entries, onto the disk."""
    if sys.platform == "win32" and os.path.isdir(path):
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # There `fsync` stops at the drive's cache.
        import fcntl

        with suppress(OSError):  # Network drives lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def remove(path: str) -> None:
    """Delete a file that may be gone already."""
    with suppress(FileNotFoundError):
        _when_not_in_use(lambda: os.unlink(path))


def remove_tree(path: str) -> None:
    """Delete a folder that may be gone already."""
    if not os.path.isdir(path):
        return
    import shutil

    if sys.platform == "win32":  # It deletes no read-only file, and git's are.
        for file in files(path):
            os.chmod(file, _PRIVATE_FILE)
    _when_not_in_use(lambda: shutil.rmtree(path))


def names(folder: str) -> list[str]:
    """Return a folder's entries in order, without hidden ones; none if the folder is missing."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def files(*tops: str) -> list[str]:
    """Return the files at any depth in these folders, hidden ones too."""
    walked = (step for top in tops for step in os.walk(top))
    return [os.path.join(folder, name) for folder, _, names in walked for name in names]


class Lock:
    """An exclusive lock between processes and threads, waited for at most ``wait`` seconds."""

    def __init__(self, path: str, wait: float) -> None:
        self.path = path
        self.wait = wait
        self._descriptor = -1

    def acquire(self) -> bool:
        """Take the lock, or return False at the deadline."""
        # Read-only, so that a reader needs no write access and wakes no file watcher.
        flags = os.O_RDWR if sys.platform == "win32" else os.O_RDONLY
        descriptor = _open(self.path, flags, _PRIVATE_FILE)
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
                f"another process has held {self.path} for over {self.wait:g} s",
                "wait for it or end it, then try again",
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
