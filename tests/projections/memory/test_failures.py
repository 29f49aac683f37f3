"""Which failures count as the same, and what is told when one comes back."""

import pytest

CARGO = "error[{}]: {}\n --> src/a.rs:3:5\nerror: could not compile `app` due to 1 previous error"
JEST = "FAIL src/a.test.ts\n  ● Test suite failed to run\n\n    {}"
PYTEST = "E   {1}\nFAILED tests/test_app.py::{0} - {1}"
NONE = "AttributeError: 'NoneType' object has no attribute 'id'"


def mend(session, command, output):
    s = session()
    s.prompt("Get the build going again")
    for _ in range(3):
        s.bash(command, output, failed=True)
    s.edit("cause.txt")
    s.bash(command, "ok")
    s.reply("It works.")
    s.work()


def meet(session, command, output):
    s = session()
    s.prompt("Now for the invoices")
    told = s.bash(command, output, failed=True)
    s.work()
    return told


@pytest.mark.parametrize(
    ("command", "first", "other"),
    [
        (
            "cargo build",
            CARGO.format("E0308", "mismatched types"),
            CARGO.format("E0425", "cannot find value `rate` in this scope"),
        ),
        (
            "npx jest",
            JEST.format("Cannot find module 'left-pad' from 'a.ts'"),
            JEST.format("src/a.ts:3:7 - error TS2322: Type 'string' is not assignable"),
        ),
        (
            "pytest",
            PYTEST.format("test_login", "HTTPError: 401 Client Error"),
            PYTEST.format("test_invoice", "HTTPError: 404 Client Error"),
        ),
        ("pytest", PYTEST.format("test_login", NONE), PYTEST.format("test_invoice", NONE)),
    ],
    ids=["cargo", "jest", "status", "generic"],
)
def test_another_fault_in_the_same_words_is_not_offered_the_fix(session, command, first, other):
    mend(session, command, first)
    assert meet(session, command, other) == ""
    assert "editing cause.txt" in meet(session, command, first)


def test_a_test_that_failed_among_others_is_known_alone(session):
    lines = [f"FAILED tests/test_app.py::test_{name} - assert 1 == 2" for name in ("tax", "fee")]
    mend(session, "pytest", "\n".join(lines))
    assert "editing cause.txt" in meet(session, "pytest", lines[1])
    assert meet(session, "pytest", lines[1].replace("fee", "rate")) == ""
    assert "Fixed by editing cause.txt" in session().prompt(
        "test_tax and test_fee fail in test_app"
    )


def test_a_failure_that_came_back_unfixed_keeps_its_old_fix_in_view(session):
    mend(session, "npm test", "sh: 1: vitest: not found")
    meet(session, "npm test", "sh: 1: vitest: not found")
    told = session().start()
    assert told.count("vitest: not found") == 1
    assert "Came back" in told and "Once fixed by editing cause.txt" in told
