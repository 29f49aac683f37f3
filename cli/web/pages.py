"""The pages. Each answers a GET, and changes nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from evlog.cli.app import browse, explanations, handoff, projects, review, search
from evlog.cli.app.pages import memory, overview, sessions, store
from evlog.cli.app.workspace import Workspace
from evlog.cli.web import errors, rendering
from evlog.cli.web.errors import NotFoundError
from evlog.cli.web.site import Site
from evlog.eventlog import clock
from evlog.eventlog.errors import EvlogError
from evlog.projections.graph import listing
from evlog.projections.memory import queries
from evlog.projections.search import results

_LISTED = 20
_BUILDING = (
    "That takes a moment after an upgrade, a purge or a large import, and this page will follow. "
    "If it does not, run `evlog doctor`."
)

Values = dict[str, Any]
Gather = Callable[["Visit"], Values]


class Visit(NamedTuple):
    """One request for a page. ``name`` is the variable part of its path."""

    site: Site
    space: Workspace
    query: QueryParams
    name: str

    def get(self, key: str) -> str:
        """Return a value from the address, or an empty string."""
        return self.query.get(key, "")

    @property
    def number(self) -> int:
        """The number of the page asked for, or 0 if that is no number."""
        text = self.get("page") or "1"
        return int(text) if text.isdecimal() and len(text) < 9 else 0


def routes(site: Site) -> list[Route]:
    """Return the route of every page."""
    table: list[tuple[str, str, Gather]] = [
        ("/", "overview.html", _overview),
        ("/search", "search.html", _search),
        ("/prompt", "prompt.html", _prompt),
        ("/sessions", "sessions.html", _sessions),
        ("/sessions/{name:path}", "session.html", _session),
        ("/memories/{name:path}", "memory.html", _memory),
        ("/review", "review.html", _review),
        ("/review/changes", "changes.html", _changes),
        ("/projects", "projects.html", _projects),
        ("/{name:path}", "", _unknown),
    ]
    pages = [Route(path, partial(_respond, site, name, gather)) for path, name, gather in table]
    return [Route("/version", lambda request: _version(site)), *pages]


def _respond(site: Site, template: str, gather: Gather, request: Request) -> Response:
    query, frame = request.query_params, Values(base=request.scope["base"])
    try:
        space = site.workspace(query.get("project"))
        if not store.is_readable(space):
            heading = "evlog is building its views"
            text = rendering.render(
                "message.html", heading=heading, advice=_BUILDING, wait=True, **frame
            )
            return HTMLResponse(text, 503)
        if not (query.get("project") or site.project):
            site.project = store.default_project(space)  # Chosen once, so that it stays.
            space = site.workspace()
        change = query.get("change", "")
        frame |= {
            "project": space.project,
            "known": browse.known_projects(space),
            "version": store.version(space),
            "behind": space.behind,
            "path": request.scope["path"],
            "query": {k: v for k, v in query.items() if v and k not in ("token", "change")},
            "change": site.changes.get(change),
            "change_key": change,
            "trust": site.trust,
            "paused": not space.recorder.admits(space.project, clock.now()),
        }
        values = gather(Visit(site, space, query, request.path_params.get("name", "")))
        with browse.checking(space) as caveats:
            return HTMLResponse(rendering.render(template, caveats=caveats, **(frame | values)))
    except Exception as error:
        return errors.page(error, **frame)


def _version(site: Site) -> Response:
    try:
        space = site.workspace()
        return PlainTextResponse(store.version(space) if store.is_readable(space) else "")
    except Exception as error:
        return errors.page(error)


def _overview(visit: Visit) -> Values:
    return {"overview": overview.gather(visit.space), "handoff": handoff.handoff(visit.space)}


def _search(visit: Visit) -> Values:
    space, text = visit.space, visit.get("q")
    everywhere = bool(visit.get("everywhere"))
    with space.snapshot() as db:
        groups = listing.groups(db, listing.Filter(project=None if everywhere else space.project))
    values: Values = {"clients": sorted({group.client for group in groups} - {""})}
    try:
        wanted = browse.make_filter(
            space,
            everywhere=everywhere,
            types=[kind for kind in visit.query.getlist("type") if kind],
            **{key: visit.get(key).strip() for key in ("status", "client", "since", "until")},
            file=visit.get("file").strip(),
        )
        if not text.strip():
            return values | {"page": browse.page(space, wanted, _LISTED, visit.get("after"))}
    except EvlogError as error:  # A filter that is half typed must not take the form away.
        return values | {"problem": str(error)}
    number = visit.number or 1
    start, asked = (number - 1) * _LISTED, search.query(space, text, wanted, limit=_LISTED)
    with space.snapshot() as db:
        named = search.by_name(space, db, text, forgotten=wanted.status == "forgotten")
        found = named or results.page(
            db, asked, visit.site.meaning, start=start, read_dates=not visit.get("anytime")
        )
    return values | {"found": found, "start": start, "number": number, "most": results.MOST}


def _prompt(visit: Visit) -> Values:
    if not visit.get("q").strip():
        return {}
    injection, hits = explanations.try_prompt(visit.space, visit.get("q"), visit.site.meaning)
    return {"injection": injection, "hits": hits}


def _sessions(visit: Visit) -> Values:
    wanted = browse.make_filter(visit.space, types=["summary"])
    return {"page": browse.page(visit.space, wanted, _LISTED, visit.get("after"))}


def _session(visit: Visit) -> Values:
    space, number = visit.space, visit.number
    session = sessions.gather(space, visit.name, number) if visit.name and number else None
    if session is None:
        raise NotFoundError("the log has no such session or page", "choose one under Sessions")
    work = session["summary"] and handoff.handoff(space, session["summary"].id)
    return {"session": session, "number": number, "project": session["project"], "handoff": work}


def _memory(visit: Visit) -> Values:
    space = visit.space
    try:
        found = space.find(visit.name, forgotten=True)
    except EvlogError as error:
        raise NotFoundError(str(error)) from None
    return {
        "memory": found,
        "details": memory.gather(space, found),
        "project": space.project if found.general else found.project or space.project,
    }


def _review(visit: Visit) -> Values:
    findings = visit.site.findings(visit.space)
    questions, total = review.inbox(visit.space, findings or [])
    return {"questions": questions, "total": total, "checking": findings is None}


def _changes(visit: Visit) -> Values:
    made = reversed(list(visit.site.changes.items()))
    with visit.space.snapshot() as db:
        changes = [
            (key, change, [queries.get(db, name) for name in change.memories])
            for key, change in made
            if (change.undo or change.undone)
            and queries.canonical(db, change.project) == visit.space.project
        ]
    return {"changes": changes}


def _projects(visit: Visit) -> Values:
    space = visit.space
    return {"projects": projects.listing(space), "suggestions": projects.suggestions(space)}


def _unknown(visit: Visit) -> Values:
    raise NotFoundError("no page has this address", "go on from the overview, or search")
