"""What sources do to their ids and links, check after check."""

import pytest

from support.project import source
from support.site import post

AHEAD = "01 Jan 2099 12:00:00 GMT"


def bare(title, day=1, **fields):
    """No guid, and the link that all its kind have."""
    return post(None, title, day, **{"link": "https://status.example/", "description": "", **fields})


def at(guid, name, day=1, **fields):
    return post(name, day=day, guid=guid, **fields)


CASES = {
    "one link and no guid, in a sliding window": (
        ([bare("B", 2), bare("A", 1)], []),
        ([bare("C", 3), bare("B", 2)], ["new C"]),
        ([bare("C", 3), bare("B", 2), bare("A", 1)], []),
        ([bare("C, corrected", 3), bare("B", 2)], ["edited C, corrected"]),
    ),
    "one link and no guid or date": (
        ([bare("B", pubDate=None), bare("A", pubDate=None)], []),
        ([bare("C", pubDate=None), bare("B", pubDate=None)], ["new C"]),
        ([bare("A", pubDate=None)], []),
    ),
    "one guid and one text, on different pages and days": (
        ([at("x", "b", 2, title="Up", description=""), at("x", "a", 1, title="Up", description="")], []),
        ([at("x", "c", 3, title="Up", description=""), at("x", "b", 2, title="Up", description="")], ["new Up"]),
    ),
    "a collision that comes and goes": (
        ([at("x", "a")], []),
        ([at("x", "b"), at("x", "a")], ["new Post b"]),
        ([at("x", "b")], []),
        ([at("x", "b", title="B again")], ["edited B again"]),
        ([at("x", "a"), at("x", "b", title="B again")], []),
    ),
    "every guid reissued, and then an edit": (
        ([post("b"), post("a")], []),
        ([at("2", "b"), at("1", "a")], []),
        ([at("2", "b", title="Better", link="https://blog.example/better"), at("1", "a")], ["edited Better"]),
        ([post("a")], []),
    ),
    "guids that are places in the document": (
        ([at("0", "a")], []),
        ([at("0", "b"), at("1", "a")], ["new Post b"]),
        ([at("0", "c"), at("1", "b")], ["new Post c"]),
    ),
    "ids and links that move together": (
        ([post("b", day=2), post("a", pubDate=None)], []),
        (
            [at("n2", "b", 2, link="https://new.example/b"), at("n1", "a", link="https://new.example/a", pubDate=None)],
            ["new Post a"],
        ),
        ([at("n2", "b", 2, link="https://new.example/b", title="Moved")], ["edited Moved"]),
    ),
    "twins that the source tells apart by id": (
        ([post(name, "Photo", description="") for name in "ba"], []),
        ([post(name, "Photo", description="") for name in "cb"], ["new Photo"]),
    ),
    "an id used again for another text": (
        ([post("b"), post("a")], []),
        ([post("b")], []),
        ([at("a", "z", 9), post("b")], ["edited Post z"]),
    ),
    "http and https in turn": (
        ([at("http://b.example/1", "a", link=None, pubDate=None)], []),
        ([at("https://b.example/1", "a", link=None, pubDate=None)], []),
        ([at("http://b.example/1", "a", link=None, title="Later")], ["edited Later"]),
    ),
    "a headline for a guid": (
        ([at("Helo", "a", title="Helo"), post("z")], []),
        ([at("Hello", "a", title="Hello"), post("z")], ["edited Hello"]),
        ([at("Hi", "elsewhere", title="Hi"), post("z")], ["new Hi"]),
    ),
    "episodes that all link to the show": (
        ([post(name, link="https://show.example/") for name in "ba"], []),
        ([post(name, link="https://show.example/") for name in "cb"], ["new Post c"]),
    ),
    "a notice that is given again": (
        ([bare("Fixed", 2), bare("Outage", 1)], []),
        ([bare("Outage", pubDate=AHEAD), bare("Fixed", 2), bare("Outage", 1)], ["new Outage"]),
        ([bare("Outage", pubDate=AHEAD), bare("Fixed", 2)], []),
    ),
    "an old text under a new id and today's date, beside ids that stay": (
        ([post("b"), post("a")], []),
        ([at("again", "a", pubDate=AHEAD), post("b")], ["new Post a"]),
    ),
    "one guid for each day's post": (
        ([at("today", "a")], []),
        *(([at("today", name, day)], [f"edited Post {name}"]) for day, name in enumerate("bcdef", 2)),
        *(([at("today", name, day, link=None)], [f"edited Post {name}"]) for day, name in enumerate("ghij", 9)),
    ),
    "no guid, a campaign in the link and a counter in the text": (
        ([bare("A", link="https://s.example/a?utm_campaign=0", description="0 likes")], []),
        *(
            (
                [bare("A", link=f"https://s.example/a?utm_campaign={n}", description=f"{n} likes")],
                [],
            )
            for n in range(1, 5)
        ),
    ),
    "neither guid nor link": (
        ([bare("B", 2, link=None), bare("Tpyo", link=None)], []),
        ([bare("C", 3, link=None), bare("B", 2, link=None), bare("Typo", link=None)], ["new C", "edited Typo"]),
    ),
    "guids that go and come back, with an edit": (
        ([post("a")], []),
        ([at("x", "a")], []),
        ([post("a", "Better", link="https://blog.example/better")], ["edited Better"]),
    ),
    "dates and order that mean nothing": (
        ([post("b", day=5), post("a", day=4)], []),
        ([post("a", day=20), post("old", day=1), post("b", pubDate=None)], ["new Post old"]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_entry_is_recognised(inline, site, case):
    inline.watch(source("A", site.url("/a")))
    for posts, expected in CASES[case]:
        site.feed("/a", *posts)
        assert [f"{item['change']} {item['title']}" for item in inline.run("--json").json["items"]] == expected
    before = inline.seen()
    inline.files.index.unlink()
    inline.run("--refresh")
    assert inline.seen() == before
