"""The branch that is checked out, in either of git's two ways of storing references."""

from evlog.eventlog.git import files

_REFTABLE_STUB = "ref: refs/heads/.invalid"  # What the HEAD file of a reftable repository holds.
_SYMBOLIC = 3  # The other types of record hold as many object ids as their number says.


def branch(git: str, head: str) -> str:
    """Return the branch, or nothing if HEAD is detached. ``head`` is the HEAD file's text."""
    if head == _REFTABLE_STUB:
        return _reftable_head(git).removeprefix("refs/heads/")
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else ""


def _reftable_head(git: str) -> str:
    for name in reversed(files.text(git, "reftable", "tables.list").split()):
        try:
            target = _head_in(files.content(git, "reftable", name))
        except IndexError:  # Damaged, or git has just merged it into another table.
            return ""
        if target is not None:
            return target
    return ""


def _head_in(table: bytes) -> str | None:
    """Return the target of HEAD in one table, or None if the table does not mention it.

    The format is in git's Documentation/technical/reftable. HEAD sorts into the first block.
    """
    header = 24 if table[4] == 1 else 28
    id_size = 32 if table[24:header] == b"s256" else 20
    if table[header] != ord("r"):
        return None
    block_end = int.from_bytes(table[header + 1 : header + 4], "big")
    restarts = int.from_bytes(table[block_end - 2 : block_end], "big")
    position, name = header + 4, b""
    while position < block_end - 2 - 3 * restarts and name < b"HEAD":
        shared, position = _varint(table, position)
        size_and_type, position = _varint(table, position)
        size, kind = divmod(size_and_type, 8)
        name = name[:shared] + table[position : position + size]
        _, position = _varint(table, position + size)
        target = b""
        if kind == _SYMBOLIC:
            size, position = _varint(table, position)
            target = table[position : position + size]
            position += size
        else:
            position += kind * id_size
        if name == b"HEAD":
            return target.decode(errors="replace")
    return None


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """Return the number at a position, and the position after it."""
    value = data[position] & 0x7F
    while data[position] & 0x80:
        position += 1
        value = (value + 1) << 7 | data[position] & 0x7F
    return value, position + 1
