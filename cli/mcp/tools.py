"""Carrying out the tools and reading the resources that `catalogue` lists, as text for a model."""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from evlog.cli.app import (
    browse,
    explanations,
    graph_walks,
    guards,
    handoff,
    lint,
    memories,
    search,
    status,
)
from evlog.cli.app.workspace import Workspace
from evlog.cli.install import registration
from evlog.cli.mcp import catalogue
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.record import BASE
from evlog.projections.memory.model import TYPES
from evlog.projections.search.meaning import Meaning, connect
from evlog.projections.search.query import Hit
from evlog.projections.summary.entries import entry, frame, gist, size
from evlog.projections.text.inert import neutral
from evlog.projections.text.lines import cut

_MOST_HITS = 200
_MOST_FINDINGS = 30
_MOST_LINKS = 6
_SHORTEST_TEXT = 20  # Bytes. Less would say nothing.


def run(
    name: str, arguments: dict[str, Any], workspace: Callable[[Callable[[str], None]], Workspace]
) -> tuple[str, bool]:
    """Return a tool's text, and whether it failed. ``workspace`` takes where warnings go."""
    warnings: list[str] = []
    try:
        space = workspace(warnings.append)
        text = call(name, arguments, space, connect(space.home))
    except (EvlogError, OSError, sqlite3.Error) as error:
        return str(error), True
    return text + "".join(f"\nNote: {warning}." for warning in warnings), False


def call(name: str, arguments: dict[str, Any], space: Workspace, meaning: Meaning | None) -> str:
    """Check the arguments and run a tool. Return the text for the model, or raise EvlogError."""
    given = {key: value for key, value in arguments.items() if value is not None}
    given.pop("wait_for_previous", None)  # A client offers it with every tool, and passes it on.
    match _check(name, given):
        case catalogue.Remember() as asked:
            return _remember(space, asked)
        case catalogue.Recall() as asked:
            return _recall(space, asked, meaning, limited="limit" in given)
        case catalogue.Forget(node_id):
            return f"Forgot {memories.forget(space, [node_id])[0].id}."
        case catalogue.Done(node_id):
            return f"Closed {memories.close(space, [node_id])[0].id}."
        case catalogue.Guard() as asked:
            return _guard(space, asked)
        case catalogue.Handoff(session):
            found = handoff.handoff(space, session)
            return frame(handoff.markdown(found) + "\n") if found else "No work is recorded yet."
        case catalogue.Lint(namespace):
            return _lint(space, namespace, meaning)
        case _:
            return status.table(status.gather(space))


def read(uri: str, space: Workspace) -> str:
    """Return a resource's text."""
    if uri == "evlog://briefing":
        return explanations.briefing(space).text or "No memories yet."
    sections = []
    for kind in TYPES:
        if kind != "episode" and (newest := browse.latest(space, kind, 15)):
            caveats = browse.caveats(space, newest)
            lines = (entry(memory, gist(memory, 160), caveats[memory.id]) for memory in newest)
            sections.append(f"### {kind}\n" + "".join(lines))
    return frame("".join(sections) or "No memories yet.\n")


