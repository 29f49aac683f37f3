"""The commits that a command made in this project.

A live command's repository is asked. An imported one has only its output and its exit status.
"""

import re
from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from evlog.eventlog.events.tools import Commit
from evlog.eventlog.git import run
from evlog.eventlog.project import Place
from evlog.hooks.capture import shell_folders
from evlog.projections.shell import commands, commits

_NAMED_SECONDS = 900  # A command may go on for long after its commit, as with `&& make test`.
_UNNAMED_SECONDS = 20
_WAIT_SECONDS = 1.2
_GIT_LOG = (
    *("log", "-n", "10", "--no-show-signature", "--no-renames", "--name-only", "--date=unix"),
    "--no-color",
)
_JJ_LOG = (
    *("--ignore-working-copy", "--color=never", "log", "--no-graph", "-n", "10", "-r", "::@"),
    "-T",
    r'"\x1e" ++ change_id.short(8) ++ "\x1f" ++ committer.timestamp().format("%s")'
    r' ++ "\x1fcommit\x1f" ++ description ++ "\x1f"'
    r' ++ diff.files().map(|file| file.path()).join("\n")',
)


class _Entry(Struct, frozen=True):
    """A commit, and when the work tree came to it."""

    commit: Commit
    time: int


def made(
    command: str, output: str, failed: bool, place: Place, cwd: str, now: float | None
) -> tuple[Commit, ...]:
    """Return the commits of a command that ended at ``now``, or at None if that was long ago."""

    def tree_of(folder: str) -> Place | None:
        return shell_folders.work_tree(shell_folders.after_cd(cwd, folder), place)

    told = commits.told_by(command, output, failed, lambda folder: bool(tree_of(folder)))
    sure = [commit for commit in told if commit]
    if now is None or commands.only_looks(command):
        return tuple(sure)
    calls = commits.committing(command)
    trees = [tree_of(call.folder) for call in calls] or [tree_of("")]
    if any(call.folder.startswith("$") for call in calls):  # Only the repository can tell.
        trees.append(place)
    found: list[Commit] = []
    uses_jj = any(call.program == "jj" for call in calls)
    for tree in dict.fromkeys(filter(None, trees)):
        entries = [e for e in _history(tree, uses_jj) if abs(now - e.time) < _NAMED_SECONDS]
        found += _made_by(command, output, failed, entries, now)
    subjects = {_subject(commit) for commit in found}
    branches = {commit.hash[:7]: commit.branch for commit in commits.announced(output)}
    found = [replace(commit, branch=branches.get(commit.hash, commit.branch)) for commit in found]
    hashes = {commit.hash for commit in found}
    return (*found, *(c for c in sure if c.hash[:7] not in hashes and _subject(c) not in subjects))


def _made_by(
    command: str, output: str, failed: bool, entries: list[_Entry], now: float
) -> list[Commit]:
    """Return those of a repository's latest commits that are plainly this command's."""
    calls = commits.committing(command)
    messages = [commits.message_of(call) for call in calls]
    hashes = {commit.hash[:7] for commit in commits.announced(output)}
    # A proxy or a script takes the message as an argument, too.
    given = messages if calls else [w for call in commands.calls(command) for w in call.arguments]
    subjects = {message.partition("\n")[0].strip() for message in given}
    found = []
    for entry in entries:
        subject = _subject(entry.commit)
        if entry.commit.hash in hashes or subject in subjects:
            subjects.discard(subject)
            found.append(entry.commit)
    if not found and not failed and entries and now - entries[0].time < _UNNAMED_SECONDS:
        newest = entries[0].commit
        is_shown = newest.hash in output and not all(messages)
        if is_shown or _commits_unseen(command, output):
            found.append(newest)
    return found[::-1]


def _commits_unseen(command: str, output: str) -> bool:
    """Say whether a line has committed with a message from a file, a variable or a script."""
    if calls := commits.committing(command):
        unnamed = [call for call in calls if not commits.message_of(call)]
        return any(call.decides or not output.strip() for call in unnamed)
    for call in commands.calls(command):
        words = (call.program, call.verb, *call.arguments[:2])
        if call.kind == "other" and call.decides and "commit" in (w.split(".")[0] for w in words):
            return True
    return False


def _subject(commit: Commit) -> str:
    return commit.message.partition("\n")[0]


def _history(tree: Place, uses_jj: bool) -> Iterator[_Entry]:
    """Yield a work tree's latest commits, newest first."""
    folder = tree.submodule or tree.root
    ask = partial(run.ask, folder, seconds=_WAIT_SECONDS)
    log = ask(*_JJ_LOG, program="jj") if uses_jj else ""
    if tree.git and not log:
        # The reflog also has a commit that HEAD has since left, and tells a commit from a pull.
        log = ask(*_GIT_LOG, "-g", "--format=%x1e%H%x1f%gd%x1f%gs%x1f%B%x1f", "HEAD", "--")
        log = log or ask(*_GIT_LOG, "--format=%x1e%H%x1f%ct%x1fcommit%x1f%B%x1f")
    prefix = tree.relative(f"{tree.submodule}/") if tree.submodule else ""
    for text in (log or "").split("\x1e"):
        fields = text.split("\x1f")
        if len(fields) != 5 or not fields[2].startswith(("commit", "revert")):
            continue
        name, time, action, message, names = fields
        seconds = re.search(r"(\d+)}?$", time)
        if seconds and (message := commits.without_trailers(message)):
            files = tuple(prefix + path for path in names.split("\n") if path)[: commits.MOST_FILES]
            name = name[:7] if len(name) >= 40 else name
            commit = Commit(message, name, tree.branch, files, action.startswith("commit (amend)"))
            yield _Entry(commit, int(seconds[1]))
