import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.projections.text.merging import (
    CONFLICT,
    heads,
    merge_fields,
    merge_lines,
    merge_versions,
)


def merged(original, **versions):
    """Each version is its parents' names and its text. The last is the newest."""
    parents = {name: list(each[0]) for name, each in versions.items()}
    texts = {name: each[1] for name, each in versions.items()}
    return merge_versions(heads(parents, texts), parents, texts, original)


@pytest.mark.parametrize(
    ("mine", "new", "both"),
    [
        ("one a|two|three", "one|two b|three", "one a|two b|three"),
        ("one|two|three|a", "one|two|three|b", "one|two|three|b|a"),
        ("one|three", "one|two b|three", "one|two b|three"),
        ("two a|three", "one|two|three b", "two a|three b"),
        ("zero|one a|two|three", "one|two b|three", "zero|one a|two b|three"),
        ("one a|two|three|same", "one|two|three|same", "one a|two|three|same"),
    ],
)
def test_edits_of_different_lines_both_hold(mine, new, both):
    mine, old, new, both = (text.replace("|", "\n") for text in (mine, "one|two|three", new, both))
    assert merge_lines(mine, old, new) == (both, [])


@given(st.lists(st.tuples(*[st.sampled_from(["keep", "keep", "edit", "drop", "add"])] * 2)))
def test_no_typed_line_is_lost_and_none_is_doubled(acts):
    old = [f"line{n} word{n}" for n in range(len(acts))]

    def edited(side):
        for line, act in zip(old, acts, strict=True):
            yield from {
                "keep": [line],
                "edit": [f"{line} by{side}"],
                "drop": [],
                "add": [line, f"after-{line.split()[0]}-by{side}"],
            }[act[side]]

    mine, new = list(edited(0)), list(edited(1))
    text, clashing = merge_lines(*("\n".join(["top", *each]) for each in (mine, old, new)))
    lines = text.split("\n") + clashing
    assert len(lines) == len(set(lines))
    assert set(lines) == {"top"} | ({*mine, *new} - {*old}) | ({*mine} & {*new})


def test_only_the_line_that_both_changed_is_shown_twice():
    text = merged("a\r\nb\r\n", x=("", "a\r\nb x\r\n"), y=("", "a\r\nb y\r\n"))
    assert text == f"a\nb y{CONFLICT}b x\n".replace("\n", "\r\n")


def test_two_edits_of_a_merged_text_are_merged_from_it():
    first = {"x": ("", "a x\nb\nc\n"), "y": ("", "a\nb y\nc\n")}
    second = {"v": ("xy", "a x v\nb y\nc\n"), "w": ("xy", "a x\nb y w\nc\n")}
    assert merged("a\nb\nc\n", **first, **second) == "a x v\nb y w\nc\n"


def test_notes_that_were_begun_apart_repeat_no_line():
    assert merged("", x=("", "# Plan\nx\n"), y=("", "# Plan\ny\n")) == f"# Plan\ny{CONFLICT}x\n"


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_other_line_ends_are_no_edit_of_a_line(old, new):
    texts = (f"a x{new}b{new}", f"a{old}b{old}", f"a{old}b y{old}")
    assert merge_lines(*texts) == merge_lines(*texts[::-1]) == (f"a x{new}b y{new}", [])


def test_edits_of_different_fields_both_hold():
    old = {"both": "0", "dropped": "0", "revived": "0"}
    fields = {"x": {"both": "x", "dropped": "0", "x": ""}, "y": {"both": "y", "revived": "y"}}
    both = merge_fields(["x", "y"], {"x": (), "y": ()}, fields, old)
    assert both == {"both": "x", "x": "", "revived": "y"}
