"""Adding, lifting and listing the guards of preferences."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from msgspec import Struct

from evlog.cli.app import memories
from evlog.cli.app.workspace import Workspace
from evlog.eventlog import clock, events
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import is_within
from evlog.hooks import guards
from evlog.projections.graph import stops
from evlog.projections.memory import projects, queries
from evlog.projections.memory.model import Memory

_LONGEST_PATTERN = 300
_MOST_CHOICES = 50
_EXAMPLES = 5


class AddedGuards(Struct, frozen=True):
    """A preference with its new guards, and the past calls that these would have stopped."""

    memory: Memory
    count: int
    examples: list[tuple[str, str]]  # The day and the call, newest first.

    @property
    def summary(self) -> str:
        """The count, as a sentence without its end."""
        return f"It would have stopped {self.count or 'no'} past call{'s' * (self.count != 1)}"


def add(
    space: Workspace,
    name: str,
    commands: Sequence[str] = (),
    paths: Sequence[str] = (),
    *,
    rule: str = "",
) -> AddedGuards:
    """Guard the preference ``name``, or else store the ``rule`` for this project and guard that."""
    if bool(name) == bool(rule.strip()):
        raise EvlogError("give either the id of a preference, or the rule in the user's words")
    named = _preference(space, name) if name else None
    general = bool(named and named.general and space.trust == "user")
    commands = _command_patterns(space, commands)
    paths = _path_patterns(space, paths, general=general)
    if not (commands or paths):
        raise EvlogError(
            "give a command pattern, such as 'npm install*', or a path, such as *.lock"
        )
    memory = named or _stated(space, rule)
    if memory.status != "active" or memory.trust == "external":
        why = "someone else's" if memory.status == "active" else memory.status
        raise EvlogError(f"{memory.id[:8]} is {why}; only your preference in force takes a guard")
    confined = ""
    if space.trust != "user":  # An agent's guard holds in its own project alone.
        if not (space.here and (memory.general or memory.project == space.project)):
            space.require("widen", f"evlog guard {memory.id[:8]}")
        confined = space.project
    event = events.GuardAdded(
        memory.id, commands=commands, paths=paths, project=confined, cites=(memory.id,)
    )
    memory = memories.mark(space, [memory], lambda _: event)[0]
    if not {*commands, *paths} <= {guard.pattern for guard in memory.guards}:
        raise EvlogError("the guard is stored, but does not hold yet", "run `evlog doctor`")
    calls = sorted(_past_calls(space, memory, event), reverse=True)
    last_days: dict[str, str] = {}
    for _, day, call in calls:
        last_days.setdefault(call, day)
    examples = [(day, call) for call, day in last_days.items()][:_EXAMPLES]
    return AddedGuards(memory, len(calls), examples)


def lift(space: Workspace, names: Sequence[str]) -> list[Memory]:
    """Lift all the guards of preferences, which stay in force."""
    found = memories.find_all(space, names)
    for memory in found:
        space.require("lift_guard", f"evlog guard {memory.id[:8]} --off")
        if not memory.guards:
            raise EvlogError(f"{memory.id[:8]} has no guard; `evlog guard` lists those that have")
    return memories.mark(space, found, lambda memory: events.GuardsLifted(memory.id))


def listed(
    space: Workspace, name: str = "", *, everywhere: bool = False
) -> list[tuple[Memory, list[stops.Stop]]]:
    """Return the preferences whose guards hold here, or the one named, each with its stops."""
    named = [_preference(space, name)] if name else []
    project = space.project
    with space.snapshot() as db:
        found = named or [
            memory
            for memory in filter(space.may_read, queries.guarded(db))
            if everywhere or memory.general or memory.project == project
        ]
        return [(memory, stops.of_memory(db, memory.id)) for memory in found]


def _preference(space: Workspace, name: str) -> Memory:
    (memory,) = memories.find_all(space, [name])
    if memory.type != "preference":
        raise EvlogError(
            f"{memory.id[:8]} is of type {memory.type}; only a preference can have a guard, "
            "and `evlog remember TEXT --type preference` stores one"
        )
    return memory


def _stated(space: Workspace, rule: str) -> Memory:
    """Return the project's preference with these words, which is stored unless it is there."""
    project = space.project
    with space.graph() as db:
        known = queries.latest(db, project, "preference", -1, (space.namespace,))
    same = (m for m in known if m.text.strip() == rule.strip() and m.trust != "external")
    return next(same, None) or memories.remember(space, rule, "preference", general=False)


def _command_patterns(space: Workspace, typed: Iterable[str]) -> tuple[str, ...]:
    """Return patterns in the spelling that the check gives commands."""
    found = []
    for pattern in _read(space, typed):
        pattern = _command(pattern.removeprefix("$ "))
        if re.search(r"\w:\*$", pattern):  # In a client's permission rules: with any arguments.
            found.append(pattern.removesuffix(":*"))
        found.append(pattern)
    return tuple(dict.fromkeys(found))


