"""Merging two edits of one text, and finding the versions that nothing has replaced."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

# Given my, the old and the new pieces where both sides changed, returns what stands there.
Resolver = Callable[[list[str], list[str], list[str]], list[str]]
Parents = Mapping[str, Sequence[str]]  # For each version, those that its writer had seen.

_EXACT = 2000  # Pieces up to which the slow, exact comparison is used.


class _ConflictError(Exception):
    pass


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


def merge_lines(mine: str, old: str, new: str) -> str | None:
    """Return a text with both edits of ``old``, or None if they changed the same lines."""

    def keep_both_additions(mine: list[str], old: list[str], new: list[str]) -> list[str]:
        if old:
            raise _ConflictError
        return new + mine

    if mine in (old, new):
        return new
    try:
        lines = three_way(mine.split("\n"), old.split("\n"), new.split("\n"), keep_both_additions)
    except _ConflictError:
        return None
    return "\n".join(lines)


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


def heads(parents: Parents, contents: Mapping[str, Hashable]) -> list[str]:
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
