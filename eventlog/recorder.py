"""The only way from an event to a record: redact it, shorten it, and fill in the envelope."""

import os
from functools import cached_property
from typing import Any

import msgspec

from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.events.base import Event, id_fields
from evlog.eventlog.home import Home
from evlog.eventlog.record import BASE, Record, Trust, make_id
from evlog.eventlog.redact import DEFAULT_LIMIT, UNCHECKED, redact, scrub

_SLOW_PATTERN = (
    "a `redact` pattern took too long, so a text was withheld; simplify it in `config.toml`"
)


def namespace_of(agent: str) -> str:
    """Return the namespace that an agent owns, or ``base`` for the user."""
    if not agent:
        return BASE
    if len(agent) > 64 or not all(c.isascii() and (c.isalnum() or c in "._-") for c in agent):
        raise EvlogError(
            f"{agent[:70]!r} is not an agent id; use up to 64 letters, digits, dots, - and _"
        )
    return f"agent-{agent}"


class Recorder:
    """Makes records for one author: the user, or the agent named."""

    def __init__(self, home: Home, agent: str = "") -> None:
        self._home = home
        self.settings = home.settings
        self.origin = home.origin
        self.namespace = namespace_of(agent)
        user = self.settings.author or os.environ.get("USER") or os.environ.get("USERNAME")
        self.author = self.namespace if agent else user or "user"

    def redact(self, text: str) -> str:
        """Return ``text`` as it would be stored."""
        return redact(text, self.settings.redact)

    def record(
        self,
        event: Event | tuple[str, dict[str, Any]],
        *,
        project: str = "",
        session: str = "",
        trust: Trust = "user",
        key: str = "",
        time: int | None = None,
        offset: int | None = None,
        namespace: str = "",
        author: str = "",
        client: str = "",
    ) -> Record:
        """Wrap an event, or a third party's (type, body). The same ``key`` gives the same id."""
        patterns = self.settings.redact
        if isinstance(event, Event):
            tag, version = event.TAG, event.VERSION
            body = msgspec.to_builtins(event, builtin_types=(bytes,))
            for name in body.keys() - id_fields(type(event)):
                body[name] = scrub(body[name], patterns, event.LIMITS.get(name, DEFAULT_LIMIT))
        else:
            tag, version, body = event[0], 1, scrub(event[1], patterns)
        encoded = msgspec.msgpack.encode(body)
        if patterns and UNCHECKED.encode() in encoded:
            self._home.report("redact", _SLOW_PATTERN)
        time = clock.now() if time is None else time
        return Record(
            make_id(key) if key else os.urandom(10).hex(),
            self.origin,
            _label(author or self.author),
            time,
            clock.local_offset(time) if offset is None else offset,
            _label(project),
            _label(session),
            _label(namespace or self.namespace),
            trust,
            tag,
            version,
            encoded,
            _label(client),
        )

    def admits(self, project: str, time: int, *paths: str) -> bool:
        """Say whether work in ``project`` at ``time`` on ``paths`` may be captured."""
        return not (self.was_paused(project, time, time) or self.excludes(project, *paths))

    def excludes(self, *names: str) -> set[str]:
        """Return the rules of ``exclude`` that keep out any of these projects or paths."""
        if not self.settings.exclude:
            return set()
        from fnmatch import fnmatch

        paths = ["/" + name.replace("\\", "/") + "/" for name in names]
        return {rule for rule in self._excluded for path in paths if fnmatch(path, f"*/{rule}/*")}

    def was_paused(self, project: str, start: int, end: int) -> bool:
        """Say whether capture in a project was paused at any time from ``start`` to ``end``."""
        own = (pause for pause in self.settings.pauses if pause.project in ("", project))
        return any(pause.since <= end and start <= (pause.until or end) for pause in own)

    @cached_property
    def _excluded(self) -> set[str]:
        """Each rule, as it is written and as the disk spells it."""
        rules = set()
        for written in self.settings.exclude:
            rule = os.path.expanduser(os.path.expandvars(written))
            rules |= {rule, os.path.realpath(rule)} if os.path.isabs(rule) else {rule}
            if not os.path.exists("/" + rule.lstrip("/").partition("/")[0]):
                rules.add(rule.lstrip("/"))  # As in `.gitignore`, where `/build` is the project's.
        return {rule.replace("\\", "/").removeprefix("./").rstrip("/") for rule in rules}


def _label(text: str) -> str:
    return text[:1000].encode(errors="replace").decode()
