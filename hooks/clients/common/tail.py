"""The end of a history file, for a hook whose payload lacks something that is written there."""

import os
from collections.abc import Iterator

from evlog.hooks.clients import wire

_FIRST_READ = 1 << 16
_MOST = 1 << 24


def newest_first(path: str, holding: bytes) -> Iterator[wire.Object]:
    """Yield the lines that hold these bytes, going back at most 16 MB. A missing file has none."""
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            end = position = file.seek(0, os.SEEK_END)
            size, cut_line = _FIRST_READ, b""
            while position > 0 and end - position < _MOST:
                size = min(size, position)
                position = file.seek(position - size)
                lines = (file.read(size) + cut_line).split(b"\n")
                cut_line = lines.pop(0) if position else b""
                for line in reversed(lines):
                    if holding in line:
                        yield from wire.objects(line)
                size *= 4
    except OSError:
        return
