"""The views that exist: evlog's own, and any that a package adds through an entry point."""

from importlib import import_module

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home
from evlog.projections.runtime.runner import Projector

GROUP = "evlog.projectors"
# Each built-in view, with the folder whose `projector` module holds its class.
_FOLDERS = {
    "graph": "graph",
    "vectors": "search",
    "vault": "vault",
    "summary": "summary",
    "rollups": "rollups",
}
BUILT_IN = tuple(_FOLDERS)


def built_in(home: Home, *names: str) -> list[Projector]:
    """Return evlog's own projectors, importing only those named."""
    projectors = []
    for name in names:
        module = import_module(f"evlog.projections.{_FOLDERS[name]}.projector")
        projectors.append(getattr(module, name.title())(home))
    return projectors


def added(home: Home) -> list[Projector]:
    """Return other packages' projectors. One that cannot be loaded is reported and left out."""
    from importlib.metadata import entry_points

    found: dict[str, Projector] = {}
    for point in entry_points(group=GROUP):
        try:
            projector = point.load()(home)
            name = projector.name
            if name in BUILT_IN or not name.replace("-", "_").isidentifier():
                raise ValueError(f"{name!r} is taken, or is not a plain name")
            found[name] = projector
        except Exception as error:
            home.report(f"projector {point.value}", error)
    return list(found.values())


def prompt_views(home: Home) -> list[Projector]:
    """Return every projector but ``vectors``, which alone may lag.

    Another package's view that fails is then reported, and fails no command.
    """
    others = added(home)
    for projector in others:
        projector.optional = True
    return built_in(home, "graph", "summary", "vault", "rollups") + others


def named(home: Home, names: list[str]) -> list[Projector]:
    """Return the projectors with these names."""
    others = {p.name: p for p in added(home)} if set(names) - set(BUILT_IN) else {}
    for name in names:
        if name not in BUILT_IN and name not in others:
            raise EvlogError(
                f"there is no view {name!r}; choose from {', '.join([*BUILT_IN, *others])}"
            )
    return [others.get(name) or built_in(home, name)[0] for name in dict.fromkeys(names)]
