"""The few settings of git and SSH that decide which repository an address means."""

import os
from collections.abc import Iterator

from evlog.eventlog.git import files

_INCLUDE_DEPTH = 5


def entries(source: str) -> Iterator[tuple[str, str, str, str]]:
    """Yield the section, subsection, key and value of each line of a git configuration."""
    section = subsection = ""
    for line in map(str.strip, source.splitlines()):
        if line.startswith("["):
            section, _, quoted = line[1:].partition('"')
            section = section.partition("]")[0].strip().lower()
            subsection = quoted.partition('"')[0].replace("\\\\", "\\")
        elif not line.startswith(("#", ";")):
            key, _, value = line.partition("=")
            yield section, subsection, key.strip().lower(), value.strip().strip('"')


def remote_url(source: str) -> str:
    """Return the address of ``origin``, else of the first remote, as it is written."""
    urls: dict[str, str] = {}
    for section, name, key, value in entries(source):
        if section == "remote" and key == "url":
            urls.setdefault(name, value)
    return urls.get("origin") or next(iter(urls.values()), "")


def submodule_paths(root: str) -> list[str]:
    """Return the paths that a work tree's ``.gitmodules`` lists."""
    listed = entries(files.text(root, ".gitmodules"))
    return [value.rstrip("/") for _, _, key, value in listed if key == "path"]


def rewritten(url: str, git: str, user_home: str) -> str:
    """Return the address that git uses, after the longest ``insteadOf`` that matches."""
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.join(user_home, ".config")
    paths = [os.path.join(settings, "git", "config"), os.path.join(user_home, ".gitconfig")]
    if chosen := os.environ.get("GIT_CONFIG_GLOBAL"):
        paths = [chosen]
    longest, base = "", ""
    for path in (*paths, os.path.join(git, "config")):
        for prefix, replacement in _rewrites(path, git, _INCLUDE_DEPTH):
            if url.startswith(prefix) and len(prefix) > len(longest):
                longest, base = prefix, replacement
    return base + url.removeprefix(longest)


def _rewrites(path: str, git: str, depth: int) -> Iterator[tuple[str, str]]:
    source = files.text(path)
    lowered = source.lower()
    if "insteadof" not in lowered and "[include" not in lowered:
        return
    for section, subsection, key, value in entries(source):
        if section == "url" and key == "insteadof":
            yield value, subsection
        elif section in ("include", "includeif") and key == "path" and depth:
            included = os.path.join(os.path.dirname(path), os.path.expanduser(value))
            found = list(_rewrites(included, git, depth - 1))
            if found and (section == "include" or _applies(subsection, git)):
                yield from found


def _applies(condition: str, git: str) -> bool:
    """Say whether an ``includeIf`` holds. Only conditions on the git folder are understood."""
    kind, _, pattern = condition.partition(":")
    if kind not in ("gitdir", "gitdir/i"):
        return False
    if pattern.endswith("/"):
        pattern += "*"
    pattern = os.path.expanduser(pattern)
    pattern = os.path.realpath(pattern) if os.path.isabs(pattern) else "*/" + pattern
    pattern, git = pattern.replace("\\", "/"), git.replace("\\", "/")
    if kind == "gitdir/i":
        pattern, git = pattern.lower(), git.lower()
    return _matches(git, pattern)


def ssh_host(alias: str, user_home: str) -> str:
    """Return the ``HostName`` that the user's SSH configuration gives an alias, or the alias."""
    folder = os.path.join(user_home, ".ssh")
    return (
        _host_name(alias.lower(), os.path.join(folder, "config"), folder, _INCLUDE_DEPTH) or alias
    )


def _host_name(alias: str, path: str, folder: str, depth: int) -> str:
    applies = True
    for line in files.text(path).splitlines():
        words = line.replace("=", " ", 1).replace('"', "").split()
        if len(words) < 2:
            continue
        keyword, values = words[0].lower(), words[1:]
        if keyword == "host":
            matched = [value for value in values if _matches(alias, value.lower().lstrip("!"))]
            applies = bool(matched) and not any(value.startswith("!") for value in matched)
        elif keyword == "match":
            applies = False
        elif keyword == "hostname" and applies:
            return values[0].replace("%h", alias)
        elif keyword == "include" and applies and depth:
            for included in _included(values, folder):
                if found := _host_name(alias, included, folder, depth - 1):
                    return found
    return ""


def _included(patterns: list[str], folder: str) -> Iterator[str]:
    for pattern in patterns:
        path = os.path.join(folder, os.path.expanduser(pattern))
        if "*" in pattern or "?" in pattern:
            from glob import glob

            yield from sorted(glob(path))
        else:
            yield path


def _matches(name: str, pattern: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return name == pattern
    if pattern == "*":
        return True
    from fnmatch import fnmatchcase  # Few configurations need it, so most hooks do not load it.

    return fnmatchcase(name, pattern)
