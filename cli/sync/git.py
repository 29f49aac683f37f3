"""A remote's default branch, reached with the user's own git through a bare, shallow copy.

The copy is only a cache: it holds nothing that the log or the remote lacks. A commit is always
made on the remote's tip and never forced, so a push either lands whole or changes nothing.
"""

import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import IO

from evlog.cli.sync import address
from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.git import run

File = tuple[str, bytes | None]  # A path and its new content; None deletes it.

UNATTENDED_SECONDS = 900
_FETCHED, _NEXT = "refs/evlog/fetched", "refs/evlog/next"
_OPTIONS = (
    "gc.autoDetach=false",  # Nothing may go on writing to a copy that a purge has dropped.
    "maintenance.autoDetach=false",
    "core.bigFileThreshold=256k",  # Full segments share no text; looking for deltas is wasted.
    f"core.hooksPath={os.devnull}",  # The user's hooks are written for their code.
)
_STAND_IN = "evlog <evlog@localhost>"
_STAND_IN_OPTIONS = ("-c", "user.name=evlog", "-c", "user.email=evlog@localhost")
_NOT_A_REASON = re.compile(r"(?i)To |hint:|warning:|failed to push some refs|\W*$")
_LONGEST_REASON = 600
_NO_GIT = "git was not found; install it, then run `evlog sync` again"


class CopyError(EvlogError):
    """The local copy cannot be used. Dropping it is always safe."""

    def __init__(self, reason: object) -> None:
        super().__init__(
            f"the local copy of the remote cannot be used ({reason}); "
            "check free space, then run `evlog sync` again"
        )


class RejectedError(EvlogError):
    """A push did not land."""


class _GitError(Exception):
    """Git failed. The message is the reason that it gave."""


