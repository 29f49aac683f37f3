"""Making recalled text inert. Code in it stays as it was written wherever that is harmless."""

import re

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029)
_HIDDEN = (0x200B, *range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFEFF, *range(0xE0000, 0xE0080))
_UNSAFE = dict.fromkeys(_CONTROLS, " ") | dict.fromkeys(_HIDDEN, "")

# Comments, and tags like those by which evlog and the clients mark who is speaking. After a word,
# as in `vector<size_t>`, an opening bracket is taken for code.
_MARKUP = (
    r"<(?=!|/?\s?(?i:evlog|system|private|human|assistant|user\b|antml)|/[A-Za-z][\w:]*[-_])"
    r"|(?<!\w)<(?=[A-Za-z]\w*[-_][\w-]+[\s>])"
)
# In an instruction file, a client loads the file that follows an @ at a word's start.
_MENTION = r"(?<![^\W_])@[^\s`]*[^\s`.,;:!?)]"
_HTML = r"(?<!\w)\w*</?[A-Za-z][^<>]{0,200}>+"


def neutral(line: str) -> str:
    """Return a line without control characters, markers, a speaker's tags or a live ``@path``."""
    line = line.translate(_UNSAFE)
    if "<" in line:
        line = re.sub(_MARKUP, "‹", line)
    if "@" in line:
        line = re.sub(r"(?<![\w`])@(?=[/~.])", "＠", line)
        line = _as_code(_MENTION, line, "@", "＠")
    return line


def neutral_markdown(line: str) -> str:
    """Return a neutral line in which HTML also stays text when the Markdown is rendered."""
    if "<" in line:
        line = _as_code(_HTML, line, "<", "‹")
    return neutral(line)


def _as_code(pattern: str, line: str, sign: str, stand_in: str) -> str:
    """Put each match into a code span, or if that is not safe, replace its sign with another."""

    def quoted(match: re.Match[str]) -> str:
        text = match.string
        alone = match.start() > 0 and match.end() < len(text)
        if alone and text[match.start() - 1] != "\\":
            return f"`{match[0]}`"
        return replaced(match)

    def replaced(match: re.Match[str]) -> str:
        return match[0].replace(sign, stand_in)

    if line.count("`") % 2 or "``" in line or "\\`" in line:  # Parsers may disagree on its spans.
        return re.sub(pattern, replaced, line)
    pieces = f" {line} ".split("`")
    pieces[::2] = [re.sub(pattern, quoted, piece) for piece in pieces[::2]]
    marked = "`".join(pieces)[1:-1]
    return re.sub(pattern, replaced, line) if "``" in marked else marked
