import shutil
from pathlib import Path

import pytest
from vaults import tree

from evlog.eventlog.log import Log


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
def worked(desk, session):
    """A session that left a task open, with its notes written."""
    claude = session()
    claude.prompt("Make the checkout page retry failed payments")
    claude.edit("pay.py")
    claude.task("1", "Add a retry limit")
    claude.reply("Payments are retried with a growing pause.")
    desk.update()
    return claude
