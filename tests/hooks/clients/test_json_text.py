"""A client's JSON file keeps all that a change does not concern."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.hooks.clients import json_text

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["a", "// b", '"],', "é\\"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=10,
)
OBJECTS = st.dictionaries(st.sampled_from("xyz"), VALUES)
LAYOUTS = [
    json.dumps,
    lambda value: json.dumps(value, indent="\t").replace("\n", "\r\n"),
    lambda value: json.dumps(value, indent=2).replace("\n", " // note, }\n"),
    lambda value: json.dumps(value, separators=(' /* "a" */ , ', " : ")),
    lambda value: json.dumps(value, indent=1).replace('"\n', '",\n').replace("]\n", "],\n"),
]


@given(OBJECTS, OBJECTS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_change_gives_the_value_wanted(layout, old, new):
    assert json_text.parse(layout(old)) == old
    changed = json_text.parse(json_text.update(layout(old), new))
    assert json.dumps(changed, sort_keys=True) == json.dumps(new, sort_keys=True)


@given(OBJECTS, VALUES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_adding_members_and_removing_them_gives_the_same_text(layout, old, added):
    grown = {key: [*v, "new"] if isinstance(v, list) else v for key, v in old.items()}
    text = layout(old)
    assert json_text.update(json_text.update(text, grown | {"new": added}), old) == text


def test_a_member_is_added_in_the_files_own_style():
    text = '// Mine.\n{\n    "theme": "dark" // For the night.\n}\n'
    assert json_text.update(text, {"theme": "dark", "mcp": {"on": True}}) == (
        '// Mine.\n{\n    "theme": "dark", // For the night.\n'
        '    "mcp": {\n        "on": true\n    }\n}\n'
    )


def test_a_file_of_comments_alone_keeps_them():
    assert json_text.update("// Later.", {"a": 1}) == '// Later.\n{\n  "a": 1\n}\n'
