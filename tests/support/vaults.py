"""Reading a vault as Obsidian would, and working in it as a person does."""

import posixpath
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest
from play import EVLOG, Result

from evlog.eventlog.home import Home
from evlog.eventlog.log import Log


def tree(root):
    """Every file's bytes by its path, apart from the trash."""
    files = (path for path in Path(root).rglob("*") if path.is_file())
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
    return {path: data for path, data in found.items() if not path.startswith(".trash/")}


def stateless(text):
    """A note without the state that it was written from, which evlog keeps up to date."""
    return re.sub(r"written_from: [^\r\n]*| from:[0-9a-f,]*", "", text)


def plant(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def targets(root):
    """For each note, where each of its links leads: a path, or None."""
    files = tree(root)
    found = {}
    for path in (path for path in files if path.endswith(".md")):
        text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", files[path].decode(errors="replace"))
        names = re.findall(r"\[\[([^\]|#\n]+?)\\?[\]|#]|\]\((?!\w+:)([^)#\s]+)", text)
        found[path] = [_resolve(wiki or unquote(url), path, files) for wiki, url in names]
    return found


def dangling(root):
    return {path: links for path, links in targets(root).items() if None in links}


def _resolve(name, origin, files):
    name = name.strip().lower()
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin.lower()), name))
    names = {path: (path.lower(), path.lower().removesuffix(".md")) for path in files}
    found = [p for p in files if name in names[p]] or [p for p in files if beside in names[p]]
    found = found or [p for p in files if any(n.endswith(f"/{name}") for n in names[p])]
    return min(found, key=len, default=None)


def run_read_only(folder, *arguments):
    """Run a command to which a folder is mounted read-only, as it is even to root."""
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    start = ["unshare", "-rm", "sh", "-c", script, folder]
    if not shutil.which("unshare") or subprocess.run([*start, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    done = subprocess.run([*start, *EVLOG, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Result(0, done.stdout, done.stderr)


class Desk:
    """A user with a terminal and an editor."""

    def __init__(self, home, evlog):
        self.home, self.evlog = home, evlog

    @property
    def root(self):
        return Path(self.home.vault)

    def remember(self, text, kind="decision", *options):
        """Return the new memory's id and its note."""
        name = self.evlog("remember", text, "--type", kind, "--json", *options).json["id"]
        return name, self.one(f"**/*-{name[:8]}.md")

    def take_records_of(self, other):
        """Do what a sync does, without git."""
        other.update()
        Log(self.home).append(entry.record for entry in Log(other.home).read())
        return self.update()

    def one(self, pattern):
        (path,) = self.root.glob(pattern)
        return path

    def memories(self):
        return {memory["id"]: memory for memory in self.evlog("export", "--all").lines}

    def recall(self, query):
        return [memory["text"] for memory in self.evlog("recall", query, "--json").json]

    def change(self, path, old, new):
        data = path.read_bytes()
        assert old.encode() in data
        path.write_bytes(data.replace(old.encode(), new.encode(), 1))

    def append(self, path, text):
        path.write_bytes(path.read_bytes() + text.encode())

    def move(self, path, to):
        (self.root / to).parent.mkdir(parents=True, exist_ok=True)
        return path.rename(self.root / to)

    def update(self):
        """Run `evlog update`, and return the types of the records that it appended."""
        log = Log(self.home)
        start = log.head()
        self.evlog("update")
        return [entry.record.type for entry in log.read(start)]

    def delete(self, *folders):
        for folder in folders:
            shutil.rmtree(Path(self.home.path, folder))

    def replayed(self):
        """Return the files that the log alone gives."""
        self.update()
        memories = self.memories()
        self.delete(self.root, "views", "state")
        self.evlog("replay")
        assert self.memories() == memories
        return tree(self.root)

    def assert_survives_replay(self):
        self.update()
        files = tree(self.root)
        assert self.update() == []
        assert self.replayed() == files


@pytest.fixture
def desk(home, evlog, repo):
    return Desk(home, evlog)


@pytest.fixture
def other(evlog, repo, tmp_path):
    """The same user at a second machine."""
    home = Home(str(tmp_path / "other"))

    def run(*arguments, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EVLOG_HOME", home.path)
            return evlog(*arguments, **options)

    return Desk(home, run)


@pytest.fixture
def worked(desk, session):
    """A session that left a task open, with its notes written."""
    talk = session()
    talk.prompt("Make the checkout page retry failed payments")
    talk.edit("pay.py")
    talk.task("1", "Add a retry limit")
    talk.reply("Payments are retried with a growing pause.")
    desk.update()
    return talk