def _path_patterns(space: Workspace, typed: Iterable[str], *, general: bool) -> tuple[str, ...]:
    """Return globs that mean the same in every folder. ``general`` ones hold in all projects."""
    found = []
    for pattern in _read(space, typed):
        if pattern.startswith("!"):
            raise EvlogError(f"{pattern!r} would never match; name the files to stop, without !")
        path = re.sub(r"^\$\{?HOME\}?(?=/|$)", "~", pattern.replace("\\", "/"))
        for glob in _anchored(space, path, general) if space.here else [path]:
            _refuse_all(pattern, glob, r"[*?]\.|^\.(?=/|$)|[\s*?/]")
            if guards.matches_path(glob, space.place.root, f"{space.place.root}/_") and space.here:
                raise EvlogError(f"{pattern!r} matches everything in this project; name a part")
            found.append(glob)
    return tuple(dict.fromkeys(found))


def _read(space: Workspace, typed: Iterable[str]) -> Iterator[str]:
    """Yield each pattern without what it was copied with, once for each choice in `{a,b}`."""
    for pattern in typed:
        pattern = pattern.translate(str.maketrans("‘’“”", "''\"\"")).strip()
        if quoted := re.fullmatch(r"""(['"`])((?:(?!\1).)*)\1""", pattern):
            pattern = quoted[2].strip()
        if rule := re.fullmatch(r"(?:Bash|Edit|Write)\((.*)\)", pattern):
            pattern = rule[1].strip()
        if not pattern:
            raise EvlogError("the pattern is empty; say which commands or files to stop")
        if len(pattern) > _LONGEST_PATTERN:
            raise EvlogError(f"a pattern holds at most {_LONGEST_PATTERN} characters")
        if space.recorder.redact(pattern) != pattern:
            raise EvlogError(
                "the pattern seems to hold a secret, which is never stored; use * for it"
            )
        if pattern.startswith("^"):
            raise EvlogError(f"{pattern!r} would never match; give a glob, not a regex")
        pieces = re.split(r"""\{([^{}'"]*,[^{}'"]*)\}""", pattern)
        choices = [
            re.split(", *", piece) if number % 2 else [piece] for number, piece in enumerate(pieces)
        ]
        if math.prod(map(len, choices)) > _MOST_CHOICES:
            raise EvlogError(f"a pattern's braces may give at most {_MOST_CHOICES} choices")
        yield from map("".join, product(*choices))


def _command(pattern: str) -> str:
    _refuse_all(pattern, pattern, r"[\s*?.'\"]")
    try:
        lexer = shlex.shlex(pattern, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words = list(lexer)
    except ValueError as error:
        raise EvlogError(f"the pattern {pattern!r} cannot be read ({error})") from None
    if any(re.fullmatch(r"[;&|<>()]+", word) for word in words) or "\n" in pattern:
        raise EvlogError(
            f"{pattern!r} would never match; a pattern is held against one command at a time, "
            "without pipes, lists or redirections"
        )
    if re.match(r"\w+=", words[0]):
        raise EvlogError(f"{pattern!r} would never match; leave out the leading assignment")
    return guards.spell(words)


def _anchored(space: Workspace, glob: str, general: bool) -> Iterator[str]:
    """Write a path in the project from its top, so that it holds in every checkout.

    One that was typed in a subfolder is read from there, if that has the folder which it names.
    """
    place, cwd = space.place, os.path.realpath(space.cwd)
    path = os.path.expanduser(glob)
    if not (os.path.isabs(path) or glob.partition("/")[0] in (".", "..")):
        folder = os.path.dirname(re.split(r"[*?]", glob.rstrip("/"))[0])
        is_here = bool(folder) and cwd != place.root and os.path.isdir(os.path.join(cwd, folder))
        if not is_here or os.path.isdir(os.path.join(place.root, folder)):
            yield glob
        if not is_here:
            return
    whole = os.path.normpath(os.path.join(cwd, path))
    for each, top in product((whole, os.path.realpath(whole)), (place.root, place.main)):
        if is_within(each, top):
            inside = os.path.relpath(each, top)
            # In any other project, a path from the top would name another file.
            start = place.main if general and os.path.isabs(path) else "."
            yield f"{start}/{inside}".replace("\\", "/").removesuffix("/.")
            return
    yield glob if os.path.isabs(path) else whole.replace("\\", "/")


def _refuse_all(typed: str, pattern: str, idle: str) -> None:
    """Refuse a pattern that holds nothing but sets of characters and what ``idle`` finds."""
    if not re.sub(rf"\[[^]]+\]|{idle}", "", pattern):
        raise EvlogError(f"{typed!r} matches everything; name a command or a file")


def _past_calls(
    space: Workspace, memory: Memory, added: events.GuardAdded
) -> Iterator[tuple[int, str, str]]:
    """Yield the time, the day and the text of each recorded call that the guards would stop."""
    with space.snapshot() as db:
        joins = projects.load(db)
    scope = added.project or ("" if memory.general else memory.project)
    here, top = space.project, space.place.main
    clues = [guards.clue_of(each).encode() for each in (*added.commands, *added.paths)]
    for record in (entry.record for entry in space.log.read()):
        if record.type != events.ToolUsed.TAG or not any(c in record.body.lower() for c in clues):
            continue
        call = events.decode(record)
        project = joins.project_of(record.project, record.time)
        is_wanted = scope in ("", project) and space.may_read(record)
        if not (isinstance(call, events.ToolUsed) and is_wanted):
            continue
        found = next((text for _, text in guards.match_line(added.commands, call.command)), "")
        edited = call.path if call.kind == "edit" else ""
        whole = os.path.join(top if project == here else "", edited)
        if edited and any(guards.matches_path(each, edited, whole) for each in added.paths):
            found = edited
        if found:
            yield record.time, clock.day(record.time, record.offset), found
