"""Small text operations that views and hooks share: cutting and naming."""

import re

from evlog.eventlog.record import make_id
from evlog.projections.text import scanner

_BOLD = (
    r"`[^`]*`|\*(?<![A-Za-z\d/*]\*)\*(?=[^\s/])((?:`[^`]*`|(?!\*\*)[^`])+)"
    r"(?<![\s/(])\*\*(?![A-Za-z_])"
)


def tokens(text: str) -> int:
    """Count tokens as evlog budgets them: four bytes of UTF-8 each."""
    return (len(text.encode()) + 3) // 4


def cut(text: str, limit: int) -> str:
    """Return ``text`` on one line in at most ``limit`` bytes, ending at a word where it can."""
    words = text[: limit * 8].split()
    line = " ".join(words)
    data = line.encode(errors="replace")
    if len(data) <= limit:
        return line
    line = data[: limit - 3].decode(errors="ignore")
    space = line.rfind(" ")
    return (line[:space] if space > len(line) * 0.7 else line).rstrip(" ,;:.") + "…"


def without_bold(line: str) -> str:
    """Return a line without its marks of bold type. Those in code, as in a glob, stay."""
    if "**" not in line:
        return line
    return re.sub(_BOLD, lambda match: match[1] or match[0], line)


def prose(text: str, limit: int) -> str:
    """Return the opening of Markdown as plain words: no code blocks or decoration."""
    lines: list[str] = []
    rows = size = 0
    for kind, line in scanner.scan(text[: limit * 20]):
        line = line.strip()
        rows = rows + 1 if line.startswith("|") else 0
        if rows:  # A table row's gist is in its first cells.
            cells = [cell.strip() for cell in line.split("|") if any(map(str.isalpha, cell))]
            line = " — ".join(cells[:2]) + ";" if cells and rows > 2 else ""
        if line and kind not in ("fence", "code") and not line.startswith("---"):
            heading = line.startswith("#") and line.lstrip("#").startswith(" ")
            line = line.lstrip("#") if heading else line.removeprefix("- ").removeprefix("> ")
            line = without_bold(line).strip()
            if not heading or line.lower() not in ("summary", "overview", "context"):
                lines.append(line + ":" if heading and line[-1:].isalnum() else line)
            size += len(line)
            if size > limit:
                break
    return cut(" ".join(lines).rstrip(":;") or text, limit)


def headline(text: str, limit: int = 100) -> str:
    """Return the first line that says something."""
    first = next((line for line in text[:2000].split("\n") if any(map(str.isalnum, line))), "")
    return prose(first if len(first) > 24 or first.startswith("#") else text, limit)


def slug(title: str, suffix: str) -> str:
    """Return the one name used for a note's file and its links, on any file system."""
    words = re.findall(r"[^\W_]+", title[:80].lower())
    stem = "-".join(words[:6]).encode()[:44].decode(errors="ignore").strip("-")
    return f"{stem or 'note'}-{suffix[:8]}"


def project_note(name: str, project: str) -> str:
    """Return the name of a project's note."""
    return slug(name, make_id(project)[:6])


def plain(text: str) -> str:
    """Reduce text to lower-case words, so that restatements compare equal."""
    return " ".join(re.findall(r"\w+", text.lower()))
