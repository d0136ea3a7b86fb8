"""`explain` finds the same with its index as by reading the log."""

import pytest

from support.project import source
from support.site import post
from watchline.app.application import Watchline
from watchline.app.ops import lookup
from watchline.store.lines import Lines

PAGE = "https://blog.example/changes"
FOUND = {
    "grid": ["whole"],
    "GRI": ["whole", "edited", "quoted"],
    "id  ba": ["edited"],
    "first words": ["edited"],
    'it\'s "a grid" - or': ["quoted"],
    "新闻": ["chinese"],
    "闻": ["chinese"],
    "c#": ["sharp"],
    "edited": ["edited"],
    "moved-on": ["moved"],
    "http://www.blog.example/edited/?utm_source=x": ["edited"],
    "https://blog.example/before": ["edited"],
    f"{PAGE}#one": ["one"],
    PAGE: ["one", "two"],
    "grid OR x*": [],
    "%": [],
    "https://blog.example/none": [],
}


def test_the_index_finds_what_the_log_does_and_follows_it(inline, site, monkeypatch):
    def found(query, source_id=None):
        return sorted(item["item_id"] for item in app.explain(query, source_id, 10)["items"])

    posts = [post("whole", "Grid"), post("quoted", "It’s “a grid” – or not"), post("chinese", "今日新闻")]
    posts += [post("sharp", "On C#"), *(post(name, link=f"{PAGE}#{name}") for name in ("one", "two"))]
    first = post("edited", "Its first words", link="https://blog.example/before")
    inline.watch(source("A", site.feed("/a", *posts, first, post("moved"))), source("B", site.feed("/b", post("b"))))
    inline.run()
    site.feed("/a", *posts, post("edited", "Grid basics"), post("moved", guid="moved-on"))
    inline.run()
    index, before = inline.files.lookup_index().path, inline.files.log.read_bytes()
    with Watchline.open(inline.root, redis="") as app:
        stable = f"/items/{app.explain('edited', None, 1)['items'][0]['id']}"
        expected = {query: sorted(names) for query, names in (FOUND | {stable: ["edited"]}).items()}
        assert ({query: found(query) for query in expected}, index.exists()) == (expected, False)

        monkeypatch.setattr(lookup, "INDEXED_FROM", 0)
        monkeypatch.setattr(Lines, "scan", lambda *_: pytest.fail("the whole log was read"))
        assert ({query: found(query) for query in expected}, index.exists()) == (expected, True)
        assert found("grid", "b") == []

        site.feed("/b", post("later", "Grid again"), post("b"))
        inline.run()
        assert found("grid", "b") == ["later"]
        inline.files.log.write_bytes(before)
        assert found("again") == []
        index.write_bytes(b"junk" * 2000)
        assert found("basics") == ["edited"]
    inline.call("replay")
    assert not index.exists()
