"""Reading and writing Obsidian's Markdown: front matter, tags, links and escaped text."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from evlog.eventlog.errors import EvlogError
from evlog.projections.text import scanner

_FRONT_MATTER = re.compile(r"\A\ufeff?---[ \t]*\r?\n(.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_PLAIN = re.compile(r"[a-z][a-z-]*")
_KEYWORDS = frozenset({"yes", "no", "on", "off", "true", "false", "null", "y", "n"})
_UNPRINTABLE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]')
_NOT_IN_TAGS = re.compile(r"[\s\x00-,.:-@\[-^`{-\x9f\u2000-\u200c\u200e-\u206f\u2e00-\u2e7f]+")
# The first character of HTML, an entity, a wikilink, an image or a comment.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|&(?=#?\w+;)|\[(?=\[)|!(?=\[)|%(?=%)")
_ESCAPED = {"<": "&lt;", "&": "&amp;", "[": "[\\", "!": "!\\", "%": "%\\"}
_LIVE_IN_LINE = re.compile(r"`|\$|\\|#(?<!\S#)|\((?<=\]\()")
_SPECIAL = re.compile(r"[`$\\#(<&\[!%\x00-\x1f\x7f-\x9f]")  # Without these, a line is safe.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def split_front_matter(text: str) -> tuple[str, str]:
    """Return the front matter with its fences, and the rest. Together they are ``text``."""
    match = _FRONT_MATTER.match(text)
    return (match[0], text[match.end() :]) if match else ("", text)


def parse_properties(text: str) -> dict[str, Any]:
    """Return a note's front matter, every scalar as text. Raise EvlogError if it is broken."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}
    import yaml  # Slow to import, and most runs need none.

    try:
        value = yaml.load(match[1] or "", getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        problem = getattr(error, "problem", None) or "it cannot be read"
        raise EvlogError(f"the front matter is not valid YAML ({problem})") from None
    if value and not isinstance(value, dict):
        raise EvlogError("the front matter is not a list of `name: value` lines")
    return {str(k): v for k, v in (value or {}).items() if v not in ("null", "~")}


def read_properties(text: str) -> tuple[dict[str, Any], str]:
    """Return a note's properties, none if they are broken, and its body."""
    try:
        return parse_properties(text), split_front_matter(text)[1]
    except EvlogError:
        return {}, split_front_matter(text)[1]


def problem(text: str) -> str:
    """Say what is wrong with a note's front matter, if anything."""
    if re.match(r"\ufeff?---\s*\n[\w-]+:", text) and not _FRONT_MATTER.match(text):
        return "the front matter has no closing `---`"
    try:
        parse_properties(text)
    except EvlogError as error:
        return str(error)
    return ""


def property_lines(text: str) -> dict[str, str]:
    """Return each property's own lines, as written. One that is broken spoils no other."""
    match = _FRONT_MATTER.match(text)
    found: dict[str, str] = {}
    name = ""
    if not match:
        return found
    for line in re.findall(r".*\n", match[1] or ""):
        if line.startswith("#"):
            name = line
        elif line[0] not in " \t\r\n-":
            name = line.partition(":")[0].strip().strip("\"'")
        found[name] = found.get(name, "") + line
    return found


def value_of(lines: str) -> Any:
    """Return the value in one property's lines, or None if it has none or is broken."""
    return next(iter(read_properties(f"---\n{lines}---\n")[0].values()), None)


def tags_of(properties: dict[str, Any]) -> tuple[str, ...]:
    """Return the tags, whether they were written as a list or on one line."""
    tags = properties.get("tags") or []
    tags = tags.replace(",", " ").split() if isinstance(tags, str) else tags
    return tuple(tag.lstrip("#") for tag in tags if isinstance(tag, str) and tag.lstrip("#"))


def valid_tag(text: str) -> str:
    """Return the nearest tag that Obsidian accepts, or an empty string if there is none.

    It allows letters, digits, emoji, ``_``, ``-`` and ``/``, but not digits alone.
    """
    text = text.strip().lstrip("#").replace("+", "-plus").replace("#", "-sharp")
    levels = (_NOT_IN_TAGS.sub("-", level).strip("-") for level in text.split("/"))
    tag = "/".join(filter(None, levels))
    return f"_{tag}" if tag.isdigit() else tag


def front_matter(properties: dict[str, Any], extra: str = "") -> str:
    """Write the properties that have a value. They are only strings, flags and lists of strings.

    A YAML library takes longer over this than the whole rest of a note, and folds long lines.
    """
    lines = []
    for key, value in properties.items():
        if value and isinstance(value, (list, tuple)):
            lines += [f"{key}:\n", *(f"  - {_scalar(item)}\n" for item in value)]
        elif value:
            lines.append(f"{key}: {'true' if value is True else _scalar(value)}\n")
    return f"---\n{''.join(lines)}{extra}---\n"


def _scalar(text: str) -> str:
    if _PLAIN.fullmatch(text) and text not in _KEYWORDS:
        return text
    escaped = _UNPRINTABLE.sub(
        lambda m: f"\\{m[0]}" if m[0] in '"\\' else f"\\u{ord(m[0]):04x}", text
    )
    return f'"{escaped}"'


def unlinked(text: str) -> str:
    """Keep captured text from making a wikilink."""
    return re.sub(r"(?<=\[)\[", r"\\[", text) if "[[" in text else text


def escape(text: str) -> str:
    """Keep captured text from making HTML, links, images, comments or markers in a note.

    Code is left as it is written. ``unescape`` gives the text back.
    """
    text = _show_controls(text)
    if _MARKUP.search(text):
        text = _outside_code(text, _escape_prose)
    return text.replace("<!-- evlog", "<\\!-- evlog")


def _show_controls(text: str) -> str:
    """Put a picture, such as ␛, in place of each character that a terminal would obey."""
    return _CONTROLS.sub(lambda m: chr(0x2400 + ord(m[0])) if m[0] < " " else "\ufffd", text)


def _escape_prose(text: str) -> str:
    return _MARKUP.sub(lambda match: _ESCAPED[match[0]], text)


def unescape(text: str) -> str:
    """Return a note's body as the memory's text."""
    text = re.sub(r"(?<=\[)\\\[", "[", text).replace("<\\!-- evlog", "<!-- evlog")
    return _outside_code(text, _unescape_prose)


def _unescape_prose(text: str) -> str:
    text = re.sub(r"(?<=!)\\(?=\[)|(?<=%)\\(?=%)", "", text)
    return re.sub(r"&amp;(?=#?\w+;)", "&", re.sub(r"&lt;(?=[A-Za-z/!?])", "<", text))


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    if "`" not in text and "~~~" not in text:
        return change(text)
    return "".join(piece if is_code else change(piece) for piece, is_code in _pieces(text))


def _pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Yield the text in pieces, each with whether it is code. What is in doubt is not code."""
    unpaired = False  # After a stray backtick, any later one in the paragraph may close it.
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text)
    scanned = scanner.scan(re.sub(r"\r\n?", "\n", text))
    for line, (kind, _) in zip(lines, scanned, strict=False):
        bare, pieces = line.strip(), scanner.pieces(line)
        is_prose = bool(bare) and kind not in ("fence", "code")
        unpaired = is_prose and (unpaired or any("`" in piece for piece in pieces[::2]))
        if unpaired or not is_prose:
            yield line, kind == "code"
            continue
        for index, piece in enumerate(pieces):
            is_split = bare.startswith("|") and "|" in piece  # By the table that it is in.
            yield piece, index % 2 == 1 and not is_split


def inline(text: str) -> str:
    """Make captured text safe within one line: as ``escape`` does, and no tags or mathematics."""
    line = " ".join(text.split())
    if not _SPECIAL.search(line):
        return line
    pieces = scanner.pieces(_show_controls(line))
    pieces[::2] = map(_escape_inline, pieces[::2])
    return "".join(pieces).replace("<!-- evlog", "<\\!-- evlog")


def _escape_inline(text: str) -> str:
    if not _SPECIAL.search(text):
        return text
    return _escape_prose(_LIVE_IN_LINE.sub(lambda match: "\\" + match[0], text))


def link(name: str, label: str = "") -> str:
    """Return a wikilink to the note ``name``, or plain text if a person's name for it bars that."""
    if re.search(r"[\[\]|#^]", name):
        return inline(label or name)
    label = " ".join(re.sub(r"[\[\]|<>^\\]|%%", " ", label.replace("`", "")).split())
    label = _show_controls(label)
    return f"[[{name}|{label}]]" if label else f"[[{name}]]"


def links(text: str) -> list[str]:
    """Return the notes that wikilinks name. The pipe before a label is escaped in a table."""
    return [name.strip() for name in re.findall(r"\[\[([^\[\]|#\n]*?)(?:\\?\||#|\]\])", text)]
