"""Finding the line of a reply that says what was done."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.projections.rollups.themes import themes
from evlog.projections.text import outcomes


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        (
            "Done! All tests pass. I've added a night tariff to the fare table. Here's how:",
            "Added a night tariff to the fare table",
        ),
        (
            "Here's a summary of the changes:\n\n## Summary\n\n"
            "1. **`fare.py:31-40`** - Replaced floats with integer cents\n2. Updated the imports",
            "Replaced floats with integer cents",
        ),
        (
            "**Fix:** Refunds now use the original exchange rate.\n\nLet me know if you want more.",
            "Refunds now use the original exchange rate",
        ),
        (
            "```\nAdded nothing but a line of output\n```\nThe kiosk no longer shows old fares.",
            "The kiosk no longer shows old fares",
        ),
        (
            "Fixed rounding in `fare.py:31` for `**kwargs`.",
            "Fixed rounding in `fare.py` for `**kwargs`",
        ),
        ("Der Nachttarif gilt jetzt ab 22 Uhr.", "Der Nachttarif gilt jetzt ab 22 Uhr"),
        ("Done. All tests pass and the lint is clean.", ""),
        ("I've addressed all the review comments.", ""),
        ("The warning message now reads:\n\n```\nToo late\n```", ""),
        ("It turns off the test cache.", ""),
        ("Should the night tariff now start at ten?", ""),
    ],
)
def test_the_news_is_found_behind_the_formalities(reply, line):
    assert outcomes.change(reply) == line


def test_a_long_line_ends_at_a_clause():
    reply = "Moved the tariff tables from the kiosk into the fare service, " + "and on " * 40
    assert outcomes.change(reply).startswith("Moved the tariff tables from the kiosk into the fare")
    assert not outcomes.change(reply).endswith("…")


def test_a_long_answer_is_named_by_a_heading_that_says_something():
    body = "\n\nSome words about it." * 50
    assert outcomes.subject("## Rounding of night fares" + body) == "Rounding of night fares"
    assert outcomes.subject("## Analysis" + body) == outcomes.subject("## Night fares") == ""


PIECES = ["Added ", "fares ", "now ", "`", "**", "\n", "```", ". ", ": ", "# ", "kiosk", "語", ", "]


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join))
def test_an_outcome_is_one_short_line_with_no_open_code(reply):
    line = outcomes.change(reply)
    assert "\n" not in line and len(line.encode()) <= 175 and line.count("`") % 2 == 0


def test_a_theme_is_a_name_that_recurs():
    texts = ["Made what happens to a tariff clear", "Made Tariffs load, as happens in shop"]
    texts += ["Changed the kiosk of the shop"]
    assert themes(["night-tariff", "kiosk", "made-up", "shop"], texts, ["shop"]) == ["tariff"]
