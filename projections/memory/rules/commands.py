"""What a shell command does, as far as its words tell."""

import re
from functools import lru_cache

from msgspec import Struct

_WRAPPERS = frozenset(
    {"sudo", "time", "timeout", "env", "npx", "bunx", "uvx", "exec", "nice", "xargs", "command"}
    | {"then", "do", "if", "!"}
)
_LAUNCHERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "pixi", "conda"})
_LOOKING = frozenset(
    """cd pushd popd echo printf cat head tail grep egrep rg ls find fd wc sort uniq which type
    test [ [[ diff cmp pwd true false tree stat file awk cut tr less jq sleep ps pgrep du df tee
    date exit sed seq for done fi export set read lsof nl od xxd basename dirname""".split()  # noqa: SIM905
)
_GIT_LOOKING = frozenset(
    {"status", "diff", "log", "show", "blame", "branch", "grep", "rev-parse", "ls-files", "ls-tree"}
    | {"cat-file", "remote", "add", "merge-base", "check-ignore"}
)
_TESTERS = frozenset(
    {"pytest", "py.test", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit", "tox", "nox"}
    | {"ctest", "gotestsum", "bats", "playwright", "behave"}
)
_CHECKERS = frozenset(
    """ruff mypy pyright flake8 pylint eslint tsc golangci-lint gcc g++ cc clang rustc javac make
    cmake ninja mvn gradle gradlew rubocop shellcheck biome ty pre-commit""".split()  # noqa: SIM905
)
_WITH_VERBS = frozenset(
    """go cargo npm pnpm yarn bun deno dotnet mise just task make mvn gradle gradlew mix swift rake
    git gh docker kubectl pip pip3 uv poetry terraform composer bazel zig flutter""".split()  # noqa: SIM905
)


class Call(Struct, frozen=True):
    """One program in a command line. ``kind``: test, check, look or other."""

    name: str  # With its verb, as in `go test`.
    kind: str
    targets: frozenset[str]  # Its arguments that are not flags.


@lru_cache(4096)
def calls(command: str) -> tuple[Call, ...]:
    """Return the programs that a command line runs, in order."""
    line = re.split(r"<<-?\s*['\"]?\w+", command[:2000], maxsplit=1)[0]
    line = re.sub(r"\"[^\"]*\"|'[^']*'", lambda m: re.sub(r"[\s|;&]", "_", m[0][1:-1]), line)
    line = re.sub(r"\d?>>?&?\s*\S+", "", line)
    return tuple(filter(None, (_call(part.split()) for part in re.split(r"[|;&\n()]+", line))))


def kind_of(command: str) -> str:
    """Return the most telling kind among a command's calls."""
    kinds = {call.kind for call in calls(command)}
    return next((kind for kind in ("test", "check", "other") if kind in kinds), "look")


def _call(words: list[str]) -> Call | None:
    while words:
        first = words[0].rpartition("/")[2]
        if first in _WRAPPERS or "=" in words[0] or first[:1] == "-" or first[:1].isdigit():
            words = words[1:]
        elif (first in _LAUNCHERS and words[1:2] in (["run"], ["exec"])) or (
            first.startswith("python") and words[1:2] == ["-m"]
        ):
            words = words[2:]
        else:
            break
    if not words or words[0].startswith("#"):
        return None
    program = words[0].rpartition("/")[2]
    if program == "git" and words[1:2] == ["-C"]:
        words = words[2:]
    rest = [word for word in words[1:] if not word.startswith("-") and word != "run"]
    scripted = program.startswith(("python", "node", "bash", "ruby")) or program == "sh"
    verb = rest.pop(0).rpartition("/")[2] if rest and (scripted or program in _WITH_VERBS) else ""
    inline = scripted and words[1:2] in (["-c"], ["-e"])
    named = "" if inline else verb or program
    if program in _LOOKING or (program == "git" and verb in _GIT_LOOKING):
        kind = "other" if program == "sed" and any(w.startswith("-i") for w in words) else "look"
    elif program in _TESTERS or "--test" in words or re.search(r"(?:^|[\W_])(?:test|spec)", named):
        kind = "test"
    elif program in _CHECKERS or re.match(r"build|lint|check|vet|clippy|compile|type|ci$", named):
        kind = "check"
    else:
        kind = "other"
    name = program if inline else f"{program} {verb}".strip()
    return Call(name, kind, frozenset(rest) - {".", "./...", "tests", "tests/", "test"})
