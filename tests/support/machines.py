"""Several stores that meet through bare repositories."""

import subprocess
from contextlib import contextmanager

import pytest
from play import git

from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import cipher, remotes
from evlog.cli.sync.attempts import LOCK
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder

KEY = "words that a test made up"


def make_remote(path):
    path.mkdir(parents=True)
    git(path, "init", "-q", "--bare", "-b", "main", "--template=")
    return path


def objects(repository, *revision):
    """Every object of a repository uncompressed, or only the files of one revision."""
    command = ["archive", *revision] if revision else ["cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(["git", *command], cwd=repository, check=True, capture_output=True).stdout


def paths(remote):
    """The remote's segments."""
    names = git(remote, "ls-tree", "-r", "--name-only", "HEAD").split()
    return [name for name in names if name.endswith(".jsonl")]


def cipher_of(remote):
    return cipher.Cipher(cipher.lock_in(git(remote, "show", f"HEAD:{LOCK}").encode()), KEY)


def decrypted(remote, *revision):
    """The records that the key opens in all of a repository's history, or in one revision."""
    sealed = objects(remote, *revision).replace(b"\0", b"\n")
    return b"\n".join(line.text for line in cipher_of(remote).read(sealed)[0].lines)


@contextmanager
def checkout(remote):
    """Give a work tree of the remote, and push whatever is done to it."""
    tree = remote.with_name(f"tree-{len(list(remote.parent.iterdir()))}")
    git(remote.parent, "clone", "-q", "--template=", remote, tree)
    yield tree
    git(tree, "add", "-A")
    git(tree, "commit", "-q", "--allow-empty", "-m", "By hand")
    git(tree, "push", "-q", "origin", "HEAD:main")


class Machine:
    """One home and its user. Calling it runs a command there."""

    def __init__(self, evlog, folder, user="dev"):
        self.evlog, self.folder, self.user = evlog, folder, user
        self.home = Home(str(folder))
        self.log = Log(self.home)

    @contextmanager
    def active(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EVLOG_HOME", self.home.path)
            patch.setenv("USER", self.user)
            yield

    def __call__(self, *arguments, **options):
        with self.active():
            return self.evlog(*arguments, **options)

    def append(self, event, **envelope):
        with self.active():
            envelope.setdefault("project", Workspace().place.project)
            record = Recorder(self.home).record(event, **envelope)
        self.log.append([record])
        return record

    def remember(self, text, *options):
        return self("remember", text, *options, "--json").json["id"]

    def sync(self, *options):
        """Sync, and return the first remote's report."""
        return self("sync", *options, "--yes", "--json").json[0]

    def sync_automatically(self):
        """Do what the process does that the worker starts."""
        with self.active():
            remotes.sync_automatically(Workspace())

    def memories(self):
        return self("export", "--all").lines

    def texts(self):
        return sorted(memory["text"] for memory in self.memories())

    def records(self):
        return {entry.record.id: entry.record for entry in self.log.read()}

    def unsent(self):
        return [row["unsent"] for row in self("status", "--json").json["sync"]]
