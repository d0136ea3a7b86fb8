from hypothesis import given
from hypothesis import strategies as st

from watchline.app.queries.joining import joined, unchecked
from watchline.app.queries.query import And, Filter, Or

PIECES = ["a", "b", " ", " ", " OR ", "(", ")", "-", '"', "*", ":)", "title:", "is:done ", 'folder:"x (y)" ']
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


def meaning(node):
    if isinstance(node, And | Or):
        return type(node), frozenset(map(meaning, node.parts))
    return node if isinstance(node, Filter) else (node.term, node.negated)


def conditions(text):
    root = unchecked(text).root
    return set(map(meaning, root.parts if isinstance(root, And) else [root]))


@given(texts, texts)
def test_joined_queries_ask_for_what_each_asks_however_badly_they_are_formed(first, second):
    if unchecked(first).leaves and unchecked(second).leaves:
        assert conditions(joined(first, second)) == conditions(first) | conditions(second)
    else:
        assert not unchecked(joined(first, second)).leaves


def test_one_query_stays_as_it_was_typed():
    assert joined("", " a  OR (b ") == "a  OR (b"
