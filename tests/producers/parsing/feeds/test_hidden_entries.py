from itertools import combinations

import pytest

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.parsing.feeds import read_feed

SHAPES = {
    "rss": ("<rss><channel><title>@</title>{}<ttl>@</ttl></channel></rss>", "item", "guid", "description"),
    "upper-case": ("<RSS><CHANNEL><TITLE>@</TITLE>{}</CHANNEL></RSS>", "ITEM", "GUID", "DESCRIPTION"),
    "atom": ('<a:feed xmlns:a="http://www.w3.org/2005/Atom">{}</a:feed>', "a:entry", "a:id", "a:summary"),
}


def read(text):
    return read_feed(text.encode(), base_url="https://example.org/", charset=None, limits=Limits())


def rss(items):
    return f"<rss><channel>{items}</channel></rss>"


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("opener", "closer", "cause"),
    [
        ("<?php ", "?>", None),
        ("<? ", "?>", None),
        ("<!-- ", "-->", "comment"),
        ("<!-- ", "<!-- aside -->", "comment"),
        ("<!-- the <description> of an <item>", "-->", "comment"),
        ("<![CDATA[", "]]>", "CDATA"),
        ("<![CDATA[", "<![CDATA[a]]>", "CDATA"),
        ("<![CDATA[the <description> of an <item>", "]]>", "CDATA"),
        ('<img src="a/>', '<img alt=b"/>', None),
        ("<img src='a/>", "<img alt=''/>", None),
    ],
)
def test_a_mark_left_open_in_any_place_costs_no_entry_silently(shape, opener, closer, cause):
    frame, entry, id, text = SHAPES[shape]
    entries = "".join(f"<{entry}><{id}>{n}</{id}>@<{text}>a @ b</{text}></{entry}>" for n in "123")
    parts = frame.format(entries).split("@")
    for first, second in combinations(range(len(parts) - 1), 2):
        marks = {first: opener, second: closer}
        document = "".join(part + marks.get(place, "") for place, part in enumerate(parts))
        try:
            found = [one.id for one in read(document)]
        except SourceError as error:
            found = str(error)
        assert found == ["1", "2", "3"] or (cause and cause in found), document


@pytest.mark.parametrize(
    "items",
    [
        "<!-- note <item><guid>1</guid></item><!-- another -->",
        "<item><guid>1</guid></item><!-- note <item><guid>2</guid> --></item>",
    ],
)
def test_a_comment_left_open_between_entries_fails_the_feed(items):
    with pytest.raises(SourceError, match="broken"):
        read(rss(items))


def test_an_unclosed_quote_keeps_its_link():
    entries = read('<feed><entry><link href="/1/></entry><entry><link href=""/><id>2</id></entry></feed>')
    assert [entry.id for entry in entries] == ["/1", "2"]


@pytest.mark.parametrize("damage", ["", "&"])
@pytest.mark.parametrize(
    "quoted",
    [
        rss("<item><description>a</description></item>" * 2),
        rss("<item><description><![CDATA[a]]></description></item>" * 2),
        "Put it between </item> and <item>.",
        "<guid>8</guid></item><item><guid>9</guid>",
    ],
)
def test_entries_that_are_quoted_or_commented_out_are_harmless(quoted, damage):
    cdata = quoted.replace("]]>", "]]]]><![CDATA[>")
    first = f"<item><guid>1</guid><title>{damage}</title><description><![CDATA[{cdata}]]></description></item>"
    withdrawn = "<!-- <item><guid>7</guid><description>Old<br></p></description></item> -->"
    entries = read(rss(f"{withdrawn}{first}{withdrawn}<item><guid>2</guid></item>{withdrawn}"))
    assert [entry.id for entry in entries] == ["1", "2"]


@pytest.mark.parametrize("names", ["guid title", "guid link", "title link", "title description"])
@pytest.mark.parametrize("seam", ["", "</ite tem>"])
def test_two_entries_run_together_fail_the_feed(names, seam):
    first, second = ("".join(f"<{name}>{n}</{name}>" for name in names.split()) for n in "12")
    with pytest.raises(SourceError, match="run together"):
        read(rss(f"<item>{first}{seam}{second}</item>"))


@pytest.mark.parametrize(
    "fields",
    [
        "<guid>1</guid><title>a</title>" * 2,
        "<guid>1</guid><guid>2</guid><title>a</title>",
        "<title xml:lang='en'>a</title><title xml:lang='de'>b</title><link>/a</link><link>/b</link>",
        "<title>a</title><title>b</title><link href='/a'/><link rel='replies' href='/b'/>",
    ],
)
def test_an_entry_that_only_repeats_a_field_is_one_entry(fields):
    assert len(read(rss(f"<item>{fields}</item>"))) == 1
