"""The changes that the page can make. Each is a POST of a form, and each can be undone."""

import secrets
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams as Form
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from evlog.cli.app import guards, memories, projects, review, undo
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import shares
from evlog.cli.text import count
from evlog.cli.web import errors
from evlog.cli.web.site import Change, PageWorkspace, Site
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import name_of
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory

Action = Callable[[PageWorkspace, Form], Change]
_Operation = Callable[[PageWorkspace, list[str]], list[Memory]]


def routes(site: Site) -> list[Route]:
    """Return the route of every action."""
    marks: dict[str, tuple[_Operation, str]] = {
        "pin": (memories.pin, "Pinned {} to every briefing."),
        "unpin": (partial(memories.pin, pinned=False), "Unpinned {}."),
        "close": (memories.close, "Marked {} as done."),
        "reopen": (partial(memories.close, done=False), "Reopened {}."),
        "widen": (memories.widen, "Applied {} to every project."),
        "narrow": (partial(memories.widen, general=False), "Limited {} to one project."),
        "share": (partial(_each, shares.share), "Shared {}. The team follows at the next sync."),
        "unshare": (partial(_each, shares.unshare), "Withdrew {}. The team follows at a sync."),
        "lift": (guards.lift, "Lifted the guards of {}."),
        "forget": (memories.forget, "Forgot {}."),
        "bring-back": (undo.bring_back, "Brought back {}."),
        "keep": (review.keep, "Kept {}."),
        "keep-newest": (memories.keep_newest, "Superseded {} by the newest."),
    }
    table: dict[str, Action] = {name: partial(_mark, *how) for name, how in marks.items()}
    table |= {"edit": _edit, "supersede": _supersede, "merge": _merge, "split": _split}
    table["undo"] = partial(_undo, site)
    return [
        Route(f"/do/{name}", partial(_respond, site, name, action), methods=["POST"], name=name)
        for name, action in table.items()
    ]


async def _respond(site: Site, name: str, action: Action, request: Request) -> Response:
    """Carry the action out, and send the browser back to the page that the form was on."""
    form = Form((await request.body()).decode(errors="replace"))
    key = secrets.token_hex(4)  # Random, so that a page from an earlier run undoes nothing.

    def act() -> None:
        with site.writing:
            space = site.workspace(form.get("project"))
            change = action(space, form)
            if name in ("edit", "bring-back", "undo", "merge", "split"):  # These may add findings.
                site.checked.clear()
            change.project, change.time = space.project, clock.now()
            site.changes[key] = change

    try:
        await run_in_threadpool(act)
    except Exception as error:
        return errors.page(error, typed=_text(form))
    path, _, query = form.get("back", "").partition("?")
    query = urlencode([*parse_qsl(query), ("change", key)])
    return RedirectResponse(f"{request.scope['base']}{path.lstrip('./')}?{query}", 303)


def _ids(form: Form) -> list[str]:
    if not form.getlist("id"):
        raise EvlogError("no memory is selected", "tick one first")
    return list(dict.fromkeys(form.getlist("id")))


def _text(form: Form) -> str:
    return form.get("text", "").replace("\r\n", "\n")


def _appended(space: PageWorkspace, message: str, changed: list[Memory]) -> Change:
    """Return what the workspace has appended. ``{}`` in the message stands for the memories."""
    if not space.appended:
        return Change("Nothing needed changing.")
    message = message.format(count(len(changed), "memory", "memories"))
    if any(m.guards and (m.forgotten or m.status != "active") for m in changed):
        message += " Its guards no longer stop calls."
    if any(memory.forgotten and memory.replaces for memory in changed):
        message += " What it replaced may be in force again."
    ids = tuple(memory.id for memory in changed)
    return Change(message, partial(undo.undo, ids=space.appended), ids)


def _mark(operation: _Operation, message: str, space: PageWorkspace, form: Form) -> Change:
    return _appended(space, message, operation(space, _ids(form)))


def _each(
    operation: Callable[[Workspace, Memory], object], space: PageWorkspace, ids: list[str]
) -> list[Memory]:
    """Do to all of the memories, or to none, what takes one at a time."""
    found = memories.find_all(space, ids)
    try:
        for memory in found:
            operation(space, memory)
    except EvlogError:
        if space.appended:
            undo.undo(space, space.appended)
        raise
    return found


def _edit(space: PageWorkspace, form: Form) -> Change:
    edited = memories.edit(
        space,
        _ids(form)[0],
        _text(form),
        kind=form.get("type", ""),
        tags=form["tags"].split(",") if "tags" in form else None,
        seen=form["seen"].split() if "seen" in form else None,
    )
    both = len(edited.revisions) > 1
    message = "It was edited elsewhere meanwhile, so both edits are kept." if both else "Edited {}."
    return _appended(space, message, [edited])


def _supersede(space: PageWorkspace, form: Form) -> Change:
    """Replace a memory by a new text, or by another memory, which the user has then reviewed."""
    old = space.find(_ids(form)[0])
    if _text(form).strip():
        kind = "context" if old.type in ("episode", "summary") else old.type
        memories.remember(
            space, _text(form), kind, tags=old.tags, supersedes=[old.id], namespace=old.namespace
        )
    elif form.get("by"):
        memories.supersede(space, [old.id], form["by"], same=bool(form.get("same")))
        if space.trust == "user":
            review.keep(space, [form["by"]])
    else:
        raise EvlogError("nothing is there to replace it", "write what holds now, or pick a memory")
    return _appended(space, "Superseded {}.", [space.find(old.id)])


def _merge(space: PageWorkspace, form: Form) -> Change:
    merged = projects.merge(space, form.get("source", ""), form.get("into", ""))
    message = f"Merged {name_of(merged.key)} into {name_of(merged.into)}."
    return Change(message, partial(projects.split, name=merged.key))


def _split(space: PageWorkspace, form: Form) -> Change:
    key = form.get("source", "")
    with space.graph() as db:
        whole = queries.canonical(db, key)
    parts = {key, *(project.key for project in projects.split(space, key))} - {whole}

    def merge_again(space: Workspace) -> None:
        for part in sorted(parts):
            with space.graph() as db:
                apart = queries.canonical(db, part) != queries.canonical(db, whole)
            if apart:
                projects.merge(space, part, whole)

    return Change(f"Split {name_of(key)} from {name_of(whole)}.", merge_again)


def _undo(site: Site, space: PageWorkspace, form: Form) -> Change:
    """Take back a change from this run's list, or one mark from a memory's history."""
    if "mark" in form:
        undo.undo(space, [form["mark"]])
        return Change("Undone.", partial(undo.undo, ids=space.appended))
    change = site.changes.get(form.get("change", ""))
    if change is None or change.undo is None:
        raise EvlogError(
            "that change is undone already, or is from an earlier run", "see the memory's history"
        )
    change.undo(space)
    change.undo, change.undone = None, True
    return Change("Undone.")
