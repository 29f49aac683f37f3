"""The home folder: where each thing lives, the settings, and the log of swallowed errors."""

import os
import time
from contextlib import suppress

import msgspec

from evlog.eventlog import disk
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.settings import Settings

_ERROR_LOG_BYTES = 64 * 1024


class Home:
    """One store's folders. Making this object touches no file.

    A ``tolerant`` home answers a broken ``config.toml`` with the last settings that were valid,
    so that a typing slip neither stops capture nor switches off the user's redaction patterns.
    """

    def __init__(self, path: str | None = None, *, tolerant: bool = False) -> None:
        self.path = os.path.abspath(
            os.path.expanduser(path or os.environ.get("EVLOG_HOME") or "~/.evlog")
        )
        self.config = os.path.join(self.path, "config.toml")
        self.log = os.path.join(self.path, "log")
        self.spool = os.path.join(self.log, "spool")
        self.views = os.path.join(self.path, "views")
        self.models = os.path.join(self.path, "models")
        self.errors = self.state("errors.log")
        self._tolerant = tolerant
        self._settings: tuple[bytes, Settings] = (b"", Settings())

    def state(self, *parts: str) -> str:
        """Return a path for this machine's bookkeeping, none of which is memory."""
        return os.path.join(self.path, "state", *parts)

    def create(self) -> None:
        """Make the folder, for its owner alone."""
        disk.make_folder(self.path)

    def lock(self, name: str, wait: float) -> disk.Lock:
        """Return the lock called ``name``, not yet taken."""
        self.create()
        return disk.Lock(self.state("locks", name), wait)

    @property
    def vault(self) -> str:
        """The Obsidian vault's folder."""
        return os.path.join(self.path, os.path.expanduser(self.settings.vault) or "vault")

    @property
    def origin(self) -> str:
        """This installation's id, made at first use."""
        path = os.path.join(self.log, "origin")
        if not (stored := disk.read(path)):
            self.create()
            stored = os.urandom(6).hex().encode()
            # If another process is slow to make it, a temporary id is better than a lost event.
            with suppress(BusyError), disk.Lock(os.path.join(self.log, "origin.lock"), 0.2):
                if not disk.read(path):
                    disk.write(path, stored, durable=True)
            stored = disk.read(path) or stored
        return stored.decode(errors="replace").strip()

    @property
    def settings(self) -> Settings:
        """The settings as they are now."""
        source = disk.read(self.config) or b""
        if source != self._settings[0]:
            self._settings = (source, self._load(source))
        return self._settings[1]

    def _load(self, source: bytes) -> Settings:
        # The parsed form is kept on disk because importing a TOML parser would slow every hook.
        cache = self.state("settings")
        try:
            known, last = msgspec.msgpack.decode(
                disk.read(cache) or b"", type=tuple[bytes, Settings]
            )
        except msgspec.DecodeError:
            known, last = b"", Settings()
        if source == known:
            return last
        try:
            settings = parse_settings(source)
        except EvlogError as error:
            if not self._tolerant:
                raise EvlogError(f"{self.config}: {error}", "correct that file") from None
            self.report("settings", error)
            return last
        try:
            disk.write(cache, msgspec.msgpack.encode((source, settings)))
        except OSError as error:
            self.report("settings", error)
        return settings

    def report(self, where: str, error: BaseException | str) -> None:
        """Note a swallowed error for ``doctor``, in a log of bounded size. This never raises."""
        from evlog.eventlog.redact import redact

        what = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        try:
            words = redact(what, self._settings[1].redact).split()
            line = f"{when} {where}: {' '.join(words)[:400]}\n"
            self.create()
            if disk.append(self.errors, line.encode(errors="replace")) > _ERROR_LOG_BYTES:
                kept = (disk.read(self.errors) or b"")[-_ERROR_LOG_BYTES // 2 :]
                disk.write(self.errors, kept.partition(b"\n")[2])
        except OSError:
            return


def parse_settings(source: bytes) -> Settings:
    """Read and check the text of ``config.toml``."""
    import re
    import tomllib

    from evlog.eventlog.encoding import decode

    try:
        # The parser's time grows with the square of a key's parts.
        text = decode(source, "its text")
        if len(source) > 1_000_000 or any(line.count(".") > 1000 for line in text.split("\n")):
            raise EvlogError("it is over 1 MB, or has a line with over 1,000 dots")
        settings = msgspec.convert(tomllib.loads(text), Settings)
        for pattern in settings.redact:
            re.compile(pattern)
    except re.error as error:
        raise EvlogError(f"a `redact` pattern is not a regular expression ({error})") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise EvlogError(str(error)) from None
    except RecursionError:
        raise EvlogError("it is nested too deeply") from None
    return settings
