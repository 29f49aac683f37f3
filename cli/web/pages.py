"""The pages. Each answers a GET, and changes nothing."""

from collections.abc import Callable
from typing import Any

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from evlog.cli.app import browse, lint, projects, review
from evlog.cli.app.pages import memory, overview, searches, sessions, store
from evlog.cli.app.workspace import Workspace
from evlog.cli.web import drawing, errors, reasons, rendering
from evlog.cli.web.errors import NotFoundError
from evlog.cli.web.site import Site
from evlog.eventlog.errors import EvlogError
from evlog.projections.graph.listing import Filter
from evlog.projections.memory import queries

_LISTED = 20
_FIRST_CHECKED = 100  # Memories that the findings are about, until the user asks for more.
_BUILDING = (
    "That takes a moment after an upgrade, a purge or a large import, and this page will follow. "
    "If it does not, run `evlog doctor`."
)

Values = dict[str, Any]


class Visit:
    """One request for a page. ``name`` is the variable part of its path."""

    def __init__(self, site: Site, space: Workspace, query: QueryParams, name: str) -> None:
        self.site, self.space, self.query, self.name = site, space, query, name

    def get(self, key: str) -> str:
        """Return a value from the address, or an empty string."""
        return self.query.get(key, "")


def routes(site: Site) -> list[Route]:
    """Return the route of every page."""
    table: list[tuple[str, str, Callable[[Visit], Values]]] = [
        ("/", "overview.html", _overview),
        ("/search", "search.html", _search),
        ("/prompt", "prompt.html", _prompt),
        ("/sessions", "sessions.html", _sessions),
        ("/sessions/{name:path}", "session.html", _session),
        ("/memories/{name:path}", "memory.html", _memory),
        ("/review", "review.html", _review),
        ("/review/findings", "findings.html", _findings),
        ("/review/changes", "changes.html", _changes),
        ("/projects", "projects.html", _projects),
        ("/{name:path}", "", _unknown),
    ]
    pages = [Route(path, _endpoint(site, template, values)) for path, template, values in table]
    return [Route("/version", lambda request: _version(site)), *pages]


def _endpoint(
    site: Site, template: str, gather: Callable[[Visit], Values]
) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        query, frame = request.query_params, Values()
        try:
            space = site.workspace(query.get("project"))
            if not store.is_readable(space):
                heading = "evlog is building its views"
                text = rendering.render(
                    "message.html", heading=heading, advice=_BUILDING, wait=True
                )
                return HTMLResponse(text, 503)
            if not (query.get("project") or site.project):
                space = site.workspace(store.default_project(space))
            frame = {
                "project": space.project,
                "known": browse.known_projects(space),
                "version": store.version(space),
                "behind": space.behind,
                "path": request.scope["path"],
                "query": {k: v for k, v in query.items() if v and k not in ("token", "change")},
                "change": site.changes.get(query.get("change", "")),
            }
            values = gather(Visit(site, space, query, request.path_params.get("name", "")))
            return HTMLResponse(rendering.render(template, **(frame | values)))
        except Exception as error:
            return errors.page(error, **frame)

    return endpoint


def _version(site: Site) -> Response:
    try:
        space = site.workspace()
        return PlainTextResponse(store.version(space) if store.is_readable(space) else "")
    except Exception as error:
        return errors.page(error)


def _overview(visit: Visit) -> Values:
    found = overview.gather(visit.space)
    turns, tokens = [day.turns for day in found.days], [day.tokens for day in found.days]
    return {"overview": found, "turns": drawing.bars(turns), "tokens": drawing.bars(tokens)}


def _search(visit: Visit) -> Values:
    space, text = visit.space, visit.get("q")
    everywhere = bool(visit.get("everywhere"))
    clients = searches.clients(space, Filter(project=None if everywhere else space.project))
    values: Values = {"clients": clients, "hits": [], "page": None, "problem": ""}
    try:
        wanted = browse.make_filter(
            space,
            everywhere=everywhere,
            types=[kind for kind in visit.query.getlist("type") if kind],
            status=visit.get("status"),
            client=visit.get("client"),
            since=visit.get("since").strip(),
            until=visit.get("until").strip(),
            file=visit.get("file").strip(),
        )
        if not text.strip():
            return values | {"page": browse.page(space, wanted, _LISTED, visit.get("after"))}
    except EvlogError as error:  # A filter that is half typed must not take the form away.
        return values | {"problem": str(error)}
    with visit.site.searching:
        searched, hits = searches.as_typed(space, text, wanted, visit.site.meaning)
    return values | {"hits": hits, "searched": searched}


def _prompt(visit: Visit) -> Values:
    text = visit.get("q").strip()
    return {"trial": searches.try_prompt(visit.space, text) if text else None, "why": reasons.of}


def _sessions(visit: Visit) -> Values:
    page, work = sessions.newest(visit.space, visit.get("after"))
    return {"page": page, "work": work}


def _session(visit: Visit) -> Values:
    text = visit.get("page") or "1"
    number = int(text) if text.isdecimal() and len(text) < 9 else 0
    session = sessions.gather(visit.space, visit.name, number) if visit.name and number else None
    if session is None or not session.turns:
        raise NotFoundError("the log has no such session or page", "choose one under Sessions")
    return {"session": session, "page_number": number, "project": session.project}


def _memory(visit: Visit) -> Values:
    try:
        found = visit.space.find(visit.name, forgotten=True)
    except EvlogError as error:
        raise NotFoundError(str(error)) from None
    details = memory.gather(visit.space, found)
    project = visit.space.project if found.general else found.project or visit.space.project
    return {"details": details, "graph": drawing.graph(details.lineage), "project": project}


def _review(visit: Visit) -> Values:
    return {"page": review.written(visit.space, visit.get("after"))}


def _findings(visit: Visit) -> Values:
    newest = lint.NEWEST if visit.get("all") else _FIRST_CHECKED
    findings = lint.lint(visit.space, newest=newest)
    shown = findings if visit.get("all") else findings[:_LISTED]
    with visit.space.snapshot() as db:
        pairs = [(finding, queries.shown(db, finding.ids)) for finding in shown]
    return {"findings": pairs, "total": len(findings), "newest": newest, "most": lint.NEWEST}


def _changes(visit: Visit) -> Values:
    changes = [each for each in list(visit.site.changes.values()) if each.undo or each.undone]
    with visit.space.snapshot() as db:
        found = {c.key: [queries.get(db, name) for name in c.memories] for c in changes}
    return {"changes": changes[::-1], "subjects": found}


def _projects(visit: Visit) -> Values:
    space = visit.space
    return {
        "projects": projects.listing(space),
        "stranded": projects.stranded(space),
        "mixed": projects.mixed(space),
    }


def _unknown(visit: Visit) -> Values:
    raise NotFoundError("no page has this address", "go on from the overview, or search")
