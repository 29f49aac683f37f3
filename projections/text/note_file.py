"""A note's bytes as text and back without loss, and changes that spare what the log never saw."""

from msgspec import Struct

from evlog.eventlog import encoding
from evlog.projections.text import markdown, markers

LEGACY = "latin-1"  # Stands for any 8-bit code page: it gives every byte back.


class NoteFile(Struct, frozen=True):
    """A person's exact text, BOM and line ends included, around a generated zone."""

    before: str
    zone: str | None = None  # Always with `\n` line ends.
    after: str = ""
    codec: str = ""  # Empty for UTF-8.

    @property
    def data(self) -> bytes:
        """The file."""
        zone = self.zone
        if zone and self.codec == LEGACY:
            zone = zone.encode().decode(LEGACY)
        if zone and "\r\n" in self.before + self.after:
            zone = zone.replace("\n", "\r\n")
        after = self.after or ("" if zone is None else "\r\n" if "\r" in zone else "\n")
        text = markers.join(self.before, zone, after)
        known = self.codec in (LEGACY, "utf-16-le", "utf-16-be")
        return text.encode(self.codec if known else "utf-8", "replace")


def decode(data: bytes) -> tuple[str, str]:
    """Return a file's exact text, and the codec that gives its bytes back."""
    codec = encoding.sniff(data)[1]
    try:
        return data.decode(codec), "" if codec == "utf-8" else codec
    except UnicodeDecodeError:
        return data.decode(LEGACY), LEGACY


def read(data: bytes) -> NoteFile:
    """Return the parts of a file."""
    text, codec = decode(data)
    before, zone, after = markers.split(text)
    if zone and codec == LEGACY:
        zone = zone.encode(LEGACY).decode(errors="replace")
    return NoteFile(before, zone and zone.replace("\r\n", "\n"), after, codec)


def readable(text: str, codec: str = "") -> str:
    """Return exact text as it reads: no BOM, and one kind of line end."""
    if codec == LEGACY:
        data = text.encode(LEGACY, "replace")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def merge(present: bytes, base: bytes, wanted: bytes, *, loose: bool) -> bytes:
    """Make in ``present`` the changes that lead from ``base`` to ``wanted``, and no others.

    The file differs from its base where the log holds less than it does: secrets, private spans,
    and with ``loose``, its encoding and the spelling of its front matter.
    """
    if base == wanted:
        return present
    if not loose:
        if present == base:
            return wanted
        codec = encoding.sniff(present)[1]
        errors = "surrogateescape" if codec == "utf-8" else "replace"
        texts = (data.decode(encoding.sniff(data)[1], errors) for data in (present, base, wanted))
        return _three_way(*texts).encode(codec, errors)
    mine, old, new = (readable(*decode(data)) for data in (present, base, wanted))
    (old_head, _), (new_head, body) = map(markdown.split_front_matter, (old, new))
    if old_head != new_head and _says(old_head) == _says(new_head):
        new = old_head + body
    text = _three_way(mine, old, new)
    if text != new and markdown.problem(text):  # Two spellings of one list do not mix.
        text = new_head + markdown.split_front_matter(text)[1]
    return present if text == mine else encoding.encode_like(text, present)


def _says(head: str) -> object:
    return markdown.read_properties(head)[0] or head


def _three_way(mine: str, old: str, new: str) -> str:
    """Return ``new``, with each of my changes to lines that it has left alone."""
    if old in (mine, new):
        return new if old == mine else mine
    from difflib import SequenceMatcher

    my_lines, old_lines, lines = (text.split("\n") for text in (mine, old, new))
    kept = SequenceMatcher(None, old_lines, lines).get_matching_blocks()
    changes = SequenceMatcher(None, old_lines, my_lines).get_opcodes()
    for kind, start, end, left, right in reversed(changes):
        for was, now, size in kept if kind != "equal" else ():
            if was <= start and end <= was + size:
                lines[now + start - was : now + end - was] = my_lines[left:right]
                break
    return "\n".join(lines)
