"""Carrying out a planned purge, and then looking for whatever it has left."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from msgspec import Struct

from evlog.cli.app.workspace import Workspace
from evlog.cli.upkeep import purge_plan, purge_search, upgrade
from evlog.cli.upkeep.purge_plan import PurgePlan, Target
from evlog.eventlog import disk, events
from evlog.eventlog.home import Home
from evlog.eventlog.project import is_within
from evlog.hooks.reactors import erasure, purge_vault
from evlog.projections.memory import queries
from evlog.projections.runtime import view
from evlog.projections.summary import file as summary
from evlog.projections.summary.projector import Summary
from evlog.projections.vault import folders
from evlog.projections.vault import manifest as manifests

# Bookkeeping that is not deleted for holding the text: it is in use, or it protects the user.
_KEPT_STATE = ("locks", "manifests", "settings", "vaults", "vault-purges")
_CHUNK = 1 << 22


class Leftover(Struct, frozen=True):
    """Something that a purge did not reach. ``path`` is empty if there is none to act on."""

    path: str
    message: str


def execute(space: Workspace, target: Target, plan: PurgePlan) -> list[Leftover]:
    """Append the purge and carry it out. Return each place that may still hold what it erased.

    The caller has made sure that the user asked for it.
    """
    home, record = space.home, space.recorder.record
    unnamed = upgrade.has_unnamed_vault(home)  # The purge deletes the only trace of it.
    marks = [
        record(
            events.MemoryForgotten(mark.data.get("target", "")),
            namespace=mark.namespace,
            time=mark.time,
            trust="user" if mark.trust == "user" else "agent",
        )
        for mark in plan.still_forgotten
        if mark.trust != "external"
    ]
    for old, new in purge_plan.successions(plan.erased):  # Or the older would be in force again.
        marks.append(record(events.MemorySuperseded(old, by=new)))
    space.log.append([*marks, record(plan.event)])
    erasure.carry_out(space.log)
    if target.text:
        _delete_trash_and_bookkeeping(home, target.text)
    space.refresh()
    found = [*_in_vaults(home, plan), *_in_summary_files(home, plan)]
    if target.text:
        for path in files_holding(space, target.text):
            found.append(Leftover(path, f"The text is still in {path}; {_next_step(home, path)}."))
        if _holding(disk.files(home.log), target.text):
            found.append(Leftover("", _why_in_the_log(space, target.text)))
    if unnamed:
        found.append(
            Leftover("", "A folder that used to be the vault was left as it is; delete it.")
        )
    return list({leftover.path or leftover.message: leftover for leftover in found}.values())


def _delete_trash_and_bookkeeping(home: Home, text: str) -> None:
    vaults = [home.vault, *(r for r in folders.former(home) if folders.is_in_home(home, r))]
    trash = [file for root in vaults for file in purge_vault.trash(root)]
    state = [home.state(name) for name in disk.names(home.state()) if name not in _KEPT_STATE]
    for path in _holding([*trash, *state, *disk.files(*state)], text):
        with suppress(OSError):  # It is then named as a leftover.
            disk.remove(path)


def files_holding(space: Workspace, text: str) -> list[str]:
    """Return the files that hold the text, other than the log's, which no one must touch."""
    home = space.home
    with space.graph() as db:
        summaries = [fact.key for _, fact in queries.facts(db, events.SummaryPlaced)]
    paths = disk.files(home.path, home.vault, *folders.former(home))
    ours = (home.log, home.models)
    found = _holding({p for p in paths if not any(is_within(p, top) for top in ours)}, text)
    for path in summaries:
        with suppress(OSError):
            if text.casefold() in summary.block_in(path).casefold():
                found.append(path)
    return sorted(set(found))


def _in_vaults(home: Home, plan: PurgePlan) -> Iterator[Leftover]:
    for root in folders.former(home):
        if os.path.exists(folders.pending_purge(home, root)):
            state = "was left as it is" if os.path.isdir(root) else "is not there now"
            yield Leftover(root, f"{root} used to be the vault, and {state}; delete it yourself.")
    if os.path.exists(folders.pending_purge(home, home.vault)):
        step = "the first command after it is back will clean it"
        yield Leftover(home.vault, f"The vault {home.vault} is away or read-only; {step}.")
        return
    paths = [memory.path for memory in plan.erased if memory.path]
    if manifests.exists(home):
        with manifests.opened(home) as manifest:
            # A page stays without the user's text, so it is no leftover if the log explains it.
            paths = [path for path in paths if not manifest.row(path).digest]
            paths += manifest.failures()
    for file in (folders.file_in(home.vault, path) for path in paths):
        if os.path.exists(file):
            yield Leftover(file, f"{file} could not be changed; delete it, or make it writable.")
    # Conflict copies, and the versions that a sync tool keeps in hidden folders.
    names = [m.id for m in plan.erased if not (m.path or m.is_turn or m.is_session)]
    for file in _naming(disk.files(home.vault), set(names)):
        yield Leftover(file, f"{file} is a copy of a purged note; delete it.")


def _naming(paths: Iterable[str], ids: set[str]) -> Iterator[str]:
    """Yield the notes that are named after one of these memories."""
    starts = {name[:8] for name in ids}
    for path in paths:
        if any(word[:8] in starts for word in os.path.basename(path).split("-")):
            with suppress(OSError):
                data = disk.read(path) or b""
                if any(name.encode() in data for name in ids):
                    yield path


def _in_summary_files(home: Home, plan: PurgePlan) -> Iterator[Leftover]:
    wanted = dict.fromkeys(plan.summary_files, "")
    if db := view.open_view(home, "summary"):
        with closing(db):
            wanted |= Summary(home).blocks(db)
    for path, block in wanted.items():
        try:
            outdated = summary.block_in(path) not in ("", block)
        except OSError:
            outdated = True
        if outdated:
            step = "make it writable and run `evlog update`, or delete the block"
            yield Leftover(path, f"The summary in {path} could not be changed; {step}.")


def _next_step(home: Home, path: str) -> str:
    if is_within(path, home.views):  # The index may make the text out of another spelling.
        return "find its other spellings with `evlog recall`"
    if path in (home.config, home.state("settings")):
        return "change the setting with `evlog config`"
    return "take it out of that file"


def _why_in_the_log(space: Workspace, text: str) -> str:
    if purge_search.permanent_records_hold(space.log, text):
        return "The log keeps the text as the name of a purged project or of an agent, to bar it."
    return "The log has the text as an id, an author or a word of its own format, and in no memory."


def _holding(paths: Iterable[str], text: str) -> list[str]:
    needle = text.encode(errors="replace").lower()
    return [path for path in paths if os.path.isfile(path) and _holds(path, needle)]


def _holds(path: str, needle: bytes) -> bool:
    if needle in os.fsencode(os.path.basename(path)).lower():
        return True
    with suppress(OSError), open(path, "rb") as file:
        window = b""
        while chunk := file.read(_CHUNK):
            window = window[-len(needle) :] + chunk.lower()
            if needle in window:
                return True
    return False