def _check(name: str, arguments: dict[str, Any]) -> catalogue.Tool:
    try:
        return msgspec.convert(arguments, catalogue.TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        fields = catalogue.schema(catalogue.TOOLS[name])["properties"]
        expected = list(fields)
        for key, field in fields.items():
            if "enum" in field and f"$.{key}" in str(error):
                expected = field["enum"]
        advice = ", ".join(expected) or "none"
        raise EvlogError(f"bad argument: {error}; expected: {advice}") from None


def _remember(space: Workspace, asked: catalogue.Remember) -> str:
    memory = memories.remember(
        space,
        asked.content,
        asked.type,
        tags=asked.tags,
        supersedes=[asked.supersedes] if asked.supersedes else [],
        namespace=asked.namespace,
    )
    replaced = f" It supersedes {', '.join(memory.supersedes)}." if memory.supersedes else ""
    return f"Remembered {memory.type} {memory.id}.{replaced}"


def _guard(space: Workspace, asked: catalogue.Guard) -> str:
    added = guards.add(space, asked.node_id, asked.commands, asked.paths, rule=asked.rule)
    examples = ", ".join(f"`{neutral(cut(call, 80))}`" for _, call in added.examples[:2])
    lines = [
        f"Guarded preference {added.memory.id[:8]}; it needs no `Noted` line.",
        f"{added.summary}, such as {examples}." if examples else f"{added.summary}.",
        *registration.enable_guards(space),
    ]
    return " ".join(lines)


def _recall(
    space: Workspace, asked: catalogue.Recall, meaning: Meaning | None, *, limited: bool
) -> str:
    if not any((asked.query.strip(), asked.since, asked.until, asked.file, asked.type)):
        raise EvlogError("`query` is empty; say what to look for")
    kinds = asked.type.replace(",", " ").split()
    wanted = browse.make_filter(
        space, types=kinds, since=asked.since, until=asked.until, file=asked.file
    )
    if asked.scope != "all":
        wanted = replace(wanted, namespaces=(space.namespace if asked.scope == "own" else BASE,))
    limit = min(asked.limit, _MOST_HITS) if limited else None
    hits = search.recall(space, asked.query, wanted, limit=limit, meaning=meaning)
    if not hits:
        return "No memory matches."
    room = 4 * asked.context_budget_tokens - size(frame(""))
    entries = _entries(space, hits, room, asked.detail)
    if not entries:
        raise EvlogError("`context_budget_tokens` is too small for one memory; give 50 or more")
    if asked.query.strip():
        search.record_recall(space, hits[: len(entries)])
    body = "".join(entries)
    more = f"{len(hits) - len(entries)} more did not fit `context_budget_tokens`.\n"
    if len(entries) < len(hits) and size(body + more) <= room:
        body += more
    return frame(body)


def _entries(space: Workspace, hits: list[Hit], room: int, detail: bool) -> list[str]:
    """Return an entry for each hit that fits. Only the first is ever cut to make it fit."""
    entries: list[str] = []
    caveats = browse.caveats(space, [hit.memory for hit in hits])
    for index, hit in enumerate(hits):
        memory = hit.memory
        state = "" if memory.status == "active" else f", {memory.status}"
        line = partial(entry, memory, caveats=caveats[memory.id], reference=f"({memory.id}{state})")
        overhead = size(line(""))
        passage = neutral(hit.passage)
        if detail:
            passage = _in_detail(hit, room // min(len(hits) - index, 3) - overhead)
        if overhead + size(passage) > room:
            if entries or room - overhead < _SHORTEST_TEXT:
                break
            passage = cut(passage, room - overhead)
        lines = line(passage)
        if detail:
            lines += _links(space, hit, room - size(lines))
        entries.append(lines)
        room -= size(lines)
    return entries


def _in_detail(hit: Hit, share: int) -> str:
    """Return the whole text with its code and commands, or if that is too long, the passage too."""
    passage = neutral(hit.passage)
    whole = neutral(" ".join(hit.memory.text.split()))
    if size(whole) <= share:
        return whole
    rest = share - size(passage) - size(" Passage: ")
    if rest < _SHORTEST_TEXT:
        return passage
    if passage.strip("… ") in cut(whole, share):
        return cut(whole, share)
    return f"{cut(whole, rest)} Passage: {passage}"


def _links(space: Workspace, hit: Hit, room: int) -> str:
    lines = ""
    for link in graph_walks.links_of(space, hit.memory)[:_MOST_LINKS]:
        title = neutral(cut(link.other.title, 80))
        line = (
            f"  {link.hedge}{link.edge} {'→' if link.outgoing else '←'} {title} ({link.other.id})\n"
        )
        if size(lines + line) <= room:
            lines += line
    return lines


def _lint(space: Workspace, namespace: str, meaning: Meaning | None) -> str:
    findings = lint.lint(space, namespace, meaning=meaning)
    if not findings:
        return "Nothing to mend."
    lines = [
        f"- {finding.kind}: {neutral(finding.message)}. Mend: `{finding.fix}`\n"
        for finding in findings[:_MOST_FINDINGS]
    ]
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"And {len(findings) - _MOST_FINDINGS} more.\n")
    return frame("".join(lines))
