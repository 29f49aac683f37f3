"""The stores that the benchmarks share, their interleaved timing, and the table of results."""

import statistics
import time

import pytest
from sites import Site

from evlog.projections.search import embed

ROWS = pytest.StashKey[list[str]]()


def pytest_addoption(parser):
    parser.addoption("--events", type=int, default=1_000_000, help="size of the large store")
    parser.addoption("--transcripts", help="a folder of real transcripts")


def pytest_configure(config):
    config.stash[ROWS] = []


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    head = [f"| With {config.getoption('events'):,} events | Target | Measured | | Medians |"]
    terminalreporter.write_line("\n".join([*head, "|---" * 5 + "|", *config.stash[ROWS]]))


@pytest.fixture
def row(request):
    """Add a line to the table. A figure above its target is marked, and fails nothing."""

    def add(name, figure, unit, target=None, detail=""):
        digits = 2 if figure < 2 else 1 if figure < 100 else 0
        verdict = "" if target is None else "met" if figure <= target else "**missed**"
        wanted = "" if target is None else f"{target} {unit}"
        cells = (name, wanted, f"{figure:.{digits}f} {unit}", verdict, detail)
        request.config.stash[ROWS].append(f"| {' | '.join(cells)} |")

    return add


@pytest.fixture
def race(benchmark, row):
    """Time `work` and `baseline` in turns, and add the ratio of their medians to the table.

    `prepare` runs before each round, untimed, and returns the arguments for `work`.
    """

    def run(name, unit, target, work, baseline, prepare=tuple, rounds=100):
        times = []

        def setup():
            arguments = prepare()
            start = time.perf_counter()
            baseline()
            times.append(time.perf_counter() - start)
            return arguments, {}

        result = benchmark.pedantic(work, setup=setup, rounds=rounds, warmup_rounds=rounds // 20)
        ours, theirs = benchmark.stats["median"], statistics.median(times)
        scale, symbol = (1000, "ms") if ours < 1 else (1, "s")
        detail = f"{ours * scale:.1f} against {theirs * scale:.1f} {symbol}"
        row(name, ours / theirs, unit, target, detail)
        return result

    return run


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Make a store of so many events with its views, or return the one made before."""
    made = {}

    def make(events):
        if events not in made:
            made[events] = Site(tmp_path_factory.mktemp(f"events-{events}-"), events)
            made[events].evlog("update")
        return made[events]

    return make


@pytest.fixture(scope="session")
def transcripts(request):
    folder = request.config.getoption("transcripts")
    if not folder:
        pytest.skip("name a folder of real transcripts with --transcripts")
    return request.config.invocation_params.dir / folder


@pytest.fixture(scope="session")
def real(transcripts, tmp_path_factory):
    """A store of the real transcripts, all in one project, with the model's own vectors."""
    store = Site(tmp_path_factory.mktemp("real"), 0)
    store.evlog("import", "transcripts", transcripts, "--project", store.project)
    embed.fetch(store.home, progress=False)
    store.evlog("update", "vectors")
    return store


@pytest.fixture
def large(site, request):
    store = site(request.config.getoption("events"))
    yield store
    store.wait_for_workers()
    store.assert_nothing_swallowed()
