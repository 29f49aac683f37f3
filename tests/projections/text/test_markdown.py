"""Captured text stays text in a note, judged by a Markdown parser."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evlog.projections.text import markdown

PIECES = ["<b>", "<!-- x -->", "![a](http://x/y)", "[[a]]", "&lt;", "&", "%%", "\x1b[31m", "a"]
PIECES += ["`", "``", "```", "~~~", "\\", "\n", "\n\n", " ", "    ", "- ", "> ", "# ", "|"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def active(text):
    blocks = MarkdownIt().parse(text)
    tokens = blocks + [child for block in blocks for child in block.children or ()]
    return {token.type for token in tokens} & {"html_block", "html_inline", "image"}


@settings(max_examples=600)
@given(TEXTS)
def test_escaped_text_makes_no_html_image_or_terminal_escape(text):
    for written in (markdown.escape(text), f"- x {markdown.inline(text)}"):
        assert not active(written) and "\x1b" not in written


@settings(max_examples=300)
@given(TEXTS.filter(lambda text: "\\" not in text))
def test_unescaping_gives_the_text_back(text):
    assert markdown.unescape(markdown.escape(text)) == text.replace("\x1b", "␛")


def test_code_stays_as_it_was_written():
    text = "Use `Vec<T>` here\n\n- like so:\n  ```sh\n  [[ -f a ]] && echo '<b>&amp;'\n  ```\n"
    assert markdown.escape(text + "not <b>") == text + "not &lt;b>"


@pytest.mark.parametrize(
    ("given", "tag"),
    [
        *[("two words", "two-words"), ("2026", "_2026"), ("v1.2", "v1-2"), ("#ops", "ops")],
        *[("c++", "c-plus-plus"), ("C#", "C-sharp"), ("/a//b_c/", "a/b_c"), ("café", "café")],
        ("?!", ""),
    ],
)
def test_tags_become_what_obsidian_accepts(given, tag):
    assert markdown.valid_tag(given) == tag


@given(st.text(st.characters(max_codepoint=0x7F)))
def test_any_tag_is_valid_and_stays_the_same(text):
    tag = markdown.valid_tag(text)
    assert re.fullmatch(r"[\w/-]*", tag) and not tag.isdigit() and markdown.valid_tag(tag) == tag
