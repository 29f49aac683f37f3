"""A note's bytes, and the generated block in them."""

from hypothesis import given
from hypothesis import strategies as st

from evlog.projections.text import markers, note_file


@given(st.binary() | st.text().map(str.encode) | st.text().map(lambda text: text.encode("utf-16")))
def test_any_bytes_come_back_from_their_text(data):
    parts = note_file.read(data)
    assert parts.data == data
    parts.before.encode()  # The log stores only text without lone surrogates.


@given(
    st.lists(st.sampled_from(["- [ ] a\n", "- [x] b\n", "text\n", "\n"]), max_size=80), st.randoms()
)
def test_a_checksum_line_gives_back_the_ticks_that_were_written(lines, random):
    text = "".join(lines)
    written = markers.with_checksum(text, ("ab", "cd"))
    flip = {"- [ ] a\n": "- [X] a\n", "- [x] b\n": "- [ ] b\n"}
    ticked = "".join(flip.get(line, line) if random.random() < 0.5 else line for line in lines)
    block = ticked + written[len(text) :]
    assert (markers.without_checksum(block), markers.as_generated(block)) == (ticked, text)
    assert markers.written_from(block) == ("ab", "cd")
    assert markers.as_generated("typed\n" + written) is None
