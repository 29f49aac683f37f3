"""Text to search terms. Any string is valid, and memories and queries are cut the same way.

A term is lower case, has no accents, spaces or quotes, and is at most `MAX_LENGTH` characters long.
An identifier gives its parts and itself, so `getUserName`, `get_user_name` and "user name" meet.
Scripts written without spaces give overlapping pairs of characters.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

import Stemmer

from evlog.projections.search import english

MAX_LENGTH = 40
BREAK = "\n"  # Between the terms of one text and of the next.

_STOP = frozenset(english.STOP.split())
_IRREGULAR = dict(pair.split(":") for pair in english.IRREGULAR.split())
_PUNCTUATION = bytes(c if c > 127 or chr(c).isalnum() or c == ord("_") else 32 for c in range(256))
_BETWEEN = b"\xff"  # No UTF-8 holds this byte.
# `parseHTTPHeader2` as parse, HTTP, Header, 2. A plural such as `URLs` stays whole.
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\dA-Z_])|[A-Z]?[^\dA-Z_]+|\d+")
_LANGUAGES = ((b"C++", b"cpp "), (b"c++", b"cpp "), (b"C#", b"csharp "), (b"c#", b"csharp "))
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x30FF),  # iteration marks, kana
    (0x3400, 0x9FFF),  # Han
    (0xAC00, 0xD7AF),  # Hangul, whose particles join the word
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)
_GAP, _LATIN, _PAIRED, _OTHER = range(4)

# Without its own cache the stemmer keeps no state between calls, so threads can share it.
_stemmer = Stemmer.Stemmer("english", 0)


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats and without stop words."""
    return joined([text]).split()


def joined(texts: list[str]) -> str:
    """The terms of several texts: a space after each term, and `BREAK` between the texts."""
    data = (b" %b " % _BETWEEN).join([text.encode(errors="replace") for text in texts])
    for name, spelled in _LANGUAGES:
        if name[-1] in data:  # One byte is found far faster than two.
            data = data.replace(name, spelled)
    return "".join(map(_known.__getitem__, data.translate(_PUNCTUATION).split()))


def is_paired(term: str) -> bool:
    """Whether `term` is in a script that is cut into pairs of characters."""
    return _script(term[0]) == _PAIRED


def _cut(data: bytes) -> list[str]:
    word = data.decode()
    if word.isascii():
        return _identifier(word)
    found: list[str] = []
    for script, characters in groupby(_fold(word), _script):
        run = "".join(characters)
        if script == _PAIRED:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
        elif script != _GAP:
            found += _identifier(run)
    return found


class _Known(dict[bytes, str]):
    """The terms of short words seen before. A plain lookup costs half of what `lru_cache` does."""

    def __missing__(self, word: bytes) -> str:
        found = BREAK if word == _BETWEEN else " ".join([*_cut(word), ""])
        if len(self) >= 1 << 17:
            self.clear()
        if len(word) < 64:
            self[word] = found
        return found


_known = _Known()


def _fold(word: str) -> str:
    """Drops accents, but not the marks that are letters in their script, such as kana voicing."""
    plain = (c for c in unicodedata.normalize("NFKD", word) if not _is_accent(ord(c)))
    return unicodedata.normalize("NFC", "".join(plain)).translate(_STROKED)


_STROKED = str.maketrans(
    {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "\u0131": "i", "ß": "ss"}
    | {"æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)


def _is_accent(code: int) -> bool:
    return (
        0x0300 <= code <= 0x036F
        or 0x0591 <= code <= 0x05BD  # Hebrew points
        or 0x064B <= code <= 0x0652  # Arabic vowel marks
        or 0xFE00 <= code <= 0xFE0F  # variation selectors
    )


@lru_cache(maxsize=1 << 13)
def _script(character: str) -> int:
    if character != "_" and unicodedata.category(character)[0] not in "LMN":
        return _GAP
    code = ord(character)
    if code < 0x0250:
        return _LATIN
    return _PAIRED if any(low <= code <= high for low, high in _UNSPACED) else _OTHER


def _identifier(word: str) -> list[str]:
    if word.isalpha() and (word.islower() or word.istitle()):
        return [stem] if (stem := _stem(word)) else []
    parts = _HUMP.findall(word)
    if len(parts) > 1:
        # Hashes and other random strings would shatter into meaningless scraps.
        is_random = "_" not in word and sum([len(p) < 3 or p.isdigit() for p in parts]) > 3
        parts = ["".join(parts), *([] if is_random else [p for p in parts if len(p) > 1])]
    return list(filter(None, map(_stem, parts)))


@lru_cache(maxsize=1 << 14)  # Identifiers are many, but their parts are few.
def _stem(word: str) -> str:
    word = word.casefold()[:MAX_LENGTH]
    return "" if word in _STOP else _stemmer.stemWord(_IRREGULAR.get(word, word))
