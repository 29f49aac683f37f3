"""Text files as people have them: with a BOM, in UTF-16, with any line ends."""

import codecs
import io
import json
from collections.abc import Iterator

from evlog.eventlog.errors import EvlogError

# The codec that goes with each mark, so that a file is written back in its own byte order.
_MARKED = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
}


def sniff(data: bytes) -> tuple[bytes, str]:
    """Return a file's byte order mark, if it has one, and its codec."""
    codec = json.detect_encoding(data)
    bom = data[: len("".encode(codec))]  # A codec that has a mark writes it even for no text.
    return bom, _MARKED.get(bom, codec)


def decode(data: bytes, name: str) -> str:
    """Return the text without a BOM and with ``\\n`` line ends. ``name`` is for the error."""
    bom, codec = sniff(data)
    try:
        text = data[len(bom) :].decode(codec)
    except UnicodeDecodeError as error:
        line = data[: error.start + len(bom)].count(b"\n") + 1
        cause = f"{name}, line {line}: this is not UTF-8 text"
        raise EvlogError(cause, "save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode_like(text: str, model: bytes) -> bytes:
    """Return text with the BOM, codec and line ends of the file ``model``."""
    bom, codec = sniff(model)
    if "\r\n".encode(codec) in model:
        text = text.replace("\n", "\r\n")
    return bom + text.encode(codec)


def lines(
    file: io.BufferedReader, errors: str = "strict", most: int = 0
) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number, without reading the file whole.

    A line of more than ``most`` characters raises before it is read whole. 0 sets no limit.
    """
    bom, codec = sniff(file.peek(64))
    file.read(len(bom))
    reader = io.TextIOWrapper(file, codec, errors)
    size = most + 1 if most else -1
    for number, line in enumerate(iter(lambda: reader.readline(size), ""), 1):
        if most and len(line.removesuffix("\n")) > most:
            raise EvlogError(f"line {number} is longer than {most:,} characters", "split it")
        if line := line.strip():
            yield number, line
    reader.detach()
