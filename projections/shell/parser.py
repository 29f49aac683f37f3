"""Splits a command line into simple commands, with tree-sitter. Nothing is expanded or run.

Any text gives some result, also one that was cut short inside a quotation. The grammar is loaded
for the first line that is more than plain words.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST = 20_000  # Bytes that are parsed, apart from here-documents.
_MOST_DOCUMENTS = 100
_DEEPEST = 150
_PLAIN_WORDS = re.compile(r"[\w./][\w ./:=,@%+*-]*")
_OPENING = re.compile(
    rb"(?<!<)<<-?[ \t]*+(?:(['\"])(?P<quoted>[^\n'\"]{1,80})\1|\\?(?P<bare>[\w.-]{1,80}))"
    rb"|@(?P<powershell>['\"])\r?$",
    re.MULTILINE,
)
_QUOTING = re.compile(
    r"""\$?'([^']*+)'?|"((?:[^"\\]|\\.?)*+)"?|\\\n|\\([^\w.])|^\\(?=\w+$)""", re.DOTALL
)
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&", ";": ";", ";;": ";"}
_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_CONDITIONS = {
    *("if_statement", "while_statement", "for_statement", "c_style_for_statement"),
    *("case_statement", "negated_command", "function_definition"),
}


class Simple(Struct):
    """One program with its arguments, and its place in the line."""

    words: list[str]  # Without quotes and redirections.
    written: list[str]  # The same words, as they were written.
    before: str = ""  # The operator that leads to it,
    after: str = ""  # and the one that follows. Both are empty at the ends of the line.
    document: str = ""  # The here-document or here-string that it reads.
    depth: int = 0  # How many subshells it is in.
    conditional: bool = False  # It is in a branch, a loop, a function or a negation.


class _Document(Struct, frozen=True):
    """A here-document, and where its operator and its body lie in the line, in bytes."""

    start: int
    body: slice
    text: str
    expands: bool  # Its delimiter is not quoted, so the substitutions in it are run.


def split(line: str) -> tuple[list[Simple], list[Simple]]:
    """Return the simple commands of a line in order, and those in its substitutions."""
    if _PLAIN_WORDS.fullmatch(line):
        return [Simple(line.split(), line.split())], []
    source, documents = _take_documents(line.encode(errors="replace"), quoted=False)
    source = source[: _LONGEST + sum(each.body.stop - each.body.start for each in documents)]
    substituted: list[Simple] = []
    for each in documents:
        if each.expands and ("$(" in each.text or "`" in each.text):
            quoted = b'"%b"' % each.text[:_LONGEST].replace('"', "").encode()
            _Reader(quoted, [], substituted).read(_parse(quoted), 0)
    return _Reader(source, documents, substituted).read(_parse(source), 0), substituted


def without_documents(line: str, keeps: Callable[[str], bool]) -> str:
    """Return a line without the bodies of its here-documents, also those in a quoted script.

    One stays if ``keeps`` says so of the line that opens it.
    """
    source = bytearray(line.encode(errors="replace"))
    _, documents = _take_documents(bytes(source), quoted=True)
    if len(documents) == _MOST_DOCUMENTS:
        del source[documents[-1].body.stop :]
    for each in sorted(documents, key=lambda each: -each.body.start):
        opening = source[source.rfind(b"\n", 0, each.start) + 1 : each.body.start]
        if not keeps(opening.decode(errors="replace")):
            del source[each.body]
    return source.decode(errors="replace").rstrip("\n") if documents else line


def _parse(source: bytes) -> "Node":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language())).parse(source).root_node


def _take_documents(source: bytes, *, quoted: bool) -> tuple[bytes, list[_Document]]:
    """Return a source in which each here-document is blanked out, and those documents.

    The grammar tells the operator from the same signs in quotes. The body is found by its lines,
    since the grammar loses it after `<<EOF;` or if it has no end. With ``quoted``, a document in
    quotes counts if a line closes it.
    """
    documents: list[_Document] = []
    root, position = None, 0
    for _ in range(_MOST_DOCUMENTS):
        opening = _OPENING.search(source, position)
        if opening is None:
            break
        (start, position), quote = opening.span(), opening["powershell"]
        line_end = re.compile(rb"(?<!\\)\n").search(source, position)
        first = line_end.end() if line_end else len(source)
        name = re.escape(opening["quoted"] or opening["bare"] or b"")
        delimiter = quote + b"@" if quote else name + rb"(?=[ \t]*(?:[)'\"]|\r?$))"
        closing = re.compile(rb"(?m)^[ \t]*+" + delimiter).search(source, first)
        if not (quoted and closing):
            root = root or _parse(source)
            if not _is_operator(root.descendant_for_byte_range(start, start + 1), bool(quote)):
                continue
        last, end = closing.span() if closing else (len(source), len(source))
        text = source[first:last].decode(errors="replace").removesuffix("\n")
        expands = bool(opening["bare"]) and b"\\" not in opening[0]
        documents.append(_Document(start, slice(first, last), text, expands))
        # A word stands in for PowerShell's `@'…'@`, and a redirection for the others.
        head = b"_" if quote else b"<_".ljust(position - start) + source[position:first]
        source, root = source[:start] + head.ljust(end - start) + source[end:], None
    return source, documents


