"""When two links are the same."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchline.text.links import link_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://a.example/p", "HTTP://WWW.A.example:80/p/"),
        ("https://a.example", "https://a.example/#"),
        ("https://a.example/p?id=1#v2", "https://a.example/p/?utm_source=x&id=1&mc_cid=2#v2"),
        ("https://a.example/~café_(x)", "https://a.example/%7Ecaf%c3%a9_%28x%29"),
        ("https://a.example/a%2fb", "https://a.example/a%2Fb"),
    ],
)
def test_spellings_of_one_link(one, other):
    assert link_key(one) == link_key(other)


def test_different_links():
    ends = ("", "#v1", "#v2", "%23v1", "?id=1", "?id=2", "?id=1&b", "?id=1%26b", "/a/b", "/a%2Fb", "/A/b", "%E9", "%E8")
    assert len({link_key(f"https://a.example/log{end}") for end in ends}) == len(ends)
    assert link_key("https://a.example:8080/") != link_key("https://a.example/")


@given(st.text())
def test_any_text_has_a_key(text):
    assert link_key(f"http://a.example/{text}\udcff").startswith("https://a.example")
