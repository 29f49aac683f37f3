"""What can be told of a command line without parsing it, so that most hooks load no grammar."""

import re

_LOOKING = (
    *("cat ", "cd ", "echo ", "find ", "grep ", "head ", "jq ", "ls ", "rg ", "sed -n ", "sort "),
    *("tail ", "wc ", "git diff ", "git log ", "git show ", "git status "),
)
_LEADING_CD = r"""\s*cd +(?:"([^"]*)"|'([^']*)'|([^\s;&|]+))[ \t]*(?:&&|;|\n)"""


def only_looks(line: str) -> bool:
    """Say whether a line is surely made of the commonest programs that only look."""
    parts = re.split(r"[|;&\n]", line.replace("2>&1", "").replace("\\|", ""))
    return all(f"{part.strip()} ".startswith(_LOOKING) for part in parts if part.strip())


def leading_folder(line: str) -> str:
    """Return the folder of the `cd` with which a line opens, if it does."""
    leading = re.match(_LEADING_CD, line) if "cd " in line[:20] else None
    return (leading[1] or leading[2] or leading[3] or "") if leading else ""