def _is_operator(token: "Node | None", in_powershell: bool) -> bool:
    if token is None or (token.parent and token.parent.type == "binary_expression"):
        return False
    return token.type == "word" if in_powershell else token.type in ("<<", "<<-")


class _Reader:
    """Collects commands and operators in the order of the text.

    It does not follow the tree's grouping, which is wrong around redirections, and runs one line
    into the next after some pipelines.
    """

    def __init__(self, source: bytes, documents: list[_Document], inner: list[Simple]) -> None:
        self.source, self.documents = source, documents
        self.inner = inner  # It gains the commands of substitutions.
        self.found = [Simple([], [])]
        self.position = 0  # Where the last word ended.

    def read(self, script: "Node", level: int) -> list[Simple]:
        self._visit(script, level, 0, conditional=False)
        commands = [simple for simple in self.found if simple.words]
        if commands:
            commands[-1].after = commands[-1].after.strip(";")
        return commands

    def _visit(self, parent: "Node", level: int, depth: int, *, conditional: bool) -> None:
        for node in parent.children if level < _DEEPEST else ():
            kind, last = node.type, self.found[-1]
            if kind in _OPERATORS:
                last.after = last.after or _OPERATORS[kind]
            elif kind == "file_redirect":
                last.document = self._document_in(node) or last.document
                words = node.children_by_field_name("destination")
                for word in words[:1]:
                    self._skip(word, level)
                for word in words[1:]:  # Those after its target are the command's own.
                    self._word(word, level)
            elif kind == "herestring_redirect":
                written = self.source[node.start_byte : node.end_byte].decode(errors="replace")
                last.document = _QUOTING.sub(_unquoted, written.partition("<<<")[2].strip())
                self._skip(node, level)
            elif parent.type in _COMMANDS and kind not in ("subshell", "comment"):
                self._word(node, level)
            elif kind in ("test_command", "variable_assignment"):
                self._begin(depth, conditional)
                self._word(node, level, "[" if kind == "test_command" else "")
            elif kind in _SUBSTITUTIONS or kind == "comment":
                self._skip(node, level)
            else:
                if kind in _COMMANDS:
                    self._begin(depth, conditional)
                inside = conditional or kind in _CONDITIONS
                self._visit(node, level + 1, depth + (kind == "subshell"), conditional=inside)

    def _begin(self, depth: int, conditional: bool) -> None:
        last = self.found[-1]
        last.after = last.after or (";" if last.words else "")
        self.found.append(Simple([], [], last.after, depth=depth, conditional=conditional))

    def _word(self, node: "Node", level: int, meaning: str = "") -> None:
        gap = self.source[self.position : node.start_byte]
        if self.found[-1].words and re.search(rb"(?<![\\\r])\r?\n", gap):
            self._begin(self.found[-1].depth, self.found[-1].conditional)
        self._skip(node, level)
        written = self.source[node.start_byte : node.end_byte].decode(errors="replace").strip()
        if document := self._document_in(node):  # As in `-m "$(cat <<EOF …)"`.
            flag = re.sub(r"(?s)^(--[\w-]+=|\w+=)?.*", r"\1", written)
            meaning, written = flag + document, f"{flag}…"
        if written:
            self.found[-1].words.append(meaning or _QUOTING.sub(_unquoted, written))
            self.found[-1].written.append(written)

    def _skip(self, node: "Node", level: int) -> None:
        """Pass over a node, but read the substitutions in it."""
        if node.type in _SUBSTITUTIONS:
            self.inner += _Reader(self.source, self.documents, self.inner).read(node, level + 1)
        elif level < _DEEPEST:
            for child in node.named_children:
                self._skip(child, level + 1)
        self.position = node.end_byte

    def _document_in(self, node: "Node") -> str:
        inside = (each for each in self.documents if node.start_byte <= each.start < node.end_byte)
        return next((each.text for each in inside), "") if self.documents else ""


def _unquoted(match: re.Match[str]) -> str:
    if match[2] is not None:
        return re.sub(r"\\([\"\\$`])", r"\1", match[2])
    return match[1] or match[3] or ""
