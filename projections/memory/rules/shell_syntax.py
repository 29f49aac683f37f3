"""Splits a shell's command line into simple commands. Nothing is expanded or run.

Any text gives some result, also one that was cut short inside a quotation.
"""

import re

from msgspec import Struct

_LONGEST = 20_000
_DOCUMENT = re.compile(
    r"(?<!<)<<-?[ \t]*+['\"\\]?(?P<end>[A-Za-z_]\w*+)['\"]?(?P<rest>[^\n]{0,500}+)"
    r"(?:\n(?P<body>.*?))??(?:\n[ \t]*+(?P=end)(?!\w)|\Z)"
    r"|@(?P<quote>['\"])\r?\n(?P<powershell>.*?)(?:\n(?P=quote)@|\Z)",
    re.DOTALL,
)
_MARK = re.compile(r"\0(\d+)\0")  # Stands for the here-document of that number.
_QUOTED = r"""'[^']*+'?|"(?:[^"\\]|\\.?)*+"?"""
_WORD = rf"""(?:[^\s"'\\;&|()<>$]++|\\[^\n]|{_QUOTED}|\$\([^()]*+\)|\$)++"""
_TOKEN = re.compile(
    rf"\\\n|#[^\n]*+|(?:[\d&]?>>?|<++)&?[ \t]*+(?:{_WORD})?"
    rf"|(?P<operator>&&|\|\||\|&?|[;&\n()])|(?P<word>{_WORD})",
    re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]|\\.?)*+)"?|\\([^\w.])""", re.DOTALL)


class Simple(Struct, frozen=True):
    """One program with its arguments, and the operators around it."""

    words: tuple[str, ...]  # Without quotes and redirections.
    text: str  # The same words, as they were written.
    document: str  # The here-document that it reads.
    before: str  # The operator that leads to it,
    after: str  # and the one that follows. Both are empty at the ends of the line.
    depth: int  # How many subshells it is in.


def split(command: str) -> list[Simple]:
    """Return the simple commands of a command line, in order."""
    line, documents = _take_documents(command[:_LONGEST].replace("\0", ""))
    found: list[Simple] = []
    written: list[str] = []
    before = after = ""
    depth = words_depth = 0
    for token in _TOKEN.finditer(line):
        if token.lastgroup == "word":
            if after and written:
                found.append(_simple(written, documents, before, after, words_depth))
                written, before = [], after
            written.append(token[0])
            after, words_depth = "", depth
        elif token[0] in "()":
            depth = max(depth + (1 if token[0] == "(" else -1), 0)
        elif token.lastgroup == "operator":
            after = after or token[0].replace("\n", ";").replace("|&", "|")
    if written:
        found.append(_simple(written, documents, before, after.strip(";"), words_depth))
    return found


def _take_documents(command: str) -> tuple[str, list[str]]:
    """Return the command with a mark in place of each here-document, and their bodies."""
    documents: list[str] = []

    def take(match: re.Match[str]) -> str:
        documents.append(match["body"] or match["powershell"] or "")
        mark = f"\0{len(documents) - 1}\0"
        return f"'{mark}'" if match["quote"] else f" {mark}{match['rest']}"

    if "<<" in command or "@" in command:
        command = _DOCUMENT.sub(take, command)
    return command, documents


def _simple(
    written: list[str], documents: list[str], before: str, after: str, depth: int
) -> Simple:
    words, document = [], ""
    for word in written:
        mark = _MARK.search(word) if documents else None
        if mark is None:
            words.append(_QUOTING.sub(_unquoted, word))
        elif mark[0] == word:
            document = documents[int(mark[1])]
        else:  # As in `-m "$(cat <<EOF ...)"`, where the document is the argument.
            flag = re.match(r"--[\w-]+=", word)
            words.append((flag[0] if flag else "") + documents[int(mark[1])])
    text = _MARK.sub("…", " ".join(written))
    return Simple(tuple(words), text, document, before, after, depth)


def _unquoted(match: re.Match[str]) -> str:
    if match[2] is not None:
        return re.sub(r"\\([\"\\$`])", r"\1", match[2])
    return match[1] or match[3] or ""
