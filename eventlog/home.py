"""The home folder: where each thing lives, the settings, and the log of swallowed errors."""

import os
import time
from contextlib import suppress

import msgspec

from evlog.eventlog import disk, state
from evlog.eventlog.errors import BusyError, EvlogError
from evlog.eventlog.settings import Settings

_ERROR_LOG_BYTES = 64 * 1024


class _Parsed(msgspec.Struct, array_like=True):
    """The last ``config.toml`` that was valid. Earlier releases did not check its keys."""

    source: bytes
    settings: Settings
    keys_checked: bool = False


class Home:
    """One store's folders. Making this object touches no file.

    A ``tolerant`` home does not raise at a slip in ``config.toml``, so that capture goes on. It
    answers with what can be salvaged, and ``problem`` names the slip once ``settings`` is read.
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
        self.problem = ""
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
        valid = state.load(cache, _Parsed, _Parsed(b"", Settings()))
        self.problem = ""
        if source == valid.source and valid.keys_checked:
            return valid.settings
        from evlog.eventlog import settings_file

        try:
            settings = settings_file.parse(source)
        except EvlogError as error:
            self.problem = f"{self.config}: {error}"
            if not self._tolerant:
                raise EvlogError(self.problem, "correct that file") from None
            self.report("settings", error)
            return settings_file.salvage(source, valid.settings)
        try:
            state.save(cache, _Parsed(source, settings, keys_checked=True))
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

    def reports(self) -> list[str]:
        """Return what was reported, oldest first. Each begins with its time in UTC, in ISO 8601."""
        return (disk.read(self.errors) or b"").decode(errors="replace").splitlines()

    def clear_reports(self, where: str) -> None:
        """Drop what was reported from ``where``, once its cause is gone. This never raises."""
        with suppress(OSError):
            lines = self.reports()
            kept = [line for line in lines if not line.partition(" ")[2].startswith(f"{where}: ")]
            if kept != lines:
                disk.write(self.errors, "".join(f"{line}\n" for line in kept).encode())
