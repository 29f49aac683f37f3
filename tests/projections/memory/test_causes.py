"""A cause is told only beside the test that it explains."""

import pytest

RED = "FAILED t.py::test_night - assert 1\nFAILED t.py::test_child - assert 2\n2 failed in 0.1s"


@pytest.mark.parametrize(("test", "told"), [("test_night", True), ("test_child", False)])
def test_another_tests_cause_is_left_out(session, evlog, test, told):
    s = session()
    s.prompt("Repair the fares")
    s.bash("pytest", RED, failed=True)
    s.edit("fare.py")
    s.bash("pytest", "2 passed in 0.1s")
    s.reply(f"{test} broke because the table had no such row.")
    evlog("update")
    (error,) = [m for m in evlog("export").lines if m["type"] == "error"]
    assert ("no such row" in error["text"]) == told
