"""The parts of a note: front matter, the user's text, and at most one generated zone."""

import re
from typing import Any

from evlog.eventlog.errors import EvlogError

_FRONT_MATTER = re.compile(r"\A\ufeff?---[ \t]*\r?\n(.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_PLAIN = re.compile(r"[a-z][a-z-]*")
_KEYWORDS = frozenset({"yes", "no", "on", "off", "true", "false", "null", "y", "n"})
_UNPRINTABLE = re.compile('["\\\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]')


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


def blocks(text: str) -> dict[str, str]:
    """Return each property's own lines, as written. One that is broken spoils no other."""
    match = _FRONT_MATTER.match(text)
    found: dict[str, str] = {}
    name = ""
    for line in re.findall(r".*\n", match[1] or "") if match else ():
        if line.startswith("#"):
            name = line
        elif line[0] not in " \t\r\n-":
            name = line.partition(":")[0].strip().strip("\"'")
        found[name] = found.get(name, "") + line
    return found


def read_block(block: str) -> Any:
    """Return the value in one of ``blocks``, or None if it has none or is broken."""
    return next(iter(read_properties(f"---\n{block}---\n")[0].values()), None)


def tags_of(properties: dict[str, Any]) -> tuple[str, ...]:
    """Return the tags, whether they were written as a list or on one line."""
    tags = properties.get("tags") or []
    tags = tags.replace(",", " ").split() if isinstance(tags, str) else tags
    return tuple(tag.lstrip("#") for tag in tags if isinstance(tag, str) and tag.lstrip("#"))


def front_matter(properties: dict[str, Any], extra: str = "") -> str:
    """Write the properties that have a value. They are only strings, flags and lists of strings.

    A YAML library takes longer over this than the whole rest of a note, and folds long lines.
    """
    lines = []
    for key, value in properties.items():
        if isinstance(value, (list, tuple)):
            lines += [f"{key}:\n", *(f"  - {_scalar(item)}\n" for item in value)] if value else []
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


def escape(text: str) -> str:
    """Keep captured text from making links or markers in a note. ``unescape`` undoes it."""
    return text.replace("[[", "[\\[").replace("[[", "[\\[").replace("<!-- evlog", "<\\!-- evlog")


def unescape(text: str) -> str:
    """Return a note's body as the memory's text."""
    return re.sub(r"(?<=\[)\\\[", "[", text).replace("<\\!-- evlog", "<!-- evlog")


def inline(text: str) -> str:
    """Make captured text safe within one line: no links, tags, HTML, comments or mathematics."""
    pieces = re.split(r"(`[^`]+`)", escape(" ".join(text.split())))
    for place in range(0, len(pieces), 2):  # Code is shown as it is, so it needs no more.
        piece = re.sub(r"[`$]|(?<!\S)#|(?<=%)%|(?<=\])\(", r"\\\g<0>", pieces[place])
        pieces[place] = piece.replace("<", "&lt;")
    return "".join(pieces)


def link(name: str, label: str = "") -> str:
    """Return a wikilink to the note ``name``, or plain text if a person's name for it bars that."""
    if re.search(r"[\[\]|#^]", name):
        return inline(label or name)
    label = " ".join(re.sub(r"[\[\]|<>^\\]|%%", " ", label.replace("`", "")).split())
    return f"[[{name}|{label}]]" if label else f"[[{name}]]"


def links(text: str) -> list[str]:
    """Return the notes that wikilinks name. The pipe before a label is escaped in a table."""
    return [name.strip() for name in re.findall(r"\[\[([^\[\]|#\n]*?)(?:\\?\||#|\]\])", text)]
