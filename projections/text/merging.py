"""Merging two edits of one text, and finding the versions that nothing has replaced."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from operator import eq

# Given my, the old and the new pieces where both sides changed, returns what stands there.
Resolver = Callable[[list[str], list[str], list[str]], list[str]]
Parents = Mapping[str, Sequence[str]]  # For each version, those that its writer had seen.
Fields = Mapping[str, str]
_ByPlace = dict[int, list[str]]  # Lines of an edit, by the number of an old line.

CONFLICT = "\n\n> [!warning] Edited in two places at once. The other text follows.\n\n"
_EXACT = 2000  # Pieces up to which the slow, exact comparison is used.


def three_way(mine: list[str], old: list[str], new: list[str], resolve: Resolver) -> list[str]:
    """Return ``old`` with both my changes and the new ones. The pieces may be lines or words."""
    in_mine, in_new = matches(old, mine), matches(old, new)
    common = [(in_mine[place], place, in_new[place]) for place in in_mine if place in in_new]
    merged: list[str] = []
    my_start = old_start = new_start = 0
    for my_end, old_end, new_end in [*common, (len(mine), len(old), len(new))]:
        my_part, old_part = mine[my_start:my_end], old[old_start:old_end]
        new_part = new[new_start:new_end]
        if my_part in (old_part, new_part):
            merged += new_part
        elif new_part == old_part:
            merged += my_part
        else:
            merged += resolve(my_part, old_part, new_part)
        merged += old[old_end : old_end + 1]
        my_start, old_start, new_start = my_end + 1, old_end + 1, new_end + 1
    return merged


def matches(old: list[str], other: list[str]) -> dict[int, int]:
    """Return where each unchanged piece of ``old`` stands in ``other``."""
    from difflib import SequenceMatcher

    matcher = SequenceMatcher(None, old, other, autojunk=len(other) > _EXACT)
    return {
        start + step: other_start + step
        for start, other_start, size in matcher.get_matching_blocks()
        for step in range(size)
    }


def merge_lines(mine: str, old: str, new: str) -> tuple[str, list[str]]:
    """Return ``old`` with both edits, and the new lines that gave way where both changed a line.

    A change to a line outlives its deletion.
    """
    if mine in (old, new):
        return new, []
    if not ("\r\n" in mine) == ("\r\n" in old) == ("\r\n" in new):  # That changes no line.
        text, lost = merge_lines(*(re.sub(r"\r+\n", "\n", each) for each in (mine, old, new)))
        if "\r\n" in old:
            return text, lost
        return text.replace("\n", "\r\n"), [f"{line}\r" for line in lost]
    lines = old.split("\n")
    my_added, my_changed = _edits(lines, mine.split("\n"))
    new_added, new_changed = _edits(lines, new.split("\n"))
    _follow_moves(lines, my_added, my_changed, new_changed)
    _follow_moves(lines, new_added, new_changed, my_changed)
    merged: list[str] = []
    clashing: list[str] = []
    for place in range(len(lines) + 1):
        added, my_lines = new_added.get(place, []), my_added.get(place, [])
        same = sum(takewhile(bool, map(eq, added, my_lines)))
        merged += added + my_lines[same:]
        my_line, new_line = my_changed.get(place), new_changed.get(place)
        if my_line is None and new_line is None:
            merged += lines[place : place + 1]
        else:
            merged += my_line or new_line or []
        if my_line and new_line and my_line != new_line:
            clashing += new_line
    return "\n".join(merged), clashing


def _follow_moves(old: list[str], added: _ByPlace, changed: _ByPlace, theirs: _ByPlace) -> None:
    """Where one side moved a line that the other changed, move that change into ``added``."""
    for place in sorted(theirs):
        line = old[place]
        if changed.get(place) != [] or not line.strip() or old.count(line) != 1:
            continue
        for run in added.values():
            if line in run:
                at = run.index(line)
                run[at : at + 1], theirs[place] = theirs[place], []
                break


def _edits(old: list[str], new: list[str]) -> tuple[_ByPlace, _ByPlace]:
    """Return what was added before each old line, and what stands for each one that changed."""
    added: _ByPlace = {}
    changed: _ByPlace = {}
    old_start = new_start = 0
    for old_end, new_end in [*matches(old, new).items(), (len(old), len(new))]:
        for place in range(old_start, old_end):
            # Of the lines that are to spare, the one most like the old line stands for it.
            spare = range(new_start, min(new_end, max(new_end - old_end + place, new_start) + 1))
            words = set(old[place].split())
            heir = max(spare, key=lambda n: len(words.intersection(new[n].split())), default=None)
            if heir is None or _fits_better(new[heir], old[place], old[place + 1 : old_end][:20]):
                changed[place] = []
            else:
                added[place], changed[place] = new[new_start:heir], [new[heir]]
                new_start = heir + 1
        added[old_end] = new[new_start:new_end]
        old_start, new_start = old_end + 1, new_end + 1
    return added, changed


def _fits_better(line: str, old: str, others: list[str]) -> bool:
    """Say whether a line has more words of one of the others than of ``old``."""
    words = set(line.split())
    shared = [len(words.intersection(each.split())) for each in (old, *others)]
    return max(shared) > shared[0]


def merge_versions(
    tips: Sequence[str], parents: Parents, texts: Mapping[str, str], original: str = ""
) -> str:
    """Return the text of these versions together. Those without a parent edited ``original``.

    Where two changed the same line, the first keeps its place and the other follows the text.
    """
    if not tips:
        return original
    text = texts[tips[0]]
    for count, other in enumerate(tips[1:], 1):
        base = merge_versions(_bases(tips[:count], other, parents, texts), parents, texts, original)
        if base:
            text, clashing = merge_lines(text, base, texts[other])
        else:  # They were begun apart, so only what they both say is known to be one.
            own = set(text.split("\n"))
            clashing = [line for line in texts[other].split("\n") if not (line and line in own)]
        if lost := "\n".join(clashing).strip("\r\n"):
            end = "\r\n" if "\r\n" in text else "\n"
            text = text.rstrip("\r\n") + CONFLICT.replace("\n", end) + lost + end
    return text


def merge_fields(
    tips: Sequence[str], parents: Parents, fields: Mapping[str, Fields], original: Fields
) -> Fields:
    """Return the fields of these versions together. Where two changed one, the first has its way.

    A change to a field outlives its deletion.
    """
    if not tips:
        return original
    merged = dict(fields[tips[0]])
    for count, other in enumerate(tips[1:], 1):
        bases = _bases(tips[:count], other, parents, fields)
        base, theirs = merge_fields(bases, parents, fields, original), fields[other]
        for name in {**base, **theirs}:
            was = base.get(name)
            if theirs.get(name) == was or merged.get(name, was) != was:
                continue
            if name in theirs:
                merged[name] = theirs[name]
            else:
                merged.pop(name, None)
    return merged


def _bases(
    tips: Sequence[str], other: str, parents: Parents, contents: Mapping[str, object]
) -> list[str]:
    """Return the last versions that both the tips and the other were edited from."""
    shared = ancestors(tips, parents) & ancestors([other], parents)
    return heads({version: parents[version] for version in contents if version in shared}, contents)


def closest(text: str, versions: Mapping[str, str]) -> str:
    """Return the key of the version with the fewest words changed; of equals, the first."""
    words = Counter(text.split())

    def distance(key: str) -> int:
        others = Counter(versions[key].split())
        return (words - others).total() + (others - words).total()

    return min(versions, key=distance)


def ancestors(versions: Iterable[str], parents: Parents) -> set[str]:
    """Return these versions, and all that they were edited from."""
    found, todo = set(), list(versions)
    while todo:
        version = todo.pop()
        if version not in found:
            found.add(version)
            todo += parents.get(version, ())
    return found


def heads(parents: Parents, contents: Mapping[str, object]) -> list[str]:
    """Return the versions that none replaces, newest first. The mappings are oldest first.

    Two machines that share a folder may each record the same edit. Once one of the two records
    has been replaced, so has the other.
    """
    replaced = {parent for each in parents.values() for parent in each}
    found = [version for version in reversed(list(parents)) if version not in replaced]
    if len(found) > 1:
        outdated = replaced & parents.keys()
        repeats = {
            head
            for head in found
            if any(contents[old] == contents[head] for old in outdated - ancestors([head], parents))
        }
        found = [head for head in found if head not in repeats] or found
    return found or list(parents)[-1:]
