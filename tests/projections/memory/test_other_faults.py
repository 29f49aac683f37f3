"""A fix is told for its own fault, and only if that fault was run again."""

import pytest

GO = "--- FAIL: TestFare (0s)\n    --- FAIL: TestFare/{} (0s)\n        f_test.go:9: got 2, want 3"
KEY = "FAILED tests/test_f.py::test_fare - KeyError: '{}'\n1 failed in 0.1s"
DENO = "{} => ./f_test.ts:3:6\nerror: AssertionError: Values are not equal.\nerror: Test failed"
ALIKE = "FAIL src/{}.test.js (5 s)\n  ● renders\n    Expected: 3\nTests:       1 failed, 1 total"
JEST = "  ● fare › rounds\n    Expected: 3\nTests:       1 failed, 1 total"


def mend(session, command, output, rerun="", passed="ok"):
    s = session()
    s.prompt("Repair the fares")
    s.bash(command, output, failed="|" not in command)
    s.edit("cause.txt")
    s.bash(rerun or command, passed)
    s.reply("Done.")
    s.work()


def meet(session, command, output):
    s = session()
    s.prompt("Now for the invoices")
    return s.bash(command, output, failed="|" not in command)


@pytest.mark.parametrize(
    ("command", "output", "known"),
    [
        ("go test ./...", GO, True),
        ("pytest", KEY, True),
        ("deno test", DENO, False),
        ("jest", ALIKE, True),
    ],
    ids=["subtest", "key", "unnamed", "file"],
)
def test_another_fault_is_not_offered_the_fix(session, command, output, known):
    mend(session, command, output.format("night"))
    assert meet(session, command, output.format("child")) == ""
    assert ("cause.txt" in meet(session, command, output.format("night"))) == known


@pytest.mark.parametrize("command", ["uv run --directory {} pytest", "docker exec {} pytest"])
def test_a_pass_in_another_place_is_no_fix(session, command):
    mend(session, command.format("api"), KEY.format("night"), command.format("web"))
    assert meet(session, command.format("api"), KEY.format("night")) == ""


@pytest.mark.parametrize("wrapped", ["yarn workspace api test", "nix develop .#ci -c jest"])
def test_a_piped_run_in_a_wrapper_is_read(session, wrapped):
    command = f"{wrapped} 2>&1 | tail"
    mend(session, command, JEST, passed="Tests:       1 passed, 1 total")
    assert "cause.txt" in meet(session, command, JEST)
