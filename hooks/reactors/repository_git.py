"""The questions that git is asked about notes. Each answers None if git fails or is slow."""

import os
import re
from collections.abc import Container, Mapping
from itertools import pairwise
from time import monotonic

from evlog.eventlog import clock
from evlog.eventlog.git import files, run
from evlog.hooks.injection.findings import Revert
from evlog.projections.memory.piece import TRUNKS

# A changelog goes on naming what was removed, and so may a summary block.
_CODE = ("--", ".", ":!*.md", ":!*.rst", ":(exclude,icase,glob)**/change*.txt")
_REVERT = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_REVERTED_MERGE = re.compile(r"This reverts commit (\w+), reversing\s+changes made to (\w+)")
_MERGE = re.compile(r"(?m)^(\d+) Merge (?:branch '(.+?)'|.* from [^/\s]+/(\S+))")
_PATCH = ("-U0", "--no-color", "--no-renames", "--no-ext-diff", "--no-textconv", "--full-index")
_LOG = ("log", "--no-show-signature")
_COMMITS_READ = "--max-count=20000"
_SQUASHES_TRIED = "--max-count=20"  # A branch may have gone on for so many commits after one.


class Git:
    """Asks about one work tree, and waits so many ``seconds`` for each answer, or ``in_all``."""

    def __init__(self, root: str, seconds: float, *, in_all: bool = False) -> None:
        self._root, self._seconds, self._in_all = root, seconds, in_all

    def call(self, *arguments: str, given: str = "") -> tuple[int | None, str]:
        """Return git's exit status and what it prints."""
        if self._seconds <= 0:
            return None, ""
        began = monotonic()
        answer = run.call(self._root, *arguments, seconds=self._seconds, given=given)
        if self._in_all:
            self._seconds -= monotonic() - began
        return answer

    def ask(self, *arguments: str, given: str = "") -> str | None:
        """Return what git prints."""
        status, output = self.call(*arguments, given=given)
        return output if status == 0 else None

    def find(self, names: list[str], commit: str = "") -> dict[str, str] | None:
        """Return a file for each path or identifier that a commit or else the work tree holds."""
        if not commit and self._is_sparse():
            return None
        words = self._find_words([name for name in names if name.isidentifier()], commit)
        paths = self._find_paths([name for name in names if not name.isidentifier()], commit)
        return None if words is None or paths is None else words | paths

    def commits_around(self, time: int, tip: str) -> list[str] | None:
        """Return the last commit of a branch before a time, and the first one after it."""
        seconds = time // clock.SECOND
        before = self.ask("rev-list", "-1", "--first-parent", f"--until=@{seconds} +0000", tip)
        after = self.ask("rev-list", "--first-parent", f"--since=@{seconds} +0000", tip)
        if before is None or after is None:
            return None
        return list(dict.fromkeys(before.split() + after.split()[-1:]))

    def commit_of(self, name: str) -> str | None:
        """Return the commit that a name stands for, or an empty string if there is none."""
        status, commit = self.call("rev-parse", "-q", "--verify", name)
        return commit.strip() if status in (0, 1) else None

    def deleted(self) -> set[str]:
        """Return the files that HEAD's history is known to have deleted."""
        only = ("--diff-filter=D", "--no-renames", "--name-only", "--format=", "-z")
        return set((self.ask(*_LOG, *only, _COMMITS_READ) or "").split("\0"))

    def time_of(self, commit: str) -> int:
        """Return when a commit was made, or 0."""
        return int(self.ask(*_LOG, "-1", "--format=%ct", commit, "--") or 0) * clock.SECOND

    def reverts(self, since: int = 0) -> list[Revert] | None:
        """Return the commits that stand reverted."""
        searched = ("-E", '--grep=^This reverts commit|^Revert "', "--format=%H%n%ct%n%s%n%b%x00")
        period = f"--since=@{since // clock.SECOND} +0000"
        listed = self.ask(*_LOG, *searched, period, "HEAD", "--")
        if listed is None:
            return None
        found, undone = [], set[str]()
        for commit in listed.split("\0")[:-1]:  # The newest first, so a revert's revert is known.
            name, time, subject, body = commit.lstrip("\n").split("\n", 3)
            if name in undone or subject in undone:
                continue
            quoted = re.match(r'Revert "(.*)"', subject)
            title = quoted[1] if quoted else ""
            titles = dict.fromkeys(_REVERT.findall(body) or [""], title)
            undone.update(titles, [title])
            since_then = (int(time) + 1) * clock.SECOND
            if merge := _REVERTED_MERGE.search(body):  # All that it brought in goes with it.
                brought = self.ask(*_LOG, "--format=%H %s", f"{merge[2]}..{merge[1]}", "--") or ""
                titles |= re.findall(r"(?m)^(\w+) (.*)", brought)
            for target, title in titles.items():  # A forge adds a number when it squashes.
                found.append(Revert(target, re.sub(r" \(#\d+\)$", "", title), since_then))
        return found

    def merges(self) -> dict[str, int]:
        """Return when each branch was last merged, as far as the subjects of merges tell."""
        listed = self.ask(*_LOG, "--merges", "-n5000", "--format=%ct %s") or ""
        oldest_first = reversed(_MERGE.findall(listed))
        return {own or pulled: int(time) * clock.SECOND for time, own, pulled in oldest_first}

    def has_no_commits(self, branch: str) -> bool | None:
        """Say whether a branch was begun here, and still stands where it was begun."""
        moves = self.ask(*_LOG, "-g", "-1", "--format=%gs", f"refs/heads/{branch}", "--")
        if moves is None:
            return None
        return moves.startswith("branch: Created from") and not moves.endswith(f"/{branch}\n")

    def trunk(self, known: str) -> str:
        """Return the remote's default branch, or else a usual or known one, or the oldest."""
        listed = self.ask("for-each-ref", "--format=%(refname) %(symref)", "refs/")
        if listed is None:
            return known
        default = re.findall(r"(?m)^refs/remotes/origin/HEAD refs/remotes/origin/(.+)", listed)
        if found := default or [b for b in (*TRUNKS, known) if f"refs/heads/{b} " in listed]:
            return str(found[0])
        moves = self.ask(*_LOG, "-g", "--branches", "--date=unix", "--format=%gd %gs") or ""
        dated = re.findall(r"(?m)^(\S+)@{(\d+)} (branch: Created)?", moves)
        first = {name: (int(time), created) for name, time, created in dated}
        return str(min(first, key=first.__getitem__, default=""))

    def tips(self, left: dict[str, dict[str, int]]) -> dict[str, str] | None:
        """Return each branch's commit. Of a deleted one, that is where HEAD last left it.

        Also add to ``left`` when HEAD left each branch after making a commit there.
        """
        refs = self.ask("for-each-ref", "--format=%(objectname) %(refname)", "refs/")
        if refs is None:
            return None
        moves = self.ask(*_LOG, "-g", "--date=unix", "--format=%H %gd %gs", _COMMITS_READ)
        tips = {}
        for before, line in pairwise(reversed((moves or "").splitlines())):
            if move := re.match(r"\w+ \S+{(\d+)} checkout: moving from (\S+) to", line):
                tips[move[2]], _, action = before.split(" ", 2)
                if action.startswith("commit"):
                    left.setdefault(move[2], {})[tips[move[2]]] = int(move[1]) * clock.SECOND
        for kind in ("remotes/[^/]+", "heads"):
            tips |= {b: commit for commit, b in re.findall(rf"(?m)^(\w+) refs/{kind}/(.+)", refs)}
        return tips

    def main_tips(self, trunk: str) -> dict[str, int]:
        """Return the commits at which the main branches stand, here or remote, with their times."""
        names = {*TRUNKS, trunk} - {""}
        refs = (f"refs/{kind}/{name}" for name in names for kind in ("heads", "remotes/*"))
        listed = self.ask("for-each-ref", "--format=%(objectname) %(committerdate:unix)", *refs)
        lines = map(str.split, (listed or "").splitlines())
        return {commit: int(time) * clock.SECOND for commit, time in lines}

    def merged(
        self, tip: str, left: Mapping[str, int], reverted: Container[str] = (), head: str = "HEAD"
    ) -> tuple[bool | None, int]:
        """Say whether a head has the work of a commit, be it by a merge, a rebase or a squash.

        If it has only some of that work, also return up to when: the time of a squash, or that at
        which the last shared commit was ``left``. A squash that was ``reverted`` does not count.
        """
        base = (self.ask("merge-base", head, tip) or "").strip()
        if base in ("", tip):
            return True if base else None, 0
        shared = left.get(base, 0)
        # Only the branch's own files are compared, so this does not grow with the repository.
        changed = self.ask("diff", "--name-only", "--no-renames", "-z", base, tip, "--")
        if not changed:
            return None if changed is None else False, shared
        paths = ("--", *(f":(literal){path}" for path in changed.split("\0")[:-1][:100]))
        log = (*_LOG, "--no-merges", "--format=commit %H", "-p", *_PATCH)
        here = self._patch_ids(*log, f"{base}..{head}", *paths)
        if not here:
            return None if here is None else False, shared
        commits = (self.ask("rev-list", _SQUASHES_TRIED, f"{base}..{tip}", "--") or tip).split()
        against_base = "".join(f"{commit} {base}\n" for commit in commits)
        sums = self._patch_ids("diff-tree", "--stdin", "-p", *_PATCH, *paths, given=against_base)
        each = self._patch_ids(*log, f"{base}..{tip}", *paths)
        if sums is None or each is None:
            return None, 0
        here = {commit: patch for commit, patch in here.items() if commit not in reverted}
        landed = [commit for commit in commits if sums.get(commit) in here.values()]
        if tip in landed or {*each.values()} <= {*here.values()}:
            return True, 0
        squashes = [commit for commit in here if landed and here[commit] == sums[landed[0]]]
        if squashes:
            return False, self.time_of(squashes[0])
        # A squash that was changed in review has most of the branch's lines, but not its patch.
        own, taken = (self._added(base, end, paths) for end in (tip, head))
        if own is None or taken is None or 2 * len(own & taken) > len(own):
            return None, 0
        return False, shared

    def _added(self, base: str, end: str, paths: tuple[str, ...]) -> set[str] | None:
        patch = self.ask("diff", *_PATCH, base, end, *paths)
        if patch is None:
            return None
        return set(re.findall(r"(?m)^\+(?!\+\+ )\s*(.*\w.*)", patch))

    def _patch_ids(self, *arguments: str, given: str = "") -> dict[str, str] | None:
        """Return the id of each patch that a command prints, by its commit."""
        patches = self.ask(*arguments, given=given)
        listed = self.ask("patch-id", "--stable", given=patches) if patches else patches
        if listed is None:
            return None
        return {commit: patch for patch, commit in map(str.split, listed.splitlines())}

    def _find_words(self, words: list[str], commit: str) -> dict[str, str] | None:
        if not words:
            return {}
        search = ("grep", "-I", "-F", "-w", "-o", "-z", "--no-color", "--no-line-number", "-f", "-")
        where = ("--no-column", commit or "--untracked", *_CODE)
        status, listed = self.call(*search, *where, given="\n".join(words))
        if status not in (0, 1):
            return None
        matches = (line.partition("\0") for line in listed.splitlines())
        return {word: file.removeprefix(f"{commit}:") for file, _, word in matches}

    def _find_paths(self, names: list[str], commit: str) -> dict[str, str] | None:
        """A name may be the end of a path, and may be a folder's."""
        if not names:
            return {}
        in_work_tree = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        in_commit = ("ls-tree", "-z", "-r", "--name-only", commit)
        listed = self.ask(*(in_commit if commit else in_work_tree))
        if listed is None:
            return None
        paths, found = listed.split("\0"), {}
        for name in names:
            if name not in listed:
                continue
            for path in paths:
                is_named = name in path and f"/{name}/" in f"/{path}/"
                if is_named and (commit or os.path.lexists(os.path.join(self._root, path))):
                    found[name] = path
                    break
        return found

    def _is_sparse(self) -> bool:
        setting = ("config", "--bool", "core.sparseCheckout")
        return files.may_be_sparse(self._root) and self.ask(*setting) == "true\n"
