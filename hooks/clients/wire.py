"""JSON as a client writes it. Any field may be missing or of another type."""

import re
from contextlib import suppress
from typing import Any, TypeVar, get_args, get_origin

import msgspec

Object = dict[str, Any]
_Shape = TypeVar("_Shape", bound=msgspec.Struct)
MAX_DEPTH = 64  # Kept of a value that is nested too deeply to be read whole.


def objects(data: bytes) -> list[Object]:
    """Return the objects in ``data``, despite bad UTF-8, lone surrogates and a cut-off end."""
    try:
        values = [msgspec.json.decode(data or b"null")]  # A missing file need not import `json`.
    except (ValueError, RecursionError):
        source = data.decode(errors="replace").lstrip("\ufeff")
        try:
            values = _each(source)
        except RecursionError:
            values = _each(_flatten(source))
    return [value for value in values if isinstance(value, dict)]


def _each(source: str) -> list[Any]:
    import json

    # Python refuses to read a very long whole number.
    decoder = json.JSONDecoder(strict=False, parse_int=lambda digits: int(digits[:100]))
    values, position = [], 0
    while (position := source.find("{", position)) >= 0:
        try:
            value, position = decoder.raw_decode(source, position)
        except ValueError:
            break
        values.append(value)
    return values


def _flatten(source: str) -> str:
    """Put ``null`` in place of everything below ``MAX_DEPTH``."""
    kept, position, depth = [], 0, 0
    for token in re.finditer(r'(?s)"(?:[^"\\]++|\\.)*+"?|[][{}]', source):
        if token[0] in "[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept.append(source[position : token.start()] + "null")
        elif token[0] in "]}":
            if depth == MAX_DEPTH:
                position = token.end()
            depth -= 1
    return "".join(kept) + (source[position:] if depth < MAX_DEPTH else "")


def field(value: Any, *path: str) -> Any:
    """Return what lies at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    """Return the text or whole number at a path of keys, or an empty string."""
    value = field(value, *path)
    return value if isinstance(value, str) else str(value) if type(value) is int else ""


def number(value: Any, *path: str) -> int:
    """Return the whole number at a path of keys, or 0."""
    value = field(value, *path)
    return value if type(value) is int else 0


def items(value: Any, *path: str) -> list[Object]:
    """Return the objects in the list at a path of keys."""
    value = field(value, *path)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def content(value: Any) -> str:
    """Return the text of a string or of a list of content blocks."""
    if isinstance(value, str):
        return value
    return "\n".join(text(block, "text") for block in items(value) if block.get("type") == "text")


def strings(value: Any) -> list[str]:
    """Return every text in a value, at any depth."""
    found, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict | list):
            waiting += reversed(value.values() if isinstance(value, dict) else value)
    return found


def decoded(value: Any) -> Any:
    """Return the object in a text that is JSON, and any other value as it is."""
    if isinstance(value, str) and value.startswith("{"):
        return next(iter(objects(value.encode(errors="replace"))), value)
    return value


def convert(value: Any, kind: type[_Shape]) -> _Shape:
    """Return an object as a struct whose fields all have defaults.

    A field of the wrong type keeps its default, and costs no other field its value.
    """
    if not isinstance(value, dict):
        return kind()
    try:
        return msgspec.convert(value, kind)
    except ValueError:
        pass
    fields = {}
    for each in msgspec.structs.fields(kind):
        if value.get(each.encode_name) is not None:
            with suppress(ValueError):
                fields[each.name] = _convert_field(value[each.encode_name], each.type)
    return kind(**fields)


def _convert_field(value: Any, kind: Any) -> Any:
    if kind is str and type(value) in (str, int):
        return str(value)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return convert(value, kind)
    if get_origin(kind) is list and isinstance(value, list):
        return [_convert_field(item, get_args(kind)[0]) for item in value]
    return msgspec.convert(value, kind, strict=False)


def label(value: str) -> str:
    """Return an id or a path that is safe to store and to give to the system."""
    return value[:1000].replace("\0", "").encode(errors="replace").decode()
