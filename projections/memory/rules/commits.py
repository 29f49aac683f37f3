"""Commits, read from the command and from git's one line of output if it gave one."""

import re
import shlex

from evlog.eventlog import events
from evlog.projections.memory.model import Memory
from evlog.projections.memory.rules.turns import EDITORS, Turn

_COMMIT = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*git(?:\s+-[cC]\s+\S+)*\s+commit(?![\w-])")
_MADE = re.compile(r"^\[([^\]\n]+?)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?[^\n]*\n(.*?)(?:\n\s*\1\b|\Z)", re.DOTALL)
_TRAILER = re.compile(
    r"(?im)^(?:co-authored-by|signed-off-by):.*|^.{0,4}generated with \[?claude.*"
)


def derive(turns: list[Turn]) -> list[Memory]:
    """Return a milestone for each commit, with the files edited since the one before."""
    found: list[Memory] = []
    edited: dict[str, None] = {}
    for turn in turns:
        for record, event in turn.steps:
            if not isinstance(event, events.ToolUsed):
                continue
            if event.tool in EDITORS and event.path and not event.failed:
                edited[event.path] = None
            if "commit" not in event.command:
                continue
            for index, (message, sha, branch) in enumerate(_commits(event)):
                subject, _, body = message.partition("\n")
                if subject.startswith("Merge ") or (sha and found and found[-1].text.endswith(sha)):
                    continue
                replaced = found[-1:] if "--amend" in event.command else []
                found.append(
                    turn.memory(
                        record,
                        "commit",
                        "milestone",
                        f"{subject}\n\n{body.strip()}".strip()
                        + (f"\n\nCommit {sha}" if sha else ""),
                        part=str(index),
                        title=subject[:120],
                        tags=("commit",),
                        files=tuple(edited)[:20],
                        branch=branch or turn.prompt.branch,
                        replaces=tuple(memory.id for memory in replaced),
                    )
                )
                edited = {}
    return found


def _commits(event: events.ToolUsed) -> list[tuple[str, str, str]]:
    """Return the message, hash and branch of each commit that the command really made."""
    messages = [_message(event.command[m.end() :]) for m in _COMMIT.finditer(event.command)]
    if messages and (made := _MADE.findall(event.output)):
        return [
            (next((m for m in messages if m.startswith(subject.strip())), subject), sha, branch)
            for branch, sha, subject in made
        ]
    refused = event.failed or event.unfinished or event.output or "--dry-run" in event.command
    return [] if refused else [(message, "", "") for message in messages if message]


def _message(arguments: str) -> str:
    heredoc = _HEREDOC.search(arguments)
    if heredoc and not re.search(r"&&|;|\n", arguments[: heredoc.start()]):
        return _TRAILER.sub("", heredoc[2]).strip()
    lexer = shlex.shlex(arguments, posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    parts: list[str] = []
    try:
        for word in lexer:
            if not word.strip(";&|\n"):
                break
            if word == "--message" or re.fullmatch(r"-[aqsnv]*m", word):
                parts.append(next(lexer, ""))
            elif joined := re.match(r"(?s)(?:--message=|-[aqsnv]*m)(.+)", word):
                parts.append(joined[1])
    except ValueError:  # The command was cut inside a quotation.
        parts.append(lexer.token)
    return _TRAILER.sub("", "\n\n".join(p for p in parts if not p.startswith("$"))).strip()
