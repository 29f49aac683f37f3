"""Reading a vault as Obsidian would, with none of evlog's own code."""

import posixpath
import re
from pathlib import Path
from urllib.parse import unquote


def tree(root):
    """Every file's bytes by its path, apart from the trash."""
    files = (path for path in Path(root).rglob("*") if path.is_file())
    found = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
    return {path: data for path, data in found.items() if not path.startswith(".trash/")}


def plant(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def targets(root):
    """For each note, where each of its links leads: a path, or None."""
    files = tree(root)
    found = {}
    for path in (path for path in files if path.endswith(".md")):
        text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", files[path].decode(errors="replace"))
        names = re.findall(r"\[\[([^\]|#\n]+?)\\?[\]|#]|\]\((?!\w+:)([^)#\s]+)", text)
        found[path] = [_resolve(wiki or unquote(url), path, files) for wiki, url in names]
    return found


def dangling(root):
    return {path: links for path, links in targets(root).items() if None in links}


def _resolve(name, origin, files):
    name = name.strip().lower()
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(origin.lower()), name))
    names = {path: (path.lower(), path.lower().removesuffix(".md")) for path in files}
    found = [p for p in files if name in names[p]] or [p for p in files if beside in names[p]]
    found = found or [p for p in files if any(n.endswith(f"/{name}") for n in names[p])]
    return min(found, key=len, default=None)
