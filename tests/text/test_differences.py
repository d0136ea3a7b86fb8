from hypothesis import given
from hypothesis import strategies as st

from watchline.text.differences import Hunk, hunks, markup_patch, patch, patched
from watchline.text.markup import html_to_text

PIECES = ["{", "}", "{1:4}", " ", "\n", "<p>", "</p>", "&amp;", "é😀", "a stretch that is long enough to be copied"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(TEXTS, TEXTS)
def test_a_patch_gives_back_the_new_text(old, new):
    assert patched(old, patch(old, new)) == new
    assert len(patch(old, new)) <= len(new) + new.count("{")


@given(TEXTS)
def test_a_patch_gives_back_the_html(html):
    text = html_to_text(html)
    assert patched(text, markup_patch(text, html)) == html


def test_a_patch_holds_only_what_changed():
    assert patch("The price of a kettle is 50 EUR.", "The price of a kettle is 9 EUR.") == "{0:25}9 EUR."
    html = '<p class="lead">The price of a kettle is <b>9</b></p>'
    assert markup_patch(html_to_text(html), html) == '<p class="lead">{0:24} <b>9</b></p>'


def test_texts_with_too_little_in_common_are_one_hunk():
    old, new = ([f"{letter}{n}" if n % 2 else "and" for n in range(10_000)] for letter in "ab")
    assert hunks(old, new) == [Hunk(range(10_000), range(10_000))]
    assert len(hunks(old[:100], new[:100])) == 50
