import os
import subprocess
from urllib.request import ProxyHandler, build_opener

from play import EVLOG


def test_a_noted_decision_reaches_the_next_session(evlog):
    first, _, second = evlog("demo").out.partition("next session")
    assert "Noted (decision): Round discounts down" in first
    assert "Round discounts down to the cent" in second


def test_the_demo_page_shows_a_history_and_leaves_no_trace(home, tmp_path):
    scratch = tmp_path / "temporary"
    scratch.mkdir()
    command = [*EVLOG, "demo", "--ui", "--port", "0", "--no-open"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            with build_opener(ProxyHandler({})).open(address, timeout=30) as response:
                page = response.read().decode()
        finally:
            process.terminate()
    assert "Keep carts in Postgres" in page and "Keep carts in Redis" not in page
    assert process.returncode == 0
    assert not list(scratch.iterdir()) and not os.path.exists(home.path)
