"""JSON with comments and trailing commas, edited so that all the rest stays as it was written.

Adding a member and removing it again gives back the same text.
"""

import json
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_BLANK = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)
_SCALAR = re.compile(rf"{_STRING}|[\w.+-]+", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|{_COMMENT}|[][{{}}]", re.DOTALL)
_EXTRA = re.compile(rf"({_STRING})|{_COMMENT}|,(?={_BLANK.pattern}[]}}])", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*[^\n]*?\*/))*")


class _Member(NamedTuple):
    """Where a member of an object, or an item of an array, stands in the text."""

    key: str
    start: int
    value: int
    end: int
    comma: int  # The position of the comma after it, or 0.


def parse(text: str) -> Any:
    """Return the value, or an empty object for a text without one. Raise ValueError if invalid."""
    plain = _EXTRA.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return json.loads(plain) if plain.strip() else {}


def update(text: str, new: Any) -> str:
    """Return the text with the fewest members changed that give it the value ``new``."""
    start = _skip(text, 0)
    newline = "\r\n" if "\r\n" in text else "\n"
    if start == len(text):
        above = text.rstrip() + newline if text.strip() else ""
        return above + _dump(new, "  ", newline) + newline
    indent = re.search(r'\n([ \t]+)"', text)
    editor = _Editor(text, indent[1] if indent else "  ", newline)
    editor.change(start, parse(text), new)
    return editor.text


def has_comment(text: str, keys: tuple[str, ...]) -> bool:
    """Say whether there is a comment inside the object or array at a path of keys."""
    start = _skip(text, 0)
    for key in keys:
        inside = _Editor(text, "", "").members(start) if text.startswith("{", start) else []
        start = {member.key: member.value for member in inside}.get(key, len(text))
    return start < len(text) and bool(_comments(text, start, _end(text, start)))


class _Editor:
    """Every edit lies within the value being changed, so positions before it stay valid."""

    def __init__(self, text: str, indent: str, newline: str) -> None:
        self.text, self.indent, self.newline = text, indent, newline

    def change(self, start: int, old: Any, new: Any) -> None:
        if _canonical(old) == _canonical(new):
            return
        if isinstance(old, dict) and isinstance(new, dict):
            self._change_object(start, old, new)
        elif isinstance(old, list) and isinstance(new, list):
            self._change_array(start, old, new)
        else:
            self._put(start, _end(self.text, start), self._written(new, self._margin(start)))

    def _change_object(self, start: int, old: dict[str, Any], new: dict[str, Any]) -> None:
        members, seen = self.members(start), set()
        for index, member in reversed(list(enumerate(members))):
            if member.key not in new:
                self._remove(start, index)
            elif member.key not in seen:  # Of a repeated key, the last counts.
                self.change(member.value, old[member.key], new[member.key])
            seen.add(member.key)
        for key in new:
            if key not in old:
                self._append(start, f"{_dump(key, None, '')}: ", new[key])

    def _change_array(self, start: int, old: list[Any], new: list[Any]) -> None:
        matcher = SequenceMatcher(None, [*map(_canonical, old)], [*map(_canonical, new)], False)
        kept = list(old)
        for _, first, last, new_first, new_last in reversed(matcher.get_opcodes()):
            for index in reversed(range(first + new_last - new_first, last)):
                self._remove(start, index)
                del kept[index]
        for index, member in reversed(list(enumerate(self.members(start)))):
            self.change(member.value, kept[index], new[index])
        for item in new[len(kept) :]:
            self._append(start, "", item)

    def _append(self, start: int, label: str, value: Any) -> None:
        members = self.members(start)
        if not members:
            close, outer = _end(self.text, start) - 1, self._margin(start)
            inside, margin = self.text[start + 1 : close], outer + self.indent
            at = start + 1 + len(inside.rstrip())
            line = self.newline + margin + label + self._written(value, margin)
            self._put(at, at, line if "\n" in self.text[at:close] else line + self.newline + outer)
            return
        last = members[-1]
        at = last.comma + 1 if last.comma else last.end
        if "\n" in self.text[start : last.start]:
            margin = self._margin(last.start)
            added = self.newline + margin + label + self._written(value, margin)
            at = _match_end(_REST_OF_LINE, self.text, at)
        else:
            added = f" {label}{_dump(value, None, '')}"
        if last.comma:
            self._put(at, at, added + ",")
        else:
            self._put(at, at, added)
            self._put(last.end, last.end, ",")

    def _remove(self, start: int, index: int) -> None:
        members = self.members(start)
        member = members[index]
        if member.comma:
            self._put(member.comma, member.comma + 1, "")
        # The user's comments inside the member stay where it stood.
        margin = self.newline + self._margin(member.start)
        kept = "".join(
            margin + comment for comment in _comments(self.text, member.start, member.end)
        )
        first = len(self.text[: member.start].rstrip())
        gap = self.text[members[index - 1].end if index else start : first]
        after_comment = kept or "//" in gap.rpartition("\n")[2]
        if after_comment and not self.text.startswith(("\n", "\r\n"), member.end):
            # The rest of this line must not join that comment.
            kept = kept + margin if kept else self.text[first : member.start]
        self._put(first, member.end, kept)
        if index and not member.comma:
            self._put(members[index - 1].comma, members[index - 1].comma + 1, "")
        close = _end(self.text, start) - 1
        if len(members) == 1 and not self.text[start + 1 : close].strip():
            self._put(start + 1, close, "")

    def members(self, start: int) -> list[_Member]:
        text, members = self.text, []
        at = _skip(text, start + 1)
        while text[at] not in "]}":
            key, value = "", at
            if text[start] == "{":
                colon = _skip(text, _end(text, at))
                key, value = json.loads(text[at : _end(text, at)]), _skip(text, colon + 1)
            end = _end(text, value)
            after = _skip(text, end)
            comma = after if text[after] == "," else 0
            members.append(_Member(key, at, value, end, comma))
            at = _skip(text, comma + 1) if comma else after
        return members

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _written(self, value: Any, margin: str) -> str:
        return _dump(value, self.indent, self.newline + margin)

    def _put(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


def _canonical(value: Any) -> str:
    """Return a text that tells values apart as JSON does. To Python, true equals 1."""
    return json.dumps(value, sort_keys=True)


def _dump(value: Any, indent: str | None, newline: str) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", newline)
    return text.encode(errors="backslashreplace").decode()  # A lone surrogate, as JSON has it.


def _comments(text: str, start: int, end: int) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(text, start, end) if token[0].startswith("/")]


def _match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _skip(text: str, position: int) -> int:
    return _match_end(_BLANK, text, position)


def _end(text: str, start: int) -> int:
    """Return where the value that begins at ``start`` ends."""
    if text[start] not in "[{":
        return _match_end(_SCALAR, text, start)
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
            if not depth:
                return token.end()
    return len(text)
