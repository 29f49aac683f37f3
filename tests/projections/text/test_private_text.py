"""However the log's text changes, the file keeps its private text, and that stays private."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evlog.eventlog.redact import redact
from evlog.projections.text import private_text
from evlog.projections.text.note_file import NoteFile

WORDS = ["one", "two", "three", " ", " ", "\n", "\n\n"]
SPANS = ["<private>a</private>", "<private>b\n\nkey: c</private>", "<PRIVATE>é</PRIVATE>"]
PUBLIC = st.lists(st.sampled_from(WORDS), max_size=12).map("".join)
MIXED = st.lists(st.sampled_from(WORDS + SPANS), max_size=12).map("".join)


@settings(max_examples=300)
@given(
    MIXED, MIXED, PUBLIC, PUBLIC, st.sampled_from([None, "old\n"]), st.sampled_from([None, "new\n"])
)
def test_a_note_keeps_every_span_and_gains_the_new_text(before, after, first, last, old, new):
    before, after, first, last = f"{before}\n", f"\n{after}", f"{first}\n", f"\n{last}"
    present = NoteFile(before, old, after).data
    base, wanted = NoteFile(redact(before), old, redact(after)), NoteFile(first, new, last)
    result = private_text.update_exact(present, base.data, wanted.data).decode()
    assert sorted(private_text.spans_of(result)) == sorted(private_text.spans_of(before + after))
    assert redact(result).split() == redact(wanted.data.decode()).split()


@settings(max_examples=200)
@given(MIXED, PUBLIC, st.sampled_from(["", *SPANS]), st.sampled_from(["a", "b"]))
def test_a_memorys_note_keeps_every_span_too(body, new, in_head, kind):
    present, wanted = f"---\ntype: a {in_head}\n---\n{body}", f"---\ntype: {kind}\n---\n{new}"
    texts = (present, redact(present), wanted)
    result = private_text.update_memory_note(*(text.encode() for text in texts)).decode()
    assert sorted(private_text.spans_of(result)) == sorted(private_text.spans_of(present))
    assert redact(result).split() == wanted.split()


@pytest.mark.parametrize(
    ("mine", "wanted"),
    [
        ("Notes\n<private>never closed\n", "Notes\n\nAdded elsewhere\n"),
        ("The password: Xk9fq2Lm7\n", "The word is [redacted:assignment]\n"),
    ],
    ids=["open span", "secret that loses its name"],
)
def test_a_change_neither_exposes_private_text_nor_hides_public_text(mine, wanted):
    texts = (mine, redact(mine), wanted)
    result = private_text.update_exact(*(text.encode() for text in texts)).decode()
    assert mine.split()[-1] in result and redact(result).split() == wanted.split()
