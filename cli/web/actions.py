"""The changes that the page can make. Each is a POST of a form, and each can be undone."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from evlog.cli.app import memories, projects, undo
from evlog.cli.app.undo import Undoable
from evlog.cli.app.workspace import Workspace
from evlog.cli.sync import shares
from evlog.cli.text import count
from evlog.cli.web import errors
from evlog.cli.web.site import Change, Site
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.project import name_of
from evlog.projections.memory import queries
from evlog.projections.memory.model import Memory, age

Form = QueryParams
Action = Callable[[Site, Undoable, Form], Change]


def routes(site: Site) -> list[Route]:
    """Return the route of every action."""
    table: dict[str, Action] = {
        "edit": _edit,
        "supersede": _supersede,
        "keep-newest": _keep_newest,
        "merge": _merge,
        "split": _split,
        "undo": _undo,
    }
    table |= {name: partial(_mark, *how) for name, how in _MARKS.items()}
    return [
        Route(f"/do/{name}", partial(_respond, site, action), methods=["POST"], name=name)
        for name, action in table.items()
    ]


async def _respond(site: Site, action: Action, request: Request) -> Response:
    """Carry the action out, and send the browser back to the page that the form was on."""
    form = Form((await request.body()).decode(errors="replace"))

    def act() -> Change:
        with site.writing:
            return action(site, site.workspace(form.get("project")), form)

    try:
        change = await run_in_threadpool(act)
    except Exception as error:
        return errors.page(error)
    path, _, query = form.get("back", "").partition("?")
    path = "/" + path.lstrip("/\\")  # Two slashes would name another site.
    query = urlencode([*parse_qsl(query), ("change", change.key)])
    return RedirectResponse(f"{path}?{query}", 303)


def _ids(form: Form) -> list[str]:
    if not form.getlist("id"):
        raise EvlogError("no memory is selected", "tick one first")
    return list(dict.fromkeys(form.getlist("id")))


def _note(site: Site, space: Undoable, message: str, changed: list[Memory]) -> Change:
    """Note what the workspace has appended. ``{}`` in the message stands for the memories."""
    if not space.appended:
        return site.note("Nothing needed changing.")
    message = message.format(count(len(changed), "memory", "memories"))
    ids = tuple(memory.id for memory in changed)
    return site.note(message, partial(undo.undo, ids=space.appended), ids)


def _share(space: Undoable, ids: list[str], shared: bool = True) -> list[Memory]:
    found = [space.find(name) for name in ids]
    with space.all_or_none():
        for memory in found:
            if shared:
                shares.share(space, memory)
            else:
                shares.unshare(space, memory)
    return found


_Operation = Callable[[Undoable, list[str]], list[Memory]]
_MARKS: dict[str, tuple[_Operation, str]] = {
    "pin": (memories.pin, "Pinned {} to every briefing."),
    "unpin": (partial(memories.pin, pinned=False), "Unpinned {}."),
    "close": (memories.close, "Marked {} as done."),
    "reopen": (partial(memories.close, done=False), "Reopened {}."),
    "widen": (memories.widen, "Applied {} to every project."),
    "narrow": (partial(memories.widen, general=False), "Limited {} to one project."),
    "share": (_share, "Shared {}. The team follows at the next sync."),
    "unshare": (partial(_share, shared=False), "Withdrew {}. The team follows at the next sync."),
    "forget": (memories.forget, "Forgot {}."),
}


def _mark(operation: _Operation, message: str, site: Site, space: Undoable, form: Form) -> Change:
    return _note(site, space, message, operation(space, _ids(form)))


def _text(form: Form) -> str:
    return form.get("text", "").replace("\r\n", "\n")


def _edit(site: Site, space: Undoable, form: Form) -> Change:
    edited = memories.edit(
        space,
        _ids(form)[0],
        _text(form),
        kind=form.get("type", ""),
        tags=form["tags"].split(",") if "tags" in form else None,
        seen=form["seen"].split() if "seen" in form else None,
    )
    both = len(edited.revisions) > 1
    message = "It was edited elsewhere meanwhile, so both texts are kept." if both else "Edited {}."
    return _note(site, space, message, [edited])


def _supersede(site: Site, space: Undoable, form: Form) -> Change:
    """Replace a memory by another that exists, or by a new text."""
    old = space.find(_ids(form)[0])
    if _text(form).strip():
        kind = "context" if old.type in ("episode", "summary") else old.type
        memories.remember(
            space,
            _text(form),
            kind,
            tags=old.tags,
            supersedes=[old.id],
            namespace=old.namespace,
            general=old.general,
        )
    elif form.get("by"):
        memories.supersede(space, [old.id], form["by"])
    else:
        raise EvlogError("nothing is there to replace it", "write what holds now, or pick a memory")
    return _note(site, space, "Superseded {}.", [old])


def _keep_newest(site: Site, space: Undoable, form: Form) -> Change:
    *older, newest = sorted(map(space.find, _ids(form)), key=age)
    if not older:
        raise EvlogError("one memory cannot replace itself", "select two or more")
    replaced = memories.supersede(space, [memory.id for memory in older], newest.id)
    return _note(site, space, "Superseded {} by the newest.", replaced)


def _merge(site: Site, space: Undoable, form: Form) -> Change:
    merged = projects.merge(space, form.get("source", ""), form.get("into", ""))
    message = f"Merged {name_of(merged.key)} into {name_of(merged.into)}."
    return site.note(message, partial(projects.split, name=merged.key))


def _split(site: Site, space: Undoable, form: Form) -> Change:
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

    return site.note(f"Split {name_of(key)} from {name_of(whole)}.", merge_again)


def _undo(site: Site, space: Undoable, form: Form) -> Change:
    """Take back a change from this run's list, or one mark from a memory's history."""
    if "mark" in form:
        undo.undo(space, [form["mark"]])
        return site.note("Undone.")
    change = site.changes.get(form.get("change", ""))
    if change is None or change.undo is None:
        raise EvlogError(
            "that change is undone already, or is from an earlier run", "see the memory's history"
        )
    change.undo(space)
    change.undo, change.undone = None, True
    return site.note("Undone.")