class Remote:
    """One remote and its copy under ``folder``. Unless ``attended``, git may ask for nothing."""

    def __init__(self, url: str, folder: str, *, attended: bool = False) -> None:
        self.url = address.check(url)
        self.name = address.shown(self.url)
        self.folder = folder
        self.attended = attended
        self.branch = ""
        self.tip = ""  # Empty while the remote is.
        self.unsigned = ""  # Why the last commit is not signed, though the user's git signs.
        self._copy = os.path.join(folder, "git")

    def fetch(self) -> None:
        """Bring the copy up to the remote's tip."""
        try:
            self.branch, self.tip = self._default_branch()
            try:
                self._update()
            except _GitError:  # The remote answers, so the copy is missing, locked or damaged.
                self._clone()
            self.branch = self.branch or self._text("symbolic-ref", "--short", "HEAD")
        except _GitError as error:
            raise EvlogError(
                f"{self.name} cannot be reached ({error}); nothing is lost: check the URL, "
                "the network and your git login, then run `evlog sync` again"
            ) from None

    def _default_branch(self) -> tuple[str, str]:
        """Return the branch and its tip. Both are empty while the remote is."""
        heads, default = {}, ""
        listing = self._text("ls-remote", "--symref", "--", self.url, "HEAD", "refs/heads/*")
        for line in listing.splitlines():
            value, _, name = line.partition("\t")
            if value.startswith("ref: "):
                default = default or value.removeprefix("ref: refs/heads/")
            elif name.startswith("refs/heads/"):
                heads[name.removeprefix("refs/heads/")] = value
        branch = default if default in heads else min(heads, default="")
        return branch, heads.get(branch, "")

    def _update(self) -> None:
        known = self._text("for-each-ref", "--format=%(objectname)").split()
        if self.tip and self.tip not in known:
            refspec = f"+refs/heads/{self.branch}:{_FETCHED}"
            self._run("fetch", "--quiet", "--depth=1", "--no-tags", "--", self.url, refspec)
            self.tip = self._text("rev-parse", _FETCHED)

    def _clone(self) -> None:
        disk.make_folder(self.folder)
        for name in os.listdir(self.folder):
            if name.startswith("draft-"):
                disk.remove_tree(os.path.join(self.folder, name))
        draft = os.path.join(self.folder, f"draft-{os.urandom(4).hex()}")
        # No history is fetched: it may hold what was purged.
        options = ["--quiet", "--bare", "--depth=1", "--no-local", "--no-tags", "--template="]
        if self.branch:
            options.append(f"--branch={self.branch}")
        self._run("clone", *options, "--", self.url, draft)
        disk.remove_tree(self._copy)
        disk.replace(draft, self._copy)
        self.tip = self.tip and self._text("rev-parse", "HEAD")

    def top(self) -> list[str]:
        """Return the names at the top of the repository."""
        return self._fields("ls-tree", "-z", "--name-only", self.tip) if self.tip else []

    def files(self, folder: str) -> dict[str, str]:
        """Return each file under ``folder`` with its blob's id."""
        if not self.tip:
            return {}
        found = {}
        for row in self._fields("ls-tree", "-z", "-r", self.tip, "--", folder):
            about, _, path = row.partition("\t")
            _, kind, name = about.split()
            if kind == "blob":
                found[path] = name
        return found

    def added(self, since: str, folder: str) -> dict[str, str] | None:
        """Return the files added after the commit ``since``, or None if others changed too."""
        if since == self.tip:
            return {}
        if not since or not self.tip:
            return None
        try:
            rows = self._fields("diff-tree", "-z", "-r", since, self.tip, "--", folder)
        except CopyError:  # That commit is not in the copy.
            return None
        changes = {path: about.split() for about, path in zip(rows[::2], rows[1::2], strict=True)}
        if any(about[4] != "A" for about in changes.values()):
            return None
        return {path: about[3] for path, about in changes.items() if about[1] != "160000"}

    @contextmanager
    def reading(self) -> Iterator[Callable[[str], bytes]]:
        """Give a function that returns a blob's content."""
        with self._piped("cat-file", "--batch") as (source, output):

            def read(blob: str) -> bytes:
                source.write(f"{blob}\n".encode())
                source.flush()
                about = output.readline().split()
                if len(about) == 3:
                    data = output.read(int(about[2]) + 1)  # A line end follows the content.
                    if len(data) > int(about[2]):
                        return data[:-1]
                raise CopyError(f"the object {blob} is missing")

            yield read

    def push(self, files: Iterable[File], *, anonymous: bool = False) -> None:
        """Commit the files, if there are any, on the tip, and push that.

        An ``anonymous`` commit does not name the user, unless their git signs it.
        """
        files = iter(files)
        if (first := next(files, None)) is None:
            return
        try:
            commit = self._commit(chain([first], files), anonymous)
            options = ["--quiet", self._push_signing(), *self._own_hooks_only()]
            self._run("push", *options, "--", self.url, f"{commit}:refs/heads/{self.branch}")
        except _GitError as error:
            unsigned = f", and signing failed ({self.unsigned})" if self.unsigned else ""
            raise RejectedError(
                f"{self.name} did not accept the push ({error}){unsigned}; nothing is lost: "
                f"see to that for its branch {self.branch}, then run `evlog sync` again"
            ) from None
        self.tip = commit

    def _commit(self, files: Iterable[File], anonymous: bool) -> str:
        """Commit the files on the tip, signed if the user's git signs and can do so now."""
        identity: tuple[str, ...] = ()
        committer = f"{_STAND_IN} {int(time.time())} +0000"
        try:
            own = self._text("var", "GIT_COMMITTER_IDENT")
            committer = committer if anonymous else own
        except _GitError:  # A new container has no git identity, and should need none.
            identity = _STAND_IN_OPTIONS
        with self._piped("fast-import", "--quiet", "--force", "--done") as (stream, _):
            stream.write(f"commit {_NEXT}\ncommitter {committer}\n".encode(errors="replace"))
            stream.write(_data(b"Sync"))
            if self.tip:
                stream.write(f"from {self.tip}\n".encode())
            for path, content in files:
                if content is None:
                    stream.write(f"D {path}\n".encode())
                else:
                    stream.write(f"M 100644 inline {path}\n".encode() + _data(content))
            stream.write(b"done\n")
        self.unsigned = ""
        if self._setting("--type=bool", "commit.gpgSign") == "true":
            parent = ["-p", self.tip] if self.tip else []
            arguments = ["commit-tree", "-S", *parent, "-m", "Sync", f"{_NEXT}^{{tree}}"]
            try:
                self._run("update-ref", _NEXT, self._text(*identity, *arguments))
            except _GitError as error:  # A remote that needs the signature will refuse the push.
                self.unsigned = str(error)
        return self._text("rev-parse", _NEXT)

    def _push_signing(self) -> str:
        """Sign the push if the user's git does, but only where the remote can take that."""
        signs = self._setting("push.gpgSign").lower() in ("true", "yes", "on", "1", "if-asked")
        return "--signed=if-asked" if signs and not self.unsigned else "--signed=false"

    def _own_hooks_only(self) -> list[str]:
        """Return the option by which a remote in a folder runs its own hooks, not the user's."""
        folder = self.url.removeprefix("file://")
        if not os.path.isdir(folder):
            return []
        if os.path.exists(os.path.join(folder, ".git")):
            folder = os.path.join(folder, ".git")
        hooks = self._setting("--file", os.path.join(folder, "config"), "core.hooksPath") or "hooks"
        return [f"--receive-pack=git -c {shlex.quote(f'core.hooksPath={hooks}')} receive-pack"]

    def _setting(self, *arguments: str) -> str:
        try:
            return self._text("config", "--get", *arguments)
        except _GitError:
            return ""

    @contextmanager
    def _git(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        """Give git at work on the copy. If it then fails, raise its reason."""
        command = ["git", *(word for option in _OPTIONS for word in ("-c", option))]
        if arguments[0] != "clone":
            command.append(f"--git-dir={self._copy}")
        # Not a pipe, which a shared SSH connection would hold open.
        with tempfile.TemporaryFile() as errors, ExitStack() as stack:
            git = run.started([*command, *arguments], errors=errors, attended=self.attended)
            try:
                process = stack.enter_context(git)
            except FileNotFoundError:
                raise EvlogError(_NO_GIT) from None
            yield process
            if process.wait():
                raise _GitError(_reason(errors))

    def _run(self, *arguments: str) -> bytes:
        try:
            with self._git(*arguments) as process:
                return process.communicate(None, None if self.attended else UNATTENDED_SECONDS)[0]
        except subprocess.TimeoutExpired:
            raise _GitError(f"no answer in {UNATTENDED_SECONDS} s") from None

    @contextmanager
    def _piped(self, *arguments: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        try:
            with self._git(*arguments) as process, suppress(BrokenPipeError):  # See its status.
                assert process.stdin and process.stdout
                yield process.stdin, process.stdout
                process.stdin.close()
        except _GitError as error:
            raise CopyError(error) from None

    def _text(self, *arguments: str) -> str:
        return self._run(*arguments).decode(errors="replace").strip()

    def _fields(self, *arguments: str) -> list[str]:
        try:
            return self._run(*arguments).decode(errors="replace").split("\0")[:-1]
        except _GitError as error:
            raise CopyError(error) from None


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _reason(errors: IO[bytes]) -> str:
    """Return, on one line, what git and the remote said, without hints and decoration."""
    errors.seek(0)
    lines = []
    for line in errors.read(64_000).decode(errors="replace").splitlines():
        line = re.sub(r"^(?:(?:remote|fatal|error): *)+", "", " ".join(line.split()))
        line = re.sub(r"^! \[[\w ]+\] \S+ -> \S+ \((.*)\)$", r"\1", line)
        if not _NOT_A_REASON.match(line) and line not in lines:
            lines.append(line)
    reason = address.shown(" / ".join(lines)) or "git gave no reason"
    if len(reason) > _LONGEST_REASON:
        reason = f"{reason[: _LONGEST_REASON // 2]} ... {reason[-_LONGEST_REASON // 2 :]}"
    return reason
