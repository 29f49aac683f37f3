"""A note's bytes as text, and back without loss."""

from msgspec import Struct

from evlog.eventlog import encoding
from evlog.projections.text import markers

LEGACY = "latin-1"  # Stands for any 8-bit code page: it gives every byte back.


class NoteFile(Struct, frozen=True):
    """A person's exact text, BOM and line ends included, around a generated block."""

    before: str
    block: str | None = None  # Always with `\n` line ends.
    after: str = ""
    codec: str = ""  # Empty for UTF-8.

    @property
    def data(self) -> bytes:
        """The file."""
        block = self.block
        if block and self.codec == LEGACY:
            block = block.encode().decode(LEGACY)
        if block and "\r\n" in self.before + self.after:
            block = block.replace("\n", "\r\n")
        after = self.after
        if block is not None and not after:
            after = "\r\n" if "\r" in block else "\n"
        text = markers.join(self.before, block, after)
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
    before, block, after = markers.split(text)
    if block and codec == LEGACY:
        block = block.encode(LEGACY).decode(errors="replace")
    return NoteFile(before, block and block.replace("\r\n", "\n"), after, codec)


def readable(text: str, codec: str = "") -> str:
    """Return exact text as it reads: no BOM, and one kind of line end."""
    if codec == LEGACY:
        data = text.encode(LEGACY, "replace")
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def text_of(data: bytes) -> str:
    """Return a file's text as it reads."""
    return readable(*decode(data))


def as_utf_8(note: NoteFile) -> NoteFile:
    """Return the same text, to be saved as UTF-8."""
    return NoteFile(readable(note.before, note.codec), note.block, readable(note.after, note.codec))
