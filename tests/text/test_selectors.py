"""Selectors find what one XPath would, and in a time that grows with the page."""

from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from lxml.cssselect import CSSSelector

from watchline.text.selectors import compiled_selector

TREES = st.recursive(
    st.just(""),
    lambda inner: st.lists(st.builds("<{0}>{1}</{0}>".format, st.sampled_from("ab"), inner), max_size=4).map("".join),
    max_leaves=30,
)
PARTS = st.sampled_from(["a", "b", "*", "a:nth-child(2)", "b:last-of-type", ":not(a)", ":has(> b)", ":is(a:empty, b)"])
PATHS = st.builds(
    lambda first, rest: first + "".join(map("".join, rest)),
    PARTS | st.just(":scope"),
    st.lists(st.tuples(st.sampled_from([" ", " > ", " + ", " ~ "]), PARTS), max_size=3),
)


@given(TREES, st.lists(PATHS, min_size=1, max_size=2).map(", ".join))
def test_it_finds_what_lxml_does_from_every_element(tree, selector):
    ours, theirs = compiled_selector(selector), CSSSelector(selector, translator="html")
    for start in etree.fromstring(f"<a>{tree}<b><a/><b/></b>{tree}</a>").iter():
        assert ours(start) == theirs(start)


def test_siblings_that_one_xpath_would_take_minutes_over():
    root = etree.fromstring(f"<main>{'<h2/><p/>' * 10_000}</main>")
    assert compiled_selector("h2 ~ p")(root) == compiled_selector("main h2 + p")(root) == root.findall("p")
