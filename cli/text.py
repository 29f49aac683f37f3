"""Wording that commands, MCP tools and the web page share. Nothing here prints."""

from collections.abc import Iterator
from math import ceil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evlog.cli.app.status import Status

_BARS = "·▁▂▃▄▅▆▇█"
_CONTROLS = dict.fromkeys(
    {*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)} - {9, 10},
    "\ufffd",
) | {13: ""}


def safe(text: str) -> str:
    """Return text that cannot steer a terminal."""
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def status(state: "Status") -> str:
    """Return a status as a table, for a person or an agent."""
    return "\n".join(f"{label:<10} {text}" for label, text in _status_rows(state))


def _status_rows(state: "Status") -> Iterator[tuple[str, str]]:
    from evlog.cli.sync import unsent
    from evlog.hooks.reactors.distiller import journal

    paused = " (paused or excluded; see `evlog resume`)" if state.paused else ""
    yield "Project", state.project + paused
    yield "Memories", f"{state.memories:,}: {_numbers(state.types)}" if state.types else "0"
    if state.clients:
        yield "Clients", _numbers(state.clients)
    yield "Open tasks", f"{state.open_tasks:,}"
    days = list(state.activity.values())
    bars = "".join(_BARS[ceil(8 * number / (max(days) or 1))] for number in days)
    yield "Activity", f"{bars} {sum(days):,} in the last {len(days)} days"
    given = state.injected
    spent = f"{count(given.tokens, 'token')} in {count(given.injections, 'injection')}"
    yield "Injected", f"{spent}, over {count(given.sessions, 'session')}, summary blocks included"
    yield "Search", _search(state)
    yield "Views", ", ".join(f"{name} {_lag(state, name)}" for name in state.views)
    yield "Distiller", journal.line(state.distiller)
    size = f"{state.log.head:,} B of log, {count(len(state.projects), 'project')}"
    yield "Store", f"{state.home}: {size}"
    yield "Vault", state.vault
    for remote in state.sync:
        yield "Sync", unsent.describe(remote)


def _numbers(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {number:,}" for name, number in counts.items())


def _search(state: "Status") -> str:
    from evlog.projections.search import embed

    if state.search != "lexical":
        return "words and vectors"
    if embed.installed():
        return "lexical only, without the model; `evlog update vectors` fetches it"
    return "lexical only, without the model; install evlog-memory[semantic]"


def _lag(state: "Status", name: str) -> str:
    view = state.views[name]
    if name == "vectors" and state.search == "lexical":
        return "off"
    if view.waiting:
        return f"lags by {count(view.waiting, 'memory', 'memories')}"
    return f"lags by {view.lag:,} B" if view.lag else "current"
